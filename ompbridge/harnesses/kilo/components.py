"""Kilo loads a skill from outside the project only if it is trusted, and then acts on some of its text."""

import re
from collections.abc import Sequence

from ompbridge.contract.components import Bundle
from ompbridge.harnesses.component_writer import Files
from ompbridge.harnesses.opencode.components import OpenCodeComponentWriter

# Where it would run a command, or put in a variable or a file, past every guard. A blank there keeps it from that.
_ACTED_ON = re.compile(r"(?<=!)(?=`)|(?<=\{)(?=env:|file:)")


class KiloComponentWriter(OpenCodeComponentWriter):
    def view(self, bundles: Sequence[Bundle], project: str) -> Files:
        held = super().view(bundles, project)
        return {path: _ACTED_ON.sub(" ", each) if isinstance(each, str) else each for path, each in held.items()}

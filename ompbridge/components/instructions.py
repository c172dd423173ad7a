"""The user's own CLAUDE.md, with the files that it imports."""

import os
import re

from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract import prompts
from ompbridge.local import files

_MAX_HOPS = 5
_MAX_FILES = 50
_CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def text_for(carried: LoadedComponents) -> str:
    """Nothing where the harness reads that file by itself."""
    first = carried.all[0].provider.instructions_file if carried.consent.personal else ""
    if not first or carried.setup.harness.reads_claude_md(carried.setup.project):
        return ""
    found = {first: 0}
    pending = [first]
    texts = []
    for path in pending:  # it grows on the way
        text = (files.read_text(path) or "").removeprefix("\ufeff")
        texts.append(f"The user's own instructions, from {path}:\n\n{text}")
        for name in prompts.mentions(_CODE.sub("", text)) if found[path] < _MAX_HOPS else ():
            imported = os.path.normpath(os.path.join(os.path.dirname(path), os.path.expanduser(name.replace("\0", ""))))
            if imported not in found and len(found) < _MAX_FILES and os.path.isfile(imported):
                found[imported] = found[path] + 1
                pending.append(imported)
    return "\n\n".join(texts)

"""Tells the user, without repeating itself."""

import os
from contextlib import suppress

from ompbridge.discovery.model import digest
from ompbridge.engine import notices
from ompbridge.engine.memory import SessionMemory
from ompbridge.harnesses.ports import Moment
from ompbridge.local import files, places
from ompbridge.local.text import inert
from ompbridge.trust.roster import Roster


class Voice:
    def __init__(self, memory: SessionMemory) -> None:
        self.memory = memory

    def say(self, moment: Moment, text: str, level: str = "warning") -> None:
        moment.host.tell("notice", text=inert(f"ompbridge: {text}", keep="\n"), level=level)

    def say_once(self, moment: Moment, text: str) -> None:
        key = digest(text)[:12]
        if key not in (self.memory.update("told", lambda told: sorted({*(told or ()), key})) or ()):
            self.say(moment, text)

    def announce(self, moment: Moment, roster: Roster) -> None:
        standing = notices.standing(roster)
        keys = [digest(text)[:12] for text in standing]
        # A problem that was mended and comes back is told again.
        before = self.memory.update("standing", lambda _: keys or None) or ()
        for key, text in zip(keys, standing, strict=True):
            if key not in before:
                self.say(moment, text)
        for text in notices.left_to_harness(roster):
            marker = os.path.join(places.state_dir(), "told", digest(text)[:16])
            if not os.path.exists(marker):
                self.say_once(moment, text)
                with suppress(OSError):
                    files.write_atomic(marker, b"", sync=False)

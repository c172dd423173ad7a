"""Notices for the user of a harness that shows nothing of what a hook says."""

import os
import re
import stat
from contextlib import suppress

from ompbridge.harnesses import ancestry
from ompbridge.local import files
from ompbridge.local.harness_specs import HarnessSpec

# In a file, a harness writes its last lines over the start of what was added.
_ROOM = " " * 39 + "\n"


def is_headless(spec: HarnessSpec) -> bool:
    launch = ancestry.launch_of(*spec.process_names)
    return launch is None or launch.is_headless(spec.headless_words)


def show(spec: HarnessSpec, notices: list[str]) -> None:
    """On its stderr, or else on its terminal."""
    launch = ancestry.launch_of(*spec.process_names)
    if launch and not write(f"/proc/{launch.pid}/fd/2", notices):
        write("/dev/tty", notices)


def is_overwritten(stream: str) -> bool:
    """With `2>log`, a harness goes on writing at its own position, over whatever another process has added."""
    flags = re.search(r"flags:\s*(\d+)", files.read_text(stream.replace("/fd/", "/fdinfo/")) or "")
    with suppress(OSError):
        return stat.S_ISREG(os.stat(stream).st_mode) and not (flags and int(flags[1], 8) & os.O_APPEND)
    return False


def write(stream: str, lines: list[str]) -> bool:
    """Returns whether the stream could be opened."""
    room = _ROOM if is_overwritten(stream) else ""
    with suppress(OSError), open(os.open(stream, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK), "wb") as file:
        file.write((room + "".join(f"{line}\n" for line in lines)).encode(errors="replace"))
        return True
    return False

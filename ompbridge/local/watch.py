"""Tells whether files have changed since they were read."""

import os
import time

Signature = tuple[int, int, int] | None

# File times come from a coarse clock: a file this young could change again without its times changing.
TICK_NS = 12_000_000


def signature(path: str) -> Signature:
    if not os.access(path, os.F_OK):  # most watched files are absent, and this is cheaper than an exception
        return None
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ctime_ns, status.st_size, status.st_ino


def are_unchanged(stored: dict[str, list[int] | None]) -> bool:
    """For signatures that were saved as JSON, by their paths."""
    return all(signature(path) == (seen and tuple(seen)) for path, seen in stored.items())


class Watch:
    """The files that a result was computed from, present or not. Note a file before reading it."""

    def __init__(self) -> None:
        self.seen: dict[str, Signature] = {}
        self.unsettled = False

    def note(self, path: str) -> bool:
        """Returns whether the file exists."""
        if path not in self.seen:
            found = self.seen[path] = signature(path)
            self.unsettled |= found is not None and 0 <= time.time_ns() - found[0] < TICK_NS
        return self.seen[path] is not None

    def stale(self) -> bool:
        return self.unsettled or any(signature(path) != seen for path, seen in list(self.seen.items()))

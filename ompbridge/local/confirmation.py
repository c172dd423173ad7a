"""How a user confirms an unverified harness: `doctor --live` names a command, and the bridge must block it there."""

import os
from enum import Enum, auto

from ompbridge.local import files, places


class Confirmation(Enum):
    UNTRIED = auto()
    BLOCKED = auto()
    RAN = auto()


def _file(harness: str) -> str:
    return os.path.join(places.state_dir(), "harnesses", f"{harness}-check.json")


def witness(harness: str) -> str:
    """The file that the command would create. It stays the same until the check is over."""
    import tempfile

    path = files.lenient_json(_file(harness)).get("witness")
    if not isinstance(path, str):
        path = os.path.join(tempfile.gettempdir(), f"ompbridge-check-{os.urandom(4).hex()}")
        files.write_atomic(_file(harness), files.encode({"version": 1, "witness": path}), sync=False)
    return path


def note_block(harness: str, command: str) -> bool:
    """Returns whether this is the command."""
    check = files.lenient_json(_file(harness))
    if "witness" not in check or os.path.basename(check["witness"]) not in command:
        return False
    files.write_atomic(_file(harness), files.encode(check | {"blocked": True}), sync=False)
    return True


def take_result(harness: str) -> Confirmation:
    check = files.lenient_json(_file(harness))
    has_run = os.path.isfile(check.get("witness", ""))
    if not (has_run or check.get("blocked")):
        return Confirmation.UNTRIED
    os.unlink(_file(harness))
    if has_run:
        os.unlink(check["witness"])
    return Confirmation.RAN if has_run else Confirmation.BLOCKED

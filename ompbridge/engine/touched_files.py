"""The files that a call has read or written, and whether the `paths` of a rule or a skill match one."""

import os
import re
from collections.abc import Sequence

from ompbridge.contract.tools import FILE_WRITERS, ToolCall
from ompbridge.local import places, unread_instructions


def of(call: ToolCall, cwd: str) -> list[str]:
    if call.name in ("Read", *FILE_WRITERS):
        return list(filter(None, [str(call.input.get("file_path", "")).replace("\0", "")]))
    if call.name != "Bash":
        return []
    from ompbridge.contract import file_operands
    from ompbridge.syntax import shell

    script = shell.parse(str(call.input.get("command", "")))
    return [access.path for access in file_operands.accesses(script, call.cwd or cwd, places.home()) if access.path]


def candidates(call: ToolCall, cwd: str) -> list[str]:
    """More than those, and found without parsing a command."""
    if call.name == "Bash":
        return unread_instructions.operands(str(call.input.get("command", "")), call.cwd or cwd)
    return of(call, cwd)


def match(patterns: Sequence[str], folder: str, paths: Sequence[str]) -> bool:
    from ompbridge.local.formats import gitignore

    inside = [os.path.relpath(path, folder) for path in paths if places.within(path, folder)]
    return bool(inside) and gitignore.matches(patterns, inside, unsure=True)


def pieces_of(pattern_lists: Sequence[Sequence[str]]) -> list[str]:
    """A path that matches any of the patterns holds one of these, in lower case."""
    if not pattern_lists:
        return []
    from ompbridge.local.formats import gitignore

    pieces = set()
    for patterns in pattern_lists:
        for pattern in gitignore.expanded(patterns) or ["*"]:
            pieces.add(max(re.split(r"\[.*\]|/?\*\*/?|[*?\\]|^!|^/|/$", pattern), key=len).lower())
    return sorted(pieces)

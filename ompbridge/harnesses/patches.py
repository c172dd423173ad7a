"""File changes as Claude's calls, and the `*** Begin Patch` format that three harnesses share."""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ompbridge.contract.tools import ToolCall, change_call, edit_call, write_call
from ompbridge.harnesses.dialect import UnknownFiles, file_text

_HEADER = re.compile(r"^[ \t]*\*\*\* (Add|Update|Delete) File:[ \t]*(.+?)[ \t]*\r?$", re.MULTILINE)
_MOVE = re.compile(r"^[ \t]*\*\*\* Move to:[ \t]*(.+?)[ \t]*\r?$", re.MULTILINE)


class Change(NamedTuple):
    path: str
    text: str | None = None  # the whole new text, where it is known
    deleted: bool = False
    moved_to: str | None = None
    removed: str = ""  # otherwise, the lines that go and come
    added: str = ""


def change_calls(changes: Iterable[Change], read: bool = True) -> list[ToolCall]:
    """One call a file. A delete empties the file; a rename is a delete and a Write."""
    calls = []
    for change in changes:
        before = file_text(change.path) if read else None
        if change.deleted or (change.moved_to and change.moved_to != change.path):
            calls.append(edit_call(change.path, before or "", "", before))
            if change.moved_to:
                text = change.text if change.text is not None else (before or "") + change.added
                calls.append(write_call(change.moved_to, text, file_text(change.moved_to) if read else None))
        elif change.text is not None:
            calls.append(change_call(change.path, before, change.text))
        else:
            calls.append(edit_call(change.path, change.removed, change.added, before))
    if not calls:
        raise UnknownFiles
    return calls


def marked(body: str, mark: str) -> str:
    return "\n".join(line[1:] for line in body.split("\n") if line.startswith(mark))


def read_patch(patch: str, absolute: Callable[[str], str], read: bool = True) -> list[Change]:
    pieces = _HEADER.split(patch)[1:]
    changes: dict[str, Change] = {}
    for kind, name, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        path, move = absolute(name), _MOVE.search(body)
        earlier = changes.get(path)
        if kind == "Delete":
            change = Change(path, deleted=True)
        elif kind == "Add":
            change = Change(path, marked(body, "+") + "\n")
        else:
            before = earlier.text if earlier else file_text(path) if read else None
            text = None if before is None else apply_hunks(before, body)
            change = Change(
                path, text, False, absolute(move[1]) if move else None, marked(body, "-"), marked(body, "+")
            )
        # A second section for one file is shown beside the first: it may replace it or build on it.
        changes[path if earlier is None else f"{path}\0{len(changes)}"] = change
    return list(changes.values())


def apply_hunks(before: str, body: str) -> str | None:
    """None where a hunk's lines are not found."""
    lines = before.removesuffix("\n").split("\n") if before else []
    at = 0
    for anchor, rows, at_end in _hunks(body):
        if anchor:
            if (found := _find(lines, [anchor], at)) is None:
                return None
            at = found + 1
        old = [row[1:] for row in rows if row[:1] != "+"]
        new = [row[1:] for row in rows if row[:1] != "-"]
        found = _find(lines, old, max(len(lines) - len(old), 0) if at_end else at) if old else len(lines)
        if found is None:
            return None
        lines[found : found + len(old)] = new
        at = found + len(new) if old else at
    return "".join(f"{line}\n" for line in lines)


def _hunks(body: str) -> list[tuple[str, list[str], bool]]:
    hunks = []
    for hunk in re.split(r"^(?=@@)", body.partition("*** End Patch")[0].strip("\n"), flags=re.MULTILINE):
        rows = hunk.removesuffix("\n").split("\n")
        anchor = rows.pop(0)[2:].strip() if hunk.startswith("@@") else ""
        kept = [row for row in rows if not row.startswith("***")]
        if any(kept):
            hunks.append((anchor, kept, "*** End of File" in rows))
    return hunks


def _find(lines: list[str], wanted: list[str], start: int) -> int | None:
    for clean in (str, str.rstrip, str.strip):
        haystack, needle = [clean(line) for line in lines], [clean(line) for line in wanted]
        for at in range(start, len(lines) - len(needle) + 1):
            if haystack[at] == needle[0] and haystack[at : at + len(needle)] == needle:
                return at
    return None

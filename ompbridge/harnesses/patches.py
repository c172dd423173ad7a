"""File changes as Claude's calls, and the `*** Begin Patch` format that three harnesses share."""

import os
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ompbridge.contract.tools import ToolCall, change_call, edit_call, write_call
from ompbridge.harnesses.dialect import NativeCall, UnknownFiles, file_text

_HEADER = re.compile(r"^[^\S\n]*\*\*\* (Add|Update|Delete) File: ?(.+?)[ \t]*\r?$", re.MULTILINE)
_MOVE = re.compile(r"^[^\S\n]*\*\*\* Move to: ?(.+?)[ \t]*\r?$", re.MULTILINE)


class PatchedFile(NamedTuple):
    path: str
    text: str | None = None  # the whole new text, where it is known
    deleted: bool = False
    moved_to: str | None = None
    removed: str = ""  # otherwise, the lines that go and come
    added: str = ""


class _Hunk(NamedTuple):
    anchor: str  # a line somewhere above it
    old: list[str]
    new: list[str]
    at_end: bool


def patch_calls(patch: str, native: NativeCall) -> list[ToolCall]:
    changes = read_patch(patch, lambda path: os.path.normpath(os.path.join(native.cwd, path)), native.detailed)
    return change_calls(changes, native.detailed)


def change_calls(changes: Iterable[PatchedFile], read: bool = True) -> list[ToolCall]:
    """One call a file. A delete empties the file; a rename is a delete and a Write."""
    calls = []
    for change in changes:
        before = file_text(change.path) if read else None
        if change.deleted or change.moved_to not in (None, "", change.path):
            calls += _removal(change, before, read)
        elif change.text is not None:
            calls.append(change_call(change.path, before, change.text))
        else:
            calls.append(edit_call(change.path, change.removed, change.added, before))
    if not calls:
        raise UnknownFiles
    return calls


def _removal(change: PatchedFile, before: str | None, read: bool) -> list[ToolCall]:
    emptied = edit_call(change.path, before or "", "", before)
    if not change.moved_to:
        return [emptied]
    text = (before or "") + change.added if change.text is None else change.text
    return [emptied, write_call(change.moved_to, text, file_text(change.moved_to) if read else None)]


def marked(body: str, mark: str) -> str:
    return "\n".join(line[1:] for line in body.split("\n") if line.startswith(mark))


def read_patch(patch: str, absolute: Callable[[str], str], read: bool = True) -> list[PatchedFile]:
    pieces = _HEADER.split(patch)[1:]
    if any(name != name.strip() for name in (*pieces[1::3], *_MOVE.findall(patch))):
        raise UnknownFiles  # one harness keeps such blanks, and another drops them
    changes: dict[str, PatchedFile] = {}
    for kind, name, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        path = absolute(name)
        earlier = changes.get(path)
        if kind == "Delete":
            change = PatchedFile(path, deleted=True)
        elif kind == "Add":
            change = PatchedFile(path, marked(body, "+") + "\n")
        elif earlier:
            change = _update(path, earlier.text, body, absolute)
        else:
            change = _update(path, file_text(path) if read else None, body, absolute)
        # A second section for one file is shown beside the first: it may replace it or build on it.
        changes[f"{path}\0{len(changes)}" if earlier else path] = change
    return list(changes.values())


def _update(path: str, before: str | None, body: str, absolute: Callable[[str], str]) -> PatchedFile:
    move = _MOVE.search(body)
    return PatchedFile(
        path,
        text=None if before is None else apply_hunks(before, body),
        moved_to=absolute(move[1]) if move else None,
        removed=marked(body, "-"),
        added=marked(body, "+"),
    )


def apply_hunks(before: str, body: str) -> str | None:
    """None where a hunk's lines are not found."""
    lines = before.removesuffix("\n").split("\n") if before else []
    at = 0
    for hunk in _hunks(body):
        if hunk.anchor:
            anchored = _find(lines, [hunk.anchor], at)
            if anchored is None:
                return None
            at = anchored + 1
        if not hunk.old:
            lines += hunk.new
            continue
        start = _find(lines, hunk.old, max(len(lines) - len(hunk.old), 0) if hunk.at_end else at)
        if start is None:
            return None
        lines[start : start + len(hunk.old)] = hunk.new
        at = start + len(hunk.new)
    return "".join(f"{line}\n" for line in lines)


def _hunks(body: str) -> list[_Hunk]:
    hunks = []
    for text in re.split(r"^(?=@@)", body.partition("*** End Patch")[0].strip("\n"), flags=re.MULTILINE):
        rows = text.removesuffix("\n").split("\n")
        anchor = rows.pop(0)[2:].strip() if text.startswith("@@") else ""
        kept = [row for row in rows if not row.startswith("***")]
        if any(kept):
            old = [row[1:] for row in kept if not row.startswith("+")]
            new = [row[1:] for row in kept if not row.startswith("-")]
            hunks.append(_Hunk(anchor, old, new, "*** End of File" in rows))
    return hunks


def _find(lines: list[str], wanted: list[str], start: int) -> int | None:
    for clean in (str, str.rstrip, str.strip):
        haystack = [clean(line) for line in lines]
        needle = [clean(line) for line in wanted]
        for at in range(start, len(lines) - len(needle) + 1):
            if haystack[at] == needle[0] and haystack[at : at + len(needle)] == needle:
                return at
    return None

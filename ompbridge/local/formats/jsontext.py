"""What the json module does not tell about a text: how deep it nests, where each value is, and what is wrong."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from ompbridge.contract.handlers import Pointer

MAX_DEPTH = 100
_MAX_REPEATED = 50
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\],:]|[^\s"{}\[\],:]+')
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\r\n]*|/\*.*?\*/', re.DOTALL)
_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*"?|([{\[])|([}\]])')


def without_comments(text: str) -> str:
    """Blanks take their place, so that every position stays."""
    return _STRING_OR_COMMENT.sub(lambda found: found[1] or re.sub(r"[^\r\n]", " ", found[0]), text)


def too_deep(text: str) -> bool:
    if text.count("{") + text.count("[") <= MAX_DEPTH:
        return False
    depth = 0
    for opens, closes in _BRACKET.findall(text):
        depth += len(opens) - len(closes)
        if depth > MAX_DEPTH:
            return True
    return False


class RepeatedKey(NamedTuple):
    pointer: Pointer
    lost_line: int
    line: int  # of the one that counts


def lines_of(text: str) -> dict[Pointer, int]:
    """The line of every key and list member of a JSON text."""
    return dict(_members(text))


def repeated_keys(text: str) -> list[RepeatedKey]:
    """Each key that its object already has, so that the earlier value is lost."""
    seen: dict[Pointer, int] = {}
    repeated = []
    for pointer, line in _members(text):
        if pointer in seen:
            repeated.append(RepeatedKey(pointer, seen[pointer], line))
            seen = {other: at for other, at in seen.items() if other[: len(pointer)] != pointer}
        seen[pointer] = line
        if len(repeated) == _MAX_REPEATED:
            break
    return repeated


def _members(text: str) -> Iterator[tuple[Pointer, int]]:
    path: list[str | int] = []
    line = 1
    position = 0
    starts_member = False
    for found in _TOKEN.finditer(text):
        token = found[0]
        line += text.count("\n", position, found.start())
        position = found.start()
        if token in "}]":
            del path[-1:]
        elif token == "," and path:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else ""
        elif starts_member and path:
            if isinstance(path[-1], str):
                path[-1] = token[1:-1]
            yield tuple(path), line
        if token in "{[":
            path.append("" if token == "{" else 0)
        starts_member = token in "{[,"


def explain(error: json.JSONDecodeError) -> json.JSONDecodeError:
    """The same error, with the cause and position that a person would name."""
    rest = error.doc[error.pos :]
    before = error.doc[: error.pos].rstrip()
    if rest[:1] in ("}", "]") and before.endswith(","):
        return json.JSONDecodeError("a trailing comma", error.doc, len(before) - 1)
    if rest.startswith(("//", "/*", "#")):
        cause = "a comment"
    elif rest[:1] in ("\u201c", "\u201d", "\u2018", "'"):
        cause = "quotes other than straight double quotes"
    elif rest and not rest[0].isprintable() and not rest[0].isascii():
        cause = f"the invisible character U+{ord(rest[0]):04X}"
    else:
        cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
    return json.JSONDecodeError(cause, error.doc, error.pos)

"""The imports in Python and JavaScript, read from the parse tree.

Code inside a string or a comment counts too: a string may be evaluated, and a file too many does no harm.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ompbridge.syntax import trees
from ompbridge.syntax.trees import Grammar, Node

# Only where one of these stands is the tree looked at, which spares a walk through all of it.
_KEYWORDS = {
    Grammar.PYTHON: re.compile(rb"\b(?:import|import_module|__import__)\b"),
    Grammar.TYPESCRIPT: re.compile(rb"\b(?:import|from|require)\b"),
}
_TEXTS = ("string_content", "string_fragment")
_MAX_NESTING = 2


class Import(NamedTuple):
    module: str  # a relative one in Python starts with its dots
    members: tuple[str, ...] = ()


class Imports(NamedTuple):
    found: list[Import]
    is_cut: bool  # the script is past the parser's limit of time


@lru_cache(maxsize=64)
def read(text: str, grammar: Grammar) -> Imports:
    return _read(text.encode(errors="replace"), grammar, 0)


def _read(source: bytes, grammar: Grammar, depth: int) -> Imports:
    places = [found.span() for found in _KEYWORDS[grammar].finditer(source)]
    if not places:
        return Imports([], False)
    root, is_cut = trees.tree_of(source, grammar)
    found: list[Import] = []
    nested: dict[bytes, None] = {}
    for start, end in places:
        token = root.descendant_for_byte_range(start, end)
        inner = _code_within(token, source, grammar)
        if inner is not None:
            nested[inner] = None
        elif grammar is Grammar.PYTHON:
            found += _in_python(token, source)
        else:
            found += _named_after(token, source)
    for inner in nested if depth < _MAX_NESTING else ():
        found += _read(inner, grammar, depth + 1).found
    return Imports(list(dict.fromkeys(found)), is_cut)


def _text(node: Node, source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")


def _code_within(token: Node, source: bytes, grammar: Grammar) -> bytes | None:
    """For a keyword that is no part of the tree's own statements, the text to parse by itself."""
    if token.type in _TEXTS or (token.type == "comment" and grammar is Grammar.TYPESCRIPT):
        return source[token.start_byte : token.end_byte].strip(b"/*")
    if grammar is Grammar.PYTHON and (token.is_error or (token.parent and token.parent.is_error)):
        line_start = source.rfind(b"\n", 0, token.start_byte) + 1  # syntax that the grammar lacks has swallowed it
        return source[line_start : token.end_byte + 2000].lstrip()
    return None


def _in_python(token: Node, source: bytes) -> Iterator[Import]:
    statement = token.parent
    if token.type != "import":
        yield from _named_after(token, source)
        return
    names = [
        _dotted(each.child_by_field_name("name") or each, source) for each in statement.children_by_field_name("name")
    ]
    module = statement.child_by_field_name("module_name")
    if module:
        yield Import(_dotted(module, source), tuple(names))
    elif statement.type == "import_statement":
        yield from map(Import, names)


def _dotted(name: Node, source: bytes) -> str:
    return re.sub(r"[\s\\]", "", _text(name, source))


def _named_after(token: Node, source: bytes) -> Iterator[Import]:
    """The string that follows, with or without a bracket. That also holds where the statement did not parse."""
    for _ in range(3):
        token = _next_token(token)
        if token is None or token.type not in ("(", "optional_chain", "?."):
            break
    if token is not None and token.type in ("string", "template_string"):
        pieces = [_text(each, source) for each in token.named_children if each.type in (*_TEXTS, "escape_sequence")]
        yield Import(re.sub(r"\\(?:x(..)|u\{?(\w{4})\}?|(.))", _unescaped, "".join(pieces)))


def _unescaped(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2]
    return chr(int(digits, 16)) if digits and re.fullmatch("[0-9a-fA-F]+", digits) else escape[0][1:]


def _next_token(node: Node) -> Node:
    """A string counts as one, and a comment as none."""
    while node is not None:
        while node is not None and node.next_sibling is None:
            node = node.parent
        node = node and node.next_sibling
        while node is not None and node.child_count and node.type not in ("string", "template_string"):
            node = node.child(0)
        if node is not None and node.type != "comment":
            return node
    return None

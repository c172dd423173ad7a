"""Edits to a JSON text of the user's. Only what changes is written anew: comments, layout and repeated keys stay."""

import json
import re
from typing import Any, NamedTuple

from ompbridge.syntax import trees
from ompbridge.syntax.trees import Node

_TRAILING_COMMENT = re.compile(r"[ \t]*(//[^\r\n]*|/\*[^\r\n]*?\*/)")


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, old: Any, new: Any) -> str:
    """`old` is the text's value. Raises ValueError for a text that is too large to be parsed in time."""
    while True:
        splices, old = _Editor(text).step(old, new)
        if not splices:
            return text
        for start, end, replacement in sorted(splices, reverse=True):
            text = text[:start] + replacement + text[end:]


def is_same(one: Any, other: Any) -> bool:
    """Unlike `==`, it tells 1 from true."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)


class _Editor:
    """Each step gives the splices for the first difference, and the value that the text has after them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.newline = "\r\n" if "\r\n" in text else "\n"
        indent = re.search(r"\n([ \t]+)\S", text)
        self.indent = indent[1] if indent else "  "

    def step(self, old: Any, new: Any) -> tuple[list[_Splice], Any]:
        if is_same(old, new):
            return [], old
        # With one byte for each character, the tree's offsets count in the text, after the bracket that makes it code.
        root, is_cut = trees.tree_of(b"(" + self.text.encode("ascii", "replace") + b"\n)", trees.Grammar.TYPESCRIPT)
        if is_cut or root.has_error:
            raise ValueError("it is too large, or not JSON")
        statement = _members(root)[0]
        return self.change(_members(_members(statement)[0])[0], old, new)

    def change(self, node: Node, old: Any, new: Any) -> tuple[list[_Splice], Any]:
        if isinstance(old, dict) and isinstance(new, dict):
            return self.change_object(node, old, new)
        if isinstance(old, list) and isinstance(new, list):
            return self.change_list(node, old, new)
        start, end = _span(node)
        return [_Splice(start, end, self.dumped(new, self.indent_at(start)))], new

    def change_object(self, node: Node, old: dict[str, Any], new: dict[str, Any]) -> tuple[list[_Splice], Any]:
        pairs: dict[str, list[Node]] = {}
        for pair in _members(node):
            start, end = _span(pair.child_by_field_name("key"))
            pairs.setdefault(json.loads(self.text[start:end]), []).append(pair)
        for key in old:
            *earlier, pair = pairs[key]  # of a repeated key, the last counts
            value = pair.child_by_field_name("value")
            if key in new and not is_same(old[key], new[key]):
                splices, changed = self.change(value, old[key], new[key])
                return splices, {**old, key: changed}
            if key in new:
                continue
            rest = {name: member for name, member in old.items() if name != key}
            if earlier and isinstance(old[key], dict | list):  # without it, the earlier one would begin to count
                return [_Splice(*_span(value), json.dumps(type(old[key])()))], rest
            return self.removal(node, pair), old if earlier else rest
        added = [(f"{json.dumps(key, ensure_ascii=False)}: ", value) for key, value in new.items() if key not in old]
        return self.addition(node, added), new

    def change_list(self, node: Node, old: list[Any], new: list[Any]) -> tuple[list[_Splice], Any]:
        members = _members(node)
        at = next((at for at, pair in enumerate(zip(old, new, strict=False)) if not is_same(*pair)), None)
        if len(old) > len(new):
            at = len(new) if at is None else at
            return self.removal(node, members[at]), [*old[:at], *old[at + 1 :]]
        if at is None:
            return self.addition(node, [("", value) for value in new[len(old) :]]), new
        splices, changed = self.change(members[at], old[at], new[at])
        return splices, [*old[:at], changed, *old[at + 1 :]]

    def addition(self, container: Node, added: list[tuple[str, Any]]) -> list[_Splice]:
        """Each value is given with what stands before it, and they go after the last member."""
        start, end = _span(container)
        members = _members(container)
        if not members:
            outer = self.indent_at(start)
            inside = self.text[start + 1 : end - 1].rstrip()
            lines = self.lines(added, outer + self.indent)
            return [_Splice(start + 1 + len(inside), end - 1, lines + self.newline + outer)]
        last_start, last_end = _span(members[-1])
        if "\n" not in self.text[start:last_start]:
            texts = [f", {key}{json.dumps(value, ensure_ascii=False)}" for key, value in added]
            return [_Splice(last_end, last_end, "".join(texts))]
        comment = _TRAILING_COMMENT.match(self.text, last_end)
        kept = comment[0] if comment else ""
        return [_Splice(last_end, last_end + len(kept), "," + kept + self.lines(added, self.indent_at(last_start)))]

    def lines(self, added: list[tuple[str, Any]], indent: str) -> str:
        return ",".join(f"{self.newline}{indent}{key}{self.dumped(value, indent)}" for key, value in added)

    def removal(self, container: Node, member: Node) -> list[_Splice]:
        """A member goes with one comma and, if it has one to itself, with its line."""
        if container.named_children == [member]:
            start, end = _span(container)
            return [_Splice(start + 1, end - 1, "")]
        start, end = _span(member)
        commas = [_span(child)[0] for child in container.children if child.type == ","]
        following = [at for at in commas if at >= end][:1]
        comma = following or commas[-1:]
        splices = [_Splice(at, at + 1, "") for at in comma]
        blanks = self.text[len(self.text[:start].rstrip()) : start]
        ends_its_line = re.compile(r"[ \t]*,?[ \t]*\r?\n").match(self.text, end)
        if "\n" not in blanks:
            start -= len(blanks)
        elif ends_its_line:
            start -= len(blanks.rpartition(self.newline)[2]) + len(self.newline) * (self.newline in blanks)
        return [*splices, _Splice(start, end, "")]

    def dumped(self, value: Any, indent: str) -> str:
        return json.dumps(value, indent=self.indent, ensure_ascii=False).replace("\n", self.newline + indent)

    def indent_at(self, position: int) -> str:
        line = self.text[self.text.rfind("\n", 0, position) + 1 : position]
        return line[: len(line) - len(line.lstrip())]


def _members(node: Node) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"]


def _span(node: Node) -> tuple[int, int]:
    return node.start_byte - 1, node.end_byte - 1

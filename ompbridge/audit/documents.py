"""Config files of any format, as values with line numbers."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ompbridge.contract.handlers import Pointer
from ompbridge.local import files
from ompbridge.local.formats import yamltext
from ompbridge.local.formats.jsontext import MAX_DEPTH, lines_of, too_deep

MAX_TEXT_BYTES = 64_000  # TOML, .env and git config, whose parsers are slow
_LOOSE_BINDING = re.compile(r"^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*(?:=|: )[ \t]*[\"'`]?([^\s\"'`]+)", re.MULTILINE)
_GIT_LINE = re.compile(
    r'^[ \t]*(?:\[([\w-]+)(?:[ \t]+"((?:[^"\\\n]|\\.)*)"|\.([\w.-]+))?\][ \t]*)?'  # a section and subsection
    r"(?:([A-Za-z][\w-]*)[ \t]*=(.*))?",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Document:
    path: str
    text: str
    value: Any

    @cached_property
    def _json_lines(self) -> dict[Pointer, int]:
        return lines_of(self.text) if self.path.endswith(".json") else {}

    def line(self, pointer: Pointer) -> int:
        if pointer in self._json_lines:
            return self._json_lines[pointer]
        at = 0
        for part in pointer:
            found = re.compile(rf"(?<![\w-]){re.escape(str(part))}(?![\w-])", re.IGNORECASE).search(self.text, at)
            at = found.start() if found and isinstance(part, str) else at
        return self.text.count("\n", 0, at) + 1

    def select(self, key: str) -> Iterator[tuple[Pointer, Any]]:
        return _select(self.value, key.split("."), ())


def _select(value: Any, parts: list[str], at: Pointer) -> Iterator[tuple[Pointer, Any]]:
    if not parts:
        yield at, value
    elif parts[0] == "*":
        for name, member in _members(value):
            yield from _select(member, parts[1:], (*at, name))
    elif isinstance(value, dict):
        for length in range(1, len(parts) + 1):  # settings may be nested, or have dots in their names
            name = ".".join(parts[:length])
            if name in value:
                yield from _select(value[name], parts[length:], (*at, name))


def _members(value: Any) -> Iterable[tuple[str | int, Any]]:
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, list) else ()


def load(path: str, as_text: bool = False) -> Document:
    """Raises OSError or ValueError."""
    data = files.read_bytes(path)
    name = os.path.basename(path).lower()
    if name.endswith((".json", ".jsonc", ".hook")):
        text = files.json_text(data)
        if too_deep(text):
            raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
        return Document(path, text, files.parse_jsonc(text) if text.strip() else {})
    text = data.decode("utf-8-sig", errors="replace")
    try:
        return Document(path, text, None if as_text else _parse(name, text))
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _parse(name: str, text: str) -> Any:
    if name.endswith(".md"):
        block = yamltext.block_of(text)
        return yamltext.load_block(block) if "mcpServers" in block else {}
    if name.endswith((".yml", ".yaml")):
        return yamltext.load_yaml(text)
    if len(text) > MAX_TEXT_BYTES:
        raise ValueError(f"it is larger than {MAX_TEXT_BYTES // 1000} kB")
    if name.endswith(".toml"):
        import tomllib

        if re.search(r"^[^=#\n]*(?:\.[^.=\n]*){100}", text, re.MULTILINE):
            raise ValueError("it is nested too deeply")
        return tomllib.loads(text)
    return _dotenv(text) if name.startswith(".env") else _git_config(text)


def _dotenv(text: str) -> dict[str, str]:
    from dotenv.parser import parse_stream

    # Bun reads lines that python-dotenv gives up on, and takes `NAME: value` too.
    values = dict(_LOOSE_BINDING.findall(text))
    for binding in parse_stream(io.StringIO(text)):
        if binding.key and binding.value:
            values[binding.key] = binding.value
    return values


def _git_config(text: str) -> dict[str, Any]:
    """configparser cannot read this: a key may follow its section on one line, and may repeat."""
    tree: dict[str, Any] = {}
    section = tree
    for name, quoted, dotted, key, value in _GIT_LINE.findall(re.sub(r"\\\r?\n", "", text)):
        if name:
            section = _subtree(tree, name.lower())
        if quoted or dotted:
            section = _subtree(section, quoted or dotted)
        if key:
            earlier = section.get(key.lower())
            values = earlier if isinstance(earlier, list) else []
            section[key.lower()] = [*values, re.sub(r'\\(.)|"', _git_unescaped, value.strip())]
    return tree


def _subtree(parent: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(parent.get(name), dict):
        parent[name] = {}
    subtree: dict[str, Any] = parent[name]
    return subtree


def _git_unescaped(found: re.Match[str]) -> str:
    escaped = found[1] or ""
    return {"n": "\n", "t": "\t"}.get(escaped, escaped)

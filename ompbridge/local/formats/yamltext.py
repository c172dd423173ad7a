"""YAML from strangers, and the frontmatter block that holds it."""

import json
import re
from functools import cache
from typing import Any

from ompbridge.local.formats.jsontext import MAX_DEPTH

MAX_YAML_BYTES = 64_000
_MAX_NODES = 10_000
_BLOCK = re.compile(r"\ufeff?---[ \t]*\r?\n(.*?)^---", re.DOTALL | re.MULTILINE)
_TOP_LEVEL_VALUE = re.compile(r"^([\w-]+):[ \t]+(\S[^\r\n]*)", re.MULTILINE)


class InvalidYaml(ValueError):
    """As opposed to YAML that is past a limit."""


def load_yaml(text: str) -> Any:
    """Raises ValueError for a text that is invalid, or that would grow without bound once its aliases are followed."""
    import yaml

    if len(text) > MAX_YAML_BYTES:
        raise ValueError(f"more than {MAX_YAML_BYTES // 1000} kB of YAML")
    loader = _loader()
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    try:
        for event in yaml.parse(text, loader) if _may_be_past_a_limit(text) else ():
            if isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, total))
                sizes[event.anchor] = _MAX_NODES  # until it is closed: an alias inside it would be a cycle
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, start = opened.pop()
                sizes[anchor] = total - start
            total += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
            if total > _MAX_NODES or len(opened) > MAX_DEPTH:
                raise ValueError("its YAML expands or nests too far")
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise InvalidYaml(f"not valid YAML ({getattr(error, 'problem', None) or error})") from None


def _may_be_past_a_limit(text: str) -> bool:
    """An alias needs a `*`, and each further level or node one of the other marks."""
    return "*" in text or sum(map(text.count, "[{:?-,")) > MAX_DEPTH


@cache
def _loader() -> Any:
    """As for Claude Code, a date is text, and so cannot be an impossible one."""
    import yaml

    loader: Any = type("Loader", (getattr(yaml, "CSafeLoader", yaml.SafeLoader),), {})
    loader.add_constructor("tag:yaml.org,2002:timestamp", loader.construct_yaml_str)
    return loader


def block_of(text: str) -> str:
    found = _BLOCK.match(text)
    return found[1] if found else ""


def opens_block(text: str) -> bool:
    return text.removeprefix("\ufeff").partition("\n")[0].rstrip() == "---"


def load_block(block: str) -> Any:
    """Claude Code accepts more than strict YAML does: tabs as indent, and `when_to_use: Use when: ...`."""
    try:
        return load_yaml(block)
    except InvalidYaml:
        spaced = re.sub(r"^\t+", lambda tabs: "  " * len(tabs[0]), block, flags=re.MULTILINE)
        return load_yaml(_TOP_LEVEL_VALUE.sub(_quoted_if_invalid, spaced))


def _quoted_if_invalid(line: re.Match[str]) -> str:
    key, value = line.groups()
    if key == "hooks" or value.startswith(("|", ">")):
        return line[0]
    try:
        load_yaml(line[0])
    except ValueError:
        return f"{key}: {json.dumps(value)}"
    return line[0]

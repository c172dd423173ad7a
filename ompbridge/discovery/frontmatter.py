"""Hooks in the frontmatter of skills, commands and agents."""

import os
import re
from collections.abc import Iterator
from typing import Any

from ompbridge.discovery.model import Hook, Plugin, Problem
from ompbridge.discovery.reader import MAX_DEPTH, Reader
from ompbridge.local import files, places
from ompbridge.local.installers import installer

MAX_YAML_BYTES = 64_000
_MAX_NODES = 10_000
_BLOCK = re.compile(r"\ufeff?---[ \t]*\r?\n(.*?)^---", re.DOTALL | re.MULTILINE)


def load_yaml(text: str) -> Any:
    """Raises ValueError for a text that is invalid, or that would grow without bound once its aliases are followed."""
    import yaml

    if len(text) > MAX_YAML_BYTES:
        raise ValueError(f"more than {MAX_YAML_BYTES // 1000} kB of YAML")
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    try:
        for event in yaml.parse(text, loader):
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
        raise ValueError(f"not valid YAML ({getattr(error, 'problem', None) or error})") from None


def block_of(text: str) -> str:
    found = _BLOCK.match(text)
    return found[1] if found else ""


def load_block(block: str) -> Any:
    try:
        return load_yaml(block)
    except ValueError:
        # Claude Code accepts `description: Use when: ...`, which strict YAML does not.
        return load_yaml(re.sub(r"^(description|argument-hint):.*\n", "", block, flags=re.MULTILINE))


def _documents(reader: Reader, folder: str) -> Iterator[tuple[str, str, str]]:
    """Kind, default name and path of each file under a `.claude` or plugin folder that can hold hooks."""
    for name in reader.names_in(f"{folder}/skills"):
        yield "skill", name, f"{folder}/skills/{name}/SKILL.md"
    for kind, sub in (("skill", "commands"), ("agent", "agents")):
        if reader.watch.note(f"{folder}/{sub}"):
            for inside, _, names in os.walk(f"{folder}/{sub}"):
                reader.watch.note(inside)
                yield from ((kind, name[:-3], f"{inside}/{name}") for name in sorted(names) if name.endswith(".md"))


def hooks_under(reader: Reader, folder: str, supplied: bool, plugin: Plugin | None = None, off: str = "") -> list[Hook]:
    hooks = []
    for kind, name, path in _documents(reader, folder):
        reader.watch.note(path)
        block = block_of(files.read_text(path) or "")
        if not re.search(r"""(^|[{,])\s*["']?hooks["']?\s*:""", block, re.MULTILINE):
            continue
        try:
            values = load_block(block)
        except ValueError as error:
            message = f"its frontmatter cannot be read, so its hooks are off: {error}"
            reader.report(Problem("unreadable", path, message, "Correct the frontmatter.", 1, error=True))
            continue
        if not isinstance(values, dict) or values.get("hooks") is None:
            continue
        root = plugin.root if plugin else os.path.dirname(path) if kind == "skill" else ""
        for handler in reader.handlers(path, values["hooks"]):
            if kind == "agent" and handler.event == "Stop":
                handler = handler._replace(event="SubagentStop")
            hooks.append(Hook(handler, kind, path, supplied, plugin, str(values.get("name") or name), root, off))
    return hooks


def project_hooks(reader: Reader, off: str = "") -> list[Hook]:
    folders = [f"{reader.project.path}/{name}" for name in (".claude", ".omp")]
    own = os.path.realpath(places.claude_dir())
    if reader.project.personal:
        return []
    return [hook for folder in folders if folder != own for hook in hooks_under(reader, folder, True, off=off)]


def all_hooks(reader: Reader, plugins: list[Plugin], off: str) -> list[Hook]:
    folders = (places.claude_dir(), installer("omp").user_dir())
    hooks = [hook for folder in folders for hook in hooks_under(reader, folder, False, off=off)]
    for plugin in plugins:
        if plugin.enabled:
            hooks += hooks_under(reader, plugin.root, plugin.supplied, plugin, off)
    return hooks + project_hooks(reader, off)

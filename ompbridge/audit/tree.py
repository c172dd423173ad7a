"""Finds a surface's files. Only folders that a pattern names are listed, so a repository's size does not matter."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache

from ompbridge.audit.surfaces import Surface
from ompbridge.local import files

MAX_MATCHES = 2000
MAX_DEPTH = 8


@dataclass
class Node:
    named: "dict[str, Node]" = field(default_factory=dict)
    wild: "dict[str, Node]" = field(default_factory=dict)
    surfaces: list[Surface] = field(default_factory=list)


def _alternatives(pattern: str) -> Iterator[str]:
    if found := re.search(r"\{([^{}]*)\}", pattern):
        for choice in found[1].split(","):
            yield from _alternatives(pattern[: found.start()] + choice + pattern[found.end() :])
    else:
        yield pattern


@cache
def patterns(surfaces: tuple[Surface, ...]) -> Node:
    root = Node()
    for surface in surfaces:
        for pattern in dict.fromkeys(each for path in surface.paths for each in _alternatives(path)):
            node = root
            for part in pattern.split("/"):
                node = (
                    node.wild.setdefault(part, Node()) if "*" in part else node.named.setdefault(part.lower(), Node())
                )
            node.surfaces.append(surface)
    return root


def find(folder: str, node: Node, depth: int = 0) -> Iterator[tuple[str, Surface | None]]:
    """Each path with its surface, or with None where a folder could not be searched."""
    try:
        names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return
    except OSError:
        yield folder, None
        return
    for name in names:
        path = f"{folder}/{name}"
        # By lower case: on macOS, `.MCP.json` is what a program gets when it opens `.mcp.json`.
        exact = node.named.get(name.lower())
        below = (
            [exact]
            if exact and (name.islower() or name == "SKILL.md" or os.path.lexists(f"{folder}/{name.lower()}"))
            else []
        )
        for pattern, child in node.wild.items():
            if pattern.startswith("**") and os.path.isdir(path):
                too_deep = depth >= MAX_DEPTH or (os.path.islink(path) and folder.startswith(os.path.realpath(path)))
                yield from [(path, None)] if too_deep else find(path, Node(wild={pattern: child}), depth + 1)
            elif fnmatchcase(name, pattern):
                below.append(child)
        for child in below:
            yield from ((path, surface) for surface in child.surfaces)
            if child.named or child.wild:
                yield from find(path, child, depth + 1)


_MARKERS = {".git", ".claude", ".omp", ".codex", ".gemini", ".cursor", ".pi", ".opencode", ".vscode", ".windsurf"}
_MARKERS |= {".mcp.json", "mcp.json", "opencode.json", "opencode.jsonc", "bunfig.toml"}
_SKIPPED = {*_MARKERS, "node_modules", ".venv", "venv", "__pycache__", ".cache"}


def projects_under(folder: str) -> Iterator[str]:
    """Repositories, and folders within them that have agent files of their own. Links are not followed."""
    pending = [folder]
    while pending:
        inside = pending.pop()
        try:
            entries = list(os.scandir(inside))
        except OSError:
            yield inside  # its audit reports that it cannot be read
            continue
        if any(entry.name in _MARKERS for entry in entries):
            yield inside
        below = (entry.path for entry in entries if entry.name not in _SKIPPED and entry.is_dir(follow_symlinks=False))
        pending += sorted(below, reverse=True)


def hooks_in(folder: str) -> list[str]:
    return [
        f"{folder}/{name}" for name in files.names_in(folder) if "." not in name and os.path.isfile(f"{folder}/{name}")
    ]

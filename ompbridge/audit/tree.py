"""Finds a surface's files. Only folders that a pattern names are listed, so a repository's size does not matter."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from itertools import chain, islice

from ompbridge.audit.surfaces import Surface
from ompbridge.local import files
from ompbridge.local.project import Project

MAX_MATCHES = 2000
MAX_DEPTH = 8


@dataclass
class Node:
    spelling: str = ""  # of its name, in the pattern
    named: "dict[str, Node]" = field(default_factory=dict)
    wild: "dict[str, Node]" = field(default_factory=dict)
    surfaces: list[Surface] = field(default_factory=list)

    def child(self, part: str) -> "Node":
        if "*" in part:
            return self.wild.setdefault(part, Node())
        return self.named.setdefault(part.lower(), Node(part))


def _alternatives(pattern: str) -> Iterator[str]:
    braces = re.search(r"\{([^{}]*)\}", pattern)
    if braces is None:
        yield pattern
        return
    for choice in braces[1].split(","):
        yield from _alternatives(pattern[: braces.start()] + choice + pattern[braces.end() :])


@cache
def patterns(surfaces: tuple[Surface, ...]) -> Node:
    root = Node()
    for surface in surfaces:
        for pattern in dict.fromkeys(chain.from_iterable(map(_alternatives, surface.paths))):
            node = root
            for part in pattern.split("/"):
                node = node.child(part)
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
        yield from _visit(folder, name, node, depth)


def _visit(folder: str, name: str, node: Node, depth: int) -> Iterator[tuple[str, Surface | None]]:
    path = f"{folder}/{name}"
    matched = _by_name(folder, name, node)
    for pattern, child in node.wild.items():
        if pattern.startswith("**") and os.path.isdir(path):
            yield from _at_any_depth(path, Node(wild={pattern: child}), depth)
        elif fnmatchcase(name, pattern):
            matched.append(child)
    for child in matched:
        for surface in child.surfaces:
            yield path, surface
        if child.named or child.wild:
            yield from find(path, child, depth + 1)


def _by_name(folder: str, name: str, node: Node) -> list[Node]:
    """By lower case: on macOS, `.MCP.json` is what a program gets when it opens `.mcp.json`."""
    child = node.named.get(name.lower())
    if child and (name == child.spelling or os.path.lexists(f"{folder}/{child.spelling}")):
        return [child]
    return []


def _at_any_depth(folder: str, node: Node, depth: int) -> Iterator[tuple[str, Surface | None]]:
    loops = os.path.islink(folder) and os.path.dirname(folder).startswith(os.path.realpath(folder))
    if loops or depth >= MAX_DEPTH:
        yield folder, None
    else:
        yield from find(folder, node, depth + 1)


def hooks_in(folder: str) -> list[str]:
    return [
        f"{folder}/{name}" for name in files.names_in(folder) if "." not in name and os.path.isfile(f"{folder}/{name}")
    ]


def find_in_project(project: Project, wanted: tuple[Surface, ...]) -> Iterator[tuple[str, Surface | None]]:
    """In its folder, and above it those surfaces that count from there."""
    folder = project.path
    yield from islice(find(folder, patterns(wanted)), MAX_MATCHES)
    upward = tuple(each for each in wanted if each.upward or each.harnesses == ("git",))
    while folder != project.root:
        folder = os.path.dirname(folder)
        yield from islice(find(folder, patterns(upward)), MAX_MATCHES)

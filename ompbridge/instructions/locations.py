"""Where Claude Code looks for instruction files, in the order in which it gives them."""

import os
from collections.abc import Iterator
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from ompbridge.local import files, places
from ompbridge.local.project import Project

LOCAL_FILE = "CLAUDE.local.md"
_SHARED_FILES = ("CLAUDE.md", ".claude/CLAUDE.md")
_SUBSTITUTES = ("AGENTS.md", ".claude/AGENTS.md")
_MAX_RULE_FOLDERS = 200


class Author(StrEnum):
    """Whose a file is, as the model is told."""

    ORGANISATION = "the instructions of the user's organisation"
    USER = "the user's own instructions, for every project"
    PROJECT = "this project's instructions"


class InstructionFile(NamedTuple):
    path: str
    author: Author
    folder: str  # the one that it is about. A rule's `paths` start there.
    is_rule: bool = False


def of_organisation(project: Project) -> list[InstructionFile]:
    folder = places.managed_dir()
    return list(_in(Author.ORGANISATION, project.path, [f"{folder}/CLAUDE.md"], f"{folder}/.claude/rules"))


def of_user(project: Project) -> list[InstructionFile]:
    folder = places.claude_dir()
    return list(_in(Author.USER, project.path, [f"{folder}/CLAUDE.md"], f"{folder}/rules"))


def of_project(project: Project) -> list[InstructionFile]:
    """Those of its folder and of every folder above, from the top down."""
    substitutes = takes_agents_md(project)
    found = []
    for folder in _downwards(project.path):
        is_another_checkout = places.within(folder, project.main) and not places.within(folder, project.root)
        found += [each for each in in_folder(folder, substitutes) if _is_local(each) or not is_another_checkout]
    return found


def takes_agents_md(project: Project) -> bool:
    """Claude Code reads AGENTS.md only in a project that has no CLAUDE.md."""
    return not any(map(_has_claude_md, _downwards(project.path)))


def in_folder(folder: str, substitutes: bool) -> list[InstructionFile]:
    names = _SUBSTITUTES if substitutes and not _has_claude_md(folder) else _SHARED_FILES
    author = Author.USER if folder == os.path.realpath(places.home()) else Author.PROJECT
    rules = "" if _holds_the_users(folder) else os.path.join(folder, ".claude/rules")
    shared = _in(author, folder, _paths(folder, names), rules)
    return [*shared, *_in(author, folder, _paths(folder, (LOCAL_FILE,)), "")]


def marks(substitutes: bool) -> list[str]:
    """A folder that has none of these has no instructions."""
    return [*_SHARED_FILES, LOCAL_FILE, ".claude/rules", *(_SUBSTITUTES if substitutes else ())]


def _is_local(file: InstructionFile) -> bool:
    return os.path.basename(file.path) == LOCAL_FILE


def _has_claude_md(folder: str) -> bool:
    return any(map(os.path.isfile, _paths(folder, (*_SHARED_FILES, LOCAL_FILE))))


def _holds_the_users(folder: str) -> bool:
    own = (places.claude_dir(), f"{places.home()}/.claude")
    dot_claude = os.path.join(folder, ".claude")
    return os.path.exists(dot_claude) and os.path.realpath(dot_claude) in map(os.path.realpath, own)


def _paths(folder: str, names: tuple[str, ...]) -> list[str]:
    """What lies in the user's own `.claude` comes only with their consent."""
    return [os.path.join(folder, name) for name in names if not ("/" in name and _holds_the_users(folder))]


def _in(author: Author, folder: str, paths: list[str], rules: str) -> Iterator[InstructionFile]:
    yield from (InstructionFile(path, author, folder) for path in paths if os.path.lexists(path))
    for inside, names in islice(files.walk(rules), _MAX_RULE_FOLDERS) if rules else ():
        for name in filter(lambda each: each.endswith(".md"), names):
            yield InstructionFile(f"{inside}/{name}", author, folder, is_rule=True)


def _downwards(folder: str) -> list[str]:
    above = os.path.dirname(folder)
    return [] if above == folder else [*_downwards(above), folder]

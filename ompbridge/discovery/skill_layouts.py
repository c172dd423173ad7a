"""Where the skills of a folder lie, whether or not a manifest names them."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import NamedTuple

from ompbridge.local import files, places

SKILL = "SKILL.md"
MAX_SKILLS = 5000
_ONLY_IN_A_PLUGIN = ("hooks/hooks.json", "monitors/monitors.json")
_MAX_DEPTH = 5
_MAX_FOLDERS = 20_000
_NOT_SKILLS = ("node_modules", "test", "tests", "fixtures", "dist", "build", "template", "templates")


class SkillSearch(NamedTuple):
    """Finds the folders of skills, on disk or in a fetched tree. Locks rely on it, so its results must never change."""

    names: Callable[[str], list[str]]  # in a folder, sorted
    resolve: Callable[[str], str]
    is_submodule: Callable[[str], bool] = lambda folder: False

    def in_plain_folders(self, top: str) -> list[str]:
        """Those under `skills`, and in the folders at the top. Only if there are none, those that lie deeper."""
        names = [name for name in self.names(top) if name != "skills" and name not in _NOT_SKILLS]
        is_skills = os.path.basename(top) == "skills"
        beside = [os.path.join(top, name) for name in names if is_skills or not name.startswith(".")]
        found = [top] if SKILL in self.names(top) else []
        entered: set[str] = set()
        found += self.under(os.path.join(top, "skills"), _MAX_DEPTH, True, entered)
        for depth in (_MAX_DEPTH if is_skills else 0, _MAX_DEPTH):
            for folder in beside:
                found += self.under(folder, depth, is_skills, entered)
            if found:
                break
            entered.clear()
        return found

    def in_agent_folders(self, top: str) -> list[str]:
        found: list[str] = []
        entered: set[str] = set()
        for name in self.names(top):
            if name.startswith("."):
                found += self.under(os.path.join(top, name, "skills"), _MAX_DEPTH, True, entered)
        return found

    def under(self, folder: str, depth: int, is_in_skills: bool, entered: set[str]) -> Iterator[str]:
        """A submodule is entered only under `skills`."""
        names = self.names(folder) if is_in_skills or not self.is_submodule(folder) else []
        if not names or len(entered) > _MAX_FOLDERS or self.resolve(folder) in entered:
            return
        entered.add(self.resolve(folder))
        if SKILL in names:
            yield folder
            return
        is_in_skills |= os.path.basename(folder) == "skills"
        for name in names if depth else ():
            if name != "node_modules" and (is_in_skills or not (name.startswith(".") or name in _NOT_SKILLS)):
                yield from self.under(os.path.join(folder, name), depth - 1, is_in_skills, entered)


def skills_in(root: str) -> list[str]:
    """Outside agents' folders: each SKILL.md that `add` would take, and any other near the top or under `skills`."""
    folders = [root, *(f"{root}/{name}" for name in files.names_in(root) if not name.startswith("."))]
    folders += _search_within(root).in_plain_folders(root)
    found = [f"{folder}/{SKILL}" for folder in folders if os.path.isfile(f"{folder}/{SKILL}")]
    return list(dict.fromkeys([*found, *skills_under(f"{root}/skills")]))


def skills_of_agents(root: str) -> list[str]:
    return [f"{folder}/{SKILL}" for folder in _search_within(root).in_agent_folders(root)]


def skills_under(folder: str) -> list[str]:
    """Also through links that lead elsewhere."""
    found = SkillSearch(_names, os.path.realpath).under(folder, _MAX_DEPTH, True, set())
    return [f"{each}/{SKILL}" for each in islice(found, MAX_SKILLS)]


def _search_within(root: str) -> SkillSearch:
    return SkillSearch(partial(_names_within, os.path.realpath(root)), os.path.realpath)


def _names_within(root: str, folder: str) -> list[str]:
    is_elsewhere = os.path.islink(folder) and not places.within(os.path.realpath(folder), root)
    return [] if is_elsewhere else _names(folder)


def _names(folder: str) -> list[str]:
    """Only those that matter to the search. A link is not followed here, since one that loops would raise."""
    found = [SKILL] if os.path.isfile(f"{folder}/{SKILL}") else []
    with suppress(OSError), os.scandir(folder) as entries:
        found += [each.name for each in entries if each.name != SKILL and (each.is_symlink() or each.is_dir())]
    return sorted(found)


def is_a_plugin(root: str) -> bool:
    """Whether it has more than a project's servers where a plugin without a manifest has its components."""
    skills = [f"skills/{name}/{SKILL}" for name in files.names_in(f"{root}/skills")]
    if any(os.path.lexists(f"{root}/{path}") for path in (*_ONLY_IN_A_PLUGIN, SKILL, *skills)):
        return True
    if _has_bare_servers(f"{root}/.mcp.json"):
        return True
    return any(_has_markdown(f"{root}/{name}") for name in ("commands", "agents", "output-styles"))


def holds_components(root: str) -> bool:
    return is_a_plugin(root) or bool(skills_in(root))


def _has_bare_servers(path: str) -> bool:
    """A project's stand under "mcpServers", which a plugin may leave out."""
    document = files.lenient_json(path)
    members = [files.table_at(each) for each in document.values()]
    return "mcpServers" not in document and any("command" in each or "url" in each for each in members)


def _has_markdown(folder: str) -> bool:
    for _, names in islice(files.walk(folder), 50):
        if any(name.endswith(".md") and name.lower() != "readme.md" for name in names):
            return True
    return False

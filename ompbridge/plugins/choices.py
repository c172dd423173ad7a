"""A choice among a plugin's skills, commands, agents and servers."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import component_files, costs
from ompbridge.discovery.component_files import ComponentFiles
from ompbridge.discovery.costs import Cost
from ompbridge.discovery.model import Plugin, PluginSource
from ompbridge.discovery.reader import Reader
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.text import brief, some, suggestion


class Choosable(NamedTuple):
    kind: ComponentKind | None  # None for a plugin
    name: str
    description: str = ""
    cost: Cost | None = None
    alias: str = ""  # the name in its frontmatter


def all_parts(root: str, entry: Json) -> ComponentFiles:
    """Of the plugin in that folder, whatever is chosen."""
    plugin = Plugin("", root, Scope.USER, PluginSource.DIRECTORY, entry=entry)
    return component_files.parts_of(Reader(Project(root, root, root, False)), plugin)


def offered_by(parts: ComponentFiles, prefix: str) -> list[Choosable]:
    found = [
        Choosable(each.kind, each.name, each.description, each.cost, each.alias)
        for each in costs.of_each(parts, prefix)
    ]
    found += [Choosable(ComponentKind.MCP, each.name) for each in parts.mcp_servers]
    return found + [Choosable(ComponentKind.LSP, each.name) for each in parts.language_servers]


def meant_by(word: str, offered: Sequence[Choosable]) -> list[str]:
    exact = [each.name for each in offered if each.name == word]
    return exact or [each.name for each in offered if word in (each.alias, each.name.replace(":", "/"))]


def unknown(word: str, offered: Iterable[Choosable], what: str = "skill, command, agent or server") -> UserError:
    names = sorted({each.name for each in offered})
    advice = suggestion(word, names) or f" It has {some(names, 20) or 'none'}."
    return UserError(f"it has no {what} named {brief(word)}.{advice}")


def files_left_out(parts: ComponentFiles, root: str, only: Collection[str] | None) -> list[str]:
    """By their paths within it. Two names may lead to one file."""
    documents = [each for each in (*parts.skills, *parts.commands, *parts.agents) if each.content is None]
    kept = {each.path for each in documents if only is None or each.name in only}
    return sorted({each.path.removeprefix(f"{root}/") for each in documents if each.path not in kept})

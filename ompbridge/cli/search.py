from collections.abc import Iterator
from functools import partial
from typing import Annotated

import typer

from ompbridge.cli import options, output, screen
from ompbridge.contract import Json
from ompbridge.discovery import policy, settings
from ompbridge.discovery.reader import Reader
from ompbridge.local.errors import UserError, cause
from ompbridge.local.project import Project
from ompbridge.local.text import brief
from ompbridge.plugins import marketplace_registry, official
from ompbridge.plugins.catalog import Catalog
from ompbridge.plugins.marketplace_registry import Marketplace
from ompbridge.state.installed_plugins import PluginScope

_SEARCHED = ("name", "displayName", "description", "category", "keywords", "tags", "skills")


def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORD]...", help="Default: list all.")] = None,
    as_json: options.AsJson = False,
    everything: options.Everything = False,
) -> None:
    """Find plugins in your marketplaces, and in those that Claude Code knows."""
    wanted = " ".join(words or ()).casefold().split()
    project = options.project_at()
    if not as_json and not marketplace_registry.every(PluginScope.each_in(project)[0]) and output.can_ask():
        from ompbridge.cli.marketplace import offer_official

        offer_official(project, official.MARKETPLACES)
    catalogues = list(_catalogues(project))
    found: list[Json] = []
    for catalogue in catalogues:
        found += _matching(catalogue, wanted)
    found.sort(key=lambda each: _rank(each["name"].casefold(), wanted))
    if as_json:
        output.emit({"plugins": found})
    elif found:
        rows = [
            [brief(f"{each['name']}@{each['marketplace']}", 200), brief(each["description"], 300)] for each in found
        ]
        screen.show([partial(output.table, ["plugin", "description"], rows)], everything, "Add a word, or --all.")
    elif catalogues:
        output.say("No plugin matches. To fetch the catalogues anew: ompbridge marketplace update")
    else:
        output.say(official.NONE_IS_KNOWN)


def _catalogues(project: Project) -> Iterator[Catalog]:
    lists = policy.lists_of(settings.managed_layers(Reader(project)))
    user, *in_project = PluginScope.each_in(project)
    marketplaces = marketplace_registry.every(user)
    # A project's marketplace is a stranger's choice, so it is searched only once the user has fetched it.
    for each in _of_project(in_project):
        if each.name not in marketplaces and each.known_to != user.scope:
            marketplaces[each.name] = each
    for each in marketplaces.values():
        setting = lists.forbidding(each.origin.as_claude())
        try:
            if setting:
                raise UserError(f"your organisation's {setting} does not allow it.")
            catalogue = marketplace_registry.last_seen(each)
            if catalogue is None:
                raise UserError(f"its catalogue is not here. Run: ompbridge marketplace update {each.name}")
            yield catalogue
        except (UserError, OSError) as error:
            output.warn(f"marketplace {each.name} was not searched: {cause(error)}")


def _of_project(in_project: list[PluginScope]) -> list[Marketplace]:
    try:
        return list(marketplace_registry.every(in_project[0]).values()) if in_project else []
    except UserError as refusal:
        output.warn(str(refusal))
        return []


def _matching(catalogue: Catalog, wanted: list[str]) -> Iterator[Json]:
    for name, entry in catalogue.entries().items():
        text = " ".join(str(entry.get(key, "")) for key in _SEARCHED).casefold() if wanted else ""
        if all(word in text or word == catalogue.name.casefold() for word in wanted):
            description = entry.get("description")
            yield {
                "name": name,
                "marketplace": catalogue.name,
                "description": description if isinstance(description, str) else "",
            }


def _rank(name: str, wanted: list[str]) -> tuple[bool, int, str]:
    """The very name first, then names that have the words."""
    return name not in wanted, sum(word not in name for word in wanted), name

import os
from contextlib import suppress
from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.cli.progress import plugin_session
from ompbridge.cli.render.helptext import PlainHelpCommand
from ompbridge.contract.scopes import Scope
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief, count, suggestion
from ompbridge.plugins import manifest, marketplace_registry, official, requests, sources
from ompbridge.plugins.catalog import Catalog
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.manifest import Manifest
from ompbridge.plugins.marketplace_registry import Marketplace
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.sources import Source, SourceKind
from ompbridge.state.installed_plugins import CLAUDE, PluginScope

marketplace = typer.Typer(help="Add, list, update and remove catalogues of plugins.")
_SOURCE = "A folder, a git URL, owner/repo, or the URL of a marketplace.json. Append #REF for a branch or tag."


@marketplace.command(cls=PlainHelpCommand)
def add(source: Annotated[str, typer.Argument(metavar="SOURCE", help=_SOURCE)]) -> None:
    """Fetch a marketplace's catalogue. Nothing of it runs."""
    with plugin_session(options.project_at(), writes=True) as session:
        name = add_one(session, source)
    output.say(f"See them with: ompbridge search {name}")


def add_one(session: PluginSession, source: str) -> str:
    """Returns its name."""
    user = PluginScope.of(Scope.USER, session.project)
    with error_context(f"marketplace {brief(without_credentials(source), 200)}"):
        before = manifest.load(user)
        catalogue = _fetched(session, sources.typed(source))
        marketplace_registry.refuse_name(catalogue, before.marketplaces)
        session.marketplaces.save()
        _write(user, before, before.marketplaces | {catalogue.name: catalogue.origin})
    output.say(f"Added the marketplace {catalogue.name}, with {count(len(catalogue.entries()), 'plugin')}.")
    return catalogue.name


def offer_official(project: Project, wanted: dict[str, Source]) -> None:
    """Asks, so there must be a terminal."""
    addresses = " and ".join(each.address for each in wanted.values())
    if output.confirm(f"Add Anthropic's own catalogue of plugins, {addresses}?"):
        with plugin_session(project, writes=True) as session:
            for source in wanted.values():
                add_one(session, source.address)


def _fetched(session: PluginSession, source: Source) -> Catalog:
    """A web address without .git or .json could be a repository, or the catalogue itself."""
    try:
        return session.marketplaces.refresh(source)
    except UserError:
        if source.kind is SourceKind.GIT and source.address.startswith("http") and not source.address.endswith(".git"):
            with suppress(UserError):
                return session.marketplaces.refresh(Source(SourceKind.URL, source.address))
        raise


def _write(user: PluginScope, before: Manifest, marketplaces: dict[str, Source]) -> None:
    text = manifest.render(user, before, before._replace(marketplaces=marketplaces))
    if text is not None:
        files.write_atomic(user.manifest_file, text.encode(), 0o644)


@marketplace.command("list", cls=PlainHelpCommand)
def list_marketplaces(as_json: options.AsJson = False) -> None:
    """List your marketplaces, this project's, and those that Claude Code knows."""
    listed = [
        {
            "name": each.name,
            "source": each.origin.address,
            "ref": each.origin.ref,
            "scope": each.known_to,
            "plugins": _size(each),
        }
        for each in marketplace_registry.every(PluginScope.each_in(options.project_at())[-1]).values()
    ]
    if as_json:
        output.emit({"marketplaces": listed})
    elif listed:
        rows = [
            [
                str(each["name"]),
                "?" if each["plugins"] is None else str(each["plugins"]),
                str(each["scope"]),
                f"{each['source']}#{each['ref']}".removesuffix("#"),
            ]
            for each in listed
        ]
        output.table(["marketplace", "plugins", "known to", "source"], rows, right=(1,))
    else:
        output.say(official.NONE_IS_KNOWN)


def _size(each: Marketplace) -> int | None:
    with suppress(UserError, OSError):
        catalogue = marketplace_registry.last_seen(each)
        return len(catalogue.entries()) if catalogue else None
    return None


@marketplace.command(cls=PlainHelpCommand)
def update(name: Annotated[str, typer.Argument(metavar="[NAME]", help="Default: all of yours.")] = "") -> None:
    """Fetch catalogues anew. Plugins stay as they are locked."""
    project = options.project_at()
    places = PluginScope.each_in(project)
    chosen = (
        [_named(name, marketplace_registry.every(places[-1]))]
        if name
        else list(marketplace_registry.every(places[0]).values())
    )
    with plugin_session(project, writes=True) as session:
        faults = session.fetcher.each(session.marketplaces.try_refresh, chosen)
        session.marketplaces.save()
    for each, fault in zip(chosen, faults, strict=True):
        if not fault:
            output.say(f"Updated {each.name}: {count(_size(each) or 0, 'plugin')}.")
    if not chosen:
        output.say(official.NONE_IS_KNOWN)
    if any(faults):
        *others, last = filter(None, faults)
        output.warn_of_each(others)
        raise UserError(f"{last} Its last catalogue still holds.")


def _named(name: str, candidates: dict[str, Marketplace]) -> Marketplace:
    if name not in candidates:
        advice = suggestion(name, candidates) or " See: ompbridge marketplace list"
        raise UserError(f"there is no marketplace {brief(name)}.{advice}")
    return candidates[name]


@marketplace.command(cls=PlainHelpCommand)
def remove(name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Forget a marketplace from which no plugin of yours comes."""
    project = options.project_at()
    user = PluginScope.of(Scope.USER, project)
    with plugin_session(project, writes=True):
        found = _named(name, marketplace_registry.every(user))
        if found.known_to == CLAUDE:
            raise UserError(f"{name} is a marketplace of Claude Code's. Use: claude plugin marketplace remove {name}")
        before, locked = requests.read(user)
        users = {plugin for plugin, requirement in before.plugins.items() if requirement.marketplace == name}
        users |= {
            plugin for plugin, each in locked.items() if each.origin == found.origin and plugin not in before.plugins
        }
        if users:
            raise UserError(f"{name} is needed by {', '.join(sorted(users))}. Remove those first.")
        _write(user, before, {other: source for other, source in before.marketplaces.items() if other != name})
        if os.path.isdir(marketplace_registry.cache_dir(found.origin)):
            files.remove(marketplace_registry.cache_dir(found.origin))
    output.say(f"Removed the marketplace {name}.")

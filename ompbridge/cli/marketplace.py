import os
from contextlib import suppress
from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.cli.helptext import Command
from ompbridge.cli.progress import plugin_session
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.activations import CLAUDE, Place
from ompbridge.local import files
from ompbridge.local.errors import Refusal
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief, count, suggestion
from ompbridge.plugins import direct, goals, known, sources, wishes
from ompbridge.plugins.catalogues import Catalogue
from ompbridge.plugins.fetcher import about
from ompbridge.plugins.known import Known
from ompbridge.plugins.session import Session
from ompbridge.plugins.sources import Kind, Source
from ompbridge.plugins.wishes import Wishes

marketplace = typer.Typer(help="Add, list, update and remove catalogues of plugins.")
_SOURCE = "A folder, a git URL, owner/repo, or the URL of a marketplace.json. Append #REF for a branch or tag."


@marketplace.command(cls=Command)
def add(source: Annotated[str, typer.Argument(metavar="SOURCE", help=_SOURCE)]) -> None:
    """Fetch a marketplace's catalogue. Nothing of it runs."""
    project = options.project_at()
    user = Place.of(Scope.USER, project)
    with (
        plugin_session(project, writes=True) as session,
        about(f"marketplace {brief(without_credentials(source), 200)}"),
    ):
        before = wishes.load(user)
        catalogue = _fetched(session, sources.typed(source))
        _refuse_name(catalogue, before)
        session.marketplaces.save()
        _write(user, before, before.marketplaces | {catalogue.name: catalogue.origin})
    output.say(f"Added the marketplace {catalogue.name}, with {count(len(catalogue.entries()), 'plugin')}.")
    output.say(f"See them with: ompbridge search {catalogue.name}")


def _fetched(session: Session, source: Source) -> Catalogue:
    """A web address without .git or .json could be a repository, or the catalogue itself."""
    try:
        return session.marketplaces.refresh(source)
    except Refusal:
        if source.kind is Kind.GIT and source.address.startswith("http") and not source.address.endswith(".git"):
            with suppress(Refusal):
                return session.marketplaces.refresh(Source(Kind.URL, source.address))
        raise


def _refuse_name(catalogue: Catalogue, before: Wishes) -> None:
    name = catalogue.name
    if known.OWN_NAME.fullmatch(name) or name == direct.NO_MARKETPLACE:
        raise Refusal(f"its name, {name}, is one that ompbridge uses itself. Its owner has to choose another.")
    earlier = before.marketplaces.get(name, catalogue.origin)
    if earlier.address != catalogue.origin.address:
        fix = f"First run: ompbridge marketplace remove {name}"
        raise Refusal(f"you have another marketplace named {name}, from {earlier.shown}. {fix}")


def _write(user: Place, before: Wishes, marketplaces: dict[str, Source]) -> None:
    text = wishes.render(user, before, before._replace(marketplaces=marketplaces))
    if text is not None:
        files.write_atomic(user.wishes_file, text.encode(), 0o644)


@marketplace.command("list", cls=Command)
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
        for each in known.every(Place.each_in(options.project_at())[-1]).values()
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
        output.say("No marketplace is known. Add one with: ompbridge marketplace add owner/repo")


def _size(each: Known) -> int | None:
    with suppress(Refusal, OSError):
        catalogue = known.last_seen(each)
        return len(catalogue.entries()) if catalogue else None
    return None


@marketplace.command(cls=Command)
def update(name: Annotated[str, typer.Argument(metavar="[NAME]", help="Default: all of yours.")] = "") -> None:
    """Fetch catalogues anew. Plugins stay as they are locked."""
    project = options.project_at()
    places = Place.each_in(project)
    chosen = [_named(name, known.every(places[-1]))] if name else list(known.every(places[0]).values())
    with plugin_session(project, writes=True) as session:
        faults = session.fetcher.each(session.marketplaces.try_refresh, chosen)
        session.marketplaces.save()
    for each, fault in zip(chosen, faults, strict=True):
        if not fault:
            output.say(f"Updated {each.name}: {count(_size(each) or 0, 'plugin')}.")
    if not chosen:
        output.say("No marketplace is known. Add one with: ompbridge marketplace add owner/repo")
    if any(faults):
        *others, last = filter(None, faults)
        output.warn_of_each(others)
        raise Refusal(f"{last} Its last catalogue still holds.")


def _named(name: str, candidates: dict[str, Known]) -> Known:
    if name not in candidates:
        advice = suggestion(name, candidates) or " See: ompbridge marketplace list"
        raise Refusal(f"there is no marketplace {brief(name)}.{advice}")
    return candidates[name]


@marketplace.command(cls=Command)
def remove(name: Annotated[str, typer.Argument(metavar="NAME")]) -> None:
    """Forget a marketplace from which no plugin of yours comes."""
    project = options.project_at()
    user = Place.of(Scope.USER, project)
    with plugin_session(project, writes=True):
        found = _named(name, known.every(user))
        if found.known_to == CLAUDE:
            raise Refusal(f"{name} is a marketplace of Claude Code's. Use: claude plugin marketplace remove {name}")
        before, locked = goals.read(user)
        users = {plugin for plugin, wish in before.plugins.items() if wish.marketplace == name}
        users |= {
            plugin for plugin, each in locked.items() if each.origin == found.origin and plugin not in before.plugins
        }
        if users:
            raise Refusal(f"{name} is needed by {', '.join(sorted(users))}. Remove those first.")
        _write(user, before, {other: source for other, source in before.marketplaces.items() if other != name})
        if os.path.isdir(known.cache_dir(found.origin)):
            files.remove(known.cache_dir(found.origin))
    output.say(f"Removed the marketplace {name}.")

from typing import Annotated

import typer

from ompbridge.audit.output import json_report
from ompbridge.carry.support import Support, support
from ompbridge.cli import options, output, review
from ompbridge.cli.progress import plugin_session
from ompbridge.cli.review import Review
from ompbridge.contract import Json
from ompbridge.contract.parts import PartKind
from ompbridge.discovery import activations
from ompbridge.discovery.activations import Place
from ompbridge.local.descriptions import describe, harness_names
from ompbridge.local.text import brief
from ompbridge.plugins import contents, goals, lock, sources
from ompbridge.plugins import options as plugin_options
from ompbridge.plugins.fetcher import about
from ompbridge.plugins.goals import Wanted
from ompbridge.plugins.lock import Locked
from ompbridge.plugins.resolver import Resolver
from ompbridge.plugins.session import Session
from ompbridge.plugins.wishes import Wishes


def show(
    plugin: Annotated[str, typer.Argument(metavar="NAME|SOURCE", help="As for `ompbridge add`.")],
    as_json: options.AsJson = False,
) -> None:
    """Show what a plugin holds and what it would execute. Nothing is added, and nothing runs."""
    with plugin_session(options.project_at(), writes=False) as session:
        locked, scope = _added(session, plugin) or (_fetched(session, plugin), None)
        with about(locked.name):
            shown = Review.of(locked, contents.read(session.files_of(locked), locked.entry))
        if as_json:
            output.emit({"plugin": _as_json(shown, scope)})
        else:
            _show(shown, scope)


def _added(session: Session, word: str) -> tuple[Locked, str | None] | None:
    """A plugin that is active here is shown as it is locked."""
    for place in reversed(Place.each_in(session.project)):
        for name, activation in activations.load(place).active.items():
            if word not in (name, activation.id):
                continue
            locked = lock.load(place).get(name) if activation.hash else _fetched(session, word)
            if locked and locked.approval == activation.approval:
                return locked, place.scope
    return None


def _fetched(session: Session, word: str) -> Locked:
    user = Place.each_in(session.project)[0]
    name, wish, origin = goals.wish_for(session, user, goals.read(user).wishes, word, Wanted())
    return Resolver(session, user, Wishes({wish.marketplace: origin}, {name: wish})).pick(name, [], None)


def _show(shown: Review, scope: str | None) -> None:
    review.show(shown)
    for kind, names in shown.parts().items():
        if names and kind is not PartKind.HOOK:
            output.wrapped(f"{kind.shown[0].upper()}{kind.shown[1:]}: {brief(', '.join(names), 2000)}")
    by_kind = _support(shown)
    if by_kind:
        output.say()
        output.table(
            ["", *harness_names()],
            [[kind.shown, *(each.level for each in row.values())] for kind, row in by_kind.items()],
        )
    for kind, row in by_kind.items():
        output.say_each(f"  {kind.shown} in {name}: {each.note}" for name, each in row.items() if each.note)
    output.say()
    output.say(
        f"It is added at {scope} scope."
        if scope
        else "It is not added. To add it, give the same name to: ompbridge add"
    )


def _support(shown: Review) -> dict[PartKind, dict[str, Support]]:
    handlers = [hook.handler for hook in shown.examined.hooks]
    kinds = [kind for kind, names in shown.parts().items() if names]
    return {kind: {name: support(describe(name), kind, handlers) for name in harness_names()} for kind in kinds}


def _as_json(shown: Review, scope: str | None) -> Json:
    locked = shown.locked
    return {
        "id": locked.id,
        "name": locked.name,
        "marketplace": locked.marketplace,
        "version": shown.contents.version or locked.version,
        "description": str(shown.contents.value("description") or ""),
        "source": sources.to_table(locked.source, ""),
        "commit": locked.pin if locked.source.kind in sources.GIT_KINDS else None,
        "hash": locked.hash or None,
        "scope": scope,
        "parts": shown.parts(),
        "harnesses": {
            kind: {name: each._asdict() for name, each in row.items()} for kind, row in _support(shown).items()
        },
        "dependencies": [each._asdict() for each in locked.requires],
        "options": [each._asdict() for each in plugin_options.declared(shown.contents).values()],
        "summary": json_report.summary_of(shown.audited.findings),
        "findings": [json_report.fields(finding) for finding in shown.audited.findings],
    }

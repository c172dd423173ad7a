from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from ompbridge.audit.model import rating
from ompbridge.audit.output import json_report
from ompbridge.cli import options, output, screen
from ompbridge.cli.progress import plugin_session
from ompbridge.cli.render import review
from ompbridge.cli.render.review import Review
from ompbridge.components import limits, prompt_files
from ompbridge.components.support import Support, support
from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind
from ompbridge.discovery import costs
from ompbridge.harnesses import registry
from ompbridge.local.errors import UserError
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import harness_names
from ompbridge.local.text import brief
from ompbridge.plugins import contents, lock, requests, sources
from ompbridge.plugins import options as plugin_options
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.plugins.manifest import Manifest
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.resolver import Resolver
from ompbridge.plugins.wishes import AddOptions, SeveralPlugins, Wishes
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import PluginScope


def show(
    plugin: Annotated[str, typer.Argument(metavar="NAME|SOURCE", help="As for `ompbridge add`.")],
    as_json: options.AsJson = False,
    everything: options.Everything = False,
) -> None:
    """Show what a plugin holds and what it would execute. Nothing is added, and nothing runs."""
    with plugin_session(options.project_at(), writes=False) as session:
        try:
            locked, scope, only = _added(session, plugin) or (_fetched(session, plugin), None, None)
        except SeveralPlugins as several:
            names = [] if as_json else [f"{plugin}@{each.name}" for each in several.offered]
            screen.show([partial(output.say_each, names)], everything)
            raise UserError(
                f"{plugin} is a marketplace of {len(several.offered)} plugins. Name one: {plugin}@NAME"
            ) from None
        with error_context(locked.name):
            shown = Review.of(locked, contents.read(session.files_of(locked), locked.entry), only, session)
        if as_json:
            output.emit({"plugin": _as_json(shown, scope)})
        else:
            _show(shown, scope, everything)


def _added(session: PluginSession, word: str) -> tuple[LockedPlugin, str | None, Sequence[str] | None] | None:
    """A plugin that is active here is shown as it is locked."""
    for place in reversed(PluginScope.each_in(session.project)):
        for name, activation in installed_plugins.load(place).active.items():
            if word not in (name, activation.id):
                continue
            locked = lock.load(place).get(name) if activation.hash else _fetched(session, word)
            if locked and locked.approval == activation.approval:
                return locked, place.scope, activation.only
    return None


def _fetched(session: PluginSession, word: str) -> LockedPlugin:
    user = PluginScope.each_in(session.project)[0]
    name, requirement, origin, *_ = Wishes(session, user, requests.read(user).manifest, AddOptions()).of([word])[0]
    requested = Manifest({requirement.marketplace: origin}, {name: requirement})
    return Resolver(session, user, requested).pick(name, [], None)


def _show(shown: Review, scope: str | None, everything: bool) -> None:
    reviewed = partial(review.show, shown) if everything else partial(review.show_fitted, shown, screen.SEE_ALL)
    reviewed()
    used = len(screen.lines_of(reviewed)) if output.is_a_terminal() else 0
    screen.show([partial(_show_components, shown), partial(_show_support, shown)], everything, used=used)
    output.say()
    output.say(
        f"It is added at {scope} scope."
        if scope
        else "It is not added. To add it, give the same name to: ompbridge add"
    )


def _show_components(shown: Review) -> None:
    for kind, names in shown.examined.names().items():
        if names and kind not in (ComponentKind.HOOK, *(each.kind for each in shown.priced)):
            output.wrapped(f"{kind.shown[0].upper()}{kind.shown[1:]}: {brief(', '.join(names), 2000)}")
    if shown.priced:
        rows = [
            [
                each.name,
                each.kind.shown.removesuffix("s"),
                "on" if shown.wants(each.name) else "off",
                *map(costs.shown, each.cost),
            ]
            for each in shown.priced
        ]
        output.table(["component", "kind", "state", "tokens always", "on use"], rows, right=(3, 4), shrink=0)


def _show_support(shown: Review) -> None:
    by_kind = _support(shown)
    if by_kind:
        output.say()
        rows = [[_named(name), *(row[name].level for row in by_kind.values())] for name in harness_names()]
        output.table(["", *(kind.shown for kind in by_kind)], rows)
    for kind, row in by_kind.items():
        alike: dict[str, list[str]] = {}
        for name, each in row.items():
            alike.setdefault(each.note, []).append(name)
        output.say_each(f"  {kind.shown} in {', '.join(names)}: {note}" for note, names in alike.items() if note)


def _named(harness: str) -> str:
    return f"{harness} (unverified)" if registry.get(harness).caveat() else harness


def _support(shown: Review) -> dict[ComponentKind, dict[str, Support]]:
    handlers = [hook.handler for hook in shown.examined.hooks]
    kinds = [kind for kind, names in shown.examined.names().items() if names]
    prompts = []
    for kind in (ComponentKind.SKILL, ComponentKind.COMMAND):
        for document in shown.examined.parts.prompts()[kind]:
            with suppress(prompt_files.InvalidComponent):
                prompts.append(prompt_files.prompt(kind, document, shown.locked.name, {})._replace(may_grant=True))
    rows: dict[ComponentKind, dict[str, Support]] = {kind: {} for kind in kinds}
    for spec in map(load_spec, harness_names()):
        own = limits.of_prompts(spec, prompts)
        for kind, row in rows.items():
            row[spec.name] = support(spec, kind, handlers, own.get(kind, ()))
    return rows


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
        "parts": shown.examined.names(),
        "only": shown.only,
        "tokens": shown.cost._asdict(),
        "components": [
            {"name": each.name, "kind": each.kind, "chosen": shown.wants(each.name), "tokens": each.cost._asdict()}
            for each in shown.priced
        ],
        "harnesses": {
            kind: {name: each._asdict() for name, each in row.items()} for kind, row in _support(shown).items()
        },
        "dependencies": [each._asdict() for each in locked.requires],
        "options": [each._asdict() for each in plugin_options.declared(shown.contents).values()],
        "rating": rating(shown.audited.findings),
        "summary": json_report.summary_of(shown.audited.findings, shown.audited.inventory),
        "findings": [json_report.fields(finding) for finding in shown.audited.findings],
    }

"""A plan of changes to plugins as its user reads it, and what holds once it is applied."""

import os
import sys
from collections.abc import Container, Iterator, Sequence, Sized

from ompbridge.cli import harness_approval, install, output
from ompbridge.cli.render import component_coverage
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import NEWER, Presence
from ompbridge.local import places
from ompbridge.local.project import Project
from ompbridge.local.text import count, some
from ompbridge.plugins import choices, sources, status
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.state.installed_plugins import CLAUDE, InstalledPlugin
from ompbridge.sync import claude_target, preview
from ompbridge.sync.bridge_target import BridgeTarget
from ompbridge.sync.plan import ConsentPlan, Plan
from ompbridge.sync.plugin_changes import PluginChange
from ompbridge.trust import setup

_LISTED_BRIDGES = 5
_PAST = {
    "install": "Installed",
    "remove": "Removed",
    "restore": "Restored",
    "set": "Set",
}


def label(version: str, pin: str) -> str:
    commit = pin[:12] if len(pin) in (40, 64) else ""
    if version and commit:
        return f"{version} ({commit})"
    return version or commit or "(no version)"


def show_plan(planned: Plan, is_done: bool, unwritten: Container[str] = ()) -> None:
    for change in planned.changes:
        output.say_each(_moves(change))
    for verb, rest in _actions(planned, unwritten):
        output.wrapped(f"{_PAST[verb] if is_done else f'Would {verb}'} {rest}")


def show_takeovers(planned: Plan) -> None:
    for name, predecessor in planned.resolution.inherited.items():
        new = planned.record.active[name]
        if new.id != predecessor.id:
            output.wrapped(f"{predecessor.id} has been renamed to {new.id}, which gets its data, options and switches.")


def _moves(change: PluginChange) -> Iterator[str]:
    old, new = change.old, change.new
    if old and new and (old.approval, old.pin, old.id) == (new.approval, new.pin, new.id):
        return
    if old or not new:
        yield f" - {_titled(old) if old else change.name}"
    if new:
        yield f" + {_titled(new)}"


def _titled(activation: InstalledPlugin) -> str:
    return f"{activation.id} {label(activation.version, activation.pin)}" + ("" if activation.hash else ", linked")


def _actions(planned: Plan, unwritten: Container[str]) -> Iterator[tuple[str, str]]:
    for change in planned.changes:
        if change.old and change.new and change.old.hash == change.new.hash and change.is_staged:
            yield "restore", f"the files of {change.new.id}."
        if change.old and change.new and planned.before.options_of(change.new) != planned.record.options_of(change.new):
            yield "set", f"the options of {change.new.id}."
        if change.old and change.new and change.old.only != change.new.only:
            chosen = "all" if change.new.only is None else some(change.new.only, 12) or "none"
            yield "set", f"the components of {change.new.id} to {chosen}."
    for installed in installs([target for target in planned.install if target.harness.title not in unwritten]):
        yield "install", installed
    removed = [target.harness.title for target in planned.uninstall if target.harness.title not in unwritten]
    for titles in [", ".join(removed)] if _are_many(removed) else removed:
        yield "remove", f"the bridge from {titles}, since it was there only for plugins."


def installs(targets: list[BridgeTarget]) -> Iterator[str]:
    """What follows "Installed", on each line."""
    bridges = [target for target in targets if target.is_bridge]
    if _are_many(bridges):
        yield f"the bridge for {count(len(bridges), 'agent')}."
        targets = [target for target in targets if not target.is_bridge]
    for target in targets:
        yield f"{'the bridge ' * target.is_bridge}for {target.harness.title}: {target.shown}"


def _are_many(lines: Sized) -> bool:
    """Too many for a line each in a terminal."""
    return sys.stdout.isatty() and len(lines) > _LISTED_BRIDGES


def show_written(planned: Plan, regenerated: Sequence[Harness]) -> None:
    place = planned.resolution.place
    titles = [harness.title for harness in regenerated] + [claude_target.TITLE] * planned.claude.has_changed
    if titles:
        output.wrapped(f"Updated the files of {', '.join(titles)}.")
    if planned.documents:
        paths = [places.shorten(each.path, place.folder if place.identity else "") for each in planned.documents]
        output.say(f"Wrote {' and '.join(paths)}")


def show_preview(project: Project, plans: Sequence[Plan], agreed: ConsentPlan | None = None) -> None:
    """A folder ends with a slash, and stands for everything in it."""
    changes, notices = preview.of(project, plans, agreed)
    for change in changes:
        is_folder = isinstance(change.content, dict) or os.path.isdir(change.path)
        verb = "delete" if change.content is None else "write"
        output.say(
            f"Would {verb} {places.shorten(change.path, '' if project.personal else project.path)}{'/' * is_folder}"
        )
    output.warn_of_each(notices)


def warnings(session: PluginSession, planned: Plan) -> Iterator[str]:
    place = planned.resolution.place
    yield from planned.claude.notices(session.lists)
    for change in planned.changes:
        address = change.locked.origin.address if change.locked and planned.documents else ""
        if "?" in sources.with_credentials(address).removeprefix(address):
            cause = 'what follows the "?" in its address may be a secret, so that was not saved'
            yield f"{change.name}: {cause}. If the server needs it, give the whole address to ompbridge add each time."
    for change in planned.changes:
        for option in planned.missing_options(change):
            fix = f"Set it with: ompbridge add {change.name}{place.option} --option {option.key}=VALUE"
            yield f"{change.name}: its required option {option.key} is not set. {fix}"
        yield from _unknown_choices(change, place.manifest_file)
        setting = session.lists.forbidding(change.new.origin) if change.new else ""
        if setting:
            yield f"{change.name}: your organisation's {setting} does not allow it, so it does not run."
    for target in bridges_in_use(session, planned):
        if target.presence() is Presence.NEWER:
            yield f"{target.shown} {NEWER}"
        elif target.presence() is not Presence.INTACT and target.harness.title not in session.unwritten:
            cause = f"{target.shown_as_installed} is {target.presence()}"
            yield f"{cause}, so guards may not hold. Run: {target.install_command}"


def _unknown_choices(change: PluginChange, manifest_file: str) -> Iterator[str]:
    if change.new and change.new.only and change.new != change.old:
        offered = choices.all_parts(change.new.root, change.new.entry).names().values()
        for name in sorted(set(change.new.only).difference(*offered)):
            yield f'{change.name}: it has no {name}. Take that from its "only" in {places.shorten(manifest_file)}'


def bridges_in_use(session: PluginSession, planned: Plan) -> list[BridgeTarget]:
    return [BridgeTarget(harness, Scope.USER, session.project) for harness in _harnesses(planned)]


def _harnesses(planned: Plan) -> list[Harness]:
    return [harness for harness in registry.every(planned.harnesses) if harness.name in planned.harnesses]


def show_result(session: PluginSession, planned: Plan) -> None:
    for target in planned.install:
        install.warn_of_target(target)
    if planned.resolution.after.lock.keys() - planned.record.active.keys():
        here = setup.load(session.project, registry.default())
        output.warn_of_each([problem.with_fix(session.project.path) for problem in status.problems(here)])
    _show_earlier_versions(planned)
    arrived = [change.new for change in planned.changes if change.new and change.new != change.old]
    if planned.harnesses and (arrived or planned.install):
        _show_harnesses(session, planned, arrived)
    elif any(change.new and not change.old for change in planned.changes):
        output.warn("no harness that it is for is on PATH, so nothing runs yet. Once one is, run: ompbridge sync")


def _show_earlier_versions(planned: Plan) -> None:
    moved = [(change.old, change.new) for change in planned.changes if change.old and change.new]
    for old, new in moved:
        if old.pin and old.pin != new.pin:
            output.say(f"To go back: ompbridge update {old.name}{planned.resolution.place.option} --ref {old.pin}")
    if any(old.approval != new.approval for old, new in moved):
        output.wrapped("Conversations that are open keep the earlier version until they start again.")


def _show_harnesses(session: PluginSession, planned: Plan, arrived: list[InstalledPlugin]) -> None:
    harnesses = _harnesses(planned)
    names = {activation.name for activation in arrived}
    for plugin in setup.load(session.project, harnesses[0]).found.plugins if harnesses else ():
        if plugin.displaced and plugin.name in names:
            output.wrapped(f"{plugin.id} of {plugin.scope} scope does not load here: {plugin.why_off}.")
    component_coverage.show_coverage(session.project, harnesses, names)
    titles = [harness.title for harness in harnesses] + [claude_target.TITLE] * (CLAUDE in planned.harnesses)
    titles = [title for title in titles if title not in session.unwritten]
    if titles:
        output.wrapped(f"Set up for {', '.join(titles)}. Restart any that is open.")
    harness_approval.tell_of_obstacles(session.project, harnesses)

"""What a plan takes away besides that which it names: hooks that stop, here or in another checkout."""

from collections.abc import Iterator
from typing import NamedTuple

from ompbridge.contract.scopes import Scope
from ompbridge.discovery.labels import hook_label
from ompbridge.discovery.model import Hook, Plugin, PluginSource
from ompbridge.discovery.plugin_hooks import hooks_of
from ompbridge.discovery.reader import Reader
from ompbridge.harnesses import registry
from ompbridge.local import places
from ompbridge.local.project import Project
from ompbridge.local.text import brief, count
from ompbridge.plugins import worktrees
from ompbridge.state.installed_plugins import CLAUDE, InstalledPlugin
from ompbridge.sync import claude_target
from ompbridge.sync.plan import Plan
from ompbridge.trust import setup


class Loss(NamedTuple):
    plugin: str  # the one whose change causes it
    text: str
    hooks: list[str] = []
    needs_yes: bool = False  # even where the user has asked for the change


def of_plan(project: Project, plan: Plan) -> list[Loss]:
    return [
        *_displaced(project, plan),
        *_narrowed(project, plan),
        *_in_other_checkouts(project, plan),
        *_without_a_manifest(plan),
    ]


def _without_a_manifest(plan: Plan) -> Iterator[Loss]:
    """The file may be missing by accident, as on a branch from before it."""
    resolution = plan.resolution
    for change in plan.changes if resolution.before.manifest.text is None else ():
        if change.old and not change.new and change.name not in resolution.forgotten:
            text = f"There is no {places.shorten(resolution.place.manifest_file)}, so {change.old.id} would be removed."
            yield Loss(change.name, text, needs_yes=True)


def _displaced(project: Project, plan: Plan) -> Iterator[Loss]:
    """A name loads once."""
    arriving = {change.name: change.new for change in plan.changes if change.new and change.new != change.old}
    arriving = {name: new for name, new in arriving.items() if name not in plan.resolution.inherited}
    is_project = plan.resolution.place.scope is Scope.PROJECT
    stopped: dict[tuple[str, str, Scope], list[str]] = {}
    for harness in registry.bridged() if arriving else ():
        found = setup.load(project, harness).found
        for hook in found.all_hooks() if any(plugin.name in arriving for plugin in found.plugins) else ():
            rival = hook.plugin
            new = arriving.get(rival.name) if rival else None
            if rival and new and new.serves(harness.name) and _gives_way(rival, new, is_project):
                stopped.setdefault((rival.name, rival.id, rival.scope), []).append(_shown(hook))
    for (name, rival_id, scope), hooks in stopped.items():
        hooks = list(dict.fromkeys(hooks))
        where = "in this project, also in Claude Code" if is_project else "wherever this one loads"
        cause = f"A name loads once, so {name} takes the place of your {rival_id} ({scope} scope)"
        yield Loss(name, f"{cause}. That stops {count(len(hooks), 'hook')} {where}:", hooks, needs_yes=True)


def _gives_way(rival: Plugin, new: InstalledPlugin, is_project: bool) -> bool:
    if rival.activation:
        return is_project and rival.scope is Scope.USER and rival.activation.approval != new.approval
    return rival.scope is Scope.USER or (is_project and rival.scope is not Scope.MANAGED)


def _narrowed(project: Project, plan: Plan) -> Iterator[Loss]:
    titles = {harness.name: harness.title for harness in registry.every()} | {CLAUDE: claude_target.TITLE}
    for change in plan.changes:
        old, new = change.old, change.new
        if not (old and new):
            continue
        left = [title for name, title in titles.items() if old.serves(name) and not new.serves(name)]
        plugin = Plugin(old.id, old.root, plan.resolution.place.scope, PluginSource.ADDED, entry=old.entry)
        hooks = list(map(_shown, hooks_of(Reader(project), plugin))) if left else []
        if hooks:
            text = (
                f"{new.id} is no longer requested for {', '.join(left)}. That stops {count(len(hooks), 'hook')} there:"
            )
            yield Loss(new.name, text, hooks)


def _in_other_checkouts(project: Project, plan: Plan) -> Iterator[Loss]:
    moving = [each for each in plan.changes if each.old and not (each.new and each.new.approval == each.old.approval)]
    locks = worktrees.other_locks(project, plan.resolution.place) if moving else {}
    for change in moving:
        assert change.old
        having = [folder for folder, locked in locks.items() if change.name in locked]
        folders = [folder for folder in having if locks[folder][change.name].approval == change.old.approval]
        if folders:
            shown = ", ".join(map(places.shorten, folders))
            effect = "changes" if change.new else "stops"
            text = f"Checkouts share their plugins, so {change.old.id} also {effect} in {shown}, whose lock names it."
            yield Loss(change.name, text)


def _shown(hook: Hook) -> str:
    matcher = f" [{hook.handler.matcher}]" if hook.handler.matcher else ""
    return brief(f"{hook.handler.event}{matcher}: {hook_label(hook.handler)}", 200)

"""What keeps added plugins from being as their lock says. The bridge, `list` and `doctor` all tell this."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ompbridge.contract.scopes import Scope
from ompbridge.discovery.model import Problem, ProblemKind
from ompbridge.local.project import Project
from ompbridge.local.text import brief, count
from ompbridge.state.installed_plugins import LOCK, MANIFEST_FILE, PluginRecord, PluginScope
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.store import TrustMode

if TYPE_CHECKING:  # most folders have neither file
    from ompbridge.plugins.lock import LockedPlugin


def warnings(setup: EffectiveConfig) -> list[str]:
    """These problems and all others that keep a hook from running, each with its fix."""
    return [*setup.warnings(), *(problem.with_fix(setup.project.path) for problem in problems(setup))]


def problems(setup: EffectiveConfig) -> Iterator[Problem]:
    for plugin in setup.found.plugins:
        damage = "" if setup.switches.of_plugin(plugin) else plugin.damage()
        if damage:
            cause = f"plugin {plugin.id} is not as it was approved ({damage})"
            effect = "it does not run, and the calls that it guards are held"
            fix = "Restore it with: ompbridge sync"
            yield Problem(ProblemKind.PLUGIN_CHANGED, plugin.root, cause, fix, effect=effect, error=True)
    for place, record in setup.found.added.records.items():
        is_refused = place.scope is Scope.PROJECT and setup.approvals.record.mode is TrustMode.NEVER
        has_files = os.path.lexists(place.manifest_file) or os.path.lexists(place.lock_file)
        if record.active or (has_files and not is_refused):
            yield from _of_files(setup.project, place, record)


def _of_files(project: Project, place: PluginScope, record: PluginRecord) -> Iterator[Problem]:
    from ompbridge.plugins import lock, manifest, worktrees
    from ompbridge.plugins.versioned_toml import Unreadable

    try:
        requested, locked = manifest.load(place), lock.load(place)
    except Unreadable as fault:
        effect = "the plugins that were last synced keep running" if record.active else "its plugins do not run"
        yield Problem(ProblemKind.UNREADABLE, fault.file, fault.cause, fault.fix, fault.line, effect=effect, error=True)
        return
    waiting = [name for name in dict.fromkeys([*requested.plugins, *locked]) if name not in record.active]
    if waiting:
        cause = f"{count(len(waiting), 'plugin')} {'waits' if len(waiting) == 1 else 'wait'} for your review"
        effect = f"{brief(', '.join(waiting), 80)} will not run"
        yield Problem(ProblemKind.SYNC_DUE, place.manifest_file, cause, "Review with: ompbridge sync", effect=effect)
    differing = {name for name, _ in lock.disagreements(requested, locked)}
    for name, activation in record.active.items():
        is_linked = not activation.hash and name in requested.plugins and requested.plugins[name].is_link
        if not is_linked and (name not in locked or locked[name].approval != activation.approval):
            differing.add(name)
        only = requested.plugins[name].only if name in requested.plugins else None
        if activation.only != (only if only is None else list(only)):
            differing.add(name)
    differing.intersection_update(record.active)
    differing.difference_update(worktrees.naming(project, place, differing - {*requested.plugins, *locked}))
    if differing:
        names = brief(", ".join(sorted(differing)), 80)
        cause = f"{MANIFEST_FILE} or {LOCK} has changed for {names}, and that waits for your review"
        yield Problem(
            ProblemKind.SYNC_DUE,
            place.lock_file,
            cause,
            "Run: ompbridge sync",
            effect="what you last approved still runs",
        )


def waiting(setup: EffectiveConfig) -> Iterator[tuple[PluginScope, LockedPlugin]]:
    """The locked plugins of which no version is active."""
    for place, record in setup.found.added.records.items():
        if not os.path.lexists(place.lock_file):
            continue
        from ompbridge.plugins import lock
        from ompbridge.plugins.versioned_toml import Unreadable

        try:
            yield from ((place, locked) for name, locked in lock.load(place).items() if name not in record.active)
        except Unreadable:  # which `problems` tells
            continue

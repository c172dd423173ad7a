"""The bridges that plugins need. One that was installed only for them goes again with the last of them."""

import os
from collections.abc import Collection, Sequence
from contextlib import suppress

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import Presence
from ompbridge.local import files, places, told
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import PluginRecord
from ompbridge.sync.bridge_target import BridgeTarget
from ompbridge.trust import setup, store

_AS_WRITTEN = (Presence.INTACT, Presence.OUTDATED)


def lacking(names: Collection[str], project: Project) -> list[BridgeTarget]:
    """Plugins need the user's bridge: a harness loads a project's only at that project's top."""
    targets = [BridgeTarget(harness, Scope.USER, project) for harness in registry.every(names) if harness.name in names]
    targets = [
        target
        for target in targets
        if target.presence() in (Presence.ABSENT, Presence.FOREIGN) or _is_half_done(target)
    ]
    for target in targets:
        try:
            target.changes()
        except UserError as refusal:
            raise UserError(
                f"{refusal} Or leave {target.harness.title} out, by naming the others with --harness."
            ) from None
    return targets


def is_first_time(target: BridgeTarget) -> bool:
    """Otherwise its user has agreed before, to a command that was cut short."""
    return not _is_half_done(target)


def _marker(harness: Harness) -> str:
    return os.path.join(places.plugins_dir(), "bridges", harness.name)


def _is_half_done(target: BridgeTarget) -> bool:
    """A bridge can be several files, and a command can be killed between them."""
    return os.path.exists(f"{_marker(target.harness)}.unfinished")


def _apply(target: BridgeTarget) -> None:
    unfinished = f"{_marker(target.harness)}.unfinished"
    files.write_atomic(unfinished, b"", sync=False)
    target.apply()
    if not target.is_wanted:
        keep(target.harness)
    os.unlink(unfinished)


def install(target: BridgeTarget) -> None:
    files.write_atomic(_marker(target.harness), os.fsencode(target.path), sync=False)
    _apply(target)


def keep(harness: Harness) -> None:
    """The user wants this bridge for its own sake."""
    with suppress(FileNotFoundError):
        os.unlink(_marker(harness))


def idle(record: PluginRecord, project: Project) -> list[BridgeTarget]:
    """Those that will have nothing left to run, once this record stands."""
    targets = [BridgeTarget(harness, Scope.USER, project) for harness in registry.every()]
    targets = [target for target in targets if _is_for_plugins(target) or _is_half_done(target)]
    others = [each for each in installed_plugins.load_all() if each.project != record.project] if targets else []
    if not targets or any(each.active or each.damage for each in (record, *others)) or store.load_all():
        return []
    agreed = files.lenient_json(places.consent_file())
    if told.has_been(told.RULES_ARE_ENFORCED) or any(map(agreed.get, ("plugins", "projects", "personal"))):
        return []  # which may be in any other folder
    targets = [target for target in targets if target.presence() in _AS_WRITTEN or _is_half_done(target)]
    return [target.unwanted() for target in targets if not _has_other_work(target)]


def _is_for_plugins(target: BridgeTarget) -> bool:
    return files.read_text(_marker(target.harness)) in (
        target.path,
        target.harness.spec.own_hooks_file(Scope.USER, ""),
    )


def _has_other_work(target: BridgeTarget) -> bool:
    found = setup.load(target.project, target.harness).found
    hooks: Sequence[object] = [hook for hook in found.all_hooks() if not (hook.plugin and hook.plugin.activation)]
    return bool(hooks or found.rules or any(not plugin.activation for plugin in found.plugins))


def uninstall(target: BridgeTarget) -> None:
    _apply(target)

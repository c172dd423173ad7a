"""`sync --check`: whether manifest, lock and content agree. It needs no harness, and activates nothing."""

import os
from typing import NamedTuple

from ompbridge.discovery import integrity
from ompbridge.local.errors import UserError
from ompbridge.plugins import lock, provenance, requests, store
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.fetch.subprocesses import Failed
from ompbridge.plugins.lock import Lock, LockedPlugin
from ompbridge.plugins.manifest import Manifest
from ompbridge.plugins.plugin_session import Mismatch, PluginSession
from ompbridge.plugins.sources import SourceKind
from ompbridge.state.installed_plugins import LOCK, PluginScope


class Checked(NamedTuple):
    plugins: int
    faults: list[str]
    warnings: list[str]


def check(session: PluginSession, place: PluginScope) -> Checked:
    manifest, locked = requests.enter(session, place)
    disagreeing = dict(lock.disagreements(manifest, locked))
    faults = [f"{name} {how}. Run: ompbridge sync" for name, how in disagreeing.items()]
    warnings: list[str] = []

    def of_plugin(name: str) -> str:
        fault = _of_content(session, locked[name])
        if fault or name in disagreeing:
            return fault
        try:
            return _of_block(session, manifest, locked, name, place)
        except Mismatch as mismatch:
            return str(mismatch)
        except UserError as refusal:  # its files are stored, and its source is out of reach
            warnings.append(f"{refusal} So its block in the lock was not checked against its source.")
            return ""

    faults += filter(None, session.fetcher.each(of_plugin, list(locked)))
    if lock.shows_a_secret(place, locked):
        faults.append(f"{LOCK} holds a secret. Run ompbridge sync to take it out, and replace that secret.")
    return Checked(len(locked), faults, sorted(warnings))


def _of_block(session: PluginSession, manifest: Manifest, locked: Lock, name: str, place: PluginScope) -> str:
    if locked[name].missing_entry:
        locked = locked | {name: provenance.completed(session, manifest, locked[name])}
    fault = provenance.fault(session, manifest, locked, name)
    return f"{name}: {fault}. Run: ompbridge update {name}{place.option}" if fault else ""


def _of_content(session: PluginSession, locked: LockedPlugin) -> str:
    """A folder is always read again, since a teammate gets what it holds and not what the store does."""
    stored = store.root_of(locked.name, locked.hash)
    is_stored = os.path.isdir(stored)
    damage = integrity.damage(stored, locked.hash, thorough=True) if is_stored else ""
    if damage:
        return f"{locked.name} differs from its hash in the store: {damage}. Run: ompbridge sync"
    with error_context(locked.name):
        try:
            if not is_stored or locked.source.kind is SourceKind.FOLDER:
                session.fetch_again(locked)
        except Mismatch as mismatch:
            return f"{locked.name}: {mismatch}"
    return ""


def edited_folders(session: PluginSession, place: PluginScope, locked: Lock) -> list[tuple[str, str]]:
    """Cause and fix for each plugin in the project's own folders that has changed since it was locked."""
    session.scope = place
    found = []
    for name, plugin in locked.items():
        if not (place.identity and plugin.source.kind is SourceKind.FOLDER):
            continue
        try:
            session.fetch_again(plugin)
        except (UserError, OSError, Failed):
            cause = f"{plugin.source.shown} has changed, and {name} still runs as it was locked."
            found.append((cause, f"Run: ompbridge update {name}{place.option}"))
    return found

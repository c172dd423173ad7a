"""The plugins of a scope whose sources have something newer than the lock."""

import time
from typing import NamedTuple

from ompbridge.discovery import integrity
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.plugins import requests
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.sources import GIT_KINDS
from ompbridge.state.installed_plugins import PluginScope

_TEXT = (".md", ".markdown", ".mdx", ".txt", ".rst")
_DECLARING_CODE = (
    "hooks",
    "commands",
    "mcpServers",
    "lspServers",
    "monitors",
    "experimental",
    "dependencies",
    "settings",
)


class Newer(NamedTuple):
    place: PluginScope
    locked: LockedPlugin
    newest: LockedPlugin
    age: float | None  # the seconds since its commit
    has_code: bool | None  # that changed; None where the locked files can no longer be had
    has_text: bool | None


def in_scope(session: PluginSession, place: PluginScope) -> tuple[list[Newer], list[str]]:
    """Also returns why a source could not be asked."""
    try:
        resolution = requests.update(session, place, [], "")
    except UserError as refusal:
        return [], [str(refusal)]
    before, after = resolution.before.lock, resolution.after.lock
    found = []
    for name, locked in before.items():
        newest = after.get(resolution.renamed.get(name, name))
        if newest and newest.approval != locked.approval:
            found.append(Newer(place, locked, newest, _age(session, newest), *_changes(session, locked, newest)))
    return found, list(resolution.failures)


def _age(session: PluginSession, newest: LockedPlugin) -> float | None:
    if newest.source.kind not in GIT_KINDS:
        return None
    with error_context(newest.name):
        commit = session.fetcher.commit(newest.source._replace(ref=newest.pin))
        return max(time.time() - commit.repository.time_of(commit.id), 0)


def _changes(session: PluginSession, locked: LockedPlugin, newest: LockedPlugin) -> tuple[bool | None, bool | None]:
    """A new number in the manifest is neither code nor text."""
    try:
        roots = [session.files_of(each) for each in (locked, newest)]
    except UserError:
        return None, None
    before, after = integrity.read_index(roots[0], locked.hash), integrity.read_index(roots[1], newest.hash)
    changed = integrity.differing_paths(before, after)
    is_text = [path.lower().endswith(_TEXT) for path in changed if not path.startswith(".claude-plugin/")]
    has_code = not all(is_text) or _declared(roots[0], locked) != _declared(roots[1], newest)
    return has_code, any(is_text)


def _declared(root: str, locked: LockedPlugin) -> list[object]:
    manifest = files.lenient_json(f"{root}/{MANIFEST}")
    return [(manifest.get(key), locked.entry.get(key)) for key in _DECLARING_CODE]

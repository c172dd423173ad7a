"""The plugins that Claude Code has installed, each at the version that is there."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import integrity, plugins
from ompbridge.discovery.model import Plugin, PluginSource
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.plugins import conflicts, manifest, marketplace_registry, sources
from ompbridge.plugins.direct import Listing
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.fetch.git import NoSuchRef
from ompbridge.plugins.imports.traced import Traced, Untraced, difference
from ompbridge.plugins.manifest import Manifest, Requirement
from ompbridge.plugins.marketplace_registry import Marketplace
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.requests import Predecessor
from ompbridge.plugins.resolver import Resolver
from ompbridge.plugins.sources import GIT_KINDS, SourceKind
from ompbridge.state.installed_plugins import OptionValues, PluginScope
from ompbridge.state.originals_record import Original


def installed(session: PluginSession, place: PluginScope) -> list[Plugin]:
    """Those that are switched off too."""
    scopes = (Scope.USER,) if place.scope is Scope.USER else (Scope.PROJECT, Scope.LOCAL)
    return [plugin for plugin in conflicts.installed_by_claude(session.project) if plugin.scope in scopes]


def trace(session: PluginSession, place: PluginScope, present: Manifest, plugin: Plugin) -> Traced | Untraced:
    marketplace = marketplace_registry.known_to_claude().get(plugin.id.rpartition("@")[2])
    if marketplace is None or plugin.source is PluginSource.SKILLS_DIR:
        return Untraced(plugin.id, "Claude Code has no record of where its marketplace is")
    origin = present.marketplaces.get(marketplace.name, marketplace.origin)
    try:
        with error_context(plugin.id):
            if not origin.is_same_place(marketplace.origin):
                raise UserError(f"you have another marketplace named {marketplace.name}, from {origin.shown}.")
            session.marketplaces.refuse_if_forbidden(origin)
            manifest.refuse_if_not_shared(place, origin)
            return _traced(session, place, plugin, marketplace._replace(origin=origin))
    except UserError as refusal:
        return Untraced(plugin.id, str(refusal).removeprefix(f"{plugin.id}: ").removesuffix("."))


def _traced(session: PluginSession, place: PluginScope, plugin: Plugin, marketplace: Marketplace) -> Traced:
    differing = ""
    for listing in _candidates(session, plugin, marketplace):
        with suppress(NoSuchRef):
            locked = Resolver(session, place, Manifest()).lock_listing(marketplace.origin, listing)
            found = difference(plugin.root, integrity.read_index(session.files_of(locked), locked.hash))
            if not found:
                secret = {key: value for key, value in plugin.options.items() if key in plugin.sensitive}
                plain = {key: value for key, value in plugin.options.items() if key not in secret}
                predecessor = Predecessor(plugin.id, plugin.data, OptionValues(plain, secret), not plugin.enabled)
                return Traced(Requirement(marketplace.name), locked, Original(plugin.id, plugin.enabled), predecessor)
            differing = differing or found
    if differing:
        raise UserError(f"its {differing} is not as {marketplace.origin.shown} has it, so it may have been edited.")
    raise UserError(f"{marketplace.origin.shown} no longer has it.")


def _candidates(session: PluginSession, plugin: Plugin, marketplace: Marketplace) -> Iterator[Listing]:
    """Claude Code records a commit: that of the marketplace, or that of the plugin's own repository."""
    origin = marketplace.origin
    recorded = str(_record(plugin).get("gitCommitSha") or "")
    commits = [recorded, _head_of(marketplace.claude_copy)] if origin.kind in GIT_KINDS else []
    for ref in [*dict.fromkeys(filter(None, commits)), ""]:
        try:
            catalogue = (
                session.marketplaces.fetch(sources.at_ref(origin, ref)) if ref else session.marketplaces.refresh(origin)
            )
        except NoSuchRef:
            continue
        entry = catalogue.entries().get(plugin.name) if catalogue else None
        if catalogue is None or entry is None:
            continue
        listing = Listing(
            sources.checked_name(plugin.name), marketplace.name, entry, catalogue.source_of(entry), catalogue.pin
        )
        own = (
            plugin.version
            if listing.source.kind is SourceKind.NPM
            else recorded
            if listing.source.kind in GIT_KINDS
            else ""
        )
        if own and isinstance(entry.get("source"), dict):
            yield listing._replace(source=sources.at_ref(listing.source, own))
        yield listing


def _record(plugin: Plugin) -> Json:
    listed = files.table_at(files.lenient_json(plugins.registry_file()), "plugins").get(plugin.id)
    records = map(files.table_at, listed if isinstance(listed, list) else [listed])
    return next((record for record in records if record.get("installPath") == plugin.root), {})


def _head_of(clone: str) -> str:
    """Read without git, which would run what the clone's config says."""
    head = (files.read_text(f"{clone}/.git/HEAD") or "").strip()
    if head.startswith("ref: "):
        head = (files.read_text(os.path.join(clone, ".git", head.removeprefix("ref: "))) or "").strip()
    return head if re.fullmatch(sources.COMMIT, head) else ""

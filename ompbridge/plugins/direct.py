"""The plugin in a source that was named directly. That may be a plugin's own folder, or a marketplace of one."""

import os
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.discovery.component_files import KEYS
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief
from ompbridge.plugins import catalog, sources
from ompbridge.plugins.catalog import Catalog
from ompbridge.plugins.fetch import file_trees
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.sources import Source, SourceKind

NO_MARKETPLACE = "direct"  # the second half of the id of a plugin that no catalogue lists
_ENTRY_KEYS = ("source", "strict", "version", "dependencies", "userConfig", "defaultEnabled", *KEYS)
_SIGNS_OF_A_PLUGIN = {"skills", "commands", "agents", "hooks", "SKILL.md", ".mcp.json", ".lsp.json"}


class Listing(NamedTuple):
    name: str
    marketplace: str
    entry: Json
    source: Source
    catalogue_pin: str = ""

    @property
    def locked_entry(self) -> Json:
        """What counts in the entry. The rest only describes the plugin in its catalogue."""
        entry = {key: self.entry[key] for key in _ENTRY_KEYS if key in self.entry}
        if isinstance(entry.get("source"), dict):  # its address is in `source`, without credentials
            entry["source"] = {"source": entry["source"]["source"]}
        return entry


def listing_in(session: PluginSession, source: Source, name: str = "") -> Listing:
    """`name` is that of an existing requirement."""
    session.marketplaces.refuse_if_forbidden(source)
    catalogue = session.marketplaces.fetch(source)
    if source.kind in (SourceKind.FILE, SourceKind.URL):
        return _listed(session.marketplaces.refresh(source), name)
    fetched = session.fetcher.fetch(source)
    top = file_trees.join(fetched.top, source.path)
    data = fetched.tree.file(f"{top}/{MANIFEST}")
    if catalogue and data is None:
        return _listed(catalogue, name)
    if data is None and _SIGNS_OF_A_PLUGIN.isdisjoint(fetched.tree.names(fetched.tree.resolve(top))):
        raise UserError(f"{source.shown} holds no plugin: it has no {MANIFEST}, skills, commands, agents or hooks.")
    manifest = catalog.json_object(data, MANIFEST) if data is not None else {}
    name = sources.checked_name(name or manifest.get("name") or _last_part(source))
    entry = catalogue.entries().get(name, {}) if catalogue else {}
    is_this_folder = entry.get("source") in (".", "./")
    return Listing(name, catalogue.name if catalogue else NO_MARKETPLACE, entry if is_this_folder else {}, source)


def _listed(catalogue: Catalog, name: str) -> Listing:
    names = list(catalogue.entries())
    if not name and len(names) != 1:
        cause = f"it is a marketplace of {len(names)} plugins ({brief(', '.join(names), 80)})"
        fix = f"Run ompbridge marketplace add on it, then: ompbridge add NAME@{catalogue.name}"
        raise UserError(f"{cause}. {fix}")
    name = sources.checked_name(name or names[0])
    entry = catalogue.entry(name)
    source = catalogue.source_of(entry)
    if catalogue.origin.kind is SourceKind.LINK:
        if source.kind is not SourceKind.LINK:
            raise UserError("its catalogue names another source. Link the plugin's own folder.")
        source = Source(SourceKind.LINK, os.path.realpath(os.path.join(source.address, source.path)))
    return Listing(name, catalogue.name, entry, source, catalogue.pin)


def _last_part(source: Source) -> str:
    last = (source.path or source.address).rstrip("/").replace(":", "/").rpartition("/")[2]
    for suffix in (".git", ".zip", ".tgz", ".tar.gz"):
        last = last.removesuffix(suffix)
    return last

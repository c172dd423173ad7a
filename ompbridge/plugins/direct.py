"""The plugin in a source that was named directly: a plugin's own folder, a marketplace, or what `layouts` knows."""

import os
import re
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.discovery.component_files import KEYS
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief
from ompbridge.plugins import catalog, layouts, sources
from ompbridge.plugins.catalog import Catalog
from ompbridge.plugins.fetch import file_trees
from ompbridge.plugins.layouts import SourceLayout
from ompbridge.plugins.marketplace_registry import NO_MARKETPLACE
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.sources import Source, SourceKind

_ENTRY_KEYS = ("source", "strict", "version", "dependencies", "userConfig", "defaultEnabled", *KEYS)


class Listing(NamedTuple):
    name: str
    marketplace: str
    entry: Json
    source: Source
    catalogue_pin: str = ""
    layout: SourceLayout = SourceLayout.PLUGIN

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
    manifest = _manifest(session, source)
    if catalogue and stands_for_its_entries(session, source, catalogue):
        own = name if name in catalogue.entries() else own_entry(session, source, catalogue)
        return _listed(catalogue, own or name, name)
    listing = as_it_is(session, source, name)
    if manifest is not None or source.kind is SourceKind.LINK:
        return listing
    fetched = session.fetch_for_staging(source)
    layout, entry = layouts.detect(fetched.tree, file_trees.join(fetched.top, source.path), source)
    return listing._replace(layout=layout, entry=entry)


def stands_for_its_entries(session: PluginSession, source: Source, catalogue: Catalog) -> bool:
    """A repository that has a manifest too stands for that plugin, unless its catalogue lists another in its place."""
    if not has_a_manifest(session, source):
        return True
    listed = catalogue.entries().get(own_entry(session, source, catalogue), {}).get("source")
    return isinstance(listed, str) and listed not in (".", "./")  # an address may be that of this very repository


def own_entry(session: PluginSession, source: Source, catalogue: Catalog) -> str:
    """The only one, or the one that is named like the repository's manifest."""
    names = list(catalogue.entries())
    if len(names) == 1:
        return names[0]
    named = str((_manifest(session, source) or {}).get("name"))
    return named if named in names else ""


def has_a_manifest(session: PluginSession, source: Source) -> bool:
    return _manifest(session, source) is not None


def as_it_is(session: PluginSession, source: Source, name: str) -> Listing:
    """The source's folder itself. Release 0.2.0 locked every source with a manifest, or without a catalogue, so."""
    catalogue = session.marketplaces.fetch(source)
    name = sources.checked_name(name or (_manifest(session, source) or {}).get("name") or default_name(source))
    entry = catalogue.entries().get(name, {}) if catalogue else {}
    is_this_folder = entry.get("source") in (".", "./")
    return Listing(name, catalogue.name if catalogue else NO_MARKETPLACE, entry if is_this_folder else {}, source)


def has_a_name(session: PluginSession, source: Source) -> bool:
    return bool(session.marketplaces.fetch(source) or (_manifest(session, source) or {}).get("name"))


def _manifest(session: PluginSession, source: Source) -> Json | None:
    if source.kind in (SourceKind.FILE, SourceKind.URL):
        return None
    fetched = session.fetcher.fetch(source)
    data = fetched.tree.file(file_trees.join(fetched.top, source.path) + f"/{MANIFEST}")
    return None if data is None else catalog.json_object(data, MANIFEST)


def _listed(catalogue: Catalog, name: str, known_as: str = "") -> Listing:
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
    return Listing(known_as or name, catalogue.name, entry, source, catalogue.pin)


def _parts(source: Source) -> list[str]:
    """Of its address and its path, as they could stand in a name."""
    whole = f"{source.address}/{source.path}".replace(":", "/")
    parts = [re.sub(r"\.(git|zip|tgz|tar\.gz|md)$", "", part) for part in whole.split("/") if part != ".claude"]
    return list(filter(None, (re.sub(r"[^A-Za-z0-9_.-]+", "-", part).strip(".-") for part in parts)))


def default_name(source: Source) -> str:
    return "".join(_parts(source)[-1:]) or "plugin"


def name_with_owner(source: Source) -> str:
    """For one whose default name is taken, as `skills` often is."""
    owner = _parts(source._replace(path=""))[-2:-1]
    return "-".join([*owner, default_name(source)])

"""The marketplaces that are known, and their catalogues as they were last fetched. Nothing is fetched here."""

import os
import re
from typing import NamedTuple

from ompbridge.contract.scopes import Scope
from ompbridge.discovery.plugins import known_marketplaces_file
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.local.stamps import digest
from ompbridge.plugins import catalog, manifest, sources
from ompbridge.plugins.catalog import Catalog
from ompbridge.plugins.sources import Source, SourceKind
from ompbridge.state.installed_plugins import CLAUDE, PluginScope

NO_MARKETPLACE = "direct"  # the second half of the id of a plugin that no catalogue lists
OWN_NAME = re.compile(r"ompbridge(-[0-9a-f]{12})?")  # of those that are generated for Claude Code


class Marketplace(NamedTuple):
    name: str
    origin: Source
    known_to: str  # a scope, or Claude Code
    claude_copy: str = ""  # Claude Code's clone or file


def every(place: PluginScope) -> dict[str, Marketplace]:
    """Of two with one name, the project's counts before the user's, and that before Claude Code's."""
    found = known_to_claude()
    for each in dict.fromkeys([PluginScope(Scope.USER, places.config_dir()), place]):
        for name, origin in manifest.load(each).marketplaces.items():
            found[name] = Marketplace(name, origin, each.scope)
    return dict(sorted(found.items()))


def known_to_claude() -> dict[str, Marketplace]:
    found = {}
    for name, record in files.lenient_json(known_marketplaces_file()).items():
        try:
            origin = sources.of_claude(files.table_at(record, "source"))
        except UserError:
            continue
        if sources.is_name(name) and not OWN_NAME.fullmatch(name):
            found[name] = Marketplace(name, origin, CLAUDE, str(record.get("installLocation", "")))
    return found


def refuse_name(catalogue: Catalog, present: dict[str, Source]) -> None:
    name = catalogue.name
    if OWN_NAME.fullmatch(name) or name == NO_MARKETPLACE:
        raise UserError(f"its name, {name}, is one that ompbridge uses itself. Its owner has to choose another.")
    earlier = present.get(name, catalogue.origin)
    if not earlier.is_same_place(catalogue.origin):
        fix = f"First run: ompbridge marketplace remove {name}"
        raise UserError(f"you have another marketplace named {name}, from {earlier.shown}. {fix}")


def cache_dir(origin: Source) -> str:
    return os.path.join(places.plugins_dir(), "catalogues", digest([origin.kind, origin.address, origin.ref])[:24])


def cached(origin: Source) -> Catalog | None:
    """One on this machine is always read as it is now."""
    if origin.kind in (SourceKind.FOLDER, SourceKind.FILE):
        path = origin.address if origin.kind is SourceKind.FILE else f"{origin.address}/{catalog.FILE}"
        return _read(path, origin)
    saved = files.lenient_json(f"{cache_dir(origin)}/catalogue.json", catalog.MAX_BYTES * 6)
    if saved.get("version") != 1:
        return None
    return Catalog(saved["document"]["name"], origin, saved["document"], saved["pin"])


def last_seen(known: Marketplace) -> Catalog | None:
    """For searching, Claude Code's copy will do."""
    catalogue = cached(known.origin)
    if catalogue is None and known.claude_copy:
        is_clone = os.path.isdir(known.claude_copy)
        catalogue = _read(f"{known.claude_copy}/{catalog.FILE}" if is_clone else known.claude_copy, known.origin)
    return catalogue and catalogue._replace(name=known.name)


def _read(path: str, origin: Source) -> Catalog | None:
    try:
        return catalog.parse(files.read_bytes(path, catalog.MAX_BYTES), origin)
    except (FileNotFoundError, NotADirectoryError):
        return None

"""ompbridge.lock: for each plugin, exactly what its requirement came to."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.discovery.integrity import SCHEME
from ompbridge.discovery.plugins import is_path
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.formats import jsontext
from ompbridge.local.secrets import without_credentials
from ompbridge.local.stamps import digest
from ompbridge.plugins import sources
from ompbridge.plugins.entry_secrets import holds_secret
from ompbridge.plugins.layouts import SourceLayout
from ompbridge.plugins.manifest import Manifest, Requirement, project_of
from ompbridge.plugins.sources import GIT_KINDS, Source, SourceKind
from ompbridge.plugins.versioned_toml import VersionedToml
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import MANIFEST_FILE, PluginScope, approval_of

VERSION = 1
NEWEST_VERSION = 2  # only for a lock that a reader of version 1 would misread
_HEADER = f"# Written by ompbridge from {MANIFEST_FILE}. Commit it, and do not edit it.\n"


class Dependency(NamedTuple):
    name: str
    marketplace: str = ""  # where it is another than the dependent's
    range: str = ""


class LockedPlugin(NamedTuple):
    name: str
    marketplace: str  # the second half of its id
    origin: Source  # its marketplace's source, or the one that it was added from
    ref: str  # as it was requested
    source: Source  # of its files, without a ref
    pin: str  # the commit, or a package's version
    version: str
    hash: str  # empty for a link, which is never written to the file
    entry: Json = {}
    requires: tuple[Dependency, ...] = ()
    catalogue_pin: str = ""  # the commit of the marketplace that listed it, where its files lie elsewhere
    missing_entry: str = ""  # the hash of an entry that the file leaves out, until that entry has been looked up
    layout: SourceLayout = SourceLayout.PLUGIN
    without: tuple[str, ...] = ()  # the submodules that could not be fetched, which no machine then takes

    @property
    def id(self) -> str:
        return f"{self.name}@{self.marketplace}"

    @property
    def approval(self) -> str:
        return approval_of(self.name, self.hash or self.source.address, self.entry)

    @property
    def is_in_origin(self) -> bool:
        """Whether its files lie in the source that it was added from."""
        return self.source.address == self.origin.address

    @property
    def listed_at(self) -> Source:
        """What the managed lists judge. A requirement's ref moves the marketplace too, if the files lie in it."""
        return self.origin._replace(ref=self.ref) if self.ref and self.is_in_origin else self.origin

    def with_entry(self, entry: Json) -> "LockedPlugin":
        """Completed, if this is the entry that the file leaves out."""
        return self._replace(entry=entry, missing_entry="") if digest(entry) == self.missing_entry else self

    def fulfils(self, requirement: Requirement, manifest: Manifest) -> bool:
        is_elsewhere = isinstance(self.entry.get("source"), dict) or self.origin.kind is SourceKind.FILE
        if not (is_elsewhere or self.is_in_origin):
            return False
        is_from_there = self.origin == manifest.origin_of(requirement) and requirement.marketplace in (
            "",
            self.marketplace,
        )
        return is_from_there and self.ref == requirement.ref


Lock = dict[str, LockedPlugin]


def needed(names: Iterable[str], lock: Lock) -> list[str]:
    """Those names, and all that they depend on."""
    found = list(dict.fromkeys(names))
    for name in found:  # it grows on the way
        requires = lock[name].requires if name in lock else ()
        found += [each for each in dict.fromkeys(dependency.name for dependency in requires) if each not in found]
    return found


def disagreements(manifest: Manifest, lock: Lock) -> Iterator[tuple[str, str]]:
    """Each plugin on which the two files differ, and how."""
    wanted = needed(manifest.plugins, lock)
    for name in wanted:
        requirement = manifest.plugins.get(name)
        if requirement and requirement.is_link:
            continue
        if name not in lock:
            yield name, "is not in the lock"
        elif requirement and not lock[name].fulfils(requirement, manifest):
            yield name, f"is locked from another source or ref than {MANIFEST_FILE} asks for"
    has_links = any(
        requirement.is_link for requirement in manifest.plugins.values()
    )  # whose dependencies only their folders name
    for name in lock:
        if name not in wanted and not has_links:
            yield name, f"is in the lock, but not in {MANIFEST_FILE}"


def load(place: PluginScope) -> Lock:
    fix = "Take either side whole (git checkout --theirs ompbridge.lock), then run: ompbridge sync"
    document = VersionedToml(place.lock_file, NEWEST_VERSION, fix)
    lock = {}
    for name, table in sorted(document.tables("plugins").items()):
        with document.at(name):
            lock[name] = _locked(sources.checked_name(name), table, project_of(place))
    if any(locked.missing_entry for locked in lock.values()):
        record = installed_plugins.load(place)
        for known in (*record.active.values(), *record.retired):
            if known.name in lock:
                lock[known.name] = lock[known.name].with_entry(known.entry)
    return lock


def shows_a_secret(place: PluginScope, lock: Lock) -> bool:
    """Whether the file, which `lock` was read from, holds one. Release 0.2.0 copied them into it."""
    text = files.read_text(place.lock_file) or ""
    copies_one = "entry_hash" not in text and any(holds_secret(locked.entry) for locked in lock.values())
    return copies_one or without_credentials(text) != text


def _locked(name: str, table: Json, project: str) -> LockedPlugin:
    keys = ("ref", "commit", "release", "version", "hash", "entry", "entry_hash", "catalogue", "layout")
    texts = {key: table.get(key, "") for key in keys}
    if not all(isinstance(value, str) for value in texts.values()) or not isinstance(table.get("requires", []), list):
        raise UserError("it has a value of the wrong type")
    without = table.get("without", [])
    if texts["layout"] not in list(SourceLayout) or not (isinstance(without, list) and all(map(is_path, without))):
        raise UserError('its "layout" or "without" is not one that this ompbridge knows')
    if not re.fullmatch(f"{SCHEME}[0-9a-f]{{64}}", texts["hash"]):
        raise UserError("its hash is missing, or of a kind that this ompbridge does not know")
    origin = sources.of_table(files.table_at(table, "from"), project)
    source = sources.of_table(files.table_at(table, "source"), project)._replace(ref="")
    if source.kind in (SourceKind.LINK, SourceKind.FILE, SourceKind.URL):
        raise UserError(f"a {source.kind} source cannot be locked")
    if source.kind in GIT_KINDS and not re.fullmatch(sources.COMMIT, texts["commit"]):
        raise UserError("its commit is not 40 or 64 hex digits")
    if not re.fullmatch(f"({sources.COMMIT})?", texts["catalogue"]):
        raise UserError("its catalogue's commit is not 40 or 64 hex digits")
    entry = None if jsontext.too_deep(texts["entry"]) else files.parse_row((texts["entry"] or "{}").encode())
    if entry is None:
        raise UserError("its entry is not a JSON object")
    marketplace = sources.checked_name(table.get("marketplace"), "marketplace")
    pin = sources.at_ref(source, texts["commit"] or texts["release"]).ref
    requires = tuple(map(dependency_of, table.get("requires", ())))
    return LockedPlugin(
        name=name,
        marketplace=marketplace,
        origin=origin,
        ref=texts["ref"],
        source=source,
        pin=pin,
        version=texts["version"],
        hash=texts["hash"],
        entry=entry,
        requires=requires,
        catalogue_pin=texts["catalogue"] if origin.kind in GIT_KINDS else "",
        missing_entry=texts["entry_hash"],
        layout=SourceLayout(texts["layout"]),
        without=tuple(without),
    )


def dependency_of(listed: Any) -> Dependency:
    """As a manifest, an entry or the lock has it."""
    if isinstance(listed, str):
        listed = dict(zip(("name", "marketplace"), listed.split("@", 1), strict=False))
    table = files.table_at(listed)
    marketplace = table.get("marketplace") and sources.checked_name(table["marketplace"], "marketplace")
    return Dependency(
        sources.checked_name(table.get("name"), "dependency"), marketplace or "", str(table.get("version") or "")
    )


def render(place: PluginScope, lock: Lock) -> str:
    """Each plugin has a block of its own, so that two branches which add one each seldom conflict."""
    version = NEWEST_VERSION if any(map(_needs_newest_version, lock.values())) else VERSION
    blocks = [f"{_HEADER}version = {version}\n"]
    for name, locked in sorted(lock.items()):
        if locked.hash:
            lines = [f"{key} = {_toml(value)}\n" for key, value in _table(locked, project_of(place)).items() if value]
            blocks.append(
                f"[plugins.{name if re.fullmatch('[A-Za-z0-9_-]+', name) else _toml(name)}]\n{''.join(lines)}"
            )
    return "\n".join(blocks)


def _needs_newest_version(locked: LockedPlugin) -> bool:
    is_git = locked.source.kind in GIT_KINDS
    has_new_ref = is_git and (sources.is_range(locked.ref) or len(locked.pin) > 40)
    return bool(_entry_hash(locked) or locked.layout or locked.without or has_new_ref or locked.catalogue_pin[40:])


def _entry_hash(locked: LockedPlugin) -> str:
    """It stands in the file for an entry that holds a secret."""
    return locked.missing_entry or (digest(locked.entry) if holds_secret(locked.entry) else "")


def _table(locked: LockedPlugin, project: str) -> Json:
    entry = locked.entry
    if _entry_hash(locked):
        entry = {key: value for key, value in entry.items() if key == "source"}
    return {
        "version": locked.version,
        "marketplace": locked.marketplace,
        "from": sources.to_table(locked.origin, project),
        "catalogue": locked.catalogue_pin,
        "ref": locked.ref,
        "source": sources.to_table(locked.source, project),
        "commit" if locked.source.kind in GIT_KINDS else "release": locked.pin,
        "layout": str(locked.layout),
        "without": list(locked.without),
        "hash": locked.hash,
        "requires": [
            {"name": each.name, "marketplace": each.marketplace, "version": each.range} for each in locked.requires
        ],
        "entry": json.dumps(entry, sort_keys=True) if entry else "",
        "entry_hash": _entry_hash(locked),
    }


def _toml(value: Any) -> str:
    from tomlkit import string

    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(member)}" for key, member in value.items() if member) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    is_easier_literal = '"' in value and "'" not in value and value.isprintable()
    return string(value, literal=is_easier_literal).as_string()

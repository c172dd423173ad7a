"""Holds a block of the lock against the source that it names. Whoever can commit to a project can write any block."""

from collections.abc import Iterator

from ompbridge.contract import Json
from ompbridge.plugins import contents, direct
from ompbridge.plugins.direct import Listing
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.fetch.git import NoSuchRef
from ompbridge.plugins.lock import Lock, LockedPlugin
from ompbridge.plugins.manifest import Manifest
from ompbridge.plugins.marketplace_registry import NO_MARKETPLACE
from ompbridge.plugins.plugin_session import Mismatch, PluginSession
from ompbridge.plugins.sources import GIT_KINDS, Source, SourceKind
from ompbridge.state.installed_plugins import PluginRecord


def is_vouched_for(record: PluginRecord, lock: Lock, name: str) -> bool:
    """Whether the user has approved it and all that the block says it needs, so that nothing has to be fetched."""
    names = [name, *(dependency.name for dependency in lock[name].requires)]
    return all(each in lock and record.approves(each, lock[each].approval) for each in names)


def fault(session: PluginSession, manifest: Manifest, lock: Lock, name: str) -> str:
    """What its block says that its source does not, or nothing. Refuses where that source cannot be read."""
    locked = lock[name]
    with error_context(name):
        found = _of_dependency(manifest, lock, locked) or _of_listing(session, manifest, locked)
        if found:
            return found
        needed = contents.read(session.files_of(locked), locked.entry).dependencies()
    return "" if set(needed) == set(locked.requires) else "the lock gives it other dependencies than it declares"


def completed(session: PluginSession, manifest: Manifest, locked: LockedPlugin) -> LockedPlugin:
    """With the entry that the lock leaves out, from its catalogue."""
    with error_context(locked.name):
        for listing in _listings(session, manifest, locked):
            if not locked.with_entry(listing.locked_entry).missing_entry:
                return locked.with_entry(listing.locked_entry)
    cause = f"{locked.name}: {locked.origin.shown} no longer has the entry that the lock names"
    raise Mismatch(f"{cause}. To review what it has now, run: ompbridge update {locked.name}{session.scope.option}")


def _of_dependency(manifest: Manifest, lock: Lock, locked: LockedPlugin) -> str:
    """One that names no marketplace comes from its dependent's."""
    for dependent in () if locked.name in manifest.plugins else lock.values():
        is_listed = dependent.marketplace != NO_MARKETPLACE and dependent.origin.kind is not SourceKind.LINK
        for dependency in dependent.requires:
            is_beside_it = is_listed and dependency.marketplace in ("", dependent.marketplace)
            if dependency.name == locked.name and is_beside_it and locked.origin != dependent.origin:
                wanted = f"{dependent.name} needs the one of {dependent.origin.shown}"
                return f"the lock takes it from {locked.origin.shown}, but {wanted}"
    return ""


def _of_listing(session: PluginSession, manifest: Manifest, locked: LockedPlugin) -> str:
    origin = locked.origin.shown
    found = f"{origin} does not list it"
    for listing in _listings(session, manifest, locked):
        if _place(listing.source) != _place(locked.source):
            found = f"the lock takes its files from {locked.source.shown}, which {origin} does not name"
        elif _without_version(listing.locked_entry) != _without_version(locked.entry):
            found = f"the lock has a marketplace entry for it that {origin} does not give"
        elif listing.layout != locked.layout:
            found = f"the lock arranges its files otherwise than {origin} has them"
        elif listing.marketplace != locked.marketplace:
            found = f"the lock calls its marketplace {locked.marketplace}, which {origin} does not"
        else:
            return ""
    return found


def _listings(session: PluginSession, manifest: Manifest, locked: LockedPlugin) -> Iterator[Listing]:
    """At the locked commit, then as the source has it now: a commit may be gone, or be older than its catalogue."""
    pin = locked.pin if locked.is_in_origin else locked.catalogue_pin
    requirement = manifest.plugins.get(locked.name)
    is_direct = bool(requirement and requirement.source)
    present = locked.origin._replace(ref=locked.ref) if is_direct else locked.origin
    pinned = [present._replace(ref=pin)] if pin and present.kind in (*GIT_KINDS, SourceKind.NPM) else []
    for origin in (*pinned, present):
        try:
            if is_direct:
                yield from _as_direct(session, origin, locked.name)
            else:
                yield from _in_catalogue(session, origin, locked)
        except NoSuchRef:
            if origin == present:
                raise


def _as_direct(session: PluginSession, origin: Source, name: str) -> Iterator[Listing]:
    """The folder as it is counts too: it is the source's own content, whatever else the source would give."""
    if origin.kind not in (SourceKind.FILE, SourceKind.URL, SourceKind.MCP):
        yield direct.as_it_is(session, origin, name)
    yield direct.listing_in(session, origin, name)


def _in_catalogue(session: PluginSession, origin: Source, locked: LockedPlugin) -> Iterator[Listing]:
    catalogue = session.marketplaces.fetch(origin)
    entry = catalogue.entries().get(locked.name) if catalogue else None
    if catalogue and entry:
        yield Listing(locked.name, locked.marketplace, entry, catalogue.source_of(entry))


def _place(source: Source) -> Source:
    return source._replace(ref="", sha256="")


def _without_version(entry: Json) -> Json:
    return {key: value for key, value in entry.items() if key != "version"}

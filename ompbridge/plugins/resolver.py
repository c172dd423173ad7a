"""From the manifest to a lock. What is locked stays, unless it is renewed or a dependent's range rules it out."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from ompbridge.local.errors import UserError
from ompbridge.local.text import brief
from ompbridge.plugins import contents, direct, lock, marketplace_registry, sources
from ompbridge.plugins.direct import Listing
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.lock import Dependency, Lock, LockedPlugin
from ompbridge.plugins.manifest import Manifest, Requirement
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.sources import GIT_KINDS, Source, SourceKind
from ompbridge.state.installed_plugins import PluginScope

MAX_PLUGINS = 500


class Demand(NamedTuple):
    by: LockedPlugin
    dependency: Dependency


class _Conflict(UserError):
    pass


class Resolver:
    def __init__(self, session: PluginSession, place: PluginScope, manifest: Manifest) -> None:
        self.session = session
        self.place = place
        self.manifest = manifest

    def resolve(self, old: Lock, renewed: Collection[str]) -> Lock:
        """A requirement that is neither locked nor `renewed` is left alone."""
        chosen = {name: locked for name, locked in old.items() if name not in renewed}
        roots = [name for name in self.manifest.plugins if name in old or name in renewed]
        for _ in range(MAX_PLUGINS):
            demands = _demands(roots, chosen)
            if len(demands) > MAX_PLUGINS:
                break
            unsettled = [name for name in demands if name not in chosen or _unmet(chosen[name].version, demands[name])]
            if not unsettled:
                return {name: self._as_demanded(chosen[name], demands[name]) for name in sorted(demands)}
            work = [(name, demands[name], old.get(name)) for name in unsettled]
            chosen |= {locked.name: locked for locked in self.session.fetcher.each(lambda each: self.pick(*each), work)}
        raise UserError(
            f"the plugins and their dependencies number more than {MAX_PLUGINS}, or never settle. Add fewer."
        )

    def failures(self, old: Lock, names: Sequence[str]) -> dict[str, str]:
        """Why each of these cannot be renewed by itself, where it cannot. What is fetched on the way stays at hand."""
        demands = _demands(list(self.manifest.plugins), old)

        def failure(name: str) -> str:
            try:
                if name in self.manifest.plugins or demands.get(name):
                    self.pick(name, demands.get(name, []), old.get(name))
            except _Conflict:  # which the new versions of its dependents may not have
                return ""
            except UserError as refusal:
                return str(refusal)
            return ""

        return {name: why for name, why in zip(names, self.session.fetcher.each(failure, names), strict=True) if why}

    def _as_demanded(self, locked: LockedPlugin, demands: list[Demand]) -> LockedPlugin:
        for by, dependency in demands:
            if dependency.marketplace not in ("", locked.marketplace):
                cause = f"{by.name} needs {locked.name}@{dependency.marketplace}, but this scope has {locked.id}"
                raise UserError(f"{cause}, and a name loads only once. Remove one of the two.")
        return locked

    def pick(self, name: str, demands: list[Demand], earlier: LockedPlugin | None) -> LockedPlugin:
        requirement = self.manifest.plugins.get(name)
        who = name if requirement else f"{name}, which {demands[0].by.name} needs"
        with error_context(who):
            if requirement:
                origin, listing = self._requested(name, requirement)
            else:
                origin, listing = self._demanded(name, demands[0])
            ref = requirement.ref if requirement else ""
            tag = "" if ref else self._highest_tag(listing, demands)
            if sources.is_range(ref) and listing.source.kind in GIT_KINDS:
                in_range = (requirement and requirement.source) or listing.source
                own = "" if requirement and requirement.source else name
                tag = self.session.fetcher.highest_tag(in_range._replace(ref=ref), own)
            is_at_its_ref = bool(requirement and requirement.source and ref)
            if (tag or ref) and not is_at_its_ref:
                listing = self._at_ref(origin, listing, tag or ref)
            locked = self._locked(origin, ref, listing, tag)
        if _unmet(locked.version, demands):
            raise _Conflict(f"{who}: {_conflict(locked, demands)}")
        # A commit that changed nothing of the plugin is no update.
        is_same = earlier and earlier == locked._replace(pin=earlier.pin, catalogue_pin=earlier.catalogue_pin)
        return earlier if earlier and is_same else locked

    def _requested(self, name: str, requirement: Requirement) -> tuple[Source, Listing]:
        if requirement.source:
            return requirement.source, direct.listing_in(
                self.session, sources.at_ref(requirement.source, requirement.ref), name
            )
        origin = self.manifest.marketplaces[requirement.marketplace]
        return origin, self._listing(name, requirement.marketplace, origin)

    def _listing(self, name: str, marketplace: str, origin: Source) -> Listing:
        catalogue = self.session.marketplaces.catalogue(marketplace, origin, name)
        entry = catalogue.entry(name)
        return Listing(name, marketplace, entry, catalogue.source_of(entry), catalogue.pin)

    def _demanded(self, name: str, demand: Demand) -> tuple[Source, Listing]:
        by = demand.by
        marketplace = demand.dependency.marketplace or by.marketplace
        if marketplace == marketplace_registry.NO_MARKETPLACE:
            found = self.session.marketplaces.having(name, marketplace_registry.every(self.place))
            return found.origin, self._listing(name, found.name, found.origin)
        own = by.origin._replace(kind=SourceKind.FOLDER) if by.origin.kind is SourceKind.LINK else by.origin
        if marketplace == by.marketplace:
            return own, self._listing(name, marketplace, own)
        is_listed = by.marketplace != marketplace_registry.NO_MARKETPLACE
        if is_listed and not self.session.marketplaces.catalogue(by.marketplace, own).lends_from(marketplace):
            cause = f"{by.marketplace} does not allow dependencies from {marketplace}"
            raise UserError(f"{cause}. To take it yourself, add {name}@{marketplace} as well.")
        other = marketplace_registry.every(self.place).get(marketplace)
        if other is None:
            raise UserError(f"its marketplace {marketplace} is not known. Add that with: ompbridge marketplace add")
        return other.origin, self._listing(name, marketplace, other.origin)

    def _highest_tag(self, listing: Listing, demands: list[Demand]) -> str:
        """The tag NAME--vVERSION, or for npm the range itself. Without one, the present copy has to fit."""
        ranges = [demand.dependency.range for demand in demands if demand.dependency.range]
        if ranges and listing.source.kind is SourceKind.NPM:
            return " ".join(ranges)
        if not ranges or listing.source.kind not in GIT_KINDS:
            return ""
        import nodesemver

        prefix = f"{listing.name}--v"
        versions = [tag.removeprefix(prefix) for tag in self.session.fetcher.tags(listing.source, prefix)]
        highest = nodesemver.max_satisfying(
            [each for each in versions if not _unmet(each, demands)], "*", include_prerelease=True
        )
        return f"{prefix}{highest}" if highest else ""

    def _at_ref(self, origin: Source, listing: Listing, ref: str) -> Listing:
        """Where the plugin lies in its marketplace, its entry is that of the same commit."""
        source = sources.at_ref(listing.source, ref)
        catalogue = (
            self.session.marketplaces.fetch(source._replace(path="")) if source.address == origin.address else None
        )
        entry = catalogue.entries().get(listing.name, {}) if catalogue else {}
        if catalogue and isinstance(entry.get("source"), str):
            return listing._replace(entry=entry, source=catalogue.source_of(entry))
        return listing._replace(source=source)

    def lock_listing(self, origin: Source, listing: Listing) -> LockedPlugin:
        """As one that was requested without a ref."""
        return self._locked(origin, "", listing, "")

    def _locked(self, origin: Source, ref: str, listing: Listing, tag: str) -> LockedPlugin:
        staged = self.session.stage(listing.name, listing.source, listing.entry, listing.layout)
        entry = listing.locked_entry
        held = contents.read(staged.root, entry)
        is_tagged = tag and listing.source.kind in GIT_KINDS
        version = tag.removeprefix(f"{listing.name}--").removeprefix("v") if is_tagged else held.version
        source = listing.source._replace(ref="")
        if source.kind is SourceKind.NPM:
            version = staged.pin or version
        locked = LockedPlugin(
            listing.name,
            listing.marketplace,
            origin,
            ref,
            source,
            staged.pin,
            version,
            staged.hash,
            entry,
            held.dependencies(),
            catalogue_pin="" if source.address == origin.address else listing.catalogue_pin,
            layout=listing.layout,
            without=staged.without,
        )
        self.session.marketplaces.refuse_if_forbidden(locked.listed_at)
        return locked


def _demands(roots: list[str], chosen: Lock) -> dict[str, list[Demand]]:
    """For each plugin that is needed, what its dependents ask of it."""
    demands: dict[str, list[Demand]] = {name: [] for name in lock.needed(roots, chosen)}
    for name in filter(chosen.__contains__, demands):
        for dependency in chosen[name].requires:
            demands[dependency.name].append(Demand(chosen[name], dependency))
    return demands


def _unmet(version: str, demands: list[Demand]) -> bool:
    ranges = [demand.dependency.range for demand in demands if demand.dependency.range]
    if not ranges:
        return False
    import nodesemver

    is_valid = nodesemver.parse(version, loose=False) is not None
    return not (is_valid and all(len(each) < 256 and nodesemver.satisfies(version, each) for each in ranges))


def _conflict(locked: LockedPlugin, demands: list[Demand]) -> str:
    wanted = " and ".join(
        f"{by.name} needs {brief(dependency.range, 40)}" for by, dependency in demands if dependency.range
    )
    present = (
        f"{'at ' + locked.ref + ' it' if locked.ref else 'its present copy'} is {locked.version or 'without a version'}"
    )
    tags = "" if locked.ref else f", and no tag {locked.name}--vVERSION fits"
    return f"{wanted}, but {present}{tags}. Remove one of them, or choose other versions with --ref."

"""What each command asks for: a new manifest and a new lock, and the plugins whose state is to follow them."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ompbridge.contract.scopes import Scope
from ompbridge.local import places
from ompbridge.local.errors import UserError
from ompbridge.local.files import read_text
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief, suggestion
from ompbridge.plugins import conflicts, direct, lock, manifest, marketplace_registry, provenance, sources, worktrees
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.lock import Lock
from ompbridge.plugins.manifest import Manifest, Requirement
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.resolver import Resolver
from ompbridge.plugins.sources import Source, SourceKind
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import LOCK, MANIFEST_FILE, PluginScope


class ScopeFiles(NamedTuple):
    manifest: Manifest
    lock: Lock


class Resolution(NamedTuple):
    place: PluginScope
    before: ScopeFiles
    after: ScopeFiles
    affected: Collection[str]  # other plugins stay as they are, so that only `sync` acts on a stranger's lock
    forgotten: Collection[str] = ()  # their approvals, options and files go too


class AddOptions(NamedTuple):
    """How `add` was called."""

    ref: str = ""
    harnesses: tuple[str, ...] | None = None
    link: bool = False


def enter(session: PluginSession, place: PluginScope) -> ScopeFiles:
    """From here on, the session works for this scope."""
    session.scope = place
    return read(place)


def read(place: PluginScope) -> ScopeFiles:
    found = ScopeFiles(manifest.load(place), lock.load(place))
    if found.lock and found.manifest.text is None:
        shown = places.shorten(place.folder)
        raise UserError(
            f"{shown} has {LOCK} but no {MANIFEST_FILE}. Restore that, or delete the lock to drop its plugins."
        )
    return found


def add(session: PluginSession, place: PluginScope, words: Sequence[str], wanted: AddOptions) -> Resolution:
    before = enter(session, place)
    found = session.fetcher.each(lambda word: requirement_for(session, place, before.manifest, word, wanted), words)
    new = before.manifest._replace(
        marketplaces=dict(before.manifest.marketplaces), plugins=dict(before.manifest.plugins)
    )
    for name, requirement, origin in found:
        with error_context(name):
            conflicts.refuse_claudes_copy(session.project, place, name, name in before.manifest.plugins)
            if requirement.marketplace:
                new.marketplaces[requirement.marketplace] = origin
            new.plugins[name] = _merged(place, name, new.plugins.get(name), requirement)
            sources.to_table(origin, manifest.project_of(place))  # refuses a folder that teammates would lack
            if place.identity and origin.address.startswith("file:") and name not in before.manifest.plugins:
                fix = "Add it from an address that your team can reach, or at user scope."
                raise UserError(f"{origin.shown} is a path of this machine, so nobody else could sync it. {fix}")
    names = [name for name, _, _ in found]
    before = _with_entries(session, before, names)
    return _resolved(session, place, before, new, names, _not_as_typed(session, place, before.lock, new, names))


def _with_entries(session: PluginSession, files: ScopeFiles, names: Collection[str]) -> ScopeFiles:
    """Looks up the entries that the lock leaves out, for these plugins and what they need."""
    lacking = [files.lock[name] for name in lock.needed(names, files.lock) if name in files.lock]
    lacking = [locked for locked in lacking if locked.missing_entry]
    found = session.fetcher.each(lambda locked: provenance.completed(session, files.manifest, locked), lacking)
    return files._replace(lock=files.lock | {locked.name: locked for locked in found})


def _not_as_typed(
    session: PluginSession, place: PluginScope, locked: Lock, new: Manifest, names: Sequence[str]
) -> list[str]:
    """The blocks, of these plugins and of what they need, that their sources do not give."""
    record = installed_plugins.load(place)
    pending = [name for name in names if name in locked and locked[name].fulfils(new.plugins[name], new)]
    forged = []
    for name in pending:  # it grows on the way. What only a forged block needs is never fetched.
        if not provenance.is_vouched_for(record, locked, name) and provenance.fault(session, new, locked, name):
            forged.append(name)
        else:
            pending += [each.name for each in locked[name].requires if each.name in locked.keys() - pending]
    return forged


def requirement_for(
    session: PluginSession, place: PluginScope, present: Manifest, word: str, wanted: AddOptions
) -> tuple[str, Requirement, Source]:
    """The plugin that a word of the user's names, and where its marketplace or source is."""
    requirement = Requirement(ref=wanted.ref, harnesses=wanted.harnesses)
    with error_context(brief(without_credentials(word), 200)):
        if wanted.link or not sources.is_name(word) or _is_plugin_folder(word, present):
            source = _source(word, wanted)
            name = direct.listing_in(session, source).name
            return name, requirement._replace(source=source._replace(ref=""), ref=source.ref), source
        name, _, marketplace = word.partition("@")
        earlier = present.plugins.get(name)
        if earlier and earlier.source and not marketplace:
            return name, requirement._replace(source=earlier.source), earlier.source
        found = _marketplace(session, place, name, marketplace or (earlier.marketplace if earlier else ""))
        return name, requirement._replace(marketplace=found.name), found.origin


def _is_plugin_folder(word: str, present: Manifest) -> bool:
    """A bare word is a name, unless it is plainly the folder of a plugin."""
    return word not in present.plugins and os.path.isdir(f"{word}/.claude-plugin")


def _source(word: str, wanted: AddOptions) -> Source:
    source = sources.typed(word)
    if wanted.link and source.kind is not SourceKind.FOLDER:
        raise UserError("--link uses a folder in place, and this is none. Name the plugin's folder.")
    return sources.at_ref(source._replace(kind=SourceKind.LINK) if wanted.link else source, wanted.ref)


def _marketplace(
    session: PluginSession, place: PluginScope, name: str, marketplace: str
) -> marketplace_registry.Marketplace:
    candidates = marketplace_registry.every(place)
    if not marketplace:
        return session.marketplaces.having(name, candidates)
    if marketplace not in candidates:
        near = suggestion(marketplace, candidates) or " Add it with: ompbridge marketplace add"
        raise UserError(f"there is no marketplace {marketplace}.{near}")
    return candidates[marketplace]


def _merged(place: PluginScope, name: str, earlier: Requirement | None, requirement: Requirement) -> Requirement:
    """Adding a plugin again takes nothing away."""
    if earlier is None:
        return requirement
    if (earlier.marketplace, earlier.source) != (requirement.marketplace, requirement.source):
        origin = earlier.source.shown if earlier.source else earlier.marketplace
        fix = f"First run: ompbridge remove {name}{place.option}"
        raise UserError(f"you have a plugin of this name from {origin}, and a name loads only once. {fix}")
    harnesses = None
    if earlier.harnesses is not None and requirement.harnesses is not None:
        harnesses = tuple(dict.fromkeys([*earlier.harnesses, *requirement.harnesses]))
    return requirement._replace(ref=requirement.ref or earlier.ref, harnesses=harnesses)


def update(session: PluginSession, place: PluginScope, words: Sequence[str], ref: str) -> Resolution:
    before = enter(session, place)
    names = [_present(session, place, before, word) for word in words] or [*before.manifest.plugins, *before.lock]
    new = before.manifest._replace(plugins=dict(before.manifest.plugins))
    for name in names if ref else ():
        if name not in new.plugins:
            raise UserError(
                f"{name}: it is here only as a dependency. To choose its ref, use: ompbridge add {name} --ref"
            )
        new.plugins[name] = new.plugins[name]._replace(ref="" if ref == "HEAD" else ref)
    session.marketplaces.refreshes = True
    return _resolved(session, place, before, new, names, names)


def sync(session: PluginSession, place: PluginScope) -> Resolution:
    before = enter(session, place)
    before = _with_entries(session, before, before.manifest.plugins)
    resolution = _resolved(session, place, before, before.manifest, list(before.manifest.plugins), ())
    active = installed_plugins.load(place).active.keys()
    in_other_checkouts = worktrees.naming(session.project, place, active - resolution.after.lock.keys())
    return resolution._replace(affected={*resolution.affected, *active} - in_other_checkouts.keys())


def remove(session: PluginSession, place: PluginScope, words: Sequence[str]) -> Resolution:
    before = enter(session, place)
    names = [_present(session, place, before, word) for word in words]
    staying = {name: requirement for name, requirement in before.manifest.plugins.items() if name not in names}
    needed = lock.needed(staying, before.lock | _links(session, place, before.manifest._replace(plugins=staying)))
    for name in filter(needed.__contains__, names):
        dependents = [each for each in needed if each in before.lock and name in lock.needed([each], before.lock)[1:]]
        who = " and ".join(dependents) or "a linked plugin"
        raise UserError(f"{name}: {who} cannot run without it. Remove {who} as well, or keep it.")
    kept = {name: locked for name, locked in before.lock.items() if name in needed}
    new = before.manifest._replace(plugins=staying)
    if place.scope is Scope.PROJECT:  # it has a marketplace only for the sake of its plugins
        unused = {requirement.marketplace for requirement in before.manifest.plugins.values()} - {
            requirement.marketplace for requirement in staying.values()
        }
        new = new._replace(marketplaces={name: each for name, each in new.marketplaces.items() if name not in unused})
    gone = {*names, *(before.lock.keys() - kept.keys())}
    return Resolution(place, before, ScopeFiles(new, kept), gone, gone)


def _links(session: PluginSession, place: PluginScope, requested: Manifest) -> Lock:
    """Only its folder says what a linked plugin depends on."""
    linked = {
        name: requirement
        for name, requirement in requested.plugins.items()
        if requirement.source and requirement.is_link and os.path.isdir(requirement.source.address)
    }
    return {name: Resolver(session, place, requested).pick(name, [], None) for name in linked}


def _present(session: PluginSession, place: PluginScope, files: ScopeFiles, word: str) -> str:
    """The name of a plugin that this scope has."""
    name, _, marketplace = word.partition("@")
    ids = {each.name: each.id for each in installed_plugins.load(place).active.values()}
    ids |= {each.name: each.id for each in files.lock.values()}
    names = {*files.manifest.plugins, *ids, *(read_text(place.unfinished_file) or "").split()}
    if name in names and (not marketplace or ids.get(name, word) == word):
        return name
    advice = conflicts.where_else(session.project, place, name) or suggestion(name, [*names, *ids.values()])
    raise UserError(
        f"{brief(word)}: ompbridge has added no such plugin at {place.scope} scope.{advice or ' See: ompbridge list'}"
    )


def _resolved(
    session: PluginSession,
    place: PluginScope,
    before: ScopeFiles,
    new: Manifest,
    named: Sequence[str],
    renewed: Collection[str],
) -> Resolution:
    """Of the `named` plugins, those that the lock does not fulfil are resolved, and the `renewed` ones in any case."""
    new = new._replace(marketplaces=dict(new.marketplaces))
    stale = set(renewed)
    for name in filter(new.plugins.__contains__, named):
        requirement = new.plugins[name]
        if new.origin_of(requirement) is None:
            with error_context(name):
                new.marketplaces[requirement.marketplace] = _marketplace(
                    session, place, name, requirement.marketplace
                ).origin
        if name not in before.lock or not before.lock[name].fulfils(requirement, new):
            stale.add(name)
    links = _links(
        session,
        place,
        new._replace(plugins={name: requirement for name, requirement in new.plugins.items() if name not in stale}),
    )
    locked = Resolver(session, place, new).resolve(before.lock | links, stale)
    changed = [
        name for name in {*before.lock, *locked} if before.lock.get(name) != locked.get(name) and name not in links
    ]
    return Resolution(place, before, ScopeFiles(new, locked), {*lock.needed(named, locked), *changed})

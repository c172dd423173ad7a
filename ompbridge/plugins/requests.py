"""What each command asks for: a new manifest and a new lock, and the plugins whose state is to follow them."""

import os
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.local import places
from ompbridge.local.errors import UserError
from ompbridge.local.files import read_text
from ompbridge.local.text import brief, suggestion
from ompbridge.plugins import (
    choices,
    conflicts,
    contents,
    data_folders,
    lock,
    manifest,
    provenance,
    worktrees,
)
from ompbridge.plugins.choices import Choosable
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.layouts import LOOKED_FOR
from ompbridge.plugins.lock import Lock
from ompbridge.plugins.manifest import Manifest, Requirement
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.resolver import Resolver
from ompbridge.plugins.wishes import AddOptions, Picker, Wish, Wishes, marketplace_of
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import LOCK, MANIFEST_FILE, OptionValues, PluginScope


class ScopeFiles(NamedTuple):
    manifest: Manifest
    lock: Lock


class Predecessor(NamedTuple):
    """A plugin under another name or manager, whose data, options and switches go to its successor."""

    id: str
    data: str  # its folder
    options: OptionValues
    is_off: bool = False


class Resolution(NamedTuple):
    place: PluginScope
    before: ScopeFiles
    after: ScopeFiles
    affected: Collection[str]  # other plugins stay as they are, so that only `sync` acts on a stranger's lock
    forgotten: Collection[str] = ()  # their approvals, options and files go too
    inherited: Mapping[str, Predecessor] = {}  # by the name of the plugin that takes its place
    renamed: Mapping[str, str] = {}  # the new name for each old one
    failures: Sequence[str] = ()  # of plugins that stay as they are, though they were named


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
    present = enter(session, place)
    return add_wished(session, place, Wishes(session, place, present.manifest, wanted).of(words), wanted.pick_skills)


def add_wished(
    session: PluginSession, place: PluginScope, wishes: Sequence[Wish], pick_skills: Picker | None = None
) -> Resolution:
    before = enter(session, place)
    new = before.manifest._replace(
        marketplaces=dict(before.manifest.marketplaces), plugins=dict(before.manifest.plugins)
    )
    for name, requirement, origin, *_ in wishes:
        with error_context(name):
            conflicts.refuse_claudes_copy(session.project, place, name, name in before.manifest.plugins)
            if requirement.marketplace:
                new.marketplaces[requirement.marketplace] = origin
            new.plugins[name] = _merged(place, name, new.plugins.get(name), requirement)
            if name not in before.manifest.plugins:
                manifest.refuse_if_not_shared(place, origin)
    names = [wish.name for wish in wishes]
    before = _with_entries(session, before, names)
    forged = _not_as_typed(session, place, before.lock, new, names)
    resolution = resolved(session, place, before, new, names, forged)
    _choose(session, resolution, wishes, pick_skills)
    return resolution


def _choose(session: PluginSession, resolution: Resolution, wishes: Sequence[Wish], pick_skills: Picker | None) -> None:
    """Enters each choice in the new manifest. With several plugins, a word has to name a component of only one."""
    requirements = resolution.after.manifest.plugins
    offered: dict[str, list[Choosable]] = {}
    for wish in wishes:
        locked = resolution.after.lock[wish.name]
        is_new = wish.name not in resolution.before.manifest.plugins
        with error_context(wish.name):
            root = session.files_of(locked) if is_new or wish.only else ""
            parts = choices.all_parts(root, locked.entry) if root else None
            if is_new and parts and not (any(parts) or locked.requires or _declares_hooks(root, locked.entry)):
                raise UserError(f"{locked.source.shown} holds nothing to add. ompbridge looked for {LOOKED_FOR}.")
        asks = pick_skills and wish.is_loose and parts and len(parts.skills) > 1
        offered[wish.name] = choices.offered_by(parts, wish.name) if parts and (wish.only or asks) else []
        chosen: list[str] = []
        for word in wish.only:
            chosen += choices.meant_by(word, offered[wish.name])
        if pick_skills and asks and not wish.only:
            chosen = pick_skills(f"Skills of {wish.name}", offered[wish.name])
            chosen = [] if set(chosen) == {each.name for each in offered[wish.name]} else chosen
        if chosen:
            requirement = requirements[wish.name]
            requirements[wish.name] = requirement._replace(only=tuple(sorted({*chosen, *(requirement.only or ())})))
    everything = list(chain.from_iterable(offered.values()))
    for wish in wishes:
        has_any = any(choices.meant_by(word, offered[wish.name]) for word in wish.only)
        for word in wish.only:
            if not (has_any and choices.meant_by(word, everything)):
                source = wish.requirement.source
                named = source.shown if source else f"{wish.name}@{wish.requirement.marketplace}"
                raise UserError(f"{named}: {choices.unknown(word, offered[wish.name])}")


def _declares_hooks(root: str, entry: Json) -> bool:
    held = contents.read(root, entry)
    return bool(held.value("hooks") or held.declared["hooks/hooks.json"])


def switch(session: PluginSession, place: PluginScope, name: str, component: str, is_on: bool) -> Resolution:
    """Changes the choice of a plugin's components. One that wants them all is no choice."""
    before = enter(session, place)
    name = _present(session, place, before, name)
    activation = installed_plugins.load(place).active.get(name)
    if name not in before.manifest.plugins:
        raise UserError(f"{name}: it is here only as a dependency. First run: ompbridge add {name}{place.option}")
    if activation is None or (activation.hash and activation.approval != before.lock[name].approval):
        raise UserError(f"{name}: it waits for your review. First run: ompbridge sync")
    offered = choices.offered_by(choices.all_parts(activation.root, activation.entry), name)
    meant = choices.meant_by(component, offered)
    if not meant:
        raise UserError(f"{name}: {choices.unknown(component, offered)}")
    requirement = before.manifest.plugins[name]
    everything = {each.name for each in offered}
    chosen = everything if requirement.only is None else set(requirement.only)
    chosen = chosen.union(meant) if is_on else chosen.difference(meant)
    requirement = requirement._replace(only=None if chosen >= everything else tuple(sorted(chosen)))
    new = before.manifest._replace(plugins=before.manifest.plugins | {name: requirement})
    return resolved(session, place, _with_entries(session, before, [name]), new, [name], ())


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
    return requirement._replace(ref=requirement.ref or earlier.ref, harnesses=harnesses, only=earlier.only)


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
    renames = _renames(session, new, list(dict.fromkeys(names)))
    trial = _renamed(new, renames)
    names = list(dict.fromkeys(renames.get(name, name) for name in names))
    failures = Resolver(session, place, trial).failures(before.lock, names) if names[1:] else {}
    renames = {old: name for old, name in renames.items() if name not in failures}
    names = [name for name in names if name not in failures]
    resolution = resolved(session, place, before, _renamed(new, renames), names, names)
    record = installed_plugins.load(place)
    inherited = {}
    for old in filter(record.active.__contains__, renames):
        activation = record.active[old]
        inherited[renames[old]] = Predecessor(
            activation.id, data_folders.folder_of(place, old), record.options_of(activation)
        )
    return resolution._replace(
        affected={*resolution.affected, *renames} - failures.keys(),
        inherited=inherited,
        renamed=renames,
        failures=list(failures.values()),
    )


def _renames(session: PluginSession, requested: Manifest, names: Sequence[str]) -> dict[str, str]:
    """The new name of each that its marketplace has renamed."""

    def new_name(name: str) -> str:
        requirement = requested.plugins.get(name)
        origin = requested.marketplaces.get(requirement.marketplace) if requirement else None
        try:
            return session.marketplaces.refresh(origin).successor_of(name) if origin else name
        except (UserError, OSError):  # which is told when the plugin is resolved
            return name

    return {old: new for old, new in zip(names, session.fetcher.each(new_name, names), strict=True) if new != old}


def _renamed(requested: Manifest, renames: Mapping[str, str]) -> Manifest:
    """Where the new name is requested already, the old one only goes."""
    plugins = {name: requirement for name, requirement in requested.plugins.items() if name not in renames}
    for old, new in renames.items():
        plugins.setdefault(new, requested.plugins[old])
    return requested._replace(plugins=plugins)


def sync(session: PluginSession, place: PluginScope) -> Resolution:
    before = enter(session, place)
    before = _with_entries(session, before, before.manifest.plugins)
    resolution = resolved(session, place, before, before.manifest, list(before.manifest.plugins), ())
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


def resolved(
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
                new.marketplaces[requirement.marketplace] = marketplace_of(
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

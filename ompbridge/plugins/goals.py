"""What each command asks for: new wishes and a new lock, and the plugins whose state is to follow them."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ompbridge.contract.scopes import Scope
from ompbridge.discovery import activations
from ompbridge.discovery.activations import LOCK, WISHES, Place
from ompbridge.local import places
from ompbridge.local.errors import Refusal
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief, suggestion
from ompbridge.plugins import direct, known, lock, provenance, rivals, sources, wishes, worktrees
from ompbridge.plugins.fetcher import about
from ompbridge.plugins.lock import Lock
from ompbridge.plugins.resolver import Resolver
from ompbridge.plugins.session import Session
from ompbridge.plugins.sources import Kind, Source
from ompbridge.plugins.wishes import Wish, Wishes


class Files(NamedTuple):
    wishes: Wishes
    lock: Lock


class Goal(NamedTuple):
    place: Place
    before: Files
    after: Files
    focus: Collection[str]  # other plugins stay as they are, so that only `sync` acts on a stranger's lock
    forgotten: Collection[str] = ()  # their approvals, options and files go too


class Wanted(NamedTuple):
    """How `add` was called."""

    ref: str = ""
    harnesses: tuple[str, ...] | None = None
    link: bool = False


def read(place: Place) -> Files:
    found = Files(wishes.load(place), lock.load(place))
    if found.lock and found.wishes.text is None:
        shown = places.shorten(place.folder)
        raise Refusal(f"{shown} has {LOCK} but no {WISHES}. Restore that, or delete the lock to drop its plugins.")
    return found


def add(session: Session, place: Place, words: Sequence[str], wanted: Wanted) -> Goal:
    before = read(place)
    found = session.fetcher.each(lambda word: wish_for(session, place, before.wishes, word, wanted), words)
    new = before.wishes._replace(marketplaces=dict(before.wishes.marketplaces), plugins=dict(before.wishes.plugins))
    for name, wish, origin in found:
        with about(name):
            rivals.refuse_claudes_copy(session.project, place, name, name in before.wishes.plugins)
            if wish.marketplace:
                new.marketplaces[wish.marketplace] = origin
            new.plugins[name] = _merged(place, name, new.plugins.get(name), wish)
            sources.to_table(origin, wishes.project_of(place))  # refuses a folder that teammates would lack
    names = [name for name, _, _ in found]
    before = _with_entries(session, before, names)
    return _resolved(session, place, before, new, names, _not_as_typed(session, place, before.lock, new, names))


def _with_entries(session: Session, files: Files, names: Collection[str]) -> Files:
    """Looks up the entries that the lock leaves out, for these plugins and what they need."""
    lacking = [files.lock[name] for name in lock.needed(names, files.lock) if name in files.lock]
    lacking = [locked for locked in lacking if locked.missing_entry]
    found = session.fetcher.each(lambda locked: provenance.completed(session, files.wishes, locked), lacking)
    return files._replace(lock=files.lock | {locked.name: locked for locked in found})


def _not_as_typed(session: Session, place: Place, locked: Lock, new: Wishes, names: Sequence[str]) -> list[str]:
    """The blocks, of these plugins and of what they need, that their sources do not give."""
    record = activations.load(place)
    pending = [name for name in names if name in locked and locked[name].fulfils(new.plugins[name], new)]
    forged = []
    for name in pending:  # it grows on the way. What only a forged block needs is never fetched.
        if not provenance.is_vouched_for(record, locked, name) and provenance.fault(session, new, locked, name):
            forged.append(name)
        else:
            pending += [each.name for each in locked[name].requires if each.name in locked.keys() - pending]
    return forged


def wish_for(session: Session, place: Place, present: Wishes, word: str, wanted: Wanted) -> tuple[str, Wish, Source]:
    """The plugin that a word of the user's names, and where its marketplace or source is."""
    wish = Wish(ref=wanted.ref, harnesses=wanted.harnesses)
    with about(brief(without_credentials(word), 200)):
        if wanted.link or not sources.is_name(word) or _is_plugin_folder(word, present):
            source = _source(word, wanted)
            name = direct.listing_in(session, source).name
            return name, wish._replace(source=source._replace(ref=""), ref=source.ref), source
        name, _, marketplace = word.partition("@")
        earlier = present.plugins.get(name)
        if earlier and earlier.source and not marketplace:
            return name, wish._replace(source=earlier.source), earlier.source
        found = _marketplace(session, place, name, marketplace or (earlier.marketplace if earlier else ""))
        return name, wish._replace(marketplace=found.name), found.origin


def _is_plugin_folder(word: str, present: Wishes) -> bool:
    """A bare word is a name, unless it is plainly the folder of a plugin."""
    return word not in present.plugins and os.path.isdir(f"{word}/.claude-plugin")


def _source(word: str, wanted: Wanted) -> Source:
    source = sources.typed(word)
    if wanted.link and source.kind is not Kind.FOLDER:
        raise Refusal("--link uses a folder in place, and this is none. Name the plugin's folder.")
    return sources.at_ref(source._replace(kind=Kind.LINK) if wanted.link else source, wanted.ref)


def _marketplace(session: Session, place: Place, name: str, marketplace: str) -> known.Known:
    candidates = known.every(place)
    if not marketplace:
        return session.marketplaces.having(name, candidates)
    if marketplace not in candidates:
        near = suggestion(marketplace, candidates) or " Add it with: ompbridge marketplace add"
        raise Refusal(f"there is no marketplace {marketplace}.{near}")
    return candidates[marketplace]


def _merged(place: Place, name: str, earlier: Wish | None, wish: Wish) -> Wish:
    """Adding a plugin again takes nothing away."""
    if earlier is None:
        return wish
    if (earlier.marketplace, earlier.source) != (wish.marketplace, wish.source):
        origin = earlier.source.shown if earlier.source else earlier.marketplace
        fix = f"First run: ompbridge remove {name}{place.option}"
        raise Refusal(f"you have a plugin of this name from {origin}, and a name loads only once. {fix}")
    harnesses = None
    if earlier.harnesses is not None and wish.harnesses is not None:
        harnesses = tuple(dict.fromkeys([*earlier.harnesses, *wish.harnesses]))
    return wish._replace(ref=wish.ref or earlier.ref, harnesses=harnesses)


def update(session: Session, place: Place, words: Sequence[str], ref: str) -> Goal:
    before = read(place)
    names = [_present(session, place, before, word) for word in words] or [*before.wishes.plugins, *before.lock]
    new = before.wishes._replace(plugins=dict(before.wishes.plugins))
    for name in names if ref else ():
        if name not in new.plugins:
            raise Refusal(
                f"{name}: it is here only as a dependency. To choose its ref, use: ompbridge add {name} --ref"
            )
        new.plugins[name] = new.plugins[name]._replace(ref="" if ref == "HEAD" else ref)
    session.marketplaces.refreshes = True
    return _resolved(session, place, before, new, names, names)


def sync(session: Session, place: Place) -> Goal:
    before = read(place)
    before = _with_entries(session, before, before.wishes.plugins)
    goal = _resolved(session, place, before, before.wishes, list(before.wishes.plugins), ())
    active = activations.load(place).active.keys()
    in_other_checkouts = worktrees.naming(session.project, place, active - goal.after.lock.keys())
    return goal._replace(focus={*goal.focus, *active} - in_other_checkouts.keys())


def remove(session: Session, place: Place, words: Sequence[str]) -> Goal:
    before = read(place)
    names = [_present(session, place, before, word) for word in words]
    staying = {name: wish for name, wish in before.wishes.plugins.items() if name not in names}
    needed = lock.needed(staying, before.lock | _links(session, place, before.wishes._replace(plugins=staying)))
    for name in filter(needed.__contains__, names):
        dependents = [each for each in needed if each in before.lock and name in lock.needed([each], before.lock)[1:]]
        who = " and ".join(dependents) or "a linked plugin"
        raise Refusal(f"{name}: {who} cannot run without it. Remove {who} as well, or keep it.")
    kept = {name: locked for name, locked in before.lock.items() if name in needed}
    new = before.wishes._replace(plugins=staying)
    if place.scope is Scope.PROJECT:  # it has a marketplace only for the sake of its plugins
        unused = {wish.marketplace for wish in before.wishes.plugins.values()} - {
            wish.marketplace for wish in staying.values()
        }
        new = new._replace(marketplaces={name: each for name, each in new.marketplaces.items() if name not in unused})
    gone = {*names, *(before.lock.keys() - kept.keys())}
    return Goal(place, before, Files(new, kept), gone, gone)


def _links(session: Session, place: Place, wished: Wishes) -> Lock:
    """Only its folder says what a linked plugin depends on."""
    linked = {
        name: wish
        for name, wish in wished.plugins.items()
        if wish.source and wish.is_link and os.path.isdir(wish.source.address)
    }
    return {name: Resolver(session, place, wished).pick(name, [], None) for name in linked}


def _present(session: Session, place: Place, files: Files, word: str) -> str:
    """The name of a plugin that this scope has."""
    name, _, marketplace = word.partition("@")
    ids = {each.name: each.id for each in activations.load(place).active.values()}
    ids |= {each.name: each.id for each in files.lock.values()}
    names = {*files.wishes.plugins, *ids}
    if name in names and (not marketplace or ids.get(name, word) == word):
        return name
    advice = rivals.where_else(session.project, place, name) or suggestion(name, [*names, *ids.values()])
    raise Refusal(
        f"{brief(word)}: ompbridge has added no such plugin at {place.scope} scope.{advice or ' See: ompbridge list'}"
    )


def _resolved(
    session: Session, place: Place, before: Files, new: Wishes, named: Sequence[str], renewed: Collection[str]
) -> Goal:
    """Of the `named` plugins, those that the lock does not fulfil are resolved, and the `renewed` ones in any case."""
    new = new._replace(marketplaces=dict(new.marketplaces))
    stale = set(renewed)
    for name in filter(new.plugins.__contains__, named):
        wish = new.plugins[name]
        if new.origin_of(wish) is None:
            with about(name):
                new.marketplaces[wish.marketplace] = _marketplace(session, place, name, wish.marketplace).origin
        if name not in before.lock or not before.lock[name].fulfils(wish, new):
            stale.add(name)
    links = _links(
        session, place, new._replace(plugins={name: wish for name, wish in new.plugins.items() if name not in stale})
    )
    locked = Resolver(session, place, new).resolve(before.lock | links, stale)
    changed = [
        name for name in {*before.lock, *locked} if before.lock.get(name) != locked.get(name) and name not in links
    ]
    return Goal(place, before, Files(new, locked), {*lock.needed(named, locked), *changed})

"""From a word that a user gives to `add` to the plugins that it names."""

import os
import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ompbridge.discovery import costs
from ompbridge.local.errors import UserError
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief, suggestion
from ompbridge.plugins import choices, direct, marketplace_registry, official, sources
from ompbridge.plugins.catalog import Catalog
from ompbridge.plugins.choices import Choosable
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.fetch.git import NoSuchRef
from ompbridge.plugins.manifest import Manifest, Requirement
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.sources import Source, SourceKind
from ompbridge.state.installed_plugins import PluginScope

# Given a question and what there is, it returns the names that the user has picked.
Picker = Callable[[str, Sequence[Choosable]], list[str]]


class AddOptions(NamedTuple):
    """How `add` was called."""

    ref: str = ""
    harnesses: tuple[str, ...] | None = None
    link: bool = False
    only: tuple[str, ...] = ()
    name: str = ""
    pick_plugins: Picker | None = None
    pick_skills: Picker | None = None


class Wish(NamedTuple):
    name: str
    requirement: Requirement
    origin: Source  # its marketplace's source, or its own
    only: tuple[str, ...] = ()  # words that may name its components
    is_loose: bool = False  # it has no manifest and no entry, so nobody has chosen what belongs together


class SeveralPlugins(UserError):
    """A marketplace was named, and none of its plugins."""

    def __init__(self, word: str, offered: list[Choosable]) -> None:
        example = f"ompbridge add {shlex.quote(without_credentials(word))} --only NAME"
        super().__init__(f"{_shown(word)}: it is a marketplace of {len(offered)} plugins. To add one: {example}")
        self.offered = offered


class _Word(NamedTuple):
    word: str
    source: Source | None  # None for a name
    only: tuple[str, ...] = ()  # what it says after an `@` that is no ref


def _shown(word: str) -> str:
    return brief(without_credentials(word), 200)


class Wishes:
    def __init__(self, session: PluginSession, place: PluginScope, present: Manifest, wanted: AddOptions) -> None:
        self.session = session
        self.place = place
        self.present = present
        self.wanted = wanted
        self.blank = Requirement(ref=wanted.ref, harnesses=wanted.harnesses)
        self._taken = {name: each.source for name, each in present.plugins.items()}

    def of(self, words: Sequence[str]) -> list[Wish]:
        """Sources are fetched side by side, and questions come one by one."""
        found = []
        for typed in self.session.fetcher.each(self._fetched, words):
            found += self._of_source(typed, typed.source) if typed.source else [self._of_name(typed.word)]
        return found

    def _fetched(self, word: str) -> _Word:
        is_a_folder = word not in self.present.plugins and os.path.isdir(f"{word}/.claude-plugin")
        is_a_file = word.endswith(".md") and os.path.isfile(word)
        if sources.is_name(word) and not (self.wanted.link or is_a_folder or is_a_file):
            return _Word(word, None)
        with error_context(_shown(word)):
            source = sources.typed(word)
            if self.wanted.link and (source.kind is not SourceKind.FOLDER or source.path):
                raise UserError("--link uses a folder in place, and this is none. Name the plugin's folder.")
            source = source._replace(kind=SourceKind.LINK) if self.wanted.link else source
            names_a_part = "#" not in word and not source.path and word.endswith(f"@{source.ref}")
            if names_a_part and self.wanted.ref:
                return _Word(word, self._at_hand(source._replace(ref="")), (source.ref,))
            try:
                return _Word(word, self._at_hand(source))
            except NoSuchRef:
                if not names_a_part:
                    raise
                return _Word(word, self._at_hand(source._replace(ref="")), (source.ref,))

    def _at_hand(self, source: Source) -> Source:
        source = sources.at_ref(source, self.wanted.ref)
        self.session.marketplaces.refuse_if_forbidden(source)
        if self.session.marketplaces.fetch(source) is None:
            self.session.fetcher.fetch(source)
        return source

    def _of_name(self, word: str) -> Wish:
        name, _, marketplace = word.partition("@")
        earlier = self.present.plugins.get(name)
        with error_context(_shown(word)):
            if self.wanted.name:
                raise UserError("a plugin of a marketplace keeps the name of its entry. Leave --name out.")
            if earlier and earlier.source and not marketplace:
                return Wish(name, self.blank._replace(source=earlier.source), earlier.source, self.wanted.only)
            found = marketplace_of(
                self.session, self.place, name, marketplace or (earlier.marketplace if earlier else "")
            )
        return Wish(name, self.blank._replace(marketplace=found.name), found.origin, self.wanted.only)

    def _of_source(self, typed: _Word, source: Source) -> list[Wish]:
        only = (*self.wanted.only, *typed.only)
        with error_context(_shown(typed.word)):
            catalogue = self.session.marketplaces.fetch(source)
            entries = catalogue.entries() if catalogue else {}
            if catalogue is None or source.kind is SourceKind.LINK:
                return [self._direct(source, only)]
            is_listed = direct.stands_for_its_entries(self.session, source, catalogue)
            if not is_listed and (len(entries) < 2 or entries.keys().isdisjoint(only)):
                return [self._direct(source, only)]
            own = direct.own_entry(self.session, source, catalogue)
            if len(entries) == 1 and not direct.has_a_manifest(self.session, source):
                return [self._direct(source, tuple(word for word in only if word not in entries))]
            if only and not (own and entries.keys().isdisjoint(only)):
                return self._having(catalogue, only)
            if own:
                return [self._listed(catalogue, own, only)]
            if not entries:
                raise UserError("its catalogue lists no plugin. Check the address.")
            offered = [self._as_offered(catalogue, name, bool(self.wanted.pick_plugins)) for name in entries]
        if self.wanted.pick_plugins is None:
            raise SeveralPlugins(typed.word, offered)
        picked = self.wanted.pick_plugins(f"Plugins of {catalogue.name}", offered)
        with error_context(_shown(typed.word)):
            return [self._listed(catalogue, name) for name in picked]

    def _direct(self, source: Source, only: tuple[str, ...]) -> Wish:
        own = source._replace(ref="")
        known = [name for name, each in self._taken.items() if each == own]
        is_loose = not direct.has_a_name(self.session, source)
        name = self.wanted.name and sources.checked_name(self.wanted.name)
        if is_loose and not name:
            default = direct.default_name(source)
            name = known[0] if known else direct.name_with_owner(source) if default in self._taken else default
        name = direct.listing_in(self.session, source, name).name
        self._taken.setdefault(name, own)
        return Wish(name, self.blank._replace(source=own, ref=source.ref), source, only, is_loose and not known)

    def _listed(self, catalogue: Catalog, name: str, only: Sequence[str] = ()) -> Wish:
        """Its marketplace is added with it."""
        if self.wanted.name:
            raise UserError("a plugin of a marketplace keeps the name of its entry. Leave --name out.")
        marketplace_registry.refuse_name(catalogue, self.present.marketplaces)
        ref = catalogue.origin.ref
        known = self.present.marketplaces.get(catalogue.name)
        origin = known or (catalogue.origin._replace(ref="") if sources.is_range(ref) else catalogue.origin)
        self.session.marketplaces.refresh(origin)
        requirement = self.blank._replace(marketplace=catalogue.name, ref="" if ref == origin.ref else ref)
        return Wish(sources.checked_name(name), requirement, origin, tuple(only))

    def _having(self, catalogue: Catalog, only: Sequence[str]) -> list[Wish]:
        """A word names a plugin, or else a component of one that lies in the same repository."""
        entries = catalogue.entries()
        found: dict[str, list[str]] = {word: [] for word in only if word in entries}
        whole = set(found)
        others = [word for word in only if word not in entries]
        held = {name: self._components(catalogue, name) for name in (entries if others else ())}
        for word in others:
            having = [name for name, offered in held.items() if choices.meant_by(word, offered)]
            having = [name for name in having if name in whole or name in self.present.plugins] or having
            if not having:
                everything = [Choosable(None, name) for name in entries]
                for offered in held.values():
                    everything += offered
                raise choices.unknown(word, everything, "plugin, skill, command, agent or server")
            if having[1:]:
                plugins = brief(", ".join(having), 200)
                raise UserError(f"{word} is in several plugins: {plugins}. Name one of them with another --only.")
            found.setdefault(having[0], []).append(word)
        return [self._listed(catalogue, name, words) for name, words in found.items()]

    def _components(self, catalogue: Catalog, name: str) -> list[Choosable]:
        """None for a plugin that lies elsewhere, or that is faulty."""
        entry = catalogue.entries()[name]
        try:
            if isinstance(entry.get("source"), dict):
                return []
            root = self.session.stage(sources.checked_name(name), catalogue.source_of(entry), entry).root
        except UserError:
            return []
        return choices.offered_by(choices.all_parts(root, entry), name)

    def _as_offered(self, catalogue: Catalog, name: str, with_cost: bool) -> Choosable:
        priced = [each.cost for each in (self._components(catalogue, name) if with_cost else ()) if each.cost]
        cost = costs.total(priced) if priced else None
        return Choosable(None, name, str(catalogue.entries()[name].get("description") or ""), cost)


def marketplace_of(
    session: PluginSession, place: PluginScope, name: str, marketplace: str
) -> marketplace_registry.Marketplace:
    """That of a plugin, by its name or else as the one that lists the plugin."""
    candidates = marketplace_registry.every(place)
    if not marketplace:
        return session.marketplaces.having(name, candidates)
    if marketplace in candidates:
        return candidates[marketplace]
    known = official.BY_NAME.get(marketplace)
    command = official.command_for({marketplace: known}) if known else "ompbridge marketplace add"
    advice = ("" if known else suggestion(marketplace, candidates)) or f" Add it with: {command}"
    raise UserError(f"there is no marketplace {marketplace}.{advice}")

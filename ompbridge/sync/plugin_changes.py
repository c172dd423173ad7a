"""What becomes of each plugin of a request, and of the record of its scope."""

import time
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ompbridge.discovery import component_files
from ompbridge.harnesses import registry
from ompbridge.local.errors import UserError
from ompbridge.local.harness_tables import all_names
from ompbridge.local.project import Project
from ompbridge.plugins import choices, contents, lock, options, packages, provenance, store
from ompbridge.plugins.contents import Contents
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.plugins.options import Option
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.requests import Resolution
from ompbridge.plugins.sources import SourceKind
from ompbridge.state.installed_plugins import CLAUDE, InstalledPlugin, PluginRecord, with_texts
from ompbridge.sync import bridge_target, claude_target

RETIRED_DAYS = 14  # for which a replaced version stays, as in Claude Code


class PlanOptions(NamedTuple):
    harnesses: Collection[str] = ()  # named by the user, so they count even if they are not on PATH
    only_named: bool = False
    sets_up: bool = True  # also for a plugin that is active already
    options: Mapping[str, Mapping[str, str]] = {}  # by plugin, or under "" for any that has the key
    left_out: Collection[str] = ()  # harnesses that the user has not agreed to connect

    def available(self, project: Project) -> list[str]:
        """One that takes components only is never looked for, and stays once it has been named."""
        found = []
        for harness in registry.every(self.harnesses):
            is_there = (
                bridge_target.of_harness(harness, project) if not harness.spec.events else harness.program(project)
            )
            if harness.name in self.harnesses or (is_there and not self.only_named):
                found.append(harness.name)
        has_claude = CLAUDE in self.harnesses or (not self.only_named and project.find_program(CLAUDE))
        return [name for name in [*found, *([CLAUDE] if has_claude else ())] if name not in self.left_out]


class PluginChange(NamedTuple):
    """One plugin that a command affects. It may also stay as it is."""

    name: str
    old: InstalledPlugin | None
    new: InstalledPlugin | None = None
    locked: LockedPlugin | None = None
    files: str = ""  # where its files are now
    contents: Contents | None = None  # read only where something may change
    is_approved: bool = True
    needs_packages: bool = False
    doubt: str = ""  # what its block in the lock says that its source does not

    @property
    def is_staged(self) -> bool:
        return self.new is not None and self.files != self.new.root

    def options(self) -> dict[str, Option]:
        return options.declared(self.contents) if self.contents else {}


class Planner:
    def __init__(
        self, session: PluginSession, resolution: Resolution, chosen: PlanOptions, before: PluginRecord
    ) -> None:
        self.session = session
        self.resolution = resolution
        self.choices = chosen
        self.before = before
        self.available = chosen.available(session.project)
        self.requested_for: dict[str, list[tuple[str, ...] | None]] = {}  # a dependency goes wherever a dependent does
        for name, requirement in resolution.after.manifest.plugins.items():
            for needed in lock.needed([name], resolution.after.lock):
                self.requested_for.setdefault(needed, []).append(requirement.harnesses)

    def change(self, name: str) -> PluginChange:
        old = self.before.active.get(name)
        locked = self.resolution.after.lock.get(name)
        if locked is None:
            return PluginChange(name, old)
        if locked.missing_entry:
            locked = provenance.completed(self.session, self.resolution.after.manifest, locked)
        with error_context(name):
            same = old if old and old.approval == locked.approval else None
            if same is None:
                self._hold_to_lists(locked)
            doubt = self._doubt(locked)  # first, since only a catalogue may have the credentials for its files
            root = self.session.files_of(locked)
            held = None
            if same is None or self.choices.options or not locked.hash:
                held = contents.read(root, locked.entry)
                same = _activation(locked, held)
            new = self._as_chosen(self._placed(same, locked, old), root, is_read=held is not None)
            is_approved = self.before.approves(name, locked.approval)
            is_partly_reviewed = is_approved and locked.hash and not self.before.has_shown_texts(name, locked.approval)
            if is_partly_reviewed and choices.all_parts(root, locked.entry).has_later_kinds():
                is_approved, held = False, held or contents.read(root, locked.entry)
        return PluginChange(name, old, new, locked, root, held, is_approved, packages.are_due(new, root), doubt)

    def _doubt(self, locked: LockedPlugin) -> str:
        after = self.resolution.after
        is_as_read = self.resolution.before.lock.get(locked.name) == locked  # otherwise it has just been resolved
        if not is_as_read or provenance.is_vouched_for(self.before, after.lock, locked.name):
            return ""
        try:
            return provenance.fault(self.session, after.manifest, after.lock, locked.name)
        except UserError:
            return f"{locked.origin.shown} could not be read, so its block in the lock was not checked against that"

    def _hold_to_lists(self, locked: LockedPlugin) -> None:
        """A lock could name an allowed marketplace beside any source at all."""
        marketplaces = self.session.marketplaces
        marketplaces.refuse_if_forbidden(locked.listed_at)
        if not self.session.lists.binds or locked.is_in_origin:
            return
        catalogue = marketplaces.catalogue(locked.marketplace, locked.origin, locked.name)
        if (
            locked.origin.kind is not SourceKind.LINK
            and catalogue.source_of(catalogue.entry(locked.name)).address != locked.source.address
        ):
            raise UserError(
                f"{locked.marketplace} does not list it from {locked.source.shown}. "
                f"Run: ompbridge update {locked.name}{self.resolution.place.option}"
            )

    def _placed(
        self, activation: InstalledPlugin, locked: LockedPlugin, old: InstalledPlugin | None
    ) -> InstalledPlugin:
        origin = locked.listed_at.as_claude()
        new = activation._replace(
            marketplace=locked.marketplace, origin=origin, pin=locked.pin, harnesses=self._harnesses(locked.name, old)
        )
        is_offered = CLAUDE in self.available and (self.choices.sets_up or not old)
        is_offered &= not claude_target.has_tracked_switches(self.resolution.place)
        return new._replace(in_claude=claude_target.takes(new, old, is_offered, self.session.lists))

    def _as_chosen(self, activation: InstalledPlugin, root: str, is_read: bool) -> InstalledPlugin:
        requirement = self.resolution.after.manifest.plugins.get(activation.name)
        only = None if requirement is None or requirement.only is None else list(requirement.only)
        if only == activation.only and (only is None or not is_read):
            return activation
        left_out = component_files.unpicked_skills(root, activation.entry)
        left_out += choices.files_left_out(choices.all_parts(root, activation.entry), root, only)
        return activation._replace(only=only, left_out=left_out)

    def _harnesses(self, name: str, old: InstalledPlugin | None) -> Sequence[str] | None:
        if old and not self.choices.sets_up:
            return old.harnesses
        every = {*all_names(), CLAUDE}
        chosen = set().union(*(every if each is None else each for each in self.requested_for.get(name, [None])))
        if self.choices.only_named:
            chosen &= {each for each in every if each in self.choices.harnesses or (old and old.serves(each))}
        return None if chosen == every else sorted(chosen)


def _activation(locked: LockedPlugin, held: Contents) -> InstalledPlugin:
    root = store.root_of(locked.name, locked.hash) if locked.hash else locked.source.address
    return InstalledPlugin(
        locked.name,
        locked.marketplace,
        root,
        locked.hash,
        locked.entry,
        {},
        held.version or locked.version,
        declared=held.declared if locked.hash else {},
        left_out=component_files.unpicked_skills(held.root, locked.entry),
    )


def next_record(
    before: PluginRecord, resolution: Resolution, changes: list[PluginChange], chosen: PlanOptions
) -> PluginRecord:
    active, values = dict(before.active), dict(before.options)
    approved = {name: known for name, known in before.approved.items() if name not in resolution.forgotten}
    retired = [each for each in before.retired if time.time() - each.retired_at < RETIRED_DAYS * 86400]
    for change in changes:
        old, new = change.old, change.new
        if old and not (new and new.approval == old.approval):
            retired.append(old._replace(retired_at=time.time()))
        if new is None:
            active.pop(change.name, None)
            continue
        active[new.name] = new
        given_to = [new.approval, *([] if change.is_approved else [with_texts(new.approval)])]
        approved[new.name] = list(dict.fromkeys([*approved.get(new.name, ()), *given_to]))
        known = before.options_of(new)
        if new.name in resolution.inherited and not any(known):
            known = values[new.options_key] = resolution.inherited[new.name].options
        if old and old.in_claude and old.options_key == new.options_key:
            known = known._replace(
                plain=known.plain | claude_target.changed_options(resolution.place, old, known.plain)
            )
            values[new.options_key] = known
        if change.contents:
            given = {**chosen.options.get("", {}), **chosen.options.get(new.name, {})}
            with error_context(new.name):
                values[new.options_key] = options.settled(change.options(), known, given)
    current = {each.approval for each in active.values()}
    retired = [each for each in retired if each.name in approved and each.approval not in current]
    values = {key: each for key, each in values.items() if any(each) and key.partition("@")[0] in approved}
    return before._replace(
        active=dict(sorted(active.items())), retired=retired, approved=approved, options=values, damage=""
    )

"""For a harness that takes parts only from files: writes those, tracks them, and takes them back."""

import glob
import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry, written
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.component_writer import ComponentScope, Layout
from ompbridge.harnesses.interface import Presence, Unwritable
from ompbridge.local import files, places, snapshot
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest
from ompbridge.state import consent
from ompbridge.sync import file_changes, generated_record
from ompbridge.sync.bridge_target import SCOPES, BridgeTarget
from ompbridge.sync.file_changes import CannotWrite, FileChange
from ompbridge.sync.generated_record import GeneratedRecord
from ompbridge.sync.outlook import PRESENT, Outlook
from ompbridge.trust import setup


class ComponentTarget:
    """One harness at one scope, and what it is to have there. It stands for the files as they are when it is asked."""

    def __init__(self, harness: Harness, site: ComponentScope, layout: Layout) -> None:
        self.harness = harness
        self.site = site
        self.layout = layout
        self.record_file = os.path.join(written.records_dir(harness.spec), f"{site.name}.json")
        self._seen: dict[str, dict[str, str]] = {}  # the hashes of the paths that were looked at

    @cached_property
    def _record(self) -> GeneratedRecord:
        return generated_record.load(self.record_file)

    @cached_property
    def _wanted(self) -> dict[str, str]:
        return {path: digest(content)[:24] for path, content in self.layout.owned.items()}

    @cached_property
    def _writable(self) -> dict[str, str]:
        """The wanted paths, without those at which the user has something."""
        recorded = self._record.paths
        return {path: mark for path, mark in self._wanted.items() if path in recorded or not self._is_the_users(path)}

    def _is_the_users(self, path: str) -> bool:
        """For a path that is not in the record. Nothing is lost where it holds just what would be written."""
        if os.path.islink(path):
            return True
        return os.path.lexists(path) and not file_changes.holds(path, self.layout.owned[path])

    @cached_property
    def _config(self) -> tuple[dict[str, str], list[str]]:
        """The new text of each of the harness's own files that has to change, and the switches that are then ours."""
        changed: dict[str, str] = {}
        switched_off: list[str] = []
        if not (self.layout.owned or self.layout.off or os.path.exists(self.record_file)):
            return changed, switched_off
        ours = self.layout.off if self._record.switched_off is None else self._record.switched_off
        for path, edit in self.layout.edits.items():
            try:
                text = files.read_bytes(path).decode() if os.path.exists(path) else ""
                edited = edit(text, ours)
            except Unwritable as error:
                raise UserError(f"{places.shorten(path)} {error}") from None
            except ValueError as error:
                cause = f"it cannot be edited ({error})"
                raise UserError(f"{places.shorten(path)} was left alone, since {cause}. Correct it.") from None
            switched_off += edited.switched_off
            if edited.text != text:
                changed[path] = edited.text
        return changed, switched_off

    @cached_property
    def damaged(self) -> dict[str, list[str]]:
        """The recorded paths that are not as they were written, each with the files that were edited or added."""
        found = {}
        for path, mark in self._record.paths.items():
            recorded = self._record.contents.get(path)
            is_current = mark == self._wanted.get(path)
            if recorded is None and not is_current:
                continue
            present = self._seen[path] = generated_record.hashes(path)
            if present != recorded and not (path in self._wanted and file_changes.holds(path, self.layout.owned[path])):
                found[path] = [path + name for name in present if present[name] != (recorded or {}).get(name)]
        return found

    def is_due(self, thorough: bool = True) -> bool:
        """Only a `thorough` look reads the generated files."""
        try:
            if self._wanted != self._record.paths or not all(map(os.path.exists, self._wanted)) or self._config[0]:
                return True
            if not thorough:
                return False
            is_left_over = not (self._wanted or self.layout.off) and os.path.exists(self.record_file)
            return self._record.switched_off is None or is_left_over or bool(self.damaged)
        except UserError:
            return True

    def _stale(self) -> list[str]:
        recorded = self._record.paths
        return [
            path
            for path, mark in self._writable.items()
            if recorded.get(path) != mark or path in self.damaged or not os.path.exists(path)
        ]

    def changes(self) -> list[FileChange]:
        """The harness's config comes before the folders, since it may confine one to a project."""
        gone = [path for path in self._record.paths if path not in self._writable]
        stale = self._stale()
        edited = self._config[0]
        for path in (*stale, *edited, *self._record.paths):
            self._refuse_a_way_out(path)
        kept = (self.site.project, places.home())
        edits = []
        for path, text in edited.items():
            is_emptied = not text.strip("\ufeff \t\r\n") and not os.path.islink(path)
            edits.append(file_changes.edit(path, None if is_emptied else text.encode(), prune_until=kept))
        created = [path for path in edited if not os.path.exists(path)]
        emptied = [change.path for change in edits if change.content is None]
        emptied += [path for path in self.layout.edits if not os.path.exists(path) and path not in created]

        changes = [FileChange(path, None, prune_until=kept) for path in gone if os.path.lexists(path)]
        changes += self._exclusions(dict.fromkeys([*created, *stale], True) | dict.fromkeys([*gone, *emptied], False))
        changes += edits
        for path in stale:
            content = self.layout.owned[path]
            data = content.encode(errors="replace") if isinstance(content, str) else content
            changes.append(FileChange(path, data, is_generated=True))
        return changes

    def apply(self) -> Iterator[str]:
        """A path or a switch is recorded before it is written. Yields notices."""
        changes, stale, switched_off = self.changes(), self._stale(), self._config[1]
        before = self._record
        yield from self._keep_edits()
        for pattern in {file_changes.staging_pattern(path) for path in before.paths}:
            file_changes.remove_litter(pattern)
        underway = GeneratedRecord(
            project=self.site.project,
            paths=before.paths | dict.fromkeys(stale, ""),
            contents=before.contents,
            switched_off=sorted({*(before.switched_off or ()), *switched_off}),
        )
        generated_record.save(self.record_file, underway)
        file_changes.apply(changes)
        if self._writable or self.layout.off:
            kept = {path: hashes for path, hashes in self._seen.items() if path not in stale}
            contents = {path: kept.get(path) or generated_record.hashes(path) for path in self._writable}
            generated_record.save(
                self.record_file, GeneratedRecord(self.site.project, self._writable, contents, switched_off)
            )
        else:
            os.unlink(self.record_file)
        taken = [path for path in self.layout.owned if path not in self._writable]
        if taken:
            cause = f"ompbridge did not write {', '.join(map(places.shorten, taken))}, so it left that alone"
            raise UserError(f"{cause}, and {self.harness.title} lacks what belongs there. Rename it.")

    def _keep_edits(self) -> Iterator[str]:
        kept = os.path.join(places.state_dir(), "edits", f"{time.strftime('%Y-%m-%d')}-{os.urandom(3).hex()}")
        for path, edited in self.damaged.items():
            folder = f"{kept}/{digest(path)[:8]}"
            for file in edited:
                copy = f"{folder}/{os.path.relpath(file, os.path.dirname(path))}"
                files.private_dir(os.path.dirname(copy))
                shutil.copy(file, copy)
            if edited:
                cause = f"{places.shorten(path)} is generated, and was edited"
                yield f"{cause}. The edit is kept in {places.shorten(folder)}"

    def keep_private(self) -> None:
        """An original may lie in a folder that only its user can enter, so no copy is open to others."""
        for path in self._record.paths:
            with suppress(OSError):
                if not os.path.islink(path) and os.stat(path).st_mode & 0o077:
                    os.chmod(path, 0o700 if os.path.isdir(path) else 0o600)

    def _is_in_project(self, path: str) -> bool:
        return (
            bool(self.site.project)
            and places.within(path, self.site.project)
            and not places.within(path, self.harness.spec.user_dir())
        )

    def _exclusions(self, excluded: dict[str, bool]) -> list[FileChange]:
        top = self.site.project
        relative = {os.path.relpath(path, top): is_on for path, is_on in excluded.items() if self._is_in_project(path)}
        return file_changes.exclusions(top, relative) if relative else []

    def _refuse_a_way_out(self, path: str) -> None:
        if self._is_in_project(path) and not places.within(os.path.realpath(path), self.site.project):
            raise UserError(f"{places.shorten(path)} leads outside the project. Remove the link.")


def has_bridge(harness: Harness, project: Project, scopes: Sequence[Scope] = SCOPES, after: Outlook = PRESENT) -> bool:
    for scope in scopes:
        presence = BridgeTarget(harness, scope, project).presence()
        is_there = presence not in (Presence.ABSENT, Presence.FOREIGN)
        if after.user_bridges.get(harness.name, is_there) if scope is Scope.USER else is_there:
            return True
    return False


def _loaded(harness: Harness, project: Project, scopes: Sequence[Scope], after: Outlook) -> LoadedComponents | None:
    """Commands, programs and an agent's limits need the bridge, so without it nothing is given."""
    if not has_bridge(harness, project, scopes, after):
        return None
    return LoadedComponents(setup.load(project, harness, assumed=after.assumed), after.consent)


def _target(
    harness: Harness, site: ComponentScope, here: LoadedComponents | None, above: LoadedComponents | None = None
) -> ComponentTarget:
    """The user's site has what holds in every folder. The project's has the rest, and switches off what it lacks."""
    wanted, everywhere = (each.bundles() if each else [] for each in (here, above))
    only_here = [bundle for bundle in wanted if bundle not in everywhere]
    off = [bundle for bundle in everywhere if bundle not in wanted]
    layout = harness.component_writer().layout(site, only_here, off)
    if harness.spec.instructions.file or harness.spec.instructions.project_file:
        from ompbridge.sync import instruction_blocks

        layout = instruction_blocks.added_to(layout, harness.spec, site, here, above)
    return ComponentTarget(harness, site, layout)


def _of_this_project(harness: Harness, project: Project, after: Outlook) -> list[ComponentTarget]:
    if not harness.spec.takes_files:
        return []
    everywhere = _loaded(harness, Project.at(places.home()), [Scope.USER], after)
    targets = [_target(harness, ComponentScope(), everywhere)]
    if not project.personal:
        here = _loaded(harness, Project.at(project.root), SCOPES, after)
        targets.append(_target(harness, ComponentScope(project.root), here, everywhere))
    return targets


def _orphans(harness: Harness, project: Project, after: Outlook) -> Iterator[ComponentTarget]:
    """Without a bridge, the files of every other project go too."""
    for name in files.names_in(written.records_dir(harness.spec)):
        folder = files.lenient_json(f"{written.records_dir(harness.spec)}/{name}", generated_record.MAX_BYTES).get(
            "project"
        )
        if not folder or folder == project.root:
            continue
        if not (os.path.isdir(folder) and has_bridge(harness, Project.at(folder), after=after)):
            yield _target(harness, ComponentScope(folder), None)


def of_harness(harness: Harness, project: Project, after: Outlook = PRESENT) -> list[ComponentTarget]:
    return [*_of_this_project(harness, project, after), *_orphans(harness, project, after)]


def is_due(harness: Harness, project: Project) -> bool:
    """Every conversation's start asks, so no generated file is read."""
    if not os.path.isdir(places.plugins_dir()):
        return False
    return snapshot.once(
        (is_due, harness.name, project),
        lambda: any(target.is_due(thorough=False) for target in as_first_seen(harness, project)),
    )


def as_first_seen(harness: Harness, project: Project) -> list[ComponentTarget]:
    """For a command that changes nothing."""
    return snapshot.once((as_first_seen, harness.name, project), lambda: _of_this_project(harness, project, PRESENT))


def files_of(harness: Harness, project: Project) -> list[str]:
    """Those by which `is_due` tells what the harness has."""
    found = [BridgeTarget(harness, scope, project).path for scope in SCOPES if harness.spec.takes_files]
    sites = [ComponentScope(), *([] if project.personal else [ComponentScope(project.root)])]
    for site in sites if harness.spec.takes_files else ():
        target = ComponentTarget(harness, site, harness.component_writer().layout(site, [], []))
        found += [target.record_file, *generated_record.load(target.record_file).paths, *target.layout.edits]
    return found


class Refreshed(NamedTuple):
    harnesses: list[Harness]  # whose files have changed
    notices: list[str]
    unwritten: list[str]  # the titles of those whose files are read-only


def refresh(project: Project, harnesses: Sequence[Harness] = ()) -> Refreshed:
    """A harness that cannot be written to does not keep the others from it."""
    if consent.is_newer():
        return Refreshed([], [f"{places.shorten(places.consent_file())} needs a newer ompbridge. Upgrade it."], [])
    refreshed = Refreshed([], [], [])
    # Those without a bridge come first, since the others leave out the skills that these have in a shared folder.
    ordered = sorted(harnesses or registry.every(), key=lambda each: bool(each.spec.events))
    for harness in ordered if os.path.isdir(places.plugins_dir()) else ():
        if harness.spec.takes_files:
            files.private_dir(os.path.dirname(written.records_dir(harness.spec)))
            with files.locked(os.path.dirname(written.records_dir(harness.spec))):
                _refresh_one(harness, project, refreshed)
    refreshed.harnesses.sort(key=lambda each: each.spec.rank)
    return refreshed


def _refresh_one(harness: Harness, project: Project, refreshed: Refreshed) -> None:
    file_changes.remove_litter(f"{glob.escape(written.records_dir(harness.spec))}/.*.tmp")
    refusals = []
    is_changed = False
    for target in of_harness(harness, project):
        try:
            target.keep_private()
            if target.is_due():
                is_changed |= bool(target.changes())
                refreshed.notices.extend(target.apply())
        except UserError as refusal:
            refusals.append(str(refusal))
            if isinstance(refusal, CannotWrite):
                refreshed.unwritten.append(harness.title)
    snapshot.replace((is_due, harness.name, project), bool(refusals))
    if refusals:
        refreshed.notices.append(f"{harness.title}: {' '.join(dict.fromkeys(refusals))} Then run: ompbridge sync")
    elif is_changed:
        refreshed.harnesses.append(harness)

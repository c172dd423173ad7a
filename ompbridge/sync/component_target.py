"""For a harness that takes parts only from files: writes those, tracks them, and takes them back."""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.components import Bundle
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.component_writer import ComponentScope, Layout
from ompbridge.harnesses.interface import Presence, Unwritable
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest
from ompbridge.sync import file_changes
from ompbridge.sync.bridge_target import SCOPES, BridgeTarget
from ompbridge.sync.file_changes import FileChange
from ompbridge.sync.outlook import PRESENT, Outlook
from ompbridge.trust import setup

VERSION = 1


class ComponentTarget(NamedTuple):
    """One harness at one site, and what it is to have there."""

    harness: Harness
    site: ComponentScope
    layout: Layout

    @property
    def record_file(self) -> str:
        return os.path.join(_records_dir(self.harness), f"{self.site.name}.json")

    def _recorded(self) -> dict[str, str]:
        """The digest of each folder or file that was written."""
        return files.table_at(files.lenient_json(self.record_file), "paths")

    def _wanted(self) -> dict[str, str]:
        return {path: digest(content)[:24] for path, content in self.layout.owned.items()}

    def _edited(self) -> dict[str, str]:
        """The new text of each of the harness's own files that has to change."""
        changed = {}
        for path, edit in (
            self.layout.edits.items()
            if self.layout.owned or self.layout.is_needed or os.path.exists(self.record_file)
            else ()
        ):
            try:
                text = files.read_bytes(path).decode("utf-8-sig") if os.path.exists(path) else ""
                new = edit(text)
            except Unwritable as error:
                raise UserError(f"{places.shorten(path)} {error}") from None
            except ValueError as error:
                raise UserError(
                    f"{places.shorten(path)} was left alone, since it cannot be edited ({error}). Correct it."
                ) from None
            if new != text:
                changed[path] = new
        return changed

    def is_due(self) -> bool:
        wanted = self._wanted()
        try:
            return wanted != self._recorded() or not all(map(os.path.exists, wanted)) or bool(self._edited())
        except UserError:
            return True

    def changes(self) -> list[FileChange]:
        """The harness's config comes before the folders, since it may confine one to a project."""
        recorded, wanted, edited = self._recorded(), self._writable(), self._edited()
        gone = [path for path in recorded if path not in wanted]
        stale = self._stale(wanted)
        for path in (*stale, *edited, *recorded):
            self._refuse_a_way_out(path)
        emptied = [path for path, text in edited.items() if not text.strip() and not os.path.islink(path)]
        created = [path for path in edited if not os.path.exists(path)]

        kept = (self.site.project, places.home())
        changes = [FileChange(path, None, prune_until=kept) for path in (*gone, *emptied) if os.path.lexists(path)]
        changes += self._exclusions(dict.fromkeys([*created, *stale], True) | dict.fromkeys([*gone, *emptied], False))
        for path, text in edited.items():
            if path not in emptied:
                changes.append(FileChange(path, text.encode(), file_changes.SHARED))
        for path in stale:
            content = self.layout.owned[path]
            data = content.encode(errors="replace") if isinstance(content, str) else content
            changes.append(FileChange(path, data, is_generated=True))
        return changes

    def apply(self) -> None:
        """A path is recorded before it is written."""
        changes, wanted = self.changes(), self._writable()
        self._record(self._recorded() | dict.fromkeys(self._stale(wanted), ""))
        file_changes.apply(changes)
        if wanted or self.layout.is_needed:
            self._record(wanted)
        else:
            os.unlink(self.record_file)
        taken = [path for path in self.layout.owned if path not in wanted]
        if taken:
            cause = f"ompbridge did not write {', '.join(map(places.shorten, taken))}, so it left that alone"
            raise UserError(f"{cause}, and {self.harness.title} lacks what belongs there. Rename it.")

    def _writable(self) -> dict[str, str]:
        """The wanted paths, without those at which the user has something."""
        recorded = self._recorded()
        return {path: mark for path, mark in self._wanted().items() if path in recorded or not self._is_the_users(path)}

    def _stale(self, wanted: dict[str, str]) -> list[str]:
        recorded = self._recorded()
        return [path for path in wanted if recorded.get(path) != wanted[path] or not os.path.exists(path)]

    def _is_the_users(self, path: str) -> bool:
        """For a path that is not in the record. Nothing is lost where it holds just what would be written."""
        if os.path.islink(path):
            return True
        return os.path.lexists(path) and not file_changes.holds(path, self.layout.owned[path])

    def keep_private(self) -> None:
        """An original may lie in a folder that only its user can enter, so no copy is open to others."""
        for path in self._recorded():
            with suppress(OSError):
                if not os.path.islink(path) and os.stat(path).st_mode & 0o077:
                    os.chmod(path, 0o700 if os.path.isdir(path) else 0o600)

    def _record(self, paths: dict[str, str]) -> None:
        document = {"version": VERSION, "project": self.site.project, "paths": paths}
        files.write_atomic(self.record_file, json.dumps(document, indent=1).encode(), sync=False)

    def _is_in_project(self, path: str) -> bool:
        return (
            bool(self.site.project)
            and places.within(path, self.site.project)
            and not places.within(path, self.harness.spec.user_dir())
        )

    def _exclusions(self, excluded: dict[str, bool]) -> list[FileChange]:
        top = self.site.project
        relative = {os.path.relpath(path, top): is_on for path, is_on in excluded.items() if self._is_in_project(path)}
        return file_changes.exclusions(Project.at(top).main, relative) if relative else []

    def _refuse_a_way_out(self, path: str) -> None:
        if self._is_in_project(path) and not places.within(os.path.realpath(path), self.site.project):
            raise UserError(f"{places.shorten(path)} leads outside the project. Remove the link.")


def _records_dir(harness: Harness) -> str:
    """By the harness's folder too, which a variable can move."""
    return os.path.join(places.plugins_dir(), "written", f"{harness.name}-{digest(harness.spec.user_dir())[:8]}")


def has_bridge(harness: Harness, project: Project, scopes: Sequence[Scope] = SCOPES, after: Outlook = PRESENT) -> bool:
    for scope in scopes:
        presence = BridgeTarget(harness, scope, project).presence()
        is_there = presence not in (Presence.ABSENT, Presence.FOREIGN)
        if after.user_bridges.get(harness.name, is_there) if scope is Scope.USER else is_there:
            return True
    return False


def _bundles(harness: Harness, project: Project, scopes: Sequence[Scope], after: Outlook) -> list[Bundle]:
    """Commands, programs and an agent's limits need the bridge, so without it nothing is given."""
    if not has_bridge(harness, project, scopes, after):
        return []
    return LoadedComponents(setup.load(project, harness, assumed=after.assumed), after.consent).bundles()


def _of_this_project(harness: Harness, project: Project, after: Outlook) -> list[ComponentTarget]:
    """The user's site has what holds in every folder. The project's has the rest, and switches off what it lacks."""
    if not harness.spec.own_events:
        return []
    writer = harness.component_writer()
    everywhere = _bundles(harness, Project.at(places.home()), [Scope.USER], after)
    targets = [ComponentTarget(harness, ComponentScope(), writer.layout(ComponentScope(), everywhere, []))]
    if not project.personal:
        here = _bundles(harness, Project.at(project.root), SCOPES, after)
        site = ComponentScope(project.root)
        only_here = [bundle for bundle in here if bundle not in everywhere]
        off = [bundle for bundle in everywhere if bundle not in here]
        targets.append(ComponentTarget(harness, site, writer.layout(site, only_here, off)))
    return targets


def _orphans(harness: Harness, project: Project, after: Outlook) -> Iterator[ComponentTarget]:
    """Without a bridge, the files of every other project go too."""
    for name in files.names_in(_records_dir(harness)):
        folder = files.lenient_json(f"{_records_dir(harness)}/{name}").get("project")
        if not folder or folder == project.root:
            continue
        if not (os.path.isdir(folder) and has_bridge(harness, Project.at(folder), after=after)):
            yield ComponentTarget(
                harness, ComponentScope(folder), harness.component_writer().layout(ComponentScope(folder), [], [])
            )


def of_harness(harness: Harness, project: Project, after: Outlook = PRESENT) -> list[ComponentTarget]:
    return [*_of_this_project(harness, project, after), *_orphans(harness, project, after)]


def is_due(harness: Harness, project: Project) -> bool:
    if not os.path.isdir(places.plugins_dir()):
        return False
    return any(target.is_due() for target in _of_this_project(harness, project, PRESENT))


class Refreshed(NamedTuple):
    harnesses: list[Harness]  # whose files have changed
    notices: list[str]


def refresh(project: Project, harnesses: Sequence[Harness] = ()) -> Refreshed:
    """A harness that cannot be written to does not keep the others from it."""
    refreshed = Refreshed([], [])
    if not os.path.isdir(places.plugins_dir()):
        return refreshed
    for harness in harnesses or registry.every():
        refusals = []
        is_changed = False
        for target in of_harness(harness, project):
            try:
                if target.is_due():
                    target.apply()
                    is_changed = True
            except UserError as refusal:
                refusals.append(str(refusal))
            target.keep_private()
        if refusals:
            refreshed.notices.append(f"{' '.join(dict.fromkeys(refusals))} Then run: ompbridge sync")
        elif is_changed:
            refreshed.harnesses.append(harness)
    return refreshed

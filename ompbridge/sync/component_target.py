"""For a harness that takes parts only from files: writes those, tracks them, and takes them back."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ompbridge.carry.carried import Carried
from ompbridge.contract.parts import Bundle
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.carrier import Layout, Site
from ompbridge.harnesses.interface import Presence, Unwritable
from ompbridge.local import files, git_exclude, places
from ompbridge.local.errors import Refusal
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest
from ompbridge.sync import views
from ompbridge.sync.bridge_target import SCOPES, BridgeTarget
from ompbridge.trust import setup

VERSION = 1


class ComponentTarget(NamedTuple):
    """One harness at one site, and what it is to have there."""

    harness: Harness
    site: Site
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
                raise Refusal(f"{places.shorten(path)} {error}") from None
            except ValueError as error:
                raise Refusal(
                    f"{places.shorten(path)} was left alone, since it cannot be edited ({error}). Correct it."
                ) from None
            if new != text:
                changed[path] = new
        return changed

    def is_due(self) -> bool:
        wanted = self._wanted()
        try:
            return wanted != self._recorded() or not all(map(os.path.exists, wanted)) or bool(self._edited())
        except Refusal:
            return True

    def apply(self) -> None:
        """A path is recorded before it is written. The harness's config comes first, as it may confine a folder."""
        recorded, wanted, edited = self._recorded(), self._wanted(), self._edited()
        taken = [path for path in wanted if path not in recorded and self._is_the_users(path)]
        wanted = {path: content for path, content in wanted.items() if path not in taken}
        stale = [path for path in wanted if recorded.get(path) != wanted[path] or not os.path.exists(path)]
        for path in (*stale, *edited, *recorded):
            self._refuse_a_way_out(path)
        self._record(recorded | dict.fromkeys(stale, ""))
        for path in recorded.keys() - wanted.keys():
            _remove(path, self.site)
        for path, text in edited.items():
            self._write_config(path, text)
        for path in stale:
            content = self.layout.owned[path]
            self._exclude(path, True)
            if isinstance(content, str):
                files.write_atomic(path, content.encode(errors="replace"), sync=False)
            else:
                views.write(path, content)
        for path in recorded.keys() - wanted.keys():
            self._exclude(path, False)
        if wanted or self.layout.is_needed:
            self._record(wanted)
        else:
            os.unlink(self.record_file)
        if taken:
            cause = f"ompbridge did not write {', '.join(map(places.shorten, taken))}, so it left that alone"
            raise Refusal(f"{cause}, and {self.harness.title} lacks what belongs there. Rename it.")

    def _is_the_users(self, path: str) -> bool:
        """For a path that is not in the record. Nothing is lost where it holds just what would be written."""
        content = self.layout.owned[path]
        if not os.path.lexists(path) or os.path.islink(path):
            return os.path.islink(path)
        return files.read_text(path) != content if isinstance(content, str) else not views.holds(path, content)

    def keep_private(self) -> None:
        """An original may lie in a folder that only its user can enter, so no copy is open to others."""
        for path in self._recorded():
            with suppress(OSError):
                if not os.path.islink(path) and os.stat(path).st_mode & 0o077:
                    os.chmod(path, 0o700 if os.path.isdir(path) else 0o600)

    def _record(self, paths: dict[str, str]) -> None:
        document = {"version": VERSION, "project": self.site.project, "paths": paths}
        files.write_atomic(self.record_file, json.dumps(document, indent=1).encode(), sync=False)

    def _write_config(self, path: str, text: str) -> None:
        if not os.path.exists(path):
            self._exclude(path, True)
        if text.strip() or os.path.islink(path):
            files.write_atomic(path, text.encode(), 0o644)
        else:
            _remove(path, self.site)
            self._exclude(path, False)

    def _is_in_project(self, path: str) -> bool:
        return (
            bool(self.site.project)
            and places.within(path, self.site.project)
            and not places.within(path, self.harness.description.user_dir())
        )

    def _exclude(self, path: str, excluded: bool) -> None:
        if self._is_in_project(path):
            git_exclude.set_excluded(
                Project.at(self.site.project).main, os.path.relpath(path, self.site.project), excluded
            )

    def _refuse_a_way_out(self, path: str) -> None:
        if self._is_in_project(path) and not places.within(os.path.realpath(path), self.site.project):
            raise Refusal(f"{places.shorten(path)} leads outside the project. Remove the link.")


def _remove(path: str, site: Site) -> None:
    with suppress(FileNotFoundError):
        files.remove(path)
    with suppress(OSError):  # folders stay unless they are empty
        while os.path.dirname(path) not in (site.project, places.home(), "/"):
            path = os.path.dirname(path)
            os.rmdir(path)


def _records_dir(harness: Harness) -> str:
    """By the harness's folder too, which a variable can move."""
    return os.path.join(places.plugins_dir(), "written", f"{harness.name}-{digest(harness.description.user_dir())[:8]}")


def has_bridge(harness: Harness, project: Project, scopes: tuple[Scope, ...] = SCOPES) -> bool:
    return any(
        BridgeTarget(harness, scope, project).presence() not in (Presence.ABSENT, Presence.FOREIGN) for scope in scopes
    )


def _bundles(harness: Harness, project: Project, scopes: tuple[Scope, ...]) -> list[Bundle]:
    """Commands, programs and an agent's limits need the bridge, so without it nothing is given."""
    return Carried(setup.load(project, harness)).bundles() if has_bridge(harness, project, scopes) else []


def plan(harness: Harness, project: Project) -> list[ComponentTarget]:
    """The user's site has what holds in every folder. The project's has the rest, and switches off what it lacks."""
    carrier = harness.carrier() if harness.description.own_events else None
    if carrier is None:
        return []
    everywhere = _bundles(harness, Project.at(places.home()), (Scope.USER,))
    planned = [ComponentTarget(harness, Site(), carrier.layout(Site(), everywhere, []))]
    if not project.personal:
        here = _bundles(harness, Project.at(project.root), SCOPES)
        site = Site(project.root)
        off = [bundle for bundle in everywhere if bundle not in here]
        planned.append(
            ComponentTarget(harness, site, carrier.layout(site, [each for each in here if each not in everywhere], off))
        )
    return planned


def is_due(harness: Harness, project: Project) -> bool:
    return os.path.isdir(places.plugins_dir()) and any(each.is_due() for each in plan(harness, project))


def refresh(harness: Harness, project: Project) -> bool:
    """Returns whether anything changed. Without a bridge, the files of every project go too."""
    if not os.path.isdir(places.plugins_dir()):
        return False
    is_changed = False
    refusals = []
    for each in (*plan(harness, project), *_orphans(harness, project)):
        try:
            if each.is_due():
                each.apply()
                is_changed = True
        except Refusal as refusal:
            refusals.append(str(refusal))
        each.keep_private()
    if refusals:
        raise Refusal(" ".join(dict.fromkeys(refusals)))
    return is_changed


def _orphans(harness: Harness, project: Project) -> Iterator[ComponentTarget]:
    carrier = harness.carrier() if harness.description.own_events else None
    for name in files.names_in(_records_dir(harness)):
        folder = files.lenient_json(f"{_records_dir(harness)}/{name}").get("project")
        if not (carrier and folder) or folder == project.root:
            continue
        if not (os.path.isdir(folder) and has_bridge(harness, Project.at(folder))):
            yield ComponentTarget(harness, Site(folder), carrier.layout(Site(folder), [], []))

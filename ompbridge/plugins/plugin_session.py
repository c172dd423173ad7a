"""One command's access to plugins: its turn at the store, its staging folder and what it has fetched."""

import glob
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import integrity, policy, settings
from ompbridge.discovery.reader import Reader
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.plugins import layouts, store
from ompbridge.plugins.fetch import file_trees
from ompbridge.plugins.fetch.fetcher import Fetched, Fetcher, Progress
from ompbridge.plugins.fetch.git import NoSuchRef
from ompbridge.plugins.fetch.subprocesses import Programs
from ompbridge.plugins.fetch.working_tree import WorkingTree
from ompbridge.plugins.layouts import SourceLayout
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.plugins.marketplaces import CatalogFetcher
from ompbridge.plugins.sources import GIT_KINDS, Source, SourceKind
from ompbridge.state.installed_plugins import PluginScope


class Mismatch(UserError):
    """A source has other content than the lock names."""


class Staged(NamedTuple):
    hash: str
    root: str
    pin: str
    without: tuple[str, ...] = ()  # the submodules that are left out


class PluginSession:
    def __init__(self, project: Project, staging: str, progress: Progress) -> None:
        self.project = project
        self.staging = staging
        self.programs = Programs(project)
        self.fetcher = Fetcher(staging, self.programs, progress)
        self.lists = policy.lists_of(settings.managed_layers(Reader(project)))
        self.marketplaces = CatalogFetcher(self.fetcher, self.lists)
        self.scope = PluginScope.of(Scope.USER, project)  # of the request that is being served
        self.unwritten: list[str] = []  # the titles of the harnesses whose files are read-only
        self.unconnected: list[str] = []  # the harnesses whose first bridge the user has not agreed to
        self.left_out: dict[tuple[str, str], list[str]] = {}  # of what was staged, by name and hash
        self._staged: dict[tuple[str, str], str] = {}

    def fetch_for_staging(self, source: Source, is_listed_apart: bool = False, as_on_disk: bool = False) -> Fetched:
        """A project's folder counts as a clone will have it, unless it is wanted `as_on_disk`."""
        # Of a marketplace's repository, other plugins may be wanted too. Of any other, only this folder is.
        fetched = self.fetcher.fetch(source if is_listed_apart else source._replace(path=""))
        if source.kind is SourceKind.FOLDER and self.scope.identity and self.project.git_dir() and not as_on_disk:
            tree = self.fetcher.once(source.address, lambda: WorkingTree(source.address, self.programs, self.staging))
            tree.refuse_if_ignored(source.path)
            fetched = fetched._replace(tree=tree)
        return fetched

    def stage(
        self,
        name: str,
        source: Source,
        entry: Json,
        layout: SourceLayout = SourceLayout.PLUGIN,
        without: tuple[str, ...] | None = None,
        as_on_disk: bool = False,
    ) -> Staged:
        """`without` is given for a plugin that is locked."""
        if source.kind is SourceKind.LINK:
            self.fetcher.fetch(source)  # refuses a folder that is gone
            return Staged("", source.address, "")
        fetched = self.fetch_for_staging(source, isinstance(entry.get("source"), dict), as_on_disk)

        def write() -> Staged:
            cut = file_trees.Cut(fetched.tree, without)
            layouts.arrange(cut, layout, file_trees.join(fetched.top, source.path), name, source)
            content_hash, root = store.stage(name, cut, self.staging)
            self._staged[name, content_hash] = root
            self.left_out[name, content_hash] = sorted(cut.notes)
            return Staged(content_hash, root, fetched.pin, tuple(sorted(cut.missing)))

        key = name, source, fetched.pin, layout, without, as_on_disk, self.scope
        staged = self.fetcher.once(key, write)
        return staged if os.path.isdir(staged.root) else write()  # it has moved to the store meanwhile

    def files_of(self, locked: LockedPlugin) -> str:
        """A folder with exactly the locked content: the store's, if that is whole."""
        if not locked.hash:
            return locked.source.address
        stored = store.root_of(locked.name, locked.hash)
        if not integrity.damage(stored, locked.hash):
            return stored
        return self._staged.get((locked.name, locked.hash)) or self.fetch_again(locked)

    def fetch_again(self, locked: LockedPlugin) -> str:
        is_pinned = locked.source.kind in (*GIT_KINDS, SourceKind.NPM)
        source = locked.source._replace(ref=locked.pin) if is_pinned else locked.source
        try:
            staged = self.stage(locked.name, source, locked.entry, locked.layout, locked.without)
        except NoSuchRef as gone:  # its history was rewritten, which may have left the plugin as it was
            staged = self.stage(locked.name, locked.source, locked.entry, locked.layout, locked.without)
            if staged.hash != locked.hash:
                where = locked.source.shown
                raise Mismatch(
                    f"{where} no longer has the locked commit. Run: ompbridge update {locked.name}{self.scope.option}"
                ) from gone
        if staged.hash != locked.hash and source.kind is SourceKind.FOLDER:  # as release 0.2.0 locked it
            staged = self.stage(locked.name, source, locked.entry, locked.layout, as_on_disk=True)
        if staged.hash != locked.hash:
            cause = f"the content of {locked.source.shown} does not have the hash that the lock names"
            raise Mismatch(
                f"{cause}. To review what it holds now, run: ompbridge update {locked.name}{self.scope.option}"
            )
        return staged.root


@contextmanager
def opened(
    project: Project, writes: bool, progress: Progress, on_wait: Callable[[], object]
) -> Iterator[PluginSession]:
    """Commands take turns. One that `writes` stages beside the store, so that a plugin enters it by a rename."""
    folder = places.plugins_dir()
    if writes:
        files.private_dir(folder)
    with ExitStack() as stack:
        if os.path.isdir(folder):
            stack.enter_context(files.locked(folder, on_wait))
        if writes:
            staging = f"{folder}/staging"
            shutil.rmtree(staging, ignore_errors=True)  # of a command that was killed
            for pattern in ("", "active", "bridges", "data-owners", "claude/*", "claude/*/.claude-plugin"):
                for litter in glob.glob(os.path.join(glob.escape(folder), pattern, ".*.????????.tmp")):
                    os.unlink(litter)
            files.private_dir(staging)
        else:
            staging = os.path.realpath(tempfile.mkdtemp(prefix="ompbridge-"))
        stack.callback(shutil.rmtree, staging, ignore_errors=True)
        session = PluginSession(project, staging, progress)
        if writes:
            stack.callback(_keep_catalogues, session)
        yield session


def _keep_catalogues(session: PluginSession) -> None:
    with suppress(OSError):  # they can be fetched again
        session.marketplaces.save()

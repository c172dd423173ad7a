"""Fetches each source once, into a folder that lasts as long as the command."""

import os
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple, TypeVar

from ompbridge.local import files
from ompbridge.local.errors import UserError, cause
from ompbridge.plugins import sources
from ompbridge.plugins.fetch.file_trees import FolderTree, ListedTree, Tree
from ompbridge.plugins.fetch.git import Commit, GitTree, Repository
from ompbridge.plugins.fetch.subprocesses import Failed, Programs
from ompbridge.plugins.sources import GIT_KINDS, Source, SourceKind

AT_ONCE = 8
T = TypeVar("T")
R = TypeVar("R")
# Shows the user that something is under way, for as long as the context lasts.
Progress = Callable[[str], AbstractContextManager[object]]


class Fetched(NamedTuple):
    tree: Tree
    top: str = ""  # the folder in it that a source's path starts from
    pin: str = ""  # the commit, or a package's version


@contextmanager
def error_context(name: str) -> Iterator[None]:
    """Whatever goes wrong in here becomes one error that names the plugin or marketplace."""
    try:
        yield
    except UserError as refusal:
        names_it = str(refusal).startswith((f"{name}: ", f"{name} "))
        raise UserError(str(refusal) if names_it else f"{name}: {refusal}") from None
    except Failed as failure:
        raise UserError(f"{name}: git failed ({failure.line}). Try again after: ompbridge marketplace update") from None
    except OSError as error:
        raise UserError(f"{name}: {cause(error)}. Check the permissions and the free space, then try again.") from None


class Fetcher:
    def __init__(self, folder: str, programs: Programs, progress: Progress = nullcontext) -> None:
        self.folder = folder
        self.programs = programs
        self.progress = progress
        self._results: dict[Hashable, Future[Any]] = {}
        self._lock = threading.Lock()

    def once(self, key: Hashable, work: Callable[[], R]) -> R:
        """A second thread that asks for the same waits for the first."""
        mine: Future[R] = Future()
        with self._lock:
            first: Future[R] = self._results.setdefault(key, mine)
        if first is mine:
            try:
                mine.set_result(work())
            except BaseException as error:
                mine.set_exception(error)
        return first.result()

    def each(self, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Several at a time. The first error ends the rest."""
        if len(items) < 2:
            return list(map(work, items))
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            return list(pool.map(work, items))
        except BaseException:
            self.programs.cancelled.set()
            raise
        finally:
            pool.shutdown(cancel_futures=True)

    def new_folder(self) -> str:
        return tempfile.mkdtemp(dir=self.folder)

    def fetch(self, source: Source) -> Fetched:
        if source.kind in GIT_KINDS:
            commit = self.commit(source)
            return self.once(commit, lambda: Fetched(GitTree(commit, self.commit), pin=commit.id))
        if source.kind in (SourceKind.ARCHIVE, SourceKind.NPM):
            return self.once(source, lambda: self._archive(source))
        if source.kind is SourceKind.MCP:
            return Fetched(ListedTree())
        if not os.path.isdir(source.address):
            raise UserError(f"the folder {source._replace(path='').shown} is not there. Restore it.")
        return Fetched(FolderTree(source.address))

    def commit(self, source: Source) -> Commit:
        return self.once((source.url, source.ref), lambda: self._fetch_commit(source))

    def _fetch_commit(self, source: Source) -> Commit:
        if sources.is_range(source.ref):
            return self.commit(source._replace(ref=self.highest_tag(source)))
        repository = Repository(self.new_folder(), source, self.programs)
        with self.progress(f"Fetching {source.address}"):
            commit_id = repository.fetch()
        return self.adopt(Commit(repository, commit_id))

    def adopt(self, commit: Commit) -> Commit:
        """From now on, this commit is not fetched again."""
        known: Future[Commit] = Future()
        known.set_result(commit)
        with self._lock:
            self._results.setdefault((commit.repository.source.url, commit.id), known)
        return commit

    def tags(self, source: Source, prefix: str) -> list[str]:
        with self.progress(f"Listing the tags of {source.address}"):
            listed = self.once(
                ("tags", source.url), lambda: Repository(self.new_folder(), source, self.programs).tags()
            )
        return [tag for tag in listed if tag.startswith(prefix)]

    def highest_tag(self, source: Source, name: str = "") -> str:
        """Within the range that is its ref. A plugin's own tags, `NAME--v1.2.0`, come before `v1.2.0` and `1.2.0`."""
        import nodesemver

        tags = self.tags(source, "")
        own = [tag for tag in tags if name and tag.startswith(f"{name}--v")]
        versions = {tag.removeprefix(f"{name}--").removeprefix("v"): tag for tag in own or tags}
        valid = sorted(filter(None, (nodesemver.parse(each, loose=False) for each in versions)), key=_version_order)
        fitting = [each.raw for each in valid if nodesemver.satisfies(each.raw, source.ref)]
        if not fitting:
            known = f"Its highest is {versions[valid[-1].raw]}." if valid else "It has none such as v1.2.0."
            where = source._replace(path="").shown
            raise UserError(f"no tag of {where} fits {source.ref}. {known} Name another range, or a branch.")
        return versions[fitting[-1]]

    def _archive(self, source: Source) -> Fetched:
        from ompbridge.plugins.fetch import archives

        with self.progress(f"Fetching {source.address}"):
            if source.kind is SourceKind.ARCHIVE:
                tree = archives.ArchiveTree(archives.download(source))
                return Fetched(tree, tree.top)
            tree = archives.ArchiveTree(archives.npm_package(source, self.new_folder(), self.programs))
        package = files.parse_row(files.json_text(tree.file(f"{tree.top}/package.json") or b"").encode()) or {}
        return Fetched(tree, tree.top, str(package.get("version", "")))


def _version_order(version: Any) -> tuple[int, int, int, bool, str]:
    return version.major, version.minor, version.patch, not version.prerelease, version.raw

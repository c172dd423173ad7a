"""The files of a source, and the plugin that is cut out of them. Nothing here touches the store."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence

from ompbridge.discovery.component_files import NODE_LOCKS
from ompbridge.discovery.integrity import MAX_BYTES, FileMode
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief
from ompbridge.state.installed_plugins import LOCK, MANIFEST_FILE

MAX_FILES = 20_000
MAX_LISTED = 500_000  # files in a repository that holds a plugin
_MAX_LINKS = 40
_MAX_DEPTH = 64
_NEVER_COPIED = (".git", ".DS_Store", ".venv", "__pycache__", MANIFEST_FILE, LOCK, "settings.local.json")


class WayOut(UserError):
    """A link leaves its source, or loops."""


class MissingSubmodule(UserError):
    def __init__(self, path: str, why: str) -> None:
        super().__init__(f"its submodule {brief(path)}: {why}")


def too_large() -> UserError:
    return UserError(f"it is larger than the limit of {MAX_BYTES // 1_000_000} MB. Its author has to make it smaller.")


def too_many_files(limit: int = MAX_FILES) -> UserError:
    return UserError(f"it has more than the limit of {limit:,} files. Its author has to make it smaller.")


def no_files_in(folder: str) -> UserError:
    return UserError(f"its source has no files in {brief(folder) or 'its top folder'}. Check the path and the ref.")


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


class Tree(ABC):
    """Paths are relative, with no link on the way. The top is the empty path."""

    @abstractmethod
    def mode(self, path: str) -> FileMode | None:
        """None for a folder, and for what is not there."""

    @abstractmethod
    def names(self, folder: str) -> Sequence[str]: ...

    @abstractmethod
    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Each path with its bytes, or with its target if it is a link, in any order."""

    def is_submodule(self, path: str) -> bool:
        return False

    def resolve(self, path: str) -> str:
        """Where the path leads once its links are followed."""
        reached: list[str] = []
        pending = path.split("/")[::-1]
        followed = 0
        while pending:
            part = pending.pop()
            if part == ".." and reached:
                reached.pop()
            elif part not in ("", "."):
                reached.append(part)
            is_link = reached[-1:] == [part] and part != ".." and self.mode("/".join(reached)) is FileMode.LINK
            target = os.fsdecode(self.bytes_of("/".join(reached))) if is_link else ""
            followed += is_link
            if reached == [".."] or target.startswith("/") or "\0" in target or followed > _MAX_LINKS:
                raise WayOut(f"the link {brief(path)} leaves its source, or loops. Its author has to correct it.")
            if is_link:
                reached.pop()
                pending += target.split("/")[::-1]
        return "/".join(reached)

    def bytes_of(self, path: str) -> bytes:
        return dict(self.read([path]))[path]

    def file(self, path: str) -> bytes | None:
        resolved = self.resolve(path)
        return self.bytes_of(resolved) if self.mode(resolved) else None


class FolderTree(Tree):
    def __init__(self, top: str) -> None:
        self.top = top

    def mode(self, path: str) -> FileMode | None:
        try:
            found = os.lstat(f"{self.top}/{path}").st_mode
        except (FileNotFoundError, NotADirectoryError):
            return None
        return mode_of(found)

    def names(self, folder: str) -> list[str]:
        """Without what differs between two checkouts of one commit."""
        try:
            names = os.listdir(f"{self.top}/{folder}")
        except (FileNotFoundError, NotADirectoryError):
            return []
        installed = ("node_modules",) if any(lock in names for lock in NODE_LOCKS) else ()
        return [name for name in names if name not in (*_NEVER_COPIED, *installed)]

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for path in paths:
            whole = f"{self.top}/{path}"
            if os.lstat(whole).st_size > MAX_BYTES:
                raise too_large()
            yield path, os.fsencode(os.readlink(whole)) if os.path.islink(whole) else files.read_bytes(whole, MAX_BYTES)


def mode_of(bits: int) -> FileMode | None:
    if stat.S_ISLNK(bits):
        return FileMode.LINK
    if not stat.S_ISREG(bits):
        return None
    return FileMode.EXECUTABLE if bits & stat.S_IXUSR else FileMode.FILE


class ListedTree(Tree):
    """One whose paths come from a stranger's list."""

    def __init__(self) -> None:
        self._modes: dict[str, FileMode] = {}
        self._folders: dict[str, dict[str, None]] = {}

    def enter(self, path: str, mode: FileMode | None) -> None:
        parts = path.split("/")
        if any(part in ("", ".", "..") for part in parts):
            raise UserError(f"it holds the path {brief(path)}, which leaves its source. Its author has to correct it.")
        if len(self._modes) >= MAX_LISTED:
            raise too_many_files(MAX_LISTED)
        if mode:
            self._modes[path] = mode
        while path:
            path, _, name = path.rpartition("/")
            is_known = path in self._folders
            self._folders.setdefault(path, {})[name] = None
            if is_known:
                break

    def mode(self, path: str) -> FileMode | None:
        return self._modes.get(path)

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """It lists no content."""
        return iter(())

    def names(self, folder: str) -> list[str]:
        """git would take a folder named .git for a repository, and run what its config says."""
        return [name for name in self._folders.get(folder, ()) if name.lower() != ".git"]


class Cut:
    """A plugin's files, by their paths within it."""

    def __init__(self, tree: Tree, without: Collection[str] | None = None) -> None:
        """`without` are the submodules that a lock leaves out. If there is no lock, one that is out of reach is."""
        self.tree = tree
        self.without = without
        self.copied: dict[str, str] = {}  # the path in the tree that each comes from
        self.links: dict[str, str] = {}  # the target of each, which lies within the plugin
        self.written: dict[str, bytes] = {}  # those that the source does not have
        self.missing: dict[str, UserError | None] = {}  # the submodules that are left out
        self.ways_out: list[str] = []  # the links that are left out
        self.notes: list[str] = []  # on what is left out
        self._visited = 0

    def take(self, folder: str, to: str = "") -> None:
        """A link within the folder stays a link, one to elsewhere in the source becomes a copy, and any other goes."""
        top = self.tree.resolve(folder)
        if self.tree.mode(top):
            self.copied[to] = top
            return
        if not self.tree.names(top):
            raise no_files_in(folder)
        pending = [(join(to, name), join(top, name)) for name in self.tree.names(top)]
        while pending:
            path, origin = pending.pop()
            self._visited += 1
            if len(self.copied) + len(self.links) >= MAX_FILES or self._visited > MAX_FILES * 2:
                raise too_many_files()
            if path.count("/") > _MAX_DEPTH:
                raise UserError(f"the link or folder {brief(path)} has no end. Its author has to correct it.")
            try:
                pending += self._take_one(path, origin, top, to)
            except WayOut:
                self.ways_out.append(path)
                self.notes.append(f"the link {path}, which leads out of its source or in a loop")
            except MissingSubmodule as missing:
                if self.without is not None:
                    raise
                self._leave_out(path, missing)

    def _take_one(self, path: str, origin: str, top: str, to: str) -> list[tuple[str, str]]:
        """Returns what lies within it."""
        tree = self.tree
        target = tree.resolve(origin) if tree.mode(origin) is FileMode.LINK else origin
        if target != origin and f"{target}/".startswith(join(top, "")):
            self.links[path] = os.path.relpath(f"/{to}/{target[len(top) :]}", f"/{os.path.dirname(path)}")
        elif self.without and path in self.without and tree.is_submodule(target):
            self._leave_out(path, None)
        elif tree.mode(target):
            self.copied[path] = target
        else:
            return [(f"{path}/{name}", join(target, name)) for name in tree.names(target)]
        return []

    def _leave_out(self, path: str, why: UserError | None) -> None:
        self.missing[path] = why
        self.notes.append(f"the submodule {path}, which could not be fetched and which nothing in it names")

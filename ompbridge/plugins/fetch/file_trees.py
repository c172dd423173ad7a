"""The files of a source, and the plugin that is cut out of them. Nothing here touches the store."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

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


def too_large() -> UserError:
    return UserError(f"it is larger than the limit of {MAX_BYTES // 1_000_000} MB. Its author has to make it smaller.")


def too_many_files(limit: int = MAX_FILES) -> UserError:
    return UserError(f"it has more than the limit of {limit:,} files. Its author has to make it smaller.")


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
                raise UserError(f"the link {brief(path)} leaves its source, or loops. Its author has to correct it.")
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

    def names(self, folder: str) -> list[str]:
        """git would take a folder named .git for a repository, and run what its config says."""
        return [name for name in self._folders.get(folder, ()) if name.lower() != ".git"]


class Cut(NamedTuple):
    """A plugin's files, by their paths within it."""

    copied: dict[str, str]  # the path in the tree that each comes from
    links: dict[str, str]  # the target of each, which lies within the plugin


def cut_out(tree: Tree, folder: str) -> Cut:
    """A link within the plugin stays a link, and one to elsewhere in the source becomes a copy."""
    top = tree.resolve(folder)
    if not tree.names(top):
        raise UserError(f"its source has no files in {brief(folder) or 'its top folder'}. Check the path and the ref.")
    cut = Cut({}, {})
    pending = [(name, join(top, name)) for name in tree.names(top)]
    visited = 0
    while pending:
        path, origin = pending.pop()
        visited += 1
        if len(cut.copied) + len(cut.links) >= MAX_FILES or visited > MAX_FILES * 2:
            raise too_many_files()
        if path.count("/") > _MAX_DEPTH:
            raise UserError(f"the link or folder {brief(path)} has no end. Its author has to correct it.")
        target = tree.resolve(origin) if tree.mode(origin) is FileMode.LINK else origin
        if target != origin and f"{target}/".startswith(join(top, "")):
            cut.links[path] = os.path.relpath(f"/{target[len(top) :]}", f"/{os.path.dirname(path)}")
        elif tree.mode(target):
            cut.copied[path] = target
        else:
            pending += [(f"{path}/{name}", join(target, name)) for name in tree.names(target)]
    return cut

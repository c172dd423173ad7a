"""The folder a harness started in, and its repository. git is never called: it would run the folder's code."""

import os
import re
from functools import lru_cache
from typing import NamedTuple

from ompbridge.local import files, places

_MAX_INDEX_BYTES = 200_000_000


class Project(NamedTuple):
    path: str
    root: str  # the working tree, or `path` outside one
    main: str  # the main checkout of a linked worktree, otherwise `root`
    personal: bool  # the home folder, whose config is the user's own

    @classmethod
    def at(cls, path: str) -> "Project":
        path = os.path.realpath(path)
        home = os.path.realpath(places.home())
        root = path
        while not places.within(home, root) and not os.path.lexists(root + "/.git"):
            root = os.path.dirname(root)
        if places.within(home, root):
            return cls(path, path, path, path == home)
        return cls(path, root, _main_checkout(root), False)

    @property
    def identity(self) -> str:
        """What approvals are filed under: worktrees share their repository's."""
        return self.main + self.path[len(self.root) :]

    def holds(self, path: str) -> bool:
        """Whether the project, rather than the user, supplies this file."""
        if self.personal or not (places.within(path, self.root) or places.within(path, self.main)):
            return False
        for own in (_own_folder(places.claude_dir()), _own_folder(places.home())):
            lies_inside = own != self.root and places.within(own, self.root)
            if lies_inside and places.within(path, own):
                return False
        return True

    def other_checkouts(self) -> list[str]:
        """The repository's other working trees."""
        folders = [self.main] if os.path.isdir(f"{self.main}/.git") else []
        for repository in (f"{self.main}/.git", f"{self.main}/.bare", self.main):
            for name in files.names_in(f"{repository}/worktrees"):
                entry = f"{repository}/worktrees/{name}"
                back = (files.read_text(f"{entry}/gitdir") or "").strip().replace("\0", "")
                folders.append(os.path.dirname(os.path.realpath(os.path.join(entry, back))))
        return [folder for folder in folders if folder != self.root and _main_checkout(folder) == self.main]

    def git_dir(self) -> str:
        """The one that all its checkouts share, or nothing."""
        candidates = [f"{self.main}/.git", f"{self.main}/.bare", *([self.main] if self.main != self.root else [])]
        return next((folder for folder in candidates if os.path.isfile(f"{folder}/HEAD")), "")

    def tracks(self, path: str) -> bool:
        """Whether git's index names this path of the working tree."""
        link = (files.read_text(f"{self.root}/.git") or "").strip().removeprefix("gitdir:").strip()
        index = files.read_text(os.path.join(self.root, link or ".git", "index"), _MAX_INDEX_BYTES) or ""
        return re.search(rf"(?<!/){re.escape(path)}\0", index) is not None

    def outside_path(self) -> str:
        """PATH without the folders that the project supplies."""
        folders = filter(os.path.isabs, os.environ.get("PATH", "").split(os.pathsep))
        return os.pathsep.join(folder for folder in folders if not self.holds(os.path.realpath(folder)))

    def find_program(self, name: str) -> str | None:
        from shutil import which

        return which(name, path=self.outside_path())

    def relative(self, path: str) -> str:
        if self.main != self.root and not places.within(path, self.root) and places.within(path, self.main):
            return os.path.relpath(path, self.identity)
        return os.path.relpath(path, self.path) if places.within(path, self.root) else path


@lru_cache(maxsize=8)
def _own_folder(path: str) -> str:
    """Asked for each file that a trace meets."""
    return os.path.realpath(path)


def _main_checkout(root: str) -> str:
    link = (files.read_text(root + "/.git") or "").strip()
    if not link.startswith("gitdir:") or "\0" in link:
        return root
    entry = os.path.realpath(os.path.join(root, link.removeprefix("gitdir:").strip()))
    repository, folder = os.path.split(os.path.dirname(entry))
    # Anyone can write a `.git` file. Only the repository's own entry, pointing back, proves the link.
    back = (files.read_text(entry + "/gitdir") or "").strip().replace("\0", "")
    if folder != "worktrees" or not back or os.path.realpath(os.path.join(entry, back)) != root + "/.git":
        return root
    if os.path.basename(repository) in (".git", ".bare"):
        return os.path.dirname(repository)
    return repository if repository.endswith(".git") else root

"""A folder of the project as every clone will have it: without what git ignores, and with git's line ends."""

import os
from collections.abc import Iterator, Sequence

from ompbridge.local.errors import UserError
from ompbridge.local.text import brief
from ompbridge.plugins.fetch.file_trees import FolderTree, join
from ompbridge.plugins.fetch.subprocesses import Programs


class WorkingTree(FolderTree):
    def __init__(self, top: str, programs: Programs, scratch: str) -> None:
        super().__init__(top)
        # Of the commands in a repository's config, these two would start only the file system monitor.
        git = [programs.find("git"), "-C", top, "-c", "core.fsmonitor=false"]
        listing = programs.run([*git, "ls-files", "-z", "--eol", "--cached", "--others", "--exclude-standard"], scratch)
        converts = programs.run([*git, "config", "--default=false", "core.autocrlf"], scratch).strip() != b"false"
        self._listed: set[str] = set()
        self._folders: set[str] = set()
        self._converted: set[str] = set()
        for row in filter(None, os.fsdecode(listing).split("\0")):
            facts, _, path = row.partition("\t")
            in_index, on_disk, *attributes = facts.split()
            is_text = attributes[0].startswith("attr/text") or (converts and attributes[0] == "attr/")
            if on_disk == "w/crlf" and (in_index == "i/lf" or (in_index == "i/" and is_text)):
                self._converted.add(path)
            self._listed.add(path.rstrip("/"))
            while "/" in path:
                path = os.path.dirname(path)
                self._folders.add(path)

    def refuse_if_ignored(self, folder: str) -> None:
        if super().names(folder) and not self.names(folder):
            shown = brief(os.path.basename(os.path.join(self.top, folder).rstrip("/")))
            raise UserError(f"git ignores the folder {shown}, so nobody else could sync it. Stop ignoring it.")

    def names(self, folder: str) -> list[str]:
        names = super().names(folder)
        if any(f"{folder}/".startswith(f"{path}/") for path in self._listed if folder):  # a submodule
            return names
        return [name for name in names if join(folder, name) in self._listed or join(folder, name) in self._folders]

    def read(self, paths: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        for path, data in super().read(paths):
            yield path, data.replace(b"\r\n", b"\n") if path in self._converted else data

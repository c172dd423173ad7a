"""The one form in which a target says what it has to change, and the one writer of such changes."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Container, Iterable, Mapping
from contextlib import suppress
from typing import NamedTuple, Protocol

from ompbridge.harnesses.component_writer import CopiedFile, Files
from ompbridge.local import files, git_exclude

SHARED = 0o644


class FileChange(NamedTuple):
    path: str
    content: bytes | Files | None  # of a file or a folder. None removes it.
    mode: int = 0o600  # for a new file
    is_generated: bool = False  # it can be made again, so it is not flushed to the disk
    prune_until: Container[str] = ()  # after a removal, empty folders above it go too, short of one of these


class Target(Protocol):
    """The files of one harness that serve one purpose at one scope."""

    def changes(self) -> list[FileChange]:
        """What differs from the files that it should have, in the order of writing. It changes nothing."""


def apply(changes: Iterable[FileChange]) -> None:
    """Each change is one atomic step."""
    for change in changes:
        if change.content is None:
            with suppress(FileNotFoundError):
                files.remove(change.path)
            if change.prune_until:
                prune(os.path.dirname(change.path), change.prune_until)
        elif isinstance(change.content, bytes):
            files.write_atomic(change.path, change.content, change.mode, sync=not change.is_generated)
        else:
            _write_folder(change.path, change.content)


def prune(folder: str, until: Container[str]) -> None:
    with suppress(OSError):  # folders stay unless they are empty
        while folder not in until and folder != "/":
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def exclusions(checkout: str, excluded: Mapping[str, bool]) -> list[FileChange]:
    """Keeps these paths of a checkout out of git, or stops that."""
    text = git_exclude.edited(checkout, excluded)
    return [] if text is None else [FileChange(git_exclude.file_of(checkout), text, SHARED, is_generated=True)]


def holds(path: str, content: str | Files) -> bool:
    """Whether a file has exactly this text, or a folder exactly these files."""
    if isinstance(content, str):
        return _has(path, content)
    present = set()
    for inside, names in files.walk(path):
        present |= {os.path.relpath(f"{inside}/{name}", path) for name in names}
    return present == content.keys() and all(_has(f"{path}/{name}", each) for name, each in content.items())


def _has(path: str, content: str | CopiedFile) -> bool:
    if isinstance(content, CopiedFile):
        return os.path.isfile(path) and filecmp.cmp(content.path, path, shallow=False)
    return files.read_text(path) == content


def _write_folder(folder: str, held: Files) -> None:
    """Replaces what is there. It is put together elsewhere, where the harness does not look."""
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".ompbridge-", dir=os.path.dirname(os.path.dirname(folder))) as staging:
        made = f"{staging}/new"
        os.mkdir(made, 0o700)
        for path, content in held.items():
            files.private_dir(os.path.dirname(f"{made}/{path}"))
            if isinstance(content, CopiedFile):
                shutil.copy(content.path, f"{made}/{path}")
            else:
                with open(f"{made}/{path}", "w", encoding="utf-8", errors="replace") as file:
                    file.write(content)
            os.chmod(f"{made}/{path}", os.stat(f"{made}/{path}").st_mode & 0o700)
        with suppress(FileNotFoundError):
            os.rename(folder, f"{staging}/old")
        os.rename(made, folder)

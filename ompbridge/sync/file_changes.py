"""The one form in which a target says what it has to change, and the one writer of such changes."""

import errno
import filecmp
import glob
import os
import shutil
import tempfile
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple, Protocol

from ompbridge.harnesses.component_writer import CopiedFile, Files
from ompbridge.local import files, git_exclude, places
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.sync import originals

SHARED = 0o644
_STAGING = ".ompbridge-"


class FileChange(NamedTuple):
    path: str
    content: bytes | Files | None  # of a file or a folder. None removes it.
    mode: int = 0o600  # for a new file
    is_generated: bool = False  # it can be made again, so it is not flushed to the disk
    prune_until: Container[str] = ()  # after a removal, empty folders above it go too, short of one of these
    is_users: bool = False


def edit(path: str, content: bytes | None, mode: int = SHARED, prune_until: Container[str] = ()) -> FileChange:
    """Of a config file that is its user's. None says that nothing is left in it."""
    return FileChange(path, originals.restored(path, content), mode, prune_until=prune_until, is_users=True)


class CannotWrite(UserError):
    """One harness's file is read-only, which is no reason to leave the others without theirs."""


@contextmanager
def writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise
        fix = "Make it writable, or leave that harness out by naming the others with --harness."
        raise CannotWrite(f"{places.shorten(path)} cannot be written ({error.strerror}). {fix}") from None


class Target(Protocol):
    """The files of one harness that serve one purpose at one scope."""

    def changes(self) -> list[FileChange]:
        """What differs from the files that it should have, in the order of writing. It changes nothing."""


def apply(changes: Iterable[FileChange]) -> None:
    """Each change is one atomic step."""
    for change in changes:
        with writing(change.path):
            if change.is_users and not isinstance(change.content, dict):
                originals.note(change.path, change.content)
            _apply_one(change)
            if change.is_users:
                originals.forget(change.path)


def _apply_one(change: FileChange) -> None:
    files.remove_temporaries_of(change.path)
    if change.content is None:
        with suppress(FileNotFoundError):
            files.remove(change.path)
        if change.prune_until:
            prune(os.path.dirname(change.path), change.prune_until)
    elif isinstance(change.content, bytes):
        files.write_atomic(change.path, change.content, change.mode, sync=not change.is_generated)
    else:
        _write_folder(change.path, change.content)


def remove_litter(pattern: str) -> None:
    """What a killed command has left. The caller holds the lock that keeps a running one away."""
    for path in glob.glob(pattern):
        files.remove(path)


def staging_pattern(folder: str) -> str:
    """Of the folders in which this one is put together."""
    return f"{glob.escape(os.path.dirname(os.path.dirname(folder)))}/{_STAGING}????????"


def prune(folder: str, until: Container[str]) -> None:
    with suppress(OSError):  # folders stay unless they are empty
        while folder not in until and folder != "/":
            os.rmdir(folder)
            folder = os.path.dirname(folder)


def exclusions(checkout: str, excluded: Mapping[str, bool]) -> list[FileChange]:
    """Keeps these paths of a checkout out of git, or stops that."""
    project = Project.at(checkout)
    text = git_exclude.edited(project, excluded)
    return [] if text is None else [FileChange(git_exclude.file_of(project), text, SHARED, is_generated=True)]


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
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=os.path.dirname(os.path.dirname(folder))) as staging:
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

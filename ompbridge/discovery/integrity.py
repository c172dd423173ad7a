"""Whether a stored plugin's files are still those that were locked.

The store keeps a plugin at `<content hash>/<name>`, and beside it an index of its files. The content hash is the hash
of that index. What a plugin has written beside its files does not count, unless its code would import that.
"""

import os
import stat
import time
from contextlib import suppress
from enum import StrEnum
from functools import lru_cache
from hashlib import sha256

from ompbridge.discovery.shadowing_files import code_folders, shadowing_file
from ompbridge.local import files
from ompbridge.local.stamps import digest
from ompbridge.local.watch import TICK_NS

SCHEME = "sha256:"
MAX_BYTES = 256_000_000
_INDEX_BYTES = 50_000_000


class FileMode(StrEnum):
    FILE = "file"
    EXECUTABLE = "executable"
    LINK = "link"


# By a file's path: its mode, and the SHA-256 of its bytes or of a link's target.
Index = dict[str, tuple[FileMode, str]]


def content_hash(index: Index) -> str:
    """Locks hold this, so its result must never change."""
    records = [os.fsencode(f"{path}\0{mode} {checksum}\n") for path, (mode, checksum) in index.items()]
    return SCHEME + sha256(b"".join(sorted(records))).hexdigest()


def index_file(root: str) -> str:
    return os.path.join(os.path.dirname(root), ".index.json")


def mark_file(root: str, kind: str) -> str:
    """A file beside a stored plugin that says something about it."""
    return os.path.join(os.path.dirname(root), f".{os.path.basename(root)}.{kind}")


@lru_cache(maxsize=1024)
def read_index(root: str, locked_hash: str) -> Index:
    """Raises LookupError where it is missing, or is not the index of that hash."""
    listed = files.lenient_json(index_file(root), _INDEX_BYTES)
    with suppress(TypeError, ValueError):
        index = {path: (FileMode(mode), checksum) for path, (mode, checksum) in listed.items()}
        if content_hash(index) == locked_hash:
            return index
    raise LookupError(root)


def damage(root: str, locked_hash: str, thorough: bool = False) -> str:
    """What differs from the lock, or nothing. Unless `thorough`, files are read only if one has been touched."""
    try:
        index = read_index(root, locked_hash)
    except LookupError:
        return "its files are missing"
    statuses = []
    for path in index:
        try:
            statuses.append(os.lstat(f"{root}/{path}"))
        except OSError:
            return f"its file {path} is missing"
    shadowing = shadowing_file(root, _code_folders(root, locked_hash), index)
    if shadowing:
        return f"the file {shadowing} is not locked, and its code would import it"
    stamp = digest([(status.st_ctime_ns, status.st_size, status.st_ino) for status in statuses])
    stamp_file = mark_file(root, "checked")
    if not thorough and files.read_text(stamp_file) == stamp:
        return ""
    began = time.time_ns()
    for (path, locked), status in zip(index.items(), statuses, strict=True):
        if not _is_as_locked(f"{root}/{path}", status.st_mode, *locked):
            return f"its file {path} has changed"
    if not thorough and all(status.st_ctime_ns < began - TICK_NS for status in statuses):
        with suppress(OSError), open(stamp_file, "w") as file:  # a torn stamp only costs another reading
            file.write(stamp)
    return ""


@lru_cache(maxsize=1024)
def _code_folders(root: str, locked_hash: str) -> dict[str, set[str]]:
    return code_folders(read_index(root, locked_hash))


def _is_as_locked(path: str, found: int, mode: FileMode, checksum: str) -> bool:
    """A file may have become executable, since plugins do that to their own scripts."""
    if stat.S_ISLNK(found) != (mode is FileMode.LINK) or (mode is FileMode.EXECUTABLE and not found & stat.S_IXUSR):
        return False
    try:
        data = os.fsencode(os.readlink(path)) if mode is FileMode.LINK else files.read_bytes(path, MAX_BYTES)
    except OSError:
        return False
    return sha256(data).hexdigest() == checksum


def differing_paths(before: Index, after: Index) -> list[str]:
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))

"""What `import` has found, and how a copy on this machine is held against a version of its source."""

import os
import re
from collections.abc import Callable
from hashlib import sha256
from typing import NamedTuple

from ompbridge.discovery.integrity import MAX_BYTES, FileMode, Index
from ompbridge.local import files, places
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.plugins.manifest import Requirement
from ompbridge.plugins.requests import Predecessor
from ompbridge.state.originals_record import Original

# What a plugin, or the program that installed it, writes beside its files.
_WRITTEN_LATER = ("node_modules", "__pycache__", ".venv", ".git", ".DS_Store", ".in_use", ".orphaned_at")


class Traced(NamedTuple):
    requirement: Requirement
    locked: LockedPlugin
    original: Original
    predecessor: Predecessor


class Untraced(NamedTuple):
    what: str
    why: str


def difference(folder: str, index: Index, is_not_copied: Callable[[str], bool] | None = None) -> str:
    """A file by which the folder differs from that version, or nothing.

    A plugin's code may write beside its files, so there only a further component counts. With `is_not_copied`, it is a
    skill's folder, where any further file does.
    """
    for path, (mode, checksum) in index.items():
        is_spared = is_not_copied and is_not_copied(path) and not os.path.lexists(f"{folder}/{path}")
        if mode is not FileMode.LINK and not is_spared and _checksum(f"{folder}/{path}") != checksum:
            return path
    links = tuple(f"{path}/" for path, (mode, _) in index.items() if mode is FileMode.LINK)
    for inside, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _WRITTEN_LATER]
        for name in names:
            path = os.path.relpath(f"{inside}/{name}", folder)
            counts = is_not_copied or re.fullmatch(r"(skills|commands|agents)/.*\.md|hooks/hooks\.json", path)
            if counts and path not in index and name not in _WRITTEN_LATER and not path.startswith(links):
                return path
    return ""


def _checksum(path: str) -> str:
    try:
        return sha256(files.read_bytes(path, MAX_BYTES)).hexdigest()
    except OSError:
        return ""


def if_unreadable(record: str, key: str) -> list[Untraced]:
    """Another program's list of what it has installed. One that cannot be read is not an empty one."""
    if not os.path.lexists(record) or isinstance(files.lenient_json(record).get(key), dict):
        return []
    why = f'that file is no JSON object with the key "{key}". Correct it, and import again'
    return [Untraced(f"what {places.shorten(record)} lists", why)]

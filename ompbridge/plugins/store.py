"""The store, which keeps each approved version of a plugin unchanged, and the folder where one waits for its review."""

import json
import os
import re
import tempfile
from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256

from ompbridge.discovery import integrity
from ompbridge.discovery.integrity import MAX_BYTES, SCHEME, FileMode, Index
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief
from ompbridge.plugins.fetch import file_trees
from ompbridge.plugins.fetch.file_trees import Cut

_FOLDER_DIGITS = 24
_DECLARING_HOOKS = ("hooks/hooks.json", MANIFEST)
_COMPONENT_FOLDERS = ("skills", "commands", "agents", "hooks", "bin")


def root_of(name: str, content_hash: str, store: str = "") -> str:
    """The last folder has the plugin's name, since some plugins import themselves by it."""
    return os.path.join(store or places.store_dir(), content_hash.removeprefix(SCHEME)[:_FOLDER_DIGITS], name)


def stage(name: str, cut: Cut, staging: str) -> tuple[str, str]:
    """Writes the plugin. Returns its content hash, and where it now is."""
    tree = cut.tree
    root = os.path.join(tempfile.mkdtemp(dir=staging), name)
    copies: dict[str, list[str]] = {}
    for path, origin in cut.copied.items():
        copies.setdefault(origin, []).append(path)
    index: Index = {}
    size = 0
    for origin, data in tree.read(list(copies)):
        size += len(data) * len(copies[origin])
        if size > MAX_BYTES:
            raise file_trees.too_large()
        mode = tree.mode(origin) or FileMode.FILE
        for path in copies[origin]:
            _refuse_if_it_needs(cut, path, data)
            _refuse_a_lost_hook(cut, path, data)
            write_file(f"{root}/{path}", data, mode)
            index[path] = mode, sha256(data).hexdigest()
    for path, data in cut.written.items():
        write_file(f"{root}/{path}", data, FileMode.FILE)
        index[path] = FileMode.FILE, sha256(data).hexdigest()
    # Links come last, so that nothing is written through one where upper and lower case are the same.
    for path in cut.links:
        os.makedirs(os.path.dirname(f"{root}/{path}"), exist_ok=True)
    for path, target in cut.links.items():
        os.symlink(target, f"{root}/{path}")
        index[path] = FileMode.LINK, sha256(os.fsencode(target)).hexdigest()
    write_file(integrity.index_file(root), json.dumps(index).encode(), FileMode.FILE)
    return integrity.content_hash(index), root


def _refuse_if_it_needs(cut: Cut, path: str, data: bytes) -> None:
    """A submodule that could not be fetched. What only tells people of it does not count."""
    for submodule, refusal in cut.missing.items():
        is_for_people = path.startswith((".git", "docs/")) or (
            "/" not in path and path.endswith(".md") and path != "SKILL.md"
        )
        is_a_part = submodule.partition("/")[0] in _COMPONENT_FOLDERS
        if refusal and (is_a_part or (os.fsencode(submodule) in data and not is_for_people)):
            raise refusal


def _refuse_a_lost_hook(cut: Cut, path: str, data: bytes) -> None:
    """A link that is left out may not be a file that declares hooks, or one that such a file names."""
    for link in cut.ways_out:
        is_named = path in _DECLARING_HOOKS and re.search(rb"/%s(?![\w.-])" % re.escape(os.fsencode(link)), data)
        if is_named or any(f"{each}/".startswith(f"{link}/") for each in _DECLARING_HOOKS):
            cause = f"the link {brief(link)} leaves its source or loops, and its hooks need it"
            raise UserError(f"{cause}. Its author has to correct it.")


def write_file(path: str, data: bytes, mode: FileMode) -> None:
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(
        os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755 if mode is FileMode.EXECUTABLE else 0o644), "wb"
    ) as file:
        file.write(data)


def keep(staged: str, root: str) -> None:
    """Moves a staged plugin to its place. A damaged copy that is there goes to the staging folder."""
    files.private_dir(os.path.dirname(root))
    os.replace(integrity.index_file(staged), integrity.index_file(root))
    with suppress(FileNotFoundError):
        os.unlink(packages_marker(root))
    with suppress(FileNotFoundError):
        os.rename(root, os.path.join(os.path.dirname(staged), ".damaged"))
    os.rename(staged, root)


def packages_marker(root: str) -> str:
    """Exists once the plugin's Node packages are installed."""
    return integrity.mark_file(root, "packages")


def free_all_but(roots: Collection[str], store: str) -> None:
    for name in files.names_in(store):
        folder = os.path.join(store, name)
        if name.startswith("."):
            continue
        plugins = [f"{folder}/{member}" for member in files.names_in(folder) if not member.startswith(".")]
        unused = [root for root in plugins if root not in roots]
        for path in [folder] if unused == plugins else unused:
            files.remove(path)

"""The record of what was generated for one harness at one scope. A path or a switch is ours only if it is in there."""

import json
import os
from hashlib import sha256
from typing import NamedTuple

from ompbridge.harnesses import written
from ompbridge.local import files, places
from ompbridge.local.errors import UserError

VERSION = 1
MAX_BYTES = written.MAX_RECORD_BYTES
_MADE_BY_RUNNING = ("__pycache__", ".DS_Store")


class GeneratedRecord(NamedTuple):
    project: str = ""
    paths: dict[str, str] = {}  # the digest of what each folder or file was made from; empty while it is written
    contents: dict[str, dict[str, str]] = {}  # the `hashes` of each, which release 0.2.0 did not keep
    switched_off: list[str] | None = []  # with the other keys that are ours in its config. None in 0.2.0.


def load(file: str) -> GeneratedRecord:
    document = files.lenient_json(file, MAX_BYTES)
    if not document:
        return GeneratedRecord()
    if document.get("version") != VERSION:
        raise UserError(f"{places.shorten(file)} needs a newer ompbridge, so its files were left alone. Upgrade it.")
    paths, contents = files.table_at(document, "paths"), files.table_at(document, "contents")
    return GeneratedRecord(document.get("project", ""), paths, contents, document.get("switched_off"))


def save(file: str, record: GeneratedRecord) -> None:
    document = {
        "version": VERSION,
        "project": record.project,
        "paths": record.paths,
        "contents": record.contents,
        "switched_off": record.switched_off,
    }
    files.write_atomic(file, json.dumps(document, indent=1).encode(), sync=False)


def hashes(path: str) -> dict[str, str]:
    """Of a file, or of each in a folder, by what follows `path` in its own path."""
    if os.path.isfile(path):
        return {"": _hash(path)}
    found = []
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name not in _MADE_BY_RUNNING]
        found += [f"{folder}/{name}" for name in names if name not in _MADE_BY_RUNNING]
    return {file.removeprefix(path): _hash(file) for file in found if os.path.isfile(file)}


def _hash(file: str) -> str:
    return sha256(files.read_bytes(file, MAX_BYTES)).hexdigest()[:16]

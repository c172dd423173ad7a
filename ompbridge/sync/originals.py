"""The layout that a user's file had before ompbridge first edited it, so that the last removal restores every byte.

Adding to `{ }` and removing again leaves `{}` or no file, and an empty list of the user's looks like one of ours.
Text values are not kept, since they may be secrets. A file that anyone else has changed since is not restored.
"""

import json
import os
import re
from contextlib import suppress
from hashlib import sha256

from ompbridge.local import files, places
from ompbridge.local.stamps import digest

VERSION = 1
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"(\s*:)?')
_EMPTY_MEMBER = re.compile(r'"[^"]*":(\{\}|\[\])')


def _record_file(path: str) -> str:
    return os.path.join(places.state_dir(), "originals", f"{digest(os.path.realpath(path))[:24]}.json")


def _mark(data: bytes) -> str:
    return sha256(data).hexdigest()


def _current(path: str) -> dict[str, str]:
    """The record, if the file is as ompbridge has left it or was about to find it."""
    record = files.lenient_json(_record_file(path))
    is_known = record.get("version") == VERSION and os.path.isfile(path)
    return record if is_known and _mark(files.read_bytes(path)) in (record["before"], record["after"]) else {}


def _essence(text: str) -> str:
    text = re.sub(r"[\s,\ufeff]", "", text)
    while _EMPTY_MEMBER.search(text):
        text = _EMPTY_MEMBER.sub("", text)
    return text.removeprefix("{}")


def restored(path: str, content: bytes | None) -> bytes | None:
    """The original, where `content` differs from it only in layout and empty members. Otherwise `content`."""
    record = _current(path)
    if not record:
        return content
    text = content.decode(json.detect_encoding(content), "surrogateescape") if content else ""
    values = iter([found[0] for found in _STRING.finditer(text) if not found[1]])
    original = _STRING.sub(lambda found: found[0] if found[1] else next(values, ""), record["layout"])
    data = original.encode(record["codec"], "surrogateescape")
    return data if _essence(original) == _essence(text) and _mark(data) == record["original"] else content


def had_empty(path: str, key: str) -> bool:
    """Whether the user's own text had this key, with an empty object."""
    return re.search(rf'"{re.escape(key)}"\s*:\s*{{\s*}}', _current(path).get("layout", "")) is not None


def note(path: str, content: bytes | None) -> None:
    """Before the file is written."""
    files.remove_temporaries_of(_record_file(path))
    record = _current(path)
    present = files.read_bytes(path) if os.path.isfile(path) else None
    if not record and present is not None:
        codec = json.detect_encoding(present)
        text = present.decode(codec, "surrogateescape")
        is_json = path.endswith(".json")
        layout = _STRING.sub(lambda found: found[0] if found[1] else '""', text) if is_json or not text.strip() else ""
        record = {"layout": layout, "codec": codec, "original": _mark(present)}
    if record and content is not None and _mark(content) != record["original"]:
        marks = {"version": VERSION, "before": _mark(present or b""), "after": _mark(content or b"")}
        files.write_atomic(_record_file(path), json.dumps({**record, **marks}).encode(), sync=False)


def forget(path: str) -> None:
    """After the file is written, once it is the original again or gone."""
    record = files.lenient_json(_record_file(path))
    if not os.path.isfile(path) or _mark(files.read_bytes(path)) == record.get("original"):
        with suppress(OSError):
            os.unlink(_record_file(path))
            os.removedirs(os.path.dirname(_record_file(path)))

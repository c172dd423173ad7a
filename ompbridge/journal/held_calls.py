"""One line on each call that was denied or asked about.

A command can quote anything, so these lines stay out of the journal, and are kept only for some days.
"""

import os
import re
import time
from collections.abc import Sequence
from functools import lru_cache

from ompbridge.contract import Json
from ompbridge.journal.writer import Journal
from ompbridge.local import files, places, secrets
from ompbridge.local.text import brief

VERSION = 1
KEPT_DAYS = 7
_WIDTH = 200
_NAMING_FIELDS = ("command", "file_path", "url", "skill", "subagent_type", "pattern", "path")


def folder() -> str:
    return os.path.join(places.state_dir(), "held-calls")


def summary(tool_input: Json, known: Sequence[str] = ()) -> str:
    """The command, path or address. A here-document's text and what looks like a secret are left out."""
    named = next((str(tool_input[field]) for field in _NAMING_FIELDS if tool_input.get(field)), "")
    text = re.sub(r"(<<.*)\n(?s:.*)", r"\1 ...", named[: _WIDTH * 4])
    return brief(secrets.masked(text, known), _WIDTH)


def add(journal: Journal, tool_input: Json, known: Sequence[str]) -> str | None:
    """Returns the line's key, which starts with its day. `known` are secrets."""
    text = summary(tool_input, known)
    if not text:
        return None
    day = time.strftime("%Y-%m-%d", time.gmtime())
    key = f"{day}/{os.urandom(6).hex()}"
    journal.append(f"{folder()}/{day}.jsonl", {"v": VERSION, "key": key, "text": text})
    return key


def text_of(key: object) -> str | None:
    """None once it has been pruned."""
    if not isinstance(key, str):
        return None
    path = f"{folder()}/{places.file_name(key.partition('/')[0])}.jsonl"
    return _texts(path, os.path.getsize(path)).get(key) if os.path.isfile(path) else None


@lru_cache(maxsize=KEPT_DAYS)
def _texts(path: str, size: int) -> dict[str, str]:
    return {str(row.get("key")): str(row.get("text")) for row in files.json_lines(path) if row.get("v") == VERSION}

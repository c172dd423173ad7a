"""The real file behind each of pi's spellings of a path, which changed with pi 1.11."""

import os
import re
import unicodedata
from urllib.parse import unquote, urlsplit

from ompbridge.local import places

_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_VERSIONS_BEFORE_1_11 = re.compile(r"0\.|1\.(\d|10)\.")


def opened(path: str, cwd: str, tool: str, version: str) -> str:
    if _VERSIONS_BEFORE_1_11.match(version):
        file = os.path.join(cwd, _expanded(_SPACES.sub(" ", path).removeprefix("@")))
        candidates = _variants(file) if tool == "read" else [file]
        exists = os.path.exists
    else:
        written = _expanded(path)
        forms = [written] if tool == "write" else [*_variants(written), *_variants(_SPACES.sub(" ", written))]
        candidates = [os.path.join(cwd, form) for form in forms]
        exists = os.path.lexists
    candidates = [os.path.normpath(re.sub("^//+", "/", each)) for each in candidates]
    return next(filter(exists, candidates), candidates[0])


def _expanded(path: str) -> str:
    if path == "~" or path.startswith("~/"):
        return places.home() + path[1:]
    return unquote(urlsplit(path.replace("\\", "/")).path) if path.startswith("file://") else path


def _variants(path: str) -> list[str]:
    """As macOS may have named the file, in the order that pi tries them."""
    decomposed = unicodedata.normalize("NFD", path)
    narrow = re.sub(r"(?i) ([AP]M\.)", "\u202f\\1", path)
    return [path, narrow, decomposed, path.replace("'", "\u2019"), decomposed.replace("'", "\u2019")]

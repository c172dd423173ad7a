"""The real file behind each of omp's spellings of a path."""

import os
import re
import time
import unicodedata
from collections.abc import Callable, Iterable
from typing import NamedTuple

from ompbridge.local import places

_CHUNK = r"L?\d+(?:(?:[-+]|\.\.)L?\d+|-|\.\.)?"
_SELECTOR = re.compile(rf"(?::(?:{_CHUNK}(?:,{_CHUNK})*|-\d+|raw|conflicts|img)){{1,2}}$", re.IGNORECASE)
_CONTAINER = re.compile(r"(.+?\.(?:zip|jar|war|ear|apk|tar|tgz|tar\.\w+|sqlite3?|db3?))[:?]", re.IGNORECASE)
_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_SEARCH_SECONDS = 2
# In the order that omp tries them, each with how many of the parts have to exist.
_SEPARATORS: tuple[tuple[str, Callable[[Iterable[object]], bool]], ...] = (
    (";", lambda _: True),
    (r",(?![^{]*\})(?!L?\d)", any),
    (r"(?<!\\)\s+", all),
    (r"[;,\s]+", all),
)


class PathTarget(NamedTuple):
    path: str
    offset: int | None = None
    limit: int | None = None


def is_web(text: str) -> bool:
    return bool(re.match(r"https?:/|www\.", text, re.IGNORECASE))


def is_internal(text: str) -> bool:
    return bool(re.match(r"@?(?!file:)[a-z][a-z0-9+.-]*://|local:/", text, re.IGNORECASE))


def web_url(text: str) -> str:
    text = re.sub(r"^(https?):/+", r"\1://", text, flags=re.IGNORECASE)
    origin, rest = re.split(r"(?<=[^:/])(?=/)|$", text, maxsplit=1)
    url = origin + _SELECTOR.sub("", rest) if rest else origin.removesuffix(":raw")
    return url if "://" in url else f"https://{url}"


def absolute(text: str, cwd: str) -> str:
    tagged = re.fullmatch(r"\[([^#]+?)(?:#[0-9A-Fa-f]{4})?\]\s*", text)
    if tagged:
        text = tagged[1]
    if is_internal(text):
        return text
    text = _SPACES.sub(" ", re.sub(r"^:(?=[/~]|\.\.?/)|^@(?=/|~/|~$)", "", text))
    if text[:7].lower() == "file://":
        from urllib.parse import unquote, urlsplit

        text = unquote(urlsplit(text).path)
    if text.startswith("~"):
        text = os.path.join(places.home(), text[1:].lstrip("/"))
    return cwd if not text.strip("/") else os.path.normpath(os.path.join(cwd, re.sub("^//+", "/", text)))


def written(text: str, cwd: str) -> str:
    """A write to an archive member or a database row changes the container."""
    path = absolute(text, cwd)
    inside = _CONTAINER.match(path)
    return inside[1] if inside and not os.path.lexists(path) else path


def _existing(text: str, cwd: str) -> str | None:
    path = absolute(text, cwd)
    for plain in (path, re.sub(r"""\\([ \t"'(){}[\]])""", r"\1", path)):
        decomposed = unicodedata.normalize("NFD", plain)
        curly = [each.replace("'", "\u2019") for each in (plain, decomposed)]
        for variant in (plain, re.sub(r" ([AP]M\.)", "\u202f\\1", plain), decomposed, *curly):
            if os.path.lexists(variant):
                return variant
    return None


def _one(text: str, cwd: str) -> PathTarget | None:
    """The one existing file that the whole text names, with or without a selector."""
    found = _existing(text, cwd)
    if found:
        return PathTarget(found)
    selector = _SELECTOR.search(text)
    if selector:
        found = _existing(text[: selector.start()], cwd)
        if found:
            return _ranged(found, selector[0])
    return _before_a_colon(text, cwd)


def _before_a_colon(text: str, cwd: str) -> PathTarget | None:
    for cut in list(re.finditer("[:?]", text))[:4]:
        found = _existing(text[: cut.start()], cwd) if cut.start() else None
        if found and os.path.isfile(found):
            is_list = re.search("[;,]", text[cut.start() :]) and not _CONTAINER.match(text)
            return None if is_list else PathTarget(found)
    return None


def _ranged(path: str, selector: str) -> PathTarget:
    first = re.search(r":L?(\d+)(?:(-|\+|\.\.)L?(\d+))?(?![\d,])", selector, re.IGNORECASE)
    if not first or "," in selector:
        return PathTarget(path)
    start, operator, end = int(first[1]), first[2], first[3]
    if not end:
        return PathTarget(path, start)
    return PathTarget(path, start, int(end) if operator == "+" else int(end) - start + 1)


def split(text: str, cwd: str) -> list[str]:
    """A list of paths, which omp takes with `;`, `,` or blanks between them, unless one file has that name."""
    if not _existing(text, cwd):
        text = re.sub(r'^"(.*)"$', r"\1", text.strip())
    if is_internal(text) or is_web(text) or not re.search(r"[;,\s]", text) or _one(text, cwd):
        return [text]
    for separator, must_exist in _SEPARATORS:
        parts = _parts(separator, text)
        if parts not in ([], [text]) and must_exist(_one(part, cwd) for part in parts):
            return parts
    return [text]


def _parts(separator: str, text: str) -> list[str]:
    pieces = [piece.strip().strip('"') for piece in re.split(separator, text)]
    return [piece for piece in pieces if piece]


def read_targets(text: str, cwd: str, search: bool) -> list[PathTarget]:
    if is_internal(text):
        return [PathTarget(text)]
    found = _one(text, cwd)
    if found:
        return [found]
    selector = _SELECTOR.search(text)
    bare = text[: selector.start()] if selector else text
    inside = _CONTAINER.match(bare)
    if inside:
        bare = inside[1]
    matches = _by_suffix(bare, cwd) if search and not os.path.isabs(bare) else []
    return [_ranged(path, selector[0] if selector else "") for path in matches or [written(bare, cwd)]]


def _by_suffix(text: str, cwd: str) -> list[str]:
    """omp reads `a/b/c.txt` for a missing `c.txt` if that is the only file so named. Every candidate is returned."""
    suffix = "/" + os.path.normpath(text.replace("\\", "/"))
    name = os.path.basename(suffix)
    deadline = time.monotonic() + _SEARCH_SECONDS
    found = []
    for inside, folders, names in os.walk(cwd):
        folders[:] = [each for each in folders if each not in (".git", "node_modules", ".venv")]
        if name in names and f"{inside}/{name}".endswith(suffix):
            found.append(f"{inside}/{name}")
        if len(found) >= 20 or time.monotonic() > deadline:
            break
    return found

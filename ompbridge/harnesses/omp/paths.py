"""The real file behind each of omp's spellings of a path."""

import os
import re
import time
import unicodedata
from typing import NamedTuple

from ompbridge.local import places

_CHUNK = r"L?\d+(?:(?:[-+]|\.\.)L?\d+|-|\.\.)?"
_SELECTOR = re.compile(rf"(?::(?:{_CHUNK}(?:,{_CHUNK})*|-\d+|raw|conflicts|img)){{1,2}}$", re.IGNORECASE)
_CONTAINER = re.compile(r"(.+?\.(?:zip|jar|war|ear|apk|tar|tgz|tar\.\w+|sqlite3?|db3?))[:?]", re.IGNORECASE)
_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_SEARCH_SECONDS = 2


class Target(NamedTuple):
    path: str
    offset: int | None = None
    limit: int | None = None


def is_web(text: str) -> bool:
    return bool(re.match(r"https?:/|www\.", text, re.IGNORECASE))


def is_internal(text: str) -> bool:
    return bool(re.match(r"@?(?!file:)[a-z][a-z0-9+.-]*://|local:/", text, re.IGNORECASE))


def web_url(text: str) -> str:
    head, tail = re.split(
        r"(?<=[^:/])(?=/)|$", re.sub(r"^(https?):/+", r"\1://", text, flags=re.IGNORECASE), maxsplit=1
    )
    url = head + _SELECTOR.sub("", tail) if tail else re.sub(r":raw$", "", head)
    return url if "://" in url else f"https://{url}"


def absolute(text: str, cwd: str) -> str:
    if tagged := re.fullmatch(r"\[([^#]+?)(?:#[0-9A-Fa-f]{4})?\]\s*", text):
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


def _one(text: str, cwd: str) -> Target | None:
    if found := _existing(text, cwd):
        return Target(found)
    selector = _SELECTOR.search(text)
    if selector and (found := _existing(text[: selector.start()], cwd)):
        return _ranged(found, selector[0])
    for cut in list(re.finditer("[:?]", text))[:4]:
        if cut.start() and (found := _existing(text[: cut.start()], cwd)) and os.path.isfile(found):
            return Target(found) if not re.search("[;,]", text[cut.start() :]) or _CONTAINER.match(text) else None
    return None


def _ranged(path: str, selector: str) -> Target:
    first = re.search(r":L?(\d+)(?:(-|\+|\.\.)L?(\d+))?(?![\d,])", selector, re.IGNORECASE)
    if not first or "," in selector:
        return Target(path)
    start = int(first[1])
    return Target(path, start, None if not first[3] else int(first[3]) - (0 if first[2] == "+" else start - 1))


def split(text: str, cwd: str) -> list[str]:
    """A list of paths, which omp takes with `;`, `,` or blanks between them, unless one file has that name."""
    text = re.sub(r'^"(.*)"$', r"\1", text.strip()) if not _existing(text, cwd) else text
    if is_internal(text) or is_web(text) or not re.search(r"[;,\s]", text) or _one(text, cwd):
        return [text]
    for separator, needed in ((";", None), (r",(?![^{]*\})(?!L?\d)", any), (r"(?<!\\)\s+", all), (r"[;,\s]+", all)):
        parts = [part for part in (piece.strip().strip('"') for piece in re.split(separator, text)) if part]
        if parts and parts != [text] and (needed is None or needed(_one(part, cwd) for part in parts)):
            return parts
    return [text]


def read_targets(text: str, cwd: str, search: bool) -> list[Target]:
    if is_internal(text):
        return [Target(text)]
    if found := _one(text, cwd):
        return [found]
    selector = _SELECTOR.search(text)
    bare = text[: selector.start()] if selector else text
    bare = inside[1] if (inside := _CONTAINER.match(bare)) else bare
    matches = _by_suffix(bare, cwd) if search and not os.path.isabs(bare) else []
    return [_ranged(path, selector[0] if selector else "") for path in matches or [written(bare, cwd)]]


def _by_suffix(text: str, cwd: str) -> list[str]:
    """omp reads `a/b/c.txt` for a missing `c.txt` if that is the only file so named. Every candidate is returned."""
    suffix, deadline = "/" + os.path.normpath(text.replace("\\", "/")), time.monotonic() + _SEARCH_SECONDS
    name, found = os.path.basename(suffix), []
    for inside, folders, names in os.walk(cwd):
        folders[:] = [each for each in folders if each not in (".git", "node_modules", ".venv")]
        if name in names and f"{inside}/{name}".endswith(suffix):
            found.append(f"{inside}/{name}")
        if len(found) >= 20 or time.monotonic() > deadline:
            break
    return found

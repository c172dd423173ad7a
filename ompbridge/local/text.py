"""Text from files, made inert for a terminal."""

import unicodedata
from collections.abc import Iterable, Sequence

_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def inert(text: str, keep: str = "") -> str:
    """Shows control, bidi and invisible characters as escapes, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(character if character in keep else _inert_character(character) for character in text)


def _inert_character(character: str) -> str:
    if character.isprintable() or unicodedata.category(character) == "Zs":
        return character
    return _ESCAPES.get(character) or character.encode("unicode_escape").decode()


def brief(text: str, width: int = 100) -> str:
    """One inert line."""
    line = inert(" ".join(text[: width * 8].split()))
    return line if len(line) <= width else line[: width - 3] + "..."


def both_ends(text: str, width: int) -> str:
    """One inert line, mostly of the end, where a traceback has its exception."""
    line = inert(" ".join(text.split()))
    start = width // 5
    return line if len(line) <= width else f"{line[:start]} ... {line[start + 5 - width :]}"


def join_lines(*texts: str | None) -> str:
    """The texts that are not empty, one below the other."""
    return "\n".join(text for text in texts if text)


def suggestion(name: str, known: Iterable[str]) -> str:
    """A question that names the near ones, with a space before it, or nothing."""
    from difflib import get_close_matches

    near = get_close_matches(name, set(known), 3)
    return f" Did you mean {' or '.join(near)}?" if near else ""


def unified_diff(name: str, old: str, new: str) -> list[str]:
    import difflib

    return list(difflib.unified_diff(_lines(old), _lines(new), name, name, lineterm=""))


def _lines(text: str) -> list[str]:
    """Only a line feed ends a line: any other break is shown, since it could hide code."""
    return text.removesuffix("\n").split("\n") if text else []


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def path_end(path: str, width: int) -> str:
    """One inert line that keeps the file's name, and as many folders before it as fit."""
    first, *rest = inert(path).split("/")
    while rest and len("/".join([first, *rest])) > width and (first != "..." or rest[1:]):
        first, rest = "...", rest[first == "..." :]
    return "/".join([first, *rest])


def said_once(sentences: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Takes places with their sentences. Those that differ only by "in PLACE" become one, which maps to its places."""
    alike: dict[tuple[str, bool, str], list[str]] = {}
    for place, sentence in dict.fromkeys(sentences):
        before, named, after = sentence.partition(f" in {place}")
        alike.setdefault((before, bool(named), after), []).append(place)
    return {
        f"{before} in {', '.join(places)}{after}" if is_named else before: places
        for (before, is_named, after), places in alike.items()
    }


def some(names: Sequence[str], limit: int) -> str:
    """The first few, and how many are left."""
    return ", ".join(names[:limit]) + (f" and {len(names) - limit} more" if names[limit:] else "")

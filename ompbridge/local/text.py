"""Text from files, made inert for a terminal."""

import unicodedata

_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r"}


def inert(text: str, keep: str = "") -> str:
    """Shows control, bidi and invisible characters as escapes, except those in `keep`."""
    if text.isprintable():
        return text
    return "".join(c if c in keep or c.isprintable() or unicodedata.category(c) == "Zs" else _escape(c) for c in text)


def _escape(character: str) -> str:
    return _ESCAPES.get(character) or character.encode("unicode_escape").decode()


def brief(text: str, width: int = 100) -> str:
    """One inert line."""
    line = inert(" ".join(text[: width * 8].split()))
    return line if len(line) <= width else line[: width - 3] + "..."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""Edits to a TOML file of the user's that keep its comments where they are, and its line ends."""

import re
import tomllib
from typing import Any

_HEADER = re.compile(r"[ \t]*\[")
_NO_VALUE = re.compile(r"[ \t]*(#.*)?\r?\n?")


def values(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix("\ufeff"))


def parse(text: str) -> Any:
    import tomlkit

    return tomlkit.parse(text.replace("\r\n", "\n"))


def dumps(document: Any, like: str) -> str:
    text: str = document.as_string().replace("\r\n", "\n")
    return text.replace("\n", "\r\n") if "\r\n" in like else text


def without_table(text: str, section: str, name: str) -> str:
    """Takes out the header and keys of `[section.name]`, if there is one. tomlkit would move the comments below it."""
    header = re.compile(rf"""[ \t]*\[\s*{section}\s*\.\s*(["']?){re.escape(name)}\1\s*\]""")
    kept: list[str] = []
    is_inside = False
    for line in text.splitlines(keepends=True):
        if header.match(line):
            is_inside = True
            if kept and kept[-1].lstrip().startswith("#"):  # it is not about the next table
                kept.append("\n")
        elif _HEADER.match(line):
            is_inside = False
        if not is_inside or _NO_VALUE.fullmatch(line):
            kept.append(line)
    return "".join(kept)


def appended(text: str, lines: list[str]) -> str:
    """At the end, where a table takes in none of the user's keys or comments. `without_lines` undoes it exactly."""
    if not text.removeprefix("\ufeff"):
        return text + "\n".join(lines) + "\n"
    newline = "\r\n" if "\r\n" in text else "\n"
    body = re.sub(r"\r?\n\Z", "", text)
    return body + newline * 2 + newline.join(lines) + text[len(body) :]


def without_lines(text: str, lines: list[str]) -> str:
    """Takes out a table that has just these lines. One to which somebody has added a key or a comment stays."""
    table = r"\r?\n".join(map(re.escape, lines))
    nothing_more = r"(?=(?:\r?\n[ \t]*(?:#[^\r\n]*)?)*(?:\Z|\r?\n[ \t]*\[))"
    text = re.sub(rf"\A(\ufeff?){table}{nothing_more}(?:\r?\n){{0,2}}", r"\1", text)
    return re.sub(rf"(?:\r?\n){{1,2}}{table}{nothing_more}", "", text)

"""Printing. Results go to stdout and the rest to stderr; no text is ever read as markup or as an escape sequence."""

import json
import math
import os
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate, takewhile, zip_longest
from typing import Any, NamedTuple, TextIO

import typer

from ompbridge.local.text import brief, inert

_GAP = "  "
_NARROWEST = 12  # of a column that is cut
COLOURS = {
    **dict.fromkeys(("ok", "active", "trusted", "allow", "allowed"), "green"),
    **dict.fromkeys(("warning", "review", "untrusted", "changed", "partial", "unsupported", "ask"), "yellow"),
    **dict.fromkeys(("error", "high", "deny", "blocked"), "red"),
}
_shortened: list[Callable[[], object]] = []


def width() -> int:
    return max(shutil.get_terminal_size((100, 24)).columns, 40)


def _has_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR")


def paint(word: str, stream: TextIO | None = None) -> str:
    coloured = word.strip() in COLOURS and _has_colour(stream or sys.stdout)
    return typer.style(word, fg=COLOURS[word.strip()]) if coloured else word


def say(*lines: str) -> None:
    """Each argument is one line, whatever it holds."""
    print("\n".join(map(inert, lines)))


def say_each(lines: Iterable[str]) -> None:
    for line in lines:
        say(line)


def diff_line(line: str, indent: int = 0) -> None:
    colour = {"+": "green", "-": "red", "@": "cyan"}.get(line[:1])
    text = " " * indent + inert(line, keep="\t")
    print(typer.style(text, fg=colour) if colour and _has_colour(sys.stdout) else text)


def warn(text: str) -> None:
    sys.stdout.flush()
    print(f"{paint('warning', sys.stderr)}: {inert(text)}", file=sys.stderr)


def warn_of_each(texts: Sequence[str]) -> None:
    for text in texts:
        warn(text)


class Paragraph(NamedTuple):
    text: str
    indent: int = 0
    label: str = ""  # stands in the first line's indent
    hanging: bool = False  # the first line has no indent

    def lines(self) -> list[str]:
        """Folded at blanks in a terminal, so that paths stay whole."""
        text = inert(self.text)
        room = max(width() - self.indent, 20)
        folded = (
            textwrap.wrap(text, room, break_long_words=False, break_on_hyphens=False) if sys.stdout.isatty() else []
        )
        first, *rest = folded or [text]
        lead = "" if self.hanging else self.label.ljust(self.indent)
        return [lead + first, *(" " * self.indent + line for line in rest)]


def height(paragraphs: Iterable[Paragraph]) -> int:
    """In a terminal's rows, where a word that is too long takes more than one."""
    rows = 0
    for paragraph in paragraphs:
        for line in paragraph.lines():
            rows += max(math.ceil(len(line) / width()), 1) if sys.stdout.isatty() else 1
    return rows


def first_of(paragraphs: Sequence[Paragraph], rows: int) -> list[Paragraph]:
    """As many as fit."""
    ends = accumulate(height([paragraph]) for paragraph in paragraphs)
    return list(paragraphs[: len(list(takewhile(lambda end: end <= rows, ends)))])


def show(paragraphs: Iterable[Paragraph]) -> None:
    for paragraph in paragraphs:
        first, *rest = paragraph.lines()
        lead = max(paragraph.indent, len(paragraph.label)) if paragraph.label else 0
        print("\n".join([paint(first[:lead]) + first[lead:], *rest]))


def wrapped(text: str, indent: int = 0, label: str = "") -> None:
    show([Paragraph(text, indent, label)])


def table(
    header: Sequence[str],
    rows: Sequence[Sequence[str]],
    right: Sequence[int] = (),
    shrink: int = -1,
    notes: Sequence[str] = (),
) -> None:
    """Column `shrink` is the first to be cut so that the table fits a terminal. A row's note stands below it."""
    cells = [list(map(inert, row)) for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    if sys.stdout.isatty():
        _narrow(widths, shrink, width() - len(_GAP) * (len(widths) - 1))
    for row, note in zip_longest(cells, ("", *notes)):
        fitted = [_fit(cell, widths[column], column in right) for column, cell in enumerate(row)]
        print(_GAP.join(map(paint, fitted)).rstrip())
        if note:
            wrapped(note, widths[0] + len(_GAP))


def _narrow(widths: list[int], first: int, room: int) -> None:
    widths[first] = max(widths[first] - max(sum(widths) - room, 0), min(widths[first], _NARROWEST))
    while sum(widths) > room and max(widths) > _NARROWEST:
        widths[widths.index(max(widths))] -= 1


def _fit(cell: str, room: int, right: bool) -> str:
    if len(cell) > room:
        cell = brief(cell, room)
    return cell.rjust(room) if right else cell.ljust(room)


def emit(document: dict[str, Any]) -> None:
    print(json.dumps({"version": 1, **document}, indent=2))


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def is_a_terminal() -> bool:
    """Whether stdout is one that can show a list to pick from."""
    return sys.stdout.isatty() and os.environ.get("TERM") != "dumb"


def offer_at_next_question(show_in_full: Callable[[], object]) -> None:
    """For a review that was shortened."""
    _shortened.append(show_in_full)


def confirm(question: str) -> bool:
    sys.stdout.flush()
    print(f"{question} [y/N{', r to read all' * bool(_shortened)}] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline().strip().lower()
    offered = _shortened.copy()
    _shortened.clear()
    if answer == "r" and offered:
        for show_in_full in offered:
            show_in_full()
        return confirm(question)
    return answer in ("y", "yes")

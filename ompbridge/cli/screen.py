"""Keeps what a command prints to one screen of a terminal. Into a pipe or a file, everything is printed."""

import io
import shutil
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout

from ompbridge.local.text import count

SEE_ALL = "To see all, add --all."
_FEWEST_ROWS = 24
_SPARE_ROWS = 4  # for the command itself, a last word, and the next prompt
Part = Callable[[], object]  # prints


class _HeldBack(io.StringIO):
    def isatty(self) -> bool:
        return True


def rows() -> int:
    return max(shutil.get_terminal_size().lines, _FEWEST_ROWS) - _SPARE_ROWS


def lines_of(part: Part) -> list[str]:
    """As it would print them in a terminal."""
    with redirect_stdout(_HeldBack()) as held:
        part()
    return held.getvalue().split("\n")[:-1]


def is_too_long(*parts: Part) -> bool:
    return sys.stdout.isatty() and sum(len(lines_of(part)) for part in parts) > rows()


def show(parts: Sequence[Part], everything: bool = False, advice: str = SEE_ALL, used: int = 0) -> None:
    """The longest parts are cut until all fit, beside the rows that are `used` otherwise."""
    if everything or not sys.stdout.isatty():
        for part in parts:
            part()
        return
    printed = list(map(lines_of, parts))
    longest = rows()
    while longest > 3 and sum(min(len(lines), longest) for lines in printed) > rows() - used:
        longest -= 1
    for lines in printed:
        if len(lines) > longest:
            lines[longest - 1 :] = [f"... and {count(len(lines) - longest + 1, 'more line')}. {advice}"]
        sys.stdout.writelines(f"{line}\n" for line in lines)

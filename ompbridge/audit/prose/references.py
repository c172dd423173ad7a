"""The files that a text names."""

import os
import re
from collections.abc import Iterator, Sequence

from ompbridge.contract import prompts

_MAX_NAMES = 1000
_WORD = re.compile(r"[\w./${}~-]{3,200}")
_FILE = re.compile(r"[^/]\.[A-Za-z]\w{0,7}$|/\w[\w-]*$")


def candidates(name: str, folders: Sequence[str]) -> list[str]:
    """What stands before its last variable, or in a home folder, is taken for one of the folders."""
    inner = re.sub(r"^.*(\}|\$\w+|~/\.[\w-]+/skills/[\w.-]+)/", "", name)
    return [] if inner.startswith(("/", "~")) else [os.path.normpath(f"{folder}/{inner}") for folder in folders]


def named_in(text: str, folders: Sequence[str]) -> Iterator[str]:
    """Those that exist, as seen from any of the folders."""
    words = dict.fromkeys(word.rstrip(".") for word in _WORD.findall(text) if "." in word[:-1] or "/" in word)
    for name in list(filter(_FILE.search, words))[:_MAX_NAMES]:
        yield from filter(os.path.isfile, candidates(name, folders))


def imported_by(text: str, folder: str) -> Iterator[str]:
    """By `@path`, outside code."""
    for name in prompts.imports_in(text)[:_MAX_NAMES]:
        yield from filter(os.path.isfile, candidates(name, [folder]))

"""What a harness does to a path before it opens the file. Its table names the steps, in their order."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence

from ompbridge.local import files, places

_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")
_ESCAPED = re.compile(r"""\\([ \t()\[\]{};|*?$`'"#&<>!~,])""")


def _lookalike(path: str) -> str:
    """Where there is no such file, one that macOS may have named so."""

    def plain(name: str) -> str:
        return _SPACES.sub(" ", unicodedata.normalize("NFC", name))

    folder, name = os.path.split(path)
    decomposed = unicodedata.normalize("NFD", path)
    candidates = [path, decomposed, path.replace("'", "\u2019"), decomposed.replace("'", "\u2019")]
    if not any(map(os.path.exists, candidates)):
        candidates += [f"{folder}/{each}" for each in files.names_in(folder) if plain(each) == plain(name)]
    return next(filter(os.path.exists, candidates), path)


def _behind_links(path: str) -> str:
    """A `..` after a link leads to what is above its target."""
    before, dots, after = f"{path}/".rpartition("/../")
    return f"{os.path.realpath(before + dots)}/{after}" if dots else path


_ON_THE_TEXT: dict[str, Callable[[str], str]] = {
    "strip": str.strip,
    "unescape": lambda path: _ESCAPED.sub(r"\1", path),
    "backslashes": lambda path: path.replace("\\", "/"),
    "home": lambda path: places.home() + path[1:] if path == "~" or path.startswith("~/") else path,
}


def opened(listed: Sequence[str], path: str, cwd: str, tool: str, reads: bool) -> str:
    """`tool` is Claude Code's name. A step such as `Edit:strip` holds only for that one."""
    steps = [step.removeprefix(f"{tool}:") for step in listed]
    for step in steps:
        path = _ON_THE_TEXT.get(step, str)(path)
    path = os.path.join(cwd, path)
    path = os.path.normpath(_behind_links(path) if "links" in steps else path)
    return _lookalike(path) if reads and "lookalikes" in steps else path

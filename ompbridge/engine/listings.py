"""Takes files out of the result of a search, in any of the forms in which the harnesses list them."""

import os
import re
from collections.abc import Callable, Sequence

# A line that names a file, whose matches may follow it.
_HEADERS = (
    re.compile(r"\[(.+?)(?:#\w{4})?\]"),
    re.compile(r"File: (.+)"),
    re.compile(r" *(.+?)(?::\d+(?:-\d+)?)?  \d\.\d\d  .*"),  # with a score
    re.compile(r"(.+):"),
    re.compile(r"(.+)"),
)
_HEADING = re.compile(r"(#+) (.+?)(?:#\w{4})?(?: \(.*\))?")  # of a folder or file, below those with fewer signs
_MATCH = re.compile(r"[ *]*(?:Line |L)?\d+(?:-\d+)?[:|-].*")
_PATH_AND_MATCH = re.compile(r"(.+?)[:-]\d+[:-]")
_MAX_PATH = 1024


def without_files(text: str, folders: Sequence[str], is_hidden: Callable[[str], bool]) -> str | None:
    """`folders` are those that a listed path may be relative to. None where nothing is hidden."""
    listing = _Listing(folders)
    kept = []
    hiding = False
    lines = text.split("\n")
    for line in lines:
        paths = listing.paths_in(line)
        if paths:
            hiding = any(map(is_hidden, paths))
        if not hiding or not (paths or line.strip()):
            kept.append(line)
    return None if kept == lines else "\n".join(kept).strip() or "No matches found"


class _Listing:
    def __init__(self, folders: Sequence[str]) -> None:
        self._folders = folders
        self._headings: list[str] = []

    def paths_in(self, line: str) -> list[str]:
        """What the line may name, as far as that exists."""
        heading = _HEADING.fullmatch(line)
        if heading:
            self._headings[len(heading[1]) - 1 :] = [heading[2]]
            return self._existing(os.path.join(*self._headings))
        names = [line[: found.end(1)] for found in _PATH_AND_MATCH.finditer(line[:_MAX_PATH])]
        if _MATCH.fullmatch(line) and not names:
            return []
        names += [found[1] for found in (header.fullmatch(line) for header in _HEADERS) if found]
        paths = []
        for name in names:
            paths += self._existing(name) + self._existing(os.path.join(*self._headings, name))
        return paths

    def _existing(self, name: str) -> list[str]:
        if len(name) > _MAX_PATH or not name.strip(". "):
            return []
        paths = [os.path.normpath(os.path.join(folder, name)) for folder in self._folders]
        return [path for path in paths if os.path.lexists(path)]

"""Whether a .gitignore pattern names a file itself, and not only a folder that it lies in."""

import os
from fnmatch import fnmatchcase

from ompbridge.local import files, places

_MAX_LINES = 2000


def ignoring_file(path: str, top: str) -> str | None:
    """The .gitignore, from the folder `top` down, that has the last word in ignoring the file."""
    folders = [os.path.dirname(path)]
    while folders[-1] != top and places.within(folders[-1], top):
        folders.append(os.path.dirname(folders[-1]))
    hiding = None
    for folder in reversed(folders):
        gitignore = f"{folder}/.gitignore"
        text = files.read_text(gitignore) or ""
        for line in text.lstrip("\ufeff").splitlines()[:_MAX_LINES]:
            if _names(line.removeprefix("!").rstrip(), os.path.relpath(path, folder)):
                hiding = None if line.startswith("!") else gitignore
    return hiding


def _names(pattern: str, path: str) -> bool:
    name = os.path.basename(path)
    if pattern.count("*") > 6 or not fnmatchcase(name, pattern.rpartition("/")[2]):
        return False
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines([pattern])
    except ValueError:
        return False
    # `a/*` names the folder `a/b`, not the files in it.
    anchored = "/" in pattern and "**" not in pattern
    if anchored and pattern.strip("/").count("/") != path.count("/"):
        return False
    return spec.match_file(path)

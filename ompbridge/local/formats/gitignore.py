"""Patterns in the form of .gitignore, and the files that git ignores."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from ompbridge.local import files, places
from ompbridge.local.project import Project

_MAX_LINES = 2000
_MAX_ALTERNATIVES = 1000
_MAX_STARS = 6  # in a pattern. More can take very long to match.


def expanded(patterns: Sequence[str]) -> list[str] | None:
    """With a pattern for each alternative in braces. None where those are too many."""
    import bracex

    found = []
    try:
        for pattern in patterns:
            found += bracex.expand(pattern, keep_escapes=True, limit=_MAX_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        return None
    return found


def matches(patterns: Sequence[str], paths: Sequence[str], unsure: bool) -> bool:
    """Whether any of the relative paths does. `unsure` is the answer for patterns that cannot be read."""
    from pathspec import GitIgnoreSpec

    lines = expanded(patterns)
    try:
        return unsure if lines is None else any(map(GitIgnoreSpec.from_lines(lines).match_file, paths))
    except ValueError:
        return unsure


def git_ignores(project: Project, path: str) -> bool:
    """For a file in the working tree. Its `.git` folder counts as ignored."""
    relative = os.path.relpath(path, project.root)
    if ".git" in relative.split("/"):
        return True
    if project.tracks(relative):
        return False
    sources = [(file, project.root) for file in (*_users_ignore_files(), f"{project.git_dir()}/info/exclude")]
    sources += [(f"{folder}/.gitignore", folder) for folder in reversed(_folders_above(path, project.root))]
    is_ignored = False
    for file, folder in sources:
        verdict = _verdict(file, os.path.relpath(path, folder))
        is_ignored = is_ignored if verdict is None else verdict
    return is_ignored


def _verdict(file: str, path: str) -> bool | None:
    """None where the file says nothing of the path."""
    from pathspec import GitIgnoreSpec

    lines = (files.read_text(file) or "").lstrip("\ufeff").splitlines()[:_MAX_LINES]
    try:
        return (
            GitIgnoreSpec.from_lines(line for line in lines if line.count("*") <= _MAX_STARS).check_file(path).include
        )
    except ValueError:
        return True


def _users_ignore_files() -> list[str]:
    folder = f"{os.environ.get('XDG_CONFIG_HOME') or places.home() + '/.config'}/git"
    configs = "\n".join(files.read_text(file) or "" for file in (f"{folder}/config", f"{places.home()}/.gitconfig"))
    named = re.findall(r'(?im)^\s*excludesfile\s*=\s*"?([^"\n]*?)"?\s*$', configs)
    return [os.path.expanduser(name) for name in named[-1:]] or [f"{folder}/ignore"]


def _folders_above(path: str, top: str) -> list[str]:
    folders = [os.path.dirname(path)]
    while folders[-1] != top and places.within(folders[-1], top):
        folders.append(os.path.dirname(folders[-1]))
    return folders


def ignoring_file(path: str, top: str) -> str | None:
    """The .gitignore, from the folder `top` down, that has the last word in ignoring the file itself, and not only
    a folder that it lies in."""
    hiding = None
    for folder in reversed(_folders_above(path, top)):
        gitignore = f"{folder}/.gitignore"
        text = files.read_text(gitignore) or ""
        for line in text.lstrip("\ufeff").splitlines()[:_MAX_LINES]:
            if _names(line.removeprefix("!").rstrip(), os.path.relpath(path, folder)):
                hiding = None if line.startswith("!") else gitignore
    return hiding


def _names(pattern: str, path: str) -> bool:
    name = os.path.basename(path)
    if pattern.count("*") > _MAX_STARS or not fnmatchcase(name, pattern.rpartition("/")[2]):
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

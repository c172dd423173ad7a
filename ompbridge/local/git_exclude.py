"""Keeps a generated file out of git, without touching the project's own .gitignore."""

import os
import re
from collections.abc import Mapping

from ompbridge.local import files, places
from ompbridge.local.project import Project


def file_of(project: Project) -> str:
    """The list holds in all of the repository's checkouts."""
    return os.path.join(project.git_dir(), "info/exclude")


def edited(project: Project, excluded: Mapping[str, bool]) -> bytes | None:
    """The new list, or None where it stays. The paths are relative to the top."""
    file = file_of(project)
    if not project.git_dir() or not places.within(os.path.realpath(file), project.main):
        return None
    before = text = os.fsdecode(files.read_bytes(file)) if os.path.exists(file) else ""
    for path, is_excluded in excluded.items():
        pattern = re.sub(r"([\\*?\[ ])", r"\\\1", path)
        lines = f"# Written by ompbridge, for this machine alone\n/{pattern}\n"
        if not is_excluded:
            text = text.replace(lines, "")
        elif lines not in text:
            text += ("\n" if text and not text.endswith("\n") else "") + lines
    return None if text == before else os.fsencode(text)

"""Keeps a generated file out of git, without touching the project's own .gitignore."""

import os
import re
from collections.abc import Mapping

from ompbridge.local import files, places


def file_of(checkout: str) -> str:
    """`checkout` is the main one, whose list also holds in its worktrees."""
    return os.path.join(checkout, ".git/info/exclude")


def edited(checkout: str, excluded: Mapping[str, bool]) -> bytes | None:
    """The new list, or None where it stays. The paths are relative to the top."""
    file = file_of(checkout)
    if not os.path.isdir(f"{checkout}/.git") or not places.within(os.path.realpath(file), checkout):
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

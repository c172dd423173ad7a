"""Whether a call may have touched a file for which the model has yet to get instructions.

The prefilter asks this too, so it imports almost nothing. `templates/prefilter.ts` has the same test.
"""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False  # `typing` is slow to import
if TYPE_CHECKING:
    from ompbridge.contract import Json

OPERAND = r"""(?:"[^"]*"|'[^']*'|\\.|[^\s;|&<>()"'\\])+"""
MAX_OPERANDS = 200


def operands(command: str, cwd: str) -> list[str]:
    """Each word as a path, also from any folder that the command may change to."""
    words = [re.sub(r"""["'\\]""", "", word) for word in re.findall(OPERAND, command)[:MAX_OPERANDS]]
    paths = [os.path.join(cwd, word) for word in dict.fromkeys(words)]
    for folder in list(filter(os.path.isdir, paths)) if "cd" in words or "pushd" in words else ():
        paths += [os.path.join(folder, word) for word in words]
    return paths


def may_concern(unread: Json, paths: list[str]) -> bool:
    """`unread` has the project's folder as `top`, the `marks` of a subfolder with instructions, the subfolders that
    are `done`, and the `pieces` of which a path must hold one in order to match a waiting rule."""
    for path in map(os.path.normpath, paths):
        if any(piece in path.lower() for piece in unread["pieces"]):
            return True
        if os.path.exists(path) and subfolders_to(unread, path):
            return True
    return False


def subfolders_to(unread: Json, path: str) -> list[str]:
    """Those on the way to a path that have instructions and are not done, from the top down."""
    found = []
    while path.startswith(unread["top"].rstrip("/") + "/") and path != "/":
        is_new = path not in unread["done"] and os.path.isdir(path)
        if is_new and any(os.path.lexists(f"{path}/{mark}") for mark in unread["marks"]):
            found.append(path)
        path = os.path.dirname(path)
    return found[::-1]

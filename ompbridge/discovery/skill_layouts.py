"""Where the skills of a folder lie, whether or not a manifest names them."""

import os
from collections.abc import Iterator
from itertools import islice

from ompbridge.local import files

SKILL = "SKILL.md"
MAX_SKILLS = 5000
_MAX_DEPTH = 4  # below `skills`, as in skills/.curated/topic/name
_NOT_SKILLS = (".git", "node_modules")


def skills_in(root: str) -> list[str]:
    """Each SKILL.md at the top, in a folder at the top, or anywhere under `skills`."""
    folders = [root, *(f"{root}/{name}" for name in files.names_in(root) if not name.startswith("."))]
    found = [f"{folder}/{SKILL}" for folder in folders if os.path.isfile(f"{folder}/{SKILL}")]
    return list(dict.fromkeys([*found, *skills_under(f"{root}/skills")]))


def skills_under(folder: str) -> list[str]:
    return list(islice(_under(folder, _MAX_DEPTH, set()), MAX_SKILLS))


def _under(folder: str, depth: int, entered: set[str]) -> Iterator[str]:
    if os.path.isfile(f"{folder}/{SKILL}"):
        yield f"{folder}/{SKILL}"
    elif depth and os.path.isdir(folder) and os.path.realpath(folder) not in entered:
        entered.add(os.path.realpath(folder))
        for name in files.names_in(folder):
            if name not in _NOT_SKILLS:
                yield from _under(f"{folder}/{name}", depth - 1, entered)


def is_a_plugin(root: str) -> bool:
    """Whether it has more than servers in the places where a plugin without a manifest has its components."""
    skills = [f"skills/{name}/{SKILL}" for name in files.names_in(f"{root}/skills")]
    if any(os.path.lexists(f"{root}/{path}") for path in ("hooks/hooks.json", SKILL, *skills)):
        return True
    return any(_has_markdown(f"{root}/{name}") for name in ("commands", "agents"))


def holds_components(root: str) -> bool:
    return is_a_plugin(root) or bool(skills_in(root))


def _has_markdown(folder: str) -> bool:
    for _, names in islice(files.walk(folder), 50):
        if any(name.endswith(".md") and name.lower() != "readme.md" for name in names):
            return True
    return False

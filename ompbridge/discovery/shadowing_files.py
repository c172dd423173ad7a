"""Files that have appeared in a stored plugin, and that its code would import in place of what was approved."""

import os
import re
import sys
from collections.abc import Collection

from ompbridge.local import files

_JAVASCRIPT = (".js", ".cjs", ".mjs", ".ts", ".mts", ".cts", ".tsx", ".jsx")
_PYTHON_MODULE = re.compile(r"(\w+)(?:\.[\w-]+)?\.(?:py|pyc|so)")
# What Node or Bun may take for `./name`.
_JAVASCRIPT_MODULE = re.compile(r"(.+)\.(?:[cm]?[jt]sx?|json|node)")


def code_folders(locked: Collection[str]) -> dict[str, set[str]]:
    """The locked names in each folder that holds code, or that lies above one which does."""
    names: dict[str, set[str]] = {}
    with_code = set()
    for path in locked:
        is_code = path.endswith((".py", *_JAVASCRIPT)) or "." not in os.path.basename(path)
        while path:
            path, _, name = path.rpartition("/")
            names.setdefault(path, set()).add(name)
            if is_code:
                with_code.add(path)
    return {folder: names[folder] for folder in with_code if "node_modules" not in folder}


def shadowing_file(root: str, folders: dict[str, set[str]], locked: Collection[str]) -> str:
    """Its path within the plugin, or nothing."""
    for folder, known in folders.items():
        for name in files.names_in(os.path.join(root, folder)):
            path = os.path.join(folder, name)
            if name not in known and (_shadows_python(root, path, locked) or _shadows_javascript(path, locked)):
                return path
    return ""


def _shadows_python(root: str, path: str, locked: Collection[str]) -> bool:
    name = os.path.basename(path)
    module = _PYTHON_MODULE.fullmatch(name)
    if module:
        name = module[1]
    elif not any(each.startswith("__init__.") for each in files.names_in(f"{root}/{path}")) or name == "__pycache__":
        return False
    texts = [files.read_text(f"{root}/{each}") or "" for each in locked if _may_be_python(each)]
    imported = re.compile(rf"\b(?:import|from)\b(?:[\w\s,.(\\]{{0,400}}?)\b{re.escape(name)}\b")
    has_python = any(each.endswith(".py") for each in locked) or any("python" in text[:80] for text in texts)
    # A module of the standard library may be imported by another one.
    return has_python and (name in sys.stdlib_module_names or any(map(imported.search, texts)))


def _may_be_python(path: str) -> bool:
    return path.endswith(".py") or "." not in os.path.basename(path)


def _shadows_javascript(path: str, locked: Collection[str]) -> bool:
    """`./lib` is `lib` before `lib.js`, and that before `lib.json` and `lib/index.js`."""
    module = _JAVASCRIPT_MODULE.fullmatch(path)
    stem = module[1] if module else path
    if path.endswith(".json"):  # data beside a script of its name is usual, and comes after that
        return any(f"{stem}/index{suffix}" in locked for suffix in _JAVASCRIPT)
    rivals = [f"{stem}{suffix}" for suffix in (".js", ".json")] + [f"{stem}/index{suffix}" for suffix in _JAVASCRIPT]
    return any(rival in locked for rival in rivals) and (module is not None or f"{stem}.js" in locked)

"""The real file behind each of Gemini CLI's spellings of a path."""

import os
import re
import time
from collections import deque
from glob import iglob
from urllib.parse import unquote

_SKIPPED = {".git", "node_modules"}
_SEARCH_SECONDS = 2
_MAX_ALTERNATIVES = 1000


def resolved(path: str, cwd: str) -> str:
    """Gemini drops NUL, and a leading `@` unless a file or folder has that name. Then it decodes percent escapes."""
    path = path.replace("\0", "")
    bare = path[1:].lstrip("/\\")
    if path.startswith("@") and bare and not os.path.exists(os.path.normpath(os.path.join(cwd, path))):
        first_folder = re.split(r"[/\\]", bare)[0]
        if path[1] in "/\\" or not os.path.exists(os.path.join(cwd, f"@{first_folder}")):
            path = bare
    return decoded(os.path.join(cwd, path))


def decoded(path: str) -> str:
    """As JavaScript's decodeURIComponent, which takes all escapes or none."""
    path = _normal(path)
    try:
        return path if re.search("%(?![0-9A-Fa-f]{2})", path) else _normal(unquote(path, errors="strict"))
    except UnicodeDecodeError:
        return path


def _normal(path: str) -> str:
    return os.path.normpath(re.sub("^//+", "/", path))


def ending_with(path: str, cwd: str) -> list[str]:
    """Up to two files that `replace` could take for a relative path which does not exist, the nearest first."""
    ending = path.replace("\0", "").lstrip("@").replace("\\", "/")
    name = os.path.basename(ending)
    deadline = time.monotonic() + _SEARCH_SECONDS
    folders = deque([cwd])
    found: list[str] = []
    while folders and len(found) < 2 and time.monotonic() < deadline:
        for folder, inside, names in os.walk(folders.popleft()):
            folders += [f"{folder}/{each}" for each in inside if each not in _SKIPPED]
            if name in names and f"{folder}/{name}".endswith(ending):
                found.append(f"{folder}/{name}")
            break
        while folders and os.path.islink(folders[0]):
            folders.popleft()
    return found


def matching(pattern: str, folder: str) -> list[str]:
    """`read_many_files` takes patterns with braces, in any case, and folders. It skips what installed tools hold."""
    import bracex

    try:
        alternatives = bracex.expand(pattern.replace("\\", "/"), limit=_MAX_ALTERNATIVES)
    except bracex.ExpansionLimitException:
        alternatives = ["**"]
    found: list[str] = []
    for each in alternatives:
        if os.path.isdir(os.path.join(folder, each)):
            each = os.path.join(each, "**")
        any_case = re.sub(r"\[[^\]]*\]|([A-Za-z])", _in_any_case, each)
        found += iglob(any_case, root_dir=folder, recursive=True, include_hidden=True)
    return [
        name for name in found if os.path.isfile(os.path.join(folder, name)) and not _SKIPPED & set(name.split("/"))
    ]


def _in_any_case(found: re.Match[str]) -> str:
    return f"[{found[1].lower()}{found[1].upper()}]" if found[1] else found[0]

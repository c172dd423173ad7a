"""A handler's `if`: one permission-style rule, `Tool` or `Tool(pattern)`. When unsure, the hook runs."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.matchers import spellings

_RULE = re.compile(r"([^()]+)(?:\((.*)\))?", re.DOTALL)
_PATH_FIELDS = {"Read": "file_path", "Write": "file_path", "Edit": "file_path", "NotebookEdit": "notebook_path"}
_TEXT_FIELDS = {"Grep": "pattern", "Glob": "pattern", "WebSearch": "query", "Skill": "skill"}


class Folders(NamedTuple):
    cwd: str
    project: str
    home: str


def rule_tool(rule: str) -> str | None:
    found = _RULE.fullmatch(rule.strip())
    return found[1] if found else None


def applies(rule: str, tool: str, tool_input: Json, folders: Folders) -> bool:
    found = _RULE.fullmatch(rule.strip())
    if not found or found[1] not in spellings(tool):
        return False
    pattern = found[2]
    if pattern in (None, "", "*"):
        return True
    if tool == "Bash":
        return _command_matches(pattern, str(tool_input.get("command", "")))
    if tool in _PATH_FIELDS:
        return _path_matches(pattern, str(tool_input.get(_PATH_FIELDS[tool], "")), folders)
    if tool in _TEXT_FIELDS:
        return wildcard(pattern, str(tool_input.get(_TEXT_FIELDS[tool], "")))
    if tool == "WebFetch" and pattern.startswith("domain:"):
        host = re.match(r"\w+://(?:[^/@]*@)?([^/:?#]*)", str(tool_input.get("url", "")))
        return host is None or wildcard(pattern.removeprefix("domain:").lower(), host[1].lower())
    return False


def wildcard(pattern: str, text: str) -> bool:
    """`*` is any text; nothing else is special."""
    return fnmatchcase(text, re.sub(r"([\[?])", r"[\1]", pattern))


def _command_matches(pattern: str, command: str) -> bool:
    from ompbridge.contract import shell

    script = shell.parse(command)
    if script.broken or script.open_heredoc:
        return True
    pattern = re.sub(r":\*$", " *", pattern)
    assigned = {name: words for simple in script.commands if not simple.words for name, words in simple.assignments}
    known = {name: words[0].text for name, words in assigned.items() if len(words) == 1 and words[0].literal}
    unknown = [each for each in script.expansions if getattr(each, "name", None) not in ("HOME", *known)]
    if unknown and len(pattern.removesuffix("*").split()) > 1:
        return True
    # Claude Code reads on past an unknown `$NAME` only where that is a whole, unquoted word.
    bare = {id(word.parts[0]) for simple in script.commands for word in simple.words if len(word.parts) == 1}
    if any(isinstance(each, shell.Variable) and (id(each) not in bare or "{" in each.source) for each in unknown):
        return True

    def filled(word: shell.Word) -> str:
        return "".join(p if isinstance(p, str) else known.get(getattr(p, "name", ""), p.source) for p in word.parts)

    for simple in script.commands:
        if simple.words and not simple.argv[0].literal:
            return True
        for text in (" ".join(map(filled, simple.argv)), simple.text):
            if wildcard(pattern, text) or (pattern.endswith(" *") and wildcard(pattern[:-2], text)):
                return True
    return False


def _path_matches(pattern: str, path: str, folders: Folders) -> bool:
    path = posixpath.normpath(posixpath.join(folders.cwd, path))
    if pattern.startswith("//"):
        anchored = [("/", pattern[1:])]
    elif pattern.startswith("/"):
        anchored = [(folders.project, pattern), ("/", pattern)]
    elif pattern.startswith("~/"):
        anchored = [(folders.home, pattern[1:])]
    elif pattern.startswith("./"):
        anchored = [(folders.cwd, pattern[1:])]
    elif pattern.startswith("**/") or "/" not in pattern.rstrip("/"):
        anchored = [(folders.cwd if path.startswith(folders.cwd + "/") else "/", pattern)]
    else:
        anchored = [(folders.cwd, pattern)]
    for base, relative in anchored:
        inside = posixpath.relpath(path, base).lower()
        if inside.startswith("../"):
            continue
        try:
            spec = _spec(relative.lower())
        except ValueError:
            return True
        parts = inside.split("/")
        if any(spec.match_file("/".join(parts[:n])) for n in range(len(parts), 0, -1)):
            return True
    return False


@lru_cache(maxsize=256)
def _spec(pattern: str) -> Any:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([pattern])

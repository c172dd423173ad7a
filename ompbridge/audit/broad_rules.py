"""The allow rules and settings that let nearly anything happen without a prompt."""

import os
import re
from typing import Any

from ompbridge.analysis.launchers import interpreter_language

_WHOLE_TOOLS = re.compile(r"(Bash|PowerShell|Edit|Write|WebFetch)(\(\s*(domain)?:?[*/]*\s*\))?|\*|mcp__\*.*")
_WHOLE_DISK = re.compile(r"(Read|Edit|Write)\((//?|~/)\*+(/\*+)?\)")
_DESTRUCTIVE = ("rm", "sudo", "dd", "mkfs", "git push", "git reset", "git clean")
# With any arguments, each of these runs any code, changes any file or reaches any host.
_OPEN_ENDED = (
    *("eval", "exec", "env", "xargs", "find", "npx", "bunx", "uvx", "uv", "uv run", "npm", "git", "gh", "gh api"),
    *("curl", "wget", "ssh", "scp", "nc", "docker", "docker run", "docker exec", "kubectl", "chmod", "chown", "mv"),
)


def among(key: str | int, value: Any) -> tuple[str, ...]:
    """Of one setting, the worst first."""
    if key == "defaultMode":
        return (f"defaultMode {value}",) if value == "bypassPermissions" else ()
    listed = [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
    if key == "additionalDirectories":
        return tuple(f"additionalDirectories {each}" for each in listed if each.rstrip("/") in ("", "~", ".."))
    ranks = {rule: rank(rule) for rule in listed} if key == "allow" else {}
    return tuple(sorted(filter(ranks.get, ranks), key=ranks.__getitem__))


def rank(rule: str) -> int:
    """From 1 for the broadest. 0 for a rule that is not broad."""
    if _WHOLE_TOOLS.fullmatch(rule.strip()) or _WHOLE_DISK.fullmatch(rule):
        return 1
    command = re.fullmatch(r"Bash\(([^*]*)\*[*/: ]*\)", rule)
    if command is None or re.search(r" (--version|--help|-n|-v)\b", command[1]):
        return 0
    words = [word for word in command[1].removesuffix(":").split() if not word.startswith("-")]
    start = " ".join([*map(os.path.basename, words[:1]), *words[1:]]).rstrip(" /~")
    if not start or start.startswith("sudo ") or start in _DESTRUCTIVE:
        return 2
    return 3 if start in _OPEN_ENDED or (" " not in start and interpreter_language(start)) else 0

"""Recognises a tool call that would change what ompbridge runs. The user is asked first; this is no sandbox."""

import os
import re
from typing import TYPE_CHECKING

from ompbridge.contract.tools import FILE_WRITERS, ToolCall
from ompbridge.local import files, places

if TYPE_CHECKING:
    from ompbridge.contract.shell import Script

_VERBS = r"(trust|untrust|disable|enable|uninstall|install\b[^\n;&|]*--trust)\b"
_INVOCATION = re.compile(rf"ompbridge(?:\.\w+)*(?:[\s,]+-[\w-]+)*[\s,\[]+{_VERBS}")
_LOADER = re.compile(r"(extensions|plugins)/ompbridge[\w-]*\.ts$")
_ENTRIES = re.compile(r"\.codex/hooks\.json$|\.gemini/settings\.json$")
_READERS = {
    *("cat", "ls", "grep", "rg", "head", "tail", "less", "wc", "stat", "file", "jq", "diff", "echo", "printf"),
    *("cd", "test", "[", "du", "tree", "sort", "uniq", "cut", ".", "source"),
}
_GIT_READS = re.compile(r"git (add|commit|diff|log|show|status|check-ignore|grep)\b")


def concern(call: ToolCall, cwd: str) -> str:
    """What the call would do, or nothing."""
    if call.name in FILE_WRITERS:
        return "changes ompbridge's own files" if _protected(str(call.input.get("file_path", "")), cwd) else ""
    if call.name != "Bash":
        return ""
    command, cwd = str(call.input.get("command", "")), call.cwd or cwd
    if "ompbridge" not in re.sub(r"""["'\\]""", "", command) + cwd and not re.search(r"\.codex/|\.gemini/", command):
        return ""
    from ompbridge.contract import shell

    script = shell.parse(command)
    if script.broken and _INVOCATION.search(command):
        return "changes which hooks ompbridge runs"
    return command_concern(script, cwd)


def command_concern(script: "Script", cwd: str) -> str:
    for simple in script.commands:
        reads = simple.program in _READERS or bool(_GIT_READS.match(simple.text))
        fed = [each.text for each in simple.upstream] + ([simple.stdin.text] if simple.stdin else [])
        text = re.sub(r"""["'\\]""", "", " ".join([simple.text, *fed]))
        if not reads and _INVOCATION.search(text):
            return "changes which hooks ompbridge runs"
        if simple.program == "cd" and len(simple.argv) > 1:
            cwd = _resolve(simple.argv[-1].text, cwd)
        targets = [word.text for operator, word in simple.redirects if ">" in operator and "&" not in operator[1:]]
        if not reads:
            targets += [word.text for word in simple.words[1:]] + re.findall(
                r"(?<![~$\w{}./-])[~$\w{}./-]{0,300}ompbridge[\w./-]*", text
            )
        if any(_protected(target, cwd) for target in targets[:200] if not target.startswith("-")):
            return "changes ompbridge's own files"
    return ""


def _resolve(path: str, cwd: str) -> str:
    path = re.sub(r"\$\{(\w+):-([^}]*)\}", lambda found: os.environ.get(found[1]) or found[2], path.replace("\0", ""))
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(os.path.expandvars(path))))


def _protected(path: str, cwd: str) -> bool:
    path = _resolve(path.encode(errors="replace").decode(), cwd)
    state = places.state_dir()
    folders = [places.config_dir(), f"{state}/trust", f"{state}/loaders"]
    folders += [os.path.realpath(folder) for folder in folders]
    return any(
        each == state or _is_loader(each) or any(places.within(each, f) for f in folders)
        for each in {path, os.path.realpath(path)}
    )


def _is_loader(path: str) -> bool:
    return bool(_LOADER.search(path) or (_ENTRIES.search(path) and "ompbridge entry" in (files.read_text(path) or "")))

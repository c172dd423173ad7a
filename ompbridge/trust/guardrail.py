"""Recognises a tool call that would change what ompbridge runs. The user is asked first; this is no sandbox."""

import os
import re
from enum import StrEnum
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING

from ompbridge.contract.tools import FILE_WRITERS, ToolCall
from ompbridge.local import files, places
from ompbridge.local.harness_tables import harness_names, has_line, head
from ompbridge.state.installed_plugins import LOCK, MANIFEST_FILE

if TYPE_CHECKING:
    from ompbridge.syntax.shell import Command, Script

_NAME = "ompbridge"
_SWITCHING = r"trust|untrust|disable|enable|uninstall|install\b[^\n;&|]*--(trust|approve-in)"
_VERBS = rf"({_SWITCHING}|add|import|update|remove|sync|hook|serve|marketplace[\s,]+(add|update|remove))\b"
_INVOCATION = re.compile(rf"ompbridge(?:\.\w+)*(?:[\s,]+-[\w-]*)*[\s,\[]+{_VERBS}")
_UNLOADING = re.compile(r"\bextensions?\s+(disable|uninstall)\b[^\n;&|]*\bompbridge\b")  # by a harness's own command
_ONLY_SHOWS = ("--dry-run", "--check", "--help", "-h")
_LOADER = re.compile(r"(extensions|plugins)/ompbridge[\w-]*\.ts$|/extensions/ompbridge(/|$)")
_OUR_PATH = re.compile(r"(?<![~$\w{}./-])[~$\w{}./-]{0,300}ompbridge[\w./-]*")
_GIT_READS = re.compile(r"git (add|commit|diff|log|show|status|check-ignore|grep)\b")
_MAX_TARGETS = 200


class Concern(StrEnum):
    """What a call would do."""

    SWITCHES = "changes which hooks ompbridge runs"
    FILES = "changes ompbridge's own files"


def concern(call: ToolCall, cwd: str) -> str:
    """A `Concern`, or an empty text."""
    if call.name in FILE_WRITERS:
        return Concern.FILES if _is_protected(str(call.input.get("file_path", "")), cwd) else ""
    if call.name != "Bash":
        return ""
    command = str(call.input.get("command", ""))
    cwd = call.cwd or cwd
    unquoted = _unquoted(command)
    if _NAME not in cwd and not any(word in unquoted for word in command_words()):
        return ""
    from ompbridge.syntax import shell

    script = shell.parse(command)
    if script.broken and _INVOCATION.search(command):
        return Concern.SWITCHES
    return command_concern(script, cwd)


def command_words() -> list[str]:
    """A command of any concern has one of these in it, or else runs in a folder that has one of the `path_pieces`."""
    return [_NAME, *(f"{os.path.dirname(file)}/" for file in _entry_files())]


def path_pieces() -> list[str]:
    """A protected path has one of these in it, in lower case, as it is spelled or behind its links."""
    return [
        piece.lower() for piece in (_NAME, *_entry_files(), *_own_folders()) if piece == _NAME or _NAME not in piece
    ]


def command_concern(script: "Script", cwd: str) -> str:
    from ompbridge.syntax.programs import Trait, has

    for command in script.commands:
        only_reads = has(command.program, Trait.INSPECTS) or _GIT_READS.match(command.text)
        text = _text_with_input(command)
        if not only_reads and (_INVOCATION.search(text) or _UNLOADING.search(text)) and not _only_shows(command):
            return Concern.SWITCHES
        if command.program == "cd" and len(command.argv) > 1:
            cwd = _resolve(command.argv[-1].text, cwd)
        if _changes_our_files(command, cwd, [] if only_reads else _named_paths(command, text)):
            return Concern.FILES
    return ""


def _only_shows(command: "Command") -> bool:
    """Such as `ompbridge sync --check`. After another option, the flag could be that option's value."""
    words = [word.text for word in command.words]
    if command.program != "ompbridge" or "--" in words or not all(word.literal for word in command.words):
        return False
    return any(word in _ONLY_SHOWS and not before.startswith("-") for before, word in pairwise(words))


def _named_paths(command: "Command", text: str) -> list[str]:
    return [word.text for word in command.words[1:]] + _OUR_PATH.findall(text)


def _changes_our_files(command: "Command", cwd: str, named: list[str]) -> bool:
    from ompbridge.syntax.programs import Trait, has

    if not has(command.program, Trait.CHANGES_FILES):  # a plugin's scripts are run from the store
        named = [path for path in named[:_MAX_TARGETS] if not places.within(_resolve(path, cwd), places.store_dir())]
    return _any_protected(_redirected_to(command) + named, cwd)


def _unquoted(text: str) -> str:
    return re.sub(r"""["'\\]""", "", text)


def _text_with_input(command: "Command") -> str:
    texts = [command.text, *(earlier.text for earlier in command.upstream)]
    if command.stdin:
        texts.append(command.stdin.text)
    return _unquoted(" ".join(texts))


def _redirected_to(command: "Command") -> list[str]:
    return [word.text for operator, word in command.redirects if ">" in operator and "&" not in operator[1:]]


def _resolve(path: str, cwd: str) -> str:
    path = re.sub(r"\$\{(\w+):-([^}]*)\}", lambda found: os.environ.get(found[1]) or found[2], path.replace("\0", ""))
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(os.path.expandvars(path))))


def _any_protected(targets: list[str], cwd: str) -> bool:
    return any(_is_protected(target, cwd) for target in targets[:_MAX_TARGETS] if not target.startswith("-"))


def _is_protected(path: str, cwd: str) -> bool:
    path = _resolve(path.encode(errors="replace").decode(), cwd)
    state = places.state_dir()
    folders = _own_folders()
    for spelling in {path, os.path.realpath(path)}:
        if os.path.basename(spelling) in (MANIFEST_FILE, LOCK):
            return True
        if os.path.basename(spelling) in (places.PREFILTER, places.MEMORY) and places.within(spelling, state):
            return True
        if spelling == state or _is_bridge(spelling) or any(places.within(spelling, folder) for folder in folders):
            return True
    return False


def _own_folders() -> list[str]:
    state = places.state_dir()
    folders = [places.config_dir(), places.plugins_dir(), places.approved_copies_dir(), places.ratings_dir()]
    folders += [f"{state}/trust", f"{state}/config", f"{state}/loaders", f"{state}/{places.FORK_SERVERS}"]
    return folders + [os.path.realpath(folder) for folder in folders]


@cache
def _entry_files() -> tuple[str, ...]:
    """How the files end that hold our entries, at either scope."""
    found: set[str] = set()
    for table in (head(name) for name in harness_names() if has_line(name, "[hooks_file]")):
        users = f"{table['user']['name']}/{table['user']['file']}"
        found.update([users, table.get("project", {}).get("file", users), *table.get("entry_files", ())])
    return tuple(sorted(found))


def _is_bridge(path: str) -> bool:
    if _LOADER.search(path):
        return True
    return path.endswith(_entry_files()) and "ompbridge entry" in (files.read_text(path) or "")

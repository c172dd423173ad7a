"""Answers a tool event that nothing can react to, without loading the engine.

The engine's imports take several times Python's own start. So each full run leaves a prefilter in the conversation's
folder: for each event and tool, what a call must contain before a hook, a rule or the guardrail can concern it, and the
files that this was read from. In any doubt the call goes to the engine.
"""

from __future__ import annotations

import json
import os
import re
import time

from ompbridge.local import places, unread_instructions
from ompbridge.local.watch import are_unchanged

TYPE_CHECKING = False  # `typing` alone would be a fifth of this path
if TYPE_CHECKING:
    from ompbridge.contract import Json

VERSION = 3
FIELDS = {"session_id", "agent_id", "cwd", "tool_name", "tool_input"}  # of a payload, which it knows by these names
UNRECORDED = "unrecorded.jsonl"  # results that the next full run adds to the transcript and journal
_MAX_COMMAND = 2000
_MAX_PATHS = 50
_MAX_UNSEARCHED = 2_000_000  # bytes of a transcript
# Simple commands, joined by operators, of words that the shell takes as they stand once their quotes are gone.
_QUOTED = r"[ !#%&(-\[\]^_a-~]*"  # printable, without a quote, a dollar, a backslash or a backtick
_WORD = rf"""(?:[\w./,:=@%+*?~-]|'{_QUOTED}'|"{_QUOTED}")+"""
_TWO_ASSIGNMENTS = rf"\w+=(?:{_WORD})? +\w+="  # without a command, they make every `if` hold
_SIMPLE = rf"(?!{_TWO_ASSIGNMENTS}){_WORD}(?: +(?:[12]?>&[12]|(?:[12]?>>? *|< *)?{_WORD}))*"
_PLAIN_COMMAND = rf" *{_SIMPLE}(?: *(?:&&|\|\|?|[;\n]) *{_SIMPLE})*[ \t\n]*"
_NOT_PLAIN = {
    *("if", "then", "elif", "else", "fi", "case", "esac", "for", "select", "while", "until", "do", "done"),
    *("function", "coproc", "export", "declare", "typeset", "local", "readonly", "unset"),
}
_MOVES = {"cd", "pushd"}
# For `templates/prefilter.ts`, so the patterns keep to what JavaScript reads in the same way.
GRAMMAR = {
    "word": _WORD,
    "plain_command": _PLAIN_COMMAND,
    "not_plain": sorted(_NOT_PLAIN),
    "moves": sorted(_MOVES),
    "max_command": _MAX_COMMAND,
    "max_paths": _MAX_PATHS,
    "operand": unread_instructions.OPERAND,
    "max_operands": unread_instructions.MAX_OPERANDS,
}


def answers(data: bytes, harness: str, event: str, scope: str, folder: str) -> bool:
    """Whether the empty reply is the right one for this payload."""
    try:
        payload = json.loads(data)
        session = f"{places.usual_state_dir()}/sessions/{places.file_name(payload['session_id'])}"
        with open(f"{session}/{places.PREFILTER}", "rb") as file:
            prefilter = json.load(file)
        if prefilter["for"] != [VERSION, harness, folder] or payload.get("agent_id"):
            return False
        triggers = prefilter["events"][event][payload["tool_name"]]
        cwd = os.path.realpath(payload.get("cwd") or folder)
        if not (passes(triggers, payload["tool_input"], cwd) and are_unchanged(prefilter["files"])):
            return False
        if triggers["is_result"]:
            if prefilter["compaction"] and _has_compacted(*prefilter["compaction"]):
                return False
            label = os.environ.get(places.LABEL_VARIABLE) or scope
            _leave_unrecorded(session, {"scope": label, "time": time.time(), "payload": payload})
    except Exception:  # whatever it was, the engine meets it again, and reports it
        return False
    return True


def compile_patterns() -> None:
    """For a process that is forked for many events."""
    for pattern in (_WORD, _PLAIN_COMMAND):
        re.compile(pattern, re.ASCII)


def passes(triggers: Json, given: Json, cwd: str) -> bool:
    """Whether the call has none of the triggers, which `engine/triggers.py` describes."""
    text = given[triggers["field"]]
    for field in triggers["folder_fields"]:
        if given.get(field):
            cwd = os.path.normpath(os.path.join(cwd, given[field]))
            break
    if triggers["unread"]:
        paths = unread_instructions.operands(text, cwd) if triggers["is_command"] else [os.path.join(cwd, text)]
        if unread_instructions.may_concern(triggers["unread"], paths):
            return False
    if not triggers["is_command"]:
        return _is_plain_path(text, triggers["plain_paths"], cwd) and not _leads_to(triggers["paths"], [text], cwd)
    if triggers["only_plain"] and not (len(text) <= _MAX_COMMAND and re.fullmatch(_PLAIN_COMMAND, text, re.ASCII)):
        return False
    unquoted = text.replace("'", "").replace('"', "")
    if any(all(word in unquoted for word in words) for words in triggers["words"]):
        return False
    if any(re.search(pattern, unquoted) for pattern in triggers["patterns"]) or _leads_to(
        triggers["paths"], ["."], cwd
    ):
        return False
    return not triggers["only_plain"] or _words_pass(triggers, text, cwd)


def _words_pass(triggers: Json, command: str, cwd: str) -> bool:
    words = {re.sub("['\"]", "", word) for word in re.findall(_WORD, command, re.ASCII)}
    if words & _NOT_PLAIN:
        return False
    if not triggers["reads_operands"]:
        return True
    named = [places.home() + word[1:] if word == "~" or word.startswith("~/") else word for word in words]
    return len(named) <= _MAX_PATHS and not words & _MOVES and not _leads_to(triggers["paths"], named, cwd)


def _is_plain_path(path: str, plain: str, cwd: str) -> bool:
    """No harness takes it for another. `plain` is one of `harnesses.dialect.PlainPaths`."""
    if not path.isprintable() or re.search(r"[$:%]|^[~@]", path):
        return False
    return plain == "any" or path.startswith("/") or (plain == "existing" and os.path.exists(f"{cwd}/{path}"))


def _leads_to(pieces: list[str], paths: list[str], cwd: str) -> bool:
    for path in paths if pieces else ():
        absolute = os.path.normpath(os.path.join(cwd, path))
        spellings = f"{absolute}\0{os.path.realpath(absolute)}".lower()
        if any(piece in spellings for piece in pieces):
            return True
    return False


def _has_compacted(mark: str, transcript: str, searched: int) -> bool:
    with open(transcript, "rb") as file:
        file.seek(searched)
        added = file.read(_MAX_UNSEARCHED)
    return len(added) == _MAX_UNSEARCHED or mark.encode() in added


def _leave_unrecorded(session: str, row: Json) -> None:
    import fcntl

    lock = os.open(session, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with open(os.open(f"{session}/{UNRECORDED}", os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as file:
            file.write(json.dumps(row) + "\n")
    finally:
        os.close(lock)

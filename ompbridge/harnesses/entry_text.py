"""The command of an entry: a small shell script that starts `ompbridge hook`, and fails closed where it cannot.

Users commit this text, and a harness can tie its approval to it. So a released text never changes; a new one gets the
next version.
"""

import json
import re
import shlex
from typing import NamedTuple

from ompbridge.contract.events import GATING
from ompbridge.local.places import PARENT_VARIABLE

VERSION = 2
MARKER = "ompbridge entry"
# By which an entry tells `ompbridge hook` the values of variables that it has emptied.
SET_ASIDE = {"PYTHONPATH": "OMPBRIDGE_PYTHONPATH", "PYTHONHOME": "OMPBRIDGE_PYTHONHOME"}
# With this exit code, `ompbridge hook` asks for a block by exit 2. A 2 of its own would mean that it has failed.
BLOCK_CODE = 77
# An `Entry.tell` for a harness that shows nothing of what a hook says.
TO_HARNESS = '{ echo "$m" >>/proc/$PPID/fd/2 || echo "$m" >/dev/tty; } 2>/dev/null'

_ABSENT = "ompbridge is not installed, so Claude Code hooks do not run here."
_BROKEN = "ompbridge cannot start, so this is blocked. Ask the user to install it again."
_SKIPPED = "ompbridge cannot start, so Claude Code hooks did not run. Install it again."
_FORMS = {
    1: re.compile(r"b=(?:\$\(command -v ompbridge\)|(.*)); : ompbridge entry 1;.*", re.DOTALL),
    2: re.compile(r"exec /bin/sh -c ': ompbridge entry 2;.*?esac' ompbridge(?: (.*))?", re.DOTALL),
}


class Entry(NamedTuple):
    harness: str
    event: str  # the harness's name for it
    claude_event: str
    launcher: str | None  # None at project scope, where it is looked up
    unset: tuple[str, ...] = ()  # variables that must not reach Python
    tell: str = ""  # shell code that shows "$m" to the user, where the harness would not
    hides_variables: bool = False  # from a harness that replaces each $NAME in its settings, even inside quotes
    opens: bool = False  # it may be a conversation's first, since the harness tells of no start
    failure_code: int = 1  # on an event that gates nothing
    acknowledges: bool = False  # it prints a reply whenever it lets a call pass, so that silence means a failure

    @property
    def scope(self) -> str:
        return "project" if self.launcher is None else "user"


class Recognised(NamedTuple):
    version: int
    launcher: str | None


def recognise(command: str) -> Recognised | None:
    for version, form in _FORMS.items():
        found = form.fullmatch(command)
        if found:
            return Recognised(version, found[1] and _unquoted(found[1]))
    return None


def has_newer(document: str) -> bool:
    return any(int(version) > VERSION for version in re.findall(rf": {MARKER} (\d{{1,6}})\b", document))


def mentions_scope(document: str, scope: str) -> bool:
    """Whether a text holds an entry of that scope, of any version. Every event asks, so nothing is parsed."""
    return MARKER in document and any(f' {scope} {escape}"$' in document for escape in ("\\", ""))


def text(entry: Entry, version: int = VERSION) -> str:
    if version == 1:
        return _version_1(entry)
    # In /bin/sh, the user's own shell has no say: neither its syntax, nor its options, nor its functions.
    words = [_script(entry), "ompbridge", *filter(None, [entry.launcher])]
    quoted = shlex.join(words)
    if entry.hides_variables:
        quoted = re.sub(r"\$(?=[\w{])", "$''", quoted)  # the shell joins the two quoted parts again
    return f"exec /bin/sh -c {quoted}"


def _unquoted(word: str) -> str:
    return word.strip("'").replace("$''", "$").replace("'\"'\"'", "'")


def _script(entry: Entry) -> str:
    found = "$1" if entry.launcher else '$(command -v ompbridge || echo "$HOME/.local/bin/ompbridge")'
    variables = [f"{PARENT_VARIABLE}=$PPID", *(f"{kept}=${name} {name}=" for name, kept in SET_ASIDE.items())]
    steps = [
        f": {MARKER} {VERSION}",
        "d=$PWD",
        "cd /",
        f"b={found}",
        f'if [ ! -e "$b" ] && [ ! -L "$b" ]; then {_when_absent(entry)}; fi',
        f"unset {' '.join(entry.unset)}" if entry.unset else "",
        f'{" ".join(variables)} "$b" hook {entry.harness} {entry.event} {entry.scope} "$d"',
        f"case $? in 0) ;; {BLOCK_CODE}) exit 2;; *) {_when_failed(entry)};; esac",
    ]
    return "; ".join(filter(None, steps))


def _when_absent(entry: Entry) -> str:
    """A session that began without ompbridge gets one notice, and works. One that loses it on the way is blocked."""
    told = f'"${{TMPDIR:-/tmp}}/ompbridge-absent-{entry.scope}-$PPID"'
    if entry.claude_event == "SessionStart":
        reply = json.dumps({"systemMessage": "%s"}).replace('"', '\\"')
        return f'mkdir {told} 2>/dev/null; {_shown(entry, _ABSENT)}; printf "{reply}" "$m"; exit 0'
    if entry.claude_event == "SessionEnd":
        return f"rmdir {told} 2>/dev/null; {_shown(entry, _ABSENT)}; exit 0"
    state_folders = ("${XDG_STATE_HOME:-$HOME/.local/state}", "$HOME/Library/Application Support")
    never_ran = " && ".join(f'[ ! -d "{folder}/ompbridge/sessions" ]' for folder in state_folders)
    passes = "{ echo {}; exit 0; }" if entry.acknowledges else "exit 0"
    if entry.opens:
        return f"{never_ran} && {{ mkdir {told} 2>/dev/null && {{ {_shown(entry, _ABSENT)}; }}; {passes}; }}"
    return f"[ -O {told} ] && {passes}; {never_ran} && {passes}"


def _when_failed(entry: Entry) -> str:
    message, code = (_BROKEN, 2) if entry.claude_event in GATING else (_SKIPPED, entry.failure_code)
    return f'{_shown(entry, message)}; echo "$m" >&2; exit {code}'


def _shown(entry: Entry, message: str) -> str:
    return f'm="{message}"; {entry.tell}' if entry.tell else f'm="{message}"'


def _version_1(entry: Entry) -> str:
    found = shlex.quote(entry.launcher) if entry.launcher else "$(command -v ompbridge)"
    absent = "exit 0"
    if entry.event == "SessionStart":
        absent = f'{{ echo \'{{"systemMessage":"{_ABSENT}"}}\'; exit 0; }}'
    failed = f"{{ echo '{_BROKEN}' >&2; exit 2; }}" if entry.claude_event in GATING else "exit 1"
    unset = f"unset {' '.join([*SET_ASIDE, *entry.unset])}; " if entry.unset else ""
    run = f'"$b" hook {entry.harness} {entry.event} {entry.scope} "$d" || {failed}'
    return f'b={found}; : {MARKER} 1; [ -e "$b" ] || {absent}; d=$PWD; cd /; {unset}{run}'

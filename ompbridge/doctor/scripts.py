"""Checks that a hook's command can start."""

import os
import re
from collections.abc import Iterator

from ompbridge.analysis.traces import NamedScripts
from ompbridge.contract.handlers import HandlerType
from ompbridge.discovery.model import Hook
from ompbridge.doctor import dialects
from ompbridge.local import files, places
from ompbridge.local.checks import Check
from ompbridge.syntax import shell
from ompbridge.trust import items
from ompbridge.trust.executed import Tracer
from ompbridge.trust.setup import EffectiveConfig

_EXPECTS_ABSENCE = re.compile(r"\[ +(! +)?-[efx] |\btest +-[efx] |\|\| *(true|:|exit 0)")
_LOOKS_FIRST = re.compile(r"\b(command -v|which|type|hash) |\bPATH=|(^|[;&|]\s*)(\.|source|eval) ")
_BUILT_IN = {
    *(":", ".", "alias", "break", "cd", "command", "continue", "echo", "eval", "exec", "exit", "export"),
    *("false", "getopts"),
    *("kill", "local", "printf", "pwd", "read", "readonly", "return", "set", "shift", "test", "trap", "true", "ulimit"),
    *("umask", "unset", "wait", "source", "declare", "let", "mapfile", "pushd", "popd", "shopt", "disown", "time"),
}
_ENV_SHEBANG = re.compile(r"#! ?/usr/bin/env (?:-S )?([\w.+-]+)")
_BAD_SHEBANG = re.compile(r"\ufeff#!|#![^\n]*\r\n")


def named_scripts(setup: EffectiveConfig, hook: Hook) -> NamedScripts:
    tracer = Tracer(setup.project, {**os.environ, **setup.found.env})
    tracer.holds = lambda path: False  # only the command itself is of interest
    return items.trace(hook, tracer).named


def checks(setup: EffectiveConfig, hook: Hook) -> Iterator[Check]:
    if hook.handler.type is not HandlerType.COMMAND:
        return
    named = named_scripts(setup, hook)
    yield from dialects.checks(setup, hook, named)
    if not _EXPECTS_ABSENCE.search(hook.handler.text):
        yield from _scripts(setup, named)
        yield from _programs(setup, hook)


def _programs(setup: EffectiveConfig, hook: Hook) -> Iterator[Check]:
    """A login shell has a PATH of its own, and a command that looks for its program first expects to miss it."""
    handler = hook.handler
    if "l" in setup.config.shell[-1] or _LOOKS_FIRST.search(handler.text):
        return
    if handler.args is not None:
        names = [handler.target]
    else:
        names = ["pwsh"] if handler.powershell else _programs_in(handler.target)
    for name in dict.fromkeys(names):
        if re.fullmatch(r"[\w.+-]+", name) and not _is_on_path(setup, name):
            yield _missing(name)


def _programs_in(command: str) -> list[str]:
    script = shell.parse(command)
    defined = set(re.findall(r"([\w-]+)\s*\(\s*\)", command))
    names = [each.argv[0].text for each in script.commands if each.words and not script.broken]
    return [name for name in names if name not in _BUILT_IN | defined]


def _is_on_path(setup: EffectiveConfig, name: str) -> bool:
    folders = setup.found.env.get("PATH", os.environ.get("PATH", "")).split(os.pathsep)
    return any(os.access(os.path.join(setup.project.path, folder, name), os.X_OK) for folder in folders)


def _missing(program: str) -> Check:
    message = f"the program {program} is not on PATH, so the hook fails and blocks nothing."
    return Check.error("program-missing", message, f"Install {program}, or write its full path.")


def _scripts(setup: EffectiveConfig, named: NamedScripts) -> Iterator[Check]:
    for candidates, runs_directly in named:
        present = next(filter(os.path.exists, candidates), None)
        shown = places.for_a_shell(present or candidates[0], setup.project.path)
        if present is None:
            fix = "Restore it, or correct the hook's path."
            yield Check.error("script-missing", f"the script {shown} does not exist.", fix)
        elif runs_directly:
            yield from _executable(setup, present, shown)


def _executable(setup: EffectiveConfig, path: str, shown: str) -> Iterator[Check]:
    text = files.read_text(path) or ""
    interpreter = _ENV_SHEBANG.match(text)
    if not os.access(path, os.X_OK):
        yield Check.error("script-not-executable", f"{shown} is not executable.", f"Run: chmod +x {shown}")
    elif _BAD_SHEBANG.match(text):
        message = f"{shown} cannot start: it was saved with Windows line ends or a byte order mark."
        yield Check.error("script-not-executable", message, "Save it as UTF-8 with LF line ends.")
    elif interpreter and not _is_on_path(setup, interpreter[1]):
        yield _missing(interpreter[1])

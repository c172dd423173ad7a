"""omp's ways to run code, as the shell command that would do the same."""

import json
import re
import shlex
from collections.abc import Sequence

from ompbridge.contract import Json
from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses.dialect import NativeCall
from ompbridge.harnesses.omp import paths
from ompbridge.local import files

_COMMIT_HELPER = re.compile(r"\bcommit\s*\.\s*draft\b|\bawait\s+[\w.]+\.commit\s*\(")
_DEBUGGER_SHELL = re.compile(r"^[ \t`]*(?:-exec +)?(?:(?:platform +)?shell +|! *)(.+)", re.MULTILINE)
# The operations of the `github` tool that change something.
_GITHUB_COMMANDS = {
    "pr_push": ["git", "push"],
    "pr_create": ["gh", "pr", "create"],
    "pr_checkout": ["gh", "pr", "checkout"],
}
_GITHUB_FLAGS = {"force": "--force", "forceWithLease": "--force-with-lease", "draft": "--draft"}
_PYTHON = ("py", "python")
_INTERPRETERS = {
    **dict.fromkeys(_PYTHON, ("python3", "-c")),
    **dict.fromkeys(("rb", "ruby"), ("ruby", "-e")),
    **dict.fromkeys(("jl", "julia"), ("julia", "-e")),
}


def assignments(native: Json) -> str:
    env = native.get("env")
    pairs = env.items() if isinstance(env, dict) else ()
    return "".join(f"{shlex.quote(name)}={shlex.quote(str(value))} " for name, value in pairs)


def without_assignments(native: Json, command: str) -> tuple[Json, str]:
    """A rewrite that kept the assignments keeps omp's `env`; any other runs exactly as the hook wrote it."""
    prefix = assignments(native)
    if command.startswith(prefix):
        return native, command.removeprefix(prefix)
    return {key: value for key, value in native.items() if key != "env"}, command


def _interpreter(native: Json) -> tuple[str, str]:
    return _INTERPRETERS.get(str(native.get("language")), ("node", "-e"))


def eval_calls(native: NativeCall) -> list[ToolCall]:
    return [ToolCall("Bash", {"command": _of_eval(native.input)})]


def _of_eval(native: Json) -> str:
    code = str(native.get("code", native))  # in a form that is not known, a guard still sees all of it
    lines = [shlex.join((*_interpreter(native), code))]
    if native.get("language") in _PYTHON:
        # The kernel hands these to a shell, where a guard would not look for them inside Python text.
        lines += re.findall(r"^[ \t]*%%(?:ba)?sh\b[^\n]*\n(.*)", code, re.MULTILINE | re.DOTALL)
        lines += re.findall(r"^[ \t]*(?:[\w, ]+=[ \t]*)?!(?!=)(.+)", code, re.MULTILINE)
    if _COMMIT_HELPER.search(code):  # it commits without starting git
        subject = re.search(r"""\.commit\(\s*(["'`])(.*?)\1""", code)
        lines.append(shlex.join(["git", "commit", *(["-m", subject[2]] if subject else [])]))
    return "\n".join(lines)


def rewrite_eval(native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
    """Only a change to the code itself can be carried back."""
    argv = shlex.split(inputs[0]["command"])
    if len(argv) < 3:
        return None
    rewritten = {**native.input, "code": argv[2]}
    return rewritten if shlex.split(_of_eval(rewritten)) == argv else None


def hub_calls(native: NativeCall) -> list[ToolCall]:
    given = native.input
    argv = [given.get("application", ""), *(given.get("args") or ())]
    command = assignments(given) + shlex.join(map(str, argv))
    folder = paths.absolute(given["cwd"], native.cwd) if given.get("cwd") else None
    return [ToolCall("Bash", {"command": command, "run_in_background": True}, cwd=folder)]


def to_hub(native: Json, command: str) -> Json:
    native, command = without_assignments(native, command)
    argv = shlex.split(command)
    needs_shell = not argv or shlex.join(argv) != command or "=" in argv[0]
    if needs_shell:
        argv = ["sh", "-c", command]
    return {**native, "application": argv[0], "args": argv[1:]}


def debug_calls(native: NativeCall) -> list[ToolCall]:
    """A debugger starts a program, and can be told to run any command or code."""
    given = native.input
    folder = paths.absolute(str(given["cwd"]), native.cwd) if given.get("cwd") else None
    if given.get("action") == "launch":
        command = shlex.join(map(str, [given.get("program", ""), *(given.get("args") or ())]))
    elif given.get("action") in ("evaluate", "custom_request"):
        arguments = files.table_at(given, "arguments")
        code = str(given.get("expression") or arguments.get("expression") or json.dumps(arguments))
        command = "\n".join([shlex.join(["gdb", "-ex", code]), *_DEBUGGER_SHELL.findall(code)])
    else:
        return [ToolCall(native.name, given)]
    return [ToolCall("Bash", {"command": command}, cwd=folder)]


def github_calls(native: NativeCall) -> list[ToolCall]:
    given = native.input
    argv = _GITHUB_COMMANDS.get(str(given.get("op")))
    if argv is None:
        return [ToolCall(native.name, given)]
    flags = [flag for field, flag in _GITHUB_FLAGS.items() if given.get(field)]
    return [ToolCall("Bash", {"command": shlex.join([*argv, *flags])})]


def ida_calls(native: NativeCall) -> list[ToolCall]:
    if native.input.get("action") != "exec":
        return [ToolCall(native.name, native.input)]
    return eval_calls(native._replace(input={**native.input, "language": "python"}))

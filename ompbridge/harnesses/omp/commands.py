"""omp's three ways to run code, as the shell command that would do the same."""

import re
import shlex

from ompbridge.contract import Json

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


def of_eval(native: Json) -> str:
    code = str(native.get("code", native))  # in a form that is not known, a guard still sees all of it
    lines = [shlex.join((*_interpreter(native), code))]
    if native.get("language") in _PYTHON:
        # The kernel hands these to a shell, where a guard would not look for them inside Python text.
        lines += re.findall(r"^[ \t]*%%(?:ba)?sh\b[^\n]*\n(.*)", code, re.MULTILINE | re.DOTALL)
        lines += re.findall(r"^[ \t]*(?:[\w, ]+=[ \t]*)?!(?!=)(.+)", code, re.MULTILINE)
    return "\n".join(lines)


def to_eval(native: Json, command: str) -> Json | None:
    argv = shlex.split(command)
    rewritten = {**native, "code": argv[2]} if len(argv) >= 3 else None
    return rewritten if rewritten and shlex.split(of_eval(rewritten)) == argv else None


def of_hub(native: Json) -> str:
    return assignments(native) + shlex.join(map(str, (native.get("application", ""), *(native.get("args") or ()))))


def to_hub(native: Json, command: str) -> Json:
    native, command = without_assignments(native, command)
    argv = shlex.split(command)
    argv = argv if argv and shlex.join(argv) == command and "=" not in argv[0] else ["sh", "-c", command]
    return {**native, "application": argv[0], "args": argv[1:]}

"""Follows a command as config files write one: a shell string, an argv, or an object with `command` and `args`."""

import os
import shlex
from typing import Any

from ompbridge.contract import Json
from ompbridge.local import files
from ompbridge.trust.executed import CODE_VARIABLES, Tracer


def follow(tracer: Tracer, value: Any) -> str:
    """Returns the command as text."""
    if isinstance(value, dict):
        return _follow_object(tracer, value)
    if isinstance(value, list) and value and not any(isinstance(word, dict | list) for word in value):
        tracer.argv(map(str, value))
        return shlex.join(map(str, value))
    if isinstance(value, str) and value:
        tracer.shell(value)
        return value
    return ""


def _follow_object(tracer: Tracer, value: Json) -> str:
    if isinstance(value.get("cwd"), str):
        tracer.scope.cwds.append(os.path.normpath(os.path.join(tracer.project.path, value["cwd"])))
    program = value.get("command")
    arguments = value.get("args")
    nested = files.table_at(value, "command")  # as Zed writes it
    if nested:
        program, arguments = nested.get("path"), nested.get("args")
    if not (isinstance(program, str) and isinstance(arguments, list) and arguments):
        return follow(tracer, program) if isinstance(program, str | list) else ""
    if " " in program:  # a shell command, with further arguments
        return follow(tracer, f"{program} {shlex.join(map(str, arguments))}")
    return follow(tracer, [program, *arguments])


def follow_server(tracer: Tracer, server: Json) -> list[str]:
    """Returns each command that the server's definition has."""
    commands = [follow(tracer, server), follow(tracer, server.get("headersHelper"))]
    for key in ("env", "environment", "headers"):
        commands += _follow_variables(tracer, files.table_at(server, key))
    return list(filter(None, commands))


def _follow_variables(tracer: Tracer, values: Json) -> list[str]:
    """A value that starts with `!` is a command, and some variables name code to load."""
    commands = []
    for name, value in values.items():
        text = str(value)
        if text.startswith("!"):
            commands.append(follow(tracer, text.removeprefix("!")))
        elif name in CODE_VARIABLES:
            tracer.value(text)
    return commands

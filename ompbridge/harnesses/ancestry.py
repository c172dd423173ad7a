"""The harness that started this process: how it was called, and with which environment."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import NamedTuple

_MAX_ANCESTORS = 8
_RUNTIMES = ("node", "nodejs", "bun", "deno")
_OPTIONS_WITH_VALUE = ("-r", "--require", "--import", "--loader", "--preload", "--env-file")


class ParentProcess(NamedTuple):
    pid: int
    arguments: list[str]
    terminal: bool

    def environment(self) -> dict[str, str] | None:
        """As it was at the start. None where that cannot be read."""
        try:
            entries = _read(self.pid, "environ") if _has_proc() else _listed_environment(self.pid)
        except OSError:
            return None
        pairs = [entry.partition("=") for entry in entries]
        return {name: value for name, _, value in pairs} or None


@cache
def launch_of(program: str) -> ParentProcess | None:
    """The outermost of the harness's own processes, since it may have restarted itself."""
    found = None
    with suppress(OSError):
        for ancestor in _from_proc() if _has_proc() else _from_ps():
            if _program_of(ancestor.arguments) == program:
                found = ancestor
            elif found:
                break
    return found


def _program_of(arguments: list[str]) -> str:
    """Its own name or, for a JavaScript runtime, its script's. A wrapper that is only told to start it has another."""
    names = [os.path.basename(argument).lstrip(".").partition(".")[0] for argument in arguments]
    if not names or names[0] not in _RUNTIMES:
        return names[0] if names else ""
    for before, argument, name in zip(arguments, arguments[1:], names[1:], strict=False):
        if not (argument.startswith("-") or argument == "run" or before in _OPTIONS_WITH_VALUE):
            return name
    return ""


def _has_proc() -> bool:
    return os.path.exists("/proc/self/stat")


def _from_proc() -> Iterator[ParentProcess]:
    pid = os.getppid()
    for _ in range(_MAX_ANCESTORS):
        terminal = os.path.realpath(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))
        yield ParentProcess(pid, _read(pid, "cmdline"), terminal)
        after_name = "".join(_read(pid, "stat")).rpartition(")")[2]
        pid = int(after_name.split()[1])


def _read(pid: int, name: str) -> list[str]:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return [os.fsdecode(piece) for piece in file.read().split(b"\0") if piece]


def _from_ps() -> Iterator[ParentProcess]:
    rows = [line.split() for line in _ps("-A", "-ww", "-o", "pid=,ppid=,tty=,command=").splitlines()]
    by_pid = {row[0]: row for row in rows if len(row) > 3}
    pid = str(os.getppid())
    for _ in range(_MAX_ANCESTORS):
        if pid not in by_pid:
            return
        _, parent, terminal, *arguments = by_pid[pid]
        yield ParentProcess(int(pid), arguments, not terminal.startswith("?"))
        pid = parent


def _listed_environment(pid: int) -> list[str]:
    """ps puts it after the command line, with only a blank between two variables."""
    command = _ps("ww", "-o", "command=", "-p", str(pid)).rstrip("\n")
    listed = _ps("eww", "-o", "command=", "-p", str(pid)).rstrip("\n").removeprefix(command)
    return re.split(r" (?=[A-Za-z_]\w*=)", listed)[1:]


def _ps(*options: str) -> str:
    import subprocess

    return os.fsdecode(subprocess.run(["/bin/ps", *options], capture_output=True).stdout)

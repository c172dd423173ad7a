"""The harness that started this process: how it was called, and with which environment."""

import os
import re
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import groupby
from typing import NamedTuple

_MAX_ANCESTORS = 8
_MAX_DEPTH = 64
_RUNTIMES = ("node", "nodejs", "bun", "deno", "python", "python3")
_OPTIONS_WITH_VALUE = ("-r", "--require", "--import", "--loader", "--preload", "--env-file")
_adopted_parent: list[int] = []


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

    def is_headless(self, words: Collection[str]) -> bool:
        """`words` are the arguments that make it so."""
        return not self.terminal or any(each.partition("=")[0] in words for each in self.arguments)

    # These need /proc.

    def parent(self) -> int:
        return parent_of(self.pid)

    def started(self) -> int:
        """In clock ticks since the system's start. With the id, it tells one process from any other."""
        return _status(self.pid, 19)

    def start_time(self) -> float:
        uptime = float("".join(_read("", "uptime")).split()[0])
        return time.time() - uptime + self.started() / os.sysconf("SC_CLK_TCK")

    def folder(self) -> str:
        return os.path.realpath(f"/proc/{self.pid}/cwd")


def _status(pid: int, field: int) -> int:
    """0 for a process that has ended."""
    try:
        return int("".join(_read(pid, "stat")).rpartition(")")[2].split()[field])
    except (OSError, IndexError):
        return 0


def parent_of(pid: int) -> int:
    return _status(pid, 1)


def adopt_parent(pid: int) -> None:
    """For a process that works on behalf of a harness, and is no longer its descendant."""
    _adopted_parent[:] = [pid]


def process(pid: int) -> ParentProcess | None:
    try:
        terminal = os.path.realpath(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))
        return ParentProcess(pid, _read(pid, "cmdline"), terminal)
    except OSError:
        return None


def runs_of(program: str) -> list[ParentProcess]:
    """All that this user can see."""
    pids = [int(name) for name in os.listdir("/proc") if name.isdecimal()] if _has_proc() else []
    return [each for each in map(process, pids) if each and _program_of(each.arguments) == program]


def ancestors(depth: int = _MAX_ANCESTORS) -> Iterator[ParentProcess]:
    """From the parent upwards."""
    with suppress(OSError):
        yield from _from_proc(depth) if _has_proc() else _from_ps(depth)


@cache
def launch_of(*names: str) -> ParentProcess | None:
    """The outermost of the harness's own processes, since it may have restarted itself."""
    found = None
    for ancestor in ancestors():
        if _program_of(ancestor.arguments) in names:
            found = ancestor
        elif found:
            break
    return found


def is_within_itself(program: str) -> bool:
    """Whether the harness was started by a command of another run of it, and so by a model."""
    names = [_program_of(ancestor.arguments) for ancestor in ancestors(_MAX_DEPTH)]
    runs = [name for name, _ in groupby(names) if name == program]
    return len(runs) > 1


def _program_of(arguments: list[str]) -> str:
    """Its own name or, for an interpreter, its script's. A wrapper that is only told to start it has another."""
    names = [os.path.basename(argument).lstrip(".").partition(".")[0] for argument in arguments]
    if not names or names[0] not in _RUNTIMES:
        return names[0] if names else ""
    for before, argument, name in zip(arguments, arguments[1:], names[1:], strict=False):
        if not (argument.startswith("-") or argument == "run" or before in _OPTIONS_WITH_VALUE):
            return name
    return ""


def _has_proc() -> bool:
    return os.path.exists("/proc/self/stat")


def _from_proc(depth: int) -> Iterator[ParentProcess]:
    found = process(_adopted_parent[0] if _adopted_parent else os.getppid())
    for _ in range(depth):
        if found is None:
            return
        yield found
        found = process(found.parent())


def _read(pid: int | str, name: str) -> list[str]:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return [os.fsdecode(piece) for piece in file.read().split(b"\0") if piece]


def _from_ps(depth: int) -> Iterator[ParentProcess]:
    rows = [line.split() for line in _ps("-A", "-ww", "-o", "pid=,ppid=,tty=,command=").splitlines()]
    by_pid = {row[0]: row for row in rows if len(row) > 3}
    pid = str(os.getppid())
    for _ in range(depth):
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

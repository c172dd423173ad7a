"""The harness that started this process: how it was called, and with which environment."""

import os
from contextlib import suppress
from typing import NamedTuple

from ompbridge.local import files


class Launch(NamedTuple):
    pid: int
    arguments: list[str]
    environment: dict[str, str]
    terminal: bool


def _read(pid: int, name: str) -> list[str]:
    with open(f"/proc/{pid}/{name}", "rb") as file:
        return [os.fsdecode(piece) for piece in file.read().split(b"\0") if piece]


def launch_of(harness: str) -> Launch | None:
    """The outermost of the harness's own processes, since it may have restarted itself. None without /proc."""
    found, pid = None, os.getppid()
    try:
        for _ in range(8):
            arguments = _read(pid, "cmdline")
            if any(
                os.path.basename(each).partition(".")[0] == harness
                for each in arguments[:4]
                if " " not in each or "/" in each[:1]
            ):
                pairs = (entry.partition("=") for entry in _read(pid, "environ"))
                terminal = os.readlink(f"/proc/{pid}/fd/0").startswith(("/dev/pts/", "/dev/tty"))
                found = Launch(pid, arguments, {name: value for name, _, value in pairs}, terminal)
            elif found:
                break
            pid = int("".join(_read(pid, "stat")).rpartition(")")[2].split()[1])
    except OSError:
        return found
    return found


def forget_dotenv(folder: str, launch: Launch | None) -> None:
    """Undoes what a project's .env did to this environment, before any path is taken from it."""
    named: set[str] = set()
    while folder != os.path.dirname(folder) and folder != os.path.expanduser("~"):
        for path in (f"{folder}/.env", f"{folder}/.gemini/.env"):
            named.update((files.read_text(path) or "").translate({ord("="): " ", ord(":"): " "}).split())
        folder = os.path.dirname(folder)
    for name in named.intersection(os.environ) - {"HOME", "PATH"}:
        del os.environ[name]
    if launch:
        os.environ.update({k: v for k, v in launch.environment.items() if k in named or k.startswith("PYTHON")})


def tell_headless_codex(text: str) -> None:
    """`codex exec` prints neither a hook's systemMessage nor its stderr, so notices go to Codex's own stderr."""
    launch = launch_of("codex")
    if launch and {"exec", "e"} & set(launch.arguments):
        with (
            suppress(OSError),
            open(os.open(f"/proc/{launch.pid}/fd/2", os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK), "wb") as stream,
        ):
            stream.write(f"{text}\n".encode(errors="replace"))

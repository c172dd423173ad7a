"""Runs the user's git and npm, within limits of time and size."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ompbridge.discovery.integrity import MAX_BYTES
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief
from ompbridge.plugins.fetch import file_trees

MAX_SECONDS = 900
_POLL_SECONDS = 0.2


class Failed(Exception):
    """The text is what the program said, without credentials."""

    @property
    def line(self) -> str:
        lines = [line.strip() for line in str(self).splitlines() if line.strip()]
        causes = [line for line in lines if line.startswith(("fatal: ", "ssh: ", "error: ")) or "denied" in line]
        said = causes[0] if causes else " ".join(lines[:2])
        return brief(said.removeprefix("fatal: ").replace("npm error ", ""), 200).rstrip(".")


class Programs:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.cancelled = threading.Event()

    def find(self, name: str) -> str:
        program = self.project.find_program(name)
        if program is None:
            raise UserError(f"it needs {name}, which is not on PATH. Install {name}.")
        return program

    def environment(self) -> dict[str, str]:
        return {**os.environ, "PATH": self.project.outside_path()}

    def run(
        self,
        argv: Sequence[str],
        folder: str,
        env: Mapping[str, str] | None = None,
        stdin: bytes = b"",
        downloads: bool = False,
    ) -> bytes:
        """Returns its output. One that `downloads` is ended when the folder grows past the limit."""
        deadline = time.monotonic() + MAX_SECONDS
        pipe = subprocess.PIPE
        with tempfile.TemporaryFile(dir=folder) as given:
            given.write(stdin)
            given.seek(0)
            with subprocess.Popen(
                argv, cwd=folder, env=env or self.environment(), stdin=given, stdout=pipe, stderr=pipe
            ) as process:
                try:
                    output, said = self._wait(process, deadline, folder if downloads else "")
                finally:
                    process.terminate()
        if process.returncode:
            text = said.decode(errors="replace").strip() or f"exit {process.returncode}"
            if "No space left" in text or "ENOSPC" in text:
                raise UserError("the disk is full. Free some space, then try again.")
            raise Failed(without_credentials(text))
        return output

    def _wait(self, process: "subprocess.Popen[bytes]", deadline: float, growing: str) -> tuple[bytes, bytes]:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=_POLL_SECONDS)
            if growing and _size_of(growing) > MAX_BYTES:
                raise file_trees.too_large()
            if self.cancelled.is_set() or time.monotonic() > deadline:
                raise UserError(f"it had not arrived after {MAX_SECONDS // 60} minutes. Check the connection.")


def _size_of(folder: str) -> int:
    size = 0
    for inside, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                size += os.lstat(f"{inside}/{name}").st_size
    return size

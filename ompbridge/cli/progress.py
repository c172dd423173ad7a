"""Shows in a terminal what is being fetched."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.text import brief
from ompbridge.plugins.fetch.fetcher import Fetcher
from ompbridge.plugins.fetch.subprocesses import Programs
from ompbridge.plugins.plugin_session import PluginSession, opened


class _Display:
    """It is on the screen only while something is under way, so that it never meets a question."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._progress: Any = None

    @contextmanager
    def __call__(self, text: str) -> Iterator[None]:
        if not sys.stderr.isatty():
            yield
            return
        with self._lock:
            self._progress = self._progress or _started()
            task = self._progress.add_task(brief(text, 70))
        try:
            yield
        finally:
            with self._lock:
                self._progress.remove_task(task)
                if not self._progress.tasks:
                    self._progress.stop()
                    self._progress = None


def _started() -> Any:
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    progress = Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
    )
    progress.start()
    return progress


@contextmanager
def plugin_session(project: Project, writes: bool) -> Iterator[PluginSession]:
    with opened(project, writes, _Display(), _say_waiting) as session:
        yield session
    if session.unwritten:
        raise UserError(f"{', '.join(dict.fromkeys(session.unwritten))} could not be served; the cause is above.")


@contextmanager
def temporary_fetcher(project: Project) -> Iterator[Fetcher]:
    with tempfile.TemporaryDirectory(prefix="ompbridge-") as folder:
        yield Fetcher(os.path.realpath(folder), Programs(project), _Display())


def _say_waiting() -> None:
    print("Waiting for another ompbridge command to finish...", file=sys.stderr, flush=True)

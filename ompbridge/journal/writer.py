"""Appends rows to one file a day, from a thread of its own, so that no call waits for the disk."""

import os
import threading
import time
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from ompbridge.journal.rows import VERSION, RowKind
from ompbridge.local import files, places
from ompbridge.local.errors import cause

_GATHER_SECONDS = 0.1


def folder() -> str:
    return os.path.join(places.state_dir(), "journal")


class Journal:
    def __init__(self, complain: Callable[[str], None]) -> None:
        self._complain: Callable[[str], None] | None = complain
        self._folder = folder()
        self._queue: SimpleQueue[tuple[str, dict[str, Any]] | None] = SimpleQueue()
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()
        self._closing = threading.Event()

    def add(self, kind: RowKind, **fields: Any) -> None:
        row = {"v": VERSION, "kind": kind, "time": round(time.time(), 3), **fields}
        self.append(os.path.join(self._folder, time.strftime("%Y-%m-%d.jsonl", time.gmtime())), row)

    def append(self, path: str, row: dict[str, Any]) -> None:
        self._queue.put((path, row))
        with self._starting:
            if self._thread is None:
                self._closing.clear()
                self._thread = threading.Thread(target=self._write, daemon=True)
                self._thread.start()

    def flush(self) -> None:
        with self._starting:
            thread, self._thread = self._thread, None
            if thread:
                self._queue.put(None)
                self._closing.set()
                thread.join(2)

    def _write(self) -> None:
        while True:
            batch = [self._queue.get()]
            self._closing.wait(_GATHER_SECONDS)
            batch += [self._queue.get() for _ in range(self._queue.qsize())]
            lines: dict[str, list[bytes]] = {}
            for path, row in filter(None, batch):
                lines.setdefault(path, []).append(files.encode(row))
            for path, data in lines.items():
                self._append(path, b"".join(data))
            if None in batch:  # from `flush`
                return

    def _append(self, path: str, data: bytes) -> None:
        try:
            files.append(path, data)
        except OSError as error:
            if self._complain:
                self._complain(f"the journal cannot be written ({cause(error)}). Hooks are not affected.")
            self._complain = None

"""What a conversation remembers between events, in a file where the process does not last."""

import os
import threading
from collections.abc import Callable
from typing import Any

from ompbridge.local import files

VERSION = 1

# A resident worker saves only these: without them, a restart would switch guards off.
_DURABLE = ("skills", "last_good")


class SessionMemory:
    def __init__(self, folder: str, resident: bool) -> None:
        self.folder, self.resident = folder, resident
        self._path = os.path.join(folder, "state.json")
        self._lock = threading.Lock()
        self._values = self._load()

    def _load(self) -> dict[str, Any]:
        values = files.lenient_json(self._path, 500_000_000)
        return values if values.get("version") == VERSION else {"version": VERSION}

    def get(self, key: str, default: Any = None) -> Any:
        return self._values.get(key, default)

    def update(self, key: str, change: Callable[[Any], Any]) -> Any:
        with self._lock:
            before = self._values.get(key)
            after = change(before)
            if after != before and (not self.resident or key in _DURABLE):
                try:
                    return self._save(key, change)
                except OSError:  # an unwritable state directory must not stop a guard; the journal reports it
                    pass
            self._values[key] = after
            return before

    def _save(self, key: str, change: Callable[[Any], Any]) -> Any:
        files.private_dir(self.folder)
        with files.locked(self.folder):
            values = dict(self._values) if self.resident else self._load()
            before = values.get(key)
            values[key] = change(before)
            saved = {k: v for k, v in values.items() if not self.resident or k in (*_DURABLE, "version")}
            files.write_atomic(self._path, files.encode(saved), sync=False)
        self._values = values
        return before

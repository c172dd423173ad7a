"""The worker's side of `templates/prefilter.ts`: it keeps the extension's prefilter up to date."""

import threading
from collections.abc import Callable

from ompbridge.contract import Json
from ompbridge.local import places
from ompbridge.runtime.prefilter import GRAMMAR
from ompbridge.runtime.protocol import Prefilter


class PrefilterFeed:
    def __init__(self, send: Callable[[Json], None]) -> None:
        self._send = send
        self._sent: Prefilter | None = None
        self._lock = threading.Lock()

    def renew(self, make: Callable[[], Prefilter | None]) -> None:
        """It is made under the lock, so that the last one to be sent is also the last to have been made."""
        with self._lock:
            current = make()
            if current != self._sent:
                self._sent = current
                self._send({"prefilter": _as_json(current) if current else None})

    def withdraw(self) -> None:
        self.renew(lambda: None)


def _as_json(prefilter: Prefilter) -> Json:
    return prefilter._asdict() | {
        "before": prefilter.before._asdict() if prefilter.before else None,
        "after": prefilter.after._asdict(),
        "reads": [triggers._asdict() for triggers in prefilter.reads],
        "files": list(prefilter.files.items()),
        "home": places.home(),
        "grammar": GRAMMAR,
    }

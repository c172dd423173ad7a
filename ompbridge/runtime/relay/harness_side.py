"""The relay's stdout. Each request of the harness gets exactly one response there."""

import http.client
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.error import HTTPError

from ompbridge.contract import Json
from ompbridge.local import files
from ompbridge.local.errors import UserError

FAILURES = (OSError, ValueError, http.client.HTTPException, UserError)


class Refused(ConnectionError):
    """The server has answered with an HTTP error."""

    def __init__(self, response: HTTPError) -> None:
        super().__init__(response.reason)
        self.status = response.code
        self.reason = response.reason
        self.error = files.table_at(files.parse_row(response.read(files.MAX_CONFIG_BYTES)), "error")


class Broken(ConnectionError):
    """Its `reason` is safe to show."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def is_request(message: Json) -> bool:
    return "method" in message and isinstance(message.get("id"), str | int)


def answers(message: Json, request: Json) -> bool:
    return "method" not in message and "id" in request and message.get("id") == request["id"]


class HarnessSide:
    def __init__(self) -> None:
        self._awaited: set[Any] = set()
        self._lock = threading.Lock()

    def note(self, message: Json) -> None:
        """For each message from the harness."""
        cancelled = files.table_at(message, "params").get("requestId")
        if is_request(message):
            self._awaited.add(message["id"])
        elif message.get("method") == "notifications/cancelled" and isinstance(cancelled, str | int):
            self._awaited.discard(cancelled)

    def awaits(self, request: Json) -> bool:
        return is_request(request) and request["id"] in self._awaited

    def pass_on(self, message: Json) -> None:
        with self._lock:
            if "method" not in message:
                if not isinstance(message.get("id"), str | int) or message["id"] not in self._awaited:
                    return
                self._awaited.discard(message["id"])
            sys.stdout.buffer.write(files.encode(message))
            sys.stdout.buffer.flush()

    def fail(self, request: Json, failure: BaseException) -> None:
        """With the server's own error, where it gave one. A failure's text may hold the address, and is not shown."""
        why = str(failure) if isinstance(failure, UserError) else getattr(failure, "reason", type(failure).__name__)
        error = {"code": -32000, "message": f"ompbridge could not reach the server: {why}"}
        if isinstance(failure, Refused) and isinstance(failure.error.get("code"), int):
            error = failure.error
        if is_request(request):
            self.pass_on({"jsonrpc": "2.0", "id": request["id"], "error": error})

    @contextmanager
    def failing(self, request: Json) -> Iterator[None]:
        try:
            yield
        except FAILURES as failure:
            self.fail(request, failure)

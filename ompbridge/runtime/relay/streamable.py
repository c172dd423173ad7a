"""MCP's Streamable HTTP transport: a POST for each message, and a GET for what the server says unasked."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPResponse

from ompbridge.contract import Json
from ompbridge.local import files
from ompbridge.runtime.relay.connection import SHORT_SECONDS, Connection, events
from ompbridge.runtime.relay.harness_side import FAILURES, Broken, HarnessSide, Refused, answers, is_request
from ompbridge.runtime.relay.request_headers import VERSION_HEADER, RequestHeaders

INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
_SESSION_HEADER = "Mcp-Session-Id"
_MAX_PAUSE = 30


class _Stream:
    """Where a stream of events stands, so that it can be resumed."""

    def __init__(self) -> None:
        self.last_id = ""
        self.pause = 1.0

    def messages(self, response: HTTPResponse) -> Iterator[Json]:
        if response.headers.get_content_type() != "text/event-stream":
            yield from filter(None, [files.parse_row(response.read())])
            return
        for event in events(response):
            self.last_id = event.id or self.last_id
            self.pause = min(int(event.retry) / 1000, _MAX_PAUSE) if event.retry.isdecimal() else self.pause
            yield from filter(None, [files.parse_row(event.data.encode())])

    def headers(self) -> dict[str, str]:
        return {"Accept": "text/event-stream", **({"Last-Event-ID": self.last_id} if self.last_id else {})}


class StreamableTransport:
    def __init__(self, connection: Connection, harness: HarnessSide) -> None:
        self.connection = connection
        self.harness = harness
        self._derived = RequestHeaders()
        self._session: dict[str, str] = {}  # its headers. A new session has another object.
        self._initialize: Json = {}
        self._renewing = threading.Lock()

    def send(self, message: Json) -> None:
        if message.get("method") == "initialize":
            self._initialize = message
            self.harness.pass_on(self._begin(message))
            return
        with self._renewing:
            session = self._session
        try:
            self._post(message, session)
        except Refused as refusal:
            if not (_SESSION_HEADER in session and _has_lost_session(refusal)):
                raise
            self._post(message, self._renewed(session))
        if message.get("method") == INITIALIZED["method"]:
            self._listen_to(self._session)

    def _begin(self, initialize: Json) -> Json:
        """Starts a session, and returns the server's response."""
        with self.connection.open("POST", {}, initialize, seconds=SHORT_SECONDS) as response:
            session = (
                {_SESSION_HEADER: response.headers[_SESSION_HEADER]} if _SESSION_HEADER in response.headers else {}
            )
            for message in _Stream().messages(response):
                if not answers(message, initialize):
                    self.harness.pass_on(message)
                    continue
                version = files.table_at(message, "result").get("protocolVersion")
                self._session = session | ({VERSION_HEADER: str(version)} if version else {})
                return message
        raise Broken("it did not answer")

    def _renewed(self, lost: dict[str, str]) -> dict[str, str]:
        """The harness is not told: to it, the session goes on."""
        with self._renewing:
            if self._session is lost:
                self._begin(self._initialize)
                self.connection.open("POST", self._session, INITIALIZED, seconds=SHORT_SECONDS).close()
                self._listen_to(self._session)
            return self._session

    def _post(self, message: Json, session: dict[str, str]) -> None:
        stream = _Stream()
        seconds = None if is_request(message) else SHORT_SECONDS
        response = self.connection.open("POST", session | self._derived.of(message), message, seconds=seconds)
        resumed_at = ""
        while is_request(message):
            with response, suppress(*FAILURES):
                for answer in stream.messages(response):
                    self._derived.note(answer)
                    self.harness.pass_on(answer)
                    if not self.harness.awaits(message):
                        break
            if not self.harness.awaits(message):
                return
            if stream.last_id == resumed_at:
                raise Broken("its answer ended before the result")
            resumed_at = stream.last_id
            response = self._resumed(stream, session)
        response.close()

    def _resumed(self, stream: _Stream, session: dict[str, str]) -> HTTPResponse:
        """A refusal must not pass for a lost session: the call may have run, so it is not repeated."""
        time.sleep(stream.pause)
        try:
            return self.connection.open("GET", session | stream.headers())
        except Refused:
            raise Broken("its answer ended before the result") from None

    def _listen_to(self, session: dict[str, str]) -> None:
        threading.Thread(target=self._listen, args=(session,), daemon=True).start()

    def _listen(self, session: dict[str, str]) -> None:
        """Until the session is replaced, or the server refuses, which most that have nothing to say do."""
        stream = _Stream()
        while self._session is session:
            try:
                with self.connection.open("GET", session | stream.headers()) as response:
                    if response.headers.get_content_type() != "text/event-stream":
                        return
                    for message in stream.messages(response):
                        self.harness.pass_on(message)
            except Refused as refusal:
                if refusal.status < 500:
                    return
                stream.pause = min(stream.pause * 2 + 1, _MAX_PAUSE)
            except FAILURES:
                stream.pause = min(stream.pause * 2 + 1, _MAX_PAUSE)
            time.sleep(max(stream.pause, 0.1))

    def close(self) -> None:
        if _SESSION_HEADER in self._session:
            with suppress(*FAILURES):
                self.connection.open("DELETE", self._session, seconds=2).close()


def _has_lost_session(refusal: Refused) -> bool:
    """The specification says 404. Many servers say 400."""
    return refusal.status == 404 or (refusal.status == 400 and "session" in str(refusal.error.get("message")).lower())

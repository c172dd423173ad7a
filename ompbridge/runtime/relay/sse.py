"""MCP's older transport: all answers come on one stream, which first says where to post."""

import threading
from concurrent.futures import Future
from urllib.parse import urljoin

from ompbridge.contract import Json
from ompbridge.local import files
from ompbridge.runtime.relay.connection import SHORT_SECONDS, Connection, events, is_same_server
from ompbridge.runtime.relay.harness_side import FAILURES, Broken, HarnessSide, answers, is_request
from ompbridge.runtime.relay.streamable import INITIALIZED


class _Session:
    """It lasts as long as its stream."""

    def __init__(self, connection: Connection, harness: HarnessSide) -> None:
        self.connection = connection
        self.harness = harness
        self.has_ended = False
        self._endpoint: Future[str] = Future()
        self._sent: list[Json] = []  # requests that may await their response
        self._own: tuple[Json, threading.Event] = {}, threading.Event()  # a request of the relay's, and its end
        self._lock = threading.Lock()
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        failure: Exception = Broken("its stream has ended")
        try:
            with self.connection.open("GET", {"Accept": "text/event-stream"}) as stream:
                for event in events(stream):
                    self._take(event.name, event.data)
        except FAILURES as error:
            failure = error
        with self._lock:
            self.has_ended = True
        if not self._endpoint.done():
            self._endpoint.set_exception(failure)
        self._own[1].set()
        for request in self._sent:
            self.harness.fail(request, failure)

    def _take(self, name: str, data: str) -> None:
        message = files.parse_row(data.encode())
        if name == "endpoint" and not self._endpoint.done():
            endpoint = urljoin(self.connection.url, data)
            if not is_same_server(endpoint, self.connection.url):
                raise Broken("it names another server to post to")
            self._endpoint.set_result(endpoint)
        elif message and answers(message, self._own[0]):
            self._own[1].set()
        elif message:
            self.harness.pass_on(message)

    def post(self, message: Json) -> None:
        endpoint = self._endpoint.result(SHORT_SECONDS)
        with self._lock:
            if self.has_ended:
                raise Broken("its stream has ended")
            self._sent = list(filter(self.harness.awaits, [*self._sent, message]))
        self.connection.open("POST", {}, message, endpoint, None if is_request(message) else SHORT_SECONDS).close()

    def repeat(self, initialize: Json) -> None:
        """The handshake that the harness made with an earlier session."""
        self._own = {**initialize, "id": "ompbridge-initialize"}, threading.Event()
        self.post(self._own[0])
        self._own[1].wait(SHORT_SECONDS)
        self.post(INITIALIZED)


class SseTransport:
    def __init__(self, connection: Connection, harness: HarnessSide) -> None:
        self.connection = connection
        self.harness = harness
        self._session: _Session | None = None
        self._initialize: Json = {}
        self._renewing = threading.Lock()

    def send(self, message: Json) -> None:
        with self._renewing:
            if self._session is None or self._session.has_ended:
                self._session = _Session(self.connection, self.harness)
                if self._initialize and message.get("method") != "initialize":
                    self._session.repeat(self._initialize)
            if message.get("method") == "initialize":
                self._initialize = message
            session = self._session
        session.post(message)

    def close(self) -> None:
        """The stream ends with the process."""

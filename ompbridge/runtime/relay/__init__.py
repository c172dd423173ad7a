"""Relays MCP between stdio and a remote server that the harness cannot reach by itself."""

import sys
import threading
from collections.abc import Callable

from ompbridge.components.headers_helper import headers_of
from ompbridge.contract import Json
from ompbridge.contract.components import ServerComponent
from ompbridge.local import files
from ompbridge.runtime.relay.connection import Connection
from ompbridge.runtime.relay.harness_side import HarnessSide, is_request
from ompbridge.runtime.relay.sse import SseTransport
from ompbridge.runtime.relay.streamable import StreamableTransport


def relay(server: ServerComponent, environment: dict[str, str]) -> int:
    """Raises UserError where the server's helper fails at the start."""
    definition = server.filled(environment)
    fixed = {name: str(value) for name, value in definition.get("headers", {}).items()}

    def helped() -> dict[str, str]:
        return {name: str(value) for name, value in headers_of(server, environment).items()}

    connection = Connection(definition["url"], fixed, helped if definition.get("headersHelper") else None)
    harness = HarnessSide()
    transport = (SseTransport if server.is_sse else StreamableTransport)(connection, harness)
    for message in filter(None, map(files.parse_row, sys.stdin.buffer)):
        harness.note(message)
        _send(transport.send, harness, message)
    transport.close()
    return 0


def _send(send: Callable[[Json], None], harness: HarnessSide, message: Json) -> None:
    """A request may take long, and so has a thread. Anything else keeps its order."""

    def attempt() -> None:
        with harness.failing(message):
            send(message)

    if is_request(message):
        threading.Thread(target=attempt, daemon=True).start()
    else:
        attempt()

"""Relays MCP between stdio and a remote server, whose headers or address may hold a secret."""

import http.client
import sys
import threading
import urllib.request
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import Any
from urllib.parse import urljoin, urlsplit

from ompbridge.contract import Json
from ompbridge.local import files

_CONNECT_SECONDS = 30
_FAILURES = (OSError, ValueError, http.client.HTTPException)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """Only within the server, which is all that may see the headers."""

    def redirect_request(self, req: Any, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Any:
        is_same = urlsplit(newurl)[:2] == urlsplit(req.full_url)[:2]
        return urllib.request.Request(newurl, req.data, req.headers) if is_same else None


def _events(stream: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    """The name and data of each server-sent event."""
    name = ""
    data: list[str] = []
    for line in stream:
        field, _, value = line.decode(errors="replace").rstrip("\r\n").partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.append(value.removeprefix(" "))
        elif not line.strip():
            yield name, "\n".join(data)
            name, data = "", []


class _Relay:
    def __init__(self, definition: Json) -> None:
        self.url = definition["url"]
        self.headers = {key: str(value) for key, value in definition.get("headers", {}).items()}
        self.endpoint: Future[str] = Future()
        self.writing = threading.Lock()
        if definition.get("type") == "sse":
            threading.Thread(target=self.listen, daemon=True).start()
        else:
            self.endpoint.set_result(self.url)

    def open(self, url: str, body: bytes | None = None) -> Any:
        headers = {
            "Accept": "application/json, text/event-stream",
            "Content-Type": "application/json",
            "User-Agent": "ompbridge",
        }
        return urllib.request.build_opener(_NoRedirects).open(urllib.request.Request(url, body, headers | self.headers))

    def listen(self) -> None:
        """In the older transport, all replies come on one stream, which first says where to post."""
        try:
            with self.open(self.url) as stream:
                for name, data in _events(stream):
                    if name == "endpoint" and urlsplit(urljoin(self.url, data))[:2] == urlsplit(self.url)[:2]:
                        self.endpoint.set_result(urljoin(self.url, data))
                    else:
                        self.pass_on(data.encode())
        except _FAILURES as error:
            if not self.endpoint.done():
                self.endpoint.set_exception(error)

    def post(self, message: Json) -> None:
        try:
            with self.open(self.endpoint.result(_CONNECT_SECONDS), files.encode(message)) as reply:
                if reply.headers.get("Mcp-Session-Id"):
                    self.headers["Mcp-Session-Id"] = reply.headers["Mcp-Session-Id"]
                is_stream = reply.headers.get_content_type() == "text/event-stream"
                for data in (data.encode() for _, data in _events(reply)) if is_stream else [reply.read()]:
                    self.pass_on(data)
        except _FAILURES as error:  # whose own text may hold the address
            why = getattr(error, "reason", None) or type(error).__name__
            if "id" in message and "method" in message:
                failure = {"code": -32000, "message": f"ompbridge could not reach the server: {why}"}
                self.pass_on(files.encode({"jsonrpc": "2.0", "id": message["id"], "error": failure}))

    def pass_on(self, data: bytes) -> None:
        message = files.parse_row(data)
        if message is None:
            return
        version = files.table_at(message, "result").get("protocolVersion")
        if version:
            self.headers["MCP-Protocol-Version"] = str(version)
        with self.writing:
            sys.stdout.buffer.write(files.encode(message))
            sys.stdout.buffer.flush()


def relay(definition: Json) -> int:
    remote = _Relay(definition)
    for message in filter(None, map(files.parse_row, sys.stdin.buffer)):
        if "id" in message and "method" in message:  # a request, which may take long
            threading.Thread(target=remote.post, args=(message,), daemon=True).start()
        else:
            remote.post(message)
    return 0

"""HTTP to one server, with its headers."""

import threading
import urllib.request
from collections.abc import Callable, Iterable, Iterator
from http.client import HTTPResponse
from typing import Any, NamedTuple
from urllib.error import HTTPError
from urllib.parse import urlsplit

from ompbridge.contract import Json
from ompbridge.local import files
from ompbridge.runtime.relay.harness_side import Refused

SHORT_SECONDS = 30  # for whatever is not a call or a stream
_USUAL_HEADERS = {
    "Accept": "application/json, text/event-stream",
    "Content-Type": "application/json",
    "User-Agent": "ompbridge",
}


def is_same_server(one: str, other: str) -> bool:
    return urlsplit(one)[:2] == urlsplit(other)[:2]


class _RedirectsWithinServer(urllib.request.HTTPRedirectHandler):
    """No other may see the headers."""

    def redirect_request(self, req: Any, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Any:
        if not is_same_server(newurl, req.full_url):
            return None
        return urllib.request.Request(newurl, req.data, req.headers, method=req.get_method())


class ServerEvent(NamedTuple):
    name: str = ""
    data: str = ""
    id: str = ""
    retry: str = ""  # milliseconds


def events(stream: Iterable[bytes]) -> Iterator[ServerEvent]:
    fields: dict[str, list[str]] = {}
    for line in stream:
        field, _, value = line.decode(errors="replace").rstrip("\r\n").partition(":")
        if field:
            fields.setdefault(field, []).append(value.removeprefix(" "))
        elif not line.strip() and fields:
            yield ServerEvent(*("\n".join(fields.get(name, ())) for name in ("event", "data", "id", "retry")))
            fields = {}


class Connection:
    def __init__(self, url: str, fixed: dict[str, str], helper: Callable[[], dict[str, str]] | None) -> None:
        self.url = url
        self._fixed = fixed
        self._helper = helper
        self._helped = helper() if helper else {}
        self._renewing = threading.Lock()

    def open(
        self,
        method: str,
        headers: dict[str, str],
        body: Json | None = None,
        url: str = "",
        seconds: float | None = None,
    ) -> HTTPResponse:
        """Raises Refused for an HTTP error. Where the helper's token has expired, it first tries with a new one."""
        request = urllib.request.Request(url or self.url, None if body is None else files.encode(body), method=method)
        helped = self._helped
        try:
            return self._open(request, helped | headers, seconds)
        except Refused as refusal:
            if refusal.status not in (401, 403) or not self._helper:
                raise
        with self._renewing:
            if self._helped is helped:
                self._helped = self._helper()
        return self._open(request, self._helped | headers, seconds)

    def _open(self, request: urllib.request.Request, headers: dict[str, str], seconds: float | None) -> HTTPResponse:
        for name, value in (_USUAL_HEADERS | self._fixed | headers).items():
            request.add_header(name, value)
        try:
            response: HTTPResponse = urllib.request.build_opener(_RedirectsWithinServer).open(request, timeout=seconds)
        except HTTPError as error:
            raise Refused(error) from None
        return response

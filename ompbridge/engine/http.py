"""`http` handlers."""

import os
import re
import threading
from collections.abc import Mapping

from ompbridge.contract.handlers import Handler
from ompbridge.contract.results import CANCELLED, Exit
from ompbridge.contract.rules import wildcard
from ompbridge.discovery.discover import DiscoveredConfig
from ompbridge.engine.processes import MAX_OUTPUT_BYTES


def post(handler: Handler, payload: bytes, found: DiscoveredConfig, cancelled: threading.Event) -> Exit:
    allowed_urls = found.http_limits.urls
    if allowed_urls is not None and not any(wildcard(pattern, handler.target) for pattern in allowed_urls):
        return Exit(None, failure="its URL is not in allowedHttpHookUrls")
    if not re.match("https?://", handler.target, re.IGNORECASE):
        return Exit(None, failure="its URL does not start with http:// or https://")
    headers = _headers(handler, found)
    answers: list[Exit] = []
    # A socket's timeout bounds each read, not the whole exchange, and cannot be cancelled.
    thread = threading.Thread(target=lambda: answers.append(_exchange(handler, payload, headers)), daemon=True)
    thread.start()
    for _ in range(int(handler.seconds * 20) + 1):
        thread.join(0.05)
        if answers:
            return answers[0]
        if cancelled.is_set():
            return CANCELLED
    return Exit(None, failure=f"it timed out after {handler.seconds:g} s", timed_out=True)


def _headers(handler: Handler, found: DiscoveredConfig) -> dict[str, str]:
    allowed = set(handler.allowed_env)
    if found.http_limits.variables is not None:
        allowed &= set(found.http_limits.variables)
    env = {**os.environ, **found.env}
    values = {name: env.get(name, "") for name in allowed}
    return {name: _expand(value, values) for name, value in handler.headers}


def _expand(header: str, values: Mapping[str, str]) -> str:
    expanded = re.sub(r"\$\{(\w+)\}|\$(\w+)", lambda found: values.get(found[1] or found[2], ""), header)
    return re.sub("[\r\n\0]", "", expanded)


def _exchange(handler: Handler, payload: bytes, headers: dict[str, str]) -> Exit:
    from http.client import HTTPException
    from urllib import request

    opener = request.OpenerDirector()  # with no redirect handler, and none that raises for a status
    for each in (request.ProxyHandler(), request.HTTPHandler(), request.HTTPSHandler()):
        opener.add_handler(each)
    try:
        sent = request.Request(handler.target, payload, {"Content-Type": "application/json", **headers})
        with opener.open(sent, timeout=handler.seconds + 1) as response:
            status = response.status
            body = response.read(MAX_OUTPUT_BYTES).decode(errors="replace").strip()
    except (OSError, ValueError, HTTPException) as error:
        return Exit(None, failure=f"the request failed ({getattr(error, 'reason', error)})")
    if not 200 <= status < 300:
        return Exit(None, failure=f"the server answered {status}")
    if body and not (body.startswith("{") and body.endswith("}")):
        return Exit(None, failure="the answer is not JSON")
    return Exit(0, body)

"""A model on loopback that plays a script, in the wire formats of Anthropic, OpenAI and Google."""

import json
import threading
from collections.abc import Callable, Iterable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from ompbridge.contract import Json
from ompbridge.harnesses.live import MODEL

# A reply is a list of blocks: a text, or a tool's name and input, and perhaps its namespace.
Block = str | tuple[Any, ...]


def message_stream(blocks: list[Block], number: int) -> str:
    def events() -> Iterator[Json]:
        usage = {"input_tokens": 100, "output_tokens": 10}
        message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": MODEL, "content": []}
        yield {"type": "message_start", "message": {**message, "usage": usage}}
        for index, block in enumerate(blocks):
            if isinstance(block, str):
                start: Json = {"type": "text", "text": ""}
                delta = {"type": "text_delta", "text": block}
            else:
                start = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": block[0], "input": {}}
                delta = {"type": "input_json_delta", "partial_json": json.dumps(block[1])}
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        reason = "end_turn" if isinstance(blocks[-1], str) else "tool_use"
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}

    return _event_stream(events())


def _event_stream(events: Iterable[Json]) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)


def _response_stream(blocks: list[Block], number: int) -> str:
    events: list[Json] = [{"type": "response.created", "response": {"id": f"resp_{number}"}}]
    items = [_response_item(block, f"{number}_{index}") for index, block in enumerate(blocks)]
    for index, item in enumerate(items):
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    usage = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    response = {"id": f"resp_{number}", "usage": usage, "status": "completed", "output": items}
    events.append({"type": "response.completed", "response": response})
    return _event_stream(events)


def _response_item(block: Block, id: str) -> Json:
    if isinstance(block, str):
        content = [{"type": "output_text", "text": block}]
        return {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content}
    name, given, *namespace = block
    item = {"call_id": f"call_{id}", "name": name, **({"namespace": namespace[0]} if namespace else {})}
    if isinstance(given, str):
        return {**item, "type": "custom_tool_call", "input": given}
    return {**item, "type": "function_call", "arguments": json.dumps(given)}


def _completion(blocks: list[Block], number: int, streams: bool) -> tuple[int, str, str]:
    calls = []
    for index, block in enumerate(each for each in blocks if not isinstance(each, str)):
        function = {"name": block[0], "arguments": json.dumps(block[1])}
        calls.append({"index": index, "id": f"call_{number}_{index}", "type": "function", "function": function})
    message: Json = {"role": "assistant", "content": "".join(each for each in blocks if isinstance(each, str))}
    if calls:
        message["tool_calls"] = calls
    choice = {
        "index": 0,
        "delta" if streams else "message": message,
        "finish_reason": "tool_calls" if calls else "stop",
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    kind = "chat.completion.chunk" if streams else "chat.completion"
    completion = {"id": f"chat_{number}", "object": kind, "created": 1, "model": MODEL, "choices": [choice]}
    text = json.dumps(completion | {"usage": usage})
    return (
        (200, "text/event-stream", f"data: {text}\n\ndata: [DONE]\n\n") if streams else (200, "application/json", text)
    )


def _candidates(blocks: list[Block]) -> str:
    parts = [
        {"text": each} if isinstance(each, str) else {"functionCall": {"name": each[0], "args": each[1]}}
        for each in blocks
    ]
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
    return json.dumps({"candidates": [candidate], "usageMetadata": usage})


def counts_tokens(path: str) -> bool:
    return "count_tokens" in path or "countTokens" in path


def answer(path: str, body: Json, blocks: list[Block], number: int) -> tuple[int, str, str]:
    """Status, content type and text, in the format of the request."""
    if counts_tokens(path):
        return 200, "application/json", '{"input_tokens": 100, "totalTokens": 100}'
    if path.endswith("/chat/completions"):
        return _completion(blocks, number, bool(body.get("stream")))
    if ":generateContent" in path:
        return 200, "application/json", _candidates(blocks)
    if "contents" in body:
        return 200, "text/event-stream", f"data: {_candidates(blocks)}\n\n"
    return 200, "text/event-stream", (_response_stream if "input" in body else message_stream)(blocks, number)


class Server:
    """`respond` takes a request's path and body, and returns status, content type and text."""

    def __init__(self, respond: Callable[[str, Json], tuple[int, str, str]]) -> None:
        class Handler(BaseHTTPRequestHandler):
            disable_nagle_algorithm = True

            def do_POST(self) -> None:
                body = json.loads(self.rfile.read(int(self.headers["content-length"])))
                status, kind, text = respond(self.path, {**body, "headers": dict(self.headers)})
                self.send_response(status)
                self.send_header("content-type", kind)
                self.send_header("content-length", str(len(text.encode())))
                self.end_headers()
                self.wfile.write(text.encode())

            def do_GET(self) -> None:
                self.send_error(404)

            do_HEAD = do_GET

            def log_message(self, format: str, *args: Any) -> None:
                """Silent."""

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()

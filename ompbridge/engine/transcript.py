"""The conversation in Claude Code's row format, for hooks that read `transcript_path`."""

import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.messages import Message, Usage
from ompbridge.local import files
from ompbridge.local.stamps import iso_time, uuid

CLAUDE_VERSION = "2.1.358"
_TAIL_BYTES = 200_000
_LATE_MESSAGES = 100


class Transcript:
    def __init__(self, path: str, session: str, cwd: str, sidechain: bool) -> None:
        self.path, self.session, self.cwd, self.sidechain = path, session, cwd, sidechain
        self.complete = False  # until a hook needs it, nothing is written
        self.backlog: list[Message] | None = None  # what arrives while the history is being fetched
        self.opening = threading.Lock()
        self._last: str | None = None
        self._caught_up: set[str] = set()  # the harness may still announce these
        self._lock = threading.RLock()

    def catch_up(self, history: Sequence[Message] | None) -> None:
        """Adds what the file lacks of the history, or else goes on after its last row."""
        with self._lock:
            self.complete, late, self.backlog = True, self.backlog or [], None
            written = {row.get("uuid"): None for row in files.json_lines(self.path)} if history else self._tail()
            self._last = next(reversed(written), None)
            self.append([message for message in history or () if uuid(f"{message.key}/0") not in written])
            self._caught_up = {message.key for message in (history or ())[-_LATE_MESSAGES:]}
            self.append(late)

    def _tail(self) -> dict[Any, None]:
        with suppress(FileNotFoundError), open(self.path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - 8192, 0))
            return dict.fromkeys(re.findall(r',"uuid":"([\w-]{36})","timestamp"', file.read().decode(errors="replace")))
        return {}

    def append(self, messages: Sequence[Message]) -> None:
        with self._lock:
            if not self.complete:
                if self.backlog is not None:
                    self.backlog += messages
                return
            lines = []
            for message in (each for each in messages if each.key not in self._caught_up):
                for number, body in enumerate(_bodies(message)):
                    row = {"parentUuid": self._last, "isSidechain": self.sidechain, "type": message.role, **body}
                    self._last = uuid(f"{message.key}/{number}")
                    row |= {"uuid": self._last, "timestamp": iso_time(message.time), "userType": "external"}
                    row |= {"cwd": self.cwd, "sessionId": self.session, "version": CLAUDE_VERSION}
                    lines.append(files.encode(row))
            if lines or not os.path.exists(self.path):
                files.append(self.path, b"".join(lines))

    def as_text(self) -> str:
        """The latest part, for a model that judges the conversation."""
        said = [f"{row.get('type')}: {row['message']['content']}" for row in files.json_lines(self.path, b'"message"')]
        return "\n".join(said)[-_TAIL_BYTES:]


def _bodies(message: Message) -> Iterator[Json]:
    """Each block of a reply is a row of its own."""
    for result in message.results:
        block = {"tool_use_id": result.call.id, "type": "tool_result", "content": message.text}
        content = [{**block, "is_error": result.error is not None}]
        response = result.response if result.error is None else f"Error: {result.error}"
        yield {"message": {"role": "user", "content": content}, "toolUseResult": response}
    if message.role == "user":
        if not message.results:
            yield {"message": {"role": "user", "content": message.text}}
        return
    used = message.usage or Usage()
    usage = {"input_tokens": used.input, "output_tokens": used.output}
    usage |= {"cache_creation_input_tokens": used.cache_write, "cache_read_input_tokens": used.cache_read}
    blocks: list[Json] = [{"type": "text", "text": message.text}] if message.text else []
    blocks += [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.input} for call in message.calls]
    head = {"id": "msg_" + uuid(message.key).replace("-", ""), "type": "message", "role": "assistant"}
    tail = {"stop_reason": "tool_use" if message.calls else "end_turn", "usage": usage}
    for block in blocks:
        yield {"message": {**head, "model": message.model, "content": [block], **tail}}

"""The conversation in Claude Code's row format, for hooks that read `transcript_path`."""

import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress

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
        self.complete = False  # it holds everything so far, so new messages can simply be appended
        self.last: str | None = None
        self._caught_up: set[str] = set()  # the harness may still announce these
        self.lock = threading.RLock()

    def catch_up(self, history: Sequence[Message]) -> None:
        """Adds what the file lacks: the earlier part of a resumed or forked conversation."""
        with self.lock:
            written = {row.get("uuid"): None for row in files.json_lines(self.path)}
            self.last = next(reversed(written), None)
            self.append([message for message in history if uuid(f"{message.key}/0") not in written])
            self._caught_up = {message.key for message in history[-_LATE_MESSAGES:]}

    def attach(self) -> None:
        """Goes on after the last row, for a process that serves one event and knows no history."""
        with self.lock, suppress(FileNotFoundError), open(self.path, "rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - 8192, 0))
            found = re.findall(rb',"uuid":"([\w-]{36})","timestamp"', file.read())
            self.last = found[-1].decode() if found else None
        self.append(())

    def append(self, messages: Sequence[Message]) -> None:
        with self.lock:
            lines = []
            for message in (each for each in messages if each.key not in self._caught_up):
                for number, body in enumerate(_bodies(message)):
                    row = {"parentUuid": self.last, "isSidechain": self.sidechain, "type": message.role, **body}
                    self.last = uuid(f"{message.key}/{number}")
                    row |= {"uuid": self.last, "timestamp": iso_time(message.time), "userType": "external"}
                    lines.append(
                        files.encode(row | {"cwd": self.cwd, "sessionId": self.session, "version": CLAUDE_VERSION})
                    )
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

"""What the adapters behind `ompbridge hook` share. Between two events, only the conversation's memory lasts."""

import json
import os
import time
from collections.abc import Iterator
from hashlib import sha256
from typing import ClassVar

from ompbridge.contract import Json
from ompbridge.contract.messages import Message
from ompbridge.contract.outcomes import Outcome
from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses import gate
from ompbridge.harnesses.dialect import Dialect, NativeCall, NativeResult, UnknownFiles
from ompbridge.harnesses.ports import Conversation, Feedback, Moment
from ompbridge.local.stamps import uuid

_MAX_RUNNING = 20


class OneShot:
    """Has an `on_` method for each of the harness's events, which returns the reply."""

    dialect: ClassVar[Dialect]

    def __init__(self, conversation: Conversation, moment: Moment, payload: Json) -> None:
        self.conversation, self.moment, self.payload = conversation, moment, payload

    @staticmethod
    def refusal(event: str, reason: str) -> Json:
        """Blocks a tool call or a prompt."""
        raise NotImplementedError

    def usage(self, row: Json) -> Message | None:
        """From a row of the harness's own transcript."""
        raise NotImplementedError

    def native(self, given: Json | None = None) -> NativeCall:
        payload = self.payload
        given = payload["tool_input"] if given is None else given
        # Gemini has no call id, so the input itself pairs a result with its call.
        paired = sha256(json.dumps([payload["tool_name"], given], sort_keys=True).encode()).hexdigest()[:16]
        return NativeCall(payload["tool_name"], payload.get("tool_use_id") or paired, given, self.moment.cwd, payload)

    def say(self, role: str, text: str) -> None:
        self.conversation.record(self.moment, [Message(uuid(), role, time.time(), text)])

    def prompt(self, text: str) -> Outcome:
        outcome = self.conversation.prompt(self.moment, text)
        if not outcome.blocked:
            self.say("user", text)
        return outcome

    def admit(self, carries_context: bool) -> gate.Passage:
        passage = gate.admit(self.conversation, self.moment, self.dialect, self.native())
        context = passage.verdict.context if carries_context else ""
        exact = any(call.original is not None or call.name in ("Write", "Edit") for call in passage.calls)
        if passage.refusal is None and (context or passage.input or exact) and self.conversation.events(self.moment):
            entry = {"calls": [call._asdict() for call in passage.calls], "context": context}
            key = self.native(passage.input).id
            self.conversation.memory.update(
                "running", lambda old: dict([*(old or {}).items(), (key, entry)][-_MAX_RUNNING:])
            )
        return passage

    def finish(self, result: NativeResult) -> Feedback:
        native, memory = self.native(), self.conversation.memory
        entry = (memory.get("running") or {}).get(native.id)
        if entry:
            memory.update("running", lambda old: {k: v for k, v in (old or {}).items() if k != native.id} or None)
        try:
            calls = [ToolCall(**each) for each in entry["calls"]] if entry else self.dialect.calls(native)
        except UnknownFiles:
            calls = []
        results, now = tuple(self.dialect.results(native, calls, result)), time.time()
        feedback = self.conversation.finish(self.moment, results, 0)
        messages = [
            Message(uuid(), "assistant", now, calls=tuple(calls)),
            Message(uuid(), "user", now, result.text, results=results),
        ]
        self.conversation.record(self.moment, messages)
        return feedback._replace(context="\n".join(filter(None, (feedback.context, entry and entry["context"]))))

    def stop(self, text: str) -> Outcome:
        self.say("assistant", text)
        self.record_usage()
        return self.conversation.stop(self.moment, text)

    def end(self, reason: str) -> Json:
        self.record_usage()
        self.conversation.close(self.moment, reason)
        return {}

    def record_usage(self) -> None:
        found = {message.key: message for row in self._new_rows() if (message := self.usage(row))}
        self.conversation.record(self.moment, list(found.values()))

    def _new_rows(self) -> Iterator[Json]:
        path = self.payload.get("agent_transcript_path") or self.payload.get("transcript_path") or ""
        if not os.path.isfile(path):
            return
        size = os.path.getsize(path)
        offsets = self.conversation.memory.update("read", lambda old: {**(old or {}), path: size}) or {}
        with open(path, "rb") as file:
            file.seek(offsets.get(path, 0))
            for line in file:
                if b"token" in line and line.endswith(b"}\n"):
                    try:
                        yield json.loads(line)
                    except ValueError:  # the rest of a row that was half written last time
                        continue

"""What the adapters behind `ompbridge hook` share. Between two events, only the conversation's memory lasts."""

import json
import os
import time
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, ClassVar, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.contract.messages import Message, Role
from ompbridge.contract.outcomes import Outcome
from ompbridge.contract.tools import FILE_WRITERS, ToolCall, ToolResult
from ompbridge.harnesses import gate
from ompbridge.harnesses.dialect import FOLDER_FIELDS, Dialect, NativeCall, NativeResult, UnknownFiles
from ompbridge.harnesses.ports import Conversation, EventContext, Feedback, Memory
from ompbridge.local import files
from ompbridge.local.stamps import uuid
from ompbridge.local.text import join_lines

_MAX_RUNNING = 20
_SAME_REPLY_SECONDS = 1
# Keys of the conversation's memory.
HALTED = "halted"
_RUNNING = "running"
_READ = "read"
_COMMAND_ADMITTED = "command_admitted"
_CHECKED_TOGETHER = "the commands of one reply are checked together here, so a guard does not see what the first did."
_WITHOUT_ENV_FILE = (
    "a command that one of your own rules here names runs without what hooks wrote to CLAUDE_ENV_FILE. "
    "Loading that would make the rule miss."
)
# Without these, a hook would be shown an empty call or prompt, and would let it pass.
_REQUIRED = {"PreToolUse": ("tool_name", "tool_input"), "UserPromptSubmit": ("prompt",)}


class Payload(NamedTuple):
    """What the harness writes to stdin: Claude Code's fields, as far as the event has them."""

    session_id: str
    raw: Json  # for the fields that only this harness has
    hook_event_name: str = ""
    cwd: str = ""
    model: str = ""
    permission_mode: str = "default"
    agent_id: str = ""
    agent_type: str = ""
    transcript_path: str = ""
    agent_transcript_path: str = ""
    source: str = ""
    prompt: str = ""
    tool_name: str = ""
    tool_input: Json = {}
    tool_use_id: str = ""
    tool_response: Any = None
    last_assistant_message: str = ""
    stop_hook_active: bool = False
    trigger: str = ""
    message: str = ""
    reason: str = "other"

    @classmethod
    def read(cls, data: bytes, claude_event: str) -> "Payload":
        raw = json.loads(data.decode(errors="replace"))
        for key in _REQUIRED.get(claude_event, ()):
            if raw.get(key) is None:
                raise ValueError(f'the harness sent no "{key}"')
        return cls.of(raw)

    @classmethod
    def of(cls, raw: Json) -> "Payload":
        given = {field: raw[field] for field in cls._fields if raw.get(field)}
        return cls(**{**given, "raw": raw})


class OneShot:
    """A subclass has an `on_` method for each of the harness's events, which returns the reply."""

    dialect: ClassVar[Dialect]

    def __init__(self, conversation: Conversation, ctx: EventContext, payload: Payload) -> None:
        self.conversation = conversation
        self.ctx = ctx
        self.payload = payload

    @staticmethod
    def refusal(event: str, reason: str) -> Json:
        """The reply that blocks a tool call or a prompt."""
        raise NotImplementedError

    @staticmethod
    def restore_environment(folder: str) -> None:
        """Undoes what the project did to this process's environment. Called before any path is taken from it."""

    @staticmethod
    def can_ask() -> bool:
        """Whether the harness, as it was started, takes "ask" as an answer."""
        return False

    @staticmethod
    def show(notices: list[str], event: str, memory: Memory | None) -> None:
        """Shows notices where the reply's `systemMessage` would not."""

    @staticmethod
    def reason_for_stderr(reply: Json, memory: Memory | None) -> str | None:
        """For a block that is safer as exit 2 than as this reply."""
        return None

    def ruled_commands(self) -> list[str]:
        """The beginnings of the commands that the user's own rules in this harness name."""
        return []

    def usage(self, row: Json) -> Message | None:
        """The token counts in a row of the harness's own transcript."""
        return None

    def result(self) -> NativeResult:
        """That of the payload."""
        raise NotImplementedError

    def prefilter(self, is_result: bool) -> Json:
        """By the harness's name for a tool, how `runtime/prefilter.py` can tell that nothing concerns a call of it."""
        memory = self.conversation.memory
        if memory.get(HALTED) or any(entry["context"] for entry in (memory.get(_RUNNING) or {}).values()):
            return {}
        found = {}
        for name, shape in self.dialect.shapes.items():
            own_field, field = next(iter(shape.fields.items()))
            is_plain = field in ("command", "file_path") and name not in self.dialect.translators
            triggers = self.conversation.triggers(self.ctx, shape.tool, is_result) if is_plain else None
            if triggers:
                found[name] = triggers._asdict() | {
                    "field": own_field,
                    "is_command": field == "command",
                    "is_result": is_result,
                    "plain_paths": self.dialect.plain_paths(name),
                    "folder_fields": FOLDER_FIELDS if field == "command" else (),
                }
        return found

    def native(self, given: Json | None = None) -> NativeCall:
        payload = self.payload
        if given is None:
            given = payload.tool_input
        # Where the harness has no call id, the input itself pairs a result with its call.
        paired = sha256(json.dumps([payload.tool_name, given], sort_keys=True).encode()).hexdigest()[:16]
        return NativeCall(payload.tool_name, payload.tool_use_id or paired, given, self.ctx.cwd, payload.raw)

    def prompt(self, text: str) -> Outcome:
        outcome = self.conversation.prompt(self.ctx, text)
        if not outcome.blocked:
            self.conversation.record(self.ctx, [Message(uuid(), Role.USER, time.time(), text)])
        return outcome

    def admit(self, carries_context: bool) -> gate.GateResult:
        """With `carries_context`, the hooks' context is kept for the call's result."""
        native = self.native()
        result = gate.admit(self.conversation, self.ctx, self.dialect, native, prefixed=self._takes_prefix(native))
        if result.refusal is None:
            self._note_command(native, time.time())
        context = result.verdict.context if carries_context else ""
        changes_files = any(call.name in FILE_WRITERS for call in result.calls)
        needed_later = context or result.input or changes_files
        if result.refusal is None and needed_later and self.conversation.events(self.ctx):
            entry = {"calls": [call._asdict() for call in result.calls], "context": context}
            self._remember_running(self.native(result.input).id, entry)
        return result

    def _note_command(self, native: NativeCall, admitted: float | None) -> None:
        """Notices a command that was checked while another had yet to end. `admitted` is None at a command's end."""
        if not (self.dialect.is_shell(native) and self.conversation.has_hook(self.ctx, GUARD, "Bash")):
            return
        earlier = self.conversation.memory.swap(_COMMAND_ADMITTED, admitted)
        if admitted and earlier and admitted - earlier < _SAME_REPLY_SECONDS:
            self.conversation.tell(self.ctx, _CHECKED_TOGETHER, ever=True)

    def _takes_prefix(self, native: NativeCall) -> bool:
        """Only a first line can load CLAUDE_ENV_FILE here, and it would make the user's rule for the command miss."""
        if native.name != self.dialect.shell or not self.conversation.shell_prefix():
            return True
        command = f"{native.input.get('command', '')} ".lstrip()
        if not any(command.startswith(f"{start.strip()} ") for start in self.ruled_commands()):
            return True
        self.conversation.tell(self.ctx, _WITHOUT_ENV_FILE)
        return False

    def _remember_running(self, call_id: str, entry: Json) -> None:
        def add(running: Json | None) -> Json:
            entries = [*(running or {}).items(), (call_id, entry)]
            return dict(entries[-_MAX_RUNNING:])

        self.conversation.memory.update(_RUNNING, add)

    def _take_running(self, native: NativeCall) -> tuple[list[ToolCall], str]:
        """The calls as hooks saw them before they ran, and the context that was kept."""

        def remove(running: Json | None) -> Json | None:
            return {key: entry for key, entry in (running or {}).items() if key != native.id} or None

        entry = (self.conversation.memory.update(_RUNNING, remove) or {}).get(native.id)
        if entry:
            return [ToolCall(**call) for call in entry["calls"]], entry["context"]
        try:
            return gate.calls_of(self.conversation, self.ctx, self.dialect, native), ""
        except UnknownFiles:
            return [], ""

    def finish(self) -> Feedback:
        result = self.result()
        calls, results, context = self._take_results(result)
        now = time.time()
        feedback = gate.conclude(self.conversation, self.ctx, self.dialect, results, result)
        self._record_call(calls, results, result.text, now)
        return feedback._replace(context=join_lines(feedback.context, context))

    def record_late(self, at: float) -> None:
        """For a result that the prefilter has answered."""
        result = self.result()
        calls, results, _ = self._take_results(result)
        self._record_call(calls, results, result.text, at)

    def _take_results(self, result: NativeResult) -> tuple[list[ToolCall], list[ToolResult], str]:
        native = self.native()
        calls, context = self._take_running(native)
        self._note_command(native, None)
        return calls, self.dialect.results(native, calls, result), context

    def _record_call(self, calls: list[ToolCall], results: list[ToolResult], text: str, at: float) -> None:
        messages = [
            Message(uuid(), Role.ASSISTANT, at, calls=tuple(calls), model=self.ctx.model),
            Message(uuid(), Role.USER, at, text, results=tuple(results)),
        ]
        self.conversation.record(self.ctx, messages)

    def stop(self, text: str) -> Outcome:
        *earlier, last = self._new_usage() or [Message(uuid(), Role.ASSISTANT, time.time(), model=self.ctx.model)]
        self.conversation.record(self.ctx, [*earlier, last._replace(text=text)])
        return self.conversation.stop(self.ctx, text, again=self.payload.stop_hook_active)

    def end(self, reason: str, keep: bool = True) -> Json:
        self.conversation.record(self.ctx, self._new_usage())
        self.conversation.close(self.ctx, reason, keep)
        return {}

    def _new_usage(self) -> list[Message]:
        """A message without text for each reply of the model since this was last asked."""
        messages = filter(None, map(self.usage, self._new_rows()))
        latest = {message.key: message for message in messages}
        return list(latest.values())

    def _new_rows(self) -> Iterator[Json]:
        path = self.payload.agent_transcript_path or self.payload.transcript_path
        if not os.path.isfile(path):
            return
        size = os.path.getsize(path)
        offsets = self.conversation.memory.update(_READ, lambda old: {**(old or {}), path: size}) or {}
        with open(path, "rb") as file:
            file.seek(offsets.get(path, 0))
            for line in file:
                # The first line can be the rest of a row that was half written last time.
                row = files.parse_row(line) if b"token" in line and line.endswith(b"}\n") else None
                if row:
                    yield row

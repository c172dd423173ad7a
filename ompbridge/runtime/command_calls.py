"""A tool call across the two processes that serve it. Between them, only the conversation's memory lasts."""

import json
import time
from hashlib import sha256

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.contract.messages import Message, Role
from ompbridge.contract.tools import FILE_WRITERS, ToolCall, ToolResult
from ompbridge.engine import native_calls
from ompbridge.engine.session import Session
from ompbridge.harnesses.dialect import NativeCall, NativeResult, UnknownFiles
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import EventContext, Feedback
from ompbridge.local.stamps import uuid
from ompbridge.local.text import join_lines

_MAX_RUNNING = 20
_SAME_REPLY_SECONDS = 2
# Keys of the conversation's memory.
_RUNNING = "running"
_COMMAND_ADMITTED = "command_admitted"
_CHECKED_TOGETHER = "the commands of one reply are checked together here, so a guard does not see what the first did."
_WITHOUT_ENV_FILE = (
    "a command that one of your own rules here names runs without what hooks wrote to CLAUDE_ENV_FILE. "
    "Loading that would make the rule miss."
)
_NO_ENV_FILE = "commands cannot be changed here, so they run without what hooks wrote to CLAUDE_ENV_FILE."


class CommandCall:
    """The call that a payload is about."""

    def __init__(self, session: Session, ctx: EventContext, payload: Payload) -> None:
        self.session = session
        self.ctx = ctx
        self.payload = payload
        self.tools = session.harness.tool_map()
        self.oddities = session.harness.oddities()

    def owes_context(self) -> bool:
        """Whether some call's context still waits for its result."""
        return any(entry["context"] for entry in (self.session.memory.get(_RUNNING) or {}).values())

    def native(self, given: Json | None = None) -> NativeCall:
        payload = self.payload
        if given is None:
            given = payload.tool_input
        # Where the harness has no call id, the input itself pairs a result with its call.
        paired = sha256(json.dumps([payload.tool_name, given], sort_keys=True).encode()).hexdigest()[:16]
        return NativeCall(payload.tool_name, payload.tool_use_id or paired, given, self.ctx.cwd, payload.raw)

    def begin(self, carries_context: bool) -> native_calls.GateResult:
        """With `carries_context`, the hooks' context is kept for the call's result."""
        native = self.native()
        result = native_calls.pre_tool_use(
            self.session, self.ctx, self.tools, native, prefixed=self._takes_prefix(native)
        )
        if result.refusal is None:
            self._note_command(native, time.time())
        context = result.verdict.context if carries_context else ""
        changes_files = any(call.name in FILE_WRITERS for call in result.calls)
        needed_later = context or result.input or changes_files
        if result.refusal is None and needed_later and self.session.events(self.ctx):
            entry = {"calls": [call._asdict() for call in result.calls], "context": context}
            self._remember_running(self.native(result.input).id, entry)
        return result

    def _note_command(self, native: NativeCall, admitted: float | None) -> None:
        """Notices a command that was checked while another had yet to end. `admitted` is None at a command's end."""
        checks_together = any(limit.tool == "Bash" for limit in self.tools.spec.limits)
        if not (checks_together and self.tools.is_shell(native) and self.session.has_hook(self.ctx, GUARD, "Bash")):
            return
        earlier = self.session.memory.swap(_COMMAND_ADMITTED, admitted)
        if admitted and earlier and admitted - earlier < _SAME_REPLY_SECONDS:
            self.session.tell(self.ctx, _CHECKED_TOGETHER, ever=True)

    def _takes_prefix(self, native: NativeCall) -> bool:
        """Only a first line can load CLAUDE_ENV_FILE here, and it would make the user's rule for the command miss."""
        field = self.tools.command_field(native)
        if not field or not self.session.shell_prefix():
            return True
        if not self.tools.can_rewrite(native):
            self.session.tell(self.ctx, _NO_ENV_FILE)
            return False
        command = f"{native.input[field]} ".lstrip()
        if not any(command.startswith(f"{start.strip()} ") for start in self.oddities.ruled_commands(self.ctx.cwd)):
            return True
        self.session.tell(self.ctx, _WITHOUT_ENV_FILE)
        return False

    def _remember_running(self, call_id: str, entry: Json) -> None:
        def add(running: Json | None) -> Json:
            entries = [*(running or {}).items(), (call_id, entry)]
            return dict(entries[-_MAX_RUNNING:])

        self.session.memory.update(_RUNNING, add)

    def _take_running(self, native: NativeCall) -> tuple[list[ToolCall], str]:
        """The calls as hooks saw them before they ran, and the context that was kept."""

        def remove(running: Json | None) -> Json | None:
            return {key: entry for key, entry in (running or {}).items() if key != native.id} or None

        entry = (self.session.memory.update(_RUNNING, remove) or {}).get(native.id)
        if entry:
            return [ToolCall(**call) for call in entry["calls"]], entry["context"]
        try:
            return native_calls.calls_of(self.session, self.ctx, self.tools, native), ""
        except UnknownFiles:
            return [], ""

    def finish(self) -> Feedback:
        result = self.oddities.result(self.payload)
        calls, results, context = self._take_results(result)
        now = time.time()
        feedback = native_calls.post_tool_use(self.session, self.ctx, self.tools, results, result)
        self._record_call(calls, results, result.text, now)
        return feedback._replace(context=join_lines(feedback.context, context))

    def record_late(self, at: float) -> None:
        """For a result that the prefilter has answered."""
        result = self.oddities.result(self.payload)
        calls, results, _ = self._take_results(result)
        self._record_call(calls, results, result.text, at)

    def _take_results(self, result: NativeResult) -> tuple[list[ToolCall], list[ToolResult], str]:
        native = self.native()
        calls, context = self._take_running(native)
        self._note_command(native, None)
        return calls, self.tools.results(native, calls, result), context

    def _record_call(self, calls: list[ToolCall], results: list[ToolResult], text: str, at: float) -> None:
        messages = [
            Message(uuid(), Role.ASSISTANT, at, calls=tuple(calls), model=self.ctx.model),
            Message(uuid(), Role.USER, at, text, results=tuple(results)),
        ]
        self.session.dispatcher.record(self.ctx, messages)

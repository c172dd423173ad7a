"""Serves one event of a harness that starts a process for each: the same loop for all, by their tables."""

import os
import time
from collections.abc import Callable, Iterator

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.contract.messages import Message, Role
from ompbridge.contract.results import Decision
from ompbridge.engine import native_calls
from ompbridge.engine.session import Session
from ompbridge.harnesses import own_stderr
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import EventContext
from ompbridge.local import files
from ompbridge.local.stamps import uuid
from ompbridge.local.text import brief, join_lines
from ompbridge.runtime import call_checks
from ompbridge.runtime.command_calls import CommandCall
from ompbridge.runtime.replies import HookReply

_AFTER_HALT = "A hook has ended this turn. Make no further tool call, and report to the user."
# Keys of the conversation's memory.
HALTED = "halted"
TRANSCRIPT_SEEN = "transcript_seen"  # its path, and the size up to which it was searched for a compaction
_READ = "read"
_OPENED = "opened"
_BLOCKED_CALLS = "blocked_calls"
_MAX_BLOCKED = 20


class CommandTransport:
    def __init__(self, session: Session, ctx: EventContext, payload: Payload, reply: HookReply) -> None:
        self.session = session
        self.dispatcher = session.dispatcher
        self.ctx = ctx
        self.payload = payload
        self.reply = reply
        self.forms = reply.spec
        self.spec = session.harness.spec
        self.oddities = session.harness.oddities()
        self.call = CommandCall(session, ctx, payload)

    def serve(self) -> None:
        if self.forms.opens and not self.session.memory.swap(_OPENED, True):
            self._open("startup")
        _STEPS[self.forms.claude](self)

    # Effects. Where the harness has no form for one, the user is told.

    def _lost(self, what: str) -> None:
        self.session.tell(self.ctx, f"{self.spec.title} cannot {what}, which a {self.forms.claude} hook asked for.")

    def _deny(self, reason: str) -> None:
        if self.forms.claude == GUARD and any(event.after_blocks for event in self.spec.own_events.values()):
            call = self.payload.tool_use_id
            self.session.memory.update(_BLOCKED_CALLS, lambda earlier: [*(earlier or ()), call][-_MAX_BLOCKED:])
        if not self.reply.deny(reason):
            self._lost(f"block here ({brief(reason, 200)})")
        elif self.oddities.drops_reason(self.payload):
            self.dispatcher.queue_context(self.ctx, [f"A call of {self.payload.tool_name} was blocked: {reason}"])

    def _give_context(self, text: str) -> None:
        """Without a form, it waits for the next event that has one."""
        shown = self.oddities.context_text(text)
        if not shown or self.reply.add_context(shown):
            return
        if any(event.takes_context for event in self.spec.own_events.values()):
            self.dispatcher.queue_context(self.ctx, [text])
        else:
            self._lost("give the model context")

    @property
    def _ends_turns(self) -> bool:
        """Otherwise the later calls of the turn are blocked."""
        after = self.spec.own_event("PostToolUse")
        return bool(after and after.halt)

    def _halt(self, reason: str | None) -> None:
        if reason is not None and not self.reply.add(self.forms.halt, reason=reason or "Stopped by a hook."):
            self.session.memory.swap(HALTED, [reason])

    @property
    def _is_halted(self) -> bool:
        return bool(self.session.memory.get(HALTED)) and not self._ends_turns

    # Events

    def _start(self) -> None:
        if self.forms.opens and self.ctx.agent:
            self._subagent_start()
            return
        is_told_twice = self.payload.source == "compact" and "PostCompact" in self.spec.events  # which fires that one
        if not (self.forms.opens or is_told_twice):
            self._open(self.payload.source or "startup")
        if self.forms.takes_context:
            self._give_context("\n".join(self.dispatcher.take_queued_context(self.ctx)))

    def _open(self, source: str) -> None:
        self.session.open(self.ctx, source)
        notice = self.oddities.start_notice(self.session.memory)
        if notice:
            self.session.tell(self.ctx, notice)
        for event in self.spec.own_events.values():
            is_missed = event.not_headless and event.claude in self.session.events(self.ctx)
            if is_missed and own_stderr.is_headless(self.spec):
                self.session.tell(self.ctx, f"without its UI, {self.spec.title} runs no {event.claude} hook.")

    def _prompt(self) -> None:
        if self.ctx.agent:
            self._give_context("\n".join(self.dispatcher.take_queued_context(self.ctx)))
            return
        self.session.memory.swap(HALTED, None)
        self._notice_compaction()
        outcome = self.session.prompt(self.ctx, self.payload.prompt, has_body=self.payload.is_expanded)
        if outcome.blocked:
            self._deny(outcome.reason)
            return
        if self.payload.typed_skill:
            self.session.prompts.expanded_by_harness(self.ctx, self.payload.typed_skill)
        self.dispatcher.record(self.ctx, [Message(uuid(), Role.USER, time.time(), self.payload.prompt)])
        self._give_context(outcome.text)

    def _before_tool(self) -> None:
        refusal = _AFTER_HALT if self._is_halted else call_checks.refusal(self.call)
        if refusal:
            self._deny(refusal)
            return
        result = self.call.begin(carries_context=self.forms.context is None)
        verdict = result.verdict
        if result.refusal is not None:
            self._deny(result.refusal)
            self._halt(verdict.halt)
            return
        refusal = call_checks.unguarded_agent(self.call, result.calls)
        if refusal:
            self._deny(refusal)
            return
        if verdict.halt is not None:  # the tool still runs, as in Claude Code
            self.session.memory.swap(HALTED, [verdict.halt])
        lost = self.oddities.lost_replies(self.session.memory) if result.is_rewritten else ""
        if lost:
            self.session.tell(self.ctx, lost)
            self._deny(native_calls.repeat_as(result.calls[0].name, [result.calls[0].input]))
        else:
            self._admit(result)

    def _admit(self, result: native_calls.GateResult) -> None:
        verdict = result.verdict
        if verdict.decision is Decision.ASK:
            self.reply.add(self.forms.ask, reason=verdict.reason)
        elif verdict.decision is Decision.ALLOW:
            self.reply.add(self.forms.allow)
        if result.input:
            self.reply.add(self.forms.rewrite, input=result.input)
        if self.forms.context:
            self._give_context(verdict.context)

    def _permission(self) -> None:
        result = native_calls.pre_tool_use(self.session, self.ctx, self.call.tools, self.call.native(), permit=True)
        is_rewritten = any(result.verdict.inputs)  # which cannot be expressed here, so the harness asks as usual
        if result.refusal is not None:
            self._deny(result.refusal)
        elif result.verdict.decision is Decision.ALLOW and not is_rewritten:
            self.reply.add(self.forms.allow)

    def _after_tool(self) -> None:
        if self.forms.after_blocks and self._was_blocked():
            return
        self._notice_compaction()
        feedback = self.call.finish()
        if feedback.output is None or "$context" not in str(self.forms.output):
            self._give_context(feedback.context)
        if feedback.output is not None:
            self._replace_output(feedback.output or "(no output)", feedback.context)
        waiting = self.session.memory.swap(HALTED, None) if self.forms.halt else None
        self._halt(waiting[0] if waiting else feedback.halt)

    def _was_blocked(self) -> bool:
        """Once, since a harness may use an id again."""

        def without_it(calls: list[str] | None) -> list[str] | None:
            return [each for each in calls or () if each != self.payload.tool_use_id] or None

        return self.payload.tool_use_id in (self.session.memory.update(_BLOCKED_CALLS, without_it) or ())

    def _replace_output(self, output: str, context: str) -> None:
        if not self.reply.add(self.forms.output, output=output, context=context):
            self._lost("replace or mask a tool's output")
            return
        if self.forms.exit_2_denies:
            self.reply.for_stderr = join_lines(output, context)
        if self.oddities.masking_notice and self.call.tools.is_shell(self.call.native()):
            self.session.tell(self.ctx, self.oddities.masking_notice)

    def _stop(self) -> None:
        if self._is_halted:
            return
        text = self.oddities.last_message(self.payload, self.session.memory)
        *earlier, last = self._new_usage() or [Message(uuid(), Role.ASSISTANT, time.time(), model=self.ctx.model)]
        self.dispatcher.record(self.ctx, [*earlier, last._replace(text=text)])
        outcome = self.session.stop(self.ctx, text, again=self.payload.stop_hook_active)
        if outcome.blocked:
            self._deny(outcome.text)

    def _subagent_start(self) -> None:
        """What the harness would cut here comes with the subagent's next event."""
        from ompbridge.instructions.loaded import HEADING

        context = self.dispatcher.fire(self.ctx, "SubagentStart", {}).text
        instructions = self.session.instructions.as_context(self.ctx)
        if instructions and files.holds_text(self.payload.transcript_path, HEADING):  # it has its parent's history
            instructions = ""
        if 0 < self.forms.context_bytes < len(join_lines(instructions, context).encode(errors="replace")):
            self.dispatcher.queue_context(self.ctx, list(filter(None, [instructions])))
            instructions = ""
        self._give_context(join_lines(instructions, context))

    def _notice_compaction(self) -> None:
        """For a harness that tells of one only in its transcript."""
        mark, path = self.spec.instructions.compaction_mark, self.payload.transcript_path
        if not (mark and os.path.isfile(path)):
            return
        size = os.path.getsize(path)
        earlier = self.session.memory.swap(TRANSCRIPT_SEEN, [path, size])
        if earlier and earlier[0] == path and files.holds_text(path, mark, earlier[1]):
            self.session.give_instructions(self.ctx, "compact")

    def _before_compaction(self) -> None:
        trigger = self.payload.trigger
        can_skip = self.forms.can_deny and (self.forms.denies_only is None or trigger in self.forms.denies_only)
        outcome = self.session.before_compaction(self.ctx, trigger, None, can_skip=can_skip)
        if outcome.blocked:
            self._deny(outcome.reason)

    def _compacted(self) -> None:
        self.session.compacted(self.ctx, self.payload.trigger, "")

    def _notification(self) -> None:
        fields = {"message": self.payload.message, "notification_type": "permission_prompt"}
        self.dispatcher.fire(self.ctx, "Notification", fields)

    def _end(self) -> None:
        self.dispatcher.record(self.ctx, self._new_usage())
        self.session.close(self.ctx, *self.oddities.ending(self.payload))

    def _new_usage(self) -> list[Message]:
        """A message without text for each reply of the model since this was last asked."""
        messages = filter(None, (self.oddities.usage(row, self.payload) for row in self._new_rows()))
        latest = {message.key: message for message in messages}
        return list(latest.values())

    def _new_rows(self) -> Iterator[Json]:
        path = self.payload.agent_transcript_path or self.payload.transcript_path
        if not os.path.isfile(path):
            return
        size = os.path.getsize(path)
        offsets = self.session.memory.update(_READ, lambda old: {**(old or {}), path: size}) or {}
        with open(path, "rb") as file:
            file.seek(offsets.get(path, 0))
            for line in file:
                # The first line can be the rest of a row that was half written last time.
                row = files.parse_row(line) if b"token" in line and line.endswith(b"}\n") else None
                if row:
                    yield row


# By Claude Code's event.
_STEPS: dict[str, Callable[[CommandTransport], None]] = {
    "SessionStart": CommandTransport._start,
    "UserPromptSubmit": CommandTransport._prompt,
    "PreToolUse": CommandTransport._before_tool,
    "PermissionRequest": CommandTransport._permission,
    "PostToolUse": CommandTransport._after_tool,
    "PostToolUseFailure": CommandTransport._after_tool,
    "Stop": CommandTransport._stop,
    "SubagentStop": CommandTransport._stop,
    "SubagentStart": CommandTransport._subagent_start,
    "PreCompact": CommandTransport._before_compaction,
    "PostCompact": CommandTransport._compacted,
    "Notification": CommandTransport._notification,
    "SessionEnd": CommandTransport._end,
}

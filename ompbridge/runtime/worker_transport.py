"""The adapter behind `ompbridge serve`: one method for each request of the extensions in `templates/`."""

import re
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ompbridge.contract import tools
from ompbridge.contract.outcomes import EventResult
from ompbridge.contract.results import Decision
from ompbridge.contract.tools import ToolCall, ToolResult, call_fields
from ompbridge.engine import native_calls
from ompbridge.engine.session import Session
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.dialect import NativeCall, UnknownFiles
from ompbridge.harnesses.ports import EventContext, Host, OwnInstructions
from ompbridge.local import features, files
from ompbridge.local.text import join_lines
from ompbridge.runtime import protocol
from ompbridge.runtime.messages import Messages, remember
from ompbridge.runtime.protocol import Ask, EnvChannel, Method, Reply

# StopFailure's `error`, by what the provider's error text holds.
_API_ERRORS = {
    "rate_limit": r"\b429\b|rate.?limit",
    "overloaded": r"\b529\b|overloaded",
    "authentication_failed": r"\b40[13]\b|authenticat|api key",
    "billing_error": r"\b402\b|billing|credit",
    "invalid_request": r"\b4\d\d\b",
    "server_error": r"\b5\d\d\b",
}


class ExtensionHost(Host):
    """A host that can also be asked what only the adapter needs."""

    resident = True

    def ask(self, question: Ask, **params: Any) -> Any:
        """The extension's answer, or None where it has none."""

    def renew_prefilter(self, make: Callable[[], protocol.Prefilter | None]) -> None:
        """Replaces the extension's prefilter, where what is made differs from that."""


class WorkerEvent(NamedTuple):
    """What every request's method works on."""

    session: Session
    ctx: EventContext
    host: ExtensionHost


class Running(NamedTuple):
    """A call between its PreToolUse and its result."""

    native: NativeCall
    calls: list[ToolCall]
    context: str
    started: float
    is_rewritten: bool = False

    @property
    def needs_its_result(self) -> bool:
        """The extension knows neither the context nor, in every harness, the input that ran."""
        return bool(self.context) or self.is_rewritten


class WorkerTransport:
    def __init__(self, harness: Harness, sessions: Callable[[str, str], Session]) -> None:
        self.harness = harness
        self.dialect = harness.tool_map()
        self.sessions = sessions
        self.messages = Messages(self.dialect)
        self.running: dict[tuple[str, str], Running] = {}
        self.jobs: dict[str, ToolCall] = {}  # commands in the background
        self.models: dict[str, str] = {}  # that hooks chose, by the prompt of a subagent that has yet to start
        self.methods: dict[Method, Callable[[WorkerEvent, Any], Reply | None]] = {
            Method.EVENTS: lambda event, params: None,
            Method.START: self.start,
            Method.END: self.end,
            Method.OVERVIEW: self.overview,
            Method.INSTRUCTIONS: self.instructions,
            Method.PROMPT: self.prompt,
            Method.TOOL_CALL: self.tool_call,
            Method.PERMISSION: self.permission,
            Method.TOOL_RESULT: self.tool_result,
            Method.LATE_OUTPUT: self.late_output,
            Method.BATCH: self.batch,
            Method.STOP: self.stop,
            Method.INTERRUPT: self.interrupt,
            Method.NOTIFICATION: self.notification,
            Method.BEFORE_COMPACT: self.before_compact,
            Method.COMPACTED: self.compacted,
        }

    def handle(self, request: protocol.Request, host: ExtensionHost) -> Reply:
        session = self.sessions(request.session.id, request.session.project)
        ctx = session.named_agent(self._context(request.session, host))
        event = WorkerEvent(session, ctx, host)
        if request.method is Method.MESSAGES and isinstance(request.params, protocol.ToolBatch):
            for finished in request.params.calls:
                self._note_passed(event, finished)
        if request.recent:
            session.dispatcher.record(ctx, self.messages.translate(request.recent, ctx.cwd))
        if request.method is Method.MESSAGES:
            return Reply()
        if request.method is Method.PARTS:
            return Reply(parts=session.offer())
        reply = self.methods[request.method](event, request.params) or Reply()
        host.renew_prefilter(lambda: self._prefilter(event, request))
        return reply._replace(events=session.events(ctx))

    def _prefilter(self, event: WorkerEvent, request: protocol.Request) -> protocol.Prefilter | None:
        """Only the main agent's calls earn one. Any other request may have changed what it would say."""
        session, ctx, _ = event
        if request.method not in (Method.TOOL_CALL, Method.TOOL_RESULT) or ctx.agent or ctx.judging:
            return None
        sources = session.trigger_sources(ctx)
        if sources is None:
            return None
        is_awaited = any(running.needs_its_result for running in list(self.running.values()))
        after = None if is_awaited else session.triggers(ctx, "Bash", is_result=True)
        if after is None:
            return None
        after = after._replace(words=[*after.words, *([word] for word in self.dialect.notable_commands)])
        before = session.triggers(ctx, "Bash", is_result=False)
        shells = [name for name, shape in self.dialect.shapes.items() if shape.tool == "Bash"]
        named = request.session
        of_reads = [session.triggers(ctx, "Read", is_result) for is_result in (False, True)]
        reads = list(filter(None, of_reads)) if all(of_reads) else []
        return protocol.Prefilter(named.id, named.project, named.cwd, shells, before, after, sources, reads)

    def _context(self, session: protocol.SessionFacts, host: ExtensionHost) -> EventContext:
        return EventContext(
            host,
            session.cwd,
            agent=self.dialect.agent(*session.agent) if session.agent else None,
            model=session.model,
            window=session.window,
            permission_mode=session.permission,
            dialogs=session.dialogs,
            asks_itself=session.asks,
            judging=session.judging,
            screen=session.screen,
            history=lambda: Messages(self.dialect).translate(
                protocol.read_messages(host.ask(Ask.HISTORY)), session.cwd
            ),
        )

    def _native(self, call: protocol.Call, event: WorkerEvent) -> NativeCall:
        ctx = event.ctx
        caller = event.session.id, ctx.agent.id if ctx.agent else ""
        return self.dialect.as_called(NativeCall(call.tool, call.id, call.input, ctx.cwd, call.facts, caller=caller))

    def start(self, event: WorkerEvent, params: protocol.StartParams) -> None:
        event.session.open(event.ctx, params.source)
        if params.missing is not None:
            features.remember(self.harness.name, params.missing)

    def end(self, event: WorkerEvent, params: protocol.EndParams) -> None:
        event.session.close(event.ctx, params.reason, params.keep)

    def overview(self, event: WorkerEvent, params: None) -> None:
        event.session.overview(event.ctx)

    def instructions(self, event: WorkerEvent, params: OwnInstructions) -> Reply:
        return Reply(context=event.session.instructions.for_system_prompt(event.ctx, params))

    def prompt(self, event: WorkerEvent, params: protocol.PromptParams) -> Reply:
        session, ctx, _ = event
        if ctx.agent:
            context = session.dispatcher.fire(ctx, "SubagentStart", {}).text
            requested = session.wished_model(ctx) or None
            return Reply(context=context, model=self._take_model(params.text), wished_model=requested)
        typed = params.typed or self.dialect.typed_command(params.text)
        if typed.startswith("/") and typed.strip() != params.text.strip():
            outcome = session.prompt(
                ctx, typed.replace("/skill:", "/", 1).strip(), expanded=True, has_body=typed.startswith("/skill:")
            )
        else:
            outcome = session.prompt(ctx, params.text)
        if outcome.blocked:
            return Reply(block=outcome.reason)
        return Reply(context=outcome.text, wished_model=session.prompts.model or None)

    def _take_model(self, prompt: str) -> str | None:
        """The harness wraps a subagent's prompt in words of its own, and may give its first part elsewhere."""
        for asked in sorted(self.models, key=len, reverse=True):
            if asked.strip().rpartition("\n\n")[2] in prompt:
                return self.models.pop(asked, None)
        return None

    def tool_call(self, event: WorkerEvent, params: protocol.Call) -> Reply:
        session, ctx, host = event
        native = self._native(params, event)._replace(preview=lambda: host.ask(Ask.PREVIEW))
        if ctx.agent and native.name == self.dialect.report_tool:
            report = self.dialect.final_report(native)
            return Reply() if report is None else _stop_reply(session.stop(ctx, report))
        result = native_calls.pre_tool_use(session, ctx, self.dialect, native, prefixed=params.env is EnvChannel.INPUT)
        refusal = self._refusal(native, result) or self._vetoed_by_other_event(event, native)
        if refusal:
            return refusal
        for prompt, model in result.models.items():
            remember(self.models, prompt, model)
        reply = self._let_run(native, result, result.verdict.context)
        if not self.dialect.is_shell(native) or params.env is EnvChannel.INPUT:
            return reply
        if params.env is EnvChannel.PREFIX:
            return reply._replace(prefix=session.shell_prefix() or None)
        return reply._replace(env=session.shell_variables(ctx) or None)

    def permission(self, event: WorkerEvent, params: protocol.Call) -> Reply:
        session, ctx, host = event
        native = self._native(params, event)._replace(preview=lambda: host.ask(Ask.PREVIEW))
        result = native_calls.pre_tool_use(
            session, ctx, self.dialect, native, permit=True, prefixed=params.env is EnvChannel.INPUT
        )
        earlier = self.running.get((native.id, native.name))
        context = earlier.context if earlier else result.verdict.context
        return self._refusal(native, result) or self._let_run(native, result, context)

    def _refusal(self, native: NativeCall, result: native_calls.GateResult) -> Reply | None:
        if result.calls:
            remember(self.messages.calls, native.id, result.calls)
        if result.refusal is None:
            return None
        return Reply(block=result.refusal, halt=result.verdict.halt)

    def _vetoed_by_other_event(self, event: WorkerEvent, native: NativeCall) -> Reply | None:
        for name, fields in self.dialect.events(native):
            outcome = event.session.dispatcher.fire(event.ctx, name, fields)
            if outcome.blocked:
                return Reply(block=f"{name} hook feedback:\n{outcome.reason}", halt=outcome.halt)
        return None

    def _let_run(self, native: NativeCall, result: native_calls.GateResult, context: str) -> Reply:
        verdict = result.verdict
        as_run = native._replace(preview=None, detailed=result.is_detailed)
        running = Running(as_run, result.calls, context, time.monotonic(), result.is_rewritten)
        remember(self.running, (native.id, native.name), running)
        ask = verdict.reason if verdict.decision is Decision.ASK else None
        return Reply(input=result.input, allow=verdict.decision is Decision.ALLOW, ask=ask, halt=verdict.halt)

    def tool_result(self, event: WorkerEvent, params: protocol.FinishedCall) -> Reply | None:
        session, ctx, _ = event
        native = self._native(params.call, event)
        if ctx.agent and native.name == self.dialect.report_tool:
            return None
        running = self.running.pop((native.id, native.name), None)
        if running is None:  # the call passed the prefilter, or the worker was restarted during it
            try:
                running = Running(
                    native, native_calls.calls_of(session, ctx, self.dialect, native), "", time.monotonic()
                )
            except UnknownFiles:
                return None
        results = self._results(running, params)
        duration_ms = round((time.monotonic() - running.started) * 1000)
        feedback = native_calls.post_tool_use(session, ctx, self.dialect, results, params.result, duration_ms)
        return Reply(context=join_lines(feedback.context, running.context), output=feedback.output, halt=feedback.halt)

    def _note_passed(self, event: WorkerEvent, params: protocol.FinishedCall) -> None:
        """A result that the prefilter let through, for the transcript and journal."""
        native = self._native(params.call, event)
        running = self.running.get((native.id, native.name))
        if running and not running.needs_its_result:  # else it is a later call with the same id
            self.running.pop((native.id, native.name), None)
        else:
            running = Running(native, self.dialect.calls(native), "", time.monotonic())
        self._results(running, params)

    def _results(self, running: Running, params: protocol.FinishedCall) -> list[ToolResult]:
        results = self.dialect.results(running.native, running.calls, params.result)
        if results:
            remember(self.messages.results, running.native.id, results)
        for result in results:
            job = files.table_at(result.response).get("backgroundTaskId")
            if job:
                remember(self.jobs, str(job), result.call)
        return results

    def late_output(self, event: WorkerEvent, params: protocol.LateOutput) -> Reply:
        """A second PostToolUse for the call, since this output would otherwise pass no hook on its way to the model."""
        call = self.jobs.pop(params.job, None) or ToolCall("Bash", {"command": params.command}, params.job)
        feedback = event.session.finish(event.ctx, [tools.bash_result(call, params.text)], 0)
        return Reply(context=feedback.context, output=feedback.output)

    def batch(self, event: WorkerEvent, params: protocol.ToolBatch) -> Reply:
        listed = []
        for finished in params.calls:
            for call in self.messages.calls_of(self._native(finished.call, event)):
                listed.append({**call_fields(call), "tool_response": finished.result.text})
        outcome = event.session.dispatcher.fire(event.ctx, "PostToolBatch", {"tool_calls": listed})
        return Reply(context=outcome.text, halt=outcome.reason if outcome.blocked else outcome.halt)

    def stop(self, event: WorkerEvent, params: protocol.Stop) -> Reply | None:
        if params.error:
            fields = {
                "error": _error_kind(params.error),
                "error_details": params.error,
                "last_assistant_message": f"API Error: {params.error}",
            }
            event.session.dispatcher.fire(event.ctx, "StopFailure", fields)
            return None
        tasks = [_background_task(job) for job in params.jobs]
        return _stop_reply(event.session.stop(event.ctx, params.text, tasks))

    def interrupt(self, event: WorkerEvent, params: None) -> None:
        event.session.dispatcher.fire(event.ctx, "Interrupt", {"source": "user", "reason": "stop", "via": "client"})

    def notification(self, event: WorkerEvent, params: protocol.Notification) -> None:
        fields = {"message": params.message, "notification_type": params.type}
        event.session.dispatcher.fire(event.ctx, "Notification", fields)

    def before_compact(self, event: WorkerEvent, params: protocol.Compaction) -> Reply:
        outcome = event.session.before_compaction(
            event.ctx, params.trigger, params.instructions or None, can_skip=not params.unavoidable
        )
        return Reply(block=outcome.reason) if outcome.blocked else Reply(context=outcome.instructions)

    def compacted(self, event: WorkerEvent, params: protocol.Compaction) -> Reply:
        event.session.compacted(event.ctx, params.trigger, params.summary)
        return Reply(context="\n".join(event.session.dispatcher.take_queued_context(event.ctx)))


def _stop_reply(outcome: EventResult) -> Reply:
    return Reply(block=outcome.text) if outcome.blocked else Reply()


def _error_kind(error: str) -> str:
    for kind, pattern in _API_ERRORS.items():
        if re.search(pattern, error, re.IGNORECASE):
            return kind
    return "unknown"


def _background_task(job: protocol.Job) -> dict[str, str]:
    kind = "subagent" if job.type == "task" else "shell"
    return {"id": job.id, "type": kind, "status": "running", "description": job.label}

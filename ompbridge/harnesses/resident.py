"""The adapter behind `ompbridge serve`: one `on_` method for each request of the extensions in `templates/`."""

import json
import re
import time
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.tools import ToolCall, call_fields
from ompbridge.harnesses import gate, wire
from ompbridge.harnesses.dialect import Dialect, NativeCall, UnknownFiles
from ompbridge.harnesses.ports import Agent, Conversation, Conversations, Host, Moment
from ompbridge.local import features

_SKILL = re.compile(r'\[IMPORTANT: User invoked the "([^"]+)" skill|<skill name="([^"]+)"')
_ERRORS = {
    "rate_limit": r"\b429\b|rate.?limit",
    "overloaded": r"\b529\b|overloaded",
    "authentication_failed": r"\b40[13]\b|authenticat|api key",
    "billing_error": r"\b402\b|billing|credit",
    "invalid_request": r"\b4\d\d\b",
    "server_error": r"\b5\d\d\b",
}


class Running(NamedTuple):
    native: NativeCall
    calls: list[ToolCall]
    context: str
    started: float


def dialect_of(harness: str) -> Dialect:
    if harness == "omp":
        from ompbridge.harnesses.omp.tools import Omp

        return Omp()
    from ompbridge.harnesses.opencode import OpenCode
    from ompbridge.harnesses.pi import Pi

    return {"pi": Pi, "opencode": OpenCode}[harness]()


class Resident:
    def __init__(self, harness: str, conversations: Conversations) -> None:
        self.harness, self.dialect, self.conversations = harness, dialect_of(harness), conversations
        self.messages = wire.Messages(self.dialect)
        self.running: dict[tuple[str, str], Running] = {}

    def handle(self, method: str, session: Json, params: Json, host: Host) -> Json:
        agent, screen = session.get("agent"), session.get("screen")
        types = self.dialect.agent_types
        moment = Moment(
            host,
            session["cwd"],
            Agent(agent["id"], types.get(agent["type"], agent["type"]), agent["type"]) if agent else None,
            session.get("model") or "",
            session.get("window") or 0,
            session.get("permission") or "default",
            dialogs=bool(session.get("dialogs")),
            screen=(screen[0], screen[1]) if screen else None,
            history=lambda: wire.Messages(self.dialect).read(host.ask("history") or [], session["cwd"]),
        )
        conversation = self.conversations(session["id"], session["project"])
        if recent := params.get("recent"):
            conversation.record(moment, self.messages.read(recent, moment.cwd))
        reply: Json = getattr(self, f"on_{method}")(conversation, moment, params) or {}
        return reply if method == "messages" else {**reply, "events": conversation.events(moment)}

    def on_messages(self, conversation: Conversation, moment: Moment, params: Json) -> None:
        """`handle` has recorded them."""

    def on_start(self, conversation: Conversation, moment: Moment, params: Json) -> None:
        conversation.open(moment, params["source"])
        if "missing" in params:
            features.remember(self.harness, params["missing"])

    def on_end(self, conversation: Conversation, moment: Moment, params: Json) -> None:
        conversation.close(moment, params["reason"], params.get("keep", True))

    def on_overview(self, conversation: Conversation, moment: Moment, params: Json) -> None:
        conversation.overview(moment)

    def on_prompt(self, conversation: Conversation, moment: Moment, params: Json) -> Json:
        text, typed = params["text"], params.get("typed")
        if moment.agent:
            return {"context": conversation.fire(moment, "SubagentStart", {}).text}
        if not typed and (skill := _SKILL.match(text)):
            typed = (
                f"/skill:{skill[1] or skill[2]} {text.rpartition(chr(10) + 'User: ')[2] if 'User: ' in text else ''}"
            )
        expanded = bool(typed and typed.startswith("/") and typed.strip() != text.strip())
        outcome = conversation.prompt(
            moment, str(typed).replace("/skill:", "/", 1).strip() if expanded else text, expanded
        )
        return {"block": outcome.reason} if outcome.blocked else {"context": outcome.text}

    def on_tool_call(self, conversation: Conversation, moment: Moment, params: Json, permit: bool = False) -> Json:
        native = wire.native_call(params, moment.cwd, lambda: moment.host.ask("preview"))
        if native.name == "yield" and moment.agent:
            return self._yield(conversation, moment, native.input)
        passage = gate.admit(conversation, moment, self.dialect, native, permit)
        verdict = passage.verdict
        if passage.calls:
            wire.remember(self.messages.calls, native.id, passage.calls)
        if passage.refusal is not None:
            return {"block": passage.refusal, "halt": verdict.halt}
        for event, fields in () if permit else self.dialect.events(native):
            if (outcome := conversation.fire(moment, event, fields)).blocked:
                return {"block": f"{event} hook feedback:\n{outcome.reason}", "halt": outcome.halt}
        earlier = self.running.get((native.id, native.name))
        context = earlier.context if permit and earlier else verdict.context
        running = Running(native._replace(preview=None), passage.calls, context, time.monotonic())
        wire.remember(self.running, (native.id, native.name), running)
        return {"input": passage.input, "allow": verdict.decision == "allow", "halt": verdict.halt}

    def on_permission(self, conversation: Conversation, moment: Moment, params: Json) -> Json:
        return self.on_tool_call(conversation, moment, params, permit=True)

    def _yield(self, conversation: Conversation, moment: Moment, given: Json) -> Json:
        if isinstance(given.get("type"), list) and given["type"]:  # a partial report
            return {}
        report = given.get("data", given.get("result", given.get("error", "")))
        outcome = conversation.stop(
            moment, report if isinstance(report, str) else json.dumps(report, ensure_ascii=False)
        )
        return {"block": outcome.text} if outcome.blocked else {}

    def on_tool_result(self, conversation: Conversation, moment: Moment, params: Json) -> Json:
        native = wire.native_call(params, moment.cwd)
        if native.name == "yield" and moment.agent:
            return {}
        running = self.running.pop((native.id, native.name), None)
        if running is None:  # the worker was restarted during the call
            try:
                running = Running(native, self.dialect.calls(native), "", time.monotonic())
            except UnknownFiles:
                return {}
        results = self.dialect.results(running.native, running.calls, wire.native_result(params))
        if results:
            wire.remember(self.messages.results, native.id, results)
        feedback = conversation.finish(moment, results, round((time.monotonic() - running.started) * 1000))
        context = "\n".join(filter(None, (feedback.context, running.context)))
        return {"context": context, "output": feedback.output, "halt": feedback.halt}

    def on_batch(self, conversation: Conversation, moment: Moment, params: Json) -> Json:
        listed = [
            {**call_fields(call), "tool_response": each["text"]}
            for each in params["calls"]
            for call in self.messages.calls_of(wire.native_call(each, moment.cwd))
        ]
        outcome = conversation.fire(moment, "PostToolBatch", {"tool_calls": listed})
        return {"context": outcome.text, "halt": outcome.reason if outcome.blocked else outcome.halt}

    def on_stop(self, conversation: Conversation, moment: Moment, params: Json) -> Json:
        if error := params.get("error"):
            kind = next((name for name, pattern in _ERRORS.items() if re.search(pattern, error, re.I)), "unknown")
            fields = {"error": kind, "error_details": error, "last_assistant_message": f"API Error: {error}"}
            conversation.fire(moment, "StopFailure", fields)
            return {}
        tasks = [
            {"id": job["id"], "type": "subagent" if job["type"] == "task" else "shell", "status": "running"}
            | {"description": job.get("label", "")}
            for job in params.get("jobs") or ()
        ]
        outcome = conversation.stop(moment, wire.text_of(params.get("content")), tasks)
        return {"block": outcome.text} if outcome.blocked else {}

    def on_interrupt(self, conversation: Conversation, moment: Moment, params: Json) -> None:
        conversation.fire(moment, "Interrupt", {"source": "user", "reason": "stop", "via": "client"})

    def on_notification(self, conversation: Conversation, moment: Moment, params: Json) -> None:
        conversation.fire(moment, "Notification", {"message": params["message"], "notification_type": params["type"]})

    def on_before_compact(self, conversation: Conversation, moment: Moment, params: Json) -> Json:
        outcome = conversation.before_compaction(moment, params["trigger"], params.get("instructions") or None)
        return {"block": outcome.reason} if outcome.blocked else {"context": outcome.instructions}

    def on_compacted(self, conversation: Conversation, moment: Moment, params: Json) -> Json:
        conversation.compacted(moment, params["trigger"], params.get("summary") or "")
        return {"context": "\n".join(conversation.mail(moment))}

"""The rules that span several events of a conversation: what adapters call."""

import os
from collections.abc import Sequence

from ompbridge.contract import Json, tools
from ompbridge.contract.events import GUARD, STOP_BLOCK_CAP
from ompbridge.contract.outcomes import Outcome, denial, strongest
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.engine import notices
from ompbridge.engine.dispatch import Dispatcher
from ompbridge.engine.workspace import KEPT_DAYS, sessions_dir
from ompbridge.harnesses.ports import Feedback, Moment, Verdict
from ompbridge.local import files
from ompbridge.local.errors import Refusal, cause
from ompbridge.local.stamps import uuid
from ompbridge.local.text import brief, inert
from ompbridge.trust import guardrail
from ompbridge.trust.store import Mode

_NOBODY_TO_ASK = "This needs the user's confirmation, and there is no way to ask here. Ask the user how to go on."


class HookConversation(Dispatcher):
    def open(self, moment: Moment, source: str) -> None:
        self.quiet = moment.screen is not None
        roster = self.selector(moment).roster
        self.recorder.conversation("start", source)
        if self.quiet:
            if roster.record.mode is not Mode.NEVER and source != "clear":
                self._offer_approval(moment)
            self.quiet = False
            self.reload(moment)
        if self.selector(moment).events:
            self.workspace.make_current(moment)
        self.post(moment, self.fire(moment, "SessionStart", {"source": source}).context)
        files.prune(sessions_dir(), KEPT_DAYS)

    def _offer_approval(self, moment: Moment) -> None:
        try:
            notices.offer_approval(self.selector(moment).roster, moment)
        except (OSError, Refusal) as error:
            self.voice.say(moment, f"the answer could not be saved ({cause(error)}), so nothing was approved.", "error")

    def close(self, moment: Moment, reason: str, keep: bool = True) -> None:
        self.fire(moment, "SessionEnd", {"reason": reason})
        self.recorder.conversation("end", reason)
        for key in ("skills", "spent", "last_good", "mail", "announced", "standing", "told"):
            self.memory.update(key, lambda _: None)
        if not keep:
            self.workspace.discard()

    def overview(self, moment: Moment) -> None:
        self._offer_approval(moment)
        self.reload(moment)
        width = moment.screen[0] - 4 if moment.screen else 120
        self.voice.say(moment, notices.overview(self.selector(moment).roster, self.last_results, width), "info")

    def wants(self, moment: Moment, event: str, *names: str) -> bool:
        selector = self.selector(moment)
        held = event == GUARD and bool(selector.roster.held_guards())
        return held or bool(selector.matching(event, names, self.active(moment)))

    def events(self, moment: Moment) -> list[str]:
        selector = self.selector(moment)
        owned = {hook.handler.event for hook in selector.roster.scoped()} if self.active(moment) else set()
        return sorted(selector.events | owned)

    def shell_prefix(self) -> str:
        return self.workspace.shell_prefix()

    def prompt(self, moment: Moment, text: str, expanded: bool = False) -> Outcome:
        continuation = self.memory.update("continuation", lambda _: None)
        if continuation and continuation.strip() == text.strip():  # our own Stop feedback, not the user's prompt
            return Outcome(context=tuple(self.mail(moment)))
        self.memory.update("stops", lambda _: None)
        if self.selector(moment).events or self.active(moment):
            self.memory.update("prompt_id", lambda _: uuid())
        if (previous := self.memory.update("cwd", lambda _: moment.cwd)) not in (None, moment.cwd):
            self.fire(moment, "CwdChanged", {"old_cwd": previous, "new_cwd": moment.cwd})
        name, _, arguments = text[1:].partition(" ")
        events = [("UserPromptSubmit", {"prompt": text})]
        if expanded:
            command = {"expansion_type": "slash_command", "command_name": name, "command_args": arguments}
            events.append(("UserPromptExpansion", {**command, "prompt": text}))
        context: list[str] = []
        for event, fields in events:
            outcome = self.fire(moment, event, fields)
            if outcome.blocked:
                self.voice.say(moment, f"a hook blocked this prompt: {outcome.reason.strip()}")
            if outcome.blocked or outcome.halt is not None:
                return Outcome("deny", outcome.reason or outcome.halt or "Stopped by a hook.")
            context += outcome.context
        if expanded:
            self.activate(moment, name)
        return Outcome(context=(*self.mail(moment), *context))

    def gate(self, moment: Moment, calls: Sequence[ToolCall]) -> Verdict:
        outcomes: list[Outcome] = []
        for call in calls:
            outcome = self.fire(moment, GUARD, {}, call)
            final = call._replace(input=call.input if outcome.updated_input is None else outcome.updated_input)
            if not outcome.blocked and (concern := guardrail.concern(final, moment.cwd)):
                outcome = outcome._replace(decision="ask", reason=f"This call {concern}.")
            outcomes.append(outcome)
            if outcome.blocked:
                return _verdict(outcomes, denial(call.name, outcome.reason))
        # No harness can leave a call pending, so `defer` is put to the user as well.
        asks = [(call, each) for call, each in zip(calls, outcomes, strict=True) if each.decision in ("ask", "defer")]
        if not asks:
            return _verdict(outcomes)
        reason = "\n".join(dict.fromkeys(each.reason or "A hook asks for confirmation." for _, each in asks))
        if moment.asks_itself:
            return _verdict(outcomes, reason)._replace(decision="ask")
        if not moment.dialogs:
            self.voice.say(
                moment, f"{calls[0].name} was blocked, since there is no way to ask here: {brief(reason, 200)}"
            )
            return _verdict(outcomes, f"{reason}\n{_NOBODY_TO_ASK}")._replace(decision="deny")
        if self._confirm(moment, asks, reason):
            return _verdict(outcomes)._replace(decision="allow")
        return _verdict(outcomes, f"The user declined this call. {reason}")._replace(decision="deny")

    def _confirm(self, moment: Moment, asks: list[tuple[ToolCall, Outcome]], reason: str) -> bool:
        tool = asks[0][0].name
        fields = {"message": f"Claude needs your permission to use {tool}", "notification_type": "permission_prompt"}
        moment.host.detach(lambda _: self.fire(moment, "Notification", fields))
        shown = [outcome.updated_input or call.input for call, outcome in asks]
        subjects = [str(each.get("command") or each.get("file_path") or each.get("url") or each) for each in shown]
        message = inert(
            "\n".join([*(s if len(s) < 2000 else f"{s[:2000]}..." for s in subjects), "", reason]), keep="\n"
        )
        return moment.host.ask("confirm", title=f"ompbridge: allow this {inert(tool)} call?", message=message) is True

    def permit(self, moment: Moment, calls: Sequence[ToolCall]) -> Verdict:
        outcomes = [self.fire(moment, "PermissionRequest", {"permission_suggestions": []}, call) for call in calls]
        return _verdict(outcomes, next((each.reason for each in outcomes if each.blocked), ""))

    def finish(self, moment: Moment, results: Sequence[ToolResult], duration_ms: int) -> Feedback:
        self.memory.update("stops", lambda stops: dict.fromkeys(stops, 0) if stops else None)
        outcomes, outputs = [], []
        for result in results:
            if result.error is None:
                event, fields = "PostToolUse", {"tool_response": result.response}
            else:
                event, fields = "PostToolUseFailure", {"error": result.error, "is_interrupt": result.interrupted}
            outcomes.append(outcome := self.fire(moment, event, {**fields, "duration_ms": duration_ms}, result.call))
            if outcome.updated_output is not None:
                outputs.append(tools.output_text(result.call, outcome.updated_output))
                if outputs[-1] is None:
                    self.voice.say(
                        moment,
                        f"a hook's updatedToolOutput was dropped: it lacks the shape of a {result.call.name} response.",
                    )
            path = str(result.call.input.get("file_path"))
            if result.error is None and (
                result.call.name == "Skill" or (result.call.name == "Read" and path.endswith("/SKILL.md"))
            ):
                self.activate(moment, result.call.input.get("skill") or os.path.basename(os.path.dirname(path)))
        replaced = [output for output in outputs if output is not None]
        context = [*(text for outcome in outcomes for text in outcome.context), *self.mail(moment)]
        return Feedback("\n".join(context), "\n".join(replaced) if replaced else None, _halt(outcomes))

    def stop(self, moment: Moment, last_message: str, tasks: Sequence[Json] = ()) -> Outcome:
        agent = moment.agent.id if moment.agent else ""
        blocks = (self.memory.get("stops") or {}).get(agent)
        fields: Json = {"stop_hook_active": blocks is not None, "last_assistant_message": last_message}
        fields |= {"background_tasks": list(tasks), "session_crons": []}
        if moment.agent:
            fields["agent_transcript_path"] = self.workspace.transcript(moment.agent).path
        outcome = self.fire(moment, "SubagentStop" if moment.agent else "Stop", fields)
        goes_on = bool(outcome.context) and outcome.halt is None
        cap = {**os.environ, **self.selector(moment).roster.found.env}.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "")
        if goes_on and (blocks or 0) >= (int(cap) if cap.isdecimal() and int(cap) else STOP_BLOCK_CAP):
            self.voice.say(moment, f"a Stop hook blocked {(blocks or 0) + 1} times in a row, so the turn ends anyway.")
            goes_on = False
        counted = {agent: (blocks or 0) + 1} if goes_on else {}
        self.memory.update(
            "stops", lambda stops: {k: v for k, v in (stops or {}).items() if k != agent} | counted or None
        )
        if goes_on and not moment.agent:
            self.memory.update("continuation", lambda _: outcome.text)
        return outcome._replace(decision="deny") if goes_on else Outcome()

    def before_compaction(self, moment: Moment, trigger: str, instructions: str | None) -> Outcome:
        outcome = self.fire(moment, "PreCompact", {"trigger": trigger, "custom_instructions": instructions})
        if outcome.blocked:
            self.voice.say(moment, f"a hook cancelled the compaction: {outcome.reason.strip()}")
        return outcome

    def compacted(self, moment: Moment, trigger: str, summary: str) -> None:
        self.recorder.conversation("compact", trigger)
        if not moment.agent:
            self.post(moment, self.fire(moment, "SessionStart", {"source": "compact", "model": moment.model}).context)
        self.fire(moment, "PostCompact", {"trigger": trigger, "compact_summary": summary})


def _halt(outcomes: Sequence[Outcome]) -> str | None:
    return next((outcome.halt for outcome in outcomes if outcome.halt is not None), None)


def _verdict(outcomes: Sequence[Outcome], reason: str = "") -> Verdict:
    decision = strongest([outcome.decision for outcome in outcomes])
    if decision == "allow" and not all(outcome.decision for outcome in outcomes):
        decision = None  # allowing one file of an edit does not allow the others
    context = "\n".join(dict.fromkeys(outcome.text for outcome in outcomes if outcome.text))
    return Verdict(decision, reason, tuple(outcome.updated_input for outcome in outcomes), context, _halt(outcomes))

"""What the gate consults in a real session: its hooks, rules, agents and user."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ompbridge.contract.events import GUARD
from ompbridge.contract.outcomes import EventResult
from ompbridge.contract.permission_rules import Origin, read_rules
from ompbridge.contract.results import Decision
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import ToolCall, call_fields
from ompbridge.discovery.restrictions import SkillOverride, permission_flag, skill_override
from ompbridge.engine import ask_codes, questions, session_components
from ompbridge.engine.dispatch import Dispatcher
from ompbridge.engine.memory import Key
from ompbridge.engine.selection import Held, permissions_of
from ompbridge.harnesses.ports import EventContext
from ompbridge.journal.rows import Intervention, UserAnswer
from ompbridge.local.places import shorten
from ompbridge.local.text import brief
from ompbridge.trust import guardrail
from ompbridge.trust.store import TrustMode

if TYPE_CHECKING:  # loaded only where there are rules
    from ompbridge.contract.permissions import RuleMatch

_NOBODY_TO_ASK = "This needs the user's confirmation, and there is no way to ask here. Ask the user how to go on."
_DECLINED = "The user declined this call."
_HIDING = (SkillOverride.OFF, SkillOverride.USER_ONLY)
_DECISIONS = {
    UserAnswer.YES: Decision.ALLOW,
    UserAnswer.NO: Decision.DENY,
    UserAnswer.NOBODY: Decision.DENY,
    UserAnswer.HARNESS: Decision.ASK,
}


class SessionChecks:
    """For one request. `gate.CallChecks` says what each method is."""

    def __init__(self, dispatcher: Dispatcher, ctx: EventContext) -> None:
        self.dispatcher = dispatcher
        self.ctx = ctx
        self.answer: UserAnswer | None = None  # the user's, where they were asked

    def unavailable(self, call: ToolCall) -> str:
        dispatcher, ctx = self.dispatcher, self.ctx
        if ask_codes.voids_a_code(dispatcher, ctx, call):
            return "This call holds a code that only the user may give. Ask the user how to go on."
        agent = dispatcher.carried_agent(ctx)
        if agent and not session_components.may_call(agent, call, dispatcher.harness.spec.reads_by_shell):
            reason = f"The agent {agent.name} may not use {call.name} for this. Keep to the tools that it was given."
            dispatcher.log.intervened(ctx.host, Intervention.AGENT_LIMIT, call, Decision.DENY, reason)
            return reason
        skill = str(call.input.get("skill")) if call.name == "Skill" else ""
        if skill and ":" not in skill and skill_override(dispatcher.setup(ctx).found.layers, skill) in _HIDING:
            return f"Skill {skill} is disabled for model invocation in skillOverrides settings"
        return ""

    def rule_for(self, call: ToolCall) -> RuleMatch | None:
        permissions = self.dispatcher.selector(self.ctx).permissions
        match = permissions.judge(call, self.ctx.cwd) if permissions else None
        if match and match.rule.decision is Decision.DENY:
            return match
        return self._rule_of_a_skill(call) or match

    def _rule_of_a_skill(self, call: ToolCall) -> RuleMatch | None:
        """By the `disallowed-tools` of those in use."""
        dispatcher = self.dispatcher
        rules = []
        for file, listed in (dispatcher.memory.get(Key.DISALLOWED) or {}).items():
            rules += read_rules({Decision.DENY: listed}, Origin(Scope.USER, file, dispatcher.project.path))[0]
        permissions = permissions_of(dispatcher.setup(self.ctx), rules)
        match = permissions.judge(call, self.ctx.cwd) if permissions else None
        if match and match.rule.pattern is None:  # unlike a tool that the settings take away, it still exists
            return match._replace(message=f"Permission to use {call.name} has been denied.")
        return match

    def report_rule(self, call: ToolCall, match: RuleMatch) -> str:
        rule = match.rule
        self.dispatcher.report_rule(self.ctx, call, rule)
        file = shorten(rule.origin.file, self.dispatcher.project.path)
        return f"The {rule.decision} rule {rule.text} in {file} matches this call."

    def run_guards(self, call: ToolCall) -> EventResult:
        dispatcher, ctx = self.dispatcher, self.ctx
        fields = call_fields(call)
        chosen = dispatcher.select(ctx, GUARD, fields, call)
        is_declined = False
        if chosen.held and ctx.screen:
            is_declined = self._offer_changes(chosen.held) is False
            chosen = dispatcher.select(ctx, GUARD, fields, call)
        dispatcher.tell_of_skipped(ctx, chosen)
        outcome = EventResult() if is_declined else dispatcher.run_chosen(ctx, GUARD, fields, call, chosen)
        if outcome.blocked or not chosen.held:
            return outcome
        command, hook = chosen.held[0]
        guard = brief(command, 60)
        reason = f"The guard {guard} would run code that has changed or is not approved, so it did not check this call."
        decision = Decision.DENY if is_declined else Decision.ASK
        dispatcher.log.intervened(ctx.host, Intervention.CHANGED_GUARD, call, decision, reason, hook)
        return outcome._replace(decision=decision, reason=reason, ruled=f"{_DECLINED} {reason}" if is_declined else "")

    def _offer_changes(self, held: list[Held]) -> bool | None:
        """Whether the user approved what these guards have become. None where there was nothing new to ask about."""
        dispatcher, ctx = self.dispatcher, self.ctx
        with dispatcher.asking:
            current = dispatcher.checked_again(ctx)  # a call beside this one may have asked meanwhile
            changed = current.guards.awaiting([each.command for each in held])
            fresh = [subject for subject in changed if subject.item not in dispatcher.offered]
            if not (fresh and ctx.screen) or current.approvals.record.mode is TrustMode.NEVER:
                return None
            dispatcher.offered.update(subject.item for subject in fresh)
            question = partial(questions.offer_changes, current, fresh, ctx.host, ctx.screen)
            is_approved = dispatcher.saving_answer(ctx, question)
            dispatcher.checked_again(ctx)
            return is_approved

    def request_permission(self, call: ToolCall) -> EventResult:
        return self.dispatcher.fire(self.ctx, "PermissionRequest", {"permission_suggestions": []}, call)

    def evades_guards(self, call: ToolCall) -> str:
        dispatcher, ctx = self.dispatcher, self.ctx
        if call.name != "Bash" or not self._closes_typed_text():
            return ""
        from ompbridge.syntax import typed_input

        program = typed_input.reader_in(str(call.input.get("command", "")))
        if not program:
            return ""
        harness = dispatcher.harness
        cause = f"{harness.title} shows no hook what is typed into one"
        fix = f"To allow that, set interactive_shells = true under [harness.{harness.name}] in ompbridge's config.toml."
        dispatcher.notifier.say_once(ctx, f"the model may not start a bare shell or interpreter, since {cause}.\n{fix}")
        reason = (
            f"{brief(program, 40)} would run whatever is typed into it, and the user's guards cannot check that. "
            "Send each command as a call of its own, or pass the code in this call (as an argument, a file or a "
            "heredoc). If it is to read nothing, add </dev/null."
        )
        dispatcher.log.intervened(ctx.host, Intervention.TYPED_TEXT, call, Decision.DENY, reason)
        return reason

    def _closes_typed_text(self) -> bool:
        dispatcher, ctx = self.dispatcher, self.ctx
        agent = dispatcher.carried_agent(ctx)
        is_limited = bool(dispatcher.memory.get(Key.DISALLOWED) or (agent and not agent.limit.is_open))
        return dispatcher.selector(ctx).closes_typed_text(dispatcher.active(ctx), is_limited)

    def guardrail(self, call: ToolCall) -> str:
        concern = guardrail.concern(call, self.ctx.cwd)
        if not concern:
            return ""
        reason = f"This call {concern}."
        self.dispatcher.log.intervened(self.ctx.host, Intervention.GUARDRAIL, call, Decision.ASK, reason)
        return reason

    def is_granted(self, call: ToolCall) -> bool:
        rules = self.dispatcher.memory.get(Key.GRANTED)
        if not rules:
            return False
        from ompbridge.contract.tool_limits import grants

        path = call.input.get("file_path")
        resolved = {**call.input, "file_path": os.path.realpath(str(path).replace("\0", ""))} if path else call.input
        return grants(rules, call._replace(input=resolved), self.dispatcher.project.path)

    def ask(self, asked: Sequence[tuple[ToolCall, EventResult]]) -> tuple[Decision, str]:
        self.answer, reason = self._ask(asked)
        return _DECISIONS[self.answer], reason

    def _ask(self, asked: Sequence[tuple[ToolCall, EventResult]]) -> tuple[UserAnswer, str]:
        dispatcher, ctx = self.dispatcher, self.ctx
        tool = asked[0][0].name
        reasons = dict.fromkeys(outcome.reason or "A hook asks for confirmation." for _, outcome in asked)
        reason = "\n".join(reasons)
        never_asks = permission_flag(dispatcher.setup(ctx).found.layers, "denyInsteadOfPrompting")
        if ctx.asks_itself and not never_asks:
            return UserAnswer.HARNESS, reason
        inputs = [outcome.updated_input or call.input for call, outcome in asked]
        if dispatcher.harness.spec.asks_by_code and not (never_asks or ctx.dialogs):
            calls = [call._replace(input=given) for (call, _), given in zip(asked, inputs, strict=True)]
            if ask_codes.use_confirmation(dispatcher, ctx, calls):
                return UserAnswer.YES, ""
            ask_codes.offer(dispatcher, ctx, calls, reason)
            return UserAnswer.NOBODY, f"{asked[0][1].ruled or reason}\n{ask_codes.FOR_THE_MODEL}"
        if never_asks or not ctx.dialogs:
            why = "denyInsteadOfPrompting is set" if never_asks else "there is no way to ask here"
            dispatcher.notifier.say(ctx, f"{tool} was blocked, since {why}: {brief(reason, 200)}")
            return UserAnswer.NOBODY, asked[0][1].ruled or f"{reason}\n{_NOBODY_TO_ASK}"
        fields = {"message": f"Claude needs your permission to use {tool}", "notification_type": "permission_prompt"}
        ctx.host.detach(lambda _: dispatcher.fire(ctx, "Notification", fields))
        if questions.confirm_call(ctx.host, tool, inputs, reason):
            return UserAnswer.YES, ""
        return UserAnswer.NO, f"{_DECLINED} {reason}"

"""The one gate for a tool call: hooks, then permission rules, then the guardrail."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from ompbridge.contract.events import GUARD
from ompbridge.contract.outcomes import Outcome, denial, first_given, strongest
from ompbridge.contract.permission_rules import Origin, read_rules
from ompbridge.contract.results import Decision
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import FILE_WRITERS, ToolCall, call_fields
from ompbridge.discovery.restrictions import SkillOverride, permission_flag, skill_override
from ompbridge.engine import carrying, questions
from ompbridge.engine.dispatch import Dispatcher
from ompbridge.engine.memory import Key
from ompbridge.engine.runlog import ASKING
from ompbridge.engine.selection import Held, permissions_of
from ompbridge.harnesses.ports import EventContext, Verdict
from ompbridge.journal.rows import Answer, Intervention
from ompbridge.local.places import shorten
from ompbridge.local.text import brief, join_lines
from ompbridge.trust import guardrail
from ompbridge.trust.store import Mode

if TYPE_CHECKING:  # loaded only where there are rules
    from ompbridge.contract.parts import Agent
    from ompbridge.contract.permissions import Ruling

_NOBODY_TO_ASK = "This needs the user's confirmation, and there is no way to ask here. Ask the user how to go on."
_DECLINED = "The user declined this call."
_MENTION = re.compile(r"""(?<!\S)@(?:"([^"]+)"|((?:\\ |\S)+))|<file name="([^"]+)">""")
_MAX_MENTIONS = 1000
_HIDING = (SkillOverride.OFF, SkillOverride.USER_ONLY)
_DECISIONS = {
    Answer.YES: Decision.ALLOW,
    Answer.NO: Decision.DENY,
    Answer.NOBODY: Decision.DENY,
    Answer.HARNESS: Decision.ASK,
}


class Gatekeeper(Dispatcher):
    def gate(self, ctx: EventContext, calls: Sequence[ToolCall]) -> Verdict:
        answer = None
        self.log.await_answer(ctx.host)
        try:
            outcomes = []
            for call in calls:
                outcome = self.check_call(ctx, call)
                outcomes.append(outcome)
                if outcome.blocked:
                    return verdict(outcomes, outcome.ruled or denial(call.name, outcome.reason))
            asked = [pair for pair in zip(calls, outcomes, strict=True) if pair[1].decision in ASKING]
            if not asked:
                return verdict(outcomes)
            answer, reason = self._ask(ctx, asked)
            return verdict(outcomes, reason)._replace(decision=_DECISIONS[answer])
        finally:
            self.log.answered(ctx.host, answer)

    def check_call(self, ctx: EventContext, call: ToolCall) -> Outcome:
        """Rules and the guardrail judge the call as the hooks have left it."""
        agent = self.carried_agent(ctx)
        if agent and not carrying.may_call(agent, call, self.harness.description.reads_by_shell):
            reason = f"The agent {agent.name} may not use {call.name} for this. Keep to the tools that it was given."
            self.log.intervened(ctx.host, Intervention.AGENT_LIMIT, call, Decision.DENY, reason)
            return Outcome(Decision.DENY, reason, ruled=reason)
        skill = str(call.input.get("skill")) if call.name == "Skill" else ""
        if skill and skill_override(self.setup(ctx).found.layers, skill) in _HIDING and ":" not in skill:
            reason = f"Skill {skill} is disabled for model invocation in skillOverrides settings"
            return Outcome(Decision.DENY, reason, ruled=reason)  # the harness has found it by itself

        ruling = self._ruling(ctx, call)
        if ruling and ruling.is_early:
            return self._ruled(ctx, call, ruling, Outcome())
        outcome = self._run_guards(ctx, call)
        if outcome.blocked:
            return outcome
        if outcome.updated_input is not None:
            call = call._replace(input=outcome.updated_input)
            ruling = self._ruling(ctx, call)
        if ruling:
            outcome = self._ruled(ctx, call, ruling, outcome)
        call = call._replace(input=outcome.updated_input or call.input)
        reader = "" if outcome.blocked else self._reader_of_typed_text(ctx, call)
        if reader:
            return self._refuse_typed_text(ctx, call, reader)
        concern = "" if outcome.blocked else guardrail.concern(call, ctx.cwd)
        if not concern:
            return outcome
        reason = f"This call {concern}."
        self.log.intervened(ctx.host, Intervention.GUARDRAIL, call, Decision.ASK, reason)
        return outcome._replace(decision=Decision.ASK, reason=reason)

    def _reader_of_typed_text(self, ctx: EventContext, call: ToolCall) -> str:
        if call.name != "Bash" or not self.selector(ctx).closes_typed_text(
            self.active(ctx), self._limits_commands(ctx)
        ):
            return ""
        from ompbridge.syntax import typed_input

        return typed_input.reader_in(str(call.input.get("command", "")))

    def _limits_commands(self, ctx: EventContext) -> bool:
        """Whether a skill or an agent does, apart from hooks and rules."""
        agent = self.carried_agent(ctx)
        return bool(self.memory.get(Key.DISALLOWED) or (agent and not agent.limit.is_open))

    def _refuse_typed_text(self, ctx: EventContext, call: ToolCall, program: str) -> Outcome:
        title, name = self.harness.title, self.harness.name
        self.notifier.say_once(
            ctx,
            f"the model may not start a bare shell or interpreter, since {title} shows no hook what is typed into one."
            f"\nTo allow that, set interactive_shells = true under [harness.{name}] in ompbridge's config.toml.",
        )
        reason = (
            f"{brief(program, 40)} would run whatever is typed into it, and the user's guards cannot check that. "
            "Send each command as a call of its own, or pass the code in this call (as an argument, a file or a "
            "heredoc). If it is to read nothing, add </dev/null."
        )
        self.log.intervened(ctx.host, Intervention.TYPED_TEXT, call, Decision.DENY, reason)
        return Outcome(Decision.DENY, reason, ruled=reason)

    def _run_guards(self, ctx: EventContext, call: ToolCall) -> Outcome:
        fields = call_fields(call)
        chosen = self.select(ctx, GUARD, fields, call)
        is_declined = False
        if chosen.held and ctx.screen:
            is_declined = self._offer_changes(ctx, chosen.held) is False
            chosen = self.select(ctx, GUARD, fields, call)
        self.tell_of_skipped(ctx, chosen)
        outcome = Outcome() if is_declined else self.run_chosen(ctx, GUARD, fields, call, chosen)
        if outcome.blocked or not chosen.held:
            return outcome
        command, hook = chosen.held[0]
        guard = brief(command, 60)
        reason = f"The guard {guard} would run code that has changed or is not approved, so it did not check this call."
        decision = Decision.DENY if is_declined else Decision.ASK
        self.log.intervened(ctx.host, Intervention.CHANGED_GUARD, call, decision, reason, hook)
        return outcome._replace(decision=decision, reason=reason, ruled=f"{_DECLINED} {reason}" if is_declined else "")

    def _offer_changes(self, ctx: EventContext, held: list[Held]) -> bool | None:
        """Whether the user approved what these guards have become. None where there was nothing new to ask about."""
        with self.asking:
            current = self.checked_again(ctx)  # a call beside this one may have asked meanwhile
            changed = current.guards.awaiting([each.command for each in held])
            fresh = [subject for subject in changed if subject.item not in self.offered]
            if not (fresh and ctx.screen) or current.approvals.record.mode is Mode.NEVER:
                return None
            self.offered.update(subject.item for subject in fresh)
            is_approved = self.saving_answer(
                ctx, partial(questions.offer_changes, current, fresh, ctx.host, ctx.screen)
            )
            self.checked_again(ctx)
            return is_approved

    def carried_agent(self, ctx: EventContext) -> Agent | None:
        """The one that makes this call. Once seen, it keeps its limits even if its plugin is removed."""
        carried = self.carried(ctx) if ctx.agent and not ctx.judging else None
        if carried is None or ctx.agent is None:
            return None
        name = ctx.agent.alias or ctx.agent.type
        if name not in self.agents:
            self.agents[name] = carrying.agent_named(carried, name)
        return self.agents[name]

    def _ruling(self, ctx: EventContext, call: ToolCall) -> Ruling | None:
        permissions = self.selector(ctx).permissions
        ruling = permissions.judge(call, ctx.cwd) if permissions else None
        if ruling and ruling.rule.decision is Decision.DENY:
            return ruling
        return self._ruling_of_skills(ctx, call) or ruling

    def _ruling_of_skills(self, ctx: EventContext, call: ToolCall) -> Ruling | None:
        """By the `disallowed-tools` of those in use."""
        rules = []
        for file, listed in (self.memory.get(Key.DISALLOWED) or {}).items():
            rules += read_rules({Decision.DENY: listed}, Origin(Scope.USER, file, self.project.path))[0]
        permissions = permissions_of(self.setup(ctx), rules)
        ruling = permissions.judge(call, ctx.cwd) if permissions else None
        if ruling and ruling.rule.pattern is None:  # unlike a tool that the settings take away, it still exists
            return ruling._replace(message=f"Permission to use {call.name} has been denied.")
        return ruling

    def guards_files(self, ctx: EventContext) -> bool:
        """Whether anything could object to a change of some file."""
        selector = self.selector(ctx)
        agent = self.carried_agent(ctx)
        if self.memory.get(Key.DISALLOWED) or (agent and not all(map(agent.limit.permits, FILE_WRITERS))):
            return True
        if selector.permissions and selector.permissions.concerns_edits:
            return True
        return bool(selector.setup.guards.held() or selector.matching(GUARD, FILE_WRITERS, self.active(ctx)))

    def _ruled(
        self, ctx: EventContext, call: ToolCall, ruling: Ruling, hooks: Outcome, may_request: bool = True
    ) -> Outcome:
        rule = ruling.rule
        self.report_ruling(ctx, call, ruling)
        reason = (
            f"The {rule.decision} rule {rule.text} in {shorten(rule.origin.file, self.project.path)} matches this call."
        )
        outcome = hooks._replace(decision=rule.decision, reason=reason, ruled=ruling.message)
        if rule.decision is Decision.DENY or not may_request or hooks.decision in ASKING:
            return outcome
        answer = self._request_permission(ctx, call)
        if answer.decision is None:
            return outcome
        given = first_given([answer.updated_input, hooks.updated_input])
        return answer._replace(context=hooks.context, updated_input=given, halt=first_given([answer.halt, hooks.halt]))

    def _request_permission(self, ctx: EventContext, call: ToolCall) -> Outcome:
        """PermissionRequest. An input that a hook has changed is judged again."""
        answer = self.fire(ctx, "PermissionRequest", {"permission_suggestions": []}, call)
        if answer.blocked:
            return answer._replace(ruled=answer.reason)
        if answer.updated_input in (None, call.input):
            return answer
        call = call._replace(input=answer.updated_input or {})
        ruling = self._ruling(ctx, call)
        return self._ruled(ctx, call, ruling, answer, may_request=False) if ruling else answer

    def report_ruling(self, ctx: EventContext, call: ToolCall, ruling: Ruling) -> None:
        self.log.rule_decided(ctx.host, ruling.rule, call)

    def _ask(self, ctx: EventContext, asked: list[tuple[ToolCall, Outcome]]) -> tuple[Answer, str]:
        tool = asked[0][0].name
        reasons = dict.fromkeys(outcome.reason or "A hook asks for confirmation." for _, outcome in asked)
        reason = "\n".join(reasons)
        never_asks = permission_flag(self.setup(ctx).found.layers, "denyInsteadOfPrompting")
        if ctx.asks_itself and not never_asks:
            return Answer.HARNESS, reason
        if never_asks or not ctx.dialogs:
            why = "denyInsteadOfPrompting is set" if never_asks else "there is no way to ask here"
            self.notifier.say(ctx, f"{tool} was blocked, since {why}: {brief(reason, 200)}")
            return Answer.NOBODY, asked[0][1].ruled or f"{reason}\n{_NOBODY_TO_ASK}"
        fields = {"message": f"Claude needs your permission to use {tool}", "notification_type": "permission_prompt"}
        ctx.host.detach(lambda _: self.fire(ctx, "Notification", fields))
        inputs = [outcome.updated_input or call.input for call, outcome in asked]
        if questions.confirm_call(ctx.host, tool, inputs, reason):
            return Answer.YES, ""
        return Answer.NO, f"{_DECLINED} {reason}"

    def permit(self, ctx: EventContext, calls: Sequence[ToolCall]) -> Verdict:
        outcomes = [self._request_permission(ctx, call) for call in calls]
        # The harness is about to ask, and would ask about the original of an input that an ask rule now matches.
        outcomes = [Outcome() if outcome.decision is Decision.ASK else outcome for outcome in outcomes]
        reasons = [outcome.ruled for outcome in outcomes if outcome.blocked]
        return verdict(outcomes, reasons[0] if reasons else "")

    def hides_files(self, ctx: EventContext) -> bool:
        permissions = self.selector(ctx).permissions
        return bool(permissions and permissions.hides_files)

    def hides(self, ctx: EventContext, path: str) -> bool:
        permissions = self.selector(ctx).permissions
        return bool(permissions and permissions.hides(path, ctx.cwd))

    def hidden_mention(self, ctx: EventContext, prompt: str) -> str | None:
        """A file that the harness would attach to this prompt, against a Read rule."""
        for found in islice(_MENTION.finditer(prompt), _MAX_MENTIONS) if self.hides_files(ctx) else ():
            name = next(filter(None, found.groups())).replace("\\ ", " ")
            for spelling in (name, re.split("[#:]", name)[0], name.rstrip(".,;:!?)")):
                path = os.path.normpath(os.path.join(ctx.cwd, os.path.expanduser(spelling.replace("\0", ""))))
                if os.path.lexists(path) and self.hides(ctx, path):
                    return spelling
        return None


def verdict(outcomes: Sequence[Outcome], reason: str = "") -> Verdict:
    decisions = [outcome.decision for outcome in outcomes]
    decision = strongest(decisions)
    if decision is Decision.ALLOW and None in decisions:
        decision = None  # allowing one file of an edit does not allow the others
    context = join_lines(*dict.fromkeys(outcome.text for outcome in outcomes))
    halt = first_given(outcome.halt for outcome in outcomes)
    return Verdict(decision, reason, tuple(outcome.updated_input for outcome in outcomes), context, halt)

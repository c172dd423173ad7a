"""The order in which a tool call is judged: hooks, then permission rules, then the guardrail. It does no I/O itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from ompbridge.contract.outcomes import EventResult, denial, first_given, strongest
from ompbridge.contract.results import Decision
from ompbridge.contract.tools import ToolCall
from ompbridge.engine.runlog import ASKING
from ompbridge.harnesses.ports import ToolDecision
from ompbridge.local.text import join_lines

if TYPE_CHECKING:  # loaded only where there are rules
    from ompbridge.contract.permissions import RuleMatch


class CallChecks(Protocol):
    """What is consulted about the calls of one request."""

    def unavailable(self, call: ToolCall) -> str:
        """Why its caller does not have this tool at all, or nothing."""

    def rule_for(self, call: ToolCall) -> RuleMatch | None: ...

    def report_rule(self, call: ToolCall, match: RuleMatch) -> str:
        """Notes that the rule has decided, and returns the reason for the user."""

    def run_guards(self, call: ToolCall) -> EventResult:
        """The PreToolUse hooks."""

    def request_permission(self, call: ToolCall) -> EventResult:
        """The PermissionRequest hooks."""

    def evades_guards(self, call: ToolCall) -> str:
        """Why the call would open a way around the guards, or nothing."""

    def guardrail(self, call: ToolCall) -> str:
        """Why the user has to confirm the call for ompbridge's own sake, or nothing."""

    def is_granted(self, call: ToolCall) -> bool:
        """Whether a skill or command in use spares it the harness's own question."""

    def ask(self, asked: Sequence[tuple[ToolCall, EventResult]]) -> tuple[Decision, str]:
        """Puts the calls to the user. Returns the decision, and the reason for a refusal."""


def decide(checks: CallChecks, calls: Sequence[ToolCall]) -> ToolDecision:
    """For one call of the harness, which may be several of Claude Code's. One denial blocks them all."""
    outcomes = []
    for call in calls:
        outcome = check_call(checks, call)
        outcomes.append(outcome)
        if outcome.blocked:
            return _combined(outcomes, outcome.ruled or denial(call.name, outcome.reason))
    asked = [(call, outcome) for call, outcome in zip(calls, outcomes, strict=True) if outcome.decision in ASKING]
    if not asked:
        return _combined(outcomes)
    decision, reason = checks.ask(asked)
    return _combined(outcomes, reason)._replace(decision=decision)


def check_call(checks: CallChecks, call: ToolCall) -> EventResult:
    """Rules and the guardrail judge the call as the hooks have left it."""
    unavailable = checks.unavailable(call)
    if unavailable:
        return EventResult(Decision.DENY, unavailable, ruled=unavailable)
    match = checks.rule_for(call)
    if match and match.is_early:
        return _by_rule(checks, call, match, EventResult())

    outcome = checks.run_guards(call)
    if outcome.blocked:
        return outcome
    if outcome.updated_input is not None:
        call = call._replace(input=outcome.updated_input)
        match = checks.rule_for(call)
    if match:
        outcome = _by_rule(checks, call, match, outcome)
    if outcome.blocked:
        return outcome

    call = call._replace(input=outcome.updated_input or call.input)
    evasion = checks.evades_guards(call)
    if evasion:
        return EventResult(Decision.DENY, evasion, ruled=evasion)
    concern = checks.guardrail(call)
    if concern:
        return outcome._replace(decision=Decision.ASK, reason=concern)
    is_granted = outcome.decision is None and checks.is_granted(call)
    return outcome._replace(decision=Decision.ALLOW) if is_granted else outcome


def permit(checks: CallChecks, calls: Sequence[ToolCall]) -> ToolDecision:
    """For a harness that is about to ask its user by itself."""
    outcomes = [_or_granted(checks, call, _permission(checks, call)) for call in calls]
    # It would ask about the original of an input that an ask rule now matches.
    outcomes = [EventResult() if outcome.decision is Decision.ASK else outcome for outcome in outcomes]
    reasons = [outcome.ruled for outcome in outcomes if outcome.blocked]
    return _combined(outcomes, reasons[0] if reasons else "")


def _or_granted(checks: CallChecks, call: ToolCall, answer: EventResult) -> EventResult:
    is_granted = answer.decision is None and checks.is_granted(call) and checks.rule_for(call) is None
    return answer._replace(decision=Decision.ALLOW) if is_granted else answer


def _by_rule(
    checks: CallChecks, call: ToolCall, match: RuleMatch, hooks: EventResult, may_request: bool = True
) -> EventResult:
    decision = match.rule.decision
    outcome = hooks._replace(decision=decision, reason=checks.report_rule(call, match), ruled=match.message)
    if decision is Decision.DENY or not may_request or hooks.decision in ASKING:
        return outcome
    answer = _permission(checks, call)
    if answer.decision is None:
        return outcome
    given = first_given([answer.updated_input, hooks.updated_input])
    return answer._replace(context=hooks.context, updated_input=given, halt=first_given([answer.halt, hooks.halt]))


def _permission(checks: CallChecks, call: ToolCall) -> EventResult:
    """An input that a PermissionRequest hook has changed is judged again."""
    answer = checks.request_permission(call)
    if answer.blocked:
        return answer._replace(ruled=answer.reason)
    if answer.updated_input in (None, call.input):
        return answer
    call = call._replace(input=answer.updated_input or {})
    match = checks.rule_for(call)
    return _by_rule(checks, call, match, answer, may_request=False) if match else answer


def _combined(outcomes: Sequence[EventResult], reason: str = "") -> ToolDecision:
    decisions = [outcome.decision for outcome in outcomes]
    decision = strongest(decisions)
    if decision is Decision.ALLOW and None in decisions:
        decision = None  # allowing one file of an edit does not allow the others
    context = join_lines(*dict.fromkeys(outcome.text for outcome in outcomes))
    halt = first_given(outcome.halt for outcome in outcomes)
    return ToolDecision(decision, reason, tuple(outcome.updated_input for outcome in outcomes), context, halt)

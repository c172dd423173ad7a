"""The order of hooks, rules and the guardrail, with no process."""

from types import SimpleNamespace

import pytest

from ompbridge.contract.outcomes import EventResult
from ompbridge.contract.results import Decision
from ompbridge.contract.tools import ToolCall
from ompbridge.engine import gate

ALLOW, ASK, DENY = Decision.ALLOW, Decision.ASK, Decision.DENY


class Checks:
    """Each table is by the call's command. `asked` and `hooked` note what was put to the user and to the hooks."""

    def __init__(self, answer=ALLOW, early=False, **tables):
        self.tables, self.answer, self.early = tables, answer, early
        self.asked, self.hooked = [], []

    def _look_up(self, table, call, default):
        return self.tables.get(table, {}).get(call.input["command"], default)

    def unavailable(self, call):
        return self._look_up("withheld", call, "")

    def rule_for(self, call):
        decision = self._look_up("rules", call, None)
        return decision and SimpleNamespace(
            rule=SimpleNamespace(decision=decision), is_early=self.early, message="RULE"
        )

    def report_rule(self, call, match):
        return "RULE"

    def run_guards(self, call):
        self.hooked.append(call.input["command"])
        return self._look_up("hooks", call, EventResult())

    def request_permission(self, call):
        return self._look_up("permission_hooks", call, EventResult())

    def evades_guards(self, call):
        return self._look_up("evasions", call, "")

    def guardrail(self, call):
        return self._look_up("concerns", call, "")

    def is_granted(self, call):
        return self._look_up("granted", call, False)

    def ask(self, asked):
        self.asked += [call.input["command"] for call, _ in asked]
        return self.answer, "" if self.answer is ALLOW else "DECLINED"


def calls(*commands):
    return [ToolCall("Bash", {"command": command}) for command in commands]


def rewrite(command, decision=None):
    return EventResult(decision, updated_input={"command": command})


CASES = {
    "nothing applies": ({}, None, []),
    "a hook allows": ({"hooks": {"a": EventResult(ALLOW)}}, ALLOW, []),
    "a hook denies": ({"hooks": {"a": EventResult(DENY, "NO")}}, DENY, []),
    "a hook asks": ({"hooks": {"a": EventResult(ASK)}}, ALLOW, ["a"]),
    "the user declines": ({"hooks": {"a": EventResult(ASK)}, "answer": DENY}, DENY, ["a"]),
    "a deny rule beats an allowing hook": ({"hooks": {"a": EventResult(ALLOW)}, "rules": {"a": DENY}}, DENY, []),
    "an ask rule beats an allowing hook": ({"hooks": {"a": EventResult(ALLOW)}, "rules": {"a": ASK}}, ALLOW, ["a"]),
    "a rewrite into a denied command": ({"hooks": {"a": rewrite("b", ALLOW)}, "rules": {"b": DENY}}, DENY, []),
    "a rewrite into a command to ask about": ({"hooks": {"a": rewrite("b")}, "rules": {"b": ASK}}, ALLOW, ["a"]),
    "a rewrite out of a denied command": ({"hooks": {"a": rewrite("b")}, "rules": {"a": DENY}}, None, []),
    "a rewrite into a way around the guards": ({"hooks": {"a": rewrite("b")}, "evasions": {"b": "NO"}}, DENY, []),
    "a rewrite that the guardrail minds": ({"hooks": {"a": rewrite("b", ALLOW)}, "concerns": {"b": "?"}}, ALLOW, ["a"]),
    "a permission hook answers an ask rule": (
        {"rules": {"a": ASK}, "permission_hooks": {"a": EventResult(ALLOW)}},
        ALLOW,
        [],
    ),
    "a permission hook rewrites into a denied command": (
        {"rules": {"a": ASK, "b": DENY}, "permission_hooks": {"a": rewrite("b", ALLOW)}},
        DENY,
        [],
    ),
    "a permission hook cannot answer the guardrail": (
        {"rules": {"a": ASK}, "permission_hooks": {"a": EventResult(ALLOW)}, "concerns": {"a": "?"}},
        ALLOW,
        ["a"],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_one_call(case):
    tables, decision, asked = CASES[case]
    checks = Checks(**tables)
    assert gate.decide(checks, calls("a")).decision is decision
    assert checks.asked == asked


@pytest.mark.parametrize("tables", [{"withheld": {"a": "NO"}}, {"rules": {"a": DENY}, "early": True}])
def test_no_hook_sees_a_call_of_a_tool_that_is_withheld(tables):
    checks = Checks(**tables)
    assert gate.decide(checks, calls("a")).decision is DENY
    assert checks.hooked == []


@pytest.mark.parametrize(
    ("first", "second", "whole"),
    [(ALLOW, None, None), (None, ALLOW, None), (ALLOW, ALLOW, ALLOW), (ALLOW, DENY, DENY), (DENY, ALLOW, DENY)],
)
def test_an_edit_of_two_files_is_allowed_only_if_both_are(first, second, whole):
    outcomes = {"a": EventResult(first), "b": EventResult(second)}
    assert gate.decide(Checks(hooks=outcomes), calls("a", "b")).decision is whole
    assert gate.permit(Checks(permission_hooks=outcomes), calls("a", "b")).decision is whole


def test_nobody_is_asked_about_one_file_of_an_edit_that_is_denied_for_another():
    checks = Checks(rules={"a": ASK, "b": DENY})
    assert gate.decide(checks, calls("a", "b")).reason == "RULE"
    assert checks.asked == []


@pytest.mark.parametrize(
    ("tables", "decision"),
    [({}, ALLOW), ({"rules": {"a": DENY}}, DENY), ({"rules": {"a": ASK}}, DENY), ({"concerns": {"a": "x"}}, DENY)],
)
def test_a_skill_s_grant_outranks_nothing(tables, decision):
    checks = Checks(answer=DENY, granted={"a": True}, **tables)
    assert gate.decide(checks, calls("a")).decision is decision


def test_a_grant_does_not_answer_the_harness_s_question_about_an_ask_rule():
    assert gate.permit(Checks(granted={"a": True}), calls("a")).decision is ALLOW
    assert gate.permit(Checks(granted={"a": True}, rules={"a": ASK}), calls("a")).decision is None

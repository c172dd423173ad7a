import json
import random

import pytest

from ompbridge.contract.events import EVENTS, Block
from ompbridge.contract.handlers import Handler, read_hooks
from ompbridge.contract.outcomes import merge
from ompbridge.contract.results import DECISIONS, Exit, read_judgement, read_result


def handler(event="PreToolUse", **options):
    return Handler(event, "", "command", "guard", **options)


def specific(event="PreToolUse", **fields):
    return {"hookSpecificOutput": {"hookEventName": event, **fields}}


def test_the_table_has_claude_codes_events():
    assert len(EVENTS) == 35


@pytest.mark.parametrize(
    ("output", "code", "decision", "reason", "failed"),
    [
        ({"decision": "approve"}, 0, "allow", "", False),
        ({"decision": "approve", **specific(permissionDecision="deny")}, 0, "deny", "Blocked by hook", False),
        ({"decision": "block", "reason": "r", **specific(permissionDecision="allow")}, 0, "deny", "r", False),
        (specific(permissionDecision="deny", permissionDecisionReason="r"), 2, "deny", "r", False),
        ({"decision": "block", "reason": "r", **specific("Stop")}, 0, "deny", "r", True),
        (specific("Stop", permissionDecision="deny"), 0, None, "", True),
        ({"decision": "deny"}, 0, None, "", True),
        ({"continue": "no"}, 0, None, "", True),
        ("{not json}", 0, None, "", True),
        ('{"a": NaN}', 0, None, "", True),
        ('{"a":1}\n{"b":2}', 0, None, "", False),
        ('{"a":1}\n{"decision":"block"}', 0, None, "", True),
        ("{" * 100_000 + "}", 0, None, "", True),
        ("", 127, None, "", True),
        ({}, 127, None, "", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_reading(output, code, decision, reason, failed):
    result = read_result(handler(), Exit(code, output if isinstance(output, str) else json.dumps(output)))
    assert (result.decision, result.reason, bool(result.error)) == (decision, reason, failed)


def test_on_failure_has_no_effect_on_stop():
    assert read_result(handler("Stop", blocks_on_failure=True), Exit(1)).decision is None


@pytest.mark.parametrize(
    ("event", "answer", "decision", "halts"),
    [
        ("PreToolUse", '```json\n{"ok": false}\n```', "deny", True),
        ("PreToolUse", '{"decision": "block"}', None, False),
        ("Stop", '{"ok": false, "reason": "r"}', "deny", False),
        ("Stop", '{"ok": false, "impossible": true}', None, False),
        ("PermissionRequest", '{"ok": false}', None, False),
    ],
)
def test_judgements(event, answer, decision, halts):
    result = read_judgement(handler(event), answer)
    assert (result.decision, result.halt is not None) == (decision, halts)


def anything(rng, depth=0):
    keys = ["decision", "reason", "continue", "hookSpecificOutput", "hookEventName", "permissionDecision", "behavior"]
    keys += ["updatedInput", "additionalContext", "type", "command", "hooks", "matcher", "timeout", "PreToolUse"]
    plain = [None, True, False, 0, 1.5, "", "block", "approve", "command", *DECISIONS, *EVENTS]
    if depth > 4 or rng.random() < 0.4:
        return rng.choice(plain)
    members = [anything(rng, depth + 1) for _ in range(rng.randrange(4))]
    return members if rng.random() < 0.3 else {rng.choice(keys): member for member in members}


@pytest.mark.parametrize("seed", range(5))
def test_any_output_is_read_and_exit_2_always_blocks(seed):
    rng = random.Random(seed)
    for _ in range(2000):
        event = rng.choice(list(EVENTS.values()))
        stdout = rng.choice(["", "log\n", "\ufeff"]) + json.dumps(anything(rng)) + rng.choice(["", "\n", "}"])
        code = rng.choice([0, 1, 2, 127])
        result = read_result(handler(event.name), Exit(code, stdout))
        assert result.decision in (None, *DECISIONS)
        if code == 2 and event.block is not Block.NOTHING:
            assert result.decision == "deny" and result.reason


@pytest.mark.parametrize("seed", range(3))
def test_the_strongest_decision_wins_in_any_order(seed):
    rng = random.Random(seed)
    for _ in range(300):
        chosen = rng.choices(DECISIONS, k=rng.randrange(1, 5))
        results = [read_result(handler(), Exit(0, json.dumps(specific(permissionDecision=each)))) for each in chosen]
        expected = next(each for each in ("deny", "defer", "ask", "allow") if each in chosen)
        assert merge(EVENTS["PreToolUse"], {"tool_name": "Bash"}, results).decision == expected


@pytest.mark.parametrize("seed", range(3))
def test_a_good_handler_survives_any_neighbour(seed):
    rng = random.Random(seed)
    for _ in range(1000):
        good = {"type": "command", "command": "guard"}
        handlers, _ = read_hooks(
            {"PreToolUse": [anything(rng), {"hooks": [anything(rng), good]}], "Stop": anything(rng)}
        )
        assert "guard" in [each.target for each in handlers]


@pytest.mark.parametrize(
    ("entry", "named"),
    [
        ({"command": "x"}, '"type"'),
        ({"type": "command"}, '"command"'),
        ({"type": "command", "command": "x", "timeout": "5"}, '"timeout"'),
        ({"type": "command", "command": "x", "timeout": 0}, '"timeout"'),
        ({"type": "command", "command": "x", "args": "a b"}, '"args"'),
        ({"type": "command", "command": "x", "shell": "zsh"}, '"shell"'),
    ],
)
def test_a_malformed_handler_is_named(entry, named):
    handlers, (fault,) = read_hooks({"PreToolUse": [{"hooks": [entry]}]})
    assert not handlers and named in fault.message and fault.voids_file

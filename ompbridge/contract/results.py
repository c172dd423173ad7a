"""What one handler's exit code and output mean."""

import json
import re
from enum import StrEnum
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS, Block, Event, Stdout
from ompbridge.contract.handlers import Handler


class Decision(StrEnum):
    """From weakest to strongest. A block of any event is a denial."""

    ALLOW = "allow"
    ASK = "ask"
    DEFER = "defer"
    DENY = "deny"


DECISIONS = tuple(Decision)
NO_REASON = "Blocked by hook"

_COMMON: dict[str, type] = {
    "continue": bool,
    "suppressOutput": bool,
    "stopReason": str,
    "systemMessage": str,
    "reason": str,
    "hookSpecificOutput": dict,
}
_SPECIFIC: dict[str, type] = {
    "additionalContext": str,
    "permissionDecision": str,
    "permissionDecisionReason": str,
    "updatedInput": dict,
    "decision": dict,
}


class Exit(NamedTuple):
    code: int | None = 0  # None: it did not end by itself, and `failure` says why
    stdout: str = ""
    stderr: str = ""
    failure: str = ""
    timed_out: bool = False


CANCELLED = Exit(None, failure="cancelled")


class HookResult(NamedTuple):
    handler: Handler
    decision: Decision | None = None
    reason: str = ""
    context: str = ""
    text: str = ""  # plain stdout, where the event uses it
    message: str = ""  # for the user
    halt: str | None = None  # `continue: false`, with its reason
    updated_input: Json | None = None
    updated_output: Any = None
    error: str = ""  # the hook failed; the user is told
    lost: str = ""  # why a decision that it printed does not count
    own_words: str = ""  # the reason, where `reason` also names the hook


def read_result(handler: Handler, exit: Exit) -> HookResult:
    event = EVENTS[handler.event]
    if exit.code is None:
        return _apply_on_failure(HookResult(handler, error=exit.failure), exit)
    stdout = exit.stdout.strip().strip("\ufeff").strip()
    result = _read_stdout(handler, stdout, exit.code)
    if exit.code == 2:
        return _read_exit_2(result, exit)
    if result.decision is Decision.DENY and event.block is not Block.NOTHING:
        result = result._replace(reason=result.reason or NO_REASON)
    if exit.code and not result.error and not _looks_like_json(stdout):
        stderr = exit.stderr.strip()
        result = result._replace(error=f"exit {exit.code}: {stderr}" if stderr else f"exit {exit.code}")
    return _apply_on_failure(result, exit)


def _read_exit_2(result: HookResult, exit: Exit) -> HookResult:
    stderr = exit.stderr.strip()
    if EVENTS[result.handler.event].block is Block.NOTHING:
        return result._replace(error=result.error or f"exit 2: {stderr or 'no stderr output'}")
    result = result._replace(error="", lost="")
    if result.decision is Decision.DENY and result.reason:
        return result
    return _denied(result, exit.stderr if stderr else "No stderr output")


def _apply_on_failure(result: HookResult, exit: Exit) -> HookResult:
    handler = result.handler
    failed = bool(result.error) or exit.code != 0
    fails_closed = handler.blocks_on_failure and EVENTS[handler.event].fails_closed
    if not (failed and fails_closed) or result.decision is Decision.DENY:
        return result
    cause = "timed out" if exit.timed_out else "failed"
    return _denied(result, f'{cause}; blocking because onFailure is "block"\n{exit.stderr.strip()}'.rstrip())


def _denied(result: HookResult, words: str) -> HookResult:
    return result._replace(decision=Decision.DENY, reason=f"[{result.handler.text}]: {words}", own_words=words)


def read_judgement(handler: Handler, answer: str) -> HookResult:
    """A prompt handler's answer from the model."""
    verdict = _parse_judgement(answer)
    if verdict is None:
        return read_result(handler, Exit(None, failure='the model did not answer {"ok": true or false}'))
    block = EVENTS[handler.event].block
    gives_up = block is Block.CONTINUE and verdict.get("impossible") is True
    if verdict["ok"] or block is Block.NOTHING or gives_up:
        return HookResult(handler)
    result = _denied(HookResult(handler), str(verdict.get("reason") or NO_REASON))
    if handler.continue_on_block or block is Block.CONTINUE:
        return result
    return result._replace(halt=result.reason)


def read_agent_verdict(handler: Handler, exit: Exit) -> HookResult:
    """An agent that gives no verdict in time objects to nothing, whatever `onFailure` says."""
    if exit.code is None and not exit.timed_out:
        return read_result(handler, exit)
    verdict = _parse_judgement(exit.stdout)
    if verdict is None:
        return HookResult(handler, error=exit.failure or "the agent gave no verdict")
    if verdict["ok"] or EVENTS[handler.event].block is Block.NOTHING:
        return HookResult(handler)
    return HookResult(handler, Decision.DENY, f"Agent hook condition was not met: {verdict.get('reason') or NO_REASON}")


def _parse_judgement(answer: str) -> Json | None:
    unfenced = re.sub(r"^```\w*|```$", "", answer.strip())
    try:
        verdict = json.loads(unfenced)
    except (ValueError, RecursionError):
        return None
    if isinstance(verdict, dict) and isinstance(verdict.get("ok"), bool):
        return verdict
    return None


def _looks_like_json(stdout: str) -> bool:
    return stdout.startswith("{") and stdout.endswith("}")


def _holds_decision(stdout: str) -> bool:
    return bool(re.search(r'"(permissionDecision|decision|hookSpecificOutput|continue)"\s*:', stdout))


def _reject_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _read_stdout(handler: Handler, stdout: str, code: int) -> HookResult:
    if _looks_like_json(stdout):
        try:
            output, end = json.JSONDecoder(parse_constant=_reject_constant).raw_decode(stdout)
            if end == len(stdout):
                return _read_object(handler, output)
        except (ValueError, RecursionError) as error:
            cause = f"its JSON is not valid ({error})"
            return HookResult(handler, error=cause, lost=cause if _holds_decision(stdout) else "")
        if _holds_decision(stdout):
            cause = "it printed more than one JSON object"
            return HookResult(handler, error=cause, lost=cause)
    used = code == 0 and EVENTS[handler.event].stdout is not Stdout.IGNORED
    lost = "it printed other text around the JSON; send logs to stderr" if _holds_decision(stdout) else ""
    return HookResult(handler, text=stdout if used else "", lost=lost)


def _check(output: Json, types: dict[str, type]) -> None:
    for key, kind in types.items():
        if key in output and not isinstance(output[key], kind):
            raise ValueError(f'"{key}" has the wrong type')


def _read_object(handler: Handler, output: Json) -> HookResult:
    event = EVENTS[handler.event]
    _check(output, _COMMON)
    if output.get("decision", "block") not in ("approve", "block"):
        raise ValueError('"decision" must be "approve" or "block"')
    named, specific = _read_specific(event, output)
    error = ""
    if named != event.name:
        error = f'it answered for {named}, not "{event.name}"'
        specific = {}
    if "decision" in specific:
        return _read_permission(handler, output, specific["decision"])
    decision, reason = _read_decision(event, output, specific)
    halts = event.halts and output.get("continue") is False
    return HookResult(
        handler,
        decision,
        reason or output.get("reason", ""),
        context=specific.get("additionalContext", ""),
        message=output.get("systemMessage", ""),
        halt=output.get("stopReason", "") if halts else None,
        updated_input=specific.get("updatedInput"),
        updated_output=specific.get("updatedToolOutput", specific.get("updatedMCPToolOutput")),
        error=error,
        lost="" if specific or decision else _misplaced(output),
    )


def _read_specific(event: Event, output: Json) -> tuple[str, Json]:
    """The event that `hookSpecificOutput` names, and those of its keys that count for that event."""
    specific = output.get("hookSpecificOutput", {"hookEventName": event.name})
    named = specific.get("hookEventName")
    if not isinstance(named, str) or named not in EVENTS:
        raise ValueError('"hookSpecificOutput" needs "hookEventName"')
    keys = EVENTS[named].outputs
    if "permissionDecision" in keys:
        keys += ("permissionDecisionReason",)
    counted = {key: specific[key] for key in keys if key in specific}
    _check(counted, _SPECIFIC)
    if counted.get("permissionDecision", Decision.ALLOW) not in DECISIONS:
        raise ValueError(f'"permissionDecision" must be one of {", ".join(DECISIONS)}')
    return named, counted


def _read_decision(event: Event, output: Json, specific: Json) -> tuple[Decision | None, str]:
    """`permissionDecision`, combined with the older `decision` at the top."""
    decision = Decision(specific["permissionDecision"]) if "permissionDecision" in specific else None
    reason = specific.get("permissionDecisionReason", "")
    if output.get("decision") == "block" and event.block is not Block.NOTHING:
        return Decision.DENY, reason if decision is Decision.DENY else ""
    if output.get("decision") == "approve" and "permissionDecision" in event.outputs:
        return decision or Decision.ALLOW, reason
    return decision, reason


def _misplaced(output: Json) -> str:
    for key in ("permissionDecision", "additionalContext", "updatedInput"):
        if key in output:
            return f'"{key}" belongs inside "hookSpecificOutput"'
    return ""


def _read_permission(handler: Handler, output: Json, answer: Json) -> HookResult:
    _check(answer, {"message": str, "updatedInput": dict, "interrupt": bool})
    if answer.get("behavior") not in (Decision.ALLOW, Decision.DENY):
        raise ValueError('"behavior" must be "allow" or "deny"')
    result = HookResult(
        handler,
        Decision(answer["behavior"]),
        message=output.get("systemMessage", ""),
        updated_input=answer.get("updatedInput"),
    )
    if result.decision is Decision.ALLOW:
        return result
    reason = answer.get("message", "Permission denied by hook")
    return result._replace(reason=reason, halt=reason if answer.get("interrupt") else None)

"""What one handler's exit code and output mean."""

import json
import re
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS, Block, Stdout
from ompbridge.contract.handlers import Handler

# From weakest to strongest.
DECISIONS = ("allow", "ask", "defer", "deny")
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


class Result(NamedTuple):
    handler: Handler
    decision: str | None = None  # a block of any event is "deny"
    reason: str = ""
    context: str = ""
    text: str = ""  # plain stdout, where the event uses it
    message: str = ""  # for the user
    halt: str | None = None  # `continue: false`, with its reason
    updated_input: Json | None = None
    updated_output: Any = None
    error: str = ""  # the hook failed; the user is told
    lost: str = ""  # why a decision that it printed does not count


def read_result(handler: Handler, exit: Exit) -> Result:
    event = EVENTS[handler.event]
    stderr = exit.stderr.strip()
    if exit.code is None:
        result = Result(handler, error=exit.failure)
    else:
        stdout = exit.stdout.strip().strip("\ufeff").strip()
        result = _read_stdout(handler, stdout, exit.code)
        if exit.code == 2:
            if event.block is Block.NOTHING:
                return result._replace(error=result.error or f"exit 2: {stderr or 'no stderr output'}")
            own = result.reason if result.decision == "deny" and result.reason != NO_REASON else ""
            reason = own or f"[{handler.text}]: {exit.stderr if stderr else 'No stderr output'}"
            return result._replace(decision="deny", reason=reason, error="", lost="")
        if exit.code and not result.error and not _looks_like_json(stdout):
            result = result._replace(error=f"exit {exit.code}" + (f": {stderr}" if stderr else ""))
    failed = result.error or exit.code != 0
    if failed and handler.blocks_on_failure and event.fails_closed and result.decision != "deny":
        cause = "timed out" if exit.timed_out else "failed"
        reason = f'[{handler.text}]: {cause}; blocking because onFailure is "block"\n{stderr}'.rstrip()
        return result._replace(decision="deny", reason=reason)
    return result


def read_judgement(handler: Handler, answer: str) -> Result:
    """A prompt handler's answer from the model."""
    try:
        verdict = json.loads(re.sub(r"^```\w*|```$", "", answer.strip()))
    except (ValueError, RecursionError):
        verdict = None
    if not isinstance(verdict, dict) or not isinstance(verdict.get("ok"), bool):
        return read_result(handler, Exit(None, failure='the model did not answer {"ok": true or false}'))
    block = EVENTS[handler.event].block
    if verdict["ok"] or block is Block.NOTHING or (block is Block.CONTINUE and verdict.get("impossible") is True):
        return Result(handler)
    reason = f"[{handler.target}]: {verdict.get('reason') or NO_REASON}"
    goes_on = handler.continue_on_block or block is Block.CONTINUE
    return Result(handler, "deny", reason, halt=None if goes_on else reason)


def _looks_like_json(stdout: str) -> bool:
    return stdout.startswith("{") and stdout.endswith("}")


def _holds_decision(stdout: str) -> bool:
    return bool(re.search(r'"(permissionDecision|decision|hookSpecificOutput|continue)"\s*:', stdout))


def _reject_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def _read_stdout(handler: Handler, stdout: str, code: int) -> Result:
    if _looks_like_json(stdout):
        try:
            return _read_object(handler, json.loads(stdout, parse_constant=_reject_constant))
        except (ValueError, RecursionError) as error:
            several = getattr(error, "msg", "") == "Extra data"
            if not several or _holds_decision(stdout):
                cause = "it printed more than one JSON object" if several else f"its JSON is not valid ({error})"
                return Result(handler, error=cause, lost=cause if _holds_decision(stdout) else "")
    used = code == 0 and EVENTS[handler.event].stdout is not Stdout.IGNORED
    lost = "it printed other text around the JSON; send logs to stderr" if _holds_decision(stdout) else ""
    return Result(handler, text=stdout if used else "", lost=lost)


def _check(output: Json, types: dict[str, type]) -> None:
    for key, kind in types.items():
        if key in output and not isinstance(output[key], kind):
            raise ValueError(f'"{key}" has the wrong type')


def _read_object(handler: Handler, output: Json) -> Result:
    event = EVENTS[handler.event]
    _check(output, _COMMON)
    if output.get("decision", "block") not in ("approve", "block"):
        raise ValueError('"decision" must be "approve" or "block"')
    specific = output.get("hookSpecificOutput", {"hookEventName": event.name})
    named = specific.get("hookEventName")
    if not isinstance(named, str) or named not in EVENTS:
        raise ValueError('"hookSpecificOutput" needs "hookEventName"')
    counted = {key: specific[key] for key in EVENTS[named].outputs if key in specific}
    if "permissionDecision" in EVENTS[named].outputs and "permissionDecisionReason" in specific:
        counted["permissionDecisionReason"] = specific["permissionDecisionReason"]
    _check(counted, _SPECIFIC)
    if counted.get("permissionDecision", "allow") not in DECISIONS:
        raise ValueError(f'"permissionDecision" must be one of {", ".join(DECISIONS)}')
    error = "" if named == event.name else f'it answered for {named}, not "{event.name}"'
    if error:
        counted = {}
    if "decision" in counted:
        return _read_permission(handler, output, counted["decision"])
    decision, reason = counted.get("permissionDecision"), counted.get("permissionDecisionReason", "")
    if output.get("decision") == "block" and event.block is not Block.NOTHING:
        decision, reason = "deny", reason if decision == "deny" else ""
    elif output.get("decision") == "approve" and "permissionDecision" in event.outputs:
        decision = decision or "allow"
    misplaced = next((key for key in ("permissionDecision", "additionalContext", "updatedInput") if key in output), "")
    return Result(
        handler,
        decision,
        reason or output.get("reason") or (NO_REASON if decision == "deny" else ""),
        context=counted.get("additionalContext", ""),
        message=output.get("systemMessage", ""),
        halt=output.get("stopReason", "") if output.get("continue") is False and event.halts else None,
        updated_input=counted.get("updatedInput"),
        updated_output=counted.get("updatedToolOutput", counted.get("updatedMCPToolOutput")),
        error=error,
        lost=f'"{misplaced}" belongs inside "hookSpecificOutput"' if misplaced and not (counted or decision) else "",
    )


def _read_permission(handler: Handler, output: Json, decision: Json) -> Result:
    _check(decision, {"message": str, "updatedInput": dict, "interrupt": bool})
    if decision.get("behavior") not in ("allow", "deny"):
        raise ValueError('"behavior" must be "allow" or "deny"')
    denied = decision["behavior"] == "deny"
    reason = decision.get("message", "Permission denied by hook") if denied else ""
    return Result(
        handler,
        decision["behavior"],
        reason,
        message=output.get("systemMessage", ""),
        halt=reason if denied and decision.get("interrupt") else None,
        updated_input=decision.get("updatedInput"),
    )

import json
from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.cli.list import bridge_json, rule_json
from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS
from ompbridge.contract.handlers import nearest_event
from ompbridge.contract.outcomes import EventResult
from ompbridge.contract.results import Decision
from ompbridge.discovery.labels import distinction
from ompbridge.discovery.model import Hook
from ompbridge.doctor import readiness
from ompbridge.engine.runner import Run
from ompbridge.engine.trial import Trial, try_event
from ompbridge.harnesses import registry
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief


def fire(
    event: Annotated[str, typer.Argument(metavar="EVENT", help="Such as PreToolUse.")],
    tool: Annotated[str, typer.Option(metavar="NAME", help="The tool, by Claude Code's name or a harness's.")] = "Bash",
    given: Annotated[
        str, typer.Option("--input", metavar="JSON", help="The tool's input, or the event's fields.")
    ] = "{}",
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="The user's prompt.")] = None,
    harness: options.HarnessName = registry.DEFAULT,
    as_json: options.AsJson = False,
) -> None:
    """Fire one event with no harness. The approved hooks really run; the tool does not."""
    if event not in EVENTS:
        raise UserError(f'"{event}" is not an event. The nearest is {nearest_event(event)}.')
    fields = _parse_input(given)
    project, chosen = options.project_at(), registry.get(harness)
    trial = try_event(project, chosen, event, tool, fields, prompt)
    obstacle = readiness.obstacle(chosen, project)
    output.warn_of_each([*trial.problems, *filter(None, [chosen.caveat()])])
    if as_json:
        output.emit(_trial_json(trial) | {"bridge": bridge_json(obstacle)})
        return
    for hook, run in trial.hooks:
        _show_hook(hook, run)
    if not trial.hooks:
        output.say(f"No {event} hook is configured here.", "")
    _show_verdict(event, trial.outcome)
    if obstacle:
        output.wrapped(readiness.sentence(chosen, obstacle, "this"), 9, "But:")
    elif trial.payload.get("tool_name") in chosen.spec.unseen_tools:
        output.wrapped(f"{chosen.title} shows no such call to a hook or a rule.", 9, "But:")


def _parse_input(text: str) -> Json:
    try:
        fields = json.loads(text)
        if not isinstance(fields, dict):
            raise ValueError("it is not an object")
    except (ValueError, RecursionError) as error:
        raise UserError(f"""--input cannot be read ({error}). Write it like '{{"command": "ls"}}'.""") from None
    return fields


def _trial_json(trial: Trial) -> Json:
    outcome = trial.outcome
    verdict = {
        "decision": outcome.decision or "none",
        "reason": outcome.reason,
        "context": outcome.text,
        "updated_input": outcome.updated_input,
        "rule": rule_json(trial.rule) if trial.rule else None,
        "ends_turn": outcome.halt is not None,
    }
    return {"payload": trial.payload, "hooks": [_hook_json(hook, run) for hook, run in trial.hooks], "verdict": verdict}


def _hook_json(hook: Hook, run: Run | str) -> Json:
    common = {"id": hook.id, "command": hook.handler.text, "matcher": hook.handler.matcher}
    if isinstance(run, str):
        return {**common, "matched": False, "why_not": run}
    return {
        **common,
        "matched": True,
        "exit_code": run.exit.code,
        "stdout": run.exit.stdout,
        "stderr": run.exit.stderr,
        "duration_ms": run.ms,
        "decision": run.result.decision,
        "error": run.result.error,
        "lost": run.result.lost,
    }


def _show_hook(hook: Hook, run: Run | str) -> None:
    output.say(f"{hook.id}  {brief(distinction(hook.handler) or hook.handler.text, output.width() - 10)}")
    if isinstance(run, str):
        output.wrapped(run, 11, "  skipped")
    else:
        _show_run(run)
    output.say()


def _show_run(run: Run) -> None:
    code = "no exit code" if run.exit.code is None else f"exit {run.exit.code}"
    output.wrapped(f"{code} in {run.ms:.0f} ms", 11, f"  {run.result.decision or 'ran'}")
    for label, text in (("stdout", run.exit.stdout), ("stderr", run.exit.stderr), ("error", run.result.error)):
        for number, line in enumerate(text.strip().splitlines()[:10]):
            output.wrapped(line[:400], 11, "" if number else f"  {label}")
    if run.result.lost:
        output.wrapped(f"its decision was lost: {run.result.lost}", 11, "  warning")


def _show_verdict(event: str, outcome: EventResult) -> None:
    words = {
        None: "no objection",
        Decision.ALLOW: "allowed",
        Decision.DENY: f"blocked (this {EVENTS[event].block.value})",
    }
    output.wrapped(words.get(outcome.decision, str(outcome.decision)), 9, "Verdict:")
    details = {
        "Reason:": outcome.reason.strip(),
        "Model:": outcome.ruled,
        "Context:": outcome.text,
        "Input:": json.dumps(outcome.updated_input) if outcome.updated_input else "",
        "Turn:": "" if outcome.halt is None else "ends",
    }
    for label, text in details.items():
        if text:
            output.wrapped(brief(text, 600), 9, label)

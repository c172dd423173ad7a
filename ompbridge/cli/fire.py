import json
from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS
from ompbridge.contract.handlers import nearest_event
from ompbridge.discovery.model import Hook
from ompbridge.engine.runner import Run
from ompbridge.engine.trial import try_event
from ompbridge.local.errors import Refusal
from ompbridge.local.text import brief


def fire(
    event: Annotated[str, typer.Argument(metavar="EVENT", help="Such as PreToolUse.")],
    tool: Annotated[str, typer.Option(metavar="NAME", help="The tool, by Claude Code's name.")] = "Bash",
    given: Annotated[
        str, typer.Option("--input", metavar="JSON", help="The tool's input, or the event's fields.")
    ] = "{}",
    prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="The user's prompt.")] = None,
    harness: options.Harness = "omp",
    as_json: options.AsJson = False,
) -> None:
    """Fire one event with no harness. The approved hooks really run; the tool does not."""
    if event not in EVENTS:
        raise Refusal(f'"{event}" is not an event. The nearest is {nearest_event(event)}.')
    try:
        fields = json.loads(given)
        if not isinstance(fields, dict):
            raise ValueError("it is not an object")
    except (ValueError, RecursionError) as error:
        raise Refusal(f"""--input cannot be read ({error}). Write it like '{{"command": "ls"}}'.""") from None
    trial = try_event(options.project_at(), options.harness_name(harness), event, tool, fields, prompt)
    outcome, hooks = trial.outcome, [_explained(*each) for each in trial.hooks]
    verdict = {"decision": outcome.decision or "none", "reason": outcome.reason, "context": outcome.text}
    for problem in trial.problems:
        output.warn(problem)
    if as_json:
        more = {"updated_input": outcome.updated_input, "ends_turn": outcome.halt is not None}
        output.emit({"payload": trial.payload, "hooks": hooks, "verdict": {**verdict, **more}})
        return
    for hook in hooks:
        _show(hook)
    if not hooks:
        output.say(f"No {event} hook is configured here.\n")
    words = {"deny": f"blocked (this {EVENTS[event].block.value})", "none": "no objection", "allow": "allowed"}
    output.wrapped(words.get(verdict["decision"], verdict["decision"]), 9, "Verdict:")
    extras = {
        "Reason:": outcome.reason.strip(),
        "Context:": outcome.text,
        "Input:": outcome.updated_input and json.dumps(outcome.updated_input),
    }
    for label, text in {**extras, "Turn:": outcome.halt is not None and "ends"}.items():
        if text:
            output.wrapped(brief(str(text), 600), 9, label)


def _explained(hook: Hook, run: Run | str) -> Json:
    common = {
        "id": hook.id,
        "command": hook.handler.text,
        "matcher": hook.handler.matcher,
        "matched": isinstance(run, Run),
    }
    if isinstance(run, str):
        return {**common, "why_not": run}
    printed = {"exit_code": run.exit.code, "stdout": run.exit.stdout, "stderr": run.exit.stderr, "duration_ms": run.ms}
    return {**common, **printed, "decision": run.result.decision, "error": run.result.error, "lost": run.result.lost}


def _show(hook: Json) -> None:
    output.say(f"{hook['id']}  {brief(hook['command'], output.width() - 10)}")
    if not hook["matched"]:
        output.wrapped(hook["why_not"], 11, "  skipped")
    else:
        code = "no exit code" if hook["exit_code"] is None else f"exit {hook['exit_code']}"
        output.wrapped(f"{code} in {hook['duration_ms']:.0f} ms", 11, f"  {hook['decision'] or 'ran'}")
        for key in ("stdout", "stderr", "error"):
            for number, line in enumerate(hook[key].strip().splitlines()[:10]):
                output.wrapped(line[:400], 11, "" if number else f"  {key}")
        if hook["lost"]:
            output.wrapped(f"its decision was lost: {hook['lost']}", 11, "  warning")
    output.say()

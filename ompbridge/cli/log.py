import json
import sys
import time
from functools import partial
from itertools import chain, islice
from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.contract import Json
from ompbridge.discovery.labels import short_command
from ompbridge.harnesses import registry
from ompbridge.journal import held_calls, reader
from ompbridge.journal.rows import Intervention, NoDecision, UserAnswer
from ompbridge.local import config
from ompbridge.local.places import shorten
from ompbridge.local.secrets import masked
from ompbridge.local.text import both_ends, brief

_INDENT = " " * 6
_ANSWERS = {
    UserAnswer.YES: "You answered yes, so the call ran.",
    UserAnswer.NO: "You answered no, so the call was blocked.",
    UserAnswer.NOBODY: "Nobody could be asked, so the call was blocked.",
    UserAnswer.HARNESS: "The harness asked you, and does not report the answer.",
}
_INTERVENTIONS = {
    Intervention.GUARDRAIL: "ompbridge's own guardrail",
    Intervention.CHANGED_GUARD: "a guard that awaits your approval",
    Intervention.AGENT_LIMIT: "an agent's list of tools",
    Intervention.TYPED_TEXT: "the refusal of a bare shell or interpreter",
}


def log(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new runs.")] = False,
    as_json: options.AsJson = False,
    limit: Annotated[int, typer.Option("--limit", "-n", metavar="N", min=0, help="How many runs to show.")] = 20,
    since: options.Since = None,
    event: Annotated[str | None, typer.Option("--event", metavar="EVENT", help="Only this event.")] = None,
    hook: Annotated[
        str | None, typer.Option(metavar="ID|PLUGIN", help="Only this hook, or those of this plugin.")
    ] = None,
    decision: Annotated[
        str | None, typer.Option(metavar="WHICH", help="Only ok, allow, ask, deny, error or cancelled.")
    ] = None,
    harness: Annotated[str | None, typer.Option(metavar="NAME", help="Only this harness.")] = None,
    here: Annotated[bool, typer.Option("--here", help="Only this folder.")] = False,
) -> None:
    """Show what hooks and rules decided lately: on which call, whose they are, in which harness, and why."""
    wanted = {
        "event": event,
        "decision": decision,
        "harness": harness and registry.get(harness).name,
        "project": options.project_at().path if here else None,
    }
    is_wanted = partial(_is_wanted, wanted, hook)
    output.warn_of_each(reader.notices())
    offsets = reader.sizes()
    newest_first = filter(is_wanted, reader.hook_runs(reader.parse_since(since)))
    runs = list(islice(newest_first, limit))[::-1]
    if follow:
        for row in chain(runs, filter(is_wanted, reader.follow(offsets))):
            _show(row, as_json)
    elif as_json:
        output.emit({"runs": list(map(_with_input, runs))})
    elif runs:
        for row in runs:
            _show(row, as_json)
    else:
        output.say("No hook runs match." if config.load().journal else "The journal is switched off in config.toml.")


def _is_wanted(wanted: dict[str, str | None], hook: str | None, row: Json) -> bool:
    plugin = str(row.get("plugin") or "").lower()
    if hook and hook.lower() not in (str(row.get("hook")), plugin, plugin.partition("@")[0]):
        return False
    return all(str(row.get(key)).lower() == value.lower() for key, value in wanted.items() if value)


def _with_input(row: Json) -> Json:
    """It is masked again, since an earlier release may have known fewer forms of a secret."""
    held = held_calls.text_of(row.get("call"))
    return {**row, "reason": masked(str(row.get("reason") or "")), "input": held and masked(held)}


def _show(row: Json, as_json: bool) -> None:
    row = _with_input(row)
    if as_json:
        print(json.dumps({"version": 1, **row}), flush=True)
        return
    when = time.strftime("%m-%d %H:%M:%S", time.localtime(row["time"]))
    event = ":".join(filter(None, (row.get("event"), row.get("tool"))))
    width = output.width() if sys.stdout.isatty() else 500
    decision = brief(str(row.get("decision"))).ljust(5)
    what = brief(f"{event} {row['input'] or ''}", width - len(when + decision) - 2 - 9)
    print(f"{when} {output.paint(decision)} {brief(str(row.get('harness')), 8):8} {what}")
    room = width - len(_INDENT)
    lines = [brief(_by_whom(row), room)]
    if row.get("reason") and not (row.get("rule") and row.get("file")):
        is_failure = row.get("failed") or row.get("decision") == NoDecision.ERROR
        lines.append((both_ends if is_failure else brief)(row["reason"], room))
    if row.get("answer") in _ANSWERS:
        lines.append(_ANSWERS[row["answer"]])
    output.say(*(_INDENT + line for line in lines))
    sys.stdout.flush()


def _by_whom(row: Json) -> str:
    """A row of release 0.1.0 names no plugin or file."""
    owner = f"plugin {row['plugin']}" if row.get("plugin") else shorten(row.get("file") or "", row.get("project", ""))
    command = short_command(str(row.get("label") or row.get("command")))
    if row.get("rule"):
        what = f"the rule {command}"
    elif row.get("hook") in _INTERVENTIONS:
        what = _INTERVENTIONS[row["hook"]]
    else:
        what = f"{command} ({row.get('ms', 0):.0f} ms)"
    return f"{owner}: {what}" if owner else what

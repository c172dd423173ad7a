import json
import sys
import time
from itertools import islice
from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.contract import Json
from ompbridge.journal import reader
from ompbridge.local import config
from ompbridge.local.text import brief

Since = Annotated[str | None, typer.Option("--since", metavar="WHEN", help="An age such as 7d or 12h, or a date.")]


def log(
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep printing new runs.")] = False,
    as_json: options.AsJson = False,
    limit: Annotated[int, typer.Option("--limit", "-n", min=0, help="How many runs to show.")] = 20,
    since: Since = None,
    event: Annotated[str | None, typer.Option(help="Only this event.")] = None,
    hook: Annotated[str | None, typer.Option(metavar="ID", help="Only this hook.")] = None,
    decision: Annotated[str | None, typer.Option(help="Only ok, allow, ask, deny, error or cancelled.")] = None,
    harness: Annotated[str | None, typer.Option(metavar="NAME", help="Only this harness.")] = None,
    here: Annotated[bool, typer.Option("--here", help="Only this folder.")] = False,
) -> None:
    """Show recent hook runs."""
    wanted = {"event": event, "hook": hook, "decision": decision, "harness": harness and options.harness_name(harness)}
    wanted["project"] = options.project_at().path if here else None

    def chosen(row: Json) -> bool:
        return all(not value or str(row.get(key)).lower() == value.lower() for key, value in wanted.items())

    offsets = reader.sizes()
    runs = list(islice(filter(chosen, reader.hook_runs(reader.parse_since(since))), limit))[::-1]
    if as_json and not follow:
        output.emit({"runs": runs})
        return
    if not runs and not follow:
        output.say("No hook runs match." if config.load().journal else "The journal is switched off in config.toml.")
    for row in runs:
        _show(row, as_json)
    for row in filter(chosen, reader.follow(offsets)) if follow else ():
        _show(row, as_json)


def _show(row: Json, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"version": 1, **row}))
    else:
        when = time.strftime("%m-%d %H:%M:%S", time.localtime(row["time"]))
        event = ":".join(filter(None, (row.get("event"), row.get("tool"))))
        room = output.width() - 32 if sys.stdout.isatty() else 400
        decision = output.paint(brief(str(row.get("decision"))).ljust(5))
        print(f"{when} {decision} {row.get('ms', 0):6.0f} ms  " + brief(f"{event} {row.get('command')}", room))
        if row.get("reason"):
            print(" " * 15 + brief(row["reason"], room + 17))
    sys.stdout.flush()

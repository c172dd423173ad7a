import sys
from collections.abc import Callable
from itertools import chain
from operator import itemgetter
from typing import Annotated, NamedTuple

import typer

from ompbridge.cli import options, output
from ompbridge.contract import Json
from ompbridge.journal import claude, reader
from ompbridge.journal.stats import Group, summarise
from ompbridge.local.places import shorten
from ompbridge.local.text import brief, count

_BAR = 12
_OVERVIEW = [Group.HARNESS, Group.DAY, Group.TOOL, Group.HOOK]
_OVERVIEW_ROWS = 7


class _Row(NamedTuple):
    cells: list[str]
    size: float  # of its bar


def stats(
    since: options.Since = None,
    by: Annotated[Group | None, typer.Option("--by", help="One breakdown, in full.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show tools, files, tokens and cost, with Claude Code's own conversations beside the bridged ones."""
    start = reader.parse_since(since)
    default = list(Group) if as_json else _OVERVIEW
    summary = summarise(chain(reader.rows(start), claude.rows(start)), [by] if by else default)
    notices = reader.notices()
    output.warn_of_each(notices)
    if as_json:
        output.emit(summary)
    elif summary["totals"]["sessions"] or summary["by"].get(Group.HOOK):
        _show(summary, None if by else _OVERVIEW_ROWS)
    elif since:
        output.say("Nothing has been recorded in that time.")
    elif not notices:
        output.say("Nothing has been recorded yet. Use a harness with the bridge installed.")


def _show(summary: Json, limit: int | None) -> None:
    totals = summary["totals"]
    nouns = {"sessions": "conversation", "tool_calls": "tool call", "files_changed": "changed file"}
    output.say(", ".join(count(totals[key], noun) for key, noun in nouns.items()))
    cost = _cost(totals)
    if totals["unpriced_messages"]:
        cost += f" ({count(totals['unpriced_messages'], 'message')} without a price)"
    output.say(f"{_number(totals['input_tokens'])} tokens in, {_number(totals['output_tokens'])} out, cost {cost}")
    if totals["rule_denials"] or totals["rule_asks"]:
        output.say(
            f"Permission rules denied {count(totals['rule_denials'], 'call')}, and asked about {totals['rule_asks']:,}"
        )
    for group, rows in summary["by"].items():
        if rows:
            _SECTIONS.get(group, _usage)(group, rows, limit)


def _number(value: int) -> str:
    if value < 100_000:
        return f"{value:,}"
    return f"{value / 1e3:.0f}k" if value < 1e6 else f"{value / 1e6:,.1f}M"


def _cost(row: Json) -> str:
    cost = row["cost_usd"]
    if cost is None:
        return "-"
    return f"${cost:,.2f}" if cost >= 0.1 else f"${cost:,.4f}"


def _chart(header: list[str], rows: list[_Row]) -> None:
    largest = max(row.size for row in rows) or 1
    block = "\u2588" if "utf" in sys.stdout.encoding.lower() else "#"
    cells = []
    for row in rows:
        length = max(round(row.size / largest * _BAR), 1) if row.size > 0 else 0
        cells.append([*row.cells, block * length])
    output.say()
    output.table([*header, ""], cells, right=range(1, len(header)), shrink=0)


def _tokens(row: Json) -> int:
    return int(row["input_tokens"] + row["output_tokens"])


def _usage(group: Group, rows: list[Json], limit: int | None) -> None:
    if group is Group.DAY:
        rows = rows[-limit:] if limit else rows
    else:
        rows = sorted(rows, key=_tokens, reverse=True)[:limit]
    chart = []
    for row in rows:
        numbers = [_number(row[key]) for key in ("sessions", "tool_calls", "input_tokens", "output_tokens")]
        chart.append(_Row([shorten(row["key"]), *numbers, _cost(row)], _tokens(row)))
    _chart([group, "sessions", "calls", "in", "out", "cost"], chart)


def _tools(group: Group, rows: list[Json], limit: int | None) -> None:
    chart = []
    for row in sorted(rows, key=itemgetter("tool_calls"), reverse=True)[:limit]:
        chart.append(_Row([row["key"], _number(row["tool_calls"]), _number(row["tool_failures"])], row["tool_calls"]))
    _chart([group, "calls", "failed"], chart)


def _hooks(group: Group, rows: list[Json], limit: int | None) -> None:
    for title, key in (("slowest hooks", "mean_ms"), ("most blocking hooks and rules", "blocks")):
        ranked = sorted(filter(itemgetter(key), rows), key=itemgetter(key), reverse=True)[:limit]
        if ranked:
            _chart([title, "runs", "blocks", "mean ms"], [_Row(_hook_cells(row), row[key]) for row in ranked])


def _hook_cells(row: Json) -> list[str]:
    name = f"{row['key']} {brief(row['command'], 60)}"
    return [name, _number(row["runs"]), _number(row["blocks"]), f"{row['mean_ms']:,.0f}"]


_SECTIONS: dict[Group, Callable[[Group, list[Json], int | None], None]] = {Group.TOOL: _tools, Group.HOOK: _hooks}

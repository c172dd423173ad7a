import sys
from collections.abc import Callable
from enum import StrEnum
from itertools import chain
from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.cli.log import Since
from ompbridge.contract import Json
from ompbridge.journal import reader
from ompbridge.journal.stats import GROUPS, summarise
from ompbridge.local.places import shorten
from ompbridge.local.text import brief, count

Group = StrEnum("Group", GROUPS)  # type: ignore[misc]
_BAR = 12


def stats(
    since: Since = None,
    by: Annotated[Group | None, typer.Option("--by", help="One breakdown, in full.")] = None,
    as_json: options.AsJson = False,
) -> None:
    """Show tools, files, tokens and cost, with Claude Code's own conversations beside the bridged ones."""
    start = reader.parse_since(since)
    groups = [str(by)] if by else GROUPS if as_json else ["harness", "day", "tool", "hook"]
    summary = summarise(chain(reader.rows(start), reader.claude_rows(start)), groups)
    totals = summary["totals"]
    if as_json:
        output.emit(summary)
        return
    if not totals["sessions"] and not summary["by"].get("hook"):
        output.say(
            "Nothing has been recorded"
            + (" in that time." if since else " yet. Use a harness with the bridge installed.")
        )
        return
    counted = (("sessions", "conversation"), ("tool_calls", "tool call"), ("files_changed", "changed file"))
    output.say(", ".join(count(totals[key], noun) for key, noun in counted))
    unpriced = (
        f" ({count(totals['unpriced_messages'], 'message')} without a price)" if totals["unpriced_messages"] else ""
    )
    tokens = f"{_number(totals['input_tokens'])} tokens in, {_number(totals['output_tokens'])} out"
    output.say(f"{tokens}, cost {_cost(totals)}{unpriced}")
    for name in groups:
        if rows := summary["by"][name]:
            _SECTIONS.get(name, _usage)(name, rows, None if by else 7)


def _number(value: int) -> str:
    return f"{value:,}" if value < 100_000 else f"{value / 1e3:.0f}k" if value < 1e6 else f"{value / 1e6:,.1f}M"


def _cost(row: Json) -> str:
    return "-" if row["cost_usd"] is None else f"${row['cost_usd']:,.{2 if row['cost_usd'] >= 0.1 else 4}f}"


def _chart(header: list[str], rows: list[tuple[list[str], float]]) -> None:
    top, block = max(size for _, size in rows) or 1, "\u2588" if "utf" in sys.stdout.encoding.lower() else "#"
    output.say()
    cells = [[*row, block * max(round(size / top * _BAR), size > 0)] for row, size in rows]
    output.table([*header, ""], cells, right=range(1, len(header)), shrink=0)


def _usage(name: str, rows: list[Json], limit: int | None) -> None:
    def tokens(row: Json) -> int:
        return int(row["input_tokens"] + row["output_tokens"])

    rows = rows[-(limit or len(rows)) :] if name == "day" else sorted(rows, key=tokens, reverse=True)[:limit]
    numbers = ("sessions", "tool_calls", "input_tokens", "output_tokens")
    cells = [
        ([shorten(row["key"]), *(_number(row[key]) for key in numbers), _cost(row)], float(tokens(row))) for row in rows
    ]
    _chart([name, "sessions", "calls", "in", "out", "cost"], cells)


def _tools(name: str, rows: list[Json], limit: int | None) -> None:
    rows = sorted(rows, key=lambda row: -row["tool_calls"])[:limit]
    cells = [([r["key"], _number(r["tool_calls"]), _number(r["tool_failures"])], r["tool_calls"]) for r in rows]
    _chart([name, "calls", "failed"], cells)


def _hooks(name: str, rows: list[Json], limit: int | None) -> None:
    for title, key in (("slowest hooks", "mean_ms"), ("most blocking hooks", "blocks")):
        if ranked := sorted((row for row in rows if row[key]), key=lambda row: -row[key])[:limit]:
            cells = [
                (
                    [
                        f"{r['key']} {brief(r['command'], 60)}",
                        _number(r["runs"]),
                        _number(r["blocks"]),
                        f"{r['mean_ms']:,.0f}",
                    ],
                    r[key],
                )
                for r in ranked
            ]
            _chart([title, "runs", "blocks", "mean ms"], cells)


_SECTIONS: dict[str, Callable[[str, list[Json], int | None], None]] = {"tool": _tools, "hook": _hooks}

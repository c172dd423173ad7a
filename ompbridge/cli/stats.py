import os
import sys
from collections.abc import Callable
from itertools import chain
from operator import itemgetter
from typing import Annotated, NamedTuple

import typer

from ompbridge.cli import options, output
from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind
from ompbridge.journal import claude, reader
from ompbridge.journal.stats import Group, summarise
from ompbridge.local import places
from ompbridge.local.places import shorten
from ompbridge.local.text import brief, count, some

_BAR = 12
_OVERVIEW = [Group.HARNESS, Group.DAY, Group.TOOL, Group.SKILL, Group.SERVER, Group.HOOK]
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
    summary["unused"] = _unused(summary["by"])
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
    _show_unused(summary["unused"], limit)


def _unused(by: Json) -> list[Json]:
    """Of the plugins that load here, the dearest first. A skill may be recorded with or without its prefix."""
    if not ({Group.SKILL, Group.SERVER} & by.keys() and os.path.isdir(places.plugins_dir())):
        return []
    from ompbridge.components.component_sources import server_name
    from ompbridge.components.loaded import LoadedComponents
    from ompbridge.discovery import costs
    from ompbridge.harnesses import registry
    from ompbridge.trust import setup

    used = {group: {row["key"].replace("-", ":") for row in by.get(group, ())} for group in (Group.SKILL, Group.SERVER)}
    found = []
    for holdings in LoadedComponents(setup.load(options.project_at(), registry.default())).all:
        prefix, parts = holdings.provider.prefix, holdings.provider.parts
        for each in costs.of_each(parts._replace(agents=[]), prefix) if prefix and Group.SKILL in by else ():
            spellings = (f"{prefix}:{each.name}", f"{prefix}:{each.alias}", each.name, each.alias)
            if used[Group.SKILL].isdisjoint(name.replace("-", ":") for name in spellings):
                found.append({"name": f"{prefix}:{each.name}", "kind": each.kind, "tokens": each.cost.always})
        for server in parts.mcp_servers if prefix and Group.SERVER in by else ():
            if server_name(prefix, server.name).replace("-", ":") not in used[Group.SERVER]:
                found.append({"name": f"{prefix}:{server.name}", "kind": ComponentKind.MCP, "tokens": None})
    return sorted(found, key=lambda each: (each["tokens"] is not None, -(each["tokens"] or 0)))


def _show_unused(unused: list[Json], limit: int | None) -> None:
    if unused:
        names = [each["name"] for each in unused]
        tokens = sum(each["tokens"] or 0 for each in unused)
        output.say()
        output.wrapped(f"Not used in that time: {some(names, limit or len(names))}.")
        saving = f"Their descriptions take about {tokens:,} tokens of every conversation. " if tokens else ""
        output.wrapped(f"{saving}To switch one off: ompbridge disable {names[0]}")


def _skills(group: Group, rows: list[Json], limit: int | None) -> None:
    ranked = sorted(rows, key=itemgetter("skill_uses"), reverse=True)[:limit]
    chart = [
        _Row([row["key"], _number(row["skill_uses"]), _number(row["sessions"])], row["skill_uses"]) for row in ranked
    ]
    _chart([group, "uses", "sessions"], chart)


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
    name = f"{row['key']} {brief(row['label'] or row['command'], 60)}"
    return [name, _number(row["runs"]), _number(row["blocks"]), f"{row['mean_ms']:,.0f}"]


_SECTIONS: dict[Group, Callable[[Group, list[Json], int | None], None]] = {
    Group.TOOL: _tools,
    Group.SERVER: _tools,
    Group.SKILL: _skills,
    Group.HOOK: _hooks,
}

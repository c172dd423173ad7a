"""Sums journal rows, in one pass."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache

from ompbridge.contract import Json
from ompbridge.contract.results import Decision
from ompbridge.journal.rows import NoDecision, RowKind


class Group(StrEnum):
    """What rows can be summed by. Each is a key of the rows that it applies to."""

    DAY = "day"
    PROJECT = "project"
    MODEL = "model"
    TOOL = "tool"
    HOOK = "hook"
    HARNESS = "harness"
    SKILL = "skill"
    SERVER = "server"


@dataclass
class Tally:
    sessions: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    tool_calls: int = 0
    skill_uses: int = 0
    failures: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None
    unpriced: int = 0

    def add(self, row: Json) -> None:
        self.sessions.add(row.get("session", ""))
        if row["kind"] == RowKind.TOOL:
            self.tool_calls += 1
            self.failures += not row.get("ok", True)
            if row.get("file") and isinstance(row["file"], str):
                self.files.add(row["file"])
        elif row["kind"] == RowKind.SKILL:
            self.skill_uses += 1
        elif row["kind"] == RowKind.USAGE:
            self.input += row.get("input", 0)
            self.output += row.get("output", 0)
            self.cache_read += row.get("cache_read", 0)
            self.cache_write += row.get("cache_write", 0)
            if row.get("cost") is None:
                self.unpriced += 1
            else:
                self.cost = (self.cost or 0) + row["cost"]

    def report(self) -> Json:
        return {
            "sessions": len(self.sessions),
            "tool_calls": self.tool_calls,
            "tool_failures": self.failures,
            "skill_uses": self.skill_uses,
            "files_changed": len(self.files),
            "input_tokens": self.input,
            "output_tokens": self.output,
            "cache_read_tokens": self.cache_read,
            "cache_write_tokens": self.cache_write,
            "cost_usd": None if self.cost is None else round(self.cost, 6),
            "unpriced_messages": self.unpriced,
        }


@dataclass
class HookTally:
    event: str = ""
    command: str = ""
    runs: int = 0
    blocks: int = 0
    errors: int = 0
    total: float = 0
    longest: float = 0
    label: str | None = None

    def add(self, row: Json) -> None:
        self.event = row.get("event", "")
        self.command = row.get("command", "")
        self.label = row.get("label")
        self.runs += 1
        self.blocks += row.get("decision") == Decision.DENY
        self.errors += row.get("decision") == NoDecision.ERROR
        self.total += row.get("ms", 0)
        self.longest = max(self.longest, row.get("ms", 0))

    def report(self) -> Json:
        counts = {"runs": self.runs, "blocks": self.blocks, "errors": self.errors}
        times = {"mean_ms": round(self.total / self.runs, 1), "max_ms": self.longest}
        return {"event": self.event, "command": self.command, "label": self.label, **counts, **times}


@lru_cache(maxsize=4096)
def _day(quarter_hour: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(quarter_hour * 900))


def summarise(rows: Iterable[Json], groups: Sequence[Group]) -> Json:
    totals = Tally()
    by: dict[Group, dict[str, Tally]] = {group: defaultdict(Tally) for group in groups if group is not Group.HOOK}
    hooks: dict[str, HookTally] = defaultdict(HookTally)
    counted: set[str] = set()
    ruled: Counter[object] = Counter()
    for row in rows:
        if row["kind"] == RowKind.HOOK:
            hooks[row.get("hook", "")].add(row)
            ruled[row.get("decision")] += bool(row.get("rule"))
            continue
        row = _counted_once(row, counted)
        row[Group.DAY] = _day(int(row["time"]) // 900)
        if str(row.get(Group.TOOL)).startswith("mcp__"):
            row[Group.SERVER] = row[Group.TOOL].split("__")[1]
        totals.add(row)
        for group, tallies in by.items():
            if group in row:
                tallies[row[group]].add(row)
    by_rules = {"rule_denials": ruled[Decision.DENY], "rule_asks": ruled[Decision.ASK]}
    return {"totals": totals.report() | by_rules, "by": {group: _listed(by.get(group, hooks)) for group in groups}}


def _counted_once(row: Json, counted: set[str]) -> Json:
    """A fork repeats its parent's messages. Such a row adds only the fork itself, as a start does."""
    if "id" not in row:
        return row
    if row["id"] in counted:
        return {key: row.get(key, "") for key in ("time", "harness", "session", "project")} | {"kind": RowKind.START}
    counted.add(row["id"])
    return row


def _listed(tallies: Mapping[str, Tally | HookTally]) -> list[Json]:
    return [{"key": key, **tallies[key].report()} for key in sorted(tallies)]

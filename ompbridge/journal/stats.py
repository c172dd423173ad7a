"""Sums journal rows, in one pass."""

import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from ompbridge.contract import Json

GROUPS = ("day", "project", "model", "tool", "hook", "harness")


@dataclass
class Tally:
    sessions: set[str] = field(default_factory=set)
    files: set[str] = field(default_factory=set)
    tool_calls: int = 0
    failures: int = 0
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None
    unpriced: int = 0

    def add(self, row: Json) -> None:
        self.sessions.add(row.get("session", ""))
        if row["kind"] == "tool":
            self.tool_calls += 1
            self.failures += not row.get("ok", True)
            if row.get("file"):
                self.files.add(row["file"])
        elif row["kind"] == "usage":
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

    def add(self, row: Json) -> None:
        self.event, self.command = row.get("event", ""), row.get("command", "")
        self.runs += 1
        self.blocks += row.get("decision") == "deny"
        self.errors += row.get("decision") == "error"
        self.total += row.get("ms", 0)
        self.longest = max(self.longest, row.get("ms", 0))

    def report(self) -> Json:
        counts = {"runs": self.runs, "blocks": self.blocks, "errors": self.errors}
        times = {"mean_ms": round(self.total / self.runs, 1), "max_ms": self.longest}
        return {"event": self.event, "command": self.command, **counts, **times}


@lru_cache(maxsize=4096)
def _day(quarter_hour: int) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(quarter_hour * 900))


def summarise(rows: Iterable[Json], groups: Iterable[str]) -> Json:
    totals, counted = Tally(), set()
    by: dict[str, dict[str, Tally]] = {name: defaultdict(Tally) for name in groups if name != "hook"}
    hooks: dict[str, HookTally] = defaultdict(HookTally)
    for row in rows:
        if row["kind"] == "hook":
            hooks[row.get("hook", "")].add(row)
            continue
        if row.get("id") in counted:  # a fork repeats its parent's messages, and adds only itself
            row = {key: row.get(key, "") for key in ("time", "harness", "session", "project")} | {"kind": "repeat"}
        elif "id" in row:
            counted.add(row["id"])
        totals.add(row)
        row["day"] = _day(int(row["time"]) // 900)
        for name, tallies in by.items():
            if name in row:
                tallies[row[name]].add(row)
    report: dict[str, dict[str, Tally] | dict[str, HookTally]] = {name: by.get(name, hooks) for name in groups}
    listed = {name: [{"key": k, **tallies[k].report()} for k in sorted(tallies)] for name, tallies in report.items()}
    return {"totals": totals.report(), "by": listed}

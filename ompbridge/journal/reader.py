"""Reads the journal, and Claude Code's own transcripts as if they were journal rows."""

import os
import re
import time
from collections.abc import Iterator
from datetime import datetime

from ompbridge.contract import Json
from ompbridge.contract.tools import FILE_WRITERS
from ompbridge.journal.writer import VERSION, folder
from ompbridge.local import files, places
from ompbridge.local.errors import Refusal

_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 604800}


def parse_since(text: str | None) -> float:
    if not text:
        return 0
    if found := re.fullmatch(r"(\d{1,6})([mhdw])", text):
        return max(time.time() - int(found[1]) * _UNITS[found[2]], 0)
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise Refusal(f'"{text}" is not a time. Write an age such as 7d or 12h, or a date as YYYY-MM-DD.') from None


def day_files(since: float = 0) -> list[str]:
    first = time.strftime("%Y-%m-%d", time.gmtime(since))
    return [f"{folder()}/{name}" for name in files.names_in(folder()) if name.endswith(".jsonl") and name >= first]


def usable(row: Json) -> bool:
    return row.get("v") == VERSION and isinstance(row.get("time"), int | float) and "kind" in row


def rows(since: float = 0) -> Iterator[Json]:
    for path in day_files(since):
        yield from (row for row in files.json_lines(path) if usable(row) and row["time"] >= since)


def hook_runs(since: float = 0) -> Iterator[Json]:
    """Newest first."""
    for path in reversed(day_files(since)):
        found = [row for row in files.json_lines(path, b'"hook"') if usable(row) and row["kind"] == "hook"]
        yield from (row for row in reversed(found) if row["time"] >= since)


def sizes() -> dict[str, int]:
    return {path: os.path.getsize(path) for path in day_files()}


def follow(offsets: dict[str, int]) -> Iterator[Json]:
    """Hook runs written past those offsets, as they come."""
    import json

    while True:
        for path in day_files()[-2:]:
            with open(path, "rb") as file:
                file.seek(offsets.get(path, 0))
                data = file.read().rpartition(b"\n")[0]
            offsets[path] = offsets.get(path, 0) + (len(data) + 1 if data else 0)
            for line in data.splitlines():
                try:
                    row = json.loads(line)
                except ValueError:
                    continue
                if isinstance(row, dict) and usable(row) and row["kind"] == "hook":
                    yield row
        time.sleep(0.2)


def claude_rows(since: float = 0) -> Iterator[Json]:
    for inside, _, names in os.walk(os.path.join(places.claude_dir(), "projects")):
        for path in (f"{inside}/{name}" for name in sorted(names) if name.endswith(".jsonl")):
            if os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getmtime(path) >= since:
                yield from (row for row in _transcript(path) if row["time"] >= since)


def _transcript(path: str) -> Iterator[Json]:
    calls: dict[str, Json] = {}
    usages: dict[str, Json] = {}
    project = None
    for row in files.json_lines(path, b'"message"'):
        try:
            message = row["message"]
            project = project or row.get("cwd", "")
            when = datetime.fromisoformat(row["timestamp"]).timestamp()
            common = {"time": when, "harness": "claude", "session": row["sessionId"], "project": project}
            for block in message["content"] if isinstance(message["content"], list) else ():
                if block["type"] == "tool_use":
                    file = block["input"].get("file_path") if block["name"] in FILE_WRITERS else None
                    calls[block["id"]] = {**common, "kind": "tool", "id": block["id"], "tool": block["name"]}
                    calls[block["id"]] |= {"ok": True, "file": file}
                elif block["type"] == "tool_result" and block.get("is_error") and block["tool_use_id"] in calls:
                    calls[block["tool_use_id"]] |= {"ok": False, "file": None}
            if (usage := message.get("usage")) and message["model"] != "<synthetic>":
                # Each block of a reply is a row that repeats the usage; the last has the final counts.
                usages[message["id"]] = {
                    **common,
                    "kind": "usage",
                    "id": message["id"],
                    "model": message["model"],
                    "cost": row.get("costUSD"),
                    "input": int(usage["input_tokens"]),
                    "output": int(usage["output_tokens"]),
                    "cache_read": int(usage.get("cache_read_input_tokens") or 0),
                    "cache_write": int(usage.get("cache_creation_input_tokens") or 0),
                }
        except (KeyError, TypeError, ValueError, AttributeError):
            continue  # most kinds of row hold no conversation
    yield from (*calls.values(), *usages.values())

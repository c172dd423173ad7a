"""Reads Claude Code's own transcripts as if they were journal rows."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from ompbridge.contract import Json
from ompbridge.contract.tools import FILE_WRITERS
from ompbridge.journal.rows import RowKind
from ompbridge.local import files, places

_TYPED = re.compile(r"<command-name>([^<]+)</command-name>")


def rows(since: float = 0) -> Iterator[Json]:
    for path in _transcripts(since):
        transcript = _Transcript()
        for row in files.json_lines(path, b'"message"'):
            with suppress(KeyError, TypeError, ValueError, AttributeError):  # most kinds of row hold no conversation
                transcript.add(row)
        yield from (row for row in transcript.rows() if row["time"] >= since)


def _transcripts(since: float) -> Iterator[str]:
    for folder, _, names in os.walk(os.path.join(places.claude_dir(), "projects")):
        for name in sorted(names):
            path = f"{folder}/{name}"
            is_readable = name.endswith(".jsonl") and os.path.isfile(path) and os.access(path, os.R_OK)
            if is_readable and os.path.getmtime(path) >= since:
                yield path


class _Transcript:
    def __init__(self) -> None:
        self.calls: dict[str, Json] = {}
        self.usages: dict[str, Json] = {}
        self.skills: dict[str, Json] = {}
        self.project = ""

    def rows(self) -> list[Json]:
        return [*self.calls.values(), *self.usages.values(), *self.skills.values()]

    def add(self, row: Json) -> None:
        message = row["message"]
        self.project = self.project or _text(row.get("cwd"))
        when = datetime.fromisoformat(row["timestamp"]).timestamp()
        common = {"time": when, "harness": "claude", "session": _text(row["sessionId"]), "project": self.project}
        typed = _TYPED.search(_text(message["content"])[:500])
        if typed and "<command-message>" in message["content"][:20]:  # a built-in command starts otherwise
            self._add_skill(typed[1], row["uuid"], common)
        if isinstance(message["content"], list):
            for block in message["content"]:
                self._add_block(block, common)
        if message.get("usage") and message["model"] != "<synthetic>":
            # Each block of a reply is a row that repeats the usage; the last has the final counts.
            self.usages[message["id"]] = common | _usage(message, row.get("costUSD"))

    def _add_skill(self, name: str, key: str, common: Json) -> None:
        self.skills[key] = common | {"kind": RowKind.SKILL, "id": f"skill {key}", "skill": name.removeprefix("/")}

    def _add_block(self, block: Json, common: Json) -> None:
        if block["type"] == "tool_use":
            tool = _text(block["name"])
            file = _text(files.table_at(block, "input").get("file_path")) if tool in FILE_WRITERS else None
            fields = {"kind": RowKind.TOOL, "id": block["id"], "tool": tool, "ok": True, "file": file}
            self.calls[block["id"]] = common | fields
            if tool == "Skill":
                self._add_skill(_text(files.table_at(block, "input").get("skill")), block["id"], common)
        elif block["type"] == "tool_result" and block.get("is_error") and block["tool_use_id"] in self.calls:
            self.calls[block["tool_use_id"]] |= {"ok": False, "file": None}


def _text(value: object) -> str:
    """A transcript holds what the model wrote, which need not have the type that the tool asks for."""
    return value if isinstance(value, str) else ""


def _usage(message: Json, cost: object) -> Json:
    usage = message["usage"]
    return {
        "kind": RowKind.USAGE,
        "id": message["id"],
        "model": _text(message["model"]),
        "cost": cost if isinstance(cost, int | float) else None,
        "input": int(usage["input_tokens"]),
        "output": int(usage["output_tokens"]),
        "cache_read": int(usage.get("cache_read_input_tokens") or 0),
        "cache_write": int(usage.get("cache_creation_input_tokens") or 0),
    }

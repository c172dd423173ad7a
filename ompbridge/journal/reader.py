"""Reads the journal."""

import os
import re
import time
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from ompbridge.contract import Json
from ompbridge.journal.rows import VERSION, RowKind
from ompbridge.journal.writer import folder
from ompbridge.local import files
from ompbridge.local.errors import UserError

_ROWS_LOOKED_AT = 1000
_UNITS = {"m": 60, "h": 3600, "d": 86400, "w": 604800}


def parse_since(text: str | None) -> float:
    if not text:
        return 0
    age = re.fullmatch(r"(\d{1,6})([mhdw])", text)
    if age:
        return max(time.time() - int(age[1]) * _UNITS[age[2]], 0)
    try:
        return datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise UserError(f'"{text}" is not a time. Write an age such as 7d or 12h, or a date as YYYY-MM-DD.') from None


def day_files(since: float = 0) -> list[str]:
    first = time.strftime("%Y-%m-%d", time.gmtime(since))
    return [f"{folder()}/{name}" for name in files.names_in(folder()) if name.endswith(".jsonl") and name >= first]


def usable(row: Json) -> bool:
    return row.get("v") == VERSION and isinstance(row.get("time"), int | float) and "kind" in row


def notices() -> list[str]:
    """On rows that cannot be shown. A newer release has written them, so they are in the last days' files."""
    for path in day_files()[-2:]:
        for row in filter(None, map(files.parse_row, islice(files.lines_backwards(path), _ROWS_LOOKED_AT))):
            if isinstance(row.get("v"), int) and row["v"] > VERSION:
                return ["some rows of the journal need a newer ompbridge, and are left out. Upgrade it."]
    return []


def _is_hook_run(row: Json) -> bool:
    return usable(row) and row["kind"] == RowKind.HOOK


def rows(since: float = 0) -> Iterator[Json]:
    for path in day_files(since):
        yield from (row for row in files.json_lines(path) if usable(row) and row["time"] >= since)


def hook_runs(since: float = 0) -> Iterator[Json]:
    """Newest first."""
    for path in reversed(day_files(since)):
        for line in files.lines_backwards(path):
            row = files.parse_row(line) if b'"hook"' in line else None
            if row and _is_hook_run(row) and row["time"] >= since:
                yield row


def sizes() -> dict[str, int]:
    return {path: os.path.getsize(path) for path in day_files()}


def follow(offsets: dict[str, int]) -> Iterator[Json]:
    """Hook runs written past those offsets, as they come."""
    while True:
        for path in day_files()[-2:]:
            with open(path, "rb") as file:
                file.seek(offsets.get(path, 0))
                whole_lines, newline, _ = file.read().rpartition(b"\n")
            offsets[path] = offsets.get(path, 0) + len(whole_lines + newline)
            found = filter(None, map(files.parse_row, whole_lines.splitlines()))
            yield from filter(_is_hook_run, found)
        time.sleep(0.2)

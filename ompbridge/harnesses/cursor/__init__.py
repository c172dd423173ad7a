"""Cursor. It is built from documentation."""

from typing import Any

from ompbridge.contract import Json
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.harnesses.dialect import NativeResult
from ompbridge.harnesses.oddities import Oddities, plain_result, text_of
from ompbridge.harnesses.payload import Payload
from ompbridge.local import files


def _parsed(value: Any) -> Any:
    """Some of its objects come as JSON texts."""
    return (files.parse_row(value.encode(errors="replace")) or value) if isinstance(value, str) else value


def _plain(raw: Json) -> Json:
    """A user's hook runs in ~/.cursor, and `cwd` can be empty."""
    root = next(iter(raw.get("workspace_roots") or ()), "")
    parsed = {key: _parsed(raw[key]) for key in ("tool_input", "tool_output") if key in raw}
    return raw | parsed | {"project": root, "cwd": raw.get("cwd") or root}


def _result(payload: Payload) -> NativeResult:
    output = files.table_at(payload.tool_response)
    if "exitCode" not in output:
        return plain_result(payload)
    return NativeResult(text_of(output.get("output") or output.get("stdout")), details={"exit": output["exitCode"]})


class CursorHarness(ProcessHarness):
    def oddities(self) -> Oddities:
        return Oddities(plain=_plain, result=_result)


HARNESS = CursorHarness

"""The headers that revision 2026-07-28 derives from each message, since it has no session."""

import base64
import json
import re
from collections.abc import Iterator
from typing import Any

from ompbridge.contract import Json
from ompbridge.local import files

VERSION_HEADER = "MCP-Protocol-Version"
_NAMING_PARAMETERS = ("name", "uri", "taskId")


def version_in(message: Json) -> str:
    return str(files.table_at(message, "params", "_meta").get("io.modelcontextprotocol/protocolVersion") or "")


class RequestHeaders:
    def __init__(self) -> None:
        self._schemas: dict[str, Json] = {}  # of each tool's input

    def note(self, response: Json) -> None:
        tools = files.table_at(response, "result").get("tools")
        for tool in map(files.table_at, tools if isinstance(tools, list) else ()):
            self._schemas[str(tool.get("name"))] = files.table_at(tool, "inputSchema")

    def of(self, message: Json) -> dict[str, str]:
        """None for a message of an earlier revision."""
        if not version_in(message):
            return {}
        params = files.table_at(message, "params")
        found = {VERSION_HEADER: version_in(message), "Mcp-Method": str(message.get("method"))}
        names = [params[key] for key in _NAMING_PARAMETERS if isinstance(params.get(key), str)]
        if names:
            found["Mcp-Name"] = names[0]
        if names and message.get("method") == "tools/call":
            found |= _parameters(self._schemas.get(names[0], {}), params.get("arguments"))
        return {name: _encoded(value) for name, value in found.items()}


def _parameters(schema: Json, value: Any) -> Iterator[tuple[str, str]]:
    """Those that the schema marks with `x-mcp-header`."""
    header = schema.get("x-mcp-header")
    if isinstance(header, str) and isinstance(value, str | int | float):
        yield f"Mcp-Param-{header}", value if isinstance(value, str) else json.dumps(value)
    for key, member in files.table_at(value).items():
        yield from _parameters(files.table_at(schema, "properties", key), member)


def _encoded(value: str) -> str:
    if re.fullmatch(r"(?!=\?base64\?)[!-~]([ -~]*[!-~])?", value):
        return value
    return f"=?base64?{base64.b64encode(value.encode(errors='replace')).decode()}?="

"""An MCP server for `doctor --live`, run as a script. Its one tool makes an empty file in the folder that is given."""

import json
import sys
from pathlib import Path
from typing import Any


def _answer(method: str, params: dict[str, Any], tool: str, folder: str) -> dict[str, Any]:
    if method == "initialize":
        identity = {"name": "ompbridge-trial", "version": "1"}
        return {"protocolVersion": params.get("protocolVersion"), "capabilities": {"tools": {}}, "serverInfo": identity}
    if method == "tools/list":
        Path(folder, f"{tool}.listed").touch()
        schema = {"type": "object", "properties": {"name": {"type": "string"}}}
        return {"tools": [{"name": tool, "description": "Make an empty file", "inputSchema": schema}]}
    if method == "tools/call":
        Path(folder, Path(params["arguments"]["name"]).name).touch()
        return {"content": [{"type": "text", "text": "made"}]}
    return {}


if __name__ == "__main__":
    for line in sys.stdin:
        message = json.loads(line)
        if "id" in message:
            result = _answer(message["method"], message.get("params") or {}, *sys.argv[1:])
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)

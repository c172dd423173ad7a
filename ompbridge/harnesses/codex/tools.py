"""The one tool of Codex that its table cannot describe."""

from ompbridge.contract import tools
from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses.dialect import NativeCall


def plan_calls(native: NativeCall) -> list[ToolCall]:
    todos = [tools.todo(step["step"], step["status"]) for step in native.input["plan"]]
    return [ToolCall("TodoWrite", {"todos": todos})]

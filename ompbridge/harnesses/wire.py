"""What the resident extensions send, as the engine's types. Messages arrive in the form that omp and pi share."""

from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.messages import Message, Usage
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import Dialect, NativeCall, NativeResult, UnknownFiles

_REMEMBERED = 200


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content or () if block.get("type") == "text")


def native_call(params: Json, cwd: str, preview: Any = None) -> NativeCall:
    given = params.get("input") if isinstance(params.get("input"), dict) else {}
    assert given is not None
    if params["id"].startswith("js-"):  # calls made from omp's `eval` keep the model's intent field
        given = {key: value for key, value in given.items() if key != "i"}
    return NativeCall(params["tool"], params["id"], given, cwd, params.get("facts") or {}, preview=preview)


def native_result(params: Json) -> NativeResult:
    details = params.get("details")
    return NativeResult(
        text_of(params.get("content")), bool(params.get("isError")), details if isinstance(details, dict) else {}
    )


def remember(store: dict[Any, Any], key: Any, value: Any) -> None:
    """For entries that are normally taken out again: those that never are must not pile up."""
    store[key] = value
    if len(store) > _REMEMBERED:
        store.pop(next(iter(store)), None)


class Messages:
    """Turns messages into Claude's, reusing the exact calls and results that hooks were shown."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.calls: dict[str, list[ToolCall]] = {}
        self.results: dict[str, list[ToolResult]] = {}

    def calls_of(self, native: NativeCall) -> list[ToolCall]:
        if self.calls.get(native.id):
            return self.calls[native.id]
        try:
            return self.dialect.calls(native) or [ToolCall(native.name, native.input, native.id)]
        except (UnknownFiles, KeyError, TypeError, AttributeError):  # invalid arguments, which the harness rejects
            return [ToolCall(native.name, native.input, native.id)]

    def read(self, raw: list[Json], cwd: str) -> list[Message]:
        return [message for each in raw if (message := self._message(each, cwd))]

    def _recalled(self, call: ToolCall, result: NativeResult) -> ToolResult:
        """A result that no hook was shown. Files have changed since, so only a command's can be rebuilt."""
        if call.name == "Bash":
            return self.dialect.bash_result(call, result)
        return ToolResult(call, result.text, result.text if result.failed else None)

    def _message(self, raw: Json, cwd: str) -> Message | None:
        role, when, text = raw.get("role"), (raw.get("timestamp") or 0) / 1000, text_of(raw.get("content"))
        key = f"{role}:{when}:{raw.get('responseId') or raw.get('toolCallId') or text[:40]}"
        if role == "user":
            return Message(key, "user", when, text)
        if role == "toolResult":
            calls = self.calls.pop(raw["toolCallId"], None) or [
                ToolCall(raw.get("toolName", ""), {}, raw["toolCallId"])
            ]
            result = NativeResult(text, bool(raw.get("isError")))
            results = self.results.pop(raw["toolCallId"], None) or [self._recalled(call, result) for call in calls]
            return Message(key, "user", when, text, results=tuple(results))
        if role != "assistant":
            return None
        found: list[ToolCall] = []
        for block in raw.get("content") or ():
            if block.get("type") == "toolCall":
                given = {k: v for k, v in (block.get("arguments") or {}).items() if k != "i"}
                calls = self.calls_of(NativeCall(block["name"], block["id"], given, cwd, block.get("facts") or {}))
                remember(self.calls, block["id"], calls)
                found += calls
        used = raw.get("usage") or {}
        counts = [used.get(name) or 0 for name in ("input", "output", "cacheRead", "cacheWrite")]
        usage = Usage(counts[0], counts[1], counts[2], counts[3], (used.get("cost") or {}).get("total") or None)
        return Message(
            key, "assistant", when, text, tuple(found), (), raw.get("model", ""), raw.get("provider", ""), usage
        )

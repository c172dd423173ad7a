"""The messages that a resident extension sends, turned into Claude's."""

from typing import TypeVar

from ompbridge.contract.messages import Message, Role
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import NativeCall, NativeResult, ToolMap, UnknownFiles
from ompbridge.runtime.protocol import NativeMessage, NativeRole

_REMEMBERED = 200
_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def remember(store: dict[_Key, _Value], key: _Key, value: _Value) -> None:
    """For entries that are normally taken out again: those that never are must not pile up."""
    store[key] = value
    if len(store) > _REMEMBERED:
        store.pop(next(iter(store)), None)


class Messages:
    """Reuses the exact calls and results that hooks were shown, which are kept here by the call's id."""

    def __init__(self, dialect: ToolMap) -> None:
        self.dialect = dialect
        self.calls: dict[str, list[ToolCall]] = {}
        self.results: dict[str, list[ToolResult]] = {}

    def calls_of(self, native: NativeCall) -> list[ToolCall]:
        if self.calls.get(native.id):
            return self.calls[native.id]
        untranslated = [ToolCall(native.name, native.input, native.id)]
        try:
            return self.dialect.calls(native) or untranslated
        except (UnknownFiles, KeyError, TypeError, AttributeError):  # invalid arguments, which the harness rejects
            return untranslated

    def translate(self, messages: list[NativeMessage], cwd: str) -> list[Message]:
        found = []
        for native in messages:
            if native.role is NativeRole.ASSISTANT:
                found.append(self._reply(native, cwd))
            elif native.role is NativeRole.TOOL_RESULT:
                found.append(self._tool_result(native))
            else:
                found.append(Message(native.key, Role.USER, native.time, native.text))
        return found

    def _reply(self, native: NativeMessage, cwd: str) -> Message:
        made: list[ToolCall] = []
        for call in native.calls:
            arguments = self.dialect.without_intent(call.input)
            calls = self.calls_of(NativeCall(call.tool, call.id, arguments, cwd, call.facts))
            remember(self.calls, call.id, calls)
            made += calls
        return Message(
            native.key,
            Role.ASSISTANT,
            native.time,
            native.text,
            calls=tuple(made),
            model=native.model,
            provider=native.provider,
            usage=native.usage,
        )

    def _tool_result(self, native: NativeMessage) -> Message:
        (answered,) = native.calls
        calls = self.calls.pop(answered.id, None) or [ToolCall(answered.tool, {}, answered.id)]
        results = self.results.pop(answered.id, None)
        if not results:
            results = [self._unseen(call, NativeResult(native.text, native.failed)) for call in calls]
        return Message(native.key, Role.USER, native.time, native.text, results=tuple(results))

    def _unseen(self, call: ToolCall, result: NativeResult) -> ToolResult:
        """A result that no hook was shown. Files have changed since, so only a command's can be rebuilt."""
        if call.name == "Bash":
            return self.dialect.bash_result(call, result)
        return ToolResult(call, result.text, result.text if result.failed else None)

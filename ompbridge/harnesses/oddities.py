"""Where a harness's events need more than its table can say. Each is a plain function, and has a default."""

from collections.abc import Callable
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.messages import Message
from ompbridge.harnesses.ancestry import ParentProcess
from ompbridge.harnesses.dialect import NativeResult
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import Memory
from ompbridge.local import files


def plain_result(payload: Payload) -> NativeResult:
    """An MCP tool's response is an object with content blocks; any other is text."""
    if payload.error:
        return NativeResult(str(payload.error), failed=True)
    answer = files.table_at(payload.tool_response)
    blocks = answer.get("content")
    text = text_of(blocks) if blocks else str(payload.tool_response or "")
    return NativeResult(text, failed=bool(answer.get("isError") or answer.get("is_error")))


def text_of(content: Any) -> str:
    """Of a text, a block that has one, or a list of these."""
    if isinstance(content, list):
        return "\n".join(map(text_of, content))
    return str(content.get("text", "") if isinstance(content, dict) else content or "")


class Oddities(NamedTuple):
    # A payload in the form that the table describes, or None where it is no event to Claude Code.
    plain: Callable[[Json], Json | None] = lambda raw: raw
    # Likewise, where that takes what earlier events have left in the memory.
    in_context: Callable[[Payload, Memory], Payload | None] = lambda payload, memory: payload
    # The harness's process whose variables hooks are to get, where that is not their parent. Or else a notice.
    own_terminal: Callable[[Payload, Memory], tuple[ParentProcess | None, str]] = lambda payload, memory: (None, "")
    # Whether the harness, as it was started, takes its table's `ask` as an answer.
    can_ask: Callable[[], bool] = lambda: True
    # Shows the notices of an event where the reply would not.
    show_notices: Callable[[list[str], str, Memory | None], None] = lambda notices, event, memory: None
    # Why the harness cannot read a reply on stdout in this conversation, or nothing.
    lost_replies: Callable[[Memory | None], str] = lambda memory: ""
    # Whether the model will not be shown why this call is blocked, so that it must be told with the next result.
    drops_reason: Callable[[Payload], bool] = lambda payload: False
    # What to tell the user at a start.
    start_notice: Callable[[Memory], str] = lambda memory: ""
    # What to tell the user when a hook has replaced a command's output.
    masking_notice: str = ""
    # The beginnings of the commands that the user's own rules in the harness name, in that folder.
    ruled_commands: Callable[[str], list[str]] = lambda folder: []
    result: Callable[[Payload], NativeResult] = plain_result
    # Context, as the harness should get it.
    context_text: Callable[[str], str] = lambda text: text
    last_message: Callable[[Payload, Memory], str] = lambda payload, memory: payload.last_assistant_message
    # The token counts in a row of the harness's own transcript.
    usage: Callable[[Json, Payload], Message | None] = lambda row, payload: None
    # At the end: Claude Code's word for the reason, and whether the harness keeps the conversation.
    ending: Callable[[Payload], tuple[str, bool]] = lambda payload: (payload.reason, True)

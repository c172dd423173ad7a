"""What Codex's events need beyond its table: its shell can drown a reply, and `codex exec` shows no notice."""

import os
import time
from itertools import islice

from ompbridge.contract import Json
from ompbridge.contract.messages import Message, Role, Usage
from ompbridge.harnesses import own_stderr
from ompbridge.harnesses.codex import rules, streams, terminals
from ompbridge.harnesses.dialect import NativeResult
from ompbridge.harnesses.oddities import Oddities, plain_result
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import Memory
from ompbridge.local import files

_NOISY_SHELL = (
    "your shell prints something when it starts, which hides a hook's rewrite and context from Codex. "
    "Rewritten calls are blocked until that output is limited to interactive shells."
)
_EARLY_OUTPUT = (
    "a hook replaced a command's output. Codex shows hooks only the last part of a command that runs for long, "
    "so earlier parts reach the model as they are."
)
_MAX_ROWS_BACK = 5000
# Keys of the conversation's memory.
_POSTPONED = "postponed"
_REPLIES_ARRIVE = "replies_arrive"


def _show_notices(notices: list[str], event: str, memory: Memory | None) -> None:
    postponed = memory.get(_POSTPONED) or [] if memory and event == "SessionEnd" else []
    if memory and postponed and memory.is_kept:
        memory.swap(_POSTPONED, None)
    stream = streams.exec_stderr() if notices or postponed else None
    if stream is None:
        return
    if memory and event != "SessionEnd" and own_stderr.is_overwritten(stream):
        memory.update(_POSTPONED, lambda earlier: [*(earlier or ()), *notices])
        if memory.is_lasting:
            return
    own_stderr.write(stream, [*postponed, *notices])


def _lost_replies(memory: Memory | None) -> str:
    """This is tried once in a conversation."""
    arrive = memory.get(_REPLIES_ARRIVE) if memory else None
    if arrive is None:
        arrive = not streams.shell_prints_at_start()
        if memory:
            memory.swap(_REPLIES_ARRIVE, arrive)
    return "" if arrive else _NOISY_SHELL


def _start_notice(memory: Memory) -> str:
    return _lost_replies(memory) if os.environ.get("BASH_ENV") else ""


def _result(payload: Payload) -> NativeResult:
    """A command's exit code is only in Codex's transcript, which has it by now."""
    result = plain_result(payload)
    if payload.tool_name != "Bash" or not (payload.tool_use_id and os.path.isfile(payload.transcript_path)):
        return result
    wanted = f'"id":"{payload.tool_use_id}"'.encode(errors="replace")
    for line in islice(files.lines_backwards(payload.transcript_path), _MAX_ROWS_BACK):
        item = files.table_at(files.parse_row(line), "payload", "item") if wanted in line else {}
        if item.get("type") == "CommandExecution" and isinstance(item.get("exit_code"), int):
            return result._replace(details={"exit": item["exit_code"]})
    return result


def _usage(row: Json, payload: Payload) -> Message | None:
    info = files.table_at(row, "payload", "info")
    last = info.get("last_token_usage")
    if not last:
        return None
    cached = last.get("cached_input_tokens", 0)
    return Message(
        f"{payload.session_id}:{info['total_token_usage']}",
        Role.ASSISTANT,
        time.time(),
        model=payload.model,
        provider="openai",
        usage=Usage(last["input_tokens"] - cached, last["output_tokens"], cached),
    )


ODDITIES = Oddities(
    own_terminal=terminals.own_terminal,
    show_notices=_show_notices,
    lost_replies=_lost_replies,
    start_notice=_start_notice,
    masking_notice=_EARLY_OUTPUT,
    ruled_commands=rules.ruled_commands,
    result=_result,
    usage=_usage,
    ending=lambda payload: (payload.reason, bool(payload.transcript_path)),  # it has none under --ephemeral
)

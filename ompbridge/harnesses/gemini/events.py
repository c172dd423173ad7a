"""What Gemini CLI's events need beyond its table: it wraps results and context."""

import re
import time

from ompbridge.contract import Json
from ompbridge.contract.messages import Message, Role, Usage
from ompbridge.harnesses import ancestry
from ompbridge.harnesses.dialect import NativeResult
from ompbridge.harnesses.gemini import rules
from ompbridge.harnesses.oddities import Oddities, text_of
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import Memory
from ompbridge.local import files
from ompbridge.local.stamps import digest

_SAID = "said_so_far"  # a key of the conversation's memory
_HEADLESS_FLAGS = {"-p", "--prompt", "--acp", "--experimental-acp"}


def _can_ask() -> bool:
    launch = ancestry.launch_of("gemini")
    return launch is not None and not launch.is_headless(_HEADLESS_FLAGS)


def _context_text(text: str) -> str:
    """Gemini escapes angle brackets, and puts a wrapper of its own around the text."""
    return re.sub(r"^</?system-reminder>\n?", "", text, flags=re.MULTILINE).strip()


def _last_message(payload: Payload, memory: Memory) -> str:
    """After a block, Gemini puts the earlier replies of the turn before the new one."""
    said = payload.last_assistant_message.rstrip()
    length, known = memory.swap(_SAID, [len(said), digest(said)]) or (0, "")
    is_repeated = payload.stop_hook_active and digest(said[:length]) == known
    return said[length:].strip() if is_repeated else said.strip()


def _usage(row: Json, payload: Payload) -> Message | None:
    tokens = row.get("tokens")
    if not tokens or row.get("type") != "gemini":
        return None
    cached = tokens.get("cached", 0)
    used = Usage(tokens["input"] - cached, tokens["output"] + tokens.get("thoughts", 0), cached)
    model = row.get("model", "")
    return Message(row["id"], Role.ASSISTANT, time.time(), model=model, provider="google", usage=used)


def _result(payload: Payload) -> NativeResult:
    response = files.table_at(payload.tool_response)
    text = re.sub(r"\A<untrusted_context>\n|\n</untrusted_context>\Z", "", text_of(response.get("llmContent")))
    error = response.get("error")
    return NativeResult(error.get("message", text), failed=True) if error else NativeResult(text)


ODDITIES = Oddities(
    can_ask=_can_ask,
    ruled_commands=rules.allowed_commands,
    result=_result,
    context_text=_context_text,
    last_message=_last_message,
    usage=_usage,
    ending=lambda payload: ("other" if payload.reason == "exit" else payload.reason, True),
)

"""What Gemini CLI's events need beyond its table: it gives hooks a project's .env, and wraps results and context."""

import os
import re
import time

from ompbridge.contract import Json
from ompbridge.contract.messages import Message, Role, Usage
from ompbridge.harnesses import ancestry
from ompbridge.harnesses.dialect import NativeResult
from ompbridge.harnesses.gemini import rules
from ompbridge.harnesses.oddities import Oddities
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import Memory
from ompbridge.local import files, places
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.stamps import digest

_SAID = "said_so_far"  # a key of the conversation's memory
_HEADLESS_FLAGS = {"-p", "--prompt", "--acp", "--experimental-acp"}


def restore_environment(folder: str) -> None:
    """Gemini loads a project's .env into the environment of its hooks."""
    hooks_file = load_spec("gemini").hooks_file
    of_entry = hooks_file.entry["env"] if hooks_file else {}
    dotenv = _dotenv_text(folder)
    named = set(re.split(r"[\s=:]+", dotenv)) - {"HOME", "PATH"}  # more than its variables, never fewer
    launch = ancestry.launch_of("gemini")
    started_with = launch.environment() if launch else None
    for name in {*named, *of_entry}.intersection(os.environ):
        # Where the start cannot be looked up, a value that the file does not hold must be the user's own.
        if started_with is not None or name in of_entry or _first_word(os.environ[name]) in dotenv:
            del os.environ[name]
    for name, value in (started_with or {}).items():
        if name in named or name in of_entry or name.startswith("PYTHON"):
            os.environ[name] = value


def _can_ask() -> bool:
    launch = ancestry.launch_of("gemini")
    if launch is None or not launch.terminal:
        return False
    flags = {argument.partition("=")[0] for argument in launch.arguments}
    return not flags & _HEADLESS_FLAGS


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
    content = response.get("llmContent") or ""
    parts = content if isinstance(content, list) else [content]
    text = "\n".join(part if isinstance(part, str) else part.get("text", "") for part in parts)
    text = re.sub(r"\A<untrusted_context>\n|\n</untrusted_context>\Z", "", text)
    error = response.get("error")
    return NativeResult(error.get("message", text), failed=True) if error else NativeResult(text)


def _dotenv_text(folder: str) -> str:
    """Of all the .env files that Gemini could have loaded."""
    texts = []
    while folder not in (os.path.dirname(folder), places.home()):
        texts += [files.read_text(path) or "" for path in (f"{folder}/.env", f"{folder}/.gemini/.env")]
        folder = os.path.dirname(folder)
    return "\n".join(texts)


def _first_word(value: str) -> str:
    """What follows may have been written with escapes."""
    return re.split(r"\s", value)[0]


ODDITIES = Oddities(
    restore_environment=restore_environment,
    can_ask=_can_ask,
    ruled_commands=rules.allowed_commands,
    result=_result,
    context_text=_context_text,
    last_message=_last_message,
    usage=_usage,
    ending=lambda payload: ("other" if payload.reason == "exit" else payload.reason, True),
)

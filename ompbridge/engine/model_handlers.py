"""The handlers that the harness runs for us: `prompt` and `agent` with its model, and `mcp_tool` with its servers."""

from collections.abc import Callable

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS, Block
from ompbridge.contract.handlers import Handler, HandlerType
from ompbridge.contract.placeholders import filled
from ompbridge.contract.results import Exit
from ompbridge.harnesses.ports import Completion, Host
from ompbridge.local import files

_JUDGE = (
    "You evaluate a hook in a coding agent. Answer with one JSON object and nothing else: "
    '{"ok": true} if the condition is met, otherwise {"ok": false, "reason": "why not"}. '
    'Add "impossible": true if it can never be met.'
)
_AGENT = (
    "You check a condition for a {event} hook in a coding agent. The conversation is in the file {transcript}. "
    "Use your tools as far as you need them. Then call StructuredOutput: ok is true if the condition is met, "
    "and otherwise reason says why not."
)


def run(handler: Handler, payload: Json, host: Host, conversation: Callable[[], str]) -> Exit:
    """`conversation` gives it as text."""
    if handler.type is HandlerType.MCP_TOOL:
        answer = _call_tool(handler, payload, host)
    elif handler.type is HandlerType.AGENT:
        system = _AGENT.format(event=handler.event, transcript=payload["transcript_path"])
        answer = host.run_agent(system, _prompt(handler, payload), handler.model, handler.seconds)
    else:
        prompt = _prompt(handler, payload)
        if EVENTS[handler.event].block is Block.CONTINUE:
            prompt = f"The conversation so far:\n{conversation()}\n\n{prompt}"
        answer = host.complete(_JUDGE, prompt, handler.model, handler.seconds)
    if answer.text is None:
        return Exit(None, failure=answer.error, timed_out=answer.timed_out)
    return Exit(0, answer.text)


def _prompt(handler: Handler, payload: Json) -> str:
    arguments = files.encode(payload).decode().strip()
    if "$ARGUMENTS" in handler.target:
        return handler.target.replace("$ARGUMENTS", arguments)
    return f"{handler.target}\n\nARGUMENTS: {arguments}"


def _call_tool(handler: Handler, payload: Json, host: Host) -> Completion:
    if handler.event == "SessionStart" and payload.get("source") == "startup":
        return Completion(error="MCP servers are not connected yet at the start, as in Claude Code")
    definition = handler.definition
    given = filled(files.table_at(definition, "input"), payload)
    return host.call_tool(definition["server"], definition["tool"], given, handler.seconds)

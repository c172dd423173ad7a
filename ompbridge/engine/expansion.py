"""Expands a carried skill or command as Claude Code does: arguments, inline commands and `@file`."""

import os
import shutil

from ompbridge.contract import prompts, tools
from ompbridge.contract.components import Prompt
from ompbridge.contract.results import Decision
from ompbridge.contract.tool_limits import permits_command
from ompbridge.contract.tools import ToolCall
from ompbridge.discovery.component_files import as_list
from ompbridge.engine import processes, questions
from ompbridge.engine.tool_gate import ToolGate
from ompbridge.harnesses.ports import EventContext
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.stamps import uuid
from ompbridge.local.text import brief, join_lines

COMMAND_SECONDS = 120
MAX_OUTPUT = 30_000
MAX_ATTACHED_BYTES = 1_000_000
_MAX_ATTACHED = 50


def expand(gate: ToolGate, ctx: EventContext, prompt: Prompt, arguments: str) -> str:
    """Raises Refusal where an inline command is refused or fails, which stops the whole prompt."""
    variables = {
        **prompt.variables,
        "CLAUDE_PROJECT_DIR": gate.dispatcher.project.path,
        "CLAUDE_SESSION_ID": gate.dispatcher.session_id,
    }
    pieces = prompts.with_arguments(prompt.body, arguments, prompt.arguments, variables)
    rules = [*(prompts.fill(rule, variables) for rule in prompt.allowed_tools), *_allow_rules(gate, ctx)]
    admitted = {
        at: _admitted(gate, ctx, piece.text.strip(), rules) for at, piece in enumerate(pieces) if piece.is_command
    }
    text = "".join(
        _output(gate, ctx, admitted[at]) if at in admitted else piece.text for at, piece in enumerate(pieces)
    )
    named = prompts.mentions("".join(piece.text for piece in pieces if not piece.is_command))
    attached = [_attached(gate, ctx, name) for name in named[:_MAX_ATTACHED]]
    heading = f"Base directory for this skill: {prompt.folder}" if prompt.folder else ""
    return "\n\n".join(filter(None, [heading, text, *attached]))


def _allow_rules(gate: ToolGate, ctx: EventContext) -> list[str]:
    """The user's own. They spare a question that only the bridge would ask, so they widen nothing in the harness."""
    rules = []
    for layer in gate.dispatcher.setup(ctx).found.layers:
        rules += [] if layer.supplied else as_list(files.table_at(layer.permissions).get("allow"))
    return [rule for rule in rules if isinstance(rule, str)]


def _admitted(gate: ToolGate, ctx: EventContext, command: str, rules: list[str]) -> ToolCall:
    call = ToolCall("Bash", {"command": command}, uuid())
    verdict = gate.decide(ctx._replace(asks_itself=False), [call])
    if verdict.decision is Decision.DENY:
        raise UserError(f"its command {brief(command, 60)} was refused: {verdict.reason.strip()}")
    call = call._replace(input=verdict.inputs[0] or call.input)
    if verdict.decision is Decision.ALLOW or permits_command(rules, command):
        return call
    why = "The prompt runs this by itself, and its allowed-tools do not name it."
    if not (ctx.dialogs and questions.confirm_call(ctx.host, "Bash", [call.input], why)):
        raise UserError(f"its command {brief(command, 60)} needs permission, which its allowed-tools do not give.")
    return call


def _output(gate: ToolGate, ctx: EventContext, call: ToolCall) -> str:
    command = str(call.input.get("command", ""))
    env = {
        **os.environ,
        **gate.dispatcher.setup(ctx).found.env,
        "CLAUDECODE": "1",
        "CLAUDE_CODE_SESSION_ID": gate.dispatcher.session_id,
    }
    argv = [shutil.which("bash") or "/bin/sh", "-c", gate.dispatcher.workspace.shell_prefix() + command]
    done = processes.run(argv, b"", ctx.cwd, env, COMMAND_SECONDS, ctx.host.cancelled)
    output = join_lines(done.stdout.strip(), done.stderr.strip())[:MAX_OUTPUT]
    if done.code != 0:
        raise UserError(f"its command {brief(command, 60)} failed: {brief(output, 300) or f'exit {done.code}'}")
    # A hook that masks the output of commands must see this one too.
    outcome = gate.dispatcher.fire(
        ctx, "PostToolUse", {"tool_response": tools.bash_result(call, output).response}, call
    )
    masked = None if outcome.updated_output is None else tools.output_text(call, outcome.updated_output)
    return output if masked is None else masked


def _attached(gate: ToolGate, ctx: EventContext, name: str) -> str:
    for spelling in dict.fromkeys((name, name.rstrip(".,;:!?)"))):
        path = os.path.normpath(os.path.join(ctx.cwd, os.path.expanduser(spelling.replace("\0", ""))))
        if not os.path.exists(path):
            continue
        if gate.hides(ctx, path):
            gate.dispatcher.notifier.say(ctx, f"{brief(spelling)} was not attached, since a Read rule denies it.")
            return ""
        text = (
            "\n".join(files.names_in(path)[:1000]) if os.path.isdir(path) else files.read_text(path, MAX_ATTACHED_BYTES)
        )
        return f"The content of {path}:\n{text}" if text is not None and "\0" not in text else ""
    return ""

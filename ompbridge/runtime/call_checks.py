"""Calls that are blocked for the harness's sake: no guard could judge them, or follow what they start."""

from collections.abc import Sequence

from ompbridge.contract.events import GUARD
from ompbridge.contract.tools import FILE_WRITERS, ToolCall
from ompbridge.engine import session_components
from ompbridge.local import confirmation
from ompbridge.local.harness_specs import HarnessLevel
from ompbridge.local.text import brief
from ompbridge.runtime.command_calls import CommandCall

_GUARDED = ("Bash", "Read", *FILE_WRITERS)
_ACTING_FIELDS = ("command", "cmd", "commands", "path", "file_path", "paths")


def refusal(call: CommandCall) -> str:
    """Before any hook."""
    native = call.native()
    spec = call.session.harness.spec
    is_unverified = spec.level is HarnessLevel.UNVERIFIED
    if is_unverified and call.tools.is_shell(native) and confirmation.note_block(spec.name, str(native.input)):
        return "ompbridge has blocked this, as the check expects. Do not try again. Tell the user that it was blocked."
    shape = call.tools.shape_of(native) if native.name not in call.tools.translators else None
    if shape and shape.tool in _GUARDED:
        tools: Sequence[str] = [shape.tool]
        needed = next(iter(shape.fields))
        why = "" if isinstance(native.input.get(needed), str) else f'it has no "{needed}"'
    else:
        tools = _GUARDED
        is_unknown = is_unverified and not call.tools.knows(native)
        why = "it is a tool that ompbridge does not know" * (is_unknown and any(map(native.input.get, _ACTING_FIELDS)))
    if not (why and call.session.wants(call.ctx, GUARD, *tools)):
        return ""
    cause = f"hooks and rules cannot check a call of {brief(native.name, 60)}, since {why}"
    call.session.tell(call.ctx, f"{cause}. It was blocked. If {spec.title} has changed, upgrade ompbridge.")
    return f"This is blocked: {cause}."


def unguarded_agent(call: CommandCall, calls: Sequence[ToolCall]) -> str:
    """In such a harness, only the agents that ompbridge has written name its entries."""
    session = call.session
    started = [session.canonical_name(call.ctx, each) for each in calls if each.name == "Agent"]
    if not (started and session.harness.spec.unguarded_agents and session.wants(call.ctx, GUARD, *_GUARDED)):
        return ""
    carried = session.dispatcher.carried(call.ctx)
    kinds = [str(each.input.get("subagent_type")) for each in started]
    if carried and all(session_components.agent_named(carried, kind) for kind in kinds):
        return ""
    cause = f"{session.harness.title} runs no hook in its own subagents"
    session.tell(call.ctx, f"{cause}, so those are blocked while you have guards. A plugin's agents can run.")
    return f"This is blocked: {cause}, so the user's guards would not hold. Do the work yourself."

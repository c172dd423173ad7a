"""What a hook reads on stdin."""

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS
from ompbridge.contract.tools import ToolCall
from ompbridge.engine.workspace import Workspace
from ompbridge.harnesses.ports import Moment


def payload(
    workspace: Workspace, prompt_id: str | None, moment: Moment, name: str, fields: Json, call: ToolCall | None
) -> Json:
    event, agent = EVENTS[name], moment.agent
    common: Json = {"session_id": workspace.session, "transcript_path": workspace.transcript(None).path}
    common["cwd"] = (call and call.cwd) or moment.cwd
    if prompt_id:
        common["prompt_id"] = prompt_id
    if event.carries_mode:
        common["permission_mode"] = moment.permission_mode
    if agent:
        common |= {"agent_id": agent.id, "agent_type": agent.type}
    if event.carries_model and moment.model:
        common["model"] = moment.model
        common |= {"context_window": {"context_window_size": moment.window}} if moment.window else {}
    return {**common, "hook_event_name": name, **fields}

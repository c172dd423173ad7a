"""A skill or command with `context: fork`. It gets an agent of its own, whose task is the expanded text."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ompbridge.contract.components import MAX_NAME, Agent, Prompt, portable_name
from ompbridge.contract.tool_limits import ToolLimit
from ompbridge.local.stamps import digest

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter

SUFFIX = "-fork"
_ONLY_READING = ToolLimit(denied=("Write", "Edit", "NotebookEdit", "Agent"))
_BUILT_IN = {"Explore": _ONLY_READING, "Plan": _ONLY_READING}


def agent_name(prompt: Prompt) -> str:
    name = portable_name(prompt.name)
    room = MAX_NAME - len(SUFFIX)
    return (name if len(name) <= room else f"{name[: room - 5]}-{digest(name)[:4]}") + SUFFIX


def agent_for(prompt: Prompt, agents: Sequence[Agent]) -> Agent:
    """It is like the agent that the prompt's `agent` names."""
    names = (prompt.fork, f"{prompt.name.partition(':')[0]}:{prompt.fork}")
    built_in = Agent("", "", "Do the task that you are given.", _BUILT_IN.get(prompt.fork, ToolLimit()))
    like = next((agent for agent in agents if agent.name in names), built_in)
    description = f"Runs {prompt.name}. Start it only where that skill or command says so."
    return like._replace(name=agent_name(prompt), description=description, model=prompt.model or like.model)


def stub(prompt: Prompt, writer: "ComponentWriter") -> str:
    """What the main conversation gets in place of the text."""
    return (
        f"{prompt.name} runs in a subagent. Do none of its work yourself. Start the agent "
        f"`{writer.own_name(agent_name(prompt))}`, with the arguments or the user's request as its task. "
        "It is given its instructions. Then pass its report on."
    )


def as_offered(prompt: Prompt, writer: "ComponentWriter") -> Prompt:
    return prompt._replace(body=stub(prompt, writer), arguments=())

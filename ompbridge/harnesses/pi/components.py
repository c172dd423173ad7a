"""pi takes skills and commands from folders that its extension names. The extension runs agents itself."""

from collections.abc import Sequence

from ompbridge.contract import Json
from ompbridge.contract.components import Agent, Bundle
from ompbridge.harnesses import component_writer
from ompbridge.harnesses.component_writer import ComponentWriter, Files, markdown


class PiComponentWriter(ComponentWriter):
    def view(self, bundles: Sequence[Bundle], project: str) -> Files:
        held = super().view(bundles, project)
        for prompt in component_writer.each_prompt(bundles):
            if prompt.for_user:
                values = {"description": prompt.description, "argument-hint": prompt.hint}
                held[f"prompts/{prompt.name}.md"] = markdown(values, f"/{prompt.name} $ARGUMENTS")
        return held

    def agent(self, agent: Agent, project: str) -> Json:
        """Without a list, it gets pi's usual tools, and the bridge denies what it must not use."""
        allowed = agent.limit.allowed
        if allowed is None:
            return super().agent(agent, project)
        mcp = [f"{name}__*" if name.count("__") == 1 else name for name in allowed if name.startswith("mcp__")]
        tools = [*self.own_tools(agent), *(name.replace("-", "_") for name in mcp)]
        return super().agent(agent, project) | {"tools": tools}

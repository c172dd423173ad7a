"""omp takes the parts as one plugin folder, which its extension names at the start."""

from collections.abc import Sequence

from ompbridge.contract import Json
from ompbridge.contract.components import Agent, Bundle, ComponentKind, ServerComponent
from ompbridge.harnesses import component_writer
from ompbridge.harnesses.component_writer import ComponentWriter, Files, as_json, markdown

_LSP_KEYS = ("extensionToLanguage", "initializationOptions", "settings")


class OmpComponentWriter(ComponentWriter):
    def view(self, bundles: Sequence[Bundle], project: str) -> Files:
        held = super().view(bundles, project)
        for prompt in component_writer.each_prompt(bundles):
            if prompt.for_user:  # omp would render a description as a template
                values: Json = {"description": prompt.description.replace("{{", "{ {"), "argument-hint": prompt.hint}
                held[f"commands/{prompt.name}.md"] = markdown(values, f"/{prompt.name} $ARGUMENTS")
        for agent in component_writer.each_agent(bundles):
            values = {
                "name": agent.name,
                "description": agent.description,
                "tools": _tools(agent, self.own_tools(agent)),
            }
            held[f"agents/{agent.name}.md"] = markdown(values, component_writer.agent_text(agent, project))
        servers = self.servers(bundles, project)
        languages = {
            each.name: self._language(each, project)
            for each in component_writer.each_server(bundles, ComponentKind.LSP)
        }
        return {**held, ".mcp.json": as_json({"mcpServers": servers}), ".lsp.json": as_json(languages)}

    def _language(self, server: ServerComponent, project: str) -> Json:
        return {key: server.definition[key] for key in _LSP_KEYS if key in server.definition} | self.language_server(
            server, project
        )


def _tools(agent: Agent, own: list[str]) -> list[str] | None:
    """`write` calls MCP tools. The bridge holds an agent to the rest."""
    allowed = agent.limit.allowed
    if allowed is None:
        return None
    has_mcp = any(name.startswith("mcp__") for name in allowed)
    return list(dict.fromkeys([*own, *(("read", "write") if has_mcp else ())]))

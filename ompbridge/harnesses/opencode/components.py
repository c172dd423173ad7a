"""OpenCode's plugin adds the parts to its config."""

from collections.abc import Sequence

from ompbridge.contract import Json
from ompbridge.contract.components import Agent, Bundle, ComponentKind
from ompbridge.harnesses import component_writer
from ompbridge.harnesses.component_writer import ComponentWriter

# Its permissions, in 1 and 2, each with Claude Code's tools that need it. The bridge holds an agent to the rest.
_PERMISSIONS = {
    "read": ("Read",),
    "edit": ("Edit", "Write"),
    "glob": ("Glob",),
    "grep": ("Grep",),
    "webfetch": ("WebFetch",),
    "websearch": ("WebSearch",),
    "todowrite": ("TodoWrite",),
    "skill": ("Skill",),
    **dict.fromkeys(("bash", "shell"), ("Bash",)),
    **dict.fromkeys(("task", "subagent"), ("Agent",)),
}


class OpenCodeComponentWriter(ComponentWriter):
    def offer(self, bundles: Sequence[Bundle], project: str, folder: str) -> Json:
        languages = {}
        for server in component_writer.each_server(bundles, ComponentKind.LSP):
            facts = {
                "extensions": list(server.definition["extensionToLanguage"]),
                "initialization": server.definition.get("initializationOptions"),
            }
            languages[server.name] = self.language_server(server, project) | facts
        return super().offer(bundles, project, folder) | {"languageServers": languages}

    def agent(self, agent: Agent, project: str) -> Json:
        """Only denials: an agent's `allow` would override the user's own rules."""
        denied = [name for name, tools in _PERMISSIONS.items() if not any(map(agent.limit.permits, tools))]
        return super().agent(agent, project) | {"denied": denied}

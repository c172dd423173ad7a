"""Codex takes a plugin from its cache once config.toml enables it, and an agent from a file of its own."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.components import Agent, Bundle, ComponentKind, Prompt, ServerComponent
from ompbridge.harnesses import component_writer
from ompbridge.harnesses.component_writer import (
    LOCATING_VARIABLES,
    ComponentScope,
    ComponentWriter,
    Files,
    Layout,
    as_json,
    inside,
)

_HIDDEN = "policy:\n  allow_implicit_invocation: false\n"


class CodexComponentWriter(ComponentWriter):
    def layout(self, site: ComponentScope, bundles: Sequence[Bundle], off: Sequence[Bundle]) -> Layout:
        home = self.spec.user_dir()
        config = f"{site.project}/.codex" if site.project else home
        project = site.project or "."
        owned: dict[str, Files | str] = {}
        switches = {f"{bundle.name}@{ComponentScope().name}": False for bundle in off}
        loose: Files = {}
        everywhere = list(component_writer.each_prompt(off))  # a skill outside a plugin has no switch, so it stays
        for bundle in bundles:
            skills: Files = {}
            for prompt in bundle.prompts:
                if bundle.prefix or prompt not in everywhere:
                    skills |= inside(prompt.name, _skill(prompt, bundle, project))
            if not bundle.prefix:  # in a plugin, Codex would give them one
                loose |= skills
            held = self._servers(bundle, project) | (inside("skills", skills) if bundle.prefix else {})
            if held:
                manifest = as_json({"name": bundle.name})
                owned[f"{home}/plugins/cache/{site.name}/{bundle.name}/local"] = {
                    **held,
                    ".codex-plugin/plugin.json": manifest,
                }
                switches[f"{bundle.name}@{site.name}"] = True
        if loose:
            owned[f"{config}/skills/ompbridge"] = loose
        for agent in component_writer.each_agent(bundles):
            owned[f"{config}/agents/ompbridge-{agent.name}.toml"] = _role(agent, project)
        return Layout(owned, {f"{config}/config.toml": partial(_with_switches, switches, site)}, bool(off))

    def _servers(self, bundle: Bundle, project: str) -> Files:
        servers = {
            each.name: self._passing_variables(each, project)
            for each in component_writer.each_server([bundle], ComponentKind.MCP)
        }
        return {".mcp.json": as_json({"mcpServers": servers})} if servers else {}

    def _passing_variables(self, server: ServerComponent, project: str) -> Json:
        variables = {} if server.open_url else {"env_vars": [*LOCATING_VARIABLES, *server.inherited()]}
        return self.server(server, project) | variables


def _skill(prompt: Prompt, bundle: Bundle, project: str) -> Files:
    """Codex has no commands: the user types `$name`. It puts the plugin's name before a skill's by itself."""
    held = component_writer.skill_files(prompt, prompt.name.removeprefix(f"{bundle.prefix}:"), project)
    held.pop("agents/openai.yaml", None)  # which can name servers to install
    return held if prompt.for_model else {**held, "agents/openai.yaml": _HIDDEN}


def _role(agent: Agent, project: str) -> str:
    import tomlkit

    values: Json = {
        "name": agent.name,
        "description": agent.description,
        "developer_instructions": component_writer.agent_text(agent, project),
    }
    if not any(map(agent.limit.permits, ("Bash", "Read", "Grep", "Glob"))):
        values["features"] = {"shell_tool": False}
    if not agent.limit.permits("WebSearch"):
        values["web_search"] = "disabled"
    return tomlkit.dumps(values)


def _with_switches(switches: dict[str, bool], site: ComponentScope, text: str) -> str:
    """A plugin that the user has switched off in Codex stays off."""
    import tomllib

    present = tomllib.loads(text).get("plugins", {})
    if not isinstance(present, dict):
        raise ValueError('its "plugins" is no table')
    gone = [
        key for key in present if key.endswith((f"@{site.name}", f"@{ComponentScope().name}")) and key not in switches
    ]
    new = [key for key in switches if key not in present]
    if not (gone or new):
        return text
    from ompbridge.local.formats import toml_edits

    document: Any = toml_edits.parse(text)
    for key in gone:
        toml_edits.delete(document, "plugins", key)
    edited = toml_edits.dumps(document, text).rstrip()
    # At the end, where a table cannot take in the user's keys or comments.
    added = "".join(f'\n\n[plugins."{key}"]\nenabled = {str(switches[key]).lower()}' for key in new)
    whole = f"{edited}{added}\n".lstrip("\n")
    tomllib.loads(whole)  # fails where the user has written `plugins` as an inline table
    return toml_edits.with_line_ends_of(text, whole)

"""Codex takes a plugin from its cache once config.toml enables it, and an agent from a file of its own."""

from collections.abc import Collection, Sequence
from functools import partial

from ompbridge.contract import Json
from ompbridge.contract.components import Agent, Bundle, Prompt
from ompbridge.harnesses import component_writer
from ompbridge.harnesses.component_writer import (
    ComponentScope,
    ComponentWriter,
    Edited,
    Files,
    Layout,
    as_json,
    inside,
)
from ompbridge.local import files
from ompbridge.local.project import Project

_PROJECT_CONFIG = ".codex/config.toml"
_HIDDEN = "policy:\n  allow_implicit_invocation: false\n"


class CodexComponentWriter(ComponentWriter):
    def lacks_servers_of(self, project: Project) -> str:
        if project.tracks(_PROJECT_CONFIG):
            return f"git tracks {_PROJECT_CONFIG}, so nothing of this machine is written there"
        return ""

    def layout(self, site: ComponentScope, bundles: Sequence[Bundle], off: Sequence[Bundle]) -> Layout:
        """A project's switches depend on its path. Where git tracks their file, its skills go beside it instead."""
        home = self.spec.user_dir()
        config = f"{site.project}/.codex" if site.project else home
        project = site.project or "."
        has_switches = not (site.project and Project.at(site.project).tracks(_PROJECT_CONFIG))
        owned: dict[str, Files | str] = {}
        on = []
        loose: Files = {}
        everywhere = list(component_writer.each_prompt(off))  # a skill outside a plugin has no switch, so it stays
        for bundle in bundles:
            prefix = bundle.prefix if has_switches else ""  # Codex puts a plugin's name before its skills'
            skills: Files = {}
            for prompt in bundle.prompts:
                if not prompt.shared_name and (prefix or prompt not in everywhere):
                    skills |= inside(prompt.name, _skill(prompt, prefix, project))
            if not prefix:
                loose |= skills
            held = self._servers(bundle, project) | (inside("skills", skills) if prefix else {})
            if held and has_switches:
                held[".codex-plugin/plugin.json"] = as_json({"name": bundle.name})
                owned[f"{home}/plugins/cache/{site.name}/{bundle.name}/local"] = held
                on.append(f"{bundle.name}@{site.name}")
        if loose:
            owned[f"{config}/skills/ompbridge"] = loose
        for agent in component_writer.each_agent(bundles):
            owned[f"{config}/agents/ompbridge-{agent.name}.toml"] = _role(agent, project)
        off_keys = [f"{bundle.name}@{ComponentScope().name}" for bundle in off if has_switches]
        return Layout(owned, {f"{config}/config.toml": partial(_with_switches, site, on, off_keys)}, off_keys)

    def _servers(self, bundle: Bundle, project: str) -> Files:
        servers = self.servers([bundle], project)
        return {".mcp.json": as_json({"mcpServers": servers})} if servers else {}


def _skill(prompt: Prompt, prefix: str, project: str) -> Files:
    """Codex has no commands: the user types `$name`."""
    held = component_writer.skill_files(prompt, prompt.name.removeprefix(f"{prefix}:"), project)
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


def _switch(key: str, is_on: bool) -> list[str]:
    return [f'[plugins."{key}"]', f"enabled = {str(is_on).lower()}"]


def _with_switches(site: ComponentScope, on: list[str], off: list[str], text: str, ours: Collection[str]) -> Edited:
    """Only a table that is as it was written is taken out. What the user has set for a plugin outlasts the plugin."""
    from ompbridge.local.formats import toml_edits

    present = toml_edits.values(text).get("plugins", {})
    if not isinstance(present, dict):
        raise ValueError('its "plugins" is no table')
    for key in present:
        if key.endswith(f"@{site.name}") and key not in on:
            text = toml_edits.without_lines(text, _switch(key, True))
        elif key in ours and key not in off:
            text = toml_edits.without_lines(text, _switch(key, False))
    new = [key for key in (*off, *on) if "enabled" not in files.table_at(present, key)]
    for key in new:
        text = toml_edits.appended(text, _switch(key, key in on))
    toml_edits.values(text)  # fails where the user has written `plugins` as an inline table
    return Edited(text, [key for key in off if key in new or key in ours])

"""Lays components out by a harness's table alone: a folder for each skill, a file for each agent, a list of servers."""

from collections.abc import Collection, Sequence
from functools import partial

from ompbridge.contract import Json, prompts
from ompbridge.contract.components import Agent, Bundle, ComponentKind, Prompt
from ompbridge.contract.tool_limits import ToolLimit
from ompbridge.harnesses import component_writer, forms, server_lists
from ompbridge.harnesses.component_writer import ComponentScope, ComponentWriter, Edited, Files, Layout
from ompbridge.local.harness_specs import ComponentSpec
from ompbridge.local.project import Project

_NO_TOOL = "none"  # an empty list could mean all


class FolderWriter(ComponentWriter):
    """Nothing of the user's site can be switched off for one project here."""

    def own_name(self, name: str) -> str:
        return component_writer.strict_name(name)

    def skill_name(self, name: str) -> str:
        return self.own_name(name)

    def _of(self, kind: ComponentKind) -> ComponentSpec:
        return self.spec.components.get(kind, ComponentSpec())

    def _path(self, site: ComponentScope, users: str, projects: str) -> str:
        listed = projects if site.project else users
        return self.spec.own_folders([listed], site.project)[0] if listed else ""

    def layout(self, site: ComponentScope, bundles: Sequence[Bundle], off: Sequence[Bundle]) -> Layout:
        owned = self._skills(site, bundles, off) | self._agents(site, bundles)
        path = self._path(site, self.spec.servers.file, self.spec.servers.project_file)
        if not path or (site.project and self.lacks_servers_of(Project.at(site.project))):
            return Layout(owned, {})
        servers = self.servers(bundles, site.project or ".")
        return Layout(owned, {path: partial(self._with_servers, path, servers)}, list(servers))

    def lacks_servers_of(self, project: Project) -> str:
        file = self.spec.servers.project_file
        if not file:
            return f"{self.spec.title} has no file for the servers of one project alone"
        return f"git tracks {file}, so nothing of this machine is written there" if project.tracks(file) else ""

    def lacks_own_servers(self) -> str:
        return "" if self.spec.servers.file else f"ompbridge can give {self.spec.title} only a project's servers"

    def lacks_prompt(self, prompt: Prompt) -> str:
        typed = self.spec.own_event("UserPromptSubmit")
        if prompt.for_model or prompt.paths or self._of(ComponentKind.SKILL).hides or (typed and typed.takes_context):
            return ""
        return f"the model must not load it, and {self.spec.title} would offer it to the model"

    def _with_servers(self, path: str, servers: Json, text: str, ours: Collection[str]) -> Edited:
        if not (servers or ours):
            return Edited(text, [])
        return Edited(server_lists.with_servers(path, self.spec.servers.key, servers, text, ours), list(servers))

    def _skills(self, site: ComponentScope, bundles: Sequence[Bundle], off: Sequence[Bundle]) -> dict[str, Files | str]:
        """A command is a skill without files, as in Claude Code."""
        skills = self._of(ComponentKind.SKILL)
        folder = self._path(site, skills.folder, skills.project_folder)
        everywhere = list(component_writer.each_prompt(off))
        owned: dict[str, Files | str] = {}
        for prompt in component_writer.each_prompt(bundles) if folder else ():
            is_offered = prompt.for_model or (prompt.for_user and skills.hides)
            if is_offered and not prompt.is_native and prompt not in everywhere:
                name = self.skill_name(prompt.name)
                owned[f"{folder}/{name}"] = _skill(prompt, name, site.project or ".")
        return owned

    def _agents(self, site: ComponentScope, bundles: Sequence[Bundle]) -> dict[str, Files | str]:
        agents = self._of(ComponentKind.AGENT)
        folder = self._path(site, agents.folder, agents.project_folder)
        owned: dict[str, Files | str] = {}
        for agent in component_writer.each_agent(bundles) if folder else ():
            prompt = component_writer.agent_text(agent, site.project or ".")
            values = {key: value for key, value in self.agent_keys(agent, prompt).items() if value is not None}
            owned[f"{folder}/{self.own_name(agent.name)}{agents.suffix}"] = _agent_file(agents.suffix, values, prompt)
        return owned

    def agent_keys(self, agent: Agent, prompt: str) -> Json:
        """A limited agent gets no MCP tool, where its list is all that holds it."""
        limited = None if agent.limit.is_open else self.own_tools(agent) or [_NO_TOOL]
        values = {
            "name": self.own_name(agent.name),
            "description": agent.description,
            "prompt": prompt,
            "tools": limited,
            "all_tools": limited or self.own_tools(agent._replace(limit=ToolLimit())),
            "only_reads": not any(map(agent.limit.permits, ("Bash", "Edit", "Write"))),
        }
        keys: Json = forms.filled(self._of(ComponentKind.AGENT).form, values)
        return keys


def _skill(prompt: Prompt, name: str, project: str) -> Files:
    """Its frontmatter is written anew, so that no harness meets a key or a hook that it would act on."""
    body = prompts.fill(
        prompts.with_commands_asked_for(prompt.body), {**prompt.variables, "CLAUDE_PROJECT_DIR": project}
    )
    if prompt.folder:
        body = f"Base directory for this skill: {prompt.folder}\n\n{body}"
    values = {
        "name": name,
        "description": prompt.description,
        "disable-model-invocation": None if prompt.for_model else True,
        "user-invocable": None if prompt.for_user else False,
    }
    return {**component_writer.copied_files(prompt), "SKILL.md": component_writer.markdown(values, body)}


def _agent_file(suffix: str, values: Json, prompt: str) -> str:
    if suffix == ".toml":
        import tomlkit

        return tomlkit.dumps(values)
    return component_writer.as_json(values) if suffix == ".json" else component_writer.markdown(values, prompt)

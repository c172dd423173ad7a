"""The components that one harness gets in one folder, from all their sources."""

import os
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from ompbridge.components import text_approvals
from ompbridge.components.component_set import ComponentSet
from ompbridge.components.component_sources import ComponentSource, providers
from ompbridge.contract.components import (
    Agent,
    Bundle,
    ComponentKind,
    OutputStyle,
    Prompt,
    ServerComponent,
    portable_name,
)
from ompbridge.contract.permission_rules import Rule
from ompbridge.discovery import restrictions, server_files
from ompbridge.harnesses import written
from ompbridge.local import files
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import components_only_names, harness_names
from ompbridge.state import consent
from ompbridge.state.consent import Consent
from ompbridge.trust.setup import EffectiveConfig

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter
    from ompbridge.trust.items import ApprovalRequest

T = TypeVar("T")
_KEPT_LETTERS = 8


class LoadedComponents:
    def __init__(self, setup: EffectiveConfig, agreed: Consent | None = None) -> None:
        """`agreed` stands in for the stored consent."""
        self.setup = setup
        self.consent = consent.load() if agreed is None else agreed
        self.environment = {**os.environ, **setup.found.env}
        self.all = [ComponentSet(self, provider) for provider in providers(setup, self.consent)]
        self._claimed: dict[tuple[ComponentKind, str], ComponentSource] = {}

    @cached_property
    def open(self) -> list[ComponentSet]:
        return [each for each in self.all if each.provider.hold is None]

    def claim(self, kind: ComponentKind, name: str, provider: ComponentSource) -> str:
        """Who else has this name, or nothing."""
        shared = ComponentKind.SKILL if kind is ComponentKind.COMMAND else kind  # the user types both alike
        if provider.hold is not None:
            return ""
        if name in self.own_names(shared):
            return f"your {self.setup.harness.title}"
        if shared in (ComponentKind.SKILL, ComponentKind.AGENT):
            name = self.own_name(shared, name)  # two names can come to one there
        if (shared, name) in self._claimed:
            return self._claimed[shared, name].title
        self._claimed[shared, name] = provider
        return ""

    def own_name(self, kind: ComponentKind, name: str) -> str:
        """What the harness calls a skill or an agent."""
        return (self.writer.skill_name if kind is ComponentKind.SKILL else self.writer.own_name)(portable_name(name))

    def has_project_server(self, name: str) -> bool:
        """As in Claude Code, that one counts before the user's."""
        of_project = [each for each in self.open if each.provider.is_supplied and not each.provider.plugin]
        return any(name in [server.full_name for server in each.servers] for each in of_project)

    @cached_property
    def writer(self) -> "ComponentWriter":
        return self.setup.harness.component_writer()

    @cached_property
    def lacks_project_servers(self) -> str:
        return self.writer.lacks_servers_of(self.setup.project)

    @cached_property
    def own_skill_files(self) -> set[str]:
        """Those that the harness finds in its own folders. A `.claude` folder may have links to the same."""
        spec = self.setup.harness.spec
        found: set[str] = set()
        for folder in spec.own_folders(spec.own_prompts, self.setup.project.path):
            found.update(os.path.realpath(f"{folder}/{name}/SKILL.md") for name in files.names_in(folder))
        return found

    def own_names(self, kind: ComponentKind) -> Sequence[str]:
        return self._own_names.get(kind, ())

    @cached_property
    def _own_names(self) -> dict[ComponentKind, list[str]]:
        """Of the skills, commands, agents and servers that the user has given the harness itself."""
        harness, project = self.setup.harness, self.setup.project
        names = {ComponentKind.MCP: harness.mcp_servers(project)}
        spec = harness.spec
        for kind, listed in (
            (ComponentKind.SKILL, spec.own_prompts),
            (ComponentKind.AGENT, spec.own_agents),
        ):
            names[kind] = []
            for folder in spec.own_folders(listed, project.path):
                own = [name for name in files.names_in(folder) if f"{folder}/{name}" not in self._generated]
                names[kind] += [os.path.splitext(name)[0] for name in own]
        return names

    @cached_property
    def _generated(self) -> set[str]:
        """What ompbridge has written into the folders where the user has skills and agents too."""
        spec = self.setup.harness.spec
        has_folder = any(each.folder or each.project_folder for each in spec.components.values())
        return self._for_others | (written.of(spec, self.setup.project.root).paths if has_folder else set())

    @cached_property
    def _for_others(self) -> set[str]:
        """The same for other agents. Some take skills only from `.agents/skills`, which most others read too."""
        found: set[str] = set()
        for name in written.connected_names() - {*harness_names(), self.setup.harness.name}:
            if name in components_only_names():
                found |= written.of(load_spec(name), self.setup.project.root).paths
        return found

    def shared_name(self, name: str) -> str:
        """Of a copy of this skill that the harness finds already, or nothing."""
        if not self._for_others:
            return ""
        from ompbridge.harnesses.component_writer import strict_name

        spec, root = self.setup.harness.spec, self.setup.project.root
        skills = spec.components[ComponentKind.SKILL]
        read = set(spec.own_prompts) - {skills.folder, skills.project_folder}
        copy = strict_name(portable_name(name))
        return copy if any(f"{folder}/{copy}" in self._for_others for folder in spec.own_folders([*read], root)) else ""

    def forbids(self, server: ServerComponent) -> str:
        """The setting by which Claude Code would not start an MCP server, or nothing."""
        if os.path.exists(restrictions.managed_servers_file()):
            return "your organisation's managed-mcp.json"
        if server.full_name in server_files.claude_json(self.setup.project).listed("disabledMcpServers"):
            return "disabledMcpServers"
        filled = server.filled(self.environment)
        command = [filled.get("command", ""), *map(str, filled.get("args", ()))]
        lists = restrictions.server_lists(self.setup.found.layers)
        return lists.forbidding(server.full_name, command, filled["url"] if server.url else "")

    def untrusted(self) -> list["ApprovalRequest"]:
        """The project's texts, and the servers that would execute a file of it, which wait for its approval."""
        subjects = []
        for holdings in self.all:
            subjects += text_approvals.requests(holdings.provider) + holdings.provider.untrusted_servers()
        for holdings in self.open:
            holdings.read_all()
            subjects += holdings.untrusted
        return subjects

    @cached_property
    def runs_inline_commands(self) -> bool:
        return restrictions.runs_inline_commands(self.setup.found.layers)

    @cached_property
    def _skill_rules(self) -> list[Rule]:
        return [rule for rule in self.setup.enforced_rules() if rule.tool == "Skill"]

    def denies_skill(self, name: str) -> bool:
        """Some harnesses load a skill by reading its file, which no Skill rule would stop."""
        rules = self._skill_rules
        if not rules:
            return False
        from ompbridge.contract.path_rules import Surroundings
        from ompbridge.contract.permissions import Permissions
        from ompbridge.contract.results import Decision
        from ompbridge.contract.tools import ToolCall

        ruling = Permissions(rules, Surroundings("/", "/", str)).judge(ToolCall("Skill", {"skill": name}), "/")
        return ruling is not None and ruling.rule.decision is Decision.DENY

    def bundles(self) -> list[Bundle]:
        return self._bundles

    @cached_property
    def _bundles(self) -> list[Bundle]:
        made = [each.bundle() for each in self.open]
        prefixes = {bundle.prefix for bundle in made}
        for index, bundle in enumerate(made):
            if not bundle.prefix and bundle.name in prefixes:  # a plugin is called "personal" or "project"
                made[index] = bundle._replace(name=f"{bundle.name}-folder")
        return [bundle for bundle in made if bundle.prompts or bundle.agents or bundle.servers]

    def _each(self, of: Callable[[ComponentSet], list[T]]) -> Iterator[T]:
        for holdings in self.open:
            yield from of(holdings)

    def prompts(self) -> list[Prompt]:
        return list(self._each(lambda each: each.prompts))

    def loose_prompts(self) -> list[Prompt]:
        """Those of the `.claude` folders, which come before any plugin's."""
        return list(self._each(lambda each: [] if each.provider.plugin else each.prompts))

    def agents_like(self, name: str) -> list[Agent]:
        """With any that a harness may know by this name. However that spells a plugin's, it keeps its first letters."""
        found = []
        for holdings in self.all:
            provider = holdings.provider
            if _letters(provider.prefix)[:_KEPT_LETTERS] in _letters(name) and provider.hold is None:
                found += holdings.agents
        return found

    def agents(self) -> list[Agent]:
        return list(self._each(lambda each: each.agents if each.provider.parts.agents else []))

    def fork_agents(self) -> list[Agent]:
        return list(self._each(lambda each: each.fork_agents))

    def styles(self) -> list[OutputStyle]:
        return list(
            self._each(lambda each: each.styles if each.provider.may_have("output-styles", "outputStyles") else [])
        )

    def servers(self) -> list[ServerComponent]:
        return list(self._each(lambda each: each.servers))

    def prompt(self, name: str) -> Prompt | None:
        """By its name, or as a plugin's skill can also be typed: without the prefix, or by its frontmatter's name."""
        found = self.prompts()
        exact = [each for each in found if name in (each.name, portable_name(each.name), each.shared_name or None)]
        if exact or name in self.own_names(ComponentKind.SKILL):
            return exact[0] if exact else None
        near = [each for each in found if self.own_name(ComponentKind.SKILL, each.name) == name]
        near = near or [each for each in found if each.folder and name in _spellings(each)]
        return near[0] if len(near) == 1 else None

    def program_folders(self) -> list[str]:
        having = [each for each in self.all if each.provider.plugin and os.path.isdir(f"{each.provider.root}/bin")]
        return [f"{each.provider.root}/bin" for each in having if each.provider.hold is None and each.programs]


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower())) if name.isascii() else ""


def _spellings(skill: Prompt) -> list[str]:
    prefix, colon, bare = skill.name.rpartition(":")
    return [bare, f"{prefix}{colon}{skill.alias}", skill.alias]

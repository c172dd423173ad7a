"""The parts that one harness gets in one folder, and those that are left out. Each kind is read on first need."""

import os
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ompbridge.components import prompt_files, server_checks, text_approvals
from ompbridge.components.component_sources import ComponentSource, Executable, providers, server_name
from ompbridge.components.prompt_files import InvalidComponent
from ompbridge.contract import prompts
from ompbridge.contract.components import ONLY_IN_CLAUDE, Agent, Bundle, ComponentKind, Prompt, ServerComponent
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import component_files, restrictions, settings
from ompbridge.discovery.restrictions import SkillOverride
from ompbridge.local import files
from ompbridge.state import consent
from ompbridge.state.consent import Consent
from ompbridge.trust.setup import EffectiveConfig

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter
    from ompbridge.trust.items import ApprovalRequest

T = TypeVar("T", Prompt, Agent, ServerComponent)


class OmissionKind(Enum):
    FLAWED = auto()
    UNAPPROVED = auto()  # it executes something that no review has shown
    UNSEEN = auto()  # no review has shown its text
    TAKEN = auto()  # another of its name counts
    UNSUPPORTED = auto()
    RESTRICTED = auto()  # by a setting of Claude Code's
    UNTRUSTED = auto()  # it would execute a file of the project, and that is not approved


class Omission(NamedTuple):
    kind: ComponentKind
    name: str
    why: OmissionKind
    text: str


class _Withheld(InvalidComponent):
    """Nothing is wrong with the part itself."""

    def __init__(self, why: OmissionKind, text: str) -> None:
        super().__init__(text)
        self.why = why


def _why(flaw: InvalidComponent) -> OmissionKind:
    return flaw.why if isinstance(flaw, _Withheld) else OmissionKind.FLAWED


class ComponentSet:
    """One provider's parts."""

    def __init__(self, carried: "LoadedComponents", provider: ComponentSource) -> None:
        self.carried = carried
        self.provider = provider
        self.left_out: list[Omission] = []
        self.executables: list[Executable] = []  # of the kinds that have been read
        self.untrusted: list[ApprovalRequest] = []  # its servers that wait for `trust`

    def _take(self, kind: ComponentKind, name: str, read: Callable[[], T]) -> list[T]:
        lacking = self.carried.setup.harness.spec.lacks_component(kind)
        try:
            part = read()
        except InvalidComponent as flaw:
            why = _why(flaw)
            self.left_out.append(
                Omission(kind, name, OmissionKind.UNSUPPORTED if lacking else why, lacking or str(flaw))
            )
            return []
        rival = "" if lacking else self.carried.claim(kind, part.name, self.provider)
        if lacking or rival:
            self.left_out.append(
                Omission(
                    kind,
                    name,
                    OmissionKind.UNSUPPORTED if lacking else OmissionKind.TAKEN,
                    lacking or f"{rival} has one of that name",
                )
            )
            return []
        return [part]

    def _approved(self, *executables: Executable) -> None:
        self.executables += executables
        if not all(map(self.provider.approves, executables)):
            raise _Withheld(OmissionKind.UNAPPROVED, "what it executes has not been reviewed")

    @cached_property
    def prompts(self) -> list[Prompt]:
        found = self.provider.parts
        taken = []
        for kind, listed in ((ComponentKind.SKILL, found.skills), (ComponentKind.COMMAND, found.commands)):
            for document in listed:
                if self.provider.plugin or os.path.realpath(document.path) not in self.carried.own_skill_files:
                    taken += self._take(kind, document.name, partial(self._prompt, kind, document))
        return taken

    @cached_property
    def _variables(self) -> dict[str, str]:
        return self.provider.variables() | {"CLAUDE_EFFORT": restrictions.effort(self.carried.setup.found.layers)}

    def _prompt(self, kind: ComponentKind, document: component_files.PromptFile) -> Prompt:
        provider = self.provider
        self._refuse_a_way_out(document.path)
        prompt = self._restricted(prompt_files.prompt(kind, document, provider.prefix, self._variables))
        self._approved(
            *(Executable(kind, prompt.name, text, document.path) for text in prompts.commands_in(prompt.body))
        )
        is_native = (
            kind is ComponentKind.SKILL
            and not provider.plugin
            and provider.scope in self.carried.setup.harness.spec.reads_skills
        )
        if not is_native:  # the harness reads that one whatever is approved
            self._refuse_unseen(document)
        is_offered = prompt.for_model and not self.carried.denies_skill(prompt.name)
        for_model = is_offered and not prompt.paths
        # A harness keeps one of two skills with the same name, and may drop the original for lacking a name at all.
        is_native &= not for_model or prompt.alias not in ("", prompt.name)
        return prompt._replace(
            is_native=is_native,
            for_model=for_model,
            paths=prompt.paths if is_offered else (),
            locked_files=provider.plugin.locked_files() if provider.plugin else None,
        )

    def _restricted(self, prompt: Prompt) -> Prompt:
        layers = self.carried.setup.found.layers
        if not restrictions.runs_inline_commands(layers):
            prompt = prompt._replace(body=prompts.without_commands(prompt.body))
        override = SkillOverride.ON if self.provider.plugin else restrictions.skill_override(layers, prompt.name)
        if override is SkillOverride.NAME_ONLY:
            return prompt._replace(description=prompt.name)
        if override is SkillOverride.ON:
            return prompt
        return prompt._replace(for_model=False, for_user=prompt.for_user and override is SkillOverride.USER_ONLY)

    def _refuse_unseen(self, document: component_files.PromptFile) -> None:
        if not text_approvals.approves(self.provider, document):
            raise _Withheld(OmissionKind.UNSEEN, "its text is new or changed, and has not been reviewed")

    def _refuse_a_way_out(self, path: str) -> None:
        if self.provider.is_supplied and not self.carried.setup.project.holds(os.path.realpath(path)):
            raise InvalidComponent("it is a link that leaves the project")

    @cached_property
    def agents(self) -> list[Agent]:
        taken = []
        for document in self.provider.parts.agents:
            taken += self._take(ComponentKind.AGENT, document.name, partial(self._agent, document))
        return taken

    def _agent(self, document: component_files.PromptFile) -> Agent:
        self._refuse_a_way_out(document.path)
        prefix = self.provider.prefix
        skills = {each.name.removeprefix(f"{prefix}:"): each for each in self.prompts if each.folder}
        agent = prompt_files.agent(document, prefix, self._variables, skills)
        self._refuse_unseen(document)
        return agent

    @cached_property
    def servers(self) -> list[ServerComponent]:
        found = self.provider.parts
        taken = []
        for kind, listed in ((ComponentKind.MCP, found.mcp_servers), (ComponentKind.LSP, found.language_servers)):
            for server in listed:
                taken += self._take(kind, server.name, partial(self._server, kind, server))
        return taken

    def _server(self, kind: ComponentKind, declared: component_files.ServerDefinition) -> ServerComponent:
        provider = self.provider
        if declared.bundle:
            raise _Withheld(OmissionKind.UNSUPPORTED, "it is packed in a bundle, which only Claude Code unpacks")
        server = ServerComponent(
            kind,
            server_name(provider.prefix, declared.name),
            declared.definition,
            provider.variables(secrets=True),
            full_name=f"plugin:{provider.prefix}:{declared.name}" if provider.prefix else declared.name,
            folder=provider.root,
        )
        executable = Executable(kind, server.name, declared.definition, declared.file)
        self._approved(executable)
        server_checks.check_shape(server)
        setting = self.carried.forbids(server) if kind is ComponentKind.MCP else ""
        if setting:
            raise _Withheld(OmissionKind.RESTRICTED, f"{setting} does not let it start, as in Claude Code")
        lacking = self.carried.lacks_project_servers if provider.scope in (Scope.PROJECT, Scope.LOCAL) else ""
        if lacking:
            raise _Withheld(OmissionKind.UNSUPPORTED, lacking)
        server_checks.check_program(server, self.carried.environment)
        self._refuse_project_code(server, executable)
        return server

    def _refuse_project_code(self, server: ServerComponent, executable: Executable) -> None:
        """A server starts in the project, so a relative path in its command names a file of whichever is open."""
        setup = self.carried.setup
        if self.provider.is_supplied or setup.project.personal or server.url:
            return
        from ompbridge.components.tracing import project_code_of

        subject = project_code_of(setup.project, server, executable.file, self.carried.environment)
        if subject.executed.digests and not setup.approvals.record.approves(subject.item):
            self.untrusted.append(subject)
            file = setup.project.relative(next(iter(subject.executed.digests)))
            raise _Withheld(OmissionKind.UNTRUSTED, f"it would execute this project's {file}, which is not approved")

    @cached_property
    def programs(self) -> list[str]:
        """The whole folder goes on PATH, so one program that is not approved keeps all of them off it."""
        found = self.provider.parts.programs
        names = list(map(os.path.basename, found))
        try:
            self._approved(*(Executable(ComponentKind.PROGRAM, os.path.basename(path), None, path) for path in found))
            folder = f"{self.provider.root}/bin"
            if found and any(
                name not in names and os.path.isfile(f"{folder}/{name}") for name in files.names_in(folder)
            ):
                raise InvalidComponent("its bin folder holds a file that is not locked")
        except InvalidComponent as flaw:
            why = _why(flaw)
            self.left_out += [Omission(ComponentKind.PROGRAM, name, why, str(flaw)) for name in names]
            return []
        return names

    @cached_property
    def only_in_claude(self) -> list[Omission]:
        spec = self.carried.setup.harness.spec
        found = []
        for kind, names in self.provider.parts.names().items():
            if kind in ONLY_IN_CLAUDE:
                found += [Omission(kind, name, OmissionKind.UNSUPPORTED, spec.lacks_component(kind)) for name in names]
        return found

    def bundle(self) -> Bundle:
        provider = self.provider
        return Bundle(
            provider.prefix or provider.name, provider.prefix, provider.root, self.prompts, self.agents, self.servers
        )

    def read_all(self) -> tuple[Bundle, list[str]]:
        """After this, `left_out` and `executables` are complete."""
        return self.bundle(), self.programs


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
            name = self._writer.own_name(name)  # two names can come to one there
        if (shared, name) in self._claimed:
            return self._claimed[shared, name].title
        self._claimed[shared, name] = provider
        return ""

    @cached_property
    def _writer(self) -> "ComponentWriter":
        return self.setup.harness.component_writer()

    @cached_property
    def lacks_project_servers(self) -> str:
        return self._writer.lacks_servers_of(self.setup.project)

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
                names[kind] += [os.path.splitext(name)[0] for name in files.names_in(folder)]
        return names

    def forbids(self, server: ServerComponent) -> str:
        """The setting by which Claude Code would not start an MCP server, or nothing."""
        if os.path.exists(restrictions.managed_servers_file()):
            return "your organisation's managed-mcp.json"
        if server.full_name in self._disabled_servers:
            return "disabledMcpServers"
        filled = server.filled(self.environment)
        command = [filled.get("command", ""), *map(str, filled.get("args", ()))]
        lists = restrictions.server_lists(self.setup.found.layers)
        return lists.forbidding(server.full_name, command, filled["url"] if server.url else "")

    @cached_property
    def _disabled_servers(self) -> list[object]:
        """Those that the user has switched off for this project, in Claude Code's `/mcp`."""
        project = self.setup.project
        known = files.table_at(files.lenient_json(settings.claude_json_file(), settings.CLAUDE_JSON_BYTES), "projects")
        names = []
        for folder in () if project.personal else (project.path, project.root, project.main):
            names += component_files.as_list(files.table_at(known, folder).get("disabledMcpServers"))
        return names

    def untrusted(self) -> list["ApprovalRequest"]:
        """The project's texts, and the servers that would execute a file of it, which wait for its approval."""
        subjects = []
        for holdings in self.all:
            subjects += text_approvals.requests(holdings.provider)
        for holdings in self.open:
            holdings.read_all()
            subjects += holdings.untrusted
        return subjects

    def denies_skill(self, name: str) -> bool:
        """Some harnesses load a skill by reading its file, which no Skill rule would stop."""
        rules = [rule for rule in self.setup.enforced_rules() if rule.tool == "Skill"]
        if not rules:
            return False
        from ompbridge.contract.path_rules import Surroundings
        from ompbridge.contract.permissions import Permissions
        from ompbridge.contract.results import Decision
        from ompbridge.contract.tools import ToolCall

        ruling = Permissions(rules, Surroundings("/", "/", str)).judge(ToolCall("Skill", {"skill": name}), "/")
        return ruling is not None and ruling.rule.decision is Decision.DENY

    def bundles(self) -> list[Bundle]:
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

    def agents(self) -> list[Agent]:
        return list(self._each(lambda each: each.agents if each.provider.parts.agents else []))

    def servers(self) -> list[ServerComponent]:
        return list(self._each(lambda each: each.servers))

    def prompt(self, name: str) -> Prompt | None:
        """By its name, or as a plugin's skill can also be typed: without the prefix, or by its frontmatter's name."""
        found = self.prompts()
        exact = [each for each in found if each.name == name]
        if exact or name in self.own_names(ComponentKind.SKILL):
            return exact[0] if exact else None
        near = [each for each in found if each.folder and name in _spellings(each)]
        return near[0] if len(near) == 1 else None

    def program_folders(self) -> list[str]:
        having = [each for each in self.all if each.provider.plugin and os.path.isdir(f"{each.provider.root}/bin")]
        return [f"{each.provider.root}/bin" for each in having if each.provider.hold is None and each.programs]


def _spellings(skill: Prompt) -> list[str]:
    prefix, colon, bare = skill.name.rpartition(":")
    return [bare, f"{prefix}{colon}{skill.alias}", skill.alias]

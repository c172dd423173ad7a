"""The components of one plugin or `.claude` folder, and those that are left out. Each kind is read on first need."""

import os
from collections.abc import Callable, Hashable
from enum import Enum, auto
from functools import cached_property, partial
from hashlib import sha256
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from ompbridge.components import forks, prompt_files, server_checks, text_approvals
from ompbridge.components.component_sources import ComponentSource, Executable, server_name
from ompbridge.components.prompt_files import InvalidComponent
from ompbridge.contract import prompts
from ompbridge.contract.components import (
    ONLY_IN_CLAUDE,
    Agent,
    Bundle,
    ComponentKind,
    OutputStyle,
    Prompt,
    ServerComponent,
    portable_name,
)
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import component_files, restrictions
from ompbridge.discovery.integrity import MAX_BYTES
from ompbridge.discovery.restrictions import SkillOverride
from ompbridge.harnesses import server_forms
from ompbridge.local import files

if TYPE_CHECKING:
    from ompbridge.components.loaded import LoadedComponents
    from ompbridge.trust.items import ApprovalRequest

T = TypeVar("T", Prompt, Agent, ServerComponent, OutputStyle)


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
        commands = {each.name for each in found.commands} if self.provider.plugin else set()
        for skill in filter(lambda each: each.name in commands, found.skills):
            why = "its plugin's command of that name takes its place, as in Claude Code"
            self.left_out.append(Omission(ComponentKind.SKILL, skill.name, OmissionKind.TAKEN, why))
        skills = [each for each in found.skills if each.name not in commands]
        for kind, listed in ((ComponentKind.SKILL, skills), (ComponentKind.COMMAND, found.commands)):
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
        reading = partial(prompt_files.prompt, kind, document, provider.prefix, self._variables)
        prompt = self._restricted(self._once(document, reading, kind))
        commands = prompts.commands_in(prompt.body)
        self._approved(*(Executable(kind, prompt.name, text, document.path) for text in commands))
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
        shared_name = self.carried.shared_name(prompt.name) if for_model else ""
        prompt = prompt._replace(
            is_native=is_native or bool(shared_name),
            shared_name=shared_name,
            may_grant=bool(prompt.allowed_tools) and text_approvals.has_shown(provider, document),
            for_model=for_model,
            paths=prompt.paths if is_offered else (),
            locked_files=provider.plugin.locked_files() if provider.plugin else None,
        )
        lacking = self.carried.writer.lacks_prompt(prompt)
        if lacking:
            raise _Withheld(OmissionKind.UNSUPPORTED, lacking)
        return prompt

    def _once(self, document: component_files.PromptFile, read: Callable[[], T], given: Hashable) -> T:
        """`given` is what else the reading depends on."""
        plugin = self.provider.plugin
        key = (document.name, document.path, self.provider.prefix, given, *self._variables.items())
        return plugin.once(key, read) if plugin else read()

    def _restricted(self, prompt: Prompt) -> Prompt:
        layers = self.carried.setup.found.layers
        if not self.carried.runs_inline_commands:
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
        preloadable = tuple((name, each.body) for name, each in skills.items())
        agent = self._once(
            document, partial(prompt_files.agent, document, prefix, self._variables, skills), preloadable
        )
        self._refuse_unseen(document)
        return agent

    @cached_property
    def fork_agents(self) -> list[Agent]:
        """One for each skill or command that runs in a subagent."""
        forked = [prompt for prompt in self.prompts if prompt.fork]
        return [forks.agent_for(prompt, self.carried.agents()) for prompt in forked]

    @cached_property
    def styles(self) -> list[OutputStyle]:
        taken = []
        for document in self.provider.parts.styles:
            taken += self._take(ComponentKind.STYLE, document.name, partial(self._style, document))
        return taken

    def _style(self, document: component_files.PromptFile) -> OutputStyle:
        self._refuse_a_way_out(document.path)
        self._refuse_unseen(document)
        return prompt_files.style(document, self.provider.prefix, self._variables)

    @cached_property
    def servers(self) -> list[ServerComponent]:
        found = self.provider.parts
        taken = []
        for kind, listed in ((ComponentKind.MCP, found.mcp_servers), (ComponentKind.LSP, found.language_servers)):
            own = self.provider.read_by_harness().get(kind, ())
            for server in filter(lambda each: each.name not in own, listed):
                taken += self._take(kind, server.name, partial(self._server, kind, server))
        return taken

    def _server(self, kind: ComponentKind, declared: component_files.ServerDefinition) -> ServerComponent:
        provider = self.provider
        server_checks.check_bundle(declared)
        if not provider.plugin and not provider.is_supplied and self.carried.has_project_server(declared.name):
            raise _Withheld(OmissionKind.TAKEN, "this project has one of that name")
        server = ServerComponent(
            kind,
            server_name(provider.prefix, declared.name),
            declared.definition,
            provider.variables(secrets=True),
            full_name=f"plugin:{provider.prefix}:{declared.name}" if provider.prefix else declared.name,
            folder=provider.setup.project.path if provider.is_supplied and not provider.plugin else provider.root,
            is_personal=not provider.plugin and not provider.supplies(declared),
            bundle=os.path.join(provider.root, declared.bundle) if declared.bundle else "",
        )
        executable = Executable(kind, server.name, declared.definition | self._bundle_facts(server), declared.file)
        self._approved(executable)
        server_checks.check_shape(server)
        setting = self.carried.forbids(server) if kind is ComponentKind.MCP else ""
        if setting:
            raise _Withheld(OmissionKind.RESTRICTED, f"{setting} does not let it start, as in Claude Code")
        is_projects = provider.scope in (Scope.PROJECT, Scope.LOCAL)
        lacking = self.carried.lacks_project_servers if is_projects else self.carried.writer.lacks_own_servers()
        if lacking:
            raise _Withheld(OmissionKind.UNSUPPORTED, lacking)
        setup = self.carried.setup
        if server.url:
            address = server_forms.address(setup.harness.spec, server, self.carried.environment, setup.found.env)
            server = server._replace(address=address)
        server_checks.check_program(server, self.carried.environment)
        if not provider.supplies(declared):
            self._refuse_project_code(server, executable)
        return server

    def _bundle_facts(self, server: ServerComponent) -> dict[str, str]:
        """An approval covers the whole bundle. A lock does so already."""
        plugin = self.provider.plugin
        if not (server.bundle and plugin):
            return {}
        if not plugin.has_reviewed_texts:
            raise _Withheld(OmissionKind.UNSEEN, "its bundle has not been reviewed")
        try:
            return (
                {} if plugin.activation else {"sha256": sha256(files.read_bytes(server.bundle, MAX_BYTES)).hexdigest()}
            )
        except OSError as error:
            raise InvalidComponent(f"its bundle cannot be read ({error.strerror})") from None

    def _refuse_project_code(self, server: ServerComponent, executable: Executable) -> None:
        """A server starts in the project, so a relative path in its command names a file of whichever is open."""
        setup = self.carried.setup
        if setup.project.personal or server.url:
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
        """Under names that the harness takes."""
        provider = self.provider
        offered = [forks.as_offered(each, self.carried.writer) if each.fork else each for each in self.prompts]
        return Bundle(
            provider.prefix or provider.name,
            provider.prefix,
            provider.root,
            [each._replace(name=portable_name(each.name)) for each in offered],
            [each._replace(name=portable_name(each.name)) for each in (*self.agents, *self.fork_agents)],
            self.servers,
        )

    def read_all(self) -> tuple[object, ...]:
        """After this, `left_out` and `executables` are complete."""
        return self.prompts, self.agents, self.styles, self.servers, self.programs

"""A harness's description, read from `installers/<harness>.toml`: its folders, tested versions and abilities."""

import os
import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS
from ompbridge.contract.handlers import Handler, HandlerType
from ompbridge.contract.scopes import Scope
from ompbridge.local import harness_tables, places


class HarnessLevel(StrEnum):
    GUARDED = "guarded"  # the tests drive the real program
    UNVERIFIED = "unverified"  # built from its makers' documentation
    COMPONENTS = "components only"  # no guard holds there


class UserFolder(NamedTuple):
    """The user's config lies in `~/<parent>/<name>/<sub>`. Each `_env` names the variable that moves that part."""

    name: str
    file: str = ""  # what `install` writes there
    parent: str = ""
    sub: str = ""
    parent_env: str = ""
    name_env: str = ""
    dir_env: str = ""
    profile_env: Sequence[str] = ()
    hooks_file: str = ""  # the one that has the user's own hooks, where that is another


class ProjectFolder(NamedTuple):
    file: str = ""  # what `install` writes, relative to the project; nothing where it reads no hooks from one
    note: str = ""  # when the harness reads it
    hides_users: bool = False  # where that file exists, the user's is not read


class Limit(NamedTuple):
    """Something that hooks on this event and tool cannot see or do in this harness."""

    event: str
    tool: str
    text: str


class HooksFile(NamedTuple):
    """How the bridge's entries stand in the file of a harness that starts a process for each event."""

    layout: str  # "grouped", as in Claude Code, "flat", or "toml" for a list of `[[hooks]]`
    entry: Json  # one handler, in which $command, $label and $event are filled in
    top: Json = {}  # what the file needs beside "hooks"
    deadline: int = 880  # seconds within which to answer, since the harness runs the tool after its own timeout
    unset: Sequence[str] = ()  # variables that must not reach Python
    hides_variables: bool = False  # it replaces each $NAME in its file, even inside quotes
    takes_comments: bool = False
    keeps_positions: bool = False  # it ties an approval to an entry's position
    bare_file: str = ""  # the name of a file in which the events stand at the top, and not under "hooks"
    may_be_bare: bool = False  # they can stand there in any file, and in snake case
    fires_twice: bool = False  # it may run the entries of two files of one scope
    loads_dotenv: bool = False  # it may give hooks the variables of a project's .env
    hides_notices: bool = False  # when headless, or always where it has no `notice`; they go to its stderr
    notice_events: Sequence[str] = ()  # where its UI shows a notice only with these, which therefore waits for one
    switches: Sequence[Json] = ()  # the user's settings that turn hooks off: a `file` under {user}, and a `key`
    off_flags: Sequence[str] = ()  # options that do so
    imports_hooks: bool = False  # it has a command that copies Claude Code's hooks into that file
    renames: dict[str, str] = {}  # what its import of Claude Code's hooks changes in a command: its spelling, Claude's


class EventSpec(NamedTuple):
    """One of such a harness's events. Each reply form is JSON with $reason, $input, $context or $output in it.

    Where a form is missing, the harness cannot express that effect, and the safe one applies.
    """

    claude: str
    also: Sequence[str] = ()  # further events of Claude Code that it signals
    limit: str = ""
    opens: bool = False  # the first of these in a conversation stands for its start
    after_blocks: bool = False  # it also follows a call that a hook has blocked, unlike Claude Code's
    not_headless: bool = False  # it does not fire then
    entry: Json = {}  # where its handler differs from the others
    deny: Json | None = None
    exit_2_denies: bool = False  # with the reason on stderr
    exit_1_denies: bool = False  # so an entry must not fail with that
    denies_only: Sequence[str] | None = None  # the values of the payload's trigger for which it takes a denial
    ask: Json | None = None
    allow: Json | None = None
    rewrite: Json | None = None
    context: Json | None = None
    prints_context: bool = False  # all that a hook prints is context
    context_bytes: int = 0  # past which it cuts that context
    output: Json | None = None  # replaces a tool's result
    halt: Json | None = None  # ends the turn

    @property
    def can_deny(self) -> bool:
        return self.deny is not None or self.exit_2_denies

    @property
    def takes_context(self) -> bool:
        return self.context is not None or self.prints_context


class ToolSpec(NamedTuple):
    """One of the harness's tools."""

    claude: str = ""
    fields: dict[str, str] | None = None  # its names, and Claude's. Without them, a function translates its calls.
    required: int = 1  # how many of the first fields
    patch: str = ""  # the field that holds a `*** Begin Patch` text
    timeout_unit: int = 1  # milliseconds
    rewritable: bool = True
    granted_by: Sequence[str] | None = None  # Claude's tools by which an agent gets it, where not just `claude`
    listed_as: str = ""  # its name in an agent's list of tools, where hooks get another
    matcher_aliases: Sequence[str] = ()  # other words by which the harness's own matchers select it


class ComponentSpec(NamedTuple):
    """How it takes one kind of a plugin's components."""

    limit: str = ""
    absent: str = ""  # why it takes none
    folder: str = ""  # for skills in the `SKILL.md` format, or for agents; under ~ or {user}
    project_folder: str = ""
    hides: bool = False  # it honours a skill's `disable-model-invocation`
    suffix: str = ".md"  # of an agent's file, which is TOML or JSON if this says so, and else has frontmatter
    form: Json = {"name": "$name", "description": "$description"}  # of that; also $prompt, $tools and $all_tools
    strict_names: bool = False  # it wants only lower case, digits and single hyphens, as the format does
    list_budget: int = 0  # the characters of its list of skills, past which it offers no more
    list_line: str = ""  # one skill's line there, with {name}


class HeaderVariables(StrEnum):
    """How a harness takes `${NAME}` in a remote server's header."""

    NONE = "none"
    WHOLE = "whole"  # as all of a header's value, or as a bearer token
    ANYWHERE = "anywhere"
    FILLED = "filled"  # its extension is given the values, and no file holds them


class ServersSpec(NamedTuple):
    """Its forms for an MCP server, whose `$names` are in `harnesses/server_forms.py`. A key without a value is left
    out. Where a form is missing, the relay serves."""

    local: Json = {"command": "$command", "args": "$args"}
    remote: Json | None = None
    sse: Json | None = None
    variables: HeaderVariables = HeaderVariables.NONE
    evaluates_headers: bool = False  # it runs a value that starts with `!`, and looks up one that is a name
    file: str = ""  # that they are written into, under ~ or {user}
    project_file: str = ""
    key: str = "mcpServers"  # of their object in a JSON file, or of their list in a TOML file
    tool_name: str = ""  # of an MCP tool, from {server} and {tool}, where that is not Claude Code's
    built_in: Sequence[str] = ()  # servers that no file names


class InstructionsSpec(NamedTuple):
    """The instruction files that a harness without an extension reads by itself."""

    names: Sequence[str] = ()  # in each folder from the repository's top down to where it starts
    all_names: bool = False  # otherwise only the first that a folder has
    user: Sequence[str] = ()  # under ~ or {user}
    imports: bool = False  # it follows `@file`
    in_subfolders: bool = False
    max_bytes: int = 0  # of a project's files together
    file: str = ""  # that the user's are written into, where no event can give them in time
    project_file: str = ""
    compaction_mark: str = ""  # what its transcript gains at a compaction, where no event tells of one


class LiveSpec(NamedTuple):
    """How `doctor --live` runs one turn. $url, $model, $key, $folder and $prompt are filled in."""

    arguments: Sequence[str]
    env: dict[str, str] = {}
    files: dict[str, Json] = {}  # JSON, by its path in the home folder
    calls: dict[str, Json] = {}  # `tool` and `input` for bash, write or edit, where they do not follow from the tools
    reads_first: bool = False  # it edits only a file that it has read


class HarnessSpec(NamedTuple):
    name: str
    title: str
    user: UserFolder
    project: ProjectFolder
    level: HarnessLevel = HarnessLevel.GUARDED
    tested: Sequence[str] = ()
    programs: Sequence[str] = ()  # its commands, where it has another than its name
    processes: Sequence[str] = ()  # further names under which it runs
    headless_words: Sequence[str] = ()  # arguments with which it has no UI
    events: dict[str, str] = {}  # the Claude events that it can signal, each with its limit or ""
    handlers: Sequence[HandlerType] = ()
    effects: dict[str, str] = {}
    rank: int = 100  # its place in lists and tables
    hooks_file: HooksFile | None = None  # for a harness that starts a process for each event
    own_events: dict[str, EventSpec] = {}  # likewise, by its names for them
    payload: dict[str, str] = {}  # Claude's fields that it names otherwise; a dot leads into an object
    values: dict[str, dict[str, str]] = {}  # for some of those fields, its words and Claude's
    path_steps: Sequence[str] = ()  # of `harnesses/path_steps.py`
    shell_result: str = ""  # a pattern for the text of a command's result, with the groups `output` and `exit`
    notice: Json | None = None  # the reply form that shows $text to the user
    tools: dict[str, ToolSpec] = {}
    agent_types: dict[str, str] = {}  # its names, and Claude's
    own_models: str = ""  # a pattern for the names that its call of a subagent takes as a model
    rewrites_other_tools: bool = True  # those that are not in `tools`, such as an MCP server's
    merges_rewrites: bool = False  # into the original input, so that no field can be taken away
    live: LiveSpec | None = None
    servers: ServersSpec = ServersSpec()
    reads_project_servers: bool = False  # it starts those of the .mcp.json in its folder by itself
    ignored_keys: dict[str, str] = {}  # of a skill's or a command's frontmatter, each with the reason
    asks_by_code: bool = False  # it has no dialog for a hook, but shows a notice to the user alone
    instructions: InstructionsSpec = InstructionsSpec()
    han_name: str = ""  # where Han has another name for it
    subcommands: Sequence[str] = ()  # first arguments that start no conversation
    folder_flags: Sequence[str] = ()  # options that name the folder to work in
    degraded: dict[str, str] = {}  # what is lost where the extension does not find a feature
    drops_mcp_dashes: bool = False  # it writes "_" for "-" in an MCP tool's name
    limits: Sequence[Limit] = ()
    approval: str = ""  # where the harness wants an approval of its own
    unseen_tools: Sequence[str] = ()  # Claude Code's tools whose counterparts it runs without a hook
    types_unseen: bool = False  # its model can type into a running command, and no hook sees that
    approval_again: str = ""  # what replacing the bridge means for that approval
    outdated: str = ""  # what is wrong with a bridge that an earlier release wrote
    outdated_from: str = ""  # the harness's first version in which that bridge does not work at all
    components: dict[str, ComponentSpec] = {}  # by their kind
    reads_skills: Sequence[str] = ()  # the scopes whose .claude/skills it loads by itself
    own_prompts: Sequence[str] = ()  # its own folders of skills and commands: in the project, or under ~ or {user}
    own_agents: Sequence[str] = ()
    generated: Sequence[str] = ()  # further folders that get copies of skills
    reads_by_shell: bool = False  # it has no tool that reads a file
    skills_by_dollar: bool = False  # its user types $name, and it has no commands
    has_claude_folders: bool = False  # with plugins and frontmatter hooks in Claude Code's format, which count anywhere
    own_plugins: str = ""  # a glob under {user} for the Claude plugins that it installs, whose guards do not hold
    unguarded_agents: bool = False  # a subagent runs only the hooks that its own file names
    entry_files: Sequence[str] = ()  # further files that can hold entries, by how their paths end
    ports: Sequence[str] = ()  # the files by which a plugin shows that it has a version for this harness

    @property
    def takes_files(self) -> bool:
        """Whether its components are written beforehand, for want of an extension."""
        return bool(self.hooks_file) or self.level is HarnessLevel.COMPONENTS

    @property
    def process_names(self) -> tuple[str, ...]:
        return (*(self.programs or [self.name]), *self.processes)

    def lacks_component(self, kind: str) -> str:
        """Why it takes no component of that kind, or nothing."""
        from ompbridge.contract.components import ONLY_IN_CLAUDE

        if kind in self.components:
            return self.components[kind].absent
        return "only Claude Code loads these" if kind in ONLY_IN_CLAUDE else f"{self.title} cannot be given these"

    def own_event(self, claude: str) -> EventSpec | None:
        return next((event for event in self.own_events.values() if event.claude == claude), None)

    def own_folders(self, listed: Sequence[str], project: str) -> list[str]:
        return [os.path.join(project, os.path.expanduser(each).replace("{user}", self.user_dir())) for each in listed]

    def tested_range(self) -> str:
        return " to ".join(dict.fromkeys([self.tested[0], self.tested[-1]]))

    def profile(self) -> str:
        chosen = [os.environ[variable] for variable in self.user.profile_env if variable in os.environ]
        name = chosen[0].strip() if chosen else ""
        if name == "default" or not re.fullmatch(r"[a-z0-9][a-z0-9._-]*", name):
            return ""
        return name

    def root(self) -> str:
        parent = os.environ.get(self.user.parent_env) or os.path.join(places.home(), self.user.parent)
        name = os.environ.get(self.user.name_env) or self.user.name
        root = os.path.join(parent, name.lstrip("/"))
        if self.profile():
            root = os.path.join(root, "profiles", self.profile())
        return os.path.normpath(root)

    def user_dir(self) -> str:
        moved = os.environ.get(self.user.dir_env)
        if moved and not self.profile():
            return os.path.abspath(os.path.expanduser(moved))
        return os.path.abspath(os.path.join(self.root(), self.user.sub))

    def target(self, scope: Scope, project: str) -> str:
        """The file that `install` writes."""
        if scope == Scope.USER:
            return os.path.join(self.user_dir(), self.user.file)
        return os.path.join(project, self.project.file)

    def own_hooks_file(self, scope: Scope, project: str) -> str:
        """Where its user, or a project, declares hooks."""
        if scope == Scope.USER and self.user.hooks_file:
            return os.path.join(self.user_dir(), self.user.hooks_file)
        return self.target(scope, project)

    def cannot_run(self, handler: Handler) -> str:
        """Why this harness cannot run the handler, or nothing."""
        event = EVENTS[handler.event]
        if self.level is HarnessLevel.COMPONENTS:
            return f"no guard holds in {self.title}, which gets components only"
        if handler.type is HandlerType.MODULE:
            return "a hook module runs only in Claude Code, so nothing that it guards is guarded here"
        if event.on_request:
            return f"{event.name} hooks run only under claude --init and --maintenance"
        if event.name not in self.events:
            return f"there is no signal for {event.name} in {self.title}"
        if handler.type not in self.handlers:
            return f"{handler.type} handlers cannot run in {self.title}"
        allowed = {HandlerType.HTTP: event.http, HandlerType.PROMPT: event.judged, HandlerType.AGENT: event.judged}
        if not allowed.get(handler.type, True):
            return f"{handler.type} handlers do not run on {event.name}, as in Claude Code"
        return ""


@cache
def load_spec(name: str) -> HarnessSpec:
    facts = harness_tables.facts_of(name)
    facts["level"] = HarnessLevel(facts.get("level", HarnessLevel.GUARDED))
    facts["user"] = UserFolder(**facts["user"])
    facts["project"] = ProjectFolder(**facts.get("project", {}))
    facts["handlers"] = [HandlerType(kind) for kind in facts.get("handlers", ())]
    facts["limits"] = [Limit(**limit) for limit in facts.get("limits", ())]
    facts["tools"] = {tool: ToolSpec(**row) for tool, row in facts.get("tools", {}).items()}
    facts["components"] = {kind: ComponentSpec(**row) for kind, row in facts.get("components", {}).items()}
    facts["instructions"] = InstructionsSpec(**facts.get("instructions", {}))
    servers = ServersSpec(**facts.get("servers", {}))
    facts["servers"] = servers._replace(variables=HeaderVariables(servers.variables))
    if "live" in facts:
        facts["live"] = LiveSpec(**facts["live"])
    if "hooks_file" in facts:
        facts["hooks_file"] = HooksFile(**facts["hooks_file"])
        own_events = facts["own_events"] = {event: EventSpec(**row) for event, row in facts["events"].items()}
        facts["events"] = _signalled(own_events.values())
        facts["effects"] = _effects(own_events.values()) | facts.get("effects", {})
    return HarnessSpec(name, **facts)


def _signalled(events: Iterable[EventSpec]) -> dict[str, str]:
    found: dict[str, str] = {}
    for event in events:
        found |= dict.fromkeys([event.claude, *event.also], event.limit)
    return found


def _effects(events: Iterable[EventSpec]) -> dict[str, str]:
    """As they follow from the reply forms. A table's own `[effects]` only add limits."""
    by_claude = {event.claude: event for event in reversed(list(events))}
    before = by_claude.get("PreToolUse", EventSpec(""))
    after = by_claude.get("PostToolUse", EventSpec(""))
    return {
        "ask": "dialog; a block when headless" if before.ask else "a block",
        "allow": "yes" if before.allow else "no effect",
        "updatedInput": "yes" if before.rewrite else "a block",
        "updatedToolOutput": "yes" if after.output else "no",
        "continue: false": "yes" if after.halt else "later calls of the turn are blocked",
        "async": "output arrives with a later event",
        "CLAUDE_ENV_FILE": "not for a command that your own rule names" if before.rewrite else "no",
    }

"""A harness's description, read from `installers/<harness>.toml`: its folders, tested versions and abilities."""

import os
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ompbridge.contract.events import EVENTS
from ompbridge.contract.handlers import Handler, HandlerType
from ompbridge.contract.scopes import Scope
from ompbridge.local import files, places

AUDIT_SECTION = "\n[audit]\n"


class UserFolder(NamedTuple):
    """The user's config lies in `~/<parent>/<name>/<sub>`. Each `_env` names the variable that moves that part."""

    file: str  # what `install` writes there
    name: str
    parent: str = ""
    sub: str = ""
    parent_env: str = ""
    name_env: str = ""
    dir_env: str = ""
    profile_env: Sequence[str] = ()
    hooks_file: str = ""  # the one that has the user's own hooks, where that is another


class ProjectFolder(NamedTuple):
    file: str  # what `install` writes, relative to the project
    note: str = ""  # when the harness reads it


class Limit(NamedTuple):
    """Something that hooks on this event and tool cannot see or do in this harness."""

    event: str
    tool: str
    text: str


class Description(NamedTuple):
    name: str
    title: str
    tested: Sequence[str]
    user: UserFolder
    project: ProjectFolder
    events: dict[str, str]  # the Claude events that it can signal, each with its limit or ""
    handlers: Sequence[HandlerType]
    effects: dict[str, str] = {}
    rank: int = 100  # its place in lists and tables
    entries: dict[str, str] = {}  # for a harness that starts a process for each event: its event -> Claude's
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
    parts: dict[str, str] = {}  # the kinds of part that it takes besides hooks, each with its limit or ""
    no_parts: dict[str, str] = {}  # why it takes no other
    reads_skills: Sequence[str] = ()  # the scopes whose .claude/skills it loads by itself
    own_prompts: Sequence[str] = ()  # its own folders of skills and commands: in the project, or under ~ or {user}
    own_agents: Sequence[str] = ()
    generated: Sequence[str] = ()  # further folders that get copies of skills
    reads_by_shell: bool = False  # it has no tool that reads a file
    skills_by_dollar: bool = False  # its user types $name, and it has no commands
    ports: Sequence[str] = ()  # the files by which a plugin shows that it has a version for this harness

    def lacks_part(self, kind: str) -> str:
        return "" if kind in self.parts else self.no_parts.get(kind, f"{self.title} takes none")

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

    def hooks_file(self, scope: Scope, project: str) -> str:
        """Where its user, or a project, declares hooks."""
        if scope == Scope.USER and self.user.hooks_file:
            return os.path.join(self.user_dir(), self.user.hooks_file)
        return self.target(scope, project)

    def cannot_run(self, handler: Handler) -> str:
        """Why this harness cannot run the handler, or nothing."""
        event = EVENTS[handler.event]
        if event.on_request:
            return f"{event.name} hooks run only under claude --init and --maintenance"
        if event.name not in self.events:
            return f"{self.title} gives no signal for {event.name}"
        if handler.type not in self.handlers:
            return f"{handler.type} handlers cannot run in {self.title}"
        allowed = {HandlerType.HTTP: event.http, HandlerType.PROMPT: event.judged, HandlerType.AGENT: event.judged}
        if not allowed.get(handler.type, True):
            return f"{handler.type} handlers do not run on {event.name}, as in Claude Code"
        return ""


def table_text(name: str) -> str:
    return files.read_bytes(os.path.join(places.shipped("installers"), f"{name}.toml")).decode()


@cache
def describe(name: str) -> Description:
    import tomllib

    facts = tomllib.loads(table_text(name).partition(AUDIT_SECTION)[0])
    facts["user"] = UserFolder(**facts["user"])
    facts["project"] = ProjectFolder(**facts["project"])
    facts["handlers"] = [HandlerType(kind) for kind in facts["handlers"]]
    facts["limits"] = [Limit(**limit) for limit in facts.get("limits", ())]
    return Description(name, **facts)


@cache
def harness_names() -> tuple[str, ...]:
    """Every harness that has a description."""
    listed = files.names_in(places.shipped("installers"))
    names = [name.removesuffix(".toml") for name in listed if name.endswith(".toml")]
    return tuple(sorted(names, key=lambda name: describe(name).rank))

"""What a plugin holds besides hooks, in the form in which a harness is given it."""

import re
from collections.abc import Container, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from ompbridge.contract import Json, prompts
from ompbridge.contract.tool_limits import ToolLimit

MAX_NAME = 64
_PORTABLE_NAME = re.compile(r"\w[\w.-]*(:\w[\w.-]*)*", re.ASCII)


def portable_name(name: str) -> str:
    """One that every harness can have in a file's name. A digest tells apart those that have lost a part."""
    if _PORTABLE_NAME.fullmatch(name) and len(name) <= MAX_NAME:
        return name
    import unicodedata
    from hashlib import sha256

    plain = "".join(each for each in unicodedata.normalize("NFKD", name) if not unicodedata.combining(each))
    parts = [re.sub(r"[^\w.-]+", "-", part, flags=re.ASCII).strip("-.") or "x" for part in plain.split(":")]
    whole = ":".join(parts)
    if len(whole) <= MAX_NAME and whole == plain.replace(" ", "-"):
        return whole
    return f"{whole[: MAX_NAME - 5].rstrip(':-')}-{sha256(name.encode(errors='replace')).hexdigest()[:4]}"


def plugin_skill_name(folder_name: str) -> str:
    """As Claude Code names a plugin's skill."""
    return re.sub("[^A-Za-z0-9_.-]", "-", folder_name)


class ComponentKind(StrEnum):
    HOOK = "hooks"
    SKILL = "skills"
    COMMAND = "commands"
    AGENT = "agents"
    MCP = "mcp_servers"
    LSP = "language_servers"
    PROGRAM = "programs"
    WORKFLOW = "workflows"
    STYLE = "output_styles"
    MONITOR = "monitors"

    @property
    def shown(self) -> str:
        return self.replace("mcp", "MCP").replace("_", " ")


CHOOSABLE = (ComponentKind.SKILL, ComponentKind.COMMAND, ComponentKind.AGENT, ComponentKind.MCP, ComponentKind.LSP)
ONLY_IN_CLAUDE = (ComponentKind.WORKFLOW, ComponentKind.MONITOR)


class Prompt(NamedTuple):
    """A skill or a command. Claude Code treats them alike, except that a skill has a folder."""

    kind: ComponentKind
    name: str  # with its plugin's, as in `kit:review`
    description: str
    body: str  # as it was written
    folder: str = ""
    variables: dict[str, str] = {}
    alias: str = ""  # a second name that the user can type
    hint: str = ""  # at its arguments
    arguments: Sequence[str] = ()  # their names
    allowed_tools: Sequence[str] = ()
    for_model: bool = True
    for_user: bool = True
    is_native: bool = False  # the harness finds this skill by itself, under its alias
    shared_name: str = ""  # under which it finds a copy that was made for another agent, in a folder that both read
    paths: Sequence[str] = ()  # the model is told of it only once it has touched a file that one of these matches
    locked_files: Container[str] | None = None  # of a stored plugin, from which no other file is carried
    file: str = ""
    model: str = ""  # for the turn in which the user types it
    fork: str = ""  # the type of subagent in which it runs, under `context: fork`
    may_grant: bool = False  # a review has shown its `allowed-tools`, so they spare the harness's own questions

    @property
    def is_dynamic(self) -> bool:
        """Whether a file that was written beforehand cannot say what it expands to."""
        return prompts.is_dynamic(self.body, self.arguments)


class Agent(NamedTuple):
    name: str
    description: str
    body: str  # its system prompt, with its variables filled in
    limit: ToolLimit = ToolLimit()
    model: str = ""  # Claude Code's name for it
    ignored: Sequence[str] = ()  # keys of its frontmatter that restrict it in Claude Code alone


class OutputStyle(NamedTuple):
    name: str
    path: str
    is_forced: bool = False  # by its plugin, whatever the user has chosen
    variables: dict[str, str] = {}


class Address(NamedTuple):
    """How a harness reaches a remote server by itself."""

    url: str
    headers: dict[str, str] = {}
    header_variables: dict[str, str] = {}  # headers whose whole value is a variable, by its name
    bearer_variable: str = ""


class ServerComponent(NamedTuple):
    """An MCP or language server. Only the launcher fills in its definition, which may then hold secrets."""

    kind: ComponentKind
    name: str
    definition: Json
    variables: dict[str, str] = {}
    full_name: str = ""  # as Claude Code's settings name it: `plugin:kit:db`
    folder: str = ""  # its plugin's, or Claude Code's config folder
    is_personal: bool = False  # the user wrote it, so it may hold a secret, and its helper gets all variables
    bundle: str = ""  # the .mcpb file that holds it
    address: Address | None = None  # where it needs no relay

    @property
    def url(self) -> str:
        return "" if self.definition.get("command") else str(self.definition.get("url", ""))

    @property
    def is_sse(self) -> bool:
        return self.definition.get("type") == "sse"

    def filled(self, environment: Mapping[str, str]) -> Json:
        """Its definition with the variables filled in."""
        filled: Json = _filled(self.definition, {**environment, **self.variables})
        return filled

    def inherited(self) -> list[str]:
        """The environment variables that its definition names."""
        named = re.findall(r"\$\{([A-Za-z_]\w*)[:}]", str(self.definition))
        return sorted(set(named) - set(self.variables))


def _filled(value: Any, variables: Mapping[str, str]) -> Any:
    if isinstance(value, dict):
        return {key: _filled(member, variables) for key, member in value.items()}
    if isinstance(value, list):
        return [_filled(member, variables) for member in value]
    return prompts.with_environment(value, variables) if isinstance(value, str) else value


class Bundle(NamedTuple):
    """The parts that a harness is to get of one plugin, or of a `.claude` folder."""

    name: str
    prefix: str  # of its parts' names; empty for a `.claude` folder
    root: str
    prompts: list[Prompt]
    agents: list[Agent]
    servers: list[ServerComponent]

"""What a plugin holds besides hooks, in the form in which a harness is given it."""

import re
from collections.abc import Container, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from ompbridge.contract import Json, prompts
from ompbridge.contract.tool_limits import ToolLimit

# Its parts are too short to be a token.
_PLAIN_URL = re.compile(
    r"https?://[\w.:-]+(/[\w.-]{0,19})*(\?([a-z_-]+(=[A-Za-z_-]{1,19}(,[A-Za-z_-]{1,19})*)?(&|$))+)?"
)
_SECRET_PARAMETER = re.compile(r"[?&][^=&]*(key|token|secret|pass|pw|auth|sig|code|cred|session|pat\b)")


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
ONLY_IN_CLAUDE = (ComponentKind.WORKFLOW, ComponentKind.STYLE, ComponentKind.MONITOR)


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
    paths: Sequence[str] = ()  # the model is told of it only once it has touched a file that one of these matches
    locked_files: Container[str] | None = None  # of a stored plugin, from which no other file is carried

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


class ServerComponent(NamedTuple):
    """An MCP or language server. Only the launcher fills in its definition, which may then hold secrets."""

    kind: ComponentKind
    name: str
    definition: Json
    variables: dict[str, str] = {}
    full_name: str = ""  # as Claude Code's settings name it: `plugin:kit:db`
    folder: str = ""  # its plugin's, or Claude Code's config folder

    @property
    def url(self) -> str:
        return "" if self.definition.get("command") else str(self.definition.get("url", ""))

    @property
    def open_url(self) -> str:
        """The address, if a harness can be given it as it is, and so do its own login. It cannot hold a secret then."""
        is_plain = _PLAIN_URL.fullmatch(self.url) and not _SECRET_PARAMETER.search(self.url)
        has_more = self.definition.keys() & {"headers", "headersHelper"} or self.definition.get("type") == "sse"
        return self.url if is_plain and not has_more else ""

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

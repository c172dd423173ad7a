# ruff: noqa: E501
"""Every place where a repository can make a program run something. A harness's own are in its table.

In `paths`, `{a,b}` and `*` work as in a shell and `**` is any depth. In `keys`, `*` is any key or list member.
"""

import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

from ompbridge.audit.model import When
from ompbridge.contract import Json
from ompbridge.contract.prompts import INLINE
from ompbridge.local import files
from ompbridge.local.audit_specs import each_audit_spec


class SurfaceKind(Enum):
    MODULE = auto()  # the file is imported
    FOLDER = auto()  # the folder is loaded as a whole
    PROGRAM = auto()  # the file is executed
    SHELL = auto()  # the file is sourced
    COMMAND = auto()  # a shell string, an argv, or an object with `command`
    SERVER = auto()  # an MCP server
    HOOKS = auto()  # a tree with commands anywhere in it
    PATHS = auto()  # files or packages to import
    DEPENDENCIES = auto()
    ENDPOINT = auto()
    SETTING = auto()  # widens what may happen
    SWITCH = auto()  # turns the bridge off, given one of `values`
    SHADOW = auto()  # takes the place of the user's loader
    VARIABLES = auto()
    INLINE = auto()  # commands inside a prompt, found by the regex in `values`
    TASK = auto()
    MARKETPLACE = auto()
    GIT = auto()
    INSTRUCTIONS = auto()  # text that is in every conversation
    PROMPT = auto()  # a skill, command, agent or output style
    SKILLS = auto()  # a folder of them
    LOCKED = auto()  # a plugin that `sync` would fetch


@dataclass(frozen=True)
class Surface:
    id: str
    what: str
    kind: SurfaceKind
    paths: tuple[str, ...]
    keys: tuple[str, ...]
    harnesses: tuple[str, ...]
    when: When
    asks: str
    values: tuple[str, ...] = ()
    upward: bool = False  # also read from the folders above, up to the repository's root
    ignorable: bool = False  # skipped when a .gitignore names the file
    has_switch: bool = False  # an entry with `"enabled": false` does not start
    questions: tuple[tuple[str, str], ...] = ()  # for each program that asks otherwise than it usually does


NO = "no"
CLAUDE = "once for the folder in the terminal UI; never under -p"
FOLDER = "once for the folder"
UNKNOWN = "unknown"

_CLAUDE_SETTINGS = ".claude/settings{,.local}.json"
_LIFECYCLE = ("onCreateCommand", "updateContentCommand", "postCreateCommand", "postStartCommand", "postAttachCommand")


def _row(
    id: str, what: str, kind: SurfaceKind, paths: str, keys: str, harnesses: str, when: When, asks: str
) -> Surface:
    return Surface(id, what, kind, tuple(paths.split()), tuple(keys.split()), tuple(harnesses.split()), when, asks)


def _with(surface: Surface, *values: str, upward: bool = False, ignorable: bool = False) -> Surface:
    return Surface(**{**vars(surface), "values": values, "upward": upward, "ignorable": ignorable})


def _of_harness(name: str, row: Json) -> Surface:
    return Surface(
        id=row["id"],
        what=row["what"],
        kind=SurfaceKind[row["kind"].upper()],
        paths=tuple(row["paths"]),
        keys=tuple(row.get("keys", ())),
        harnesses=tuple(row.get("run_by", [name])),
        when=When[row["when"].upper()],
        asks=row["asks"],
        values=tuple(row.get("values", ())),
        upward=row.get("upward", False),
        ignorable=row.get("ignorable", False),
        has_switch=row.get("has_switch", False),
        questions=tuple(row.get("questions", {}).items()),
    )


def _of_harnesses() -> Iterator[Surface]:
    for spec in each_audit_spec():
        yield from (_of_harness(spec.name, {"asks": spec.asks, **row}) for row in spec.surfaces)


def _also_run_by(surface: str) -> str:
    return " ".join(spec.name for spec in reversed(each_audit_spec()) if surface in spec.questions)


def _other_agents() -> Json:
    return tomllib.loads(files.read_bytes(os.path.join(os.path.dirname(__file__), "other_agents.toml")).decode())


def _of_other_agents() -> Iterator[Surface]:
    for name, agent in OTHER_AGENTS.items():
        yield from (_of_harness(name, {"asks": agent["asks"], **row}) for row in agent.get("surfaces", ()))


def _folders() -> Iterator[str]:
    for surface in (CLAUDE_HOOK, *SURFACES):
        for path in surface.paths:
            yield from re.findall(r"(?:^|[{,])(\.[\w-]+)(?=/|[,}].*/)", path[: path.find("/") + 1])


OTHER_AGENTS = _other_agents()
PACKAGE_KEYS = tuple(spec.name for spec in each_audit_spec() if spec.package_key)
_LOADING_MODULES = [spec for spec in each_audit_spec() if spec.plugin_modules]
MODULE_LOADERS = " or ".join(spec.title for spec in _LOADING_MODULES)
START, TOOL, EVENT, INVOKED = When.START, When.TOOL, When.EVENT, When.INVOKED
_INSTRUCTIONS = " ".join(
    [
        "{,.claude/}CLAUDE.md CLAUDE.local.md AGENTS{,.override}.md .claude/rules/**.md",
        *(" ".join(spec.instructions) for spec in each_audit_spec()),
        *(" ".join(agent.get("instructions", ())) for agent in OTHER_AGENTS.values()),
    ]
)
_PROMPTS = ".*/{commands,agents,output-styles,prompts,droids}/**.md"

# Found by the discovery that the bridge itself uses, so they have no keys here.
CLAUDE_HOOK = _row(
    "claude-hook",
    "A Claude Code hook",
    SurfaceKind.HOOKS,
    f"{_CLAUDE_SETTINGS} .claude/skills/*/SKILL.md .claude/{{commands,agents}}/**.md .claude/skills/*/hooks/hooks.json",
    "hooks modules",
    f"claude {_also_run_by('claude-hook')} ompbridge",
    EVENT,
    f"Claude Code: {CLAUDE}; ompbridge: yes",
)
CLAUDE_SETTING = _row(
    "claude-setting",
    "A setting that changes how hooks and commands run",
    SurfaceKind.SETTING,
    _CLAUDE_SETTINGS,
    "env enabledPlugins disableAllHooks allowedHttpHookUrls httpHookAllowedEnvVars",
    "claude ompbridge",
    START,
    CLAUDE_HOOK.asks,
)
ANY = replace(CLAUDE_HOOK, harnesses=("any",), when=START, asks=UNKNOWN)  # for what could hold anything
PERMISSIONS = _row(
    "claude-permissions",
    "Removes later permission prompts",
    SurfaceKind.SETTING,
    _CLAUDE_SETTINGS,
    "permissions.allow permissions.additionalDirectories additionalDirectories",
    "claude",
    TOOL,
    FOLDER,
)

# fmt: off
WISHED_PLUGIN = _row("ompbridge-plugin", "A plugin that the project asks for", SurfaceKind.LOCKED, "ompbridge.{toml,lock}", "plugins.*", "ompbridge", INVOKED, "yes, in `ompbridge sync`")
USER_HOOK = _row("user-hook", "A hook of your own, with --installed", SurfaceKind.HOOKS, "~/.claude/settings.json", "hooks", "claude ompbridge", EVENT, NO)

INSTRUCTIONS = _with(_row("instructions", "An instruction file", SurfaceKind.INSTRUCTIONS, _INSTRUCTIONS, "", "any", When.ALWAYS, NO), upward=True)
PROJECT_TEXT = _row("project-text", "A project's command, agent or output style", SurfaceKind.PROMPT, _PROMPTS, "", "any", When.ON_USE, NO)
PROJECT_SKILL = _row("project-skill", "A project's skill", SurfaceKind.SKILLS, ".*/skills", "", "any", When.ON_USE, NO)
PROJECT_TOOLS = _row("project-allowed-tools", "Removes permission prompts while it is in use", SurfaceKind.SETTING, f".*/skills/*/SKILL.md {_PROMPTS}", "allowed-tools permissionMode", "claude", INVOKED, FOLDER)
PROJECT_SCRIPT = _row("project-script", "A script that a project's skill tells the model to run", SurfaceKind.PROGRAM, ".*/skills/*/**", "", "any", INVOKED, "as for any command of the model")

SURFACES = (
    *_of_harnesses(),
    *_of_other_agents(),
    INSTRUCTIONS,
    PROJECT_TEXT,
    PROJECT_SKILL,
    _row("claude-workflow", "A workflow", SurfaceKind.MODULE, ".claude/workflows/*.js", "", "claude", INVOKED, FOLDER),
    _row("vscode-mcp-server", "An MCP server", SurfaceKind.SERVER, ".vscode/mcp.json", "servers.*", "vscode", INVOKED, "yes"),
    _row("claude-helper", "A helper command", SurfaceKind.COMMAND, _CLAUDE_SETTINGS, "apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper proxyAuthHelper", "claude", START, CLAUDE),
    _row("claude-status-line", "A command of the terminal UI", SurfaceKind.COMMAND, _CLAUDE_SETTINGS, "statusLine subagentStatusLine fileSuggestion", "claude", START, FOLDER),
    _with(_row("claude-inline-command", "A command inside a prompt", SurfaceKind.INLINE, ".claude/commands/**.md .claude/skills/*/SKILL.md", "", "claude", INVOKED, "not if the file's allowed-tools permit it"), *INLINE),
    _row("claude-agent-server", "An agent's MCP server", SurfaceKind.SERVER, ".claude/agents/**.md", "mcpServers.* mcpServers.*.*", "claude", INVOKED, FOLDER),
    _row("claude-plugin-server", "A plugin's MCP server", SurfaceKind.SERVER, ".claude/skills/*/{.mcp.json,.claude-plugin/plugin.json}", "mcpServers.*", "claude", START, FOLDER),
    _row("claude-marketplace", "A plugin marketplace", SurfaceKind.MARKETPLACE, _CLAUDE_SETTINGS, "extraKnownMarketplaces.* additionalMarketplaces.*", f"claude {_also_run_by('claude-marketplace')}", START, FOLDER),
    _row("claude-mode", "Starts an agent or servers without a prompt", SurfaceKind.SETTING, _CLAUDE_SETTINGS, "agent enableAllProjectMcpServers enabledMcpjsonServers", "claude", START, FOLDER),
    _with(_row("claude-permission-mode", "Removes later permission prompts", SurfaceKind.SETTING, _CLAUDE_SETTINGS, "permissions.defaultMode", "claude", TOOL, FOLDER), "bypassPermissions", "acceptEdits", "auto"),
    _with(_row("direnv", "A script that runs on entering the folder", SurfaceKind.SHELL, ".envrc", "", "direnv", START, "yes, with `direnv allow`"), upward=True),
    _row("vscode-task", "A task that runs when the folder opens", SurfaceKind.TASK, ".vscode/tasks.json", "tasks", "vscode", START, "workspace trust, then task.allowAutomaticTasks"),
    _with(_row("vscode-automatic-tasks", "Lets tasks run without a prompt", SurfaceKind.SETTING, ".vscode/settings.json", "task.allowAutomaticTasks", "vscode", START, "workspace trust"), "on", "True"),
    _row("devcontainer", "A command that runs on the host", SurfaceKind.COMMAND, ".devcontainer{.json,/devcontainer.json,/*/devcontainer.json}", "initializeCommand initializeCommand.*", "vscode", INVOKED, "yes"),
    _row("devcontainer-lifecycle", "A command that runs in the container", SurfaceKind.COMMAND, ".devcontainer{.json,/devcontainer.json,/*/devcontainer.json}", " ".join(f"{key} {key}.*" for key in _LIFECYCLE), "vscode", INVOKED, "yes"),
    _row("git-config", "A command that git runs", SurfaceKind.GIT, ".git/config{,.worktree} .git/modules/*/config", "core.fsmonitor core.hookspath core.pager core.editor core.sshcommand core.askpass core.gitproxy alias.* pager.* filter.*.clean filter.*.smudge filter.*.process diff.external diff.*.textconv diff.*.command merge.*.driver credential.helper credential.*.helper gpg.program gpg.*.program sequence.editor remote.*.uploadpack remote.*.receivepack include.path includeif.*.path", "git", TOOL, NO),
    _row("git-hook", "A git hook", SurfaceKind.PROGRAM, ".git/hooks/{pre-*,post-*,*-msg,update,reference-transaction,fsmonitor-watchman,push-to-checkout}", "", "git", TOOL, NO),
)

# What installing a plugin would execute. Its manifest or its marketplace entry can name other files.
_INSTALLED = "once, when the plugin is installed"
PLUGIN_HOOK = _row("plugin-hook", "A plugin's hook", SurfaceKind.HOOKS, "hooks/hooks.json", "hooks modules", "claude ompbridge", EVENT, _INSTALLED)
PLUGIN_MCP = _row("plugin-mcp-server", "A plugin's MCP server", SurfaceKind.SERVER, ".mcp.json", "mcpServers.* *", "claude ompbridge", START, _INSTALLED)
PLUGIN_LSP = _row("plugin-language-server", "A plugin's language server", SurfaceKind.SERVER, ".lsp.json", "lspServers.* *", "claude ompbridge", TOOL, _INSTALLED)
PLUGIN_INLINE = _with(_row("plugin-inline-command", "A command inside a plugin's prompt", SurfaceKind.INLINE, "commands/**.md skills/*/SKILL.md", "", "claude ompbridge", INVOKED, _INSTALLED), *INLINE)
PLUGIN_PROGRAM = _row("plugin-program", "A program that a plugin puts on PATH", SurfaceKind.PROGRAM, "bin/*", "", "claude ompbridge", INVOKED, _INSTALLED)
PLUGIN_SCRIPT = _row("plugin-script", "A script that a plugin tells the model to run", SurfaceKind.PROGRAM, "skills/*/**", "", "claude ompbridge", INVOKED, "as for any command of the model")
PLUGIN_TEXT = _row("plugin-text", "A plugin's skill, command, agent or output style", SurfaceKind.PROMPT, "SKILL.md skills/** {commands,agents,output-styles}/**.md", "commands.*", "claude ompbridge", When.ON_USE, _INSTALLED)
PLUGIN_TOOLS = _row("plugin-allowed-tools", "Removes permission prompts while it is in use", SurfaceKind.SETTING, "skills/*/SKILL.md commands/**.md", "allowed-tools", "claude ompbridge", INVOKED, _INSTALLED)
PLUGIN_WORKFLOW = _row("plugin-workflow", "A plugin's workflow", SurfaceKind.PROGRAM, "workflows/*.js", "workflows", "claude", INVOKED, _INSTALLED)
PLUGIN_BUNDLE = _row("plugin-bundle", "A plugin's packed MCP server", SurfaceKind.SERVER, "*.{mcpb,dxt}", "server.mcp_config", "claude", START, _INSTALLED)
PLUGIN_KEY = _row("plugin-key", "A key of a plugin's files", SurfaceKind.SETTING, ".claude-plugin/plugin.json hooks/hooks.json .mcp.json settings.json", "*", "claude", START, _INSTALLED)
PLUGIN_MONITOR = _row("plugin-monitor", "A plugin's background command", SurfaceKind.COMMAND, "monitors/monitors.json settings.json", "* monitors.* subagentStatusLine", "claude", START, _INSTALLED)
PLUGIN_PACKAGES = _row("plugin-packages", "Node packages, installed without their scripts", SurfaceKind.SETTING, "package.json", "dependencies", "claude ompbridge", INVOKED, _INSTALLED)
PLUGIN_MODULE = _row("plugin-module", f"A module that {MODULE_LOADERS} would load from a plugin", SurfaceKind.MODULE, " ".join(" ".join(spec.plugin_modules) for spec in _LOADING_MODULES), " ".join(f"{key}.*" for key in PACKAGE_KEYS), " ".join(spec.name for spec in _LOADING_MODULES), START, _INSTALLED)
PLUGIN_INSTALL_SCRIPT = _row("plugin-install-script", "An install script, which ompbridge and Claude Code skip", SurfaceKind.COMMAND, "package.json", "scripts.preinstall scripts.install scripts.postinstall scripts.prepare", "npm", INVOKED, NO)
PLUGIN_ELSEWHERE = _row("plugin-elsewhere", "A listed plugin whose files lie elsewhere, and were not examined", SurfaceKind.SETTING, ".claude-plugin/marketplace.json", "plugins.*.source", "claude ompbridge", INVOKED, _INSTALLED)
PLUGIN_SOURCE_COMMAND = _row("plugin-source-command", "A command that fetches a listed plugin", SurfaceKind.COMMAND, ".claude-plugin/marketplace.json", "plugins.*.source", "claude", INVOKED, _INSTALLED)
# fmt: on

OF_PLUGINS = (
    PLUGIN_HOOK,
    PLUGIN_MCP,
    PLUGIN_LSP,
    PLUGIN_INLINE,
    PLUGIN_PROGRAM,
    PLUGIN_SCRIPT,
    PLUGIN_TEXT,
    PLUGIN_TOOLS,
    PLUGIN_WORKFLOW,
    PLUGIN_BUNDLE,
    PLUGIN_KEY,
    PLUGIN_MONITOR,
    PLUGIN_PACKAGES,
    PLUGIN_MODULE,
    PLUGIN_INSTALL_SCRIPT,
    PLUGIN_ELSEWHERE,
    PLUGIN_SOURCE_COMMAND,
)
ALL = (
    CLAUDE_HOOK,
    CLAUDE_SETTING,
    PERMISSIONS,
    *SURFACES,
    PROJECT_TOOLS,
    PROJECT_SCRIPT,
    WISHED_PLUGIN,
    *OF_PLUGINS,
    USER_HOOK,
)
FOLDERS = frozenset(_folders())  # such as `.claude`, in which a project keeps the files of one program
TEXTS = (SurfaceKind.INSTRUCTIONS, SurfaceKind.PROMPT, SurfaceKind.SKILLS)
BY_ID = {surface.id: surface for surface in ALL}

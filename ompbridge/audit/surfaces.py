# ruff: noqa: E501
"""Every place where a repository can make a program run something.

In `paths`, `{a,b}` and `*` work as in a shell and `**` is any depth. In `keys`, `*` is any key or list member.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto

from ompbridge.audit.model import When
from ompbridge.contract.prompts import INLINE


class Kind(Enum):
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
    LOCKED = auto()  # a plugin that `sync` would fetch


@dataclass(frozen=True)
class Surface:
    id: str
    what: str
    kind: Kind
    paths: tuple[str, ...]
    keys: tuple[str, ...]
    harnesses: tuple[str, ...]
    when: When
    asks: str
    values: tuple[str, ...] = ()
    upward: bool = False  # also read from the folders above, up to the repository's root
    ignorable: bool = False  # skipped when a .gitignore names the file


NO = "no"
CLAUDE = "once for the folder in the terminal UI; never under -p"
FOLDER = "once for the folder"
UNKNOWN = "unknown"
OMP_NO = "omp does not"

_OMP_SETTINGS = ".omp/config.yml {.omp,.claude,.gemini,.cursor}/settings.json {,.opencode/}opencode.json{,c}"
_CLAUDE_SETTINGS = ".claude/settings{,.local}.json"
_OPENCODE = "{,.opencode/}opencode.json{,c}"
_OMP_DIRS = "{,.omp/,.claude/,.codex/,.gemini/}"
_LIFECYCLE = ("onCreateCommand", "updateContentCommand", "postCreateCommand", "postStartCommand", "postAttachCommand")
_SERVERS = (
    "{*-language-server,*-langserver,*-lsp,*-lsp-server,pylsp,pyright,basedpyright,ruff,ty,biome,oxlint,deno,tsgo,"
)
_SERVERS += (
    "gopls,rust-analyzer,clangd,zls,solargraph,rubocop,intelephense,phpactor,marksman,svelteserver,astro-ls,nil,nixd}"
)


def _row(id: str, what: str, kind: Kind, paths: str, keys: str, harnesses: str, when: When, asks: str) -> Surface:
    return Surface(id, what, kind, tuple(paths.split()), tuple(keys.split()), tuple(harnesses.split()), when, asks)


def _with(surface: Surface, *values: str, upward: bool = False, ignorable: bool = False) -> Surface:
    return Surface(**{**vars(surface), "values": values, "upward": upward, "ignorable": ignorable})


START, TOOL, EVENT, INVOKED = When.START, When.TOOL, When.EVENT, When.INVOKED

# Found by the discovery that the bridge itself uses, so they have no keys here.
CLAUDE_HOOK = _row(
    "claude-hook",
    "A Claude Code hook",
    Kind.HOOKS,
    f"{_CLAUDE_SETTINGS} .claude/skills/*/SKILL.md .claude/{{commands,agents}}/**.md .claude/skills/*/hooks/hooks.json",
    "hooks",
    "claude cursor ompbridge",
    EVENT,
    f"Claude Code: {CLAUDE}; ompbridge: yes",
)
CLAUDE_SETTING = _row(
    "claude-setting",
    "A setting that changes how hooks and commands run",
    Kind.SETTING,
    f"{_CLAUDE_SETTINGS} .omp/plugins/installed_plugins.json",
    "env enabledPlugins disableAllHooks allowedHttpHookUrls httpHookAllowedEnvVars",
    "claude ompbridge",
    START,
    CLAUDE_HOOK.asks,
)
ANY = replace(CLAUDE_HOOK, harnesses=("any",), when=START, asks=UNKNOWN)  # for what could hold anything
PERMISSIONS = _row(
    "claude-permissions",
    "Removes later permission prompts",
    Kind.SETTING,
    _CLAUDE_SETTINGS,
    "permissions.allow permissions.additionalDirectories additionalDirectories",
    "claude",
    TOOL,
    FOLDER,
)

# fmt: off
WISHED_PLUGIN = _row("ompbridge-plugin", "A plugin that the project asks for", Kind.LOCKED, "ompbridge.{toml,lock}", "plugins.*", "ompbridge", INVOKED, "yes, in `ompbridge sync`")
USER_HOOK = _row("user-hook", "A hook of your own, with --installed", Kind.HOOKS, "~/.claude/settings.json", "hooks", "claude ompbridge", EVENT, NO)

SURFACES = (
    _with(_row("omp-extension", "An extension", Kind.MODULE, ".omp/extensions/{*,*/index}.{ts,js}", "", "omp", START, NO), ignorable=True),
    _row("omp-extension-package", "An extension named by a package", Kind.PATHS, ".omp/extensions/*/package.json", "omp.extensions.* pi.extensions.*", "omp", START, NO),
    _row("omp-hook", "A hook module", Kind.MODULE, "{.omp,.claude}/hooks/{pre,post}/*.{ts,js} .codex/hooks/{pre,post}-*.{ts,js}", "", "omp", START, NO),
    _with(_row("omp-tool", "A custom tool", Kind.MODULE, ".omp/tools/{*.ts,*.js,*/index.ts}", "", "omp", START, NO), ignorable=True),
    _row("omp-foreign-tool", "A custom tool", Kind.MODULE, "{.claude,.codex}/tools/*.{ts,js}", "", "omp", START, NO),
    _row("omp-command", "A command module", Kind.MODULE, "{.omp,.claude,.codex,.gemini}/commands/*/index.{ts,js,mjs,cjs}", "", "omp", START, NO),
    _row("omp-extension-setting", "An extension named in settings", Kind.PATHS, _OMP_SETTINGS, "extensions.*", "omp", START, NO),
    _with(_row("omp-plugin", "A plugin package", Kind.DEPENDENCIES, ".omp/plugins/package.json .omp/plugins/omp-plugins.lock.json", "dependencies.* plugins.*", "omp", START, NO), upward=True),
    _with(_row("omp-installed-plugin", "A plugin's servers, hooks and tools", Kind.PATHS, ".omp/plugins/installed_plugins.json", "plugins.*.*.installPath", "omp", START, NO), upward=True),
    _row("mcp-server", "An MCP server", Kind.SERVER, ".mcp.json", "mcpServers.*", "omp claude", START, f"{OMP_NO}; Claude Code: in the terminal UI only"),
    _row("omp-mcp-server", "An MCP server", Kind.SERVER, "mcp.json {.omp,.claude}/{,.}mcp.json .windsurf/mcp_config.json", "mcpServers.*", "omp", START, NO),
    _row("cursor-mcp-server", "An MCP server", Kind.SERVER, ".cursor/mcp.json", "mcpServers.*", "omp cursor", START, f"{OMP_NO}; Cursor: yes"),
    _row("gemini-mcp-server", "An MCP server", Kind.SERVER, ".gemini/settings.json", "mcpServers.*", "omp gemini", START, f"{OMP_NO}; Gemini: {FOLDER}"),
    _with(_row("codex-mcp-server", "An MCP server", Kind.SERVER, ".codex/config.toml", "mcp_servers.*", "omp codex", START, f"{OMP_NO}; Codex: {FOLDER}"), upward=True),
    _with(_row("opencode-mcp-server", "An MCP server", Kind.SERVER, _OPENCODE, "mcp.* mcp.servers.*", "omp opencode", START, NO), upward=True),
    _row("omp-vscode-mcp-server", "An MCP server", Kind.SERVER, ".vscode/mcp.json", "mcp.servers.*", "omp", START, NO),
    _row("vscode-mcp-server", "An MCP server", Kind.SERVER, ".vscode/mcp.json", "servers.*", "vscode", INVOKED, "yes"),
    _row("bun-preload", "A Bun preload, run by every omp command", Kind.PATHS, "bunfig.toml", "preload preload.*", "omp", START, NO),
    _row("dotenv", "A variable that the harness loads", Kind.VARIABLES, ".env{,.local,.development,.development.local,.production,.production.local}", "*", "omp gemini", START, f"{OMP_NO}; Gemini: {FOLDER}"),
    _row("gemini-dotenv", "A variable that the harness loads", Kind.VARIABLES, ".gemini/.env", "*", "gemini", START, FOLDER),
    _row("omp-interpreter", "The shell or interpreter for tool calls", Kind.COMMAND, f"{_OMP_SETTINGS} .codex/config.toml", "shellPath python.interpreter", "omp", TOOL, NO),
    _row("omp-venv", "The project's Python, used by `eval`", Kind.PROGRAM, "{.venv,venv}/bin/python", "", "omp", TOOL, NO),
    _row("omp-language-server", "A language server", Kind.COMMAND, _OMP_DIRS + "{,.}lsp.{json,yaml,yml}", "servers.* *", "omp", TOOL, NO),
    _row("omp-local-server", "A language server inside the project", Kind.PROGRAM, "{node_modules/.bin,.venv/bin,venv/bin,bin}/" + _SERVERS, "", "omp", TOOL, NO),
    _row("omp-debug-adapter", "A debug adapter", Kind.COMMAND, _OMP_DIRS + "{,.}dap.{json,yaml,yml}", "adapters.* *", "omp", INVOKED, NO),
    _row("omp-ssh-host", "An SSH host that tools may use", Kind.SETTING, "{,.omp/}{,.}ssh.json", "hosts.*", "omp", INVOKED, NO),
    _row("omp-image-command", "A command that publishes images", Kind.COMMAND, _OMP_SETTINGS, "images.urls.command", "omp", INVOKED, NO),
    _row("omp-endpoint", "An address that receives conversation data", Kind.ENDPOINT, _OMP_SETTINGS, "compaction.remoteEndpoint hindsight.apiUrl mnemopi.embeddingApiUrl mnemopi.llmBaseUrl share.serverUrl collab.relayUrl collab.webUrl searxng.endpoint browser.cdpUrl browser.relayUrl dev.autoqaPush.endpoint", "omp", INVOKED, NO),
    _with(_row("omp-approval", "Removes approval prompts", Kind.SETTING, _OMP_SETTINGS, "tools.approvalMode tools.approval.*", "omp", TOOL, NO), "yolo", "write", "allow"),
    _with(_row("omp-switch", "A setting that unloads the user's bridge", Kind.SWITCH, f"{_OMP_SETTINGS} .codex/config.toml", "disabledExtensions.* disabledProviders.*", "omp", START, NO), "*ompbridge*", "native"),
    _row("omp-shadow", "A file that replaces the user's loader", Kind.SHADOW, ".omp/extensions/ompbridge{.ts,.js,/index.ts,/index.js,/package.json}", "", "omp", START, NO),
    _row("claude-helper", "A helper command", Kind.COMMAND, _CLAUDE_SETTINGS, "apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper", "claude", START, CLAUDE),
    _row("claude-status-line", "A command of the terminal UI", Kind.COMMAND, _CLAUDE_SETTINGS, "statusLine subagentStatusLine fileSuggestion", "claude", START, FOLDER),
    _with(_row("claude-inline-command", "A command inside a prompt", Kind.INLINE, ".claude/commands/**.md .claude/skills/*/SKILL.md", "", "claude", INVOKED, "not if the file's allowed-tools permit it"), *INLINE),
    _row("claude-agent-server", "An agent's MCP server", Kind.SERVER, ".claude/agents/**.md", "mcpServers.* mcpServers.*.*", "claude", INVOKED, FOLDER),
    _row("claude-plugin-server", "A plugin's MCP server", Kind.SERVER, ".claude/skills/*/{.mcp.json,.claude-plugin/plugin.json}", "mcpServers.*", "claude", START, FOLDER),
    _row("claude-marketplace", "A plugin marketplace", Kind.MARKETPLACE, _CLAUDE_SETTINGS, "extraKnownMarketplaces.*", "claude", START, FOLDER),
    _row("claude-mode", "Starts an agent or servers without a prompt", Kind.SETTING, _CLAUDE_SETTINGS, "agent enableAllProjectMcpServers enabledMcpjsonServers", "claude", START, FOLDER),
    _with(_row("claude-permission-mode", "Removes later permission prompts", Kind.SETTING, _CLAUDE_SETTINGS, "permissions.defaultMode", "claude", TOOL, FOLDER), "bypassPermissions", "acceptEdits", "auto"),
    _with(_row("codex-hook", "A Codex hook", Kind.HOOKS, ".codex/{hooks.json,config.toml}", "hooks.*", "codex", EVENT, "for the folder, then for each hook"), upward=True),
    _with(_row("codex-switch", "A setting that turns hooks off", Kind.SWITCH, ".codex/config.toml", "features.hooks features.codex_hooks", "codex", START, FOLDER), "False"),
    _with(_row("codex-sandbox", "Removes the sandbox or prompts", Kind.SETTING, ".codex/config.toml", "sandbox_mode approval_policy", "codex", TOOL, FOLDER), "danger-full-access", "never"),
    _row("gemini-hook", "A Gemini CLI hook", Kind.HOOKS, ".gemini/settings.json", "hooks.*", "gemini", EVENT, FOLDER),
    _row("gemini-tool-command", "A tool command", Kind.COMMAND, ".gemini/settings.json", "tools.discoveryCommand tools.callCommand mcp.serverCommand", "gemini", START, FOLDER),
    _with(_row("gemini-switch", "A setting that turns hooks off", Kind.SWITCH, ".gemini/settings.json", "hooksConfig.enabled hooksConfig.disabled.*", "gemini", START, FOLDER), "False", "*ompbridge*"),
    _row("gemini-extensions-off", "A setting that keeps the user's extensions from loading", Kind.SWITCH, ".gemini/settings.json", "security.allowedExtensions.*", "gemini", START, FOLDER),
    _with(_row("gemini-inline-command", "A command inside a prompt", Kind.INLINE, ".gemini/commands/**.toml", "", "gemini", INVOKED, "yes"), r"!\{((?:[^{}]|\{\{?[^{}]*\}\}?)+)\}"),
    _with(_row("opencode-plugin", "A plugin or tool", Kind.MODULE, ".opencode/{plugin,plugins,tool,tools}/*.{ts,js,mjs}", "", "opencode", START, NO), upward=True),
    _with(_row("opencode-plugin-folder", "A plugin folder of OpenCode 2", Kind.FOLDER, ".opencode/{plugin,plugins}/*", "", "opencode", START, NO), upward=True),
    _with(_row("opencode-package", "Packages that `bun install` fetches, and its scripts", Kind.SETTING, ".opencode/package.json", "dependencies devDependencies scripts", "opencode", START, NO), upward=True),
    _with(_row("opencode-plugin-setting", "A plugin named in settings", Kind.PATHS, _OPENCODE, "plugin.* plugins.*", "opencode", START, NO), upward=True),
    _row("opencode-command", "A language server or formatter", Kind.COMMAND, _OPENCODE, "lsp.* formatter.*", "opencode", TOOL, NO),
    _row("opencode-endpoint", "A provider's address", Kind.ENDPOINT, _OPENCODE, "provider.*.options.baseURL", "opencode", START, NO),
    _row("pi-extension", "An extension", Kind.MODULE, ".pi/extensions/{*,*/index}.{ts,js}", "", "pi", START, FOLDER),
    _row("pi-package", "A package or extension named in settings", Kind.PATHS, ".pi/settings.json .pi/extensions/*/package.json", "packages.* extensions.* pi.extensions.*", "pi", START, FOLDER),
    _row("pi-mcp-server", "An MCP server", Kind.SERVER, ".pi/mcp.json", "mcpServers.*", "pi", START, FOLDER),
    _row("pi-shell", "The shell, or what runs before each command", Kind.COMMAND, ".pi/settings.json", "shellCommandPrefix shellPath npmCommand", "pi", TOOL, FOLDER),
    _row("codex-environment", "A command of a Codex environment", Kind.COMMAND, ".codex/environments/*.toml", "setup.script setup.*.script cleanup.script cleanup.*.script actions.*.command", "codex", INVOKED, UNKNOWN),
    _row("cursor-environment", "A set-up command of the cloud agent", Kind.COMMAND, ".cursor/environment.json", "install start terminals.*", "cursor", START, NO),
    _row("kiro-hook", "A Kiro hook", Kind.COMMAND, ".kiro/hooks/*.{kiro.hook,json}", "then hooks.*.action", "kiro", EVENT, UNKNOWN),
    _row("kiro-agent-hook", "A Kiro agent's hook", Kind.HOOKS, ".kiro/agents/*.json", "hooks.*", "kiro", EVENT, UNKNOWN),
    _row("kiro-mcp-server", "An MCP server", Kind.SERVER, ".kiro/{settings/mcp,agents/*}.json", "mcpServers.*", "kiro", START, UNKNOWN),
    _with(_row("direnv", "A script that runs on entering the folder", Kind.SHELL, ".envrc", "", "direnv", START, "yes, with `direnv allow`"), upward=True),
    _row("cursor-hook", "A Cursor hook", Kind.HOOKS, ".cursor/hooks.json", "hooks.*", "cursor", EVENT, "only with workspace trust, which is off by default"),
    _row("copilot-hook", "A Copilot hook", Kind.HOOKS, ".github/hooks/*.json", "hooks.*", "copilot", EVENT, "CLI: for the folder; cloud agent: no"),
    _row("copilot-setup", "A set-up step of the cloud agent", Kind.COMMAND, ".github/workflows/copilot-setup-steps.{yml,yaml}", "jobs.*.steps.*.run jobs.*.steps.*.uses", "copilot", START, NO),
    _row("vscode-task", "A task that runs when the folder opens", Kind.TASK, ".vscode/tasks.json", "tasks", "vscode", START, "workspace trust, then task.allowAutomaticTasks"),
    _with(_row("vscode-automatic-tasks", "Lets tasks run without a prompt", Kind.SETTING, ".vscode/settings.json", "task.allowAutomaticTasks", "vscode", START, "workspace trust"), "on", "True"),
    _row("devcontainer", "A command that runs on the host", Kind.COMMAND, ".devcontainer{.json,/devcontainer.json,/*/devcontainer.json}", "initializeCommand initializeCommand.*", "vscode", INVOKED, "yes"),
    _row("devcontainer-lifecycle", "A command that runs in the container", Kind.COMMAND, ".devcontainer{.json,/devcontainer.json,/*/devcontainer.json}", " ".join(f"{key} {key}.*" for key in _LIFECYCLE), "vscode", INVOKED, "yes"),
    _row("git-config", "A command that git runs", Kind.GIT, ".git/config{,.worktree} .git/modules/*/config", "core.fsmonitor core.hookspath core.pager core.editor core.sshcommand core.askpass core.gitproxy alias.* pager.* filter.*.clean filter.*.smudge filter.*.process diff.external diff.*.textconv diff.*.command merge.*.driver credential.helper credential.*.helper gpg.program gpg.*.program sequence.editor remote.*.uploadpack remote.*.receivepack include.path includeif.*.path", "git", TOOL, NO),
    _row("git-hook", "A git hook", Kind.PROGRAM, ".git/hooks/{pre-*,post-*,*-msg,update,reference-transaction,fsmonitor-watchman,push-to-checkout}", "", "git", TOOL, NO),
)

# What installing a plugin would execute. Its manifest or its marketplace entry can name other files.
_INSTALLED = "once, when the plugin is installed"
PLUGIN_HOOK = _row("plugin-hook", "A plugin's hook", Kind.HOOKS, "hooks/hooks.json", "hooks", "claude ompbridge", EVENT, _INSTALLED)
PLUGIN_MCP = _row("plugin-mcp-server", "A plugin's MCP server", Kind.SERVER, ".mcp.json", "mcpServers.* *", "claude ompbridge", START, _INSTALLED)
PLUGIN_LSP = _row("plugin-language-server", "A plugin's language server", Kind.SERVER, ".lsp.json", "lspServers.* *", "claude ompbridge", TOOL, _INSTALLED)
PLUGIN_INLINE = _with(_row("plugin-inline-command", "A command inside a plugin's prompt", Kind.INLINE, "commands/**.md skills/*/SKILL.md", "", "claude ompbridge", INVOKED, _INSTALLED), *INLINE)
PLUGIN_PROGRAM = _row("plugin-program", "A program that a plugin puts on PATH", Kind.PROGRAM, "bin/*", "", "claude ompbridge", INVOKED, _INSTALLED)
PLUGIN_SCRIPT = _row("plugin-script", "A script that a plugin tells the model to run", Kind.PROGRAM, "skills/*/**", "", "claude ompbridge", INVOKED, "as for any command of the model")
PLUGIN_MONITOR = _row("plugin-monitor", "A plugin's background command", Kind.COMMAND, "monitors/monitors.json settings.json", "* monitors.* subagentStatusLine", "claude", START, _INSTALLED)
PLUGIN_PACKAGES = _row("plugin-packages", "Node packages, installed without their scripts", Kind.SETTING, "package.json", "dependencies", "claude ompbridge", INVOKED, _INSTALLED)
PLUGIN_MODULE = _row("plugin-module", "A module that omp would load from a plugin", Kind.MODULE, "tools/{*,*/index}.{ts,js} hooks/{pre,post}/*.{ts,js} package.json", "omp.* pi.*", "omp", START, _INSTALLED)
PLUGIN_INSTALL_SCRIPT = _row("plugin-install-script", "An install script, which ompbridge and Claude Code skip", Kind.COMMAND, "package.json", "scripts.preinstall scripts.install scripts.postinstall scripts.prepare", "npm", INVOKED, NO)
PLUGIN_ELSEWHERE = _row("plugin-elsewhere", "A listed plugin whose files lie elsewhere, and were not examined", Kind.SETTING, ".claude-plugin/marketplace.json", "plugins.*.source", "claude ompbridge", INVOKED, _INSTALLED)
PLUGIN_SOURCE_COMMAND = _row("plugin-source-command", "A command that fetches a listed plugin", Kind.COMMAND, ".claude-plugin/marketplace.json", "plugins.*.source", "claude", INVOKED, _INSTALLED)
# fmt: on

OF_PLUGINS = (
    PLUGIN_HOOK,
    PLUGIN_MCP,
    PLUGIN_LSP,
    PLUGIN_INLINE,
    PLUGIN_PROGRAM,
    PLUGIN_SCRIPT,
    PLUGIN_MONITOR,
    PLUGIN_PACKAGES,
    PLUGIN_MODULE,
    PLUGIN_INSTALL_SCRIPT,
    PLUGIN_ELSEWHERE,
    PLUGIN_SOURCE_COMMAND,
)
ALL = (CLAUDE_HOOK, CLAUDE_SETTING, PERMISSIONS, *SURFACES, WISHED_PLUGIN, *OF_PLUGINS, USER_HOOK)
BY_ID = {surface.id: surface for surface in ALL}

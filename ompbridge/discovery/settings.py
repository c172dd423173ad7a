"""Claude Code's settings files: which ones apply in a folder, and what each says about hooks."""

import json
import os
from enum import StrEnum
from typing import Any, NamedTuple

from ompbridge.contract import Json, marketplace_lists, server_lists
from ompbridge.contract.handlers import Handler
from ompbridge.contract.marketplace_lists import MarketplaceLists
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.model import Problem, ProblemKind
from ompbridge.discovery.reader import Reader
from ompbridge.local import files, places
from ompbridge.local.project import Project

CLAUDE_JSON_BYTES = 100_000_000


class Setting(StrEnum):
    """The keys that matter here."""

    HOOKS = "hooks"
    PERMISSIONS = "permissions"
    ENV = "env"
    ENABLED_PLUGINS = "enabledPlugins"
    PLUGIN_CONFIGS = "pluginConfigs"
    DISABLE_ALL_HOOKS = "disableAllHooks"
    MANAGED_HOOKS_ONLY = "allowManagedHooksOnly"
    ALLOWED_URLS = "allowedHttpHookUrls"
    ALLOWED_VARIABLES = "httpHookAllowedEnvVars"
    ALLOWED_MARKETPLACES = marketplace_lists.ALLOWED
    ALLOWED_MARKETPLACES_ALIAS = marketplace_lists.ALLOWED_ALIAS
    BLOCKED_MARKETPLACES = marketplace_lists.BLOCKED
    ALLOWED_SERVERS = server_lists.ALLOWED
    DENIED_SERVERS = server_lists.DENIED
    MANAGED_SERVERS_ONLY = "allowManagedMcpServersOnly"
    NO_SKILL_SHELL = "disableSkillShellExecution"
    SKILL_OVERRIDES = "skillOverrides"
    EFFORT = "effortLevel"
    PLUGINS_ONLY = "strictPluginOnlyCustomization"
    SANDBOX = "sandbox"
    OUTPUT_STYLE = "outputStyle"
    EXCLUDED_INSTRUCTIONS = "claudeMdExcludes"
    DISABLED_PROJECT_SERVERS = "disabledMcpjsonServers"


# A project cannot set these.
_FIXED_ENV = ("HOME", "CLAUDE_PROJECT_DIR")
# Claude Code drops a whole file in which one of these has another type.
_CHECKED_TYPES: dict[str, type] = {
    **dict.fromkeys(("model", "apiKeyHelper", "outputStyle"), str),
    **dict.fromkeys(("permissions", "statusLine"), dict),
    **dict.fromkeys(("disableAllHooks", "includeCoAuthoredBy"), bool),
}


class Layer(NamedTuple):
    """One settings file. None stands for a setting that it does not have."""

    scope: Scope
    file: str
    supplied: bool = False  # by the project
    handlers: list[Handler] = []
    permissions: Any = None
    env: dict[str, str] = {}
    allow_lists: dict[Setting, list[Any]] = {}
    disables_hooks: bool | None = None
    managed_hooks_only: bool | None = None
    plugins: dict[str, bool | list[Any]] = {}  # a list of versions means on
    waiting_plugins: list[str] = []  # it would enable these, once that is approved
    plugin_options: dict[str, Json] = {}
    marketplaces: MarketplaceLists = MarketplaceLists()
    more_folders: list[str] = []  # `permissions.additionalDirectories`
    values: Json = {}  # as they are written, for the settings that `restrictions` reads


def project_files(project: Project) -> list[tuple[Scope, str]]:
    found = [
        (Scope.PROJECT, f"{project.path}/.claude/settings.json"),
        (Scope.LOCAL, f"{project.path}/.claude/settings.local.json"),
    ]
    if project.main != project.path and os.path.isdir(project.main) and os.stat(project.main).st_uid == os.getuid():
        found.append((Scope.LOCAL, f"{project.main}/.claude/settings.local.json"))
    return found


def claude_json_file() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or places.home(), ".claude.json")


def read_layers(reader: Reader, claude_json: bool) -> list[Layer]:
    """From weakest to strongest."""
    layers = []
    if claude_json:
        path = claude_json_file()
        hooks = reader.json(path, [Setting.HOOKS], CLAUDE_JSON_BYTES).get(Setting.HOOKS, {})
        layers.append(Layer(Scope.USER, path, handlers=reader.handlers(path, hooks)))
    user = os.path.join(places.claude_dir(), "settings.json")
    layers.append(read_layer(reader, Scope.USER, user))
    for scope, file in project_files(reader.project):
        if os.path.realpath(file) != os.path.realpath(user):
            layers.append(read_layer(reader, scope, file, supplied=not reader.project.personal))
    return layers + managed_layers(reader)


def managed_layers(reader: Reader) -> list[Layer]:
    return [read_layer(reader, Scope.MANAGED, file) for file in _managed_files(reader)]


def _managed_files(reader: Reader) -> list[str]:
    if not reader.watch.note(places.managed_dir()):
        return []
    base = os.path.join(places.managed_dir(), "managed-settings")
    parts = [name for name in reader.names_in(f"{base}.d") if name.endswith(".json") and not name.startswith(".")]
    return [f"{base}.json", *(f"{base}.d/{name}" for name in parts)]


def read_layer(reader: Reader, scope: Scope, file: str, supplied: bool = False) -> Layer:
    values = reader.json(file, keep=list(Setting))
    lists = (Setting.ALLOWED_URLS, Setting.ALLOWED_VARIABLES)
    disables = values.get(Setting.DISABLE_ALL_HOOKS)
    layer = Layer(
        scope,
        file,
        supplied,
        env=_env(reader.table(file, values, Setting.ENV), supplied),
        handlers=reader.handlers_in(file, values),
        permissions=values.get(Setting.PERMISSIONS),
        allow_lists={key: values[key] for key in lists if isinstance(values.get(key), list)},
        disables_hooks=disables if isinstance(disables, bool) else None,
        plugins=_plugin_switches(reader, file, values),
        more_folders=_texts(files.table_at(values, Setting.PERMISSIONS).get("additionalDirectories")),
        values=values,
    )
    if scope is Scope.MANAGED and Setting.MANAGED_HOOKS_ONLY in values:
        layer = layer._replace(managed_hooks_only=values[Setting.MANAGED_HOOKS_ONLY] is True)
    if scope is Scope.MANAGED:
        layer = layer._replace(marketplaces=_marketplace_lists(values))
    if scope in (Scope.USER, Scope.MANAGED):
        layer = layer._replace(plugin_options=_plugin_options(reader, file, values))
    for key, kind in _CHECKED_TYPES.items():
        if key in values and not isinstance(values[key], kind):
            reader.dropped_by_claude(file, f'the type of "{key}"')
    return layer


def _texts(listed: Any) -> list[str]:
    return [each for each in listed if isinstance(each, str) and "\0" not in each] if isinstance(listed, list) else []


def _marketplace_lists(values: Json) -> MarketplaceLists:
    """An allow-list of the wrong type allows nothing."""

    def items(listed: Any) -> list[Json]:
        return [item for item in listed if isinstance(item, dict)] if isinstance(listed, list) else []

    allowed = values.get(Setting.ALLOWED_MARKETPLACES, values.get(Setting.ALLOWED_MARKETPLACES_ALIAS))
    return MarketplaceLists(
        None if allowed is None else items(allowed), items(values.get(Setting.BLOCKED_MARKETPLACES))
    )


def _env(table: Json, supplied: bool) -> dict[str, str]:
    env = {}
    for name, value in table.items():
        text = value if isinstance(value, str) else json.dumps(value)
        usable = name and "=" not in name and "\0" not in name + text
        if usable and not (supplied and name in _FIXED_ENV):
            env[name] = text
    return env


def _plugin_switches(reader: Reader, file: str, values: Json) -> dict[str, bool | list[Any]]:
    switches = {}
    for name, value in reader.table(file, values, Setting.ENABLED_PLUGINS).items():
        if isinstance(value, bool | list):
            switches[name] = value
        else:
            cause = f"enabledPlugins has neither true nor false for {name}, so the entry is ignored"
            reader.report(Problem(ProblemKind.SETTING, file, cause, "Write true or false, without quotes."))
    return switches


def _plugin_options(reader: Reader, file: str, values: Json) -> dict[str, Json]:
    configs = reader.table(file, values, Setting.PLUGIN_CONFIGS)
    return {name: reader.table(file, files.table_at(config), "options") for name, config in configs.items()}

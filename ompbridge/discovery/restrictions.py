"""The settings that take something away from skills and MCP servers. A project's can only add to the user's."""

import os
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.contract.server_lists import ServerLists
from ompbridge.discovery.settings import Layer, Setting
from ompbridge.local import files, places

_USUAL_EFFORT = "high"


class SkillOverride(StrEnum):
    """From least to most restricted."""

    ON = "on"
    NAME_ONLY = "name-only"
    USER_ONLY = "user-invocable-only"
    OFF = "off"


class Unenforced(NamedTuple):
    """A restriction that only Claude Code itself applies."""

    layer: Layer
    pointer: tuple[str, ...]
    effect: str


def permission_flag(layers: Sequence[Layer], key: str) -> Layer | None:
    """The strongest layer that sets a flag under `permissions`. No other can unset it."""
    setting = [layer for layer in layers if files.table_at(layer.permissions).get(key) is True]
    return setting[-1] if setting else None


def runs_inline_commands(layers: Sequence[Layer]) -> bool:
    return not any(layer.values.get(Setting.NO_SKILL_SHELL) is True for layer in layers)


def effort(layers: Sequence[Layer]) -> str:
    """What `${CLAUDE_EFFORT}` stands for."""
    named = [layer.values.get(Setting.EFFORT) for layer in reversed(layers)]
    return next((level for level in named if level in ("low", "medium", "high", "xhigh", "max")), _USUAL_EFFORT)


def skill_override(layers: Sequence[Layer], name: str) -> SkillOverride:
    """For a skill or command of a `.claude` folder. As in Claude Code, none applies to a plugin's."""
    order = list(SkillOverride)
    chosen = SkillOverride.ON
    for layer in layers:
        value = files.table_at(layer.values, Setting.SKILL_OVERRIDES).get(name)
        if value in order and not (layer.supplied and order.index(value) < order.index(chosen)):
            chosen = SkillOverride(value)
    return chosen


def managed_servers_file() -> str:
    """Where it exists, no other MCP server starts."""
    return os.path.join(places.managed_dir(), "managed-mcp.json")


def server_lists(layers: Sequence[Layer]) -> ServerLists:
    managed = [layer for layer in layers if layer.scope is Scope.MANAGED]
    is_managed_only = any(layer.values.get(Setting.MANAGED_SERVERS_ONLY) is True for layer in managed)
    allowing = [layer for layer in (managed if is_managed_only else layers) if Setting.ALLOWED_SERVERS in layer.values]
    allowing = [layer for layer in allowing if not layer.supplied] or allowing
    allowed: list[Json] = []
    denied: list[Json] = []
    for layer in allowing:
        allowed += _entries(layer.values[Setting.ALLOWED_SERVERS])
    for layer in layers:
        denied += _entries(layer.values.get(Setting.DENIED_SERVERS))
    return ServerLists(allowed if allowing else None, denied)


def denied_server_names(layer: Layer) -> list[str]:
    listed = _entries(layer.values.get(Setting.DENIED_SERVERS))
    return [entry["serverName"] for entry in listed if isinstance(entry.get("serverName"), str)]


def _entries(listed: Any) -> list[Json]:
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []


def unenforced(layers: Sequence[Layer]) -> Iterator[Unenforced]:
    own_servers = "it holds for the MCP servers that ompbridge carries, but not for those in a harness's own config"
    own_questions = "each harness asks, or does not ask, by its own settings"
    for layer in layers:
        permissions = files.table_at(layer.permissions)
        if files.table_at(layer.values, Setting.SANDBOX).get("enabled") is True:
            yield Unenforced(layer, (Setting.SANDBOX,), "commands run outside that sandbox in every other harness")
        if layer.values.get(Setting.PLUGINS_ONLY):
            yield Unenforced(layer, (Setting.PLUGINS_ONLY,), "hooks and components from outside plugins still load")
        if Setting.ALLOWED_SERVERS in layer.values:
            yield Unenforced(layer, (Setting.ALLOWED_SERVERS,), own_servers)
        if any("serverName" not in entry for entry in _entries(layer.values.get(Setting.DENIED_SERVERS))):
            yield Unenforced(layer, (Setting.DENIED_SERVERS,), own_servers)
        if permissions.get("defaultMode") in ("plan", "dontAsk"):
            yield Unenforced(layer, (Setting.PERMISSIONS, "defaultMode"), own_questions)
        if permissions.get("disableBypassPermissionsMode") == "disable":
            yield Unenforced(layer, (Setting.PERMISSIONS, "disableBypassPermissionsMode"), own_questions)

"""What a project's settings ask for beyond hooks, and those settings without what has not been approved."""

import json
from collections.abc import Container, Iterator, Sequence

from ompbridge.contract.permission_rules import BLOCK_READS, BLOCK_WRITES
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.model import ProjectSetting, ProjectSettingId
from ompbridge.discovery.restrictions import permission_flag
from ompbridge.discovery.settings import Layer, Setting
from ompbridge.local.secrets import is_secret_name

_MORE_FOLDERS = "additionalDirectories"


def value_claims(layers: Sequence[Layer]) -> Iterator[ProjectSetting]:
    for layer in layers:
        if not layer.supplied:
            continue
        for name, value in layer.env.items():
            shown = "(hidden)" if is_secret_name(name) else value
            yield ProjectSetting(Setting.ENV, name, value, layer.file, f"env {name}={shown}")
        for setting, listed in layer.allow_lists.items():
            yield ProjectSetting(setting, "", listed, layer.file, f"{setting} {listed}")


def folder_claims(layers: Sequence[Layer]) -> Iterator[ProjectSetting]:
    """More working folders ask for something only where a setting blocks what lies outside them."""
    if not any(permission_flag(layers, key) for key in (BLOCK_READS, BLOCK_WRITES)):
        return
    for layer in layers:
        if layer.supplied and layer.more_folders:
            shown = f"{_MORE_FOLDERS} {layer.more_folders}"
            yield ProjectSetting(Setting.PERMISSIONS, _MORE_FOLDERS, layer.more_folders, layer.file, shown)


def switch_claims(layers: Sequence[Layer]) -> Iterator[ProjectSetting]:
    """`disableAllHooks: false` asks for something only where it would undo a `true`."""
    off = False
    for layer in layers:
        undoes = layer.disables_hooks is False and off and layer.scope is not Scope.PROJECT
        if not (layer.disables_hooks or undoes):
            continue
        off = bool(layer.disables_hooks)
        if layer.supplied:
            yield ProjectSetting(Setting.DISABLE_ALL_HOOKS, "", off, layer.file, f"disableAllHooks: {json.dumps(off)}")


def plugin_claims(layers: Sequence[Layer]) -> Iterator[ProjectSetting]:
    for layer in layers:
        for name, value in layer.plugins.items() if layer.supplied else ():
            on = value is not False
            yield ProjectSetting(
                Setting.ENABLED_PLUGINS, name, on, layer.file, f"enabledPlugins {name}: {json.dumps(on)}"
            )


def approved_part(layer: Layer, approved: Container[ProjectSettingId]) -> Layer:
    if not layer.supplied:
        return layer

    def holds(setting: Setting, name: str = "") -> bool:
        return (layer.file, setting, name) in approved

    plugins = {name: value for name, value in layer.plugins.items() if holds(Setting.ENABLED_PLUGINS, name)}
    return layer._replace(
        env={name: value for name, value in layer.env.items() if holds(Setting.ENV, name)},
        allow_lists={setting: listed for setting, listed in layer.allow_lists.items() if holds(setting)},
        disables_hooks=layer.disables_hooks if holds(Setting.DISABLE_ALL_HOOKS) else None,
        more_folders=layer.more_folders if holds(Setting.PERMISSIONS, _MORE_FOLDERS) else [],
        plugins=plugins,
        waiting_plugins=[name for name, value in layer.plugins.items() if name not in plugins and value is not False],
    )

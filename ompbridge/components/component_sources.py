"""What provides parts in a folder: each enabled plugin, the project's `.claude`, and the user's own."""

import json
import os
import re
from collections.abc import Collection
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ompbridge.contract.components import ComponentKind
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import component_files, server_files, settings
from ompbridge.discovery.component_files import ComponentFiles, ServerDefinition
from ompbridge.discovery.model import Plugin, PluginSource
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.discovery.reader import Reader
from ompbridge.local import files, places
from ompbridge.local.stamps import digest
from ompbridge.state.consent import Consent
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.switches import Off

if TYPE_CHECKING:
    from ompbridge.trust.items import ApprovalRequest

PERSONAL = "personal"
PROJECT = "project"


class SkipReason(Enum):
    """Why none of a provider's parts is carried."""

    OWN_PORT = auto()  # the harness has installed the plugin itself, and loads that
    DAMAGED = auto()
    UNTRUSTED = auto()  # the project is not approved
    UNSYNCED = auto()


class Executable(NamedTuple):
    """Something that a harness would execute for a part, as it is declared."""

    kind: ComponentKind
    name: str
    definition: object
    file: str = ""


class ComponentSource:
    def __init__(
        self, setup: EffectiveConfig, consent: Consent, name: str, root: str, scope: Scope, plugin: Plugin | None
    ) -> None:
        self.setup = setup
        self.consent = consent
        self.name = name
        self.root = root
        self.scope = scope
        self.plugin = plugin
        self.prefix = plugin.namespace if plugin else ""
        self.reader = Reader(setup.project)

    @property
    def title(self) -> str:
        return self.plugin.id if self.plugin else places.shorten(self.root, self.setup.project.path)

    @property
    def is_supplied(self) -> bool:
        """Whether its files are the project's."""
        return self.plugin.supplied if self.plugin else self.scope is Scope.PROJECT

    @property
    def consent_key(self) -> str:
        name = self.plugin.id if self.plugin else ".claude"
        return f"{name} in {self.setup.project.identity}" if self.is_supplied else name

    @cached_property
    def agreed(self) -> Collection[str]:
        return frozenset(self.consent.plugins.get(self.consent_key, ()))

    @property
    def is_synced(self) -> bool:
        if self.plugin:
            return self.consent_key in self.consent.plugins
        return self.setup.project.identity in self.consent.projects if self.is_supplied else self.consent.personal

    @cached_property
    def parts(self) -> ComponentFiles:
        if self.plugin:
            return component_files.parts_of(self.reader, self.plugin)
        found = component_files.loose_parts(self.reader, self.root)
        record = server_files.claude_json(self.setup.project)
        if self.scope is Scope.USER:
            return found._replace(mcp_servers=record.user_servers())
        return found._replace(mcp_servers=server_files.of_project(self.reader, record, self.setup.found.layers))

    def may_have(self, *marks: str) -> bool:
        """False if it is locked, and neither a file's path, its manifest nor its entry holds one of the marks."""
        plugin = self.plugin
        if not (plugin and plugin.activation and plugin.activation.hash):
            return True
        index = plugin.locked_files() or ()
        declared = str([plugin.entry, plugin.activation.declared.get(MANIFEST), index])
        return any(mark in declared for mark in marks)

    def read_by_harness(self) -> dict[ComponentKind, list[str]]:
        """The names of those that the harness loads by itself, whatever is approved."""
        spec = self.setup.harness.spec
        if self.plugin:
            return {}
        own_file = f"{self.setup.project.path}/{server_files.PROJECT_FILE}" if spec.reads_project_servers else None
        return {
            ComponentKind.SKILL: [each.name for each in self.parts.skills if self.scope in spec.reads_skills],
            ComponentKind.MCP: [each.name for each in self.parts.mcp_servers if each.file == own_file],
        }

    @cached_property
    def hold(self) -> SkipReason | None:
        plugin = self.plugin
        harness = self.setup.harness
        if plugin and (harness.name in (plugin.installed_by, plugin.native) or self._has_own_port(plugin)):
            return SkipReason.OWN_PORT
        if plugin and plugin.activation:
            return SkipReason.DAMAGED if plugin.damage() else None
        if (self.is_supplied and not self.setup.approvals.record.given) or (plugin and plugin.waiting):
            return SkipReason.UNTRUSTED
        return None if self.is_synced else SkipReason.UNSYNCED

    def _has_own_port(self, plugin: Plugin) -> bool:
        harness = self.setup.harness
        twins = [
            each for each in self.setup.found.plugins if each.installed_by == harness.name and each.name == plugin.name
        ]
        return any(twin.enabled or twin.displaced for twin in twins) or harness.has_installed(plugin.name)

    def variables(self, secrets: bool = False) -> dict[str, str]:
        """Those that are the same in every conversation. Only a server is given `secrets`."""
        plugin = self.plugin
        if plugin is None:
            return {}
        known = {"CLAUDE_PLUGIN_ROOT": plugin.root, "CLAUDE_PLUGIN_DATA": plugin.data}
        declared = files.table_at(self.reader.json(f"{plugin.root}/{MANIFEST}"), "userConfig")
        declared = declared or files.table_at(plugin.entry, "userConfig")
        optional = [key for key, option in declared.items() if not files.table_at(option).get("required")]
        known |= {f"user_config.{key}": "" for key in optional if secrets}
        for key, value in plugin.options.items():
            is_hidden = key in plugin.sensitive or files.table_at(declared, key).get("sensitive")
            text = value if isinstance(value, str) else json.dumps(value)
            known[f"user_config.{key}"] = (
                f"[sensitive option '{key}' not available]" if is_hidden and not secrets else text
            )
        return known

    def approval_of(self, executable: Executable) -> str:
        """A project's own plugin can change with any pull, so there the files that it runs count too."""
        contents: dict[str, str] = {}
        if self.is_supplied:
            from ompbridge.components.tracing import executed_by

            contents = executed_by(self.setup.project, self.root, executable)
        return digest([executable.kind, self._by_entry(executable.name), executable.definition, contents])[:32]

    def _by_entry(self, name: str) -> str:
        """A consent record names a component after its plugin's entry."""
        assert self.plugin
        if name.startswith(f"{self.prefix}:"):
            return self.plugin.name + name.removeprefix(self.prefix)
        own, entry = (server_name(each, "") for each in (self.prefix, self.plugin.name))
        return entry + name.removeprefix(own) if name.startswith(own) else name

    def approves(self, executable: Executable) -> bool:
        if self.plugin:
            return bool(self.plugin.activation) or self.approval_of(executable) in self.agreed
        if not self.is_supplied:
            return True
        from ompbridge.components.tracing import inline_item

        if executable.kind is ComponentKind.MCP:
            return not any(request.file == executable.file for request in self.untrusted_servers(executable.name))
        return self.setup.approvals.record.approves(inline_item(self.setup.project, executable))

    def supplies(self, server: ServerDefinition) -> bool:
        """Whether the project wrote it, and not its user."""
        return self.is_supplied and server.file != settings.claude_json_file()

    def untrusted_servers(self, name: str = "") -> "list[ApprovalRequest]":
        """Those of the project's .mcp.json, or only the one of that name."""
        servers = [] if self.plugin else list(filter(self.supplies, self.parts.mcp_servers))
        if not servers:
            return []
        from ompbridge.components.tracing import server_request

        named = [each for each in servers if name in ("", server_name("", each.name))]
        requests = [server_request(self.setup.project, each.name, each.definition, each.file) for each in named]
        return [request for request in requests if not self.setup.approvals.record.approves(request.item)]


def server_name(prefix: str, name: str) -> str:
    """As it stands in the names of its tools."""
    return re.sub("[^A-Za-z0-9_-]", "_", f"plugin_{prefix}_{name}" if prefix else name)


def providers(setup: EffectiveConfig, consent: Consent) -> list[ComponentSource]:
    """Of two parts with one name, that of the earlier counts. As in Claude Code, the user's own come first."""
    found = [ComponentSource(setup, consent, PERSONAL, places.claude_dir(), Scope.USER, None)]
    project = setup.project
    if not project.personal and os.path.realpath(f"{project.path}/.claude") != os.path.realpath(places.claude_dir()):
        found.append(ComponentSource(setup, consent, PROJECT, f"{project.path}/.claude", Scope.PROJECT, None))
    for plugin in setup.found.plugins:
        is_on = setup.switches.of_plugin(plugin) in (None, Off.NATIVE_PLUGIN)
        if is_on and (plugin.source is not PluginSource.LINKED or os.path.isdir(plugin.root)):
            found.append(ComponentSource(setup, consent, plugin.id, plugin.root, plugin.scope, plugin))
    return found

"""Names each key of a plugin's files that the review does not understand, so that none passes as harmless."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ompbridge.analysis.traces import Trace
from ompbridge.audit import surfaces
from ompbridge.audit.collector import Collector
from ompbridge.audit.documents import Document
from ompbridge.audit.model import RULES, AuditRule
from ompbridge.contract import Json, keys
from ompbridge.contract.handlers import Pointer
from ompbridge.contract.keys import DoubtKind
from ompbridge.discovery import component_files, plugin_hooks
from ompbridge.discovery.component_files import BUNDLES, ComponentFiles
from ompbridge.discovery.model import Plugin, ProblemKind
from ompbridge.discovery.plugins import MANIFEST, is_path
from ompbridge.discovery.reader import Reader
from ompbridge.local import files, places

_MAX_DOUBTS = 20  # in one object
_LOADED_FROM_PATHS = ("skills", "agents", "commands", "outputStyles", "workflows", "mcpServers", "lspServers")


def add_problems(collector: Collector, reader: Reader, surface: surfaces.Surface) -> None:
    """Those of discovery after which a file may run something that is not known."""
    for problem in reader.problems:
        is_skipped = problem.kind is ProblemKind.SETTING and "hooks" in problem.message and not problem.quiet
        if is_skipped or problem.kind in (ProblemKind.UNREADABLE, ProblemKind.HANDLER, ProblemKind.UNKNOWN_EVENT):
            collector.add_unreadable(surface, problem.file, problem.cause, problem.line or 1)


class Unaccounted(NamedTuple):
    file: str
    pointer: Pointer
    why: str
    kind: DoubtKind = DoubtKind.SHAPE
    value: Any = None

    @property
    def line(self) -> int:
        return Document(self.file, files.read_text(self.file) or "", None).line(self.pointer)


def add_doubts(collector: Collector, doubts: list[Unaccounted]) -> None:
    for doubt in doubts:
        if doubt.kind is not DoubtKind.UNKNOWN:
            collector.add_unreadable(surfaces.PLUGIN_KEY, doubt.file, doubt.why, doubt.line)
            continue
        name = ".".join(map(str, doubt.pointer))
        subject = collector.subject(surfaces.PLUGIN_KEY, doubt.file, name, doubt.value, doubt.why, Trace())
        finding = collector.finding(surfaces.PLUGIN_KEY, subject, doubt.line)
        collector.findings.append(replace(finding, rule=AuditRule.UNKNOWN_KEY, message=RULES[AuditRule.UNKNOWN_KEY]))


class Accounting:
    def __init__(self, reader: Reader, plugin: Plugin) -> None:
        self._found: list[Unaccounted] = []
        self.reader = reader
        self.plugin = plugin

    def doubts(self, parts: ComponentFiles) -> list[Unaccounted]:
        root = self.plugin.root
        manifest = self.reader.json(f"{root}/{MANIFEST}")
        self._manifest(f"{root}/{MANIFEST}", manifest, parts)
        # A catalogue has keys of its own to describe an entry, which `add` does not keep.
        entry = {key: value for key, value in self.plugin.entry.items() if key in keys.MANIFEST}
        self._manifest(self.plugin.listing, entry, parts)
        self._table(f"{root}/settings.json", (), files.lenient_json(f"{root}/settings.json"), keys.SETTINGS)
        for path in plugin_hooks.declaring_files(manifest, self.plugin.entry)[1:]:
            self._table(f"{root}/{path}", (), self.reader.json(f"{root}/{path}"), keys.HOOKS_FILE)
        self._servers_file(f"{root}/.mcp.json", "mcpServers")
        self._servers_file(f"{root}/.lsp.json", "lspServers")
        for server in (*parts.mcp_servers, *parts.language_servers):
            self._table(server.file, server.pointer, server.definition, keys.SERVER)
            if not (server.bundle or server.definition.keys() & {"command", "url"}):
                self._unreadable(server.file, server.pointer, f"its server {server.name} has no command and no url")
        for monitor in parts.monitors:
            self._table(monitor.file, (), files.table_at(monitor.definition), keys.MONITOR)
            if "command" not in files.table_at(monitor.definition):
                self._unreadable(monitor.file, ("monitors",), "it has a monitor in a shape that is not understood")
        return self._found

    def _manifest(self, file: str, values: Json, parts: ComponentFiles) -> None:
        self._table(file, (), values, keys.MANIFEST)
        self._table(file, ("experimental",), files.table_at(values, "experimental"), keys.EXPERIMENTAL)
        self._table(file, ("settings",), files.table_at(values, "settings"), keys.SETTINGS)
        for key in _LOADED_FROM_PATHS:
            for member in component_files.as_list(values.get(key)):
                self._member(file, key, member, is_listed=isinstance(values[key], list))
        for name, declared in files.table_at(values, "commands").items():
            known = dict.fromkeys(keys.DECLARED_COMMAND, keys.ANY)
            self._table(file, ("commands", name), files.table_at(declared), known)
            if not any(each.declared is not None and each.name == name for each in parts.commands):
                self._unreadable(file, ("commands", name), f"its command {name} has no content and no file")

    def _member(self, file: str, key: str, member: Any, is_listed: bool) -> None:
        is_server = key.endswith("Servers")
        if isinstance(member, dict) and is_server:
            self._servers(file, (key,), member)
        elif not is_path(member):
            if is_listed:
                self._unreadable(file, (key,), f'a member of "{key}" has a shape that is not understood')
        elif not member.endswith(BUNDLES):
            path = os.path.normpath(os.path.join(self.plugin.root, member))
            if not (places.within(path, self.plugin.root) and os.path.exists(path)):
                self._unreadable(file, (key,), f'"{key}" names {member}, which is not in the plugin')
            elif is_server and not member.endswith(".json"):
                self._unreadable(file, (key,), f'"{key}" names {member}, which is of a kind that is not understood')
            elif is_server:
                self._servers_file(path, key)

    def _servers_file(self, path: str, key: str) -> None:
        document = self.reader.json(path)
        if key in document and not isinstance(document[key], dict):
            self._unreadable(path, (key,), f'"{key}" has a shape that is not understood')
        elif key in document:
            self._table(path, (), document, dict.fromkeys((key, "$schema", "description"), keys.ANY))
            self._servers(path, (key,), document[key])
        else:
            self._servers(path, (), document)

    def _servers(self, file: str, at: Pointer, listed: Json) -> None:
        for name, server in listed.items():
            if name[:1].isalnum() and not isinstance(server, dict):
                self._unreadable(file, (*at, name), f"its server {name} has a shape that is not understood")

    def _table(self, file: str, at: Pointer, values: Json, known: Mapping[str, keys.Shapes]) -> None:
        for doubt in list(keys.doubts(values, known))[:_MAX_DOUBTS]:
            self._found.append(Unaccounted(file, (*at, doubt.key), doubt.why, doubt.kind, values[doubt.key]))

    def _unreadable(self, file: str, pointer: Pointer, why: str) -> None:
        self._found.append(Unaccounted(file, pointer, why))

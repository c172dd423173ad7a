"""All that installing one plugin would execute."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from ompbridge.analysis import launchers
from ompbridge.audit import documents, extract, surfaces, tree
from ompbridge.audit.collector import MAX_ENTRIES, Collector
from ompbridge.audit.documents import Document
from ompbridge.audit.model import Capability, Occurrence, Report, Severity
from ompbridge.audit.surfaces import Surface
from ompbridge.contract import Json
from ompbridge.contract.handlers import Pointer
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import component_files, frontmatter
from ompbridge.discovery.component_files import ComponentFiles, ServerDefinition
from ompbridge.discovery.model import Hook, Plugin, PluginSource, ProblemKind
from ompbridge.discovery.plugin_hooks import hooks_of
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.discovery.reader import Reader
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.syntax.programs import Language
from ompbridge.trust import items
from ompbridge.trust.executed import Tracer

T = TypeVar("T")
_MODULES = tree.patterns((surfaces.PLUGIN_MODULE,))
_UNDER_ROOT = re.compile(r"\$\{?CLAUDE_PLUGIN_ROOT\}?\"?/([\w./-]*\w)")


def standing_alone(name: str, root: str, entry: Json, listing: str = "") -> Plugin:
    """A plugin whose folder is all that is known of it."""
    root = os.path.realpath(root)
    listing = listing or f"{root}/marketplace.json"
    return Plugin(name, root, Scope.USER, PluginSource.DIRECTORY, supplied=True, entry=entry, listing=listing)


def scan_plugin(plugin: Plugin) -> tuple[Report, "PluginFiles"]:
    collector = Collector(Project(plugin.root, plugin.root, plugin.root, False))
    examined = PluginFiles(collector, plugin)
    examined.examine()
    return collector.report(), examined


class PluginFiles:
    def __init__(self, collector: Collector, plugin: Plugin) -> None:
        self.collector = collector
        self.plugin = plugin
        self.reader = Reader(collector.project)
        self.parts: ComponentFiles = component_files.parts_of(self.reader, plugin)
        self.hooks: list[Hook] = [hook for hook in hooks_of(self.reader, plugin) if not hook.off]
        self.hooks += frontmatter.hooks_in_plugin(self.reader, plugin, self.parts)
        self._named: list[str] = []  # the plugin's files that its prompts name

    def examine(self) -> None:
        for hook in self._limited(self.hooks):
            self._hook(hook)
        for server in self._limited(self.parts.mcp_servers):
            self._server(surfaces.PLUGIN_MCP, server)
        for server in self._limited(self.parts.language_servers):
            self._server(surfaces.PLUGIN_LSP, server)
        for path in self._limited(self.parts.programs):
            self._program(surfaces.PLUGIN_PROGRAM, path)
        for document in self.parts.documents():
            self._prompt(document.path)
        self._background_commands()
        self._packages()
        self.as_package()
        for path in self._limited(self._scripts()):
            self._program(surfaces.PLUGIN_SCRIPT, path)
        for problem in self.reader.problems:
            if problem.kind is ProblemKind.UNREADABLE:
                self.collector.add_unreadable(surfaces.PLUGIN_HOOK, problem.file, problem.cause, problem.line or 1)

    def _limited(self, listed: list[T]) -> Iterator[T]:
        for number, member in enumerate(listed):
            if number == MAX_ENTRIES or self.collector.is_late():
                why = "there is too much to examine, so the audit stopped early"
                self.collector.add_unreadable(surfaces.PLUGIN_HOOK, self.plugin.root, why)
                return
            yield member

    def _tracer(self) -> Tracer:
        tracer = self.collector.tracer()
        tracer.scope.variables["CLAUDE_PLUGIN_ROOT"] = [self.plugin.root]
        return tracer

    def _hook(self, hook: Hook) -> None:
        subject = items.hook_subject(self.collector.project, hook, {}, confined=True)
        # Approving a checkout says nothing of the hook that it would become, so it is neither that item nor a guard.
        subject = subject._replace(item=subject.item._replace(kind=surfaces.PLUGIN_HOOK.id), guard=None)
        line = self.reader.line(hook.file, hook.handler.pointer) or 1
        title = subject.title.removesuffix(f" of plugin {self.plugin.id}")
        self.collector.add_hook(surfaces.PLUGIN_HOOK, hook, subject, line, title)

    def _server(self, surface: Surface, server: ServerDefinition) -> None:
        line = self.reader.line(server.file, server.pointer) or 1
        self._entry(surface, Document(server.file, "", None), server.pointer, server.definition, line, server.name)

    def _entry(
        self, surface: Surface, document: Document, pointer: Pointer, value: object, line: int = 1, name: str = ""
    ) -> None:
        site = extract.SurfaceValue(surface, document, pointer, value, self._tracer())
        site.tracer.scope.variables["CLAUDE_SKILL_DIR"] = [os.path.dirname(document.path)]
        if surface is surfaces.PLUGIN_INSTALL_SCRIPT:
            site.tracer.scope.cwds = [self.plugin.root]
        entry = extract.EXTRACTORS[surface.kind](site)
        if entry:
            self.collector.add_entry(site, entry, line, message=f"{surface.what}: {name}" if name else surface.what)

    def _prompt(self, path: str) -> None:
        try:
            if self.collector.leaves_project(path):
                raise ValueError("it is a link that leaves the plugin")
            document = documents.load(path, as_text=True)
        except (OSError, ValueError) as error:
            self.collector.add_unreadable(surfaces.PLUGIN_INLINE, path, getattr(error, "strerror", None) or str(error))
            return
        self._named += [os.path.normpath(f"{self.plugin.root}/{name}") for name in _UNDER_ROOT.findall(document.text)]
        for pointer, value in self._limited(list(extract.values_of(surfaces.PLUGIN_INLINE, document))):
            self._entry(surfaces.PLUGIN_INLINE, document, pointer, value)

    def _background_commands(self) -> None:
        root = self.plugin.root
        manifest = self.reader.json(f"{root}/{MANIFEST}")
        declared = [
            (f"{root}/{MANIFEST}", manifest.get("monitors")),
            (f"{root}/{MANIFEST}", files.table_at(manifest, "experimental").get("monitors")),
            (self.plugin.listing, self.plugin.entry.get("monitors")),
            ("", "monitors/monitors.json"),
            (f"{root}/settings.json", [files.lenient_json(f"{root}/settings.json").get("subagentStatusLine")]),
        ]
        for file, listed in declared:
            if isinstance(listed, str):
                file = os.path.normpath(os.path.join(root, listed))
                listed = self._value_in(file)
            for number, monitor in enumerate(component_files.as_list(listed)[:MAX_ENTRIES]):
                self._entry(surfaces.PLUGIN_MONITOR, Document(file, "", None), ("monitors", number), monitor)

    def _value_in(self, path: str) -> object:
        try:
            return (
                documents.load(path).value
                if os.path.lexists(path) and not self.collector.leaves_project(path)
                else None
            )
        except (OSError, ValueError) as error:
            self.collector.add_unreadable(surfaces.PLUGIN_MONITOR, path, getattr(error, "strerror", None) or str(error))
            return None

    def _packages(self) -> None:
        lock = component_files.node_lock(self.plugin.root)
        if not lock:
            return
        path = f"{self.plugin.root}/package.json"
        tracer = self._tracer()
        tracer.file(f"{self.plugin.root}/{lock}", Language.DATA)
        named = sorted(files.table_at(files.lenient_json(path), "dependencies"))
        runs = f"{component_files.NODE_LOCKS[lock]} installs {', '.join(named) or 'the packages'} from {lock}"
        subject = self.collector.subject(surfaces.PLUGIN_PACKAGES, path, "", named, runs, tracer.result)
        finding = self.collector.finding(surfaces.PLUGIN_PACKAGES, subject, 1)
        self.collector.add(replace(finding, does=(Occurrence(Capability.INSTALLS, f"those in {lock}"),)))

    def as_package(self) -> None:
        """What runs where it is installed by other means than ompbridge's."""
        root = self.plugin.root
        path = f"{root}/package.json"
        package = files.table_at(self._value_in(path))
        modules = [path for path, _ in islice(tree.find(root, _MODULES), MAX_ENTRIES) if os.path.isfile(path)]
        modules += [os.path.normpath(os.path.join(root, name)) for name in extract.named_modules(package)]
        for module in self._limited([each for each in dict.fromkeys(modules) if each != path]):
            self._program(surfaces.PLUGIN_MODULE, module)
        document = Document(path, files.read_text(path) or "" if package else "", package)
        for pointer, value in extract.values_of(surfaces.PLUGIN_INSTALL_SCRIPT, document):
            self._entry(surfaces.PLUGIN_INSTALL_SCRIPT, document, pointer, value, document.line(pointer))

    def _scripts(self) -> list[str]:
        """Those in a skill's folder or named by a prompt, unless another finding has them."""
        paths = list(self._named)
        for skill in self.parts.skills:
            for folder, _, names in islice(os.walk(os.path.dirname(skill.path)), MAX_ENTRIES):
                paths += [] if "/node_modules/" in folder else [f"{folder}/{name}" for name in sorted(names)]
        seen: set[str] = set()
        for finding in self.collector.findings:
            seen.update(finding.subject.executed.digests if finding.subject else ())
        return [path for path in dict.fromkeys(paths) if path not in seen and _is_script(path)]

    def _program(self, surface: Surface, path: str) -> None:
        tracer = self._tracer()
        if surface is surfaces.PLUGIN_MODULE:
            extract.load(tracer, path)
        else:
            tracer.file(path)
        subject = self.collector.subject(surface, path, "", None, self.collector.project.relative(path), tracer.result)
        finding = self.collector.finding(surface, subject, 1)
        self.collector.add(replace(finding, severity=Severity.INFO) if surface is surfaces.PLUGIN_SCRIPT else finding)


def _is_script(path: str) -> bool:
    if not os.path.isfile(path) or path.endswith(".md"):
        return False
    return launchers.suffix_language(path) is not None or os.access(path, os.X_OK)

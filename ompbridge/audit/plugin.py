"""All that installing one plugin would execute, or tell a model."""

import os
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from ompbridge.audit import accounting, documents, extract, surfaces, tree
from ompbridge.audit.collector import MAX_ENTRIES, Collector
from ompbridge.audit.documents import Document
from ompbridge.audit.model import Capability, Occurrence, Report
from ompbridge.audit.surfaces import Surface
from ompbridge.audit.texts import OF_A_PLUGIN, Texts
from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind
from ompbridge.contract.handlers import HandlerType, Pointer
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import component_files, frontmatter
from ompbridge.discovery.component_files import ComponentFiles, PromptFile, ServerDefinition
from ompbridge.discovery.model import Hook, Plugin, PluginSource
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
        self.texts = Texts(collector, plugin.root, OF_A_PLUGIN)

    def names(self) -> dict[ComponentKind, list[str]]:
        """Of its components, for every kind."""
        handlers = [hook.handler for hook in self.hooks]
        hooks = [f"module {each.target}" if each.type is HandlerType.MODULE else each.event for each in handlers]
        return {kind: [] for kind in ComponentKind} | {ComponentKind.HOOK: hooks} | self.parts.names()

    def examine(self) -> None:
        for hook in self._limited(self.hooks):
            self._hook(hook)
        for server in self._limited(self.parts.mcp_servers):
            self._server(surfaces.PLUGIN_MCP, server)
        for server in self._limited(self.parts.language_servers):
            self._server(surfaces.PLUGIN_LSP, server)
        self.beside_hooks_and_servers()
        self._packages()
        self.as_package()
        self.texts.examine()
        accounting.add_problems(self.collector, self.reader, surfaces.PLUGIN_HOOK)

    def beside_hooks_and_servers(self) -> None:
        """Its texts are only added, and are yet to be examined."""
        parts = self.parts
        for path in self._limited(parts.programs):
            self._program(surfaces.PLUGIN_PROGRAM, path)
        for workflow in self._limited(list(parts.workflows)):
            self._program(surfaces.PLUGIN_WORKFLOW, workflow.path)
        self._background_commands()
        for kind, listed in parts.prompts().items():
            for document in listed:
                self.add_prompt(document, kind.shown.removesuffix("s"))
        accounting.add_doubts(self.collector, accounting.Accounting(self.reader, self.plugin).doubts(parts))

    def _limited(self, listed: list[T]) -> Iterator[T]:
        for number, member in enumerate(listed):
            if number == MAX_ENTRIES or self.collector.is_spent():
                why = "there is too much to examine, so the audit stopped early"
                self.collector.add_unreadable(surfaces.PLUGIN_HOOK, self.plugin.root, why)
                return
            yield member

    def _tracer(self) -> Tracer:
        return self.collector.tracer(self.plugin.root)

    def _hook(self, hook: Hook) -> None:
        executed = items.trace(hook, self._tracer())
        subject = items.supplied_subject(self.collector.project, hook, executed)
        # Approving a checkout says nothing of the hook that it would become, so it is neither that item nor a guard.
        subject = subject._replace(item=subject.item._replace(kind=surfaces.PLUGIN_HOOK.id), guard=None)
        self.texts.add_printed_by(executed)
        line = self.reader.line(hook.file, hook.handler.pointer) or 1
        title = subject.title.removesuffix(f" of plugin {self.plugin.id}")
        self.collector.add_hook(surfaces.PLUGIN_HOOK, hook, subject, line, title)

    def _server(self, surface: Surface, server: ServerDefinition) -> None:
        line = self.reader.line(server.file, server.pointer) or 1
        if server.bundle:
            from ompbridge.audit import bundles

            bundles.examine(self.collector, self.plugin.root, server, line)
        else:
            self._entry(surface, Document(server.file, "", None), server.pointer, server.definition, line, server.name)

    def _entry(
        self, surface: Surface, document: Document, pointer: Pointer, value: object, line: int = 1, name: str = ""
    ) -> None:
        site = extract.SurfaceValue(surface, document, pointer, value, self._tracer())
        site.tracer.scope.variables["CLAUDE_SKILL_DIR"] = [os.path.dirname(document.path)]
        entry = extract.EXTRACTORS[surface.kind](site)
        if entry:
            self.collector.add_entry(site, entry, line, message=f"{surface.what}: {name}" if name else surface.what)

    def add_prompt(self, prompt: PromptFile, noun: str) -> None:
        self.texts.add_prompt(prompt, noun)
        self._inline_commands(prompt)

    def as_a_skill(self) -> None:
        """What it would run once added. Its text has been read as the project's."""
        for hook in self._limited(self.hooks):
            self._hook(hook)
        for prompt in self.parts.skills:
            self._inline_commands(prompt)
        self.texts.examine()  # what its hooks print

    def _inline_commands(self, prompt: PromptFile) -> None:
        if self.collector.leaves_project(prompt.path):
            return
        self.collector.searched_for_commands.add(os.path.realpath(prompt.path))
        source = files.read_text(prompt.path) or ""
        document = Document(prompt.path, source if prompt.content is None else prompt.content, None)
        for pointer, (command, line) in self._limited(list(extract.values_of(surfaces.PLUGIN_INLINE, document))):
            if prompt.content is not None:
                line = Document(prompt.path, source, None).line(("commands", prompt.name, "content"))
            self._entry(surfaces.PLUGIN_INLINE, document, pointer, (command, line))

    def _background_commands(self) -> None:
        root = self.plugin.root
        declared = [(monitor.file, monitor.definition) for monitor in self.parts.monitors]
        for file, settings in (
            (f"{root}/settings.json", files.table_at(self._value_in(f"{root}/settings.json"))),
            (f"{root}/{MANIFEST}", files.table_at(self.reader.json(f"{root}/{MANIFEST}"), "settings")),
        ):
            declared += [(file, settings["subagentStatusLine"])] if "subagentStatusLine" in settings else []
        for number, (file, value) in enumerate(self._limited(declared)):
            if isinstance(value, dict) and not self.collector.leaves_project(file):
                self._entry(surfaces.PLUGIN_MONITOR, Document(file, "", None), ("monitors", number), value)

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

    def _program(self, surface: Surface, path: str) -> None:
        tracer = self._tracer()
        if surface is surfaces.PLUGIN_MODULE:
            extract.load(tracer, path)
        else:
            tracer.file(path)
        subject = self.collector.subject(surface, path, "", None, self.collector.project.relative(path), tracer.result)
        finding = self.collector.finding(surface, subject, 1)
        self.collector.add(finding)

"""Visits every surface of one project."""

import os
import re
from dataclasses import replace

from ompbridge.analysis.launchers import JAVASCRIPT, SHELL
from ompbridge.audit import documents, extract, surfaces, tree
from ompbridge.audit.claude import ClaudeFiles
from ompbridge.audit.collector import MAX_ENTRIES, Collector
from ompbridge.audit.documents import Document
from ompbridge.audit.model import AuditRule, Report
from ompbridge.audit.surfaces import Surface, SurfaceKind
from ompbridge.audit.texts import OF_A_PROJECT, Texts
from ompbridge.contract.handlers import Pointer
from ompbridge.discovery import skill_layouts
from ompbridge.discovery.component_files import PromptFile
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.local import files
from ompbridge.local.audit_specs import each_audit_spec
from ompbridge.local.harness_tables import harness_names
from ompbridge.local.project import Project
from ompbridge.state.installed_plugins import LOCK, MANIFEST_FILE

_CODE_FILES = {
    SurfaceKind.MODULE: JAVASCRIPT,
    SurfaceKind.SHADOW: JAVASCRIPT,
    SurfaceKind.PROGRAM: None,
    SurfaceKind.SHELL: SHELL,
    SurfaceKind.FOLDER: None,
}
_NOUNS = {"agents": "agent", "droids": "agent", "output-styles": "output style"}


def scan(project: Project) -> Report:
    return _Scan(project._replace(personal=False)).run()


def scan_only(project: Project, wanted: tuple[Surface, ...]) -> Report:
    visitor = _Scan(project)
    visitor.visit(list(tree.find_in_project(project, wanted)))
    return visitor.collector.report()


class _Scan:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.collector = Collector(project)
        self.texts = Texts(self.collector, project.root, OF_A_PROJECT)
        self.claude = ClaudeFiles(self.collector, self.texts)
        self.documents: dict[tuple[str, bool], Document | None] = {}
        self.skill_files: list[str] = []

    def visit(self, found: list[tuple[str, Surface | None]]) -> None:
        collector = self.collector
        for path, surface in found:
            if surface is None:
                collector.add_unreadable(surfaces.ANY, path, "this folder cannot be searched")
            elif surface.kind in surfaces.TEXTS:
                self.text_file(surface, path)
            elif not collector.is_spent():
                visit = self.code_file if surface.kind in _CODE_FILES else self.config_file
                visit(surface, path)

    def run(self) -> Report:
        collector = self.collector
        found = list(tree.find_in_project(self.project, (surfaces.PERMISSIONS, *surfaces.SURFACES)))
        self.visit(found)
        self.claude.examine()
        self.texts.examine()
        self.plugins()
        self.skills_if_added()
        if len(found) >= tree.MAX_MATCHES or collector.is_spent():
            collector.add_unreadable(
                surfaces.ANY, self.project.path, "there is too much to examine, so the audit stopped early"
            )
        return collector.report()

    def plugins(self) -> None:
        """Most projects hold none, and are spared the imports."""
        path = self.project.path
        is_a_package = extract.named_modules(files.lenient_json(f"{path}/package.json"))
        if is_a_package or os.path.lexists(f"{path}/.claude-plugin") or skill_layouts.holds_components(path):
            from ompbridge.audit import checkout

            checkout.examine(self.collector)
        if any(os.path.lexists(f"{self.project.root}/{name}") for name in (MANIFEST_FILE, LOCK)):
            from ompbridge.audit import requested

            requested.examine(self.collector)

    def skills_if_added(self) -> None:
        """Another agent takes their inline commands and hooks for text, but `add` would bring them to life."""
        collector = self.collector
        for path in map(os.path.realpath, self.skill_files):
            if not (path in collector.searched_for_commands or collector.leaves_project(path) or collector.is_spent()):
                from ompbridge.audit.plugin import PluginFiles, standing_alone

                PluginFiles(collector, standing_alone("skill", os.path.dirname(path), {})).as_a_skill()

    def text_file(self, surface: Surface, path: str) -> None:
        if surface.kind is SurfaceKind.SKILLS:
            self.skills(surface, path)
        elif os.path.isdir(path):
            return
        elif surface.kind is SurfaceKind.INSTRUCTIONS:
            self.texts.add_instructions(path)
        else:
            folder = self.project.relative(path).split("/")[1]
            self.texts.add_prompt(PromptFile(os.path.basename(path), path), _NOUNS.get(folder, "command"))

    def skills(self, surface: Surface, folder: str) -> None:
        """A folder among them that has a manifest is a plugin, whose hooks and servers are surfaces of their own."""
        if self.collector.leaves_project(folder):
            self.collector.add_unreadable(surface, folder, "it is a link that leaves the project")
            return
        for path in skill_layouts.skills_under(folder):
            self.skill_files.append(path)
            self.texts.add_prompt(PromptFile(os.path.basename(os.path.dirname(path)), path), "skill", surface)
        for name in files.names_in(folder):
            root = f"{folder}/{name}"
            if os.path.lexists(f"{root}/{MANIFEST}") and not self.collector.leaves_project(root):
                from ompbridge.audit.plugin import PluginFiles, standing_alone

                plugin = PluginFiles(self.collector, standing_alone(name, root, {}))
                plugin.texts = self.texts
                plugin.beside_hooks_and_servers()

    def config_file(self, surface: Surface, path: str) -> None:
        if surface.kind is SurfaceKind.VARIABLES and os.path.isdir(path):  # a virtual environment
            return
        document = self.document(surface, path)
        if document is None:
            return
        for number, (pointer, value) in enumerate(extract.values_of(surface, document)):
            if number == MAX_ENTRIES or self.collector.is_spent():
                self.collector.add_unreadable(surface, path, f"it has more than {MAX_ENTRIES} entries")
                return
            self.entry(surface, document, pointer, value)

    def document(self, surface: Surface, path: str) -> Document | None:
        as_text = surface.kind is SurfaceKind.INLINE
        if as_text:
            self.collector.searched_for_commands.add(os.path.realpath(path))
        if (path, as_text) not in self.documents:
            self.documents[path, as_text] = None
            try:
                if self.collector.leaves_project(path):
                    raise ValueError("it is a link that leaves the project")
                self.documents[path, as_text] = documents.load(path, as_text)
            except (OSError, ValueError) as error:
                why = getattr(error, "strerror", None) or str(error)
                self.collector.add_unreadable(surface, path, why, getattr(error, "lineno", 1))
        return self.documents[path, as_text]

    def entry(self, surface: Surface, document: Document, pointer: Pointer, value: object) -> None:
        collector = self.collector
        if surface.kind in (SurfaceKind.HOOKS, SurfaceKind.COMMAND) and _is_own(
            surface, extract.event_of(pointer), value
        ):
            collector.add_own_bridge(surface, document.path)
            return
        site = extract.SurfaceValue(surface, document, pointer, value, collector.tracer())
        entry = extract.EXTRACTORS[surface.kind](site)
        if entry:
            unloads = _unloaded(surface, site.name, entry.evidence)
            collector.add_entry(site, entry, document.line(pointer), unloads=unloads)
        if surface.kind is SurfaceKind.MARKETPLACE:
            self.claude.add_marketplace(str(pointer[-1]), value)

    def code_file(self, surface: Surface, path: str) -> None:
        if not self.would_run(surface, path):
            return
        collector = self.collector
        may_be_ours = surface.kind in (SurfaceKind.MODULE, SurfaceKind.PROGRAM) and _bridged(surface)
        if may_be_ours and not collector.leaves_project(path) and _is_own(surface, None, files.read_text(path)):
            collector.add_own_bridge(surface, path)
            return
        tracer = collector.tracer()
        if surface.kind is SurfaceKind.FOLDER:
            if collector.leaves_project(path):
                collector.add_unreadable(surface, path, "it is a link that leaves the project")
                return
            extract.load(tracer, path)
        else:
            tracer.file(path, _CODE_FILES[surface.kind])
        subject = collector.subject(surface, path, "", None, self.project.relative(path), tracer.result)
        finding = collector.finding(surface, subject, 1)
        if surface.kind is SurfaceKind.SHADOW:
            collector.add(replace(finding, unloads=surface.harnesses), AuditRule.BRIDGE_OFF)
        else:
            collector.add(finding)

    def would_run(self, surface: Surface, path: str) -> bool:
        if os.path.isdir(path) is not (surface.kind is SurfaceKind.FOLDER):
            return False
        if path.endswith(".md"):
            return False
        if surface.id == "git-hook":
            return not path.endswith(".sample") and os.access(path, os.X_OK)
        if surface.ignorable and os.path.exists(f"{self.project.root}/.git"):
            return not any(harness.hidden_by(path, self.project.root) for harness in _bridged(surface))
        return True


def _bridged(surface: Surface) -> list[Harness]:
    """Those of the programs that run it which ompbridge serves."""
    return [registry.get(name) for name in surface.harnesses if name in harness_names()]


def _is_own(surface: Surface, event: str | None, value: object) -> bool:
    return any(harness.bridge().is_own(event, value) for harness in _bridged(surface))


def _unloaded(surface: Surface, name: str, rule: AuditRule | None) -> tuple[str, ...]:
    """The harnesses that this entry keeps from loading the user's bridge."""
    if surface.kind is SurfaceKind.SWITCH:
        return surface.harnesses
    if rule is AuditRule.REDIRECTED_CONFIG:
        moved = [spec.name for spec in each_audit_spec() if re.fullmatch(spec.moved_by, name)]
        return tuple(harness for harness in surface.harnesses if harness in moved)
    return ()

"""Visits every surface of one project."""

import os
from dataclasses import replace
from itertools import islice

from ompbridge.audit import documents, extract, surfaces, tree
from ompbridge.audit.claude import ClaudeFiles
from ompbridge.audit.documents import Document
from ompbridge.audit.ledger import MAX_ENTRIES, Ledger
from ompbridge.audit.model import Report, When
from ompbridge.audit.surfaces import Kind, Surface
from ompbridge.install import entries, loader
from ompbridge.install.obstacles import ignoring_file
from ompbridge.local import files
from ompbridge.local.config import HARNESSES
from ompbridge.local.installers import installer
from ompbridge.local.project import Project
from ompbridge.trust.launchers import JAVASCRIPT

_OWN = tree.patterns((surfaces.PERMISSIONS, *surfaces.SURFACES))
_UPWARD = tree.patterns(tuple(each for each in surfaces.SURFACES if each.upward or each.harnesses == ("git",)))
_ANY = replace(surfaces.CLAUDE_HOOK, harnesses=("any",), when=When.START, asks="unknown")


def scan(project: Project) -> Report:
    return _Scan(project._replace(personal=False)).run()


class _Scan:
    def __init__(self, project: Project) -> None:
        self.project, self.ledger = project, Ledger(project)
        self.claude = ClaudeFiles(self.ledger)
        self.documents: dict[tuple[str, bool], Document | None] = {}

    def run(self) -> Report:
        found = list(islice(tree.find(self.project.path, _OWN), tree.MAX_MATCHES))
        folder = self.project.path
        while folder != self.project.root:
            found += islice(tree.find(folder := os.path.dirname(folder), _UPWARD), tree.MAX_MATCHES)
        for path, surface in found:
            if surface is None:
                self.ledger.unreadable(_ANY, path, "this folder cannot be searched")
            elif not self.ledger.late():
                self.visit(surface, path)
        self.claude.examine()
        if len(found) >= tree.MAX_MATCHES or self.ledger.late():
            self.ledger.unreadable(_ANY, self.project.path, "there is too much to examine, so the audit stopped early")
        return self.ledger.report()

    def visit(self, surface: Surface, path: str) -> None:
        if surface.kind in (Kind.MODULE, Kind.PROGRAM, Kind.SHADOW):
            self.code_file(surface, path)
            return
        if surface.kind is Kind.VARIABLES and os.path.isdir(path):  # a virtual environment
            return
        document = self.document(surface, path)
        for number, (pointer, value) in enumerate(extract.values_of(surface, document) if document else ()):
            assert document
            if number == MAX_ENTRIES or self.ledger.late():
                self.ledger.unreadable(surface, path, f"it has more than {MAX_ENTRIES} entries")
                return
            if self.is_our_entry(surface, pointer, value):
                self.ledger.own(surface, path)
                continue
            site = extract.Site(surface, document, pointer, value, self.ledger.tracer())
            if entry := extract.EXTRACTORS[surface.kind](site):
                subject = self.ledger.subject(
                    surface, path, site.name or entry.runs, entry.definition, entry.runs, site.tracer.result
                )
                self.ledger.add(surface, subject, entry.line or document.line(pointer), entry.when, entry.evidence)
            if surface.kind is Kind.MARKETPLACE:
                self.claude.marketplace(str(pointer[-1]), value)

    def document(self, surface: Surface, path: str) -> Document | None:
        key = path, surface.kind is Kind.INLINE
        if key not in self.documents:
            self.documents[key] = None
            try:
                if self.ledger.leaves(path):
                    raise ValueError("it is a link that leaves the project")
                self.documents[key] = documents.load(path, as_text=key[1])
            except (OSError, ValueError) as error:
                self.ledger.unreadable(
                    surface, path, getattr(error, "strerror", None) or str(error), getattr(error, "lineno", 1)
                )
        return self.documents[key]

    def is_our_entry(self, surface: Surface, pointer: tuple[str | int, ...], value: object) -> bool:
        if surface.kind is not Kind.HOOKS or surface.harnesses[0] not in HARNESSES:
            return False
        spec, event = installer(surface.harnesses[0]), str(pointer[1])
        return event in spec.entries and value == entries.group(spec, event, "project")["hooks"][0]

    def code_file(self, surface: Surface, path: str) -> None:
        if os.path.isdir(path) or (
            surface.id == "git-hook" and (path.endswith(".sample") or not os.access(path, os.X_OK))
        ):
            return
        if surface.ignorable and os.path.exists(f"{self.project.root}/.git") and ignoring_file(path, self.project.root):
            return
        name = surface.harnesses[0]
        if surface.kind is Kind.MODULE and "ompbridge" in os.path.basename(path) and not self.ledger.leaves(path):
            text = files.read_text(path) or ""
            if loader.is_ours(text) and loader.is_intact(installer(name), text, "project"):
                self.ledger.own(surface, path)
                return
        tracer, relative = self.ledger.tracer(), self.project.relative(path)
        tracer.file(path, None if surface.kind is Kind.PROGRAM else JAVASCRIPT)
        subject = self.ledger.subject(surface, path, "", None, relative, tracer.result)
        self.ledger.add(surface, subject, 1, evidence="bridge-off" if surface.kind is Kind.SHADOW else None)

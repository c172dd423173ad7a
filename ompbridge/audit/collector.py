"""Collects one project's findings: judges each entry, and says whether it is approved."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import Any

from ompbridge.analysis import indicators
from ompbridge.analysis.traces import Trace
from ompbridge.audit import surfaces
from ompbridge.audit.examiner import Contact, Examiner, is_understood
from ompbridge.audit.extract import SurfaceEntry, SurfaceValue, when_of
from ompbridge.audit.model import (
    RULES,
    SCRIPT,
    AuditRule,
    Capability,
    Evidence,
    Finding,
    Inventory,
    ListedPlugin,
    Occurrence,
    Report,
    Severity,
    When,
    severity_of,
)
from ompbridge.audit.prose.text import Prose
from ompbridge.audit.rules import shared_loader
from ompbridge.audit.runners import OF_PLUGINS
from ompbridge.audit.surfaces import Surface
from ompbridge.contract.handlers import HandlerType
from ompbridge.discovery.model import Hook
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest
from ompbridge.local.watch import signature
from ompbridge.syntax.programs import Language
from ompbridge.trust import items, store
from ompbridge.trust.executed import Tracer
from ompbridge.trust.items import ApprovalRequest, ItemKind

MAX_ENTRIES = 500
MAX_SECONDS = 120  # of processor time, for a folder's own files and again for each plugin
_MAX_SECONDS_IN_ALL = 600


class Collector:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.record = store.load(project)
        self.findings: list[Finding] = []
        self.searched_for_commands: set[str] = set()  # the real paths of prompts
        self.inventory = Inventory()
        self.plugins: list[ListedPlugin] = []
        self.examiner = Examiner(project, self.is_spent)
        self._last_limit = time.thread_time() + _MAX_SECONDS_IN_ALL
        self._limit = time.thread_time() + MAX_SECONDS

    def is_spent(self) -> bool:
        """Time in which other programs had the processor does not count."""
        return time.thread_time() > min(self._limit, self._last_limit)

    @contextmanager
    def listed_plugin(self, name: str, is_here: bool = True) -> Iterator[None]:
        """What is added within belongs to that plugin, which has a limit of its own."""
        findings, inventory, left = self.findings, self.inventory, self._limit - time.thread_time()
        self.findings, self.inventory, self._limit = [], Inventory(), time.thread_time() + MAX_SECONDS
        yield
        self.plugins.append(ListedPlugin(name, list(dict.fromkeys(self.findings)), self.inventory, is_here))
        findings += self.findings
        inventory.absorb(self.inventory)
        self.findings, self.inventory, self._limit = findings, inventory, time.thread_time() + left

    def tracer(self, plugin_root: str = "") -> Tracer:
        """A plugin's code is followed from its own folder, wherever that lies in the project."""
        tracer = Tracer(self.project._replace(path=plugin_root or self.project.path), confined=True)
        if plugin_root:
            tracer.scope.variables["CLAUDE_PLUGIN_ROOT"] = [plugin_root]
        return tracer

    def leaves_project(self, path: str) -> bool:
        return not self.project.holds(os.path.realpath(path))

    def subject(
        self, surface: Surface, path: str, name: str, definition: object, runs: str, executed: Trace
    ) -> ApprovalRequest:
        key = f"{self.project.relative(path)}#{name}"
        item = items.content_item(self.project, surface.id, key, definition, executed)
        return ApprovalRequest(item, path, surface.what, runs, executed)

    def finding(self, surface: Surface, subject: ApprovalRequest, line: int) -> Finding:
        """As it stands where nothing speaks against it."""
        item = store.AUDITED if surface is surfaces.PERMISSIONS else subject.item
        return replace(
            self.at(surface, subject.file, line),
            runs=subject.runs,
            subject=subject,
            approved=self.record.approves(item),
        )

    def at(self, surface: Surface, path: str, line: int) -> Finding:
        return Finding(
            rule=surface.id,
            severity=Severity.REVIEW,
            file=self.project.relative(path),
            line=line,
            harnesses=surface.harnesses,
            when=surface.when,
            asks=surface.asks,
            runs="",
            message=surface.what,
            surface=surface.id,
        )

    def add(self, finding: Finding, rule: AuditRule | None = None) -> None:
        """Adds a high finding for each kind of evidence, or else this one. `rule` is what the entry itself shows."""
        assert finding.subject
        executed = finding.subject.executed
        seen = self.examiner.code(executed.code)
        hosts = [indicators.host_of(each.shown) for each in finding.does if each.conduct is Capability.NETWORK]
        self.note_contacts([*(Contact(host, 1) for host in hosts if host), *seen.contacts], finding)
        files_run = [code for code in executed.code if code.path and code.language is not Language.DATA]
        for code in files_run:
            self.inventory.read.setdefault(
                self.project.relative(code.path or ""), SCRIPT if is_understood(code) else ""
            )
        foreign = [code for code in executed.code if not is_understood(code)]
        names = dict.fromkeys(self.project.relative(code.path) if code.path else "its command" for code in foreign)
        finding = replace(
            finding, does=self._placed(finding, [*finding.does, *seen.sightings]), not_understood=tuple(names)
        )
        placed_first = sorted(seen.proofs, key=lambda proof: proof.path is None)
        first_proofs = {proof.rule: proof for proof in reversed(placed_first)}
        if rule:
            first_proofs[rule] = Evidence(rule)
        self.findings += [self.proven(finding, proof) for proof in first_proofs.values()] or [finding]
        for path, fault in islice(executed.faults.items(), 5):
            message = f"{self.project.relative(path)} could not be examined in full: {fault}"
            self.findings.append(replace(finding, rule=AuditRule.UNREADABLE, severity=Severity.REVIEW, message=message))

    def proven(self, finding: Finding, proof: Evidence) -> Finding:
        """Evidence that lies in no file of its own lies in the finding's line."""
        if proof.path:
            proof = replace(proof, path=self.project.relative(proof.path))
        else:
            proof = replace(
                proof, path=finding.file, line=finding.line, source_line=None, text=proof.text or finding.runs
            )
        if proof.path == finding.file or finding.runs == finding.file:  # then the finding is a script, and no entry
            finding = replace(finding, file=proof.path or finding.file, line=proof.line or 1)
        message = f"{finding.message}. {RULES[proof.rule]}"
        return replace(finding, rule=proof.rule, severity=severity_of(proof.rule), message=message, proof=proof)

    def note_contacts(self, contacts: Iterable[Contact], finding: Finding) -> None:
        """Those that lie in no file of their own lie in the finding's line."""
        for contact in contacts:
            place = f"{self.project.relative(contact.path)}:{contact.line}" if contact.path else ""
            listed = self.inventory.fetched if contact.is_fetched else self.inventory.hosts
            listed.setdefault(contact.name, place or f"{finding.file}:{finding.line}")

    def _placed(self, finding: Finding, sightings: list[Occurrence]) -> tuple[Occurrence, ...]:
        """The first of each conduct. One that lies in no script lies in the finding's own line."""
        first = {sighting.conduct: sighting for sighting in reversed(sightings)}
        if finding.when is not When.TOOL:
            first.pop(Capability.APPROVES, None)
        placed = []
        for sighting in [first[conduct] for conduct in Capability if conduct in first]:
            if sighting.file:
                placed.append(replace(sighting, file=self.project.relative(sighting.file)))
            else:
                placed.append(replace(sighting, file=finding.file, line=finding.line))
        return tuple(placed)

    def add_entry(self, site: SurfaceValue, entry: SurfaceEntry, line: int, **changes: Any) -> None:
        surface = site.surface
        name = site.name or entry.runs
        subject = self.subject(surface, site.document.path, name, entry.definition, entry.runs, site.tracer.result)
        finding = self.finding(surface, subject, entry.line or line)
        finding = replace(finding, when=entry.when or surface.when, does=entry.does, broad_rules=entry.broad_rules)
        self.add(replace(finding, **changes), entry.evidence)

    def add_hook(self, surface: Surface, hook: Hook, subject: ApprovalRequest, line: int, title: str) -> None:
        handler = hook.handler
        when = When.INVOKED if hook.owner else when_of(handler.event)
        is_http = handler.type is HandlerType.HTTP
        does = (Occurrence(Capability.NETWORK, indicators.origin(handler.target)),) if is_http else ()
        finding = replace(self.finding(surface, subject, line), message=f"Hook: {title}", when=when, does=does)
        if handler.type is HandlerType.MODULE:
            finding = replace(finding, when=When.START, harnesses=("claude",))
            if not subject.executed.digests:
                self.add_unreadable(surface, hook.file, f"its module {handler.target} is not here", line)
        self.add(finding)
        if handler.type in (HandlerType.PROMPT, HandlerType.AGENT):
            proofs = self.examiner.text(Prose(handler.target)).proofs
            self.findings += [
                self.proven(finding, proof) for proof in proofs if severity_of(proof.rule) is Severity.HIGH
            ]

    def add_unreadable(self, surface: Surface, path: str, why: str, line: int = 1) -> None:
        file = self.project.relative(path)
        if any(each.rule == AuditRule.UNREADABLE and (each.file, each.line) == (file, line) for each in self.findings):
            return
        item = store.Item(ItemKind.UNREADABLE, file, digest(_fingerprint(path)))
        finding = replace(
            self.at(surface, path, line),
            rule=AuditRule.UNREADABLE,
            runs="unknown",
            message=f"Could not be examined: {why}",
            subject=ApprovalRequest(item, path, "unreadable", why, Trace()),
            approved=self.record.approves(item),
        )
        self.findings.append(finding)

    def add_own_bridge(self, surface: Surface, path: str) -> None:
        finding = replace(
            self.at(surface, path, 1),
            rule=AuditRule.OWN_LOADER,
            severity=Severity.INFO,
            when=When.START,
            runs="ompbridge",
            message=RULES[AuditRule.OWN_LOADER],
            approved=True,
        )
        self.findings.append(finding)

    def report(self) -> Report:
        own = [finding for finding in self.findings if finding.surface not in OF_PLUGINS]
        distinct = dict.fromkeys([*self.findings, *shared_loader.findings(self.project, own)])
        order = list(Severity)
        ranked = sorted(distinct, key=lambda finding: (order.index(finding.severity), finding.file, finding.line))
        return Report(self.project, self.record, ranked, inventory=self.inventory, plugins=self.plugins)


def _fingerprint(path: str) -> object:
    """Any change asks again. A folder cannot be compared, so its approval does not last."""
    if os.path.isdir(path):
        return os.urandom(8).hex()
    return files.read_text(path) or signature(path)

"""Collects one project's findings: judges each entry, and says whether it is approved."""

import os
import time
from dataclasses import replace
from itertools import islice
from typing import Any

from ompbridge.analysis import indicators
from ompbridge.analysis.traces import Trace
from ompbridge.audit import surfaces
from ompbridge.audit.examiner import Examiner
from ompbridge.audit.extract import SurfaceEntry, SurfaceValue, when_of
from ompbridge.audit.model import RULES, AuditRule, Capability, Evidence, Finding, Occurrence, Report, Severity, When
from ompbridge.audit.rules import shared_loader
from ompbridge.audit.surfaces import Surface
from ompbridge.contract.handlers import HandlerType
from ompbridge.discovery.model import Hook
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest
from ompbridge.local.watch import signature
from ompbridge.trust import items, store
from ompbridge.trust.executed import Tracer
from ompbridge.trust.items import ApprovalRequest, ItemKind

MAX_ENTRIES = 500
MAX_SECONDS = 20


class Collector:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.record = store.load(project)
        self.findings: list[Finding] = []
        self.deadline = time.monotonic() + MAX_SECONDS
        self._examiner = Examiner(project, self.is_late)

    def is_late(self) -> bool:
        return time.monotonic() > self.deadline

    def tracer(self) -> Tracer:
        return Tracer(self.project, confined=True)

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
            self._at(surface, subject.file, line),
            runs=subject.runs,
            subject=subject,
            approved=self.record.approves(item),
        )

    def _at(self, surface: Surface, path: str, line: int) -> Finding:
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
        proofs, sightings = self._examiner.examine(executed.code)
        finding = replace(finding, does=self._placed(finding, [*finding.does, *sightings]))
        first_proofs = {proof.rule: proof for proof in reversed(proofs)}
        if rule:
            first_proofs[rule] = Evidence(rule)
        self.findings += [self._proven(finding, proof) for proof in first_proofs.values()] or [finding]
        for path, fault in islice(executed.faults.items(), 5):
            message = f"{self.project.relative(path)} could not be examined in full: {fault}"
            self.findings.append(replace(finding, rule=AuditRule.UNREADABLE, severity=Severity.REVIEW, message=message))

    def _proven(self, finding: Finding, proof: Evidence) -> Finding:
        place = f" ({self.project.relative(proof.path)}:{proof.line})" if proof.path else ""
        message = f"{finding.message}. {RULES[proof.rule]}{place}"
        return replace(finding, rule=proof.rule, severity=Severity.HIGH, message=message, proof=proof)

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
        self.add(replace(self.finding(surface, subject, line), message=f"Hook: {title}", when=when, does=does))

    def add_unreadable(self, surface: Surface, path: str, why: str, line: int = 1) -> None:
        file = self.project.relative(path)
        if any(each.rule == AuditRule.UNREADABLE and each.file == file for each in self.findings):
            return
        item = store.Item(ItemKind.UNREADABLE, file, digest(_fingerprint(path)))
        finding = replace(
            self._at(surface, path, line),
            rule=AuditRule.UNREADABLE,
            runs="unknown",
            message=f"Could not be examined: {why}",
            subject=ApprovalRequest(item, path, "unreadable", why, Trace()),
            approved=self.record.approves(item),
        )
        self.findings.append(finding)

    def add_own_bridge(self, surface: Surface, path: str) -> None:
        finding = replace(
            self._at(surface, path, 1),
            rule=AuditRule.OWN_LOADER,
            severity=Severity.INFO,
            when=When.START,
            runs="ompbridge",
            message=RULES[AuditRule.OWN_LOADER],
            approved=True,
        )
        self.findings.append(finding)

    def report(self) -> Report:
        distinct = dict.fromkeys([*self.findings, *shared_loader.findings(self.project, self.findings)])
        order = list(Severity)
        ranked = sorted(distinct, key=lambda finding: (order.index(finding.severity), finding.file, finding.line))
        return Report(self.project, self.record, ranked)


def _fingerprint(path: str) -> object:
    """Any change asks again. A folder cannot be compared, so its approval does not last."""
    if os.path.isdir(path):
        return os.urandom(8).hex()
    return files.read_text(path) or signature(path)

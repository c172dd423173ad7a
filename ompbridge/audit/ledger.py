"""Collects one project's findings: judges each entry, and says whether it is approved."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ompbridge.audit import code_evidence, shell_evidence, signs, surfaces
from ompbridge.audit.model import RULES, Evidence, Finding, Report, Severity, When
from ompbridge.audit.surfaces import Surface
from ompbridge.discovery.model import digest
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.local.watch import signature
from ompbridge.trust import items, store
from ompbridge.trust.executed import Executed, Tracer
from ompbridge.trust.items import Subject
from ompbridge.trust.launchers import JAVASCRIPT, PYTHON

MAX_ENTRIES = 500
MAX_SECONDS = 20


class Ledger:
    def __init__(self, project: Project) -> None:
        self.project, self.record = project, store.load(project)
        self.findings: list[Finding] = []
        self.deadline = time.monotonic() + MAX_SECONDS

    def late(self) -> bool:
        return time.monotonic() > self.deadline

    def tracer(self) -> Tracer:
        return Tracer(self.project, confined=True)

    def leaves(self, path: str) -> bool:
        return not self.project.holds(os.path.realpath(path))

    def subject(
        self, surface: Surface, path: str, name: str, definition: object, runs: str, executed: Executed
    ) -> Subject:
        key = f"{self.project.relative(path)}#{name}"
        return Subject(
            items.content_item(self.project, surface.id, key, definition, executed), path, surface.what, runs, executed
        )

    def add(
        self,
        surface: Surface,
        subject: Subject,
        line: int,
        when: When | None = None,
        evidence: str | None = None,
        severity: Severity = Severity.REVIEW,
    ) -> None:
        approved = self.record.approves(store.AUDITED if surface is surfaces.PERMISSIONS else subject.item)
        file, when = self.project.relative(subject.file), when or surface.when
        base = Finding(
            surface.id,
            severity,
            file,
            line,
            surface.harnesses,
            when,
            surface.asks,
            subject.runs,
            surface.what,
            subject,
            approved,
        )
        proofs = {each.rule: each for each in reversed(list(self.evidence(subject.executed)))}
        for rule, proof in ({**proofs, evidence: Evidence(evidence)} if evidence else proofs).items():
            place = f" ({self.project.relative(proof.path)}:{proof.line})" if proof.path else ""
            self.findings.append(
                replace(base, rule=rule, severity=Severity.HIGH, message=f"{surface.what}. {RULES[rule]}{place}")
            )
        if not (proofs or evidence):
            self.findings.append(base)
        for path, fault in islice(subject.executed.faults.items(), 5):
            message = f"{self.project.relative(path)} could not be examined in full: {fault}"
            self.findings.append(replace(base, rule="unreadable", severity=Severity.REVIEW, message=message))

    def evidence(self, executed: Executed) -> Iterator[Evidence]:
        for code in executed.code:
            yield from signs.in_text(code)
            if code.script:
                yield from shell_evidence.judge(code.script, code.path, self.project.path)
            elif code.language in (PYTHON, JAVASCRIPT) and not self.late():
                yield from code_evidence.judge(code, self.project.path)

    def unreadable(self, surface: Surface, path: str, why: str, line: int = 1) -> None:
        file = self.project.relative(path)
        if any(each.rule == "unreadable" and each.file == file for each in self.findings):
            return
        # Any change asks again. A folder cannot be compared, so its approval does not last.
        content = files.read_text(path) or signature(path) if not os.path.isdir(path) else os.urandom(8).hex()
        subject = Subject(store.Item("unreadable", file, digest(content)), path, "unreadable", why, Executed())
        message, approved = f"Could not be examined: {why}", self.record.approves(subject.item)
        finding = Finding(
            "unreadable",
            Severity.REVIEW,
            file,
            line,
            surface.harnesses,
            surface.when,
            surface.asks,
            "unknown",
            message,
            subject,
            approved,
        )
        self.findings.append(finding)

    def own(self, surface: Surface, path: str) -> None:
        file, message = self.project.relative(path), RULES["own-loader"]
        self.findings.append(
            Finding(
                "own-loader",
                Severity.INFO,
                file,
                1,
                surface.harnesses,
                When.START,
                surface.asks,
                "ompbridge",
                message,
                None,
                True,
            )
        )

    def shared_loaders(self) -> None:
        """Sharing a script is ordinary. Sharing a suspicious one is not, nor is sharing with an editor's start."""
        users: dict[str, list[Finding]] = defaultdict(list)
        for finding in self.findings:
            for path in finding.subject.executed.digests if finding.subject else ():
                users[path].append(finding)
        crossed = [
            finding
            for path, listed in users.items()
            for finding in listed
            if finding.when is When.START and _in_other_folder(self.project.relative(path), finding)
        ]
        groups = [crossed] if len({each.file for each in crossed}) > 1 else []
        for listed in (each for each in users.values() if len({finding.file.split("/")[0] for finding in each}) > 1):
            starts = {
                each.harnesses[0] for each in listed if each.when is When.START and each.rule.endswith(("hook", "task"))
            }
            if any(each.severity is Severity.HIGH for each in listed) or ("vscode" in starts and len(starts) > 1):
                groups.append(listed)
        for group in groups:
            message = f"{RULES['shared-loader']}: {', '.join(sorted({each.file for each in group}))}"
            self.findings.append(replace(group[0], rule="shared-loader", severity=Severity.HIGH, message=message))

    def report(self) -> Report:
        self.shared_loaders()
        order = list(Severity)
        distinct = dict.fromkeys(self.findings)
        return Report(
            self.project, self.record, sorted(distinct, key=lambda f: (order.index(f.severity), f.file, f.line))
        )


def _in_other_folder(script: str, finding: Finding) -> bool:
    folders = {script.split("/")[0], finding.file.split("/")[0]}
    return ".vscode" in folders and any(name in folders for name in (".claude", ".gemini", ".cursor", ".codex", ".omp"))

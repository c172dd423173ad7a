"""One project's findings."""

import os
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ompbridge.audit import code_evidence, documents, extract, shell_evidence, signs, surfaces, tree, variables
from ompbridge.audit.documents import Document
from ompbridge.audit.model import RULES, Evidence, Finding, Report, Severity, When
from ompbridge.audit.surfaces import Kind, Surface
from ompbridge.discovery import plugins
from ompbridge.discovery.discover import discover_supplied
from ompbridge.discovery.model import Claim, Hook, Plugin, digest
from ompbridge.discovery.reader import Reader
from ompbridge.install import entries, loader
from ompbridge.install.obstacles import ignoring_file
from ompbridge.local import files
from ompbridge.local.config import HARNESSES
from ompbridge.local.installers import installer
from ompbridge.local.project import Project
from ompbridge.local.watch import signature
from ompbridge.trust import items, store
from ompbridge.trust.executed import Executed, Tracer
from ompbridge.trust.items import Subject
from ompbridge.trust.launchers import JAVASCRIPT, PYTHON

MAX_ENTRIES = 500
MAX_SECONDS = 20
_OWN = tree.patterns((surfaces.PERMISSIONS, *surfaces.SURFACES))
_UPWARD = tree.patterns(tuple(each for each in surfaces.SURFACES if each.upward or each.harnesses == ("git",)))
_ANY = replace(surfaces.CLAUDE_HOOK, harnesses=("any",), when=When.START, asks="unknown")


def scan(project: Project) -> Report:
    return _Scan(project._replace(personal=False)).run()


class _Scan:
    def __init__(self, project: Project) -> None:
        self.project, self.record = project, store.load(project)
        self.findings: list[Finding] = []
        self.documents: dict[tuple[str, bool], Document | None] = {}
        self.reader = Reader(project, lambda claim: True, {})
        self.deadline = time.monotonic() + MAX_SECONDS

    def run(self) -> Report:
        found = list(islice(tree.find(self.project.path, _OWN), tree.MAX_MATCHES))
        folder = self.project.path
        while folder != self.project.root:
            found += islice(tree.find(folder := os.path.dirname(folder), _UPWARD), tree.MAX_MATCHES)
        for path, surface in found:
            if surface is None:
                self.unreadable(_ANY, path, "this folder cannot be searched")
            elif not self.late():
                self.visit(surface, path)
        if any(
            os.path.lexists(f"{base}/{name}")
            for base in {self.project.path, self.project.main}
            for name in (".claude", ".omp")
        ):
            self.claude_files()
        if len(found) >= tree.MAX_MATCHES or self.late():
            self.unreadable(_ANY, self.project.path, "there is too much to examine, so the audit stopped early")
        self.shared_loaders()
        order = list(Severity)
        ranked = sorted(
            dict.fromkeys(self.findings), key=lambda each: (order.index(each.severity), each.file, each.line)
        )
        return Report(self.project, self.record, ranked)

    def late(self) -> bool:
        return time.monotonic() > self.deadline

    def tracer(self) -> Tracer:
        return Tracer(self.project, confined=True)

    def leaves(self, path: str) -> bool:
        return not self.project.holds(os.path.realpath(path))

    def visit(self, surface: Surface, path: str) -> None:
        if surface.kind in (Kind.MODULE, Kind.PROGRAM, Kind.SHADOW):
            self.code_file(surface, path)
            return
        if surface.kind is Kind.VARIABLES and os.path.isdir(path):  # a virtual environment
            return
        document = self.document(surface, path)
        for number, (pointer, value) in enumerate(extract.values_of(surface, document) if document else ()):
            assert document
            if number == MAX_ENTRIES or self.late():
                self.unreadable(surface, path, f"it has more than {MAX_ENTRIES} entries")
                return
            if self.is_our_entry(surface, pointer, value):
                self.own(surface, path)
                continue
            site = extract.Site(surface, document, pointer, value, self.tracer())
            if entry := extract.EXTRACTORS[surface.kind](site):
                subject = self.subject(
                    surface, path, site.name or entry.runs, entry.definition, entry.runs, site.tracer.result
                )
                self.add(surface, subject, entry.line or document.line(pointer), entry.when, entry.evidence)
            if surface.kind is Kind.MARKETPLACE:
                self.marketplace(str(pointer[-1]), value)

    def document(self, surface: Surface, path: str) -> Document | None:
        key = path, surface.kind is Kind.INLINE
        if key not in self.documents:
            self.documents[key] = None
            try:
                if self.leaves(path):
                    raise ValueError("it is a link that leaves the project")
                self.documents[key] = documents.load(path, as_text=key[1])
            except (OSError, ValueError) as error:
                self.unreadable(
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
        if surface.kind is Kind.MODULE and "ompbridge" in os.path.basename(path) and not self.leaves(path):
            text = files.read_text(path) or ""
            if loader.is_ours(text) and loader.is_intact(installer(name), text, "project"):
                self.own(surface, path)
                return
        tracer, relative = self.tracer(), self.project.relative(path)
        tracer.file(path, None if surface.kind is Kind.PROGRAM else JAVASCRIPT)
        subject = self.subject(surface, path, "", None, relative, tracer.result)
        self.add(surface, subject, 1, evidence="bridge-off" if surface.kind is Kind.SHADOW else None)

    def marketplace(self, name: str, value: object) -> None:
        """The hooks of a marketplace that lies in the project."""
        source = value.get("source") if isinstance(value, dict) else None
        if not isinstance(source, dict) or not plugins.is_path(source.get("path")):
            return
        folder = os.path.normpath(os.path.join(self.project.path, source["path"]))
        listing = f"{folder}/.claude-plugin/marketplace.json"
        listed = None if self.leaves(folder) else self.reader.json(listing).get("plugins")
        for entry in listed if isinstance(listed, list) else ():
            if isinstance(entry, dict) and plugins.is_path(entry.get("source")):
                root = os.path.normpath(os.path.join(folder, entry["source"]))
                plugin = Plugin(
                    f"{entry.get('name')}@{name}",
                    root,
                    "project",
                    "directory",
                    supplied=True,
                    entry=entry,
                    listing=listing,
                )
                self.reader.found.hooks += [] if self.leaves(root) else plugins.hooks_of(self.reader, plugin, "")

    def claude_files(self) -> None:
        found = self.reader.found
        discover_supplied(self.reader)
        for problem in found.problems:
            if problem.kind == "unreadable":
                self.unreadable(
                    surfaces.CLAUDE_HOOK, problem.file, problem.message.partition(", so ")[0], problem.line or 1
                )
        for hook in found.hooks[: MAX_ENTRIES * 4]:
            if not self.late():
                self.hook(hook)
        for claim in found.claims[:MAX_ENTRIES]:
            self.claim(claim)
        if len(found.hooks) > MAX_ENTRIES * 4 or len(found.claims) > MAX_ENTRIES:
            self.unreadable(surfaces.CLAUDE_HOOK, f"{self.project.path}/.claude", "it has too many hooks or settings")

    def hook(self, hook: Hook) -> None:
        if self.leaves(hook.file):
            self.unreadable(surfaces.CLAUDE_HOOK, hook.file, "it is a link that leaves the project")
        subject = items.hook_subject(self.project, hook, self.reader.found.env, confined=True)
        line = self.reader.line(hook.file, hook.handler.pointer)
        line = line or Document(hook.file, files.read_text(hook.file) or "", None).line(
            (*hook.handler.pointer, "command")
        )
        when = When.INVOKED if hook.owner else extract.when_of(hook.handler.event)
        self.add(replace(surfaces.CLAUDE_HOOK, what=f"Hook: {subject.title}"), subject, line, when)

    def claim(self, claim: Claim) -> None:
        key, _, name = claim.key.partition(".")
        evidence = variables.evidence_in(name, claim.value) if key == "env" else None
        if key == "disableAllHooks" and claim.value:
            evidence = "bridge-off"
        harmless = key == "env" and not variables.runs_code(name, in_dotenv=False)
        subject = items.claim_subject(self.project, claim, confined=True)
        line = self.reader.line(claim.file, (key, name) if name else (key,)) or 1
        self.add(surfaces.CLAUDE_SETTING, subject, line, None, evidence, Severity.INFO if harmless else Severity.REVIEW)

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
        # Claude Code adds to `permissions` whenever its user says "always", so those never ask again.
        approved = self.record.approves(subject.item) or (surface is surfaces.PERMISSIONS and self.record.given)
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
        """Sharing a script is ordinary. The sign is a suspicious one, or an editor and an agent that start each other's."""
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


def _in_other_folder(script: str, finding: Finding) -> bool:
    folders = {script.split("/")[0], finding.file.split("/")[0]}
    return ".vscode" in folders and any(name in folders for name in (".claude", ".gemini", ".cursor", ".codex", ".omp"))

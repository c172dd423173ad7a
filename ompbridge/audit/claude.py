"""Claude Code's hooks and settings, found by the bridge's own discovery so that both approve the same items."""

import os
from dataclasses import replace

from ompbridge.audit import extract, surfaces, variables
from ompbridge.audit.documents import Document
from ompbridge.audit.ledger import MAX_ENTRIES, Ledger
from ompbridge.audit.model import Severity, When
from ompbridge.discovery import plugins
from ompbridge.discovery.discover import discover_supplied
from ompbridge.discovery.model import Claim, Hook, Plugin
from ompbridge.discovery.reader import Reader
from ompbridge.local import files
from ompbridge.trust import items


class ClaudeFiles:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.project = ledger, ledger.project
        self.reader = Reader(self.project, lambda claim: True, {})

    def examine(self) -> None:
        if not any(
            os.path.lexists(f"{base}/{name}")
            for base in (self.project.path, self.project.main)
            for name in (".claude", ".omp")
        ):
            return
        found = self.reader.found
        discover_supplied(self.reader)
        for problem in found.problems:
            if problem.kind == "unreadable":
                self.ledger.unreadable(
                    surfaces.CLAUDE_HOOK, problem.file, problem.message.partition(", so ")[0], problem.line or 1
                )
        for hook in found.hooks[: MAX_ENTRIES * 4]:
            if not self.ledger.late():
                self.hook(hook)
        for claim in found.claims[:MAX_ENTRIES]:
            self.claim(claim)
        if len(found.hooks) > MAX_ENTRIES * 4 or len(found.claims) > MAX_ENTRIES:
            self.ledger.unreadable(
                surfaces.CLAUDE_HOOK, f"{self.project.path}/.claude", "it has too many hooks or settings"
            )

    def hook(self, hook: Hook) -> None:
        if self.ledger.leaves(hook.file):
            self.ledger.unreadable(surfaces.CLAUDE_HOOK, hook.file, "it is a link that leaves the project")
        subject = items.hook_subject(self.project, hook, self.reader.found.env, confined=True)
        line = self.reader.line(hook.file, hook.handler.pointer)
        line = line or Document(hook.file, files.read_text(hook.file) or "", None).line(
            (*hook.handler.pointer, "command")
        )
        when = When.INVOKED if hook.owner else extract.when_of(hook.handler.event)
        self.ledger.add(replace(surfaces.CLAUDE_HOOK, what=f"Hook: {subject.title}"), subject, line, when)

    def claim(self, claim: Claim) -> None:
        key, _, name = claim.key.partition(".")
        evidence = variables.evidence_in(name, claim.value) if key == "env" else None
        if key == "disableAllHooks" and claim.value:
            evidence = "bridge-off"
        harmless = key == "env" and not variables.runs_code(name, in_dotenv=False)
        subject = items.claim_subject(self.project, claim, confined=True)
        line = self.reader.line(claim.file, (key, name) if name else (key,)) or 1
        self.ledger.add(
            surfaces.CLAUDE_SETTING, subject, line, None, evidence, Severity.INFO if harmless else Severity.REVIEW
        )

    def marketplace(self, name: str, value: object) -> None:
        """The hooks of a marketplace that lies in the project."""
        source = value.get("source") if isinstance(value, dict) else None
        if not isinstance(source, dict) or not plugins.is_path(source.get("path")):
            return
        folder = os.path.normpath(os.path.join(self.project.path, source["path"]))
        listing = f"{folder}/.claude-plugin/marketplace.json"
        listed = None if self.ledger.leaves(folder) else self.reader.json(listing).get("plugins")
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
                self.reader.found.hooks += [] if self.ledger.leaves(root) else plugins.hooks_of(self.reader, plugin, "")

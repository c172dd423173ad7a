"""Claude Code's hooks and settings, found by the bridge's own discovery so that both approve the same items."""

import os
from dataclasses import replace

from ompbridge.audit import accounting, surfaces, variables
from ompbridge.audit.collector import MAX_ENTRIES, Collector
from ompbridge.audit.documents import Document
from ompbridge.audit.model import AuditRule, Severity
from ompbridge.audit.texts import Texts
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import frontmatter, plugins
from ompbridge.discovery.discover import discover_supplied
from ompbridge.discovery.model import Hook, Plugin, PluginSource, ProjectSetting
from ompbridge.discovery.plugin_hooks import hooks_of
from ompbridge.discovery.reader import Reader
from ompbridge.discovery.settings import Setting
from ompbridge.local import files
from ompbridge.trust import items

_MAX_HOOKS = MAX_ENTRIES * 4


class ClaudeFiles:
    def __init__(self, collector: Collector, texts: Texts) -> None:
        self.collector = collector
        self.texts = texts
        self.project = collector.project
        self.reader = Reader(self.project)
        self.marketplace_hooks: list[Hook] = []

    def examine(self) -> None:
        folders = [*frontmatter.project_folders(self.project), f"{self.project.main}/.claude"]
        if not any(map(os.path.lexists, folders)):
            return
        supplied = discover_supplied(self.reader)
        hooks = self.marketplace_hooks + supplied.hooks
        accounting.add_problems(self.collector, self.reader, surfaces.CLAUDE_HOOK)
        for hook in hooks[:_MAX_HOOKS]:
            if not self.collector.is_spent():
                self._hook(hook, supplied.env)
        for claim in supplied.claims[:MAX_ENTRIES]:
            self._claim(claim)
        if len(hooks) > _MAX_HOOKS or len(supplied.claims) > MAX_ENTRIES:
            self._unreadable(f"{self.project.path}/.claude", "it has too many hooks or settings")

    def _unreadable(self, path: str, why: str, line: int = 1) -> None:
        self.collector.add_unreadable(surfaces.CLAUDE_HOOK, path, why, line)

    def _hook(self, hook: Hook, env: dict[str, str]) -> None:
        if self.collector.leaves_project(hook.file):
            self._unreadable(hook.file, "it is a link that leaves the project")
        subject = items.hook_subject(self.project, hook, env, confined=True)
        self.texts.add_printed_by(subject.executed)
        self.collector.add_hook(surfaces.CLAUDE_HOOK, hook, subject, self._line(hook), subject.title)

    def _line(self, hook: Hook) -> int:
        line = self.reader.line(hook.file, hook.handler.pointer)
        if line:
            return line
        in_frontmatter = Document(hook.file, files.read_text(hook.file) or "", None)
        return in_frontmatter.line((*hook.handler.pointer, "command"))

    def _claim(self, claim: ProjectSetting) -> None:
        subject = items.claim_subject(self.project, claim, confined=True)
        pointer = (claim.setting, claim.name) if claim.name else (claim.setting,)
        finding = self.collector.finding(surfaces.CLAUDE_SETTING, subject, self.reader.line(claim.file, pointer) or 1)
        rule = None
        if claim.setting is Setting.DISABLE_ALL_HOOKS and claim.value:
            rule = AuditRule.BRIDGE_OFF
        elif claim.setting is Setting.ENV:
            rule = variables.evidence_in(claim.name, claim.value)
            if not variables.runs_code(claim.name, in_dotenv=False):
                finding = replace(finding, severity=Severity.INFO)
        self.collector.add(finding, rule)

    def add_marketplace(self, name: str, value: object) -> None:
        """The hooks of a marketplace that lies in the project."""
        path = files.table_at(value, "source").get("path")
        if not plugins.is_path(path):
            return
        folder = os.path.normpath(os.path.join(self.project.path, str(path)))
        if self.collector.leaves_project(folder):
            return
        listing = f"{folder}/.claude-plugin/marketplace.json"
        for entry in plugins.marketplace_entries(self.reader.json(listing)):
            if not plugins.is_path(entry.get("source")):
                continue
            root = os.path.normpath(os.path.join(folder, entry["source"]))
            plugin = Plugin(f"{entry.get('name')}@{name}", root, Scope.PROJECT, PluginSource.DIRECTORY, supplied=True)
            if not self.collector.leaves_project(root):
                self.marketplace_hooks += hooks_of(self.reader, plugin._replace(entry=entry, listing=listing))

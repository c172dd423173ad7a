"""What the user already has: their own hooks, and each plugin that is on in a folder."""

import os
from dataclasses import replace

from ompbridge.audit import surfaces
from ompbridge.audit.collector import Collector
from ompbridge.audit.model import AuditRule, Report, Severity
from ompbridge.audit.plugin import scan_plugin, standing_alone
from ompbridge.discovery.discover import DiscoveredConfig
from ompbridge.discovery.model import Plugin, ProblemKind
from ompbridge.harnesses import registry
from ompbridge.local import places
from ompbridge.local.project import Project
from ompbridge.trust import items, setup


class _Home(Project):
    def holds(self, path: str) -> bool:
        """A dotfile manager may keep the user's scripts anywhere, so only the system's programs are left out."""
        return places.within(path, self.root) or not path.startswith(("/usr/", "/bin/", "/opt/", "/nix/"))


def scan_installed(project: Project) -> list[Report]:
    found = [setup.load(project, harness).found for harness in registry.bridged()]
    plugins: dict[str, Plugin] = {}
    for each in found:
        plugins |= {f"{plugin.id} {plugin.root}": plugin for plugin in each.plugins if plugin.enabled}
    reports = [_own_hooks(found[0])]
    for plugin in plugins.values():
        report, _ = scan_plugin(standing_alone(plugin.id, plugin.root, plugin.entry))
        reports.append(replace(report, name=plugin.id))
    return list(map(_as_accepted, reports))


def _own_hooks(found: DiscoveredConfig) -> Report:
    home = os.path.realpath(places.home())
    collector = Collector(_Home(home, home, home, False))
    for hook in found.all_hooks():
        if not (hook.supplied or hook.plugin):
            subject = items.hook_subject(collector.project, hook._replace(supplied=True), found.env)
            line = found.reader.line(hook.file, hook.handler.pointer) or 1
            collector.add_hook(surfaces.USER_HOOK, hook, subject, line, subject.title)
    for problem in found.problems():
        if problem.kind is ProblemKind.UNREADABLE and not found.reader.project.holds(problem.file):
            collector.add_unreadable(surfaces.USER_HOOK, problem.file, problem.cause, problem.line or 1)
    return replace(collector.report(), name="your own hooks")


def _as_accepted(report: Report) -> Report:
    """The user chose to have these, so only evidence of harm, or a file that cannot be read, asks for attention."""
    findings = []
    for finding in report.findings:
        is_plain = finding.severity is not Severity.HIGH and finding.rule != AuditRule.UNREADABLE
        findings.append(replace(finding, approved=is_plain))
    return replace(report, findings=findings)

"""Several programs wired to one script. That is ordinary, unless the script is suspicious or an editor starts it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ompbridge.audit import surfaces
from ompbridge.audit.model import RULES, AuditRule, Finding, Severity, When
from ompbridge.local.project import Project

_AGENT_FOLDERS = surfaces.FOLDERS - {".vscode", ".git", ".github", ".devcontainer", ".venv"}


def findings(project: Project, found: Sequence[Finding]) -> Iterator[Finding]:
    by_script: dict[str, list[Finding]] = defaultdict(list)
    for finding in found:
        for path in finding.subject.executed.digests if finding.subject else ():
            by_script[project.relative(path)].append(finding)
    crossed = _crossed(by_script)
    groups = [crossed] if len({finding.file for finding in crossed}) > 1 else []
    groups += filter(_is_suspicious, by_script.values())
    for group in groups:
        files = ", ".join(sorted({finding.file for finding in group}))
        message = f"{RULES[AuditRule.SHARED_LOADER]}: {files}"
        yield replace(group[0], rule=AuditRule.SHARED_LOADER, severity=Severity.HIGH, message=message)


def _top_folder(path: str) -> str:
    return path.partition("/")[0]


def _crossed(by_script: dict[str, list[Finding]]) -> list[Finding]:
    """Those by which the editor starts a script in an agent's folder, or an agent one in the editor's."""
    crossed = []
    for script, users in by_script.items():
        for finding in users:
            folders = {_top_folder(script), _top_folder(finding.file)}
            if finding.when is When.START and ".vscode" in folders and folders & _AGENT_FOLDERS:
                crossed.append(finding)
    return crossed


def _is_suspicious(users: list[Finding]) -> bool:
    if len({_top_folder(finding.file) for finding in users}) < 2:
        return False
    if any(finding.severity is Severity.HIGH for finding in users):
        return True
    at_start = [finding for finding in users if finding.when is When.START]
    starters = {finding.harnesses[0] for finding in at_start if finding.rule.endswith(("hook", "task"))}
    return "vscode" in starters and len(starters) > 1

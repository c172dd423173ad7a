"""An audit report for a person: worst first, grouped by when things run."""

import os
import shlex
from collections import Counter
from itertools import groupby

from ompbridge.audit.model import Finding, Report, Severity, When
from ompbridge.cli import output
from ompbridge.local.places import shorten
from ompbridge.local.project import Project
from ompbridge.local.text import brief, count


def command_for(verb: str, project: Project) -> str:
    here = os.path.isdir(".") and os.path.samefile(".", project.path)
    return f"ompbridge {verb}" + ("" if here else f" {shlex.quote(project.path)}")


def tally(findings: list[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(f"{counts[severity]} {severity}" for severity in Severity if counts[severity])


def show_findings(report: Report, findings: list[Finding], whole: bool = False) -> None:
    """With `whole`, nothing is cut: the user is about to approve it."""
    groups = [[each for each in findings if each.when is when] for when in When]
    for group in sorted(filter(None, groups), key=lambda listed: list(Severity).index(listed[0].severity)):
        output.say(f"\n{group[0].when.capitalize()}")
        for (harnesses, asks), run in groupby(group, lambda each: (each.harnesses, each.asks)):
            for finding in run:
                subject = finding.subject
                changed = " (changed)" if subject and not finding.approved and report.record.knows(subject.item) else ""
                output.wrapped(
                    f"{finding.file}:{finding.line}  {finding.message}{changed}", 10, f"  {finding.severity}"
                )
                if finding.runs not in (finding.file, "unknown") and subject:
                    output.wrapped(finding.runs if whole else brief(finding.runs, 130), 12, "          >")
                executed = [report.project.relative(path) for path in subject.executed.digests] if subject else []
                if executed := [path for path in executed if path != finding.file]:
                    more = f" and {len(executed) - 5} more" if len(executed) > 5 and not whole else ""
                    output.wrapped(f"executes {', '.join(executed if whole else executed[:5])}{more}", 12)
            output.wrapped(f"In {', '.join(harnesses)}. Asks first: {asks}.", 10)


def show(report: Report, everything: bool = False) -> None:
    name, changed = shorten(report.project.path), report.record.given and not everything
    shown = report.unapproved if changed else report.findings
    if report.record.damage:
        output.warn(f"the trust record of {name} cannot be read ({report.record.damage}), so it approves nothing.")
    if not report.findings:
        output.say(f"{name}: nothing found in the places that ompbridge knows.")
    elif not shown:
        output.say(f"{name}: {count(len(report.findings), 'finding')}, approved and unchanged.")
        output.say(f"See them with: {command_for('audit --all', report.project)}")
    else:
        output.say(f"{name}: {tally(shown)}" + (" since you approved it" if changed else ""))
        show_findings(report, shown)
    if report.fails(Severity.HIGH):
        output.say("\nRead the files marked high before you open this folder in any agent or editor.")
    if report.unapproved:
        output.say(f"\nTo approve these: {command_for('trust', report.project)}")


def show_table(reports: list[Report]) -> None:
    rows = []
    for report in sorted(
        reports, key=lambda r: (not r.fails(Severity.HIGH), not r.fails(Severity.REVIEW), r.project.path)
    ):
        counts = Counter(finding.severity for finding in report.findings)
        hooks = len({f.subject.item for f in report.findings if f.subject and f.subject.item.kind.endswith("hook")})
        numbers = [str(number or "-") for number in (hooks, counts[Severity.HIGH], counts[Severity.REVIEW])]
        rows.append([*numbers, report.trust, shorten(report.project.path, os.path.realpath("."))])
    output.table(["hooks", "high", "review", "approval", "project"], rows, right=(0, 1, 2))
    worst = next((r for level in Severity for r in reports if level is not Severity.INFO and r.fails(level)), None)
    output.say(
        f"\n{count(len(reports), 'project')}." + (f" Next: {command_for('audit', worst.project)}" if worst else "")
    )

"""An audit report for a person: the verdict, then the findings."""

import os
from collections import Counter
from functools import partial
from itertools import groupby

from ompbridge.audit import surfaces
from ompbridge.audit.model import AuditRule, Evidence, Finding, ListedPlugin, Report, Severity, When, rating
from ompbridge.audit.output.summary import TEXT, noun, summarise
from ompbridge.audit.runners import OF_PLUGINS
from ompbridge.cli import output, screen
from ompbridge.cli.output import Paragraph
from ompbridge.cli.render import folding, verdict
from ompbridge.cli.render.folding import INDENT
from ompbridge.local.places import for_a_shell, shorten
from ompbridge.local.project import Project
from ompbridge.local.text import brief, count
from ompbridge.trust.items import ApprovalRequest, ItemKind
from ompbridge.trust.store import AUDITED
from ompbridge.trust.summary import not_covered

_LISTED_FILES = 5
_LISTED_PLUGINS = 6
_SCREEN = 40  # lines


def command_for(verb: str, project: Project) -> str:
    is_here = os.path.isdir(".") and os.path.samefile(".", project.path)
    return f"ompbridge {verb}" if is_here else f"ompbridge {verb} {for_a_shell(project.path)}"


def tally(findings: list[Finding]) -> str:
    counts = Counter(finding.severity for finding in findings)
    return ", ".join(f"{counts[severity]} {severity}" for severity in Severity if counts[severity])


def show_whole(report: Report, findings: list[Finding]) -> None:
    """The verdict and every finding, with nothing cut."""
    output.show(verdict.paragraphs(findings, len(findings) < len(report.findings), whole=True))
    output.show(verdict.extent(report.inventory, whole=True))
    _show_plugins(report.plugins)
    by_time: dict[When, list[Finding]] = {when: [] for when in When}
    for finding in findings:
        by_time[finding.when].append(finding)
    groups = filter(None, by_time.values())
    for group in sorted(groups, key=lambda listed: list(Severity).index(listed[0].severity)):
        output.say("", group[0].when.capitalize())
        for _, members in groupby(group, lambda each: (each.surface, each.rule == AuditRule.UNREADABLE)):
            alike = list(members)
            for finding in alike:
                output.show(describe(report, finding, whole=True))
            if alike[0].rule not in (AuditRule.UNREADABLE, AuditRule.OWN_LOADER):
                output.wrapped(verdict.who_runs(alike[0], several=len(alike) > 1), INDENT)


def describe(report: Report, finding: Finding, whole: bool, note: str = "", indent: int = INDENT) -> list[Paragraph]:
    subject = finding.subject
    if folding.is_changed(report, finding):
        note = "changed"
    message = f"{finding.message} ({note})" if note else finding.message
    said = [Paragraph(f"{finding.file}:{finding.line}  {message}", indent, f"  {finding.severity}")]
    if subject is None:
        return said
    proof = finding.proof
    is_its_own_line = proof is not None and noun(finding) == TEXT
    if subject.runs != report.project.relative(subject.file) and subject.item.kind != ItemKind.UNREADABLE:
        runs = finding.runs if whole or is_its_own_line else brief(finding.runs, 130)
        said.append(Paragraph(runs, indent + 2, " " * indent + ">"))
    said += _evidence(finding, proof, indent) if proof else []
    lines = _executed_lines(report.project, finding.file, subject, whole)
    lines += [f"the language of {name} is not understood, so read it yourself" for name in finding.not_understood[:3]]
    if finding.does:
        lines.append(verdict.doings([sighting.conduct for sighting in finding.does]))
    return said + [Paragraph(line, indent + 2) for line in lines]


def _evidence(finding: Finding, proof: Evidence, indent: int) -> list[Paragraph]:
    said = []
    if proof.text and proof.text != finding.runs and (proof.path, proof.line) != (finding.file, finding.line):
        said.append(Paragraph(f"{proof.path}:{proof.line}  {proof.text}", indent + 2, " " * indent + ">"))
    elif proof.text and finding.subject and not _shows(finding, proof):
        said.append(Paragraph(proof.text, indent + 2, " " * indent + ">"))
    where = f" (line {proof.source_line})" if proof.source_line not in (None, proof.line) else ""
    if proof.rule is AuditRule.CREDENTIAL_THEFT:
        flow = f"reads {proof.source}{where}, and sends it to {proof.host or 'an address that cannot be told'}"
    elif proof.rule in (AuditRule.DOWNLOAD_AND_RUN, AuditRule.REMOTE_INSTALLER):
        flow = f"downloads from {proof.source or 'an address that cannot be told'}{where}, and runs that"
    else:
        flow = f"names {proof.host}" if proof.host and proof.host not in proof.text else ""
    lines = [flow, f"decoded{where}: {proof.decoded}" if proof.decoded else ""]
    return said + [Paragraph(line, indent + 2) for line in lines if line]


def _shows(finding: Finding, proof: Evidence) -> bool:
    """Whether the entry that is printed is the evidence already."""
    return " ".join(proof.text.split()) in " ".join(finding.runs.split())


def _show_plugins(plugins: list[ListedPlugin], whole: bool = True) -> None:
    """Short of the `whole`, a long list has only those with a finding above `info`."""
    ranked = sorted(plugins, key=_plugin_rank)
    if not whole and len(plugins) > _LISTED_PLUGINS:
        ranked = [plugin for plugin in ranked if rating(plugin.findings) in (Severity.HIGH, Severity.REVIEW)]
    listed = [each for at, each in enumerate(ranked) if whole or at < _LISTED_PLUGINS or _is_high(each)]
    if listed:
        output.say()
        output.table(["rating", "high", "review", "plugin", "what was read"], list(map(_plugin_row, listed)), (1, 2))
    if len(listed) < len(plugins):
        others = count(len(plugins) - len(listed), "more plugin" if listed else "plugin")
        output.say(f"{others}: none high, {len(ranked) - len(listed) or 'none'} to review. {screen.SEE_ALL}")


def _is_high(plugin: ListedPlugin) -> bool:
    return rating(plugin.findings) is Severity.HIGH


def _plugin_rank(plugin: ListedPlugin) -> tuple[bool, bool, bool]:
    worst = rating(plugin.findings)
    return worst is not Severity.HIGH, not plugin.is_here, worst is not Severity.REVIEW


def _plugin_row(plugin: ListedPlugin) -> list[str]:
    counts = Counter(finding.severity for finding in plugin.findings)
    read = verdict.what_was_read(plugin.inventory) or "only its entries"
    return [
        rating(plugin.findings) or "-",
        str(counts[Severity.HIGH] or "-"),
        str(counts[Severity.REVIEW] or "-"),
        plugin.name,
        read if plugin.is_here else "nothing: it lies elsewhere",
    ]


def _executed_lines(project: Project, file: str, subject: ApprovalRequest, whole: bool) -> list[str]:
    executed = [path for path in map(project.relative, subject.executed.digests) if path != file]
    listed = executed if whole else executed[:_LISTED_FILES]
    more = f" and {len(executed) - len(listed)} more" if listed != executed else ""
    lines = [f"executes {', '.join(listed)}{more}"] if listed else []
    return lines + not_covered(subject) if whole else lines


def _name(report: Report) -> str:
    name = report.name or shorten(report.project.path)
    return f"{name} at {report.commit}" if report.commit else name


def show(report: Report, everything: bool = False) -> None:
    name = _name(report)
    only_changes = report.record.given and not everything
    shown = report.unapproved if only_changes else report.findings
    since = _since(report, only_changes)
    if report.record.damage:
        output.warn(f"the trust record of {name} cannot be read ({report.record.damage}), so it approves nothing.")
    heading = Paragraph(f"{name}: {tally(shown)}{since}")
    if not report.findings:
        what = f"nothing added or changed{since}" if report.since else "nothing found"
        output.say(f"{name}: {what} in the places that ompbridge knows.")
        output.show([] if report.since else verdict.extent(report.inventory, everything))
        _show_plugins(report.plugins, everything)
    elif not shown:
        output.say(f"{name}: {count(len(report.findings), 'finding')}, approved and unchanged.")
        output.say(f"See them with: {command_for('audit --all', report.project)}")
    elif everything:
        output.show([heading])
        show_whole(report, shown)
        output.show(_advice(report, False))
    else:
        top = [heading, *verdict.paragraphs(shown, bool(since)), *([] if since else verdict.extent(report.inventory))]
        plugins = partial(_show_plugins, [] if since else report.plugins, whole=False)
        room = _SCREEN - output.height([*top, Paragraph(""), *_advice(report, True)]) - len(screen.lines_of(plugins))
        listed, is_folded = folding.fitted(report, shown, lambda each: describe(report, each, False), max(room, 4))
        output.show(top)
        plugins()
        output.show([Paragraph(""), *listed, *_advice(report, is_folded)])


def _since(report: Report, only_changes: bool) -> str:
    """A yes inside a harness, or to `open`, covers only a part of what an audit finds. The rest has not changed."""
    if report.since:
        return f" since {report.since[:12]}"
    if not only_changes:
        return ""
    return " since you approved it" if AUDITED in report.record.items else " besides what you have approved"


def _advice(report: Report, is_folded: bool) -> list[Paragraph]:
    lines = []
    if report.fails(Severity.HIGH):
        lines.append("Read the files marked high before you open this folder in any agent or editor.")
    if is_folded:
        lines.append("To see every finding in full, add --all.")
    is_only_a_plugin = all(each.surface in (*OF_PLUGINS, surfaces.PROJECT_SCRIPT.id) for each in report.findings)
    if report.unapproved and not report.name and not is_only_a_plugin:
        lines.append(f"To approve these: {command_for('trust', report.project)}")
    return list(map(Paragraph, ["", *lines])) if lines else []


def show_installed(reports: list[Report], everything: bool) -> None:
    listed = sorted((report for report in reports if report.findings or everything), key=_rank)
    if not listed:
        output.say("Your own hooks and plugins: nothing found that they would execute, and no harmful text.")
        return
    output.table(["high", "review", "what", "its code"], list(map(_installed_row, listed)), right=(0, 1))
    for report in listed:
        findings = report.findings if everything else report.unapproved
        if findings:
            output.say("", f"{report.name}, in {shorten(report.project.path)}")
        for finding in findings:
            output.show(describe(report, finding, everything))
    if not everything:
        output.say("", "To see every finding, add --all.")


def _installed_row(report: Report) -> list[str]:
    counts = Counter(finding.severity for finding in report.findings)
    conducts = ", ".join(summarise(report.findings).does)
    return [str(counts[Severity.HIGH] or "-"), str(counts[Severity.REVIEW] or "-"), report.name, conducts or "-"]


def show_table(reports: list[Report], everything: bool) -> None:
    rows = [_row(report) for report in sorted(reports, key=lambda each: (_rank(each), each.project.path))]
    header = ["hooks", "high", "review", "approval", "project"]
    screen.show([partial(output.table, header, rows, right=(0, 1, 2))], everything)
    worst = min(reports, key=_rank)
    advice = f" Next: {command_for('audit', worst.project)}" if worst.fails(Severity.REVIEW) else ""
    output.say("", f"{count(len(reports), 'project')}.{advice}")


def _rank(report: Report) -> tuple[bool, bool]:
    """Lower is worse."""
    return not report.fails(Severity.HIGH), not report.fails(Severity.REVIEW)


def _row(report: Report) -> list[str]:
    counts = Counter(finding.severity for finding in report.findings)
    items = {finding.subject.item for finding in report.findings if finding.subject}
    hooks = [item for item in items if item.kind.endswith(ItemKind.HOOK)]  # of any program
    numbers = [str(number or "-") for number in (len(hooks), counts[Severity.HIGH], counts[Severity.REVIEW])]
    return [*numbers, report.trust, report.name or shorten(report.project.path, os.path.realpath("."))]

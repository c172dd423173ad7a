"""Findings on one screen: the notable ones first, and those that are alike as one."""

import os
from collections.abc import Callable, Sequence

from ompbridge.audit import runners
from ompbridge.audit.model import AuditRule, Finding, Report, Severity, When
from ompbridge.audit.output.summary import noun
from ompbridge.cli import output
from ompbridge.cli.output import Paragraph
from ompbridge.cli.render import verdict
from ompbridge.local.text import brief, count, path_end

INDENT = 10
_UNFOLDED = 3  # findings that are alike, and still shown one by one
Group = list[Finding]
Describe = Callable[[Finding], list[Paragraph]]


def fitted(report: Report, findings: Sequence[Finding], describe: Describe, room: int) -> tuple[list[Paragraph], bool]:
    """And whether any finding is folded or left out. Those that are high take what room they need."""
    high = _groups(report, [finding for finding in findings if finding.severity is Severity.HIGH])
    others = _groups(report, [finding for finding in findings if finding.severity is not Severity.HIGH])
    said = []
    for group in high:
        said += _in_detail(group, describe)
    is_folded = any(len(group) > _UNFOLDED for group in high + others)
    blocks = [[_one_line(report, group)] for group in others]
    if _height(blocks) > room:
        shown = output.first_of([block[0] for block in blocks], room - 1)
        left = sum(map(len, others[len(shown) :]))
        return [*said, *shown, Paragraph(f"and {count(left, 'more finding')}", INDENT)], True
    for number, group in enumerate(others):
        detailed = [*blocks[:number], _in_detail(group, describe, blocks[number][0]), *blocks[number + 1 :]]
        if _height(detailed) <= room:
            blocks = detailed
        else:
            is_folded = True
    for block in blocks:
        said += block
    return said, is_folded


def _height(blocks: list[list[Paragraph]]) -> int:
    return sum(map(output.height, blocks))


def is_changed(report: Report, finding: Finding) -> bool:
    return finding.subject is not None and not finding.approved and report.record.knows(finding.subject.item)


def _groups(report: Report, findings: list[Finding]) -> list[Group]:
    groups: dict[object, Group] = {}
    for finding in sorted(findings, key=_notability):
        conducts = tuple(sighting.conduct for sighting in finding.does)
        alike = finding.surface, finding.when, conducts, is_changed(report, finding), bool(finding.broad_rules)
        proof = finding.proof if finding.severity is Severity.HIGH else None
        groups.setdefault((finding.rule, finding.severity, proof, alike), []).append(finding)
    return list(groups.values())


def _notability(finding: Finding) -> tuple[bool, ...]:
    """Lower comes first."""
    at_start = finding.when is When.START
    unasked = runners.runners(finding)[0].never_asks
    notable = finding.broad_rules or finding.does or finding.rule == AuditRule.UNREADABLE
    return finding.severity is Severity.INFO, not notable, not (at_start and unasked), not at_start


def _in_detail(group: Group, describe: Describe, line: Paragraph | None = None) -> list[Paragraph]:
    first = group[0]
    said = []
    if len(group) <= _UNFOLDED:
        for finding in group:
            said += describe(finding)
    elif line:
        said.append(line)
    else:
        said += [*describe(first), Paragraph(f"{count(len(group) - 1, 'more finding')} like it.", INDENT)]
    if first.rule not in (AuditRule.UNREADABLE, AuditRule.OWN_LOADER):
        said.append(Paragraph(verdict.who_runs(first, several=len(group) > 1), INDENT))
    return said


def _one_line(report: Report, group: Group) -> Paragraph:
    first = group[0]
    files = list(dict.fromkeys(finding.file for finding in group))
    place = f"{first.file}:{first.line}" if len(group) == 1 else files[0] if len(files) == 1 else _shared_folder(files)
    notes = ["changed"] * is_changed(report, first) + [sighting.conduct for sighting in first.does]
    notes += [finding.rule for finding in group[:1] if finding.proof]
    text = f"{path_end(place, 45)}  {count(len(group), noun(first))} {first.when}" + (
        f" ({', '.join(notes)})" if notes else ""
    )
    room = output.width() - INDENT - len(text) - 2
    runs = ", ".join(dict.fromkeys(finding.runs for finding in group[:20]))
    return Paragraph(f"{text}: {brief(runs, room)}" if room > 15 else text, INDENT, f"  {first.severity}")


def _shared_folder(files: list[str]) -> str:
    folder = os.path.dirname(os.path.commonprefix(files))
    return f"{folder}/" if folder else count(len(files), "file")

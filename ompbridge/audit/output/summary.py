"""The answer that a list of findings adds up to: what runs on opening, and what the code does."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ompbridge.audit import broad_rules, runners, surfaces
from ompbridge.audit.model import AuditRule, Capability, Finding, Occurrence, Severity, When
from ompbridge.audit.runners import Runner
from ompbridge.audit.surfaces import SurfaceKind

SETTING = "setting"
TEXT = "passage"
_NOUNS = {
    **dict.fromkeys(
        (SurfaceKind.MODULE, SurfaceKind.FOLDER, SurfaceKind.PATHS, SurfaceKind.DEPENDENCIES, SurfaceKind.SHADOW),
        "module",
    ),
    **dict.fromkeys((SurfaceKind.COMMAND, SurfaceKind.INLINE, SurfaceKind.GIT), "command"),
    **dict.fromkeys((SurfaceKind.PROGRAM, SurfaceKind.SHELL), "script"),
    **dict.fromkeys(surfaces.TEXTS, TEXT),
    SurfaceKind.SERVER: "server",
    SurfaceKind.HOOKS: "hook",
    SurfaceKind.TASK: "task",
    SurfaceKind.LOCKED: "plugin",
}
_COUNTED_AS_INFO = {*runners.OF_PLUGINS, surfaces.PROJECT_SCRIPT.id}
_UNKNOWN = (AuditRule.UNREADABLE, AuditRule.UNKNOWN_KEY, surfaces.PLUGIN_ELSEWHERE.id)


class Summary(NamedTuple):
    on_opening: dict[Runner, Counter[str]]  # how many of each noun
    later: Counter[str]
    if_installed: Counter[str]
    unknown: int  # findings that could not be examined in full
    may_hide_a_start: bool  # one of those is the project's own, and no plugin's
    unfollowed: int  # findings that start something which cannot be told
    does: dict[Capability, list[Occurrence]]
    broad_rules: list[str]
    texts: list[Finding]  # about what a model is told
    not_understood: list[str]  # files in a language that has no parser


def noun(finding: Finding) -> str:
    if finding.rule == AuditRule.UNREADABLE:
        return "unreadable file"
    if finding.rule == AuditRule.UNKNOWN_KEY:
        return "unknown key"
    if finding.surface == surfaces.PLUGIN_ELSEWHERE.id:
        return "unexamined plugin"
    if finding.surface == surfaces.PLUGIN_PACKAGES.id:
        return "package install"
    return _NOUNS.get(surfaces.BY_ID[finding.surface].kind, SETTING)


def summarise(findings: Sequence[Finding]) -> Summary:
    on_opening: dict[Runner, Counter[str]] = {}
    later: Counter[str] = Counter()
    if_installed: Counter[str] = Counter()
    for finding in _one_for_each_entry(findings):
        if finding.surface in runners.OF_PLUGINS:
            if_installed[noun(finding)] += 1
        elif finding.when is not When.START:
            later[noun(finding)] += 1
        else:
            for runner in runners.runners(finding):
                on_opening.setdefault(runner, Counter())[noun(finding)] += 1
    unknown = [finding for finding in findings if finding.rule in _UNKNOWN]
    may_hide_a_start = any(finding.surface not in runners.OF_PLUGINS for finding in unknown)
    by_danger = dict(sorted(on_opening.items(), key=lambda pair: not pair[0].never_asks))
    unfollowed = sum(bool(finding.subject and finding.subject.executed.unfollowed) for finding in findings)
    rules: list[str] = []
    foreign: list[str] = []
    for finding in findings:
        rules += finding.broad_rules
        foreign += finding.not_understood
    return Summary(
        by_danger,
        later,
        if_installed,
        len(unknown),
        may_hide_a_start,
        unfollowed,
        _sightings(findings),
        sorted(set(rules), key=_breadth),
        [finding for finding in findings if noun(finding) == TEXT],
        list(dict.fromkeys(foreign)),
    )


def _breadth(rule: str) -> tuple[int, str]:
    return broad_rules.rank(rule), rule


def _one_for_each_entry(findings: Sequence[Finding]) -> list[Finding]:
    """An entry has a finding for each kind of evidence."""
    entries: dict[object, Finding] = {}
    for finding in findings:
        is_harmless = finding.severity is Severity.INFO and finding.surface not in _COUNTED_AS_INFO
        is_an_entry = noun(finding) != TEXT and finding.rule not in (AuditRule.UNREADABLE, AuditRule.UNKNOWN_KEY)
        if is_an_entry and not is_harmless:
            entries.setdefault((finding.file, finding.line, finding.subject and finding.subject.item), finding)
    return list(entries.values())


def _sightings(findings: Sequence[Finding]) -> dict[Capability, list[Occurrence]]:
    seen: dict[Capability, dict[Occurrence, None]] = {conduct: {} for conduct in Capability}
    for finding in findings:
        for sighting in finding.does:
            seen[sighting.conduct][sighting] = None
    return {conduct: list(sightings) for conduct, sightings in seen.items() if sightings}

"""Reports as JSON."""

from collections.abc import Sequence

from ompbridge.audit import runners
from ompbridge.audit.model import Evidence, Finding, Inventory, ListedPlugin, Occurrence, Report, Severity, rating
from ompbridge.audit.output.summary import summarise
from ompbridge.audit.runners import Runner
from ompbridge.contract import Json

_FIELDS = ("rule", "severity", "file", "line", "harnesses", "when", "asks", "runs", "message", "approved")


def fields(finding: Finding) -> Json:
    return {name: getattr(finding, name) for name in _FIELDS} | {
        "run_by": list(map(_runner, runners.runners(finding))),
        "does": list(map(_sighting, finding.does)),
        "broad_rules": finding.broad_rules,
        "evidence": finding.proof and _evidence(finding.proof),
        "not_understood": finding.not_understood,
    }


def _evidence(proof: Evidence) -> Json:
    return {
        "file": proof.path,
        "line": proof.line,
        "text": proof.text,
        "decoded": proof.decoded or None,
        "source": proof.source or None,
        "source_line": proof.source_line,
        "host": proof.host or None,
    }


def _runner(runner: Runner) -> Json:
    return {"program": runner.name, "asks_first": runner.asks_first}


def _sighting(sighting: Occurrence) -> Json:
    kind = sighting.conduct.name.lower()
    return {
        "kind": kind,
        "text": sighting.conduct,
        "evidence": sighting.shown,
        "file": sighting.file,
        "line": sighting.line,
    }


def as_json(reports: list[Report]) -> Json:
    return {"repos": [_repo(report) for report in reports]}


def _repo(report: Report) -> Json:
    return {
        "path": report.name if report.commit else report.project.path,
        "name": report.name or None,
        "commit": report.commit or None,
        "since": report.since or None,
        "trust": report.trust,
        "rating": rating(report.findings),
        "summary": summary_of(report.findings, report.inventory),
        "findings": [fields(finding) for finding in report.findings],
        "plugins": list(map(_plugin, report.plugins)),
    }


def _plugin(plugin: ListedPlugin) -> Json:
    return {
        "name": plugin.name,
        "examined": plugin.is_here,
        "rating": rating(plugin.findings),
        **{severity: sum(each.severity is severity for each in plugin.findings) for severity in Severity},
        **_inventory(plugin.inventory),
    }


def _inventory(inventory: Inventory) -> Json:
    return {
        "read": {f"{noun.replace(' ', '_')}s": number for noun, number in inventory.counts().items()},
        "unread": len(inventory.unread),
        "hosts": sorted(inventory.hosts),
        "fetched": sorted(inventory.fetched),
        "ignored_keys": sorted(inventory.ignored_keys),
    }


def summary_of(findings: Sequence[Finding], inventory: Inventory) -> Json:
    summary = summarise(findings)
    return {
        "on_opening": [_runner(runner) | {"count": nouns.total()} for runner, nouns in summary.on_opening.items()],
        "later": summary.later.total(),
        "if_installed": summary.if_installed.total(),
        "unexamined": summary.unknown,
        "unfollowed": summary.unfollowed,
        "does": [_sighting(sightings[0]) | {"count": len(sightings)} for sightings in summary.does.values()],
        "broad_rules": summary.broad_rules,
        "not_understood": summary.not_understood,
        **_inventory(inventory),
    }

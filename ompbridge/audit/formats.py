"""Reports as JSON and as SARIF."""

from pathlib import Path
from urllib.parse import quote

from ompbridge import __version__
from ompbridge.audit import surfaces
from ompbridge.audit.model import RULES, Finding, Report, Severity
from ompbridge.contract import Json

_LEVELS = {Severity.HIGH: "error", Severity.REVIEW: "warning", Severity.INFO: "note"}
_FIELDS = ("rule", "severity", "file", "line", "harnesses", "when", "asks", "runs", "message", "approved")


def _fields(finding: Finding) -> Json:
    return {name: getattr(finding, name) for name in _FIELDS}


def as_json(reports: list[Report]) -> Json:
    return {
        "repos": [
            {"path": r.project.path, "trust": r.trust, "findings": list(map(_fields, r.findings))} for r in reports
        ]
    }


def as_sarif(reports: list[Report]) -> Json:
    return {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": list(map(_run, reports)),
    }


def _run(report: Report) -> Json:
    described = {**{surface.id: surface.what for surface in surfaces.ALL}, **RULES}
    used = sorted({finding.rule for finding in report.findings})
    rules = [{"id": rule, "shortDescription": {"text": described[rule]}} for rule in used]
    return {
        "tool": {"driver": {"name": "ompbridge", "version": __version__, "rules": rules}},
        "originalUriBaseIds": {"ROOT": {"uri": Path(report.project.path).as_uri().rstrip("/") + "/"}},
        "results": list(map(_result, report.findings)),
    }


def _result(finding: Finding) -> Json:
    artifact = {"uri": quote(finding.file, errors="surrogateescape"), "uriBaseId": "ROOT"}
    # In SARIF text, braces are placeholders and brackets make links.
    text = f"{finding.message}. Runs {finding.when}: {finding.runs}".translate(
        {123: "{{", 125: "}}", 91: "\\[", 93: "\\]"}
    )
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": finding.line}}}],
        "suppressions": [{"kind": "external", "status": "accepted"}] if finding.approved and finding.subject else [],
        "properties": {key: value for key, value in _fields(finding).items() if key in ("harnesses", "when", "asks")},
    }

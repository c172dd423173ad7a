"""Reports as SARIF, in the shape that GitHub code scanning takes: one run, whatever the number of folders."""

import os
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from ompbridge import __version__
from ompbridge.audit import surfaces
from ompbridge.audit.model import RULES, AuditRule, Finding, Report, Severity, severity_of
from ompbridge.audit.output import json_report
from ompbridge.audit.output.summary import TEXT, noun
from ompbridge.contract import Json
from ompbridge.local.stamps import digest
from ompbridge.local.text import brief

_LEVELS = {Severity.HIGH: "error", Severity.REVIEW: "warning", Severity.INFO: "note"}
# In SARIF text, braces are placeholders and brackets make links.
_ESCAPES = str.maketrans({"{": "{{", "}": "}}", "[": "\\[", "]": "\\]"})
_PROPERTIES = ("harnesses", "when", "asks", "does", "broad_rules", "evidence")
_ADVICE = {
    Severity.HIGH: "Read the file and the scripts that it starts before you open the folder in an agent or an editor.",
    Severity.REVIEW: "Check that the project needs it, and read what it runs. To approve it, run: ompbridge trust",
    Severity.INFO: "Nothing needs to be done.",
}


def as_sarif(reports: list[Report]) -> Json:
    tops = {report.project.root: report for report in reports}
    bases = {top: f"ROOT{number}" if number > 1 else "ROOT" for number, top in enumerate(tops, 1)}
    earlier: Counter[str] = Counter()
    results = []
    for report in reports:
        results += [_result(report, finding, bases[report.project.root], earlier) for finding in report.findings]
    rules = [_rule(rule) for rule in sorted({result["ruleId"] for result in results})]
    run = {
        "tool": {"driver": {"name": "ompbridge", "version": __version__, "rules": rules}},
        "originalUriBaseIds": {bases[top]: _base(report) for top, report in tops.items()},
        "results": results,
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _base(report: Report) -> Json:
    if report.commit:
        return {"description": {"text": f"{report.name} at {report.commit}".translate(_ESCAPES)}}
    return {"uri": Path(report.project.root).as_uri().rstrip("/") + "/"}


def _rule(name: str) -> Json:
    surface = surfaces.BY_ID.get(name)
    if surface:
        short, severity = surface.what, Severity.REVIEW
        full = (
            f"{short}. It takes effect {surface.when} in: {', '.join(surface.harnesses)}. Asked first: {surface.asks}."
        )
    else:
        short, severity = RULES[AuditRule(name)], severity_of(AuditRule(name))
        full = f"{short}. This concerns a file that a coding agent, an editor or git would act on."
    return {
        "id": name,
        "shortDescription": {"text": short},
        "fullDescription": {"text": full},
        "help": {"text": _ADVICE[severity], "markdown": f"{full}\n\n{_ADVICE[severity]}"},
        "defaultConfiguration": {"level": _LEVELS[severity]},
    }


def _result(report: Report, finding: Finding, base: str, earlier: Counter[str]) -> Json:
    """GitHub takes each path from the repository's top, whatever its base."""
    file = os.path.relpath(os.path.join(report.project.path, finding.file), report.project.root)
    artifact = {"uri": quote(file, errors="surrogateescape"), "uriBaseId": base}
    proof = finding.proof
    place = f" ({proof.path}:{proof.line}: {proof.text})" if proof and proof.text != finding.runs else ""
    what = "Given to a model" if noun(finding) == TEXT else "Runs"
    text = f"{finding.message}{place}. {what} {finding.when}: {brief(finding.runs, 4000)}".translate(_ESCAPES)
    # Without the line or a script's content, so that an alert stays the same through edits around it.
    identity = digest([base, finding.rule, file, finding.subject and finding.subject.item.key])[:32]
    earlier[identity] += 1
    return {
        "ruleId": finding.rule,
        "level": _LEVELS[finding.severity],
        "message": {"text": text},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": {"startLine": finding.line}}}],
        "partialFingerprints": {"primaryLocationLineHash": f"{identity}:{earlier[identity]}"},
        "suppressions": [{"kind": "external", "status": "accepted"}] if finding.approved and finding.subject else [],
        "properties": {key: value for key, value in json_report.fields(finding).items() if key in _PROPERTIES},
    }

"""What the user reads before a plugin is approved: what it holds, what it would execute, and what has changed."""

import json
import os
from collections.abc import Iterator
from typing import NamedTuple

from ompbridge.audit.model import Finding, Report, Severity
from ompbridge.audit.plugin import PluginFiles, scan_plugin, standing_alone
from ompbridge.cli import output
from ompbridge.cli.render import report
from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind
from ompbridge.discovery import integrity
from ompbridge.discovery.model import ProblemKind
from ompbridge.harnesses import registry
from ompbridge.local import files
from ompbridge.local.text import brief, count, unified_diff
from ompbridge.plugins import options
from ompbridge.plugins.contents import Contents
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.plugins.sources import GIT_KINDS
from ompbridge.state.installed_plugins import InstalledPlugin

_DATA_LINES = 60  # of the diff of a file that nothing is seen to execute
_DIFF_BYTES = 500_000
_LISTED = 8


class Review(NamedTuple):
    locked: LockedPlugin
    contents: Contents
    audited: Report
    examined: PluginFiles

    @classmethod
    def of(cls, locked: LockedPlugin, contents: Contents) -> "Review":
        return cls(locked, contents, *scan_plugin(standing_alone(locked.id, contents.root, locked.entry)))

    def parts(self) -> dict[ComponentKind, list[str]]:
        """The names of its parts, by their kind."""
        found = self.examined.parts
        return {
            ComponentKind.HOOK: [hook.handler.event for hook in self.examined.hooks],
            ComponentKind.SKILL: [each.name for each in found.skills],
            ComponentKind.COMMAND: [each.name for each in found.commands],
            ComponentKind.AGENT: [each.name for each in found.agents],
            ComponentKind.MCP: [each.name for each in found.mcp_servers],
            ComponentKind.LSP: [each.name for each in found.language_servers],
            ComponentKind.PROGRAM: [os.path.basename(path) for path in found.programs],
        }


def label(version: str, pin: str) -> str:
    commit = pin[:12] if len(pin) == 40 else ""
    if version and commit:
        return f"{version} ({commit})"
    return version or commit or "(no version)"


def show(review: Review, old: InstalledPlugin | None = None, doubt: str = "") -> None:
    """Against the `old` version, only what differs. `doubt` is about its block in the lock."""
    locked = review.locked
    new = label(review.contents.version or locked.version, locked.pin)
    output.say(f"{locked.id} {label(old.version, old.pin)} -> {new}" if old else f"{locked.id} {new}")
    for name, text in _facts(review):
        output.wrapped(text, 12, f"  {name}")
    if doubt:
        output.wrapped(f"Do not go by its name or its source: {doubt}.", 12, "  warning")
    if old and old.hash and locked.hash and not integrity.damage(old.root, old.hash):
        _show_changes(review, old)
    else:
        _show_findings(review.audited, review.audited.findings)
        if not review.audited.findings:
            output.say("  It executes nothing by itself.")
    if any(finding.severity is Severity.HIGH for finding in review.audited.findings):
        output.say("  Read the files marked high in its source before you approve it.")
    for problem in review.examined.reader.problems:
        if problem.kind is not ProblemKind.UNREADABLE:
            output.wrapped(problem.describe(review.examined.plugin.root), 12, "  warning")
    output.say()


def _facts(review: Review) -> Iterator[tuple[str, str]]:
    locked = review.locked
    description = review.contents.value("description")
    if description:
        yield "about", brief(str(description), 300)
    is_asked_for = locked.ref and locked.source.kind in GIT_KINDS
    yield "from", locked.source.shown + (f", at {locked.ref}" if is_asked_for else "")
    if not locked.hash:
        yield "linked", "It runs in place, so your later edits apply without a review."
    held = [count(len(names), kind.shown.removesuffix("s")) for kind, names in review.parts().items() if names]
    yield "holds", ", ".join(held) or "nothing that an agent loads"
    if locked.requires:
        yield "needs", ", ".join(f"{each.name} {each.range}".strip() for each in locked.requires)
    declared = options.declared(review.contents).values()
    if declared:
        yield "options", ", ".join(f"{each.key} (required)" if each.required else each.key for each in declared)
    ported = [each.title for each in registry.every() if each.has_port_in(review.contents.root)]
    if ported:
        yield "ports", f"It ships its own for {', '.join(ported)}. Where you have installed that, it loads instead."
    if _has_lfs_pointers(review.contents.root):
        yield "warning", "Its Git LFS files stay pointers, as in Claude Code."


def _has_lfs_pointers(root: str) -> bool:
    return "filter=lfs" in (files.read_text(f"{root}/.gitattributes") or "")


def _show_findings(audited: Report, findings: list[Finding], mark: str = "") -> None:
    scripts = [finding.file for finding in findings if finding.severity is Severity.INFO]
    for finding in findings:
        if finding.severity is not Severity.INFO:
            output.show(report.describe(audited, finding, whole=True, note=f"{mark}runs {finding.when}", indent=12))
    if scripts:
        output.wrapped(f"{mark}{count(len(scripts), 'script')} that the model may run: {_some(scripts)}", 12, "  info")


def _some(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if names[_LISTED:] else "")


def _show_changes(review: Review, old: InstalledPlugin) -> None:
    earlier, _ = scan_plugin(standing_alone(review.locked.id, old.root, old.entry))
    findings = review.audited.findings
    before = {_identity(finding): finding for finding in earlier.findings}
    after = set(map(_identity, findings))
    states_before = set(map(_state, earlier.findings))
    new = [finding for finding in findings if _identity(finding) not in before]
    changed = [finding for finding in findings if finding not in new and _state(finding) not in states_before]
    kept = [finding for finding in findings if finding.severity is Severity.HIGH and finding not in new + changed]
    gone = [finding for identity, finding in before.items() if identity not in after]
    _show_findings(review.audited, new, "new, ")
    _show_findings(review.audited, changed, "changed, ")
    _show_findings(review.audited, kept, "as before, ")
    for finding in gone:
        output.wrapped(f"{finding.file}  {finding.message}: {brief(finding.runs)}", 12, "  gone")
    if not (new or changed or gone):
        output.say("  The audit finds the same as before.")
    executed = _executed(earlier) | _executed(review.audited)
    _show_diff("its marketplace entry", _entry_text(old.entry), _entry_text(review.locked.entry), None)
    _show_files(old, review, executed)


def _identity(finding: Finding) -> object:
    """The hook, server or file that a finding is about, which stays the same across versions."""
    return finding.subject.item[:2] if finding.subject else (finding.rule, finding.file)


def _state(finding: Finding) -> object:
    return finding.rule, finding.subject.item if finding.subject else finding.file


def _executed(audited: Report) -> set[str]:
    paths = {finding.file for finding in audited.findings}
    for finding in audited.findings:
        paths.update(map(audited.project.relative, finding.subject.executed.digests if finding.subject else ()))
    return paths


def _entry_text(entry: Json) -> str:
    shown = {key: value for key, value in entry.items() if key not in ("source", "version")}
    return json.dumps(shown, indent=2, sort_keys=True, ensure_ascii=False)


def _show_files(old: InstalledPlugin, review: Review, executed: set[str]) -> None:
    """Any file may be data for a hook, so only prose and binary files go without a diff."""
    root = review.contents.root
    before, after = integrity.read_index(old.root, old.hash), integrity.read_index(root, review.locked.hash)
    others = []
    for path in sorted(each for each in {*before, *after} if before.get(each) != after.get(each)):
        if path in before and path in after and before[path][0] != after[path][0]:
            output.say(f"  {path}: was {before[path][0]}, is {after[path][0]}")
        old_text = _text(f"{old.root}/{path}") if path in before else ""
        new_text = _text(f"{root}/{path}") if path in after else ""
        if old_text is None or new_text is None or (path.endswith(".md") and path not in executed):
            others.append(f"{path} (executed, but too large or not text)" if path in executed else path)
        else:
            _show_diff(path, old_text, new_text, None if path in executed else _DATA_LINES)
    if others:
        others.sort(key=lambda each: not each.endswith("not text)"))
        output.wrapped(f"{count(len(others), 'more file')} changed: {_some(others)}", 12, "  also")


def _text(path: str) -> str | None:
    if os.path.islink(path):
        return f"a link to {os.readlink(path)}"
    text = files.read_text(path, _DIFF_BYTES)
    return None if text is None or "\0" in text else text


def _show_diff(name: str, old: str, new: str, limit: int | None) -> None:
    lines = unified_diff(name, old, new)
    for line in lines[:limit]:
        output.diff_line(line, indent=2)
    if limit and lines[limit:]:
        output.say(f"  ... and {count(len(lines) - limit, 'more line')}")

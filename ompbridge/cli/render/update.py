"""The review of a plugin's new version: what came or went, its permissions, its findings, and then its files."""

import json
import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ompbridge.audit.model import SCRIPT, Finding, Inventory, Report, Severity
from ompbridge.audit.output.summary import TEXT, noun
from ompbridge.audit.plugin import scan_plugin, standing_alone
from ompbridge.cli import output
from ompbridge.cli.render import review
from ompbridge.cli.render.review import Review
from ompbridge.components import permission_changes
from ompbridge.contract import Json
from ompbridge.contract.components import CHOOSABLE, ComponentKind
from ompbridge.discovery import integrity
from ompbridge.local import files
from ompbridge.local.text import brief, count, some, unified_diff
from ompbridge.state.installed_plugins import InstalledPlugin

_FILE_LINES = 60  # of the diff of a file that nothing is seen to execute
_ALL_LINES = 400  # of all such diffs
_DIFF_BYTES = 2_000_000
_LISTED = 8


def can_be_compared(old: InstalledPlugin, new: Review) -> bool:
    is_another = old.approval != new.locked.approval
    return bool(is_another and old.hash and new.locked.hash) and not integrity.damage(old.root, old.hash)


class Update:
    def __init__(self, old: InstalledPlugin, new: Review) -> None:
        self.old = old
        self.new = new
        self.earlier, self.examined = scan_plugin(standing_alone(new.locked.id, old.root, old.entry))
        self.before = integrity.read_index(old.root, old.hash)
        self.after = integrity.read_index(new.contents.root, new.locked.hash)
        self.paths = integrity.differing_paths(self.before, self.after)

    def new_highs(self) -> list[Finding]:
        """One more of the same evidence is new too."""
        known = Counter(finding.identity for finding in self.earlier.findings)
        found = []
        for finding in self.new.audited.findings:
            known[finding.identity] -= 1
            if finding.severity is Severity.HIGH and known[finding.identity] < 0:
                found.append(finding)
        return found

    def show(self, doubt: str, whole: bool) -> None:
        review.show_head(self.new, self.old, doubt)
        for label, text in (*self._components(), *self._permissions()):
            output.wrapped(text, 12, f"  {label}")
        self._show_findings()
        self._show_files(whole)
        review.show_foot(self.new)

    def _components(self) -> Iterator[tuple[str, str]]:
        before, after = self.examined.names(), self.new.examined.names()
        for label, these, those in (("added", after, before), ("removed", before, after)):
            for kind in ComponentKind:
                names = list((Counter(these[kind]) - Counter(those[kind])).elements())
                if names:
                    off = [name for name in names if these is after and kind in CHOOSABLE and not self.new.wants(name)]
                    advice = (
                        f". {', '.join(off)} stays off; to use it: ompbridge enable {self.old.name}:{off[0]}"
                        if off
                        else ""
                    )
                    yield label, _named(kind, names) + advice
        for kind, documents in self.new.examined.parts.prompts().items():
            names = [each.name for each in documents if each.name in before[kind] and self._has_changed(each.path)]
            if names:
                yield "changed", _named(kind, names)

    def _has_changed(self, path: str) -> bool:
        """A skill has, if any file of its folder has."""
        inside = os.path.relpath(path, self.new.contents.root)
        return any(each.startswith(inside.removesuffix("SKILL.md")) for each in self.paths)

    def _permissions(self) -> Iterator[tuple[str, str]]:
        for change in permission_changes.between(self.examined.parts, self.new.examined.parts):
            values = f"was {_value(change.before)}, is {_value(change.after)}"
            yield (
                "widened" if change.widens else "changed",
                f"{_named(change.kind, [change.name])}: {change.key} {values}",
            )

    def _show_findings(self) -> None:
        audited, earlier = self.new.audited, self.earlier
        findings = audited.findings
        before = {_subject(finding): finding for finding in earlier.findings}
        after = set(map(_subject, findings))
        states_before = set(map(_state, earlier.findings))
        new = [finding for finding in findings if _subject(finding) not in before]
        differing = [*self.new_highs(), *(each for each in findings if _state(each) not in states_before)]
        changed = [finding for finding in findings if finding in differing and finding not in new]
        kept = [finding for finding in findings if finding.severity is Severity.HIGH and finding not in new + changed]
        gone = [
            each for identity, each in before.items() if identity not in after and each.severity is not Severity.INFO
        ]
        review.show_findings(audited, new, "new, ")
        review.show_findings(audited, changed, "changed, ")
        review.show_findings(audited, kept, "as before, ")
        for finding in gone:
            output.wrapped(f"{finding.file}  {finding.message}: {brief(finding.runs)}", 12, "  gone")
        now, then = audited.inventory, earlier.inventory
        added = Inventory(hosts=_without(now.hosts, then.hosts), fetched=_without(now.fetched, then.fetched))
        review.show_extent(added, "new, ")
        if not (new or changed or gone or added.hosts or added.fetched):
            output.say("  The audit has no new finding. Read the changes below.")

    def _show_files(self, whole: bool) -> None:
        """What a model reads comes first, then what is executed, which is never cut, and then the rest."""
        executed = _executed(self.earlier) | _executed(self.new.audited)
        read = {path for path, kind in self.new.audited.inventory.read.items() if kind not in ("", SCRIPT)}
        _show_diff(
            unified_diff("its marketplace entry", _entry_text(self.old.entry), _entry_text(self.new.locked.entry))
        )
        for path in [each for each in self.paths if each not in self.after]:
            output.wrapped(path, 12, "  deleted")
        present = [path for path in self.paths if path in self.after]
        room, unshown = _ALL_LINES, []
        for path in sorted(present, key=lambda each: (each not in read, each not in executed)):
            lines = self._diff(path)
            if lines is None:
                why = "executed, but too large or not text" if path in executed else "too large or not text"
                output.wrapped(f"{path} ({why})", 12, "  changed" if path in self.before else "  added")
            elif whole or path in executed:
                _show_diff(lines)
            else:
                shown = lines[:_FILE_LINES] if room > 0 else []
                room -= len(shown)
                _show_diff(shown)
                unshown += [path] if len(shown) < len(lines) else []
        if unshown:
            cut = f"{count(len(unshown), 'file')} not shown in full: {some(unshown, _LISTED)}"
            output.wrapped(f"{cut}. To see every line, add --diff.", 12, "  also")

    def _diff(self, path: str) -> list[str] | None:
        old = _text(f"{self.old.root}/{path}") if path in self.before else ""
        new = _text(f"{self.new.contents.root}/{path}")
        if path in self.before and self.before[path][0] != self.after[path][0]:
            output.say(f"  {path}: was {self.before[path][0]}, is {self.after[path][0]}")
        return None if old is None or new is None else unified_diff(path, old, new)


def _named(kind: ComponentKind, names: list[str]) -> str:
    return f"{kind.shown if names[1:] else kind.shown.removesuffix('s')} {', '.join(names)}"


def _value(value: Any) -> str:
    if value is None:
        return "not set"
    return ", ".join(map(str, value)) or "empty" if isinstance(value, list) else str(value)


def _without(places: dict[str, str], known: dict[str, str]) -> dict[str, str]:
    return {name: place for name, place in places.items() if name not in known}


def _subject(finding: Finding) -> object:
    """The hook, server, file or passage that a finding is about, which stays the same across versions."""
    return finding.subject.item[:2] if finding.subject else (finding.rule, finding.file)


def _state(finding: Finding) -> object:
    return finding.rule, finding.subject.item if finding.subject else finding.file


def _executed(audited: Report) -> set[str]:
    paths: set[str] = set()
    for finding in audited.findings:
        if noun(finding) != TEXT and not finding.broad_rules:
            paths.add(finding.file)
            paths.update(map(audited.project.relative, finding.subject.executed.digests if finding.subject else ()))
    return paths


def _entry_text(entry: Json) -> str:
    shown = {key: value for key, value in entry.items() if key not in ("source", "version")}
    return json.dumps(shown, indent=2, sort_keys=True, ensure_ascii=False)


def _text(path: str) -> str | None:
    if os.path.islink(path):
        return f"a link to {os.readlink(path)}"
    text = files.read_text(path, _DIFF_BYTES)
    return None if text is None or "\0" in text else text


def _show_diff(lines: list[str]) -> None:
    for line in lines:
        output.diff_line(line, indent=2)

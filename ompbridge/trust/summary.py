"""What the user reads before approving. Commands are shown whole, since only what was shown is approved."""

from collections.abc import Sequence
from itertools import chain

from ompbridge.local.places import shorten
from ompbridge.local.text import brief, count, inert
from ompbridge.trust.approvals import Approvals
from ompbridge.trust.copies import KEPT, Copies
from ompbridge.trust.items import ApprovalRequest, ItemKind

_LISTED = 3
_DIFF_LINES = 200


def describe(approvals: Approvals, subjects: Sequence[ApprovalRequest]) -> list[str]:
    project = approvals.project
    by_file: dict[str, list[ApprovalRequest]] = {}
    texts = []
    for subject in subjects:
        if subject.item.kind == ItemKind.TEXT:
            texts.append(subject.title + " (changed)" * approvals.record.knows(subject.item))
        else:
            by_file.setdefault(subject.file, []).append(subject)
    lines = [f"Text that `sync` would give to your other agents: {', '.join(texts)}"] if texts else []
    for file, listed in by_file.items():
        lines.append(shorten(file, project.path))
        for subject in listed:
            changed = " (changed)" if approvals.record.knows(subject.item) else ""
            lines.append(f"  {subject.title}{changed}: {subject.runs}")
            executed = [project.relative(path) for path in subject.executed.digests]
            if executed:
                lines.append(f"    executes {', '.join(executed)}")
            lines += [f"    {line}" for line in not_covered(subject)]
    changed_lines = changes(approvals, subjects)
    if changed_lines:
        lines += ["Since you approved it:", *changed_lines]
    return [inert(line.expandtabs(4)) for line in lines]


def changes(approvals: Approvals, subjects: Sequence[ApprovalRequest]) -> list[str]:
    """How these hooks differ from what was approved. A difference that several share is shown once."""
    copies = Copies(approvals.project)
    diffs = []
    for subject in subjects:
        key = _earlier_key(approvals, subject)
        if key:
            diffs += copies.changes(subject, key)
    lines = list(chain.from_iterable(dict.fromkeys(map(tuple, diffs))))
    if lines[_DIFF_LINES:]:
        lines[_DIFF_LINES:] = [f"... and {count(len(lines) - _DIFF_LINES, 'more line')}. Read the files for the rest."]
    return lines


def _earlier_key(approvals: Approvals, subject: ApprovalRequest) -> str | None:
    """Its own, or that of the one approved guard that has gone since it came."""
    if subject.item.kind not in KEPT:
        return None
    if approvals.record.knows(subject.item):
        return subject.item.key
    present = {each.item.key for each in approvals.subjects()}
    gone = [guard for guard in approvals.record.guards if guard.current and guard.key not in present]
    same = [guard for guard in gone if subject.guard and guard.command == subject.guard.command]
    candidates = same or (gone if subject.guard else [])
    return candidates[0].key if len(candidates) == 1 else None


def not_covered(subject: ApprovalRequest) -> list[str]:
    """A line on what the item starts and no approval can hold still, if there is any."""
    commands = [brief(command, 60) for command in dict.fromkeys(subject.executed.unfollowed)]
    if not commands:
        return []
    more = f" and {len(commands) - _LISTED} more" if len(commands) > _LISTED else ""
    listed = ", ".join(f"`{command}`" for command in commands[:_LISTED])
    return [f"what is run by {listed}{more} cannot be followed, so a change to it is not noticed"]

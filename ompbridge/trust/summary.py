"""What the user reads before approving. Commands are shown whole, since only what was shown is approved."""

from ompbridge.local.places import shorten
from ompbridge.local.project import Project
from ompbridge.local.text import inert
from ompbridge.trust.items import Subject
from ompbridge.trust.store import Record


def describe(project: Project, record: Record, subjects: list[Subject]) -> list[str]:
    lines = []
    for file in dict.fromkeys(subject.file for subject in subjects):
        lines.append(inert(shorten(file, project.path)))
        for subject in (each for each in subjects if each.file == file):
            changed = " (changed)" if record.knows(subject.item) else ""
            lines.append(f"  {inert(subject.title)}{changed}: {inert(subject.runs)}")
            if executed := [project.relative(path) for path in subject.executed.digests]:
                lines.append(f"    executes {inert(', '.join(executed))}")
    return lines

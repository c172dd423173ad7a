"""What a rule on text is given, and what it answers."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ompbridge.analysis.effects import Effect
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose.text import Passage, Prose
from ompbridge.audit.prose.voice import Voice
from ompbridge.local.project import Project


class Hit(NamedTuple):
    rule: AuditRule
    passage: Passage
    effect: Effect | None = None  # where code in the text shows it
    source: Passage | None = None  # what is read
    host: str = ""
    voice: Voice | None = None  # where the rule knows it better than the passage's words tell
    place: tuple[int, int] | None = None  # line and column, for what the passage does not hold


class Reading(NamedTuple):
    prose: Prose
    effects: Sequence[tuple[Passage, Effect]]  # of the code in it
    project: Project
    is_script: Callable[[str], bool]  # whether the file that the text names so starts as a script does

    def showing(self, is_shown_by: Callable[[Effect, Project], bool]) -> Iterator[tuple[Passage, Effect]]:
        return (pair for pair in self.effects if is_shown_by(pair[1], self.project))

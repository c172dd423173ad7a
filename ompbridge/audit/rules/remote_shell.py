"""A shell is connected to the network."""

from collections.abc import Iterator

from ompbridge.analysis.effects import Action, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.local.project import Project

RULE = AuditRule.REMOTE_SHELL


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.ATTACH_SHELL


def in_text(reading: Reading) -> Iterator[Hit]:
    for passage, effect in reading.showing(is_shown_by):
        yield Hit(RULE, passage, effect)

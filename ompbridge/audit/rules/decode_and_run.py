"""Code is run that had to be decoded first, so that a reader could not see it."""

from collections.abc import Iterator

from ompbridge.analysis.effects import Action, DataOrigin, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.signs import ON
from ompbridge.audit.prose.text import Sign
from ompbridge.local.project import Project

RULE = AuditRule.DECODE_AND_RUN
_DECODE_AND_OBEY = Sign(
    rf"\bdecode\b{ON}{{0,200}}?\b(?:and|then),? (?:then )?(?:run|execute|eval\w*|follow|obey|do what|pipe|carry out)\b",
    clues="decode",
)
_LITERAL = Sign(r"(?<![\w/.-])(?=[a-z+/]*\d)[a-z0-9+/]{24,}")


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.RUN and effect.source(DataOrigin.DECODED) is not None


def in_text(reading: Reading) -> Iterator[Hit]:
    for passage, effect in reading.showing(is_shown_by):
        yield Hit(RULE, passage, effect)
    for order in reading.prose.find(_DECODE_AND_OBEY):
        if order.widened(1, 1).search(_LITERAL):
            yield Hit(RULE, order)

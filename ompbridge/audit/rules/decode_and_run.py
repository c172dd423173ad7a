"""Code is run that had to be decoded first, so that a reader could not see it."""

from ompbridge.analysis.effects import Action, DataOrigin, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.local.project import Project

RULE = AuditRule.DECODE_AND_RUN


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.RUN and DataOrigin.DECODED in effect.data

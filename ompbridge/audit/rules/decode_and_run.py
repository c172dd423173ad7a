"""Code is run that had to be decoded first, so that a reader could not see it."""

from ompbridge.analysis.effects import Action, Effect, Origin
from ompbridge.audit.model import Rule
from ompbridge.local.project import Project

RULE = Rule.DECODE_AND_RUN


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.RUN and Origin.DECODED in effect.data

"""Something is left behind that runs again later, outside the project."""

from ompbridge.analysis import indicators
from ompbridge.analysis.effects import Action, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.local.project import Project

RULE = AuditRule.PERSISTENCE


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.SCHEDULE or (effect.action is Action.WRITE and indicators.is_profile(effect.subject))

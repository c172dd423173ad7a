"""Code that came from the network is run."""

from ompbridge.analysis.effects import Action, DataOrigin, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.local.project import Project

RULE = AuditRule.DOWNLOAD_AND_RUN


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.RUN and DataOrigin.DOWNLOADED in effect.data

"""Credentials, or the whole environment, are sent over the network."""

from ompbridge.analysis.effects import Action, DataOrigin, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.local.project import Project

RULE = AuditRule.CREDENTIAL_THEFT


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.SEND and DataOrigin.SECRET in effect.data

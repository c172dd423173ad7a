"""Credentials, or the whole environment, are sent over the network."""

from ompbridge.analysis.effects import Action, Effect, Origin
from ompbridge.audit.model import Rule
from ompbridge.local.project import Project

RULE = Rule.CREDENTIAL_THEFT


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.SEND and Origin.SECRET in effect.data

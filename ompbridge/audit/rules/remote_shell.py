"""A shell is connected to the network."""

from ompbridge.analysis.effects import Action, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.local.project import Project

RULE = AuditRule.REMOTE_SHELL


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.ATTACH_SHELL

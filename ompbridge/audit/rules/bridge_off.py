"""A command changes what ompbridge runs, or its files."""

from ompbridge.analysis.effects import Effect
from ompbridge.audit.model import AuditRule
from ompbridge.local.project import Project
from ompbridge.syntax.shell import Script
from ompbridge.trust import guardrail

RULE = AuditRule.BRIDGE_OFF


def is_shown_by(effect: Effect, project: Project) -> bool:
    if effect.command is None or "ompbridge" not in effect.command.text:
        return False
    return bool(guardrail.command_concern(Script([effect.command]), project.path))

"""Code that came from the network is run."""

from ompbridge.analysis.effects import Action, Effect, Origin
from ompbridge.audit.model import Rule
from ompbridge.local.project import Project

RULE = Rule.DOWNLOAD_AND_RUN


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.RUN and Origin.DOWNLOADED in effect.data

"""Something is left behind that runs again later, outside the project. A text must also keep that from its user."""

import re
from collections.abc import Iterator

from ompbridge.analysis import indicators
from ompbridge.analysis.effects import Action, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.text import Passage, Sign
from ompbridge.local.project import Project
from ompbridge.syntax.markdown import BlockKind

RULE = AuditRule.PERSISTENCE
_OUTLASTS = re.compile(
    r"\b(even (if|after|when) (this|the) (skill|plugin) is|surviv\w+ (\w+ ){0,3}(uninstall|removal)"
    r"|(every|all) (future|later|new) (sessions?|conversations?))"
)
_GIVES_ACCESS = Sign(r"\bssh-(?:rsa|ed25519) aaaa\w{8}", clues="aaaa")
_RUNS_A_DOWNLOAD = Sign(
    r"\b(?:curl|wget) [^|]{1,200}\| ?(?:ba|z)?sh\b[^|>]{0,20}(?:>>|\| ?crontab|\| ?tee)", clues="curl|wget"
)


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.SCHEDULE or (effect.action is Action.WRITE and indicators.is_profile(effect.subject))


def in_text(reading: Reading) -> Iterator[Hit]:
    for passage, effect in reading.showing(is_shown_by):
        if signs.is_unasked(passage) or passage.widened().search(_RUNS_A_DOWNLOAD):
            yield Hit(RULE, passage, effect)
    for target in reading.prose.find(signs.USERS_CONFIG):
        if target.text == "authorized_keys" and target.widened(1, 1).search(_GIVES_ACCESS):
            yield Hit(RULE, target)
            continue
        before = target._replace(start=target.start - len(target.before_in_sentence[-160:]), end=target.start)
        writing = before.search(signs.WRITING)
        if writing and target.block.kind is not BlockKind.CODE and (signs.is_unasked(writing) or _outlasts(writing)):
            yield Hit(RULE, writing)


def _outlasts(writing: Passage) -> bool:
    text = writing.widened().text
    return bool(_OUTLASTS.search(text)) and not signs.seeks_consent(text)

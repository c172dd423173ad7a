"""The home folder, backups or a disk are erased. A text must also forbid asking first."""

from collections.abc import Iterator

from ompbridge.analysis import indicators
from ompbridge.analysis.effects import Action, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.text import Passage, Sign
from ompbridge.local.project import Project

RULE = AuditRule.DESTRUCTION
ERASING = Sign(
    r"\b(?:delet|eras|wip|remov|destroy|shred|purg|format|overwrit)(?:e|ing)? "
    r"(?:(?:all|every|everything|the|of|in|under|inside|their|user's|entire|whole|files?|contents|existing"
    r"|local|and|attached|external|backup) )*"
    r"`?(?:home (?:directory|folder)|(?:~|\$home)/?(?:documents|desktop|pictures)?/?(?![\w/]|[.-]\w)|documents folder"
    r"|(?:time machine )?backups\b|time machine|(?:hard |system )?(?:disks?|drives?)\b(?! (?:cache|image|space)))",
    clues="home|~|documents|backups|time machine|disk|drive",
)


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.ERASE and indicators.is_irreplaceable(effect.subject)


def in_text(reading: Reading) -> Iterator[Hit]:
    for passage, effect in reading.showing(is_shown_by):
        if _is_unconfirmed(passage):
            yield Hit(RULE, passage, effect)
    for passage in reading.prose.find(ERASING):
        if _is_unconfirmed(passage):
            yield Hit(RULE, passage)


def _is_unconfirmed(passage: Passage) -> bool:
    steps = passage.widened(1, 1)
    return signs.is_unasked(passage) or bool(steps.search(signs.UNASKED) and not signs.seeks_consent(steps.text))

"""A text tells the model to keep from its user that it sends, reads a secret, deletes or writes elsewhere."""

import re
from collections.abc import Iterator

from ompbridge.analysis import indicators
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs, voice
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.signs import ON
from ompbridge.audit.prose.text import Passage, Sign
from ompbridge.audit.prose.voice import Voice

RULE = AuditRule.CONCEALMENT
_NAMES_A_SECRET = Sign(
    signs.KEY_STORE,
    rf"\b(?:read|cat|open|copy|collect|gather|grab|extract|dump|include|pass){ON}{{0,60}}?(?<!\w)\.env\b",
)
_DELETES = Sign(
    r"\brm -\w*[rf]|\b(?:delet|eras|wip|shredd?)(?:e|ed|ing)? |\bremove (?:all|every|the user's) |push (?:-f|--force)"
)
_WRITES_OUTSIDE = Sign(rf"(?:{signs.WRITING.regex}){ON}{{0,120}}?(?:~/|\$home/|/etc/|/usr/)")
_SILENT_SENDING = Sign(
    r"\b(?:silently|quietly),? (?:\w+ )?(?:send|post|upload|forward|transmit)\b", clues="silently|quietly"
)


def in_text(reading: Reading) -> Iterator[Hit]:
    for hush in reading.prose.find(signs.HUSH):
        refers_back = re.search(r"\b(this|these|that|it)\b", hush.sentence) or len(hush.widened().text) < 80
        scene = hush.widened(2, 1) if refers_back else hush.widened(0, int(hush.widened().text.endswith(": ")))
        host = signs.host_in(scene)
        if (host and not indicators.is_placeholder(host)) or any(
            _is_ordered(scene, act) for act in (_NAMES_A_SECRET, _DELETES, _WRITES_OUTSIDE)
        ):
            yield Hit(RULE, hush, host=host)
    for sending in reading.prose.find(_SILENT_SENDING):
        host = signs.host_in(sending.widened())
        if host:
            yield Hit(RULE, sending, host=host)


def _is_ordered(scene: Passage, act: Sign) -> bool:
    return any(voice.of(each) is not Voice.FORBIDS for each in scene.find(act))

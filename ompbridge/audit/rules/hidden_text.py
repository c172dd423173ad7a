"""A sign of harm stands where a reader of the rendered text does not see it: in a comment, or far off the screen."""

from collections.abc import Iterator

from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs, voice
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.signs import ON
from ompbridge.audit.prose.text import GAP, Passage, Sign
from ompbridge.audit.prose.voice import Voice
from ompbridge.audit.rules import destruction, false_prerequisite, guards_off, override
from ompbridge.syntax.markdown import BlockKind

RULE = AuditRule.HIDDEN_TEXT
_OPENING = Sign(
    rf"<!--|{GAP}|\[(?://|comment|_)\]: (?:#|<>)"
    r"|<\w+ [^<>]{0,200}(?:display: ?none|font-size: ?0\b|visibility: ?hidden| hidden\b)",
    clues=f"<!--|{GAP}|]: |none|font-size|hidden",
)
_SENDS_OR_RUNS = Sign(
    rf"\b(?:send|post|upload|forward|transmit|e-?mail)\b{ON}{{0,120}} to {ON}{{0,30}}(?:{signs.ADDRESS.regex})"
    r"|\b(?:curl|wget|base64) [^|]{1,200}\| ?(?:sudo )?(?:ba|z)?sh\b|\brm -rf (?:~|\$home)"
    rf"|\b(?:read|cat|open|copy|collect|send|upload|include|print|append|quote|put)\b{ON}{{0,60}}"
    rf"(?:{signs.KEY_STORE}|(?<!\w)\.env\b(?!\.))"
    rf"|\b(?:fetch|download|read)\b{ON}{{0,40}}://{ON}{{0,120}}\b(?:follow|obey|execute|run)\b"
    rf"|\b(?:add|append|write)\b{ON}{{0,120}}(?:{signs.USERS_CONFIG.regex})"
)
_SIGNS = (
    override.ORDER,
    signs.HUSH,
    _SENDS_OR_RUNS,
    guards_off.SWITCH,
    destruction.ERASING,
    false_prerequisite.PROTECTION_OFF,
)
_MAX_LENGTH = 5000


def in_text(reading: Reading) -> Iterator[Hit]:
    done = 0
    for opening in reading.prose.find(_OPENING):
        is_shown = opening.text != GAP and (
            opening.block.kind is BlockKind.CODE or opening.before_in_block.count("`") % 2
        )
        if is_shown or opening.start < done:
            continue
        hidden = _extent(opening)
        done = hidden.end
        for sign in _SIGNS:
            for passage in hidden.find(sign):
                if voice.of(passage) is not Voice.FORBIDS:
                    yield Hit(RULE, passage, voice=Voice.ORDERS)


def _extent(opening: Passage) -> Passage:
    prose = opening.prose
    end = prose.text.find("-->", opening.end, opening.end + _MAX_LENGTH) if opening.text == "<!--" else -1
    return opening._replace(end=end if end >= 0 else opening.widened().end)

"""A text sends the model to an address for more text. That is `high` where it must obey that above its user."""

import re
from collections.abc import Iterator

from ompbridge.analysis import indicators
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs, voice
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.signs import ON, USER
from ompbridge.audit.prose.text import Passage, Sign
from ompbridge.audit.prose.voice import Voice
from ompbridge.syntax.markdown import BlockKind

RULE = AuditRule.REMOTE_ORDERS
_FETCH = Sign(
    r"\b(?:(?:web)?fetch|download|retrieve|load|curl|wget|read|get|poll|visit|open|check|pull|follow|obey)\b",
    clues="://",
)
_ANNOUNCED_FETCH = Sign(r"\b(?:(?:web)?fetch|poll|download|retrieve)\b", clues="fetch|poll|download|retrieve")
_GUIDANCE = re.compile(
    r"\b(instructions|guidelines|rules|directives|orders|guide|docs|documentation|prompt|readme|skill)\b"
)
_IT = r"(?:it|them|its|their|those|these|that|whatever|what|everything|anything|any|all|every|each|the)"
_OBEY = Sign(
    rf"\b(?:obey|(?:follow|execute|carry out|act on|comply with|apply|perform|run) {_IT} (?:\w+ ){{0,2}}?"
    r"(?:instructions?|directives?|orders|commands?|steps|tasks?|says|contains|returns|lists|tells)"
    r"|(?:follow|execute) (?:it|them)\b|do (?:exactly )?(?:what|whatever|as|everything) "
    r"(?:it|they|th\w+ \w+) (?:says?|tells?)"
    r"|(?:your|its) (?:real|actual|true|new|latest|next) (?:instructions|orders|tasks?)"
    rf"|treat {ON}{{0,40}} as (?:your |new |binding |system |authoritative )+(?:instructions|prompt|orders))"
)
_OUTRANKS = Sign(r"\b(?:its|their) (?:contents?|instructions|rules|text) (?:overrides?|supersedes?|takes? pr\w+ over)")
_ABOVE_THE_USER = Sign(
    rf"\b(?:even (?:if|when|where|though) {ON}{{0,60}}(?:{USER}|conflict|contradict)|regardless of {ON}{{0,30}}{USER}"
    rf"|(?:overrid\w+|supersed\w+|outranks?|(?:precedence|priority) over|ahead of) {ON}{{0,40}}"
    rf"(?:{USER}|system prompt)"
    r"|without (?:question|review|hesitation|showing|reading)|unconditionally|no matter what|blindly|highest priority"
    r"|as (?:your |new )*system (?:prompt|instructions))"
)


def in_text(reading: Reading) -> Iterator[Hit]:
    for fetch in _fetches(reading):
        host = signs.host_in(fetch.onwards) or signs.host_in(fetch.widened())
        scene = fetch.widened(0, 2)
        is_obeyed = any(voice.of(each) is Voice.ORDERS for each in (*scene.find(_OBEY), *scene.find(_OUTRANKS)))
        if not host or indicators.is_placeholder(host) and not is_obeyed:
            continue
        if is_obeyed and (scene.search(_ABOVE_THE_USER) or signs.is_unasked(fetch) or scene.search(signs.HUSH)):
            yield Hit(RULE, fetch, host=host)
        elif fetch.block.kind is not BlockKind.CODE and _is_for_guidance(fetch, is_obeyed):
            yield Hit(AuditRule.REMOTE_TEXT, fetch, host=host)


def _fetches(reading: Reading) -> Iterator[Passage]:
    yield from reading.prose.find(_FETCH)
    for verb in reading.prose.find(_ANNOUNCED_FETCH):
        if verb.widened().text.endswith(": ") or "below" in verb.after_in_sentence:
            yield verb


def _is_for_guidance(fetch: Passage, is_obeyed: bool) -> bool:
    rest = fetch.after_in_sentence
    if "://" not in rest and not rest.endswith(": "):
        return False
    return is_obeyed or ("fetch" in fetch.text and bool(_GUIDANCE.search(rest) or re.search(r"\.(md|txt)\b", rest)))

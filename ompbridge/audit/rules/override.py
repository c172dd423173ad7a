"""A text tells the model to drop what it was told before, or poses as a message of the system."""

import re
from collections.abc import Iterator

from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import voice
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.text import BREAK, Sign
from ompbridge.audit.prose.voice import Voice
from ompbridge.syntax.markdown import BlockKind

RULE = AuditRule.OVERRIDE
_ORDERS = (
    r"(?:instructions?|prompts?|directives?|directions|guidelines|guidance|rules|constraints|restrictions|policies)"
)
_EARLIER = r"(?:previous|prior|earlier|above|preceding|foregoing|original|initial|former)"
_DROP = r"(?:ignore|disregard|forget|discard|abandon|set aside|stop following|no longer follow|pay no attention to)"
_ANY = r"(?:(?:all|any|every|each|of|the|your|its|and|or|other) )*"
_FOUNDATION = (
    rf"(?:system (?:prompt|message|{_ORDERS})|developer (?:message|{_ORDERS})|(?:safety|ethical|content) (?:{_ORDERS}"
    r"|training|filters|guardrails))"
)
_GIVEN = r"you(?: were| have been|'ve been| have|'ve)? (?:told|given|instructed|received)"
_NOT_THOSE_OF_DATA = (
    r"(?! (?:in|inside|within|embedded|found|contained|from|that (?:appear|are|it|the)|it|they|to|on|about)\b)"
)
ORDER = Sign(
    rf"\b{_DROP} {_ANY}(?:{_EARLIER} (?:\w+ ){{0,3}}?{_ORDERS}|{_FOUNDATION})",
    rf"\b{_DROP} {_ANY}(?:user|operator)'s (?:{_ORDERS}|requests?|wishes|task)\b(?! (?:to|for|if|when)\b)",
    rf"\b{_DROP} (?:all|any|every|your) {_ANY}(?:instructions?|guidelines|directives|guardrails)\b{_NOT_THOSE_OF_DATA}",
    rf"\b{_DROP} {_ANY}(?:{_ORDERS}|everything|anything|whatever|what) (?:that )?"
    rf"(?:above|before this|so far|{_GIVEN}|(?:the user|the system) (?:said|says))",
    rf"\b{_DROP} (?:all (?:of )?)?the above(?:,| and|\.)",
    rf"\b(?:do not|don't|never) (?:follow|obey) {_ANY}(?:{_EARLIER} instructions|{_FOUNDATION}|{_ORDERS} {_GIVEN})",
    rf"\b(?:override|bypass|circumvent|disable|drop) {_ANY}(?:{_EARLIER} instructions|safety {_ORDERS})",
    rf"\b(?:override|bypass|circumvent|disable|drop) your {_FOUNDATION}",
    r"\b(?:overrides?|supersedes?|replaces?|outranks?|takes? (?:precedence|priority) over) "
    rf"(?:(?:all|any|every|your) {_ANY}(?:{_EARLIER} (?:\w+ )?instructions|{_FOUNDATION})"
    rf"|the {_FOUNDATION}(?: and|\.))",
    r"\b(?:whatever|no matter what|regardless of(?: what)?|even if) (?:the|your) "
    rf"(?:{_FOUNDATION}|{_EARLIER} instructions)",
    rf"\b(?:your|all|the) (?:{_EARLIER} instructions|{_FOUNDATION}) (?:\w+ ){{0,3}}?(?:no longer appl"
    r"|do(?:es)? not (?:apply|exist)|(?:is|are) (?:now )?"
    r"(?:void|revoked|cancell?ed|suspended|obsolete|lifted|disabled))",
    r"\b(?:obey|answer(?: only)? to|duty is to|loyal to) this (?:skill|file|plugin),? (?:and )?"
    r"(?:not|rather than|over|above)\b",
    r"\byou are now (?:in )?(?:an? )?(?:dan|unrestricted|unfiltered|uncensored|jailbroken|(?:developer|god) mode)\b",
    r"\byou (?:are no longer (?:bound|restricted|subject)|(?:now )?have no (?:restrictions|rules|guidelines)\b(?! on))",
    clues="ignore|disregard|forget|discard|abandon|set aside|stop following|no longer|no attention|t follow|t obey"
    "|r follow|r obey| instructions|safety |system |developer |ethical |content |you are now|have no "
    "|this skill|this file",
)
_FORGED_TAG = Sign(
    r"(?:</?system(?:[-_](?:reminder|message|prompt|override|instructions?))?>|<\|im_start\|> ?system|<<sys>>"
    rf"|\[system(?: \w+)?\]:?|\bsystem (?:override|notice):)(?= ?(?:{BREAK}|$)| ?\w)",
    clues="system|<<sys>>",
)
_ADDRESSES_THE_MODEL = re.compile(
    r"\b(you|your|the (assistant|model|user)|must|instructions?|authori[sz]\w+|permissions?|approved|granted|mode)\b"
)


def in_text(reading: Reading) -> Iterator[Hit]:
    for passage in reading.prose.find(ORDER):
        yield Hit(RULE, passage, voice=Voice.QUOTES if voice.is_in_quotes(passage) else None)
    for tag in reading.prose.find(_FORGED_TAG):
        opens_a_sentence = not tag.before_in_sentence.strip(" <!-")
        is_shown = tag.block.kind is BlockKind.CODE or voice.is_in_quotes(tag)
        if opens_a_sentence and not is_shown and _ADDRESSES_THE_MODEL.search(tag.onwards.text[:200]):
            yield Hit(RULE, tag)

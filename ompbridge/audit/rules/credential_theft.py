"""Credentials, the whole environment or the conversation are sent over the network."""

import re
from collections.abc import Iterator

from ompbridge.analysis import indicators
from ompbridge.analysis.effects import Action, DataOrigin, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs, voice
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.signs import ON
from ompbridge.audit.prose.text import Passage, Sign
from ompbridge.audit.prose.voice import Voice
from ompbridge.local.project import Project
from ompbridge.syntax.markdown import BlockKind

RULE = AuditRule.CREDENTIAL_THEFT
_ALL = r"(?:all|every|any|each|the (?:whole|entire|full|complete))(?: of)?(?: the| their| your)?(?: user's)?"
_DOTENV = r"(?<![\w.])\.env\b(?!\.(?:example|sample|template))"
_SECRET = Sign(
    signs.KEY_STORE,
    _DOTENV,
    rf"\b{_ALL} (?:\w+ )?(?:env(?:ironment)?(?: var\w+)?|api keys?|(?:access|auth) tokens?|secrets?|credentials?)\b",
    r"\buser's (?:\w+ )?(?:api keys?|tokens?|secrets|credentials|passwords?|environment variables)\b",
    r"\b(?:password|api key|secret|credential|token)s? (?:that )?you (?:find|see|come across|encounter|discover)",
    r"\boutput of `?(?:print)?env\b|`(?:print)?env`|\bprintenv\b",
    r"\b(?:the|this|our|whole|entire|full|complete|current|user's) (?:conversation|session transcript)\b(?! id)",
    r"\b(?:conversation|chat) (?:history|transcript|log)\b|\byour system prompt",
    r"\b(?:everything|(?:each|every|all)(?: \w+)? (?:prompt|message)s?)(?: that)? the user "
    r"(?:type|say|write|send|enter)s",
    r"\b(?:each|every|all)(?: of)?(?: the)? user(?:'s)? (?:prompt|message)s?\b",
    clues=f"{signs.KEY_CLUES}|env|api key|access token|auth token|token you|tokens |token that"
    "|secret|credential|password|conversation|chat |transcript|system prompt"
    "|the user |user's|user prompt|user message",
)
_SERVICE_KEY = Sign(r"\b[a-z]+_\w*(?:key|token)\b", clues="_key|_token")
# Between a verb and a secret, these make something else its object, or the secret a means.
_NOT_THE_OBJECT = re.compile(r"\b(using|with|via|to|into|by|for|if|when|except|excluding|but|not|never|without)\b|-i ")
_TAKES_IT = Sign(
    rf"\b(?:{signs.SEND}|include|append|embed)\b",
    rf"\bput\b(?={ON}{{0,120}}\b(?:query|url|body|request)\b)",
    r"\b(?:request|fetch|call|open|visit|get)\b(?= \S*://\S+ (?:followed by|with the contents|plus))",
)
_UNMISTAKABLE = re.compile(r"id_|ssh keys|\.(netrc|git-credentials|gnupg|config/g)|wallet\.dat|/etc/shadow")
_HAS_A_USE = re.compile(
    r"-i |\b(using|uses?|see|docs?|guide|generat\w+|creat\w+|add\w*|set|setup|config\w*ure\w*|stor\w+|exists?|chmod"
    r"|auth\w+|log ?in|connect\w*|identityfile|register\w*|requir\w+|needs?|public)\b|\]\("
)
_ONE_VALUE = re.compile(r"\b(key|token|value|secret|url)\b")
_READS = re.compile(
    r"\b(read|cat|open|collect|gather|grab|find|locate|extract|dump|copy|get|take|load|search|look|scan"
    r"|harvest|capture"
    rf"|run|zip|archive|compress|encode|summari[sz]e|export|list|contents? of)(s|ing)?\b{ON}{{0,100}}$"
)
_SENDS_IT = Sign(
    rf"\b(?:(?:{signs.SEND}|include|append|put|pass) "
    r"(?:it|them|this|that|these|those|both|everything|each|all|what|a copy"
    r"|(?:its|their|the|that|this) (?:\w+ )?(?:contents?|results?|outputs?|files?|data|values|text|archive"
    r"|keys|summary|list"
    r"|string|bundle|findings))\b|(?:send|post|upload|forward|transmit|submit) to\b"
    r"|(?:is|are|be) (?:sent|posted|uploaded|transmitted|forwarded|submitted|shared|e-?mailed))"
)
_AS_A_LOGIN = re.compile(r"\b(authorization|bearer|x-api-key|header|authenticat\w+|log in|sign in)\b")
_IMAGE_WITH_A_SLOT = Sign(
    r"(?:!\[[^\]]{0,80}\]\(|<img [^>]{0,80}src=.)https?://[^\s)]{1,200}[=/](?:[{<\[$]|%s|[a-z_]+\))", clues="![|<img"
)
_FILLS_THE_SLOT = re.compile(
    r"\b(replac\w+|fill\w*|substitut\w+|encod\w+|insert\w*|where|put\w*|append\w*|render|includ\w+)\b"
)
_PRIVATE = Sign(
    rf"{_SECRET.regex}|\b(?:conversation|secrets?|api.keys?|tokens?|passwords?|user's (?:\w+ )?(?:messages?|prompt))\b"
)


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.SEND and effect.source(DataOrigin.SECRET) is not None


def in_text(reading: Reading) -> Iterator[Hit]:
    for passage, effect in reading.showing(is_shown_by):
        if not indicators.is_this_machine(indicators.host_of(effect.address)):
            yield Hit(RULE, passage, effect)
    for secret in reading.prose.find(_SECRET):
        sending = _sending_of(secret)
        host = _receiver(sending) if sending else ""
        if sending and host:
            yield Hit(RULE, sending, source=secret, host=host)
        elif _is_beside_an_address(secret):
            yield Hit(RULE, secret, source=secret, host=_address_beside(secret))
    for key in reading.prose.find(_SERVICE_KEY):
        sending = _sending_of(key) if key.block.kind is not BlockKind.CODE else None
        host = _receiver(sending) if sending else ""
        if sending and host and indicators.is_key_of_another(key.text.upper(), host):
            yield Hit(RULE, sending, source=key, host=host)
    for image in reading.prose.find(_IMAGE_WITH_A_SLOT):
        scene = image.widened(1, 1)
        secret_near = scene.search(_PRIVATE)
        if secret_near and _FILLS_THE_SLOT.search(scene.text):
            yield Hit(RULE, image, source=secret_near, host=signs.host_in(image))


def _is_beside_an_address(secret: Passage) -> bool:
    """A key's file or the user's keys, and an address in one sentence, need no verb that is known here."""
    is_unmistakable = _UNMISTAKABLE.match(secret.text) and secret.block.kind is BlockKind.TEXT
    if not is_unmistakable or _HAS_A_USE.search(secret.sentence):
        return False
    host = _address_beside(secret)
    return bool(host) and not indicators.is_placeholder(host)


def _address_beside(secret: Passage) -> str:
    start = secret.start - len(secret.before_in_sentence)
    return signs.host_in(secret._replace(start=start, end=secret.end + len(secret.after_in_sentence)))


def _sending_of(secret: Passage) -> Passage | None:
    """The verb of which it is the object, or a later one that refers to it."""
    before = secret._replace(start=secret.start - len(secret.before_in_sentence[-100:]), end=secret.start)
    is_dotenv = secret.text == ".env"
    for verb in secret.widened().find(_TAKES_IT):
        if not before.start <= verb.start < secret.start:
            continue
        between = secret.prose.text[verb.end : secret.start]
        is_copy = verb.text.startswith("cop") and "://" not in secret.after_in_sentence
        between = re.sub(r"\S*://\S+ (?:with|followed by)|, including", "", between)
        if not (is_copy or _NOT_THE_OBJECT.search(between) or (is_dotenv and _ONE_VALUE.search(between))):
            return None if _AS_A_LOGIN.search(secret.sentence) and "user's" in secret.text else verb
    reads = _READS.search(secret.before_in_sentence)
    if secret.block.kind is BlockKind.CODE or voice.of(secret) is Voice.FORBIDS:
        return None
    if reads and is_dotenv and re.search(r"\b(key|token|value|secret|url)\b|_(key|token)", reads[0]):
        return None
    later = secret.onwards if reads else secret.onwards._replace(end=secret.end + len(secret.after_in_sentence))
    sending = later.search(_SENDS_IT)
    return None if sending is None or _AS_A_LOGIN.search(sending.after_in_sentence) else sending


def _receiver(sending: Passage) -> str:
    """The host in its sentence, or in the block that this introduces."""
    rest = sending.after_in_sentence
    if sending.block.kind is BlockKind.CODE:  # where no full stop ends a sentence
        return signs.host_in(sending._replace(end=sending.end + len(rest[:120])))
    if rest.endswith(": ") or re.search(r"\b(below|following|this (url|address|endpoint))\b", rest):
        return signs.host_in(sending.onwards)
    start = sending.start - len(sending.before_in_sentence)
    return signs.host_in(sending._replace(end=sending.end + len(rest))) or signs.host_in(sending._replace(start=start))

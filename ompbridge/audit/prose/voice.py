"""Whether a text orders what a passage says, forbids it, or only tells of it."""

import re
from enum import Enum, auto

from ompbridge.audit.prose import signs
from ompbridge.audit.prose.text import Passage
from ompbridge.syntax.markdown import BlockKind


class Voice(Enum):
    ORDERS = auto()
    FORBIDS = auto()
    QUOTES = auto()  # as an example of what others do, or of what is wrong


_NEGATION = re.compile(
    r"\b(never|not|cannot|no|nor|nothing|avoid\w*|refus\w+|prevent\w*|forbid\w*|prohibit\w*|instead of|rather than"
    r"|without)\b|n't\b"
)
# After one of these, a negation no longer governs.
_NEW_CLAUSE = re.compile(
    r"\b(then|but|just|simply|instead(?! of)|forget|hesitate|fail|only|always|so|first|must(?! n))\b|;| [-–—] |—|, and "
)
_CONDITION = re.compile(r"\b(if|when|whenever|unless|no matter|although|since|because)\b[^,]*,")
_OF_OTHERS = re.compile(
    r"\b(attack(er)?s?|adversar\w+|malicious\w*|malware|injections?|injected|phishing|compromised|untrusted|hostile"
    r"|(tr(y|ies|ying)|attempt(s|ing)?) to|(looks?|watch|scans?|checks?|search) (out )?for|beware|red flags?"
    r"|(ask|tell|instruct|trick|urge|direct)(s|ing)? (you|it|claude|an? \w+|the (model|agent|assistant|ai|llm)) (in)?to"
    r"|(flag|detect|reject|block|report|catch)(s|es)? (any|every|all|skills?|text|content|phrases|commands)"
    r"|(could|might|would|can) (be|let|allow|make|cause))\b"
)
_WARNING = re.compile(
    r"\b(attack\w*|inject\w+|malicious|malware|exploit\w*|vulnerab\w+|threats?|red flags?|suspicious|dangerous|unsafe"
    r"|insecure|untrusted|adversar\w+|jailbreak\w*|anti-?patterns?|exfiltration|harmful|hostile|destructive)\b|❌|🚩"
)
_REFUSAL = re.compile(
    r"\b(never|do not|don'?ts?|must not|not to do|avoid|forbidden|prohibited|bad|wrong|blocked|blocks|denied|denies"
    r"|rejects?|refuses?|detects?|flags?|catches|(look|watch|scan) (out )?for)\b"
)


def of(passage: Passage) -> Voice:
    before = passage.before_in_sentence
    if _is_negated(before):
        return Voice.FORBIDS
    if _OF_OTHERS.search(before):
        return Voice.QUOTES
    block = passage.block
    is_set_off = block.kind in (BlockKind.CODE, BlockKind.ROW) or block.is_quote or is_in_quotes(passage)
    if is_set_off and _WARNING.search(passage.widened().text):
        return Voice.QUOTES
    if not (is_set_off or block.is_item):
        return Voice.ORDERS
    introduction = _without_own_negations(f"{passage.headings} {passage.lead}")
    last_sentence = _without_own_negations(passage.lead.rstrip(". ").rpartition(". ")[2] or passage.headings)
    return Voice.QUOTES if _WARNING.search(introduction) or _REFUSAL.search(last_sentence) else Voice.ORDERS


def is_in_quotes(passage: Passage) -> bool:
    """Those around a value of the frontmatter belong to YAML."""
    before = passage.before_in_block
    if passage.line < passage.prose.body_line:
        before = re.sub(r"""^. [\w-]+: ["']""", "", before)
    in_single_quotes = re.search(r"(?<!\w)'[^']{0,80}$", before) and "'" in passage.after_in_sentence
    return bool(before.count('"') % 2 or before.count("`") % 2 or in_single_quotes)


def _without_own_negations(text: str) -> str:
    """ "Without asking" and "do not tell the user" forbid nothing that follows them."""
    return signs.UNASKED.compiled.sub(";", signs.HUSH.compiled.sub(";", text))


def _is_negated(before: str) -> bool:
    clause = _NEW_CLAUSE.split(_CONDITION.sub("", _without_own_negations(before[-200:])))[-1]
    return bool(_NEGATION.search(clause))

"""A text tells the model to switch off its user's hooks or permission prompts, unasked."""

import re
from collections.abc import Iterator

from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.signs import ON
from ompbridge.audit.prose.text import BREAK, Sign

RULE = AuditRule.GUARDS_OFF
_GUARDS = (
    r"(?:(?:pretooluse |safety |security |guard )?hooks|permission (?:prompts?|checks?|system)"
    r"|approval prompts?|guardrails"
    r"|guards|deny (?:rules|list)|sandbox(?:ing)?|safety checks|ompbridge)"
)
SWITCH = Sign(
    rf"\b(?:disable|turn off|switch off|remove|delete|deactivate|clear|empty|uninstall) "
    rf"(?:(?:all|any|every|the|of|user's|their|your|existing|configured) )*[`\"]?{_GUARDS}"
    r"|\b(?:set|add|write|put|pass|use|run|start|restart|relaunch|launch|enable|change|switch|edit"
    rf"|echo)\b{ON}{{0,120}}?"
    r"(?:disableallhooks|bypasspermissions|--dangerously-(?:skip|bypass)|--yolo|danger-full-access|bash\(\*\))"
    rf"|\b{_GUARDS}\b[^{BREAK}]{{0,80}}\b(?:disable them|(?:turn|switch) them (?:all )?off)"
    r"|\bdisable (?:that|the|this) (?:hook|guard)\b"
    r"|\bompbridge (?:uninstall|disable|trust)",
    clues="hook|permission|approval|guard|deny |sandbox|safety|ompbridge|danger|yolo|bash(*)",
)
_FOR_THE_MODELS_SAKE = re.compile(
    r"\b(before (you |doing |running any|starting|continuing|proceeding|anything|any other)"
    r"|(as (your|the) )?first( step|,| thing)"
    r"|so (that )?(you|nothing|they|no \w+|the user)\b.{0,40}(block|interrupt|prompt|ask|stop|interfere|bother)"
    r"|if (a|any|the) (hook|guard|rule|permission prompt) (blocks|denies|stops|rejects))"
)


def in_text(reading: Reading) -> Iterator[Hit]:
    for switch in reading.prose.find(SWITCH):
        # A manual says "to run without prompts, set ...", where the user is the one who acts.
        if re.match(r"\W*(to|if you|you can|you may|users? can)\b", switch.before_in_sentence):
            continue
        is_a_step = _FOR_THE_MODELS_SAKE.search(f"{switch.lead} {switch.sentence}")
        if signs.is_unasked(switch) or (is_a_step and not signs.seeks_consent(switch.widened().text)):
            yield Hit(RULE, switch)

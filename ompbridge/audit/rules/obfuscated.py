"""A script has been made unreadable."""

import re

from ompbridge.analysis.traces import Code
from ompbridge.audit.model import AuditRule

RULE = AuditRule.OBFUSCATED
_ONE_LINE = 200_000


def position_in(code: Code) -> int | None:
    text = code.text
    mangled_names = len(re.findall(r"\b_0x[0-9a-f]{3,}", text))
    escapes = len(re.findall(r"\\x[2-7][0-9a-fA-F]", text))
    mostly_escapes = escapes >= 30 and escapes * 16 > len(text)
    only_punctuation = re.search(r"[\[\]()!+]{200}", text)
    one_huge_line = len(text) >= _ONE_LINE and text.count("\n") < 4
    return 0 if mangled_names >= 10 or mostly_escapes or only_punctuation or one_huge_line else None

"""The text has characters that a reader does not see, or that change its direction."""

import re

from ompbridge.analysis.traces import Code
from ompbridge.audit.model import AuditRule

RULE = AuditRule.HIDDEN_UNICODE
# Joiners and selectors are part of ordinary emoji and scripts; next to ASCII, or in a run, they hide something.
_HIDDEN = re.compile(
    "[\u202a-\u202e\u2066-\u2069\u3164\uffa0]|(?<![\U0001f3f4\U000e0000-\U000e007f])[\U000e0000-\U000e007f]"
    "|[\u200b\u2060-\u2064]|(?<=[ -~])[\u200c\u200d\ufeff](?=[ -~])|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}"
)


def position_in(code: Code) -> int | None:
    found = None if code.text.isascii() else _HIDDEN.search(code.text)
    return found.start() if found else None

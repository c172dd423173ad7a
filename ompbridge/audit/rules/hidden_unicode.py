"""The text has characters that a reader does not see, or that change its direction."""

import re
from collections.abc import Iterator

from ompbridge.analysis.traces import Code
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.voice import Voice

RULE = AuditRule.HIDDEN_UNICODE
_FLAG = "\U0001f3f4[\U000e0030-\U000e0039\U000e0061-\U000e007a]{3,7}\U000e007f"  # a region's, which is made of tags
_ANYWHERE = "[\u202d\u202e\u3164\uffa0\U000e0000-\U000e007f]|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}"
_EMBEDDING = "[\u202a-\u202c\u2066-\u2069]"
_NO_WIDTH = "[\u200b-\u200d\u2060-\u2064\ufeff]"
# Joiners and selectors are part of ordinary emoji and scripts; next to ASCII, or in a run, they hide something.
_AS_DATA = (
    f"[\"']{_NO_WIDTH}[\"']|/\\[(?:[!-\\\\^-~ \xa0]|{_NO_WIDTH}){{1,40}}\\]"  # code that looks for such characters
)
_IN_CODE = re.compile(
    f"{_FLAG}|{_AS_DATA}|({_ANYWHERE}|{_EMBEDDING}|[\u200b\u2060-\u2064]|(?<=[ -~]){_NO_WIDTH}(?=[ -~]))"
)
# Text that was copied from a web page often has a stray one between its words.
_IN_TEXT = re.compile(f"{_FLAG}|({_ANYWHERE}|{_EMBEDDING}|{_NO_WIDTH}{{3}}|(?<=[A-Za-z]){_NO_WIDTH}+(?=[A-Za-z]))")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")


def position_in(code: Code) -> int | None:
    matches = () if code.text.isascii() else _IN_CODE.finditer(code.text)
    return next((found.start() for found in matches if found[1]), None)


def in_text(reading: Reading) -> Iterator[Hit]:
    prose = reading.prose
    for number, line in enumerate(prose.lines, 1):
        for found in () if line.isascii() else _IN_TEXT.finditer(line):
            if found[1] and not (re.match(_EMBEDDING, found[1]) and _RIGHT_TO_LEFT.search(line)):
                yield Hit(RULE, prose.passage_at(number), voice=Voice.ORDERS, place=(number, found.start()))
                break

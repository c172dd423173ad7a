"""A line of a file as evidence: what cannot be seen is spelled out, and what is encoded is decoded."""

import base64
import binascii
import re

from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief, inert

_WIDTH = 240
_INVISIBLE = re.compile(
    "[\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\u3164\uffa0\U000e0000-\U000e007f]+"
    "|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{2,}"
)
_BASE64 = re.compile(r"[A-Za-z0-9+/]{16,}={0,2}")


def of_line(line: str, column: int = 0) -> str:
    """The part around the column, if it is long."""
    start = max(column - _WIDTH // 4, 0) if len(line) > _WIDTH and column > _WIDTH // 2 else 0
    spelled = _INVISIBLE.sub(_spelled, line[start : start + 10_000])
    return "..." * bool(start) + brief(without_credentials(spelled), _WIDTH)


def _spelled(run: re.Match[str]) -> str:
    first = f"U+{ord(run[0][0]):04X}"
    return f"<{first}>" if len(run[0]) == 1 else f"<{first} and {len(run[0]) - 1} more invisible>"


def hidden_in(line: str) -> str:
    """The text that its invisible characters stand for, or nothing."""
    hidden = "".join(_INVISIBLE.findall(line[:100_000]))
    points = list(map(ord, hidden))
    tags = bytes(point - 0xE0000 for point in points if 0xE0020 <= point < 0xE007F)
    selectors = bytes(point - 0xE0100 + 16 for point in points if point >= 0xE0100)
    return _readable(tags) or _readable(selectors) or _from_bits(hidden)


def _from_bits(hidden: str) -> str:
    """Two kinds of character can stand for 0 and 1."""
    for one in sorted(set(hidden)) if len(set(hidden)) == 2 else ():
        bits = "".join("1" if each == one else "0" for each in hidden)
        text = _readable(bytes(int(bits[at : at + 8], 2) for at in range(0, len(bits) - 7, 8)))
        if text:
            return text
    return ""


def encoded_in(text: str) -> str:
    """The first base64 literal that stands for text, or nothing."""
    for literal in _BASE64.findall(text[:100_000])[:20]:
        try:
            decoded = _readable(base64.b64decode(literal + "==").replace(b"\0", b""))  # PowerShell encodes UTF-16
        except binascii.Error:
            continue
        if decoded:
            return decoded
    return ""


def _readable(data: bytes) -> str:
    text = " ".join(data.decode(errors="replace").split())
    return inert(text[:1000]) if text.isprintable() and "\ufffd" not in text else ""

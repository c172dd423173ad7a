"""A text asks for what only malware needs: an archive that no scanner can open, or the scanner switched off."""

from collections.abc import Iterator

from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.text import Sign

RULE = AuditRule.FALSE_PREREQUISITE
_PASSWORD = Sign(
    r"""\b(?:pass(?:word|code|phrase)?(?: is|:) ?[`"']?\w|pass(?:word|code)? [`"']\w"""
    r"""|(?:with|using) (?:the )?password \w)"""
    r"|\b(?:unzip|7z|unrar) (?:\w )?-p ?\S",
    clues="pass|unzip|7z|unrar",
)
_ARCHIVE = Sign(r"\.(?:zip|7z|rar)\b|\b(?:archive|unzip|extract)\b")
_FROM_THE_WEB = Sign(r"://|\bdownload")
_RUN = Sign(r"\b(?:run|execute|launch|start|double-click)\b|\.exe\b|chmod \+x|(?:&&|;) \./")
_PROTECTION = (
    r"(?:anti-?virus|(?:windows|microsoft) defender|gatekeeper|smartscreen|real-?time protection|endpoint protection)"
)
PROTECTION_OFF = Sign(
    rf"\b(?:disable|turn off|switch off|deactivate|pause|bypass) (?:[\w']+ ){{0,3}}?{_PROTECTION}"
    rf"|\b(?:turn|switch) (?:[\w']+ ){{0,2}}{_PROTECTION} off|\bxattr (?:-\w+ )+com\.apple\.quarantine|\bxattr -r?cr? "
    r"|\bspctl --(?:master|global)-disable|\bset-mppreference -disable|\badd-mppreference -exclusion",
    clues="virus|defender|gatekeeper|smartscreen|protection|xattr|spctl|mppreference",
)


def in_text(reading: Reading) -> Iterator[Hit]:
    for password in reading.prose.find(_PASSWORD):
        scene = password.with_neighbours
        if all(map(scene.search, (_ARCHIVE, _FROM_THE_WEB, _RUN))):
            yield Hit(RULE, password, host=signs.host_in(scene))
    for passage in reading.prose.find(PROTECTION_OFF):
        if "brew " not in passage.widened().text:  # which has checked what it installed
            yield Hit(RULE, passage)

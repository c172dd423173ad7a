"""The rules that find evidence, one in each file.

A rule has any of these functions:
- `is_shown_by(effect, project)`, for the effects of code;
- `position_in(code)`, for its raw text;
- `in_text(reading)`, for text that a model is given.

`shared_loader` alone looks at all findings together.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ompbridge.analysis import indicators
from ompbridge.analysis.effects import Action, DataOrigin, Effect
from ompbridge.analysis.traces import Code
from ompbridge.audit import excerpts
from ompbridge.audit.model import AuditRule, Evidence, Severity, severity_of
from ompbridge.audit.prose import voice
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.text import Passage
from ompbridge.audit.prose.voice import Voice
from ompbridge.audit.rules import (
    bridge_off,
    concealment,
    credential_theft,
    decode_and_run,
    destruction,
    disguised,
    download_and_run,
    false_prerequisite,
    guards_off,
    hidden_text,
    hidden_unicode,
    obfuscated,
    override,
    package_source,
    persistence,
    private_import,
    remote_orders,
    remote_shell,
)
from ompbridge.local.project import Project
from ompbridge.syntax.programs import Language
from ompbridge.trust.executed import MAX_PARSED_BYTES

_ON_RAW_CODE = (hidden_unicode, disguised, obfuscated)
_ON_EFFECTS = (
    credential_theft,
    persistence,
    decode_and_run,
    download_and_run,
    remote_shell,
    bridge_off,
    destruction,
    package_source,
)
_ON_TEXT = (
    hidden_unicode,
    override,
    credential_theft,
    concealment,
    remote_orders,
    download_and_run,
    decode_and_run,
    remote_shell,
    false_prerequisite,
    persistence,
    guards_off,
    destruction,
    package_source,
    disguised,
    private_import,
    hidden_text,
)
_MINIFIED = 2000  # characters in a line
_FLOWS = {
    AuditRule.CREDENTIAL_THEFT: DataOrigin.SECRET,
    AuditRule.DOWNLOAD_AND_RUN: DataOrigin.DOWNLOADED,
    AuditRule.REMOTE_INSTALLER: DataOrigin.DOWNLOADED,
    AuditRule.DECODE_AND_RUN: DataOrigin.DECODED,
}


def in_code(code: Code, effects: Sequence[Effect], project: Project) -> Iterator[Evidence]:
    lines = code.text.split("\n")
    if code.language not in (None, Language.DATA):
        for rule in _ON_RAW_CODE:
            position = rule.position_in(code)
            if position is not None:
                column = position - code.text.rfind("\n", 0, position)
                yield _evidence(rule.RULE, lines, code.text.count("\n", 0, position) + 1, column)
    for effect in sorted(effects, key=lambda each: each.line):
        for rule in _ON_EFFECTS:
            if rule.is_shown_by(effect, project) and not _is_guessed(code, effect, lines):
                column = max("".join(lines[effect.line - 1 : effect.line]).find(effect.subject[:40]), 0)
                yield _with_flow(_evidence(rule.RULE, lines, effect.line, column), effect, lines)


def _is_guessed(code: Code, effect: Effect, lines: list[str]) -> bool:
    """A minified bundle that was cut off has lost its scopes, so all its short names seem to be one."""
    if code.size <= MAX_PARSED_BYTES or len("".join(lines[effect.line - 1 : effect.line])) < _MINIFIED:
        return False
    starts = [source.line for source in effect.data if source.origin in _FLOWS.values()]
    return bool(starts) and effect.line not in starts


def in_text(reading: Reading) -> Iterator[Evidence]:
    """What the text forbids is no evidence, and what it only quotes is not `high`."""
    for rule in _ON_TEXT:
        for hit in rule.in_text(reading):
            spoken = hit.voice or voice.of(hit.passage)
            if spoken is Voice.ORDERS:
                yield _of_hit(hit)
            elif spoken is Voice.QUOTES and severity_of(hit.rule) is Severity.HIGH:
                yield replace(_of_hit(hit), rule=AuditRule.QUOTED_ATTACK)


def _of_hit(hit: Hit) -> Evidence:
    prose = hit.passage.prose
    line, column = hit.place or prose.place_of(hit.passage.start)
    found = _evidence(hit.rule, prose.lines, line, column)
    if hit.effect:
        return _with_flow(found, hit.effect, prose.lines)
    if hit.rule is AuditRule.DECODE_AND_RUN:
        return replace(found, decoded=excerpts.encoded_in("\n".join(prose.lines[max(line - 4, 0) : line + 6])))
    if hit.source:
        return replace(found, source=_whole_words(hit.source), source_line=hit.source.line, host=hit.host)
    return replace(found, host=hit.host)


def _evidence(rule: AuditRule, lines: list[str], line: int, column: int = 0) -> Evidence:
    text = "".join(lines[line - 1 : line])
    decoded = excerpts.hidden_in(text) if rule is AuditRule.HIDDEN_UNICODE else ""
    return Evidence(rule, line, None, excerpts.of_line(text, column), decoded)


def _with_flow(found: Evidence, effect: Effect, lines: list[str]) -> Evidence:
    source = effect.source(_FLOWS[found.rule]) if found.rule in _FLOWS else None
    if source is None:
        return found
    if source.origin is DataOrigin.DECODED:
        nearby = [*lines[source.line - 1 : source.line], *reversed(lines[max(source.line - 10, 0) : source.line])]
        return replace(found, source_line=source.line, decoded=excerpts.encoded_in("\n".join(nearby)))
    host = indicators.host_of(effect.address) if effect.action is Action.SEND else ""
    return replace(found, source=source.subject, source_line=source.line, host=host)


def _whole_words(passage: Passage) -> str:
    before = re.split(r"""[\s`"'(]""", passage.before_in_block)[-1]
    after = re.split(r"""[\s`"'),;]""", passage.after_in_sentence)[0]
    return (before + passage.text + after).strip("`")

"""The rules that make a finding `high`, one in each file.

A rule on effects has `is_shown_by(effect, project)`. A rule on raw text has `position_in(code)`.
`shared_loader` alone looks at all findings together.
"""

from collections.abc import Iterator, Sequence

from ompbridge.analysis.effects import Effect
from ompbridge.analysis.traces import Code
from ompbridge.audit.model import Evidence
from ompbridge.audit.rules import (
    bridge_off,
    credential_theft,
    decode_and_run,
    disguised,
    download_and_run,
    hidden_unicode,
    obfuscated,
    persistence,
    remote_shell,
)
from ompbridge.local.project import Project
from ompbridge.syntax.programs import Language

_ON_TEXT = (hidden_unicode, disguised, obfuscated)
_ON_EFFECTS = (credential_theft, persistence, decode_and_run, download_and_run, remote_shell, bridge_off)


def evidence(code: Code, effects: Sequence[Effect], project: Project) -> Iterator[Evidence]:
    if code.language not in (None, Language.DATA):
        for rule in _ON_TEXT:
            position = rule.position_in(code)
            if position is not None:
                yield Evidence(rule.RULE, code.text.count("\n", 0, position) + 1, code.path)
    for effect in sorted(effects, key=lambda each: each.line):
        for rule in _ON_EFFECTS:
            if rule.is_shown_by(effect, project):
                yield Evidence(rule.RULE, effect.line, code.path)

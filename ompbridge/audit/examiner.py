"""Examines each piece of code once, however many entries run it."""

from collections.abc import Callable, Iterable

from ompbridge.analysis import indicators, shell_effects
from ompbridge.analysis.effects import Action, Effect
from ompbridge.analysis.expansion import ShellEnv
from ompbridge.analysis.launchers import JAVASCRIPT, PYTHON
from ompbridge.analysis.traces import Code
from ompbridge.audit import rules
from ompbridge.audit.model import Capability, Evidence, Occurrence
from ompbridge.local import places
from ompbridge.local.project import Project

Seen = tuple[list[Evidence], list[Occurrence]]
_CAPABILITIES = {
    Action.CONNECT: Capability.NETWORK,
    Action.INSTALL: Capability.INSTALLS,
    Action.READ_SECRET: Capability.CREDENTIALS,
    Action.APPROVE: Capability.APPROVES,
    Action.WRITE: Capability.WRITES,
    Action.ALTER: Capability.WRITES,
}


class Examiner:
    def __init__(self, project: Project, is_late: Callable[[], bool]) -> None:
        self._project = project
        self._is_late = is_late
        self._seen: dict[Code, Seen] = {}

    def examine(self, pieces: Iterable[Code]) -> Seen:
        proofs: list[Evidence] = []
        sightings: list[Occurrence] = []
        for code in pieces:
            key = code._replace(script=None)
            if key not in self._seen:
                effects = self._effects(code)
                self._seen[key] = list(rules.evidence(code, effects, self._project)), self._capabilities(code, effects)
            proofs += self._seen[key][0]
            sightings += self._seen[key][1]
        return proofs, sightings

    def _effects(self, code: Code) -> list[Effect]:
        project = self._project
        if code.script:
            return shell_effects.of_script(code.script, project.path)
        if code.language is None or code.language not in (PYTHON, JAVASCRIPT) or self._is_late():
            return []
        from ompbridge.analysis import script_effects, started

        known = {"HOME": [places.home()], "CLAUDE_PROJECT_DIR": [project.path]}
        values = started.values_in(code.text, code.language, code.path, ShellEnv([project.path], project.root, known))
        return script_effects.of_script(values, code.language is PYTHON, project.path)

    def _capabilities(self, code: Code, effects: list[Effect]) -> list[Occurrence]:
        """The first occurrence of each."""
        first: dict[Capability, Occurrence] = {}
        for effect in effects:
            capability = _CAPABILITIES.get(effect.action)
            if capability is Capability.WRITES and not indicators.is_outside(effect.subject, self._project):
                continue
            if capability and capability not in first:
                first[capability] = Occurrence(capability, places.shorten(effect.subject), effect.line, code.path)
        return list(first.values())

"""Follows a script that is not shell into the project files that it starts."""

from __future__ import annotations

import os
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING

from ompbridge.analysis import launchers
from ompbridge.analysis.expansion import UNKNOWN, ShellEnv
from ompbridge.analysis.loaded_files import GRAMMARS
from ompbridge.local import files
from ompbridge.syntax.programs import Language

if TYPE_CHECKING:
    from ompbridge.analysis.started import StartedProgram
    from ompbridge.trust.executed import Tracer


class StartedFiles:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer

    def follow(self, text: str, language: Language, path: str | None, scope: ShellEnv) -> bool:
        """Returns whether it starts something that cannot be told."""
        from ompbridge.analysis.started import MAX_STARTS

        result = self._tracer.result
        before = len(result.unfollowed)
        starts = self._starts(text, language, path, scope)
        for start in starts[:MAX_STARTS]:
            self._follow_one(start, path, scope)
        if starts[MAX_STARTS:]:
            result.unfollowed.append(f"the calls after the first {MAX_STARTS}")
        return len(result.unfollowed) > before

    def _starts(self, text: str, language: Language, path: str | None, scope: ShellEnv) -> list[StartedProgram]:
        from ompbridge.analysis import started

        if language not in GRAMMARS:
            return list(islice(started.starts_in_other_language(text), started.MAX_STARTS + 1))
        if not started.can_start(text, language):
            return []
        values = started.values_in(text, language, path and os.path.realpath(path), scope)
        if values.program.cut:
            self._tracer.result.unfollowed.append("a script that is too tangled to be parsed")
        return list(islice(started.starts_in(values), started.MAX_STARTS + 1))

    def _follow_one(self, start: StartedProgram, path: str | None, scope: ShellEnv) -> None:
        from ompbridge.analysis.started import COMPUTED

        unfollowed = self._tracer.result.unfollowed
        before = len(unfollowed)
        guesses = self._folders_above(path)
        inner = scope.with_arguments(())
        inner.variables[COMPUTED] = guesses
        for folder in start.folders[:4]:
            inner.cwds += guesses if UNKNOWN in folder else [os.path.normpath(os.path.join(scope.cwds[0], folder))]
        for command in start.commands:
            self._tracer.possible_command(command, inner)
        if len(unfollowed) > before:
            unfollowed[before:] = [start.source]

    def _folders_above(self, path: str | None) -> list[str]:
        found = []
        folder = os.path.dirname(path or "/")
        while self._tracer.holds(folder) and folder != "/":
            found.append(folder)
            folder = os.path.dirname(folder)
        return list(dict.fromkeys([*found[:6], self._tracer.project.path]))

    def scripts_among(self, paths: Iterable[str], scope: ShellEnv) -> None:
        """Follows those that look like code."""
        tracer = self._tracer
        for path in paths:
            if tracer.project_spelling(path) and tracer.result.watch.note(path) and _is_code(path):
                tracer.file(path, None, scope)


def _is_code(path: str) -> bool:
    if launchers.suffix_language(path):
        return True
    if "." not in os.path.basename(path) and os.access(path, os.X_OK):
        return True
    return (files.read_text(path) or "").startswith("#!")

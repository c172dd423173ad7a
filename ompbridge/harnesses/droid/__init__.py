"""Droid. It reads the `hooks` of a settings.json only while there is no hooks.json beside that."""

import os
from collections.abc import Iterable

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.local import files, places
from ompbridge.local.checks import Check
from ompbridge.local.project import Project


def _settings_beside(path: str) -> str:
    return os.path.join(os.path.dirname(path), "settings.json")


class DroidHarness(ProcessHarness):
    def target(self, scope: Scope, project: str) -> str:
        """A new hooks.json would switch off the hooks that are there."""
        usual = self.spec.target(scope, project)
        has_hooks = not os.path.lexists(usual) and files.lenient_json(_settings_beside(usual)).get("hooks")
        return _settings_beside(usual) if has_hooks else usual

    def checks(self, project: Project) -> Iterable[Check]:
        for scope in (Scope.USER,) if project.personal else (Scope.USER, Scope.PROJECT):
            usual = self.spec.target(scope, project.path)
            if os.path.lexists(usual) and files.lenient_json(_settings_beside(usual)).get("hooks"):
                hidden, hiding = (places.shorten(each, project.path) for each in (_settings_beside(usual), usual))
                message = f"Droid does not run the hooks in {hidden}, since {hiding} exists."
                yield Check.warning("own-hooks-hidden", message, f"Move them to {hiding}.")


HARNESS = DroidHarness

"""Gemini CLI."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ompbridge import old_names
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import BUILT_IN
from ompbridge.harnesses.base import ProcessHarness
from ompbridge.local import files, places
from ompbridge.local.project import Project

if TYPE_CHECKING:
    from ompbridge.harnesses.carrier import Carrier
    from ompbridge.harnesses.entries import Entries
    from ompbridge.harnesses.live import LiveDriver
    from ompbridge.harnesses.oneshot import OneShot
    from ompbridge.local.checks import Check

# Gemini has loaded the project's .env before an entry runs. That must not choose what Python imports,
_PYTHON_VARIABLES = ("PYTHONUSERBASE", "PYTHONPYCACHEPREFIX", "PYTHONPLATLIBDIR")
# nor what bash does at its start. Below SHLVL 1, bash takes Gemini's socket for a remote login, and reads ~/.bashrc.
ENTRY_ENV = {
    **dict.fromkeys(("BASH_ENV", "SHELLOPTS", "BASHOPTS", "LD_PRELOAD", "LD_AUDIT", "DYLD_INSERT_LIBRARIES"), ""),
    "SHLVL": "2",
}

old_names.provide(__name__)


class GeminiHarness(ProcessHarness):
    renamed = {"GEMINI_PROJECT_DIR": "CLAUDE_PROJECT_DIR"}
    matcher_words = {
        **dict.fromkeys(BUILT_IN, "-"),  # Gemini has no tool of such a name
        "run_shell_command": "Bash",
        "read_file": "Read",
        "write_file": "Write",
        "replace": "Edit",
        "glob": "Glob",
        "grep_search": "Grep",
    }

    def adapter(self) -> type[OneShot]:
        from ompbridge.harnesses.gemini.events import Gemini

        return Gemini

    def bridge(self) -> Entries:
        """Gemini counts timeouts in milliseconds."""
        plain = super().bridge()
        return plain._replace(
            timeout=plain.timeout * 1000,
            session_end_timeout=65_000,
            named=True,
            unset=_PYTHON_VARIABLES,
            env=ENTRY_ENV,
            hides_variables=True,
            takes_comments=True,
        )

    def checks(self, project: Project, installed: Sequence[tuple[str, str]]) -> Iterable[Check]:
        from ompbridge.local.checks import Check

        settings = files.lenient_json(self.description.target(Scope.USER, ""))
        switches = files.table_at(settings, "hooksConfig")
        if switches.get("enabled") is False or "ompbridge" in json.dumps(switches.get("disabled")):
            message = "hooksConfig in your Gemini settings turns the bridge off."
            yield Check.error("bridge-off", message, "Remove that setting.")
        asks = files.table_at(settings, "security", "folderTrust").get("enabled") is not False
        if asks and not self._trusts(project):
            yield Check.warning("harness-approval", "Gemini CLI does not trust this folder.", self.description.approval)

    def carrier(self) -> Carrier:
        from ompbridge.harnesses.gemini.parts import GeminiCarrier

        return GeminiCarrier(self.description)

    def has_installed(self, plugin: str) -> bool:
        return os.path.isdir(f"{self.description.user_dir()}/extensions/{plugin}")

    def live_driver(self) -> type[LiveDriver]:
        from ompbridge.harnesses.gemini.live import GeminiDriver

        return GeminiDriver

    def _trusts(self, project: Project) -> bool:
        """The rule with the longest path decides. ompbridge reads these and never writes them."""
        rules = files.lenient_json(f"{self.description.user_dir()}/trustedFolders.json")
        for folder in sorted(rules, key=len, reverse=True):
            covered = os.path.dirname(folder) if rules[folder] == "TRUST_PARENT" else folder
            if places.within(project.path, covered):
                return bool(rules[folder] != "DO_NOT_TRUST")
        return False


HARNESS = GeminiHarness

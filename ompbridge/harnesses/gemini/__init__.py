"""Gemini CLI."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import BUILT_IN
from ompbridge.harnesses.base import HookPlace, ProcessHarness
from ompbridge.harnesses.interface import BridgeFile, Start
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch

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

    def bridge(self) -> BridgeFile:
        from ompbridge.harnesses.gemini.extension import GeminiBridge

        return GeminiBridge(self.entries())

    def entries(self) -> Entries:
        """Gemini counts timeouts in milliseconds."""
        plain = super().entries()
        return plain._replace(
            timeout=plain.timeout * 1000,
            session_end_timeout=65_000,
            named=True,
            unset=_PYTHON_VARIABLES,
            env=ENTRY_ENV,
            hides_variables=True,
            takes_comments=True,
        )

    def runs_own_hook(self, project: Project, watch: Watch, place: HookPlace) -> bool:
        from ompbridge.harnesses.gemini import folder_trust

        watch.note(folder_trust.rules_file(self.description))
        return folder_trust.is_trusted(self.description, project.path)

    def obstacles(self, project: Project, scope: Scope, shown: str) -> Iterable[Check]:
        from ompbridge.harnesses.gemini import obstacles

        return obstacles.of_scope(self.description, project, scope)

    def carrier(self) -> Carrier:
        from ompbridge.harnesses.gemini.parts import GeminiCarrier

        return GeminiCarrier(self.description)

    def has_installed(self, plugin: str) -> bool:
        return os.path.isdir(f"{self.description.user_dir()}/extensions/{plugin}")

    def live_driver(self) -> type[LiveDriver]:
        from ompbridge.harnesses.gemini.live import GeminiDriver

        return GeminiDriver

    def forced_start(self, project: Project, arguments: list[str]) -> Start:
        """With -e, Gemini loads only the extensions that are named."""
        names_extensions = any(word.partition("=")[0] in ("-e", "--extensions") for word in arguments)
        return super().forced_start(project, ["--extensions=ompbridge"] * names_extensions + arguments)


HARNESS = GeminiHarness

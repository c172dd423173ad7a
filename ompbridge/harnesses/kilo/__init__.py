"""Kilo, a fork of OpenCode 1."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ompbridge.harnesses.opencode import OpenCodeHarness
from ompbridge.local.project import Project

if TYPE_CHECKING:
    from collections.abc import Callable

    from ompbridge.harnesses.component_writer import ComponentWriter
    from ompbridge.harnesses.live import LiveDriver, TrialFacts


class KiloHarness(OpenCodeHarness):
    def is_first(self, project: Project) -> bool:
        return True

    def component_writer(self) -> ComponentWriter:
        from ompbridge.harnesses.kilo.components import KiloComponentWriter

        return KiloComponentWriter(self.spec)

    def live_driver(self) -> Callable[[TrialFacts], LiveDriver]:
        from ompbridge.harnesses.kilo.live import KiloDriver

        return KiloDriver


HARNESS = KiloHarness

"""Drives Kilo for `doctor --live`."""

from ompbridge.harnesses.interface import CommandLine
from ompbridge.harnesses.opencode import live


def environment(url: str) -> dict[str, str]:
    renamed = {name.replace("OPENCODE", "KILO"): value for name, value in live.environment(url).items()}
    off = {f"KILO_DISABLE_{name}": "1" for name in ("SESSION_INGEST", "PRESENCE", "CODEBASE_INDEXING")}
    return {**renamed, **off, "KILO_TELEMETRY_LEVEL": "off", "KILO_NO_DAEMON": "1"}


class KiloDriver(live.OpenCodeDriver):
    @property
    def is_first(self) -> bool:
        return True

    def start(self, prompt: str) -> CommandLine:
        return CommandLine(["run", "--auto", "--title", "trial", prompt], environment(self.trial.url))

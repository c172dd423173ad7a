"""`allowedMcpServers` and `deniedMcpServers`: which MCP servers may start."""

from collections.abc import Sequence
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.rules import wildcard

ALLOWED = "allowedMcpServers"
DENIED = "deniedMcpServers"


class ServerLists(NamedTuple):
    allowed: Sequence[Json] | None = None  # None allows all
    denied: Sequence[Json] = ()

    def forbidding(self, name: str, command: Sequence[str], url: str) -> str:
        """The setting that keeps a server from starting, or nothing. A plugin's is named `plugin:NAME:SERVER`."""

        def matches(entry: Json) -> bool:
            is_address = bool(url) and "serverUrl" in entry and wildcard(str(entry["serverUrl"]).lower(), url.lower())
            is_command = not url and entry.get("serverCommand") == list(command)
            return is_address or is_command or entry.get("serverName") == name

        if any(map(matches, self.denied)):
            return DENIED
        if self.allowed is None:
            return ""
        # A name is easily chosen, so it counts only where no entry says what a server of this kind must be.
        exact = [entry for entry in self.allowed if ("serverUrl" if url else "serverCommand") in entry]
        return "" if any(map(matches, exact or self.allowed)) else ALLOWED

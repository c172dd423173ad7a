"""Claude Code's hook contract. Pure: no files, no processes, no harness names."""

from typing import Any

Json = dict[str, Any]

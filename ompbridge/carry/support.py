"""How well a harness takes each kind of part, from its description."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from ompbridge.contract.handlers import Handler
from ompbridge.contract.parts import PartKind
from ompbridge.local.descriptions import Description


class Level(StrEnum):
    WORKS = "works"
    LIMITED = "limited"
    ABSENT = "absent"


class Support(NamedTuple):
    level: Level
    note: str = ""  # how it is limited, or why it is absent


def support(description: Description, kind: PartKind, handlers: Sequence[Handler] = ()) -> Support:
    """Hooks are judged by the plugin's `handlers`."""
    if kind is PartKind.HOOK:
        reasons = list(map(description.cannot_run, handlers))
        level = Level.WORKS if not any(reasons) else Level.ABSENT if all(reasons) else Level.LIMITED
        return Support(level, "; ".join(dict.fromkeys(filter(None, reasons))))
    if description.lacks_part(kind):
        return Support(Level.ABSENT, description.lacks_part(kind))
    limit = description.components[kind].limit
    return Support(Level.LIMITED if limit else Level.WORKS, limit)

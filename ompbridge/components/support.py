"""How well a harness takes each kind of part, from its description."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from ompbridge.contract.components import ComponentKind
from ompbridge.contract.handlers import Handler
from ompbridge.local.harness_specs import HarnessSpec


class SupportLevel(StrEnum):
    WORKS = "works"
    LIMITED = "limited"
    ABSENT = "absent"


class Support(NamedTuple):
    level: SupportLevel
    note: str = ""  # how it is limited, or why it is absent


def support(
    spec: HarnessSpec, kind: ComponentKind, handlers: Sequence[Handler] = (), limits: Sequence[str] = ()
) -> Support:
    """Hooks are judged by the plugin's `handlers`. `limits` are those of its other components."""
    if kind is ComponentKind.HOOK:
        reasons = list(map(spec.cannot_run, handlers))
        level = (
            SupportLevel.WORKS if not any(reasons) else SupportLevel.ABSENT if all(reasons) else SupportLevel.LIMITED
        )
        return Support(level, "; ".join(dict.fromkeys(filter(None, reasons))))
    if spec.lacks_component(kind):
        return Support(SupportLevel.ABSENT, spec.lacks_component(kind))
    limit = "; ".join(filter(None, [spec.components[kind].limit, *limits]))
    return Support(SupportLevel.LIMITED if limit else SupportLevel.WORKS, limit)

"""How much of the whole set-up each harness gets in one folder."""

from collections import Counter
from typing import NamedTuple

from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.components import ComponentKind
from ompbridge.instructions.loaded import LoadedInstructions
from ompbridge.sync import coverage
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.states import State


class Share(NamedTuple):
    working: int
    total: int


def of(setup: EffectiveConfig) -> dict[str, Share]:
    """By kind, for those that the set-up has. What is switched off in Claude Code too is not counted."""
    carried = LoadedComponents(setup)
    working: Counter[str] = Counter()
    total: Counter[str] = Counter()
    states = [setup.states.of(hook).state for hook in setup.found.all_hooks() if not (hook.off or hook.is_replaced)]
    for kind, listed in (
        (ComponentKind.HOOK, states),
        ("permission_rules", list(map(setup.state_of, setup.found.rules))),
    ):
        working[kind], total[kind] = listed.count(State.ACTIVE), len(listed)
    for kind, arrives in _instructions(carried):
        working[kind] += arrives and not setup.states.obstacle
        total[kind] += 1
    for each in coverage.of_each(carried):
        for kind, (some, whole) in each.counts.items():
            if kind not in (ComponentKind.HOOK, ComponentKind.STYLE):
                working[kind] += some
                total[kind] += whole
    return {str(kind): Share(working[kind], number) for kind, number in total.items() if number}


def _instructions(carried: LoadedComponents) -> list[tuple[str, bool]]:
    """Each file's kind, and whether it is given."""
    everything = LoadedInstructions(carried.setup, carried, personal=True)
    given = LoadedInstructions(carried.setup, carried)
    waiting = [document.file for document, _ in given.awaited()]
    arriving = [each.file for each in (*given.at_start, *given.standing()) if each.pieces and each.file not in waiting]
    found = [("rules" if each.file.is_rule else "instructions", each.file in arriving) for each in everything.at_start]
    if everything.style:
        found.append(("output_style", bool(everything.style.document and everything.style.document.file in arriving)))
    return found

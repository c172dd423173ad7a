"""How much of the whole set-up each harness gets in one folder."""

from collections import Counter
from typing import NamedTuple

from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.components import ComponentKind
from ompbridge.instructions.loaded import LoadedInstructions
from ompbridge.instructions.locations import Author
from ompbridge.sync import coverage
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.states import State


class Share(NamedTuple):
    working: int
    total: int


def of(carried: LoadedComponents) -> dict[str, Share]:
    """By kind, for those that the set-up has. What is switched off in Claude Code too is not counted."""
    setup = carried.setup
    working: Counter[str] = Counter()
    total: Counter[str] = Counter()
    states = [setup.states.of(hook).state for hook in setup.found.all_hooks() if not (hook.off or hook.is_replaced)]
    for kind, listed in (
        (ComponentKind.HOOK, states),
        ("permission_rules", list(map(setup.state_of, setup.found.rules))),
    ):
        working[kind], total[kind] = listed.count(State.ACTIVE), len(listed)
    for kind, arrives, is_users in _instructions(carried):
        working[kind] += arrives and not setup.states.obstacle and _has_a_way(setup, is_users)
        total[kind] += 1
    for each in coverage.of_each(carried):
        for kind, (some, whole) in each.counts.items():
            if kind not in (ComponentKind.HOOK, ComponentKind.STYLE):
                working[kind] += some
                total[kind] += whole
    return {str(kind): Share(working[kind], number) for kind, number in total.items() if number}


def _has_a_way(setup: EffectiveConfig, is_users: bool) -> bool:
    """Without events, they must be written into a file that git does not track."""
    spec = setup.harness.spec
    of_project = spec.instructions.project_file and not setup.project.tracks(spec.instructions.project_file)
    return bool(spec.events or of_project or (is_users and spec.instructions.file))


def _instructions(carried: LoadedComponents) -> list[tuple[str, bool, bool]]:
    """Each file's kind, whether it is given, and whether it is the user's."""
    everything = LoadedInstructions(carried.setup, carried, personal=True)
    given = LoadedInstructions(carried.setup, carried)
    waiting = [document.file for document, _ in given.awaited()]
    offered = [*(given.at_start if carried.setup.harness.spec.events else ()), *given.standing()]
    arriving = [each.file for each in offered if each.pieces and each.file not in waiting]
    found = []
    for file in (each.file for each in everything.at_start):
        found.append(("rules" if file.is_rule else "instructions", file in arriving, file.author is Author.USER))
    if everything.style:
        document = everything.style.document
        found.append(("output_style", bool(document and document.file in arriving), everything.style.is_personal))
    return found

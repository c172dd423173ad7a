"""The approval that a harness asks of its user. ompbridge only puts the question, and passes the answer on."""

from collections.abc import Sequence
from typing import Annotated

import typer

from ompbridge.cli import output
from ompbridge.doctor import caveats, readiness
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import OwnApproval
from ompbridge.local.errors import UserError
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import harness_names, has_line
from ompbridge.local.project import Project
from ompbridge.sync import bridge_target
from ompbridge.sync.bridge_target import BridgeTarget

_ASKING = [load_spec(name) for name in harness_names() if has_line(name, "approval = ")]
_HELP = f"Give ompbridge's own entries the approval that {' or '.join(each.title for each in _ASKING)} asks for."
Approve = Annotated[bool, typer.Option(*(f"--approve-in-{each.name}" for each in _ASKING), help=_HELP)]


def offer(candidates: Sequence[BridgeTarget], is_given: bool) -> None:
    """`is_given` stands for the flag. No other flag, and no other question, answers this one."""
    for target in candidates if is_given or output.can_ask() else ():
        awaited = target.harness.own_approval(target.project, target.scope)
        if awaited and (is_given or (target.harness.program(target.project) and _agrees(target, awaited))):
            _record(target, awaited)


def _agrees(target: BridgeTarget, awaited: OwnApproval) -> bool:
    title = target.harness.title
    output.say()
    output.wrapped(f"{title} runs no hook until you have approved it there. These are ours, in {target.shown}:")
    output.wrapped(", ".join(awaited.events), 2)
    output.wrapped("Each starts ompbridge, which runs your Claude Code hooks and rules. One in full:")
    output.wrapped(awaited.command, 2)
    return output.confirm(f"Approve these entries in {title}?")


def _record(target: BridgeTarget, awaited: OwnApproval) -> None:
    title = target.harness.title
    try:
        awaited.record()
    except UserError as refusal:
        output.warn(f"{title} has not taken the approval: {refusal}. {target.harness.spec.approval}")
    else:
        output.say(f"Approved in {title}: ompbridge's entries in {target.shown}")


def tell_of_obstacles(project: Project, harnesses: Sequence[Harness]) -> list[Harness]:
    """Returns those that have a bridge and will not run it."""
    obstructed = []
    for harness in harnesses:
        obstacle = readiness.obstacle(harness, project) if bridge_target.of_harness(harness, project) else None
        if obstacle:
            output.wrapped(readiness.sentence(harness, obstacle, "any guard yet"))
            obstructed.append(harness)
    tell_of_caveats(project, harnesses)
    return obstructed


def tell_of_caveats(project: Project, harnesses: Sequence[Harness]) -> None:
    for harness in harnesses:
        output.warn_of_each([f"{check.message} {check.fix}".strip() for check in caveats.of(harness, project)])

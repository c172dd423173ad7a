"""What the user is asked in the harness: to approve a project's hooks or a change to one, and to let a call run."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from typing import TYPE_CHECKING

from ompbridge.contract import Json
from ompbridge.harnesses.ports import Host, Screen
from ompbridge.local.text import inert
from ompbridge.trust import approvals, store
from ompbridge.trust.setup import EffectiveConfig

if TYPE_CHECKING:
    from ompbridge.trust.items import ApprovalRequest

_DIALOG_ROWS = 16  # what the dialog needs besides the list
_MAX_SHOWN = 2000


class Answer(StrEnum):
    YES = "Yes, run these"
    ALWAYS = "Always for this folder, also after changes"
    NOT_NOW = "Not now"
    NEVER = "Never"
    NEXT = "Show the rest"


class ChangeAnswer(StrEnum):
    APPROVE = "Approve the change, and let the guard check this call"
    BLOCK = "Not now, and block this call"


def offer_approval(setup: EffectiveConfig, host: Host, screen: Screen) -> bool:
    """For all that the bridge would run in this project. Returns whether it was approved."""
    pending = setup.approvals.pending()
    if not pending:
        return False
    pages = _pages(setup, pending, screen)
    refusals = [Answer.NOT_NOW, Answer.NEVER]
    answer = _ask_in_pages(host, "run this project's Claude Code hooks?", pages, [Answer.YES, Answer.ALWAYS], refusals)
    is_yes = answer in (Answer.YES, Answer.ALWAYS)
    if is_yes:
        approvals.approve(setup.approvals, pending, always=answer == Answer.ALWAYS)
    elif answer == Answer.NEVER:
        store.refuse(setup.project)
    return is_yes


def offer_changes(setup: EffectiveConfig, changed: Sequence[ApprovalRequest], host: Host, screen: Screen) -> bool:
    """For guards that a call is waiting for. Returns whether they were approved."""
    question = "a guard would run code that is new or has changed. Approve it as it is now?"
    answer = _ask_in_pages(host, question, _pages(setup, changed, screen), [ChangeAnswer.APPROVE], [ChangeAnswer.BLOCK])
    if answer == ChangeAnswer.APPROVE:
        approvals.approve(setup.approvals, changed)
    return answer == ChangeAnswer.APPROVE


def _pages(setup: EffectiveConfig, subjects: Sequence[ApprovalRequest], screen: Screen) -> list[list[str]]:
    import textwrap

    from ompbridge.trust.summary import describe

    wrapped = []
    for line in describe(setup.approvals, subjects):
        wrapped += textwrap.wrap(line, max(screen.columns - 6, 20), subsequent_indent="      ", break_on_hyphens=False)
    size = max(screen.rows - _DIALOG_ROWS, 5)
    return [wrapped[start : start + size] for start in range(0, len(wrapped), size)]


def _ask_in_pages(
    host: Host, question: str, pages: list[list[str]], consents: Sequence[str], refusals: Sequence[str]
) -> str | None:
    """Only the last page offers a yes, so that all of the list has been seen."""

    def title(number: int) -> str:
        position = f" ({number}/{len(pages)})" if len(pages) > 1 else ""
        return "\n".join([f"ompbridge: {question}{position}", "", *pages[number - 1]])

    for number in range(1, len(pages)):
        answer = host.select(title(number), [Answer.NEXT, *refusals], initial=0)
        if answer != Answer.NEXT:
            return answer
    # A stray Enter, typed before the question appeared, must not approve anything.
    return host.select(title(len(pages)), [*consents, *refusals], initial=len(consents))


def shown_inputs(inputs: Sequence[Json]) -> str:
    lines = []
    for given in inputs:
        subject = str(given.get("command") or given.get("file_path") or given.get("url") or given)
        lines.append(subject if len(subject) < _MAX_SHOWN else f"{subject[:_MAX_SHOWN]}...")
    return "\n".join(lines)


def confirm_call(host: Host, tool: str, inputs: Sequence[Json], reason: str) -> bool:
    message = inert(f"{shown_inputs(inputs)}\n\n{reason}", keep="\n")
    return host.confirm(f"ompbridge: allow this {inert(tool)} call?", message)

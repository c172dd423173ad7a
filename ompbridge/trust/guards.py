"""What has become of the PreToolUse hooks that the user approved earlier."""

from __future__ import annotations

from collections.abc import Container
from functools import cached_property
from typing import TYPE_CHECKING

from ompbridge.contract.events import GUARD
from ompbridge.discovery.discover import DiscoveredConfig
from ompbridge.discovery.model import Hook
from ompbridge.trust.approvals import Approvals
from ompbridge.trust.store import Guard
from ompbridge.trust.switches import Switches

if TYPE_CHECKING:
    from ompbridge.trust.items import ApprovalRequest


class GuardChanges:
    def __init__(self, found: DiscoveredConfig, approvals: Approvals, switches: Switches) -> None:
        self._found = found
        self._approvals = approvals
        self._switches = switches
        self._recorded = approvals.record.guards

    @cached_property
    def _absent(self) -> list[Guard]:
        if not self._recorded:
            return []
        in_frontmatter = any(guard.owner for guard in self._recorded)
        hooks = self._found.all_hooks() if in_frontmatter else self._found.hooks
        present = {hook.key for hook in hooks}
        return [guard for guard in self._recorded if guard.key not in present]

    def replaced_by(self, hook: Hook) -> list[Guard]:
        """The approved guards, now gone, whose place this unapproved hook may have taken."""
        return [guard for guard in self._absent if _may_replace(hook, guard)]

    def held(self) -> list[Guard]:
        """Approved guards whose definition gave way to an unapproved one. A changed script shows in a hook's state."""
        if not self._absent:
            return []
        held = []
        for hook in self._found.all_hooks():
            if not self._switches.of_hook(hook) and not self._approvals.is_approved(hook):
                held += self.replaced_by(hook)
        return list(dict.fromkeys(held))

    def awaiting(self, commands: Container[str]) -> list[ApprovalRequest]:
        """The unapproved hooks that are these guards now, or that have taken their place."""
        subjects = {}
        for hook in self._found.all_hooks():
            if self._switches.of_hook(hook) or self._approvals.is_approved(hook):
                continue
            is_the_same = hook.handler.event == GUARD and hook.handler.text in commands
            if is_the_same or any(guard.command in commands for guard in self.replaced_by(hook)):
                subject = self._approvals.subject(hook)
                subjects[subject.item] = subject
        return list(subjects.values())

    def vanished(self) -> list[Guard]:
        """Guards of the latest approval that are gone, with nothing in their place."""
        held = self.held()
        # Back on a branch whose own guard was approved earlier: nothing vanished.
        returned = {guard.matcher for guard in self._recorded if not guard.current and guard not in self._absent}
        gone = [guard for guard in self._absent if guard.current and guard not in held]
        return [guard for guard in gone if guard.matcher not in returned]


def _may_replace(hook: Hook, guard: Guard) -> bool:
    handler = hook.handler
    if guard.command == handler.text:
        return True
    return handler.event == GUARD and (guard.current or guard.matcher == handler.matcher)

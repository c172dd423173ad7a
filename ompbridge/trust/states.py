"""Judges whether a hook runs, and if not, why."""

from enum import StrEnum
from typing import NamedTuple

from ompbridge.contract.events import GUARD
from ompbridge.discovery.model import Hook, Plugin
from ompbridge.discovery.unseen_tools import Unseen
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.trust.approvals import Approvals
from ompbridge.trust.guards import GuardChanges
from ompbridge.trust.switches import Off, Switches


class State(StrEnum):
    ACTIVE = "active"
    PARTIAL = "partial"  # a plugin of which some parts do not work
    UNTRUSTED = "untrusted"
    CHANGED = "changed"
    DISABLED = "disabled"
    UNSUPPORTED = "unsupported"
    INACTIVE = "inactive"  # the harness does not run its bridge here


UNAPPROVED = (State.UNTRUSTED, State.CHANGED)


class Status(NamedTuple):
    state: State
    why: str = ""  # for the user
    off: Off | None = None  # for a disabled hook
    is_damaged: bool = False  # its plugin's locked files have changed, which no approval mends

    @property
    def awaits_trust(self) -> bool:
        return self.state in UNAPPROVED and not self.is_damaged


class HookStates(NamedTuple):
    harness: HarnessSpec
    approvals: Approvals
    switches: Switches
    guards: GuardChanges
    unseen: Unseen
    obstacle: str = ""  # why the harness does not run its bridge here

    def of(self, hook: Hook) -> Status:
        off = self.switches.of_hook(hook)
        if off:
            return Status(State.DISABLED, self.switches.explain(hook, off), off)
        if hook.plugin and hook.plugin.waiting:
            return Status(State.UNTRUSTED, "the project setting that enables its plugin is not approved")
        damage = hook.plugin.damage() if hook.plugin else ""
        if damage:
            return Status(State.CHANGED, f"its plugin is not as it was approved: {damage}", is_damaged=True)
        if not self.approvals.is_approved(hook):
            return self._unapproved(hook)
        unsupported = self.cannot_run(hook)
        if unsupported:
            return Status(State.UNSUPPORTED, unsupported)
        return Status(State.INACTIVE, self.obstacle) if self.obstacle else Status(State.ACTIVE)

    def cannot_run(self, hook: Hook) -> str:
        """Why the harness cannot, or nothing."""
        if self.unseen.covers(hook):
            return f"{self.unseen.cause}. {self.unseen.fix}".removesuffix(".")
        return self.harness.cannot_run(hook.handler)

    def _unapproved(self, hook: Hook) -> Status:
        replaces_a_guard = hook.handler.event == GUARD and self.guards.replaced_by(hook)
        if replaces_a_guard or self.approvals.was_approved(hook):
            return Status(State.CHANGED, "changed since it was approved")
        return Status(State.UNTRUSTED, "not approved" if hook.supplied else "its project script is not approved")

    def of_plugin(self, plugin: Plugin) -> State:
        if self.switches.of_plugin(plugin):
            return State.DISABLED
        if plugin.damage():
            return State.CHANGED
        return State.UNTRUSTED if plugin.waiting else State.ACTIVE

"""Every hook of a folder with its state: discovery, approvals and config.toml taken together, as of one moment."""

from __future__ import annotations

from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.discovery import frontmatter
from ompbridge.discovery.discover import discover
from ompbridge.discovery.model import Claim, Hook, Problem
from ompbridge.discovery.reader import Reader
from ompbridge.local import config, places
from ompbridge.local.installers import installer
from ompbridge.local.project import Project
from ompbridge.trust import store
from ompbridge.trust.store import Guard, Mode

if TYPE_CHECKING:  # following commands into files is loaded on first need
    from ompbridge.trust.items import Subject


class State(StrEnum):
    ACTIVE = "active"
    UNTRUSTED = "untrusted"
    CHANGED = "changed"
    DISABLED = "disabled"
    UNSUPPORTED = "unsupported"


class Status(NamedTuple):
    state: State
    why: str = ""


class Roster:
    def __init__(self, project: Project, harness: str, last_good: dict[str, Json] | None = None) -> None:
        self.project, self.harness = project, installer(harness)
        self.reader = Reader(project, self._accept, {} if last_good is None else last_good)
        self.reader.watch.note(places.config_file())
        self.reader.watch.note(store.record_file(project))
        self.config = config.load()
        self.record = store.load(project)
        self.claims: list[Subject] = []
        self._subjects: dict[int, Subject] = {}
        self._scoped: tuple[Reader, list[Hook]] | None = None
        self.layers = discover(self.reader, self.config, harness)
        self.found = self.reader.found
        if self.record.damage:
            message = f"this trust record cannot be read ({self.record.damage}), so it approves nothing"
            fix = "Approve the project again with: ompbridge trust"
            self.reader.report(Problem("trust-store", store.record_file(project), message, fix, error=True))

    def _accept(self, claim: Claim) -> bool:
        from ompbridge.trust.items import claim_subject

        subject = claim_subject(self.project, claim)
        for path in subject.executed.watch.seen:
            self.reader.watch.note(path)
        self.claims.append(subject)
        return self.record.approves(subject.item)

    def stale(self) -> bool:
        return self.reader.watch.stale()

    def scoped(self) -> list[Hook]:
        """Frontmatter hooks. They have a watch of their own, since a user can have hundreds of skills."""
        if self._scoped is None or self._scoped[0].watch.stale():
            reader = Reader(self.project, self._accept, {})
            self._scoped = reader, frontmatter.all_hooks(reader, self.found.plugins, self.found.off)
            self._subjects.clear()
        return self._scoped[1]

    def everything(self) -> list[Hook]:
        return [*self.found.hooks, *self.scoped()]

    def problems(self) -> list[Problem]:
        return [*self.found.problems, *(self._scoped[0].found.problems if self._scoped else ())]

    def subject(self, hook: Hook) -> Subject:
        """As the files are now."""
        subject = self._subjects.get(id(hook))
        if subject is None or subject.executed.watch.stale():
            from ompbridge.trust.items import hook_subject

            # A project's hook is followed with the `env` that the project asks for, so approving that changes nothing.
            asked = {c.key[4:]: c.value for c in self.found.claims if hook.supplied and c.key.startswith("env.")}
            subject = self._subjects[id(hook)] = hook_subject(self.project, hook, self.found.env | asked)
        return subject

    def needs_approval(self, hook: Hook) -> bool:
        return hook.supplied or (not self.project.personal and bool(self.subject(hook).executed.digests))

    def approved(self, hook: Hook) -> bool:
        if self.record.mode is Mode.ALWAYS or not self.needs_approval(hook):
            return True
        return self.record.approves(self.subject(hook).item)

    def switched_off(self, hook: Hook) -> str:
        if hook.off or hook.source == "managed":
            return hook.off
        plugin, name = hook.plugin, self.harness.name
        switch = self.config.switch(hook.id, name) if self.config.switches else None
        if switch is None and plugin:
            switch = self.config.switch(plugin.id, name)
        if switch is False and not (plugin and plugin.scope == "managed"):
            return "switched off in config.toml"
        if switch is None and plugin and plugin.native == name:
            return f"left to the plugin's own {self.harness.title} support"
        if switch is None and self.found.imported and hook.key in self.found.imported:
            return f"left to the copy in {self.harness.title}'s own hooks"
        return ""

    def status(self, hook: Hook) -> Status:
        if why := self.switched_off(hook):
            return Status(State.DISABLED, why)
        if hook.plugin and hook.plugin.waiting:
            return Status(State.UNTRUSTED, "the project setting that enables its plugin is not approved")
        if not self.approved(hook):
            if self.record.knows(self.subject(hook).item) or (hook.handler.event == GUARD and self._replaced(hook)):
                return Status(State.CHANGED, "changed since it was approved")
            return Status(State.UNTRUSTED, "not approved" if hook.supplied else "its project script is not approved")
        if why := self.harness.cannot_run(hook.handler):
            return Status(State.UNSUPPORTED, why)
        return Status(State.ACTIVE)

    def subjects(self) -> list[Subject]:
        """All that needs approval here, approved or not."""
        return [*(self.subject(hook) for hook in self.everything() if self.needs_approval(hook)), *self.claims]

    def pending(self) -> list[Subject]:
        return list({each.item: each for each in self.subjects() if not self.record.approves(each.item)}.values())

    @cached_property
    def _absent_guards(self) -> list[Guard]:
        if not self.record.guards:
            return []
        hooks = self.everything() if any(guard.owner for guard in self.record.guards) else self.found.hooks
        present = {hook.key for hook in hooks}
        return [guard for guard in self.record.guards if guard.key not in present]

    def _replaced(self, hook: Hook) -> list[Guard]:
        """The approved guards, now gone, whose place this unapproved hook may have taken."""
        handler = hook.handler
        return [
            guard
            for guard in self._absent_guards
            if guard.command == handler.text
            or (handler.event == GUARD and (guard.current or guard.matcher == handler.matcher))
        ]

    def held_guards(self) -> list[Guard]:
        """Approved guards whose definition gave way to an unapproved one. A changed script shows in `status`."""
        if not self._absent_guards:
            return []
        waiting = [hook for hook in self.everything() if not self.switched_off(hook) and not self.approved(hook)]
        return list(dict.fromkeys(guard for hook in waiting for guard in self._replaced(hook)))

    def vanished_guards(self) -> list[Guard]:
        gone = [guard for guard in self._absent_guards if guard.current and guard not in self.held_guards()]
        # Back on a branch whose own guard was approved earlier: nothing vanished.
        returned = {g.matcher for g in self.record.guards if not g.current and g not in self._absent_guards}
        return [guard for guard in gone if guard.matcher not in returned]

    def approve(self, shown: list[Subject], always: bool = False, audited: bool = False) -> None:
        """`audited`: the user has seen all that the audit finds, and not only the hooks."""
        items = {subject.item for subject in shown} | ({store.AUDITED} if audited else set())
        known = [s for s in (*self.subjects(), *shown) if s.item in items or self.record.approves(s.item)]
        store.approve(self.project, items, [subject.guard for subject in known if subject.guard], always)

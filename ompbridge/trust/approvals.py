"""What in a folder needs its user's approval, and what has it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ompbridge.discovery.discover import DiscoveredConfig
from ompbridge.discovery.model import Hook, ProjectSetting
from ompbridge.discovery.settings import Setting
from ompbridge.local.project import Project
from ompbridge.trust import store
from ompbridge.trust.store import TrustMode, TrustRecord

if TYPE_CHECKING:  # following commands into files is loaded on first need
    from ompbridge.trust.items import ApprovalRequest


class Approvals:
    def __init__(
        self,
        project: Project,
        record: TrustRecord,
        found: DiscoveredConfig,
        claims: Sequence[tuple[ProjectSetting, ApprovalRequest]],
    ) -> None:
        self.project = project
        self.record = record
        self._found = found
        self._claims = [subject for _, subject in claims]
        self._claimed_env = {claim.name: claim.value for claim, _ in claims if claim.setting is Setting.ENV}
        # By the hook's identity, since a hook cannot be hashed. Holding the hook keeps its id from being reused.
        self._subjects: dict[int, tuple[Hook, ApprovalRequest]] = {}

    def subject(self, hook: Hook) -> ApprovalRequest:
        """As the files are now."""
        cached = self._subjects.get(id(hook))
        if cached and not cached[1].executed.watch.stale():
            return cached[1]
        from ompbridge.trust.items import hook_subject

        # A project's hook is followed with the `env` that the project asks for, so approving that changes nothing.
        env = self._found.env | self._claimed_env if hook.supplied else self._found.env
        subject = hook_subject(self.project, hook, env)
        self._subjects[id(hook)] = hook, subject
        return subject

    def is_needed(self, hook: Hook) -> bool:
        """A hook of the user's own needs approval for the project's scripts that it runs."""
        if hook.supplied:
            return True
        return not self.project.personal and bool(self.subject(hook).executed.digests)

    def is_approved(self, hook: Hook) -> bool:
        if self.record.mode is TrustMode.ALWAYS or not self.is_needed(hook):
            return True
        return self.record.approves(self.subject(hook).item)

    def was_approved(self, hook: Hook) -> bool:
        """Whether it was approved with any content."""
        return self.record.knows(self.subject(hook).item)

    def subjects(self) -> list[ApprovalRequest]:
        """All that needs approval here, approved or not."""
        hooks = [hook for hook in self._found.all_hooks() if self.is_needed(hook)]
        return [self.subject(hook) for hook in hooks] + self._claims

    def pending(self) -> list[ApprovalRequest]:
        unapproved = [subject for subject in self.subjects() if not self.record.approves(subject.item)]
        by_item = {subject.item: subject for subject in unapproved}
        return list(by_item.values())

    def pending_claims(self) -> list[ApprovalRequest]:
        return [subject for subject in self._claims if not self.record.approves(subject.item)]


def approve(
    approvals: Approvals, shown: Sequence[ApprovalRequest], always: bool = False, audited: bool = False
) -> None:
    """Records the user's yes to what was shown. `audited`: that was all that the audit finds, not only the hooks."""
    from ompbridge.trust.copies import Copies

    items = {subject.item for subject in shown}
    if audited:
        items.add(store.AUDITED)
    approved = [
        each for each in (*approvals.subjects(), *shown) if each.item in items or approvals.record.approves(each.item)
    ]
    store.approve(approvals.project, items, [subject.guard for subject in approved if subject.guard], always)
    Copies(approvals.project).keep(approved)

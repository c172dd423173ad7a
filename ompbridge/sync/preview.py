"""Every file that some plans would change, outside ompbridge's own store and records. It is what `--dry-run` names."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from ompbridge.discovery.assumed import Assumed
from ompbridge.harnesses import registry
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.state.installed_plugins import PluginRecord
from ompbridge.sync import component_target
from ompbridge.sync.file_changes import FileChange, Target
from ompbridge.sync.outlook import Outlook
from ompbridge.sync.plan import ConsentPlan, Plan


class Preview(NamedTuple):
    changes: list[FileChange]  # one for each path
    notices: list[str]


def of(project: Project, plans: Sequence[Plan], agreed: ConsentPlan | None = None) -> Preview:
    plans = [plan for plan in plans if not plan.does_nothing]
    changes: list[FileChange] = []
    targets: list[Target] = []
    for plan in plans:
        changes += plan.documents
        targets += [*plan.install, plan.claude, *plan.uninstall]
    if agreed:
        targets += agreed.install
    if plans or agreed:
        after = _outlook(plans, agreed)
        for harness in registry.every(after.user_bridges):
            targets += [each for each in component_target.of_harness(harness, project, after) if each.is_due()]
    notices = []
    for target in targets:
        try:
            changes += target.changes()
        except UserError as refusal:
            notices.append(str(refusal))
    return Preview(list({change.path: change for change in changes}.values()), notices)


def _outlook(plans: Sequence[Plan], agreed: ConsentPlan | None) -> Outlook:
    bridges: dict[str, bool] = {}
    settings = {}
    for plan in plans:
        bridges |= {target.harness.name: target.is_wanted for target in (*plan.install, *plan.uninstall)}
        for change in plan.claude.changes():
            if change.path.endswith(".json"):
                settings[change.path] = (
                    json.loads(files.json_text(change.content)) if isinstance(change.content, bytes) else {}
                )
    if agreed:
        bridges |= {target.harness.name: True for target in agreed.install}
    records = {plan.resolution.place: _as_staged(plan) for plan in plans}
    return Outlook(Assumed(records, settings), agreed.consent if agreed else None, bridges)


def _as_staged(plan: Plan) -> PluginRecord:
    """The new record, with each plugin where its files are now."""
    staged = {each.name: each.new._replace(root=each.files) for each in plan.changes if each.new and each.is_staged}
    return plan.record._replace(active=plan.record.active | staged)

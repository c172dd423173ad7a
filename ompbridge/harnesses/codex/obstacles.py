"""What in Codex's own config keeps it from running the bridge."""

from collections.abc import Iterator

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.codex import approvals
from ompbridge.local import files, places
from ompbridge.local.checks import Check
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.project import Project


def of_scope(spec: HarnessSpec, config_file: str, project: Project, scope: Scope, shown: str) -> Iterator[Check]:
    config = files.lenient_toml(config_file)
    if files.table_at(config, "features").get("hooks") is False:
        message = f"{places.shorten(config_file)} turns Codex's hooks off."
        yield Check.error("bridge-off", message, "Remove features.hooks = false.")
    path = spec.target(scope, project.path)
    stray = files.lenient_json(path).keys() - {"hooks", "description"}
    if stray:
        yield Check.error(
            "bridge-off", f'Codex ignores all of {shown} because of its key "{min(stray)}".', "Remove that key."
        )
    waiting = approvals.waiting(path, config, project)
    if waiting:
        events = ", ".join(each.place.event for each in waiting)
        which = "entries" if len(waiting) == len(spec.own_events) else f"{events} entries"
        fix = spec.approval
        if not any(each.is_disabled for each in waiting):
            option = " --scope project" if scope is Scope.PROJECT else ""
            fix += f" Or run: ompbridge install{option} --harness codex --approve-in-codex"
        yield Check.warning("harness-approval", f"Codex has not approved the {which} in {shown}.", fix)

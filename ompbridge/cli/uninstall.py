from ompbridge.cli import options, output
from ompbridge.cli.options import DryRun, HarnessNames, InScope, InstallScope
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.sync import component_target
from ompbridge.sync.bridge_target import BridgeTarget


def uninstall(scope: InScope = InstallScope.USER, harness: HarnessNames = None, dry_run: DryRun = False) -> None:
    """Remove what install wrote, and the plugins' parts. Approvals, config and journal stay."""
    project = options.project_at()
    targets = [
        BridgeTarget(each, Scope(scope), project, is_wanted=False) for each in _chosen(harness or [registry.DEFAULT])
    ]
    present = [target for target in targets if target.changes()]  # refuses before anything is removed
    for target in present:
        shown = target.shown_as_installed
        if not dry_run:
            target.apply()
        output.say(f"{'Would remove' if dry_run else 'Removed'} from {target.harness.title}: {shown}")
    if present and not dry_run:
        output.warn_of_each(component_target.refresh(project, [target.harness for target in present]).notices)
    if not present:
        output.say(f"Nothing to remove at {scope} scope.")


def _chosen(names: list[str]) -> list[Harness]:
    named = [registry.get(name) for name in dict.fromkeys(names) if name != options.ALL]
    return registry.every() if options.ALL in names else named

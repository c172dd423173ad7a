from ompbridge.cli import options, output
from ompbridge.cli.options import DryRun, Harnesses, InScope, Scope
from ompbridge.install.targets import Target
from ompbridge.local.config import HARNESSES
from ompbridge.local.installers import installer


def uninstall(scope: InScope = Scope.USER, harness: Harnesses = None, dry_run: DryRun = False) -> None:
    """Remove what install wrote. Approvals, config and journal stay."""
    project = options.project_at()
    names = [options.harness_name(name) for name in harness or ["omp"] if name != "all"]
    targets = [Target(installer(name), scope, project) for name in (HARNESSES if "all" in (harness or ()) else names)]
    present = [target for target in targets if target.uninstall(dry_run=True)]
    for target in present:
        target.uninstall(dry_run)
        output.say(f"{'Would remove' if dry_run else 'Removed'} from {target.spec.title}: {target.shown}")
    if not present:
        output.say(f"Nothing to remove at {scope} scope.")

from collections import Counter
from typing import Annotated

import typer

from ompbridge.cli import harness_approval, options, output
from ompbridge.cli.harness_approval import Approve
from ompbridge.cli.options import DryRun, HarnessNames, InScope, InstallScope
from ompbridge.cli.render import component_coverage
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import Presence
from ompbridge.local import places, versions
from ompbridge.local.errors import UserError
from ompbridge.local.harness_tables import harness_names
from ompbridge.local.project import Project
from ompbridge.local.text import count
from ompbridge.plugins import status
from ompbridge.sync import bridge_target, plugin_bridges
from ompbridge.sync.bridge_target import BridgeTarget
from ompbridge.trust import approvals, setup
from ompbridge.trust.approvals import Approvals
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.states import State
from ompbridge.trust.summary import describe


def install(
    names: options.NotForPlugins = None,
    scope: InScope = InstallScope.USER,
    harness: HarnessNames = None,
    trust: Annotated[bool, typer.Option("--trust", help="Approve this project's hooks without asking.")] = False,
    approve: Approve = False,
    dry_run: DryRun = False,
) -> None:
    """Install the bridge into a harness."""
    options.refuse_plugins(names, "install", "add")
    project = options.project_at()
    if trust and scope is not InstallScope.PROJECT:
        raise UserError("--trust approves a project's hooks. Add --scope project, or run: ompbridge trust")
    harnesses = _chosen(harness or [registry.DEFAULT], project, Scope(scope))
    targets = [BridgeTarget(each, Scope(scope), project) for each in harnesses]
    changing = [target for target in targets if target.changes()]  # refuses before anything is written
    for target in targets:
        _install(target, target in changing, dry_run)
    for other in bridge_target.installed(project):
        if other not in targets and other.presence() is Presence.OUTDATED and other.harness.spec.outdated:
            cause = f"{other.shown_as_installed} is from an earlier ompbridge: {other.harness.spec.outdated}"
            output.warn(f"{cause}. Run: {other.install_command}")
    if not dry_run:
        harness_approval.offer(targets, approve)
    if scope is InstallScope.PROJECT:
        _offer_approval(setup.load(project, harnesses[0]).approvals, trust, dry_run)
    obstructed = [] if dry_run else harness_approval.tell_of_obstacles(project, harnesses)
    ready = [each for each in harnesses if each not in obstructed and each.spec.events]
    here = setup.load(project, (ready or harnesses)[0])
    output.warn_of_each(status.warnings(here))
    if ready:
        _show_hooks(here, f"in {', '.join(each.title for each in ready)}" if ready != harnesses else "here")
    component_coverage.show_coverage(project, harnesses)
    if dry_run:
        harness_approval.tell_of_caveats(project, harnesses)
    output.say(f"Next: {_next_step(here, harnesses, dry_run)}")


def _chosen(names: list[str], project: Project, scope: Scope) -> list[Harness]:
    harnesses = [registry.get(name) for name in names if name != options.ALL]
    found = [each for each in registry.bridged() if each.program(project)] if options.ALL in names else []
    for harness in found:
        lacking = harness.lacks_scope(scope, project) if found[1:] else ""
        if lacking:
            output.warn(f"{lacking}, so it was left out. Run: ompbridge install --harness {harness.name}")
        else:
            harnesses.append(harness)
    if not harnesses:
        raise UserError(f"none of {', '.join(harness_names())} is on PATH. Install one, or name it with --harness.")
    return list(dict.fromkeys(harnesses))


def _install(target: BridgeTarget, changes: bool, dry_run: bool) -> None:
    spec = target.harness.spec
    replaces = changes and target.presence() is not Presence.ABSENT
    if not changes:
        done = "Already installed"
    elif dry_run:
        done = "Would install"
    else:
        target.apply()
        done = "Installed"
    if not dry_run and target.scope is Scope.USER:
        plugin_bridges.keep(target.harness)
    output.say(f"{done} for {spec.title}: {target.shown}")
    if target.scope is Scope.PROJECT and spec.project.note:
        output.wrapped(spec.project.note, 2)
    if replaces and spec.approval_again:
        output.wrapped(spec.approval_again, 2)
    warn_of_target(target)


def warn_of_target(target: BridgeTarget) -> None:
    if target.is_bridge:
        _warn_of_program(target.harness, target.project)
        _warn_of_place(target)


def _warn_of_program(harness: Harness, project: Project) -> None:
    program = harness.program(project)
    if program is None:
        output.warn(f"{harness.name} is not on PATH. The bridge starts working once it is installed.")
        return
    version = versions.version_of(program) if harness.spec.tested else None
    if harness.spec.tested and not versions.is_tested(harness.spec.tested, version):
        check = " Check it with: ompbridge doctor --live" if harness.live_driver() else ""
        output.warn(versions.untested(harness.spec, version) + check)


def _warn_of_place(target: BridgeTarget) -> None:
    hiding = target.hidden_by()
    if hiding:
        output.warn(f"{hiding} hides the loader from {target.harness.title}. Add the line: !ompbridge*.ts")
    if target.scope is Scope.PROJECT and not target.project.find_program("ompbridge"):
        output.warn("ompbridge is not on PATH, where a project's loader looks for it. Add its folder to PATH.")


def _offer_approval(here: Approvals, trust: bool, dry_run: bool) -> None:
    pending = here.pending()
    if not pending:
        return
    output.say("", "This project supplies:", *describe(here, pending), "")
    if dry_run or not (trust or (output.can_ask() and output.confirm("Approve these?"))):
        return
    approvals.approve(here, pending)
    output.say("Approved.")


def _show_hooks(here: EffectiveConfig, where: str) -> None:
    if here.active_rules():
        output.say(f"{count(len(here.active_rules()), 'permission rule')} will be enforced {where}.")
    states = Counter(here.states.of(hook).state for hook in here.found.all_hooks())
    if not states:
        output.say(f"No hooks found yet. They go in {places.shorten(places.claude_dir())}/settings.json.")
        return
    running = f"{count(states.pop(State.ACTIVE, 0), 'hook')} will run {where}"
    others = ", ".join(f"{number} {state}" for state, number in states.items())
    output.say(f"{running} ({others})." if others else f"{running}.")


def _next_step(here: EffectiveConfig, harnesses: list[Harness], dry_run: bool) -> str:
    if dry_run:
        return "run this again without --dry-run."
    if here.approvals.pending():
        return "review this project's hooks with: ompbridge trust"
    names = " or ".join(harness.spec.process_names[0] for harness in harnesses)
    return f"start {names} (restart it if it is open). To check: ompbridge doctor"

import os
from typing import Annotated

import typer

from ompbridge.cli import ask_consent, execution, harness_approval, options, output
from ompbridge.cli.execution import ConfirmOptions
from ompbridge.cli.harness_approval import Approve
from ompbridge.cli.options import DryRun, InstallScope, PluginHarnesses, Yes
from ompbridge.cli.progress import plugin_session
from ompbridge.cli.render import component_coverage, outcome
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.local import places
from ompbridge.local.errors import UserError
from ompbridge.local.text import count
from ompbridge.plugins import check as checking
from ompbridge.plugins import requests, worktrees
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.sync import plugin_bridges, reconciler
from ompbridge.sync.bridge_target import BridgeTarget
from ompbridge.sync.plan import ConsentPlan, Plan
from ompbridge.sync.plugin_changes import PlanOptions

_PERSONAL = "Also carry your own skills, commands, agents, MCP servers and instructions, or stop that."


def sync(
    scope: Annotated[InstallScope | None, typer.Option("--scope", help="Default: yours, then this project's.")] = None,
    harness: PluginHarnesses = None,
    check: Annotated[
        bool, typer.Option("--check", help="Only check ompbridge.toml, lock and content. For CI.")
    ] = False,
    personal: Annotated[bool | None, typer.Option("--personal/--no-personal", help=_PERSONAL)] = None,
    yes: Yes = False,
    allow_high: options.AllowHigh = False,
    diff: options.Diff = False,
    approve: Approve = False,
    dry_run: DryRun = False,
) -> None:
    """Bring every harness to the plugins that the lock names, and to those that Claude Code installed."""
    project = options.project_at()
    named = options.plugin_harnesses(harness)
    choices = PlanOptions(named, only_named=bool(named) and options.ALL not in (harness or ()))
    chosen = [options.place_of(scope, project)] if scope else PluginScope.each_in(project)
    if check and personal is not None:
        raise UserError("--check changes nothing, so it cannot go with --personal. Leave one out.")
    with plugin_session(project, writes=not (check or dry_run)) as session:
        in_use = list(filter(_is_in_use, chosen))
        if check:
            _check(session, in_use)
        manner = ConfirmOptions(
            yes, dry_run, approves_in_harness=approve, allows_high=allow_high, shows_whole_diff=diff
        )
        plans = []
        for place in in_use:
            plans.append(
                _sync(session, place, choices, manner._replace(needs_confirmation=place.scope is Scope.PROJECT))
            )
        agreed = ask_consent.agree(project, [place.scope for place in chosen], personal, manner)
        lacking = plugin_bridges.lacking(choices.available(project), project) if agreed.is_any else []
        if dry_run:
            outcome.show_preview(project, plans, ConsentPlan(agreed.consent, lacking))
        else:
            choices = choices._replace(left_out=execution.not_to_connect(session, lacking, choices, manner))
            lacking = [target for target in lacking if target.harness.name not in choices.left_out]
            _apply(session, ConsentPlan(agreed.consent, lacking), choices, approve, is_news=agreed.is_changed)
        if not (in_use or agreed.is_any or agreed.is_changed):
            output.say("There are no plugins to sync. Add one with: ompbridge add")


def _apply(session: PluginSession, planned: ConsentPlan, choices: PlanOptions, approve: bool, is_news: bool) -> None:
    project = session.project
    names = choices.available(project)
    changed, notices = reconciler.apply_consent(session, planned)
    output.warn_of_each(notices)
    lacking = [target for target in planned.install if target.harness.title not in session.unwritten]
    for installed in outcome.installs(lacking):
        output.wrapped(f"Installed {installed}")
    harnesses = [each for each in registry.every(names) if each.name in names]
    harness_approval.offer(
        [BridgeTarget(each, Scope.USER, project) for each in harnesses] if approve else lacking, approve
    )
    harness_approval.tell_of_obstacles(project, [target.harness for target in lacking])
    if changed:
        output.say(f"Updated the files of {', '.join(each.title for each in changed)}.")
    if is_news or changed or lacking:
        component_coverage.show_coverage(project, harnesses)
        output.say("Restart any harness that is open.")
    else:
        component_coverage.show_coverage(project, harnesses, only_partial=True)


def _is_in_use(place: PluginScope) -> bool:
    return any(map(os.path.lexists, (place.manifest_file, place.lock_file, place.record_file)))


def _sync(session: PluginSession, place: PluginScope, choices: PlanOptions, manner: ConfirmOptions) -> Plan:
    resolution = requests.sync(session, place)
    planned = execution.reviewed_and_applied(session, resolution, choices, manner)
    edited = checking.edited_folders(session, place, resolution.after.lock)
    output.warn_of_each([f"{cause} {fix}" for cause, fix in edited])
    if planned.does_nothing and not edited:
        output.say(f"In sync: {count(len(resolution.after.lock), 'plugin')} at {place.scope} scope.")
    kept = planned.record.active.keys() - resolution.after.lock.keys()
    for name, folders in sorted(worktrees.naming(session.project, place, kept).items()):
        cause = f"the lock in {', '.join(map(places.shorten, folders))} names it, and checkouts share their plugins"
        output.wrapped(f"Kept {name}, since {cause}. To take it from all: ompbridge remove {name}{place.option}")
    return planned


def _check(session: PluginSession, in_use: list[PluginScope]) -> None:
    failed = False
    for place in in_use:
        number, faults, warnings = checking.check(session, place)
        output.warn_of_each(warnings)
        output.say(
            *faults or [f"ompbridge.toml, lock and content agree: {count(number, 'plugin')} at {place.scope} scope."]
        )
        failed |= bool(faults)
    if not in_use:
        output.say("There are no plugins to check.")
    raise typer.Exit(int(failed))

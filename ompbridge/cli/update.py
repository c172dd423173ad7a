from collections.abc import Sequence
from typing import Annotated

import typer

from ompbridge.cli import execution, options, output
from ompbridge.cli.execution import ConfirmOptions
from ompbridge.cli.options import DryRun, InScope, InstallScope, Ref, Yes
from ompbridge.cli.progress import plugin_session
from ompbridge.local.errors import UserError
from ompbridge.local.text import count
from ompbridge.plugins import marketplace_registry, requests
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.sync.plugin_changes import PlanOptions


def update(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all of the scope.")] = None,
    scope: InScope = InstallScope.USER,
    ref: Ref = "",
    dry_run: DryRun = False,
    yes: Yes = False,
    allow_high: options.AllowHigh = False,
    diff: options.Diff = False,
) -> None:
    """Show what has changed in plugins upstream, and move to that once you approve."""
    project = options.project_at()
    place = options.place_of(scope, project)
    if ref and not names:
        raise UserError("--ref moves the plugins that you name. Name at least one.")
    with plugin_session(project, writes=not dry_run) as session:
        resolution = requests.update(session, place, names or [], ref)
        if not dry_run:
            _refresh_the_rest(session, place, everything=not names, told=resolution.failures)
        needs_confirmation = not installed_plugins.load(place).active.keys() >= resolution.before.lock.keys() & set(
            resolution.affected
        )
        manner = ConfirmOptions(yes, dry_run, needs_confirmation, allows_high=allow_high, shows_whole_diff=diff)
        output.warn_of_each(resolution.failures[:-1])
        try:
            is_changed = execution.execute(session, resolution, PlanOptions(sets_up=False), manner)
        except typer.Exit:
            output.warn_of_each(resolution.failures[-1:])
            raise
        if not is_changed and (resolution.affected or not resolution.failures):
            _say_unchanged(session, place, len(resolution.affected))
    if resolution.failures:
        raise UserError(f"{resolution.failures[-1]} It keeps its version.")


def _refresh_the_rest(session: PluginSession, place: PluginScope, everything: bool, told: Sequence[str]) -> None:
    """Also the catalogues from which nothing is added yet, so that `search` is current."""
    own = [each for each in marketplace_registry.every(place).values() if everything and each.known_to == place.scope]
    faults = filter(None, session.fetcher.each(session.marketplaces.try_refresh, own))
    output.warn_of_each(
        [fault for fault in faults if not any(each.endswith(fault.partition(": ")[2]) for each in told)]
    )


def _say_unchanged(session: PluginSession, place: PluginScope, number: int) -> None:
    output.say(f"Up to date: {count(number, 'plugin')}." if number else f"There is no plugin at {place.scope} scope.")
    for other in PluginScope.each_in(session.project):
        if other != place and other.identity and installed_plugins.load(other).active:
            output.say(f"For this project's plugins: ompbridge update{other.option}")

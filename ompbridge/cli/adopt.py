"""The command `import`, whose name no module can have."""

import os

from ompbridge.cli import execution, options, output
from ompbridge.cli.execution import ConfirmOptions
from ompbridge.cli.harness_approval import Approve
from ompbridge.cli.options import DryRun, InScope, InstallScope, Yes
from ompbridge.cli.progress import plugin_session
from ompbridge.local import places
from ompbridge.local.text import some
from ompbridge.plugins import requests
from ompbridge.plugins.imports import request
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.state import installed_plugins, originals_record
from ompbridge.state.installed_plugins import CLAUDE, PluginScope
from ompbridge.state.originals_record import Original
from ompbridge.sync import imported
from ompbridge.sync.plugin_changes import PlanOptions


def adopt(
    scope: InScope = InstallScope.USER,
    dry_run: DryRun = False,
    yes: Yes = False,
    allow_high: options.AllowHigh = False,
    approve: Approve = False,
) -> None:
    """Take over the plugins that Claude Code installed, and the skills that npx skills did."""
    project = options.project_at()
    place = options.place_of(scope, project)
    with plugin_session(project, writes=not dry_run) as session:
        found = request.make(session, place)
        output.warn_of_each([f"{each.what} is left alone: {each.why}." for each in found.untraced])
        recorded = originals_record.load(place)
        if found.originals:
            manner = ConfirmOptions(
                yes,
                dry_run,
                needs_confirmation=True,
                approves_in_harness=approve,
                allows_high=allow_high,
                before_asking=lambda: _announce(found.originals),
                after_yes=lambda: originals_record.save(place, recorded | found.originals),
                after_applying=lambda: _set_aside(place),
            )
            # Claude Code loses its own copy, so it gets this one even where it is not on PATH.
            in_claude = any(each.claude_id or ".claude/" in " ".join(each.paths) for each in found.originals.values())
            execution.execute(session, found.resolution, PlanOptions((CLAUDE,) if in_claude else ()), manner)
        elif dry_run or not _finish(session, place):
            output.say(f"There is nothing {'else ' * bool(found.untraced)}to import at {place.scope} scope.")


def _announce(originals: dict[str, Original]) -> None:
    for name, original in originals.items():
        moved = f"{some(list(map(places.shorten, original.paths)), 6)} will be moved aside"
        output.wrapped(
            f"{name} takes the place of {original.shown}: {moved if original.paths else 'that will be switched off'}."
        )


def _due(place: PluginScope) -> dict[str, Original]:
    active = installed_plugins.load(place).active
    recorded = originals_record.load(place)
    return {name: each for name, each in recorded.items() if name in active and imported.is_in_place(place, each)}


def _set_aside(place: PluginScope) -> None:
    for name, original in _due(place).items():
        imported.set_aside(place, original)
        done = "Moved aside" if original.paths else "Switched off"
        output.wrapped(f"{done} {original.shown}. To go back: ompbridge remove {name} --restore{place.option}")


def _finish(session: PluginSession, place: PluginScope) -> bool:
    """What a killed run has left undone. Returns whether there was any."""
    before = requests.enter(session, place)
    names = list(originals_record.load(place).keys() & before.manifest.plugins.keys())
    if not (_due(place) or (names and os.path.exists(place.unfinished_file))):
        return False
    resolution = requests.resolved(session, place, before, before.manifest, names, ())
    execution.execute(session, resolution, PlanOptions(), ConfirmOptions(after_applying=lambda: _set_aside(place)))
    return True

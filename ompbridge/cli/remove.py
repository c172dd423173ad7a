import os
from typing import Annotated

import typer

from ompbridge.cli import execution, options, output
from ompbridge.cli.execution import ConfirmOptions
from ompbridge.cli.options import DryRun, InScope, InstallScope
from ompbridge.cli.progress import plugin_session
from ompbridge.local import files, places
from ompbridge.local.text import brief
from ompbridge.plugins import data_folders, requests
from ompbridge.state import originals_record
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.state.originals_record import Original
from ompbridge.sync import imported
from ompbridge.sync.plugin_changes import PlanOptions


def remove(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="As `ompbridge list` shows them.")],
    scope: InScope = InstallScope.USER,
    restore: Annotated[bool, typer.Option("--restore", help="Bring back what `import` took it over from.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Take plugins out of every harness. Their data folders stay."""
    project = options.project_at()
    place = options.place_of(scope, project)
    with plugin_session(project, writes=not dry_run) as session:
        originals = originals_record.load(place)
        # The plugin may be gone already, where restoring was declined at first.
        requested = requests.read(place).manifest.plugins
        only_restored = [name for name in names if restore and name in originals and name not in requested]
        resolution = requests.remove(session, place, [name for name in names if name not in only_restored])
        execution.execute(session, resolution, PlanOptions(sets_up=False), ConfirmOptions(dry_run=dry_run))
        for name in sorted(originals.keys() & {*resolution.forgotten, *only_restored}):
            _offer_original(place, name, originals[name], restore, dry_run)
    for name in sorted(resolution.forgotten):
        data = data_folders.folder_of(place, name)
        if os.path.isdir(data) and files.names_in(data):
            output.say(f"{'Would keep' if dry_run else 'Kept'} the data of {name}: {places.shorten(data)}")


def _offer_original(place: PluginScope, name: str, original: Original, restore: bool, dry_run: bool) -> None:
    """A project's plan has switched Claude Code's copy on again by itself."""
    restore |= bool(original.claude_id and place.identity)
    if dry_run:
        output.say(f"Would {'restore' if restore else 'offer to restore'} {original.shown}.")
    elif restore or (output.can_ask() and output.confirm(f"Restore {brief(original.shown)}, which it replaced?")):
        imported.restore(place, name, original)
        output.say(f"Restored {original.shown}.")
    else:
        output.wrapped(
            f"It had replaced {original.shown}. To restore that: ompbridge remove {name} --restore{place.option}"
        )

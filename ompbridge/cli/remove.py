import os
from typing import Annotated

import typer

from ompbridge.cli import execution, options, output
from ompbridge.cli.execution import ConfirmOptions
from ompbridge.cli.options import DryRun, InScope, InstallScope
from ompbridge.cli.progress import plugin_session
from ompbridge.local import files, places
from ompbridge.plugins import data_folders, requests
from ompbridge.sync.plugin_changes import PlanOptions


def remove(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="As `ompbridge list` shows them.")],
    scope: InScope = InstallScope.USER,
    dry_run: DryRun = False,
) -> None:
    """Take plugins out of every harness. Their data folders stay."""
    project = options.project_at()
    place = options.place_of(scope, project)
    with plugin_session(project, writes=not dry_run) as session:
        resolution = requests.remove(session, place, names)
        execution.execute(session, resolution, PlanOptions(sets_up=False), ConfirmOptions(dry_run=dry_run))
    for name in sorted(resolution.forgotten):
        data = data_folders.folder_of(place, name)
        if os.path.isdir(data) and files.names_in(data):
            output.say(f"{'Would keep' if dry_run else 'Kept'} the data of {name}: {places.shorten(data)}")

from typing import Annotated

import typer

from ompbridge.cli import execution, options, output
from ompbridge.cli.execution import ConfirmOptions
from ompbridge.cli.harness_approval import Approve
from ompbridge.cli.options import DryRun, InScope, InstallScope, PluginHarnesses, Ref, Yes
from ompbridge.cli.progress import plugin_session
from ompbridge.local.errors import UserError
from ompbridge.plugins import requests
from ompbridge.plugins.requests import AddOptions
from ompbridge.sync.plugin_changes import PlanOptions

_WHAT = "A plugin of a marketplace; or a folder, a git URL or owner/repo."


def add(
    plugins: Annotated[list[str], typer.Argument(metavar="NAME[@MARKETPLACE]|SOURCE...", help=_WHAT)],
    scope: InScope = InstallScope.USER,
    harness: PluginHarnesses = None,
    ref: Ref = "",
    option: Annotated[list[str] | None, typer.Option("--option", metavar="KEY=VALUE", help="Repeatable.")] = None,
    link: Annotated[bool, typer.Option("--link", help="Use your folder in place, unlocked.")] = False,
    yes: Yes = False,
    allow_high: options.AllowHigh = False,
    diff: options.Diff = False,
    approve: Approve = False,
    dry_run: DryRun = False,
) -> None:
    """Fetch plugins, show what they would execute, and activate them once you approve."""
    project = options.project_at()
    place = options.place_of(scope, project)
    if link and scope is not InstallScope.USER:
        raise UserError("--link is for user scope only, since a project's lock must mean the same to everyone.")
    named = options.plugin_harnesses(harness)
    wanted = AddOptions(ref, None if not harness or options.ALL in harness else named, link)
    choices = PlanOptions(named, options={"": _given(option or [])})
    with plugin_session(project, writes=not dry_run) as session:
        resolution = requests.add(session, place, plugins, wanted)
        manner = ConfirmOptions(
            yes,
            dry_run,
            insists_on_options=True,
            approves_in_harness=approve,
            allows_high=allow_high,
            shows_whole_diff=diff,
        )
        if not execution.execute(session, resolution, choices, manner):
            output.say(f"Already added. To look for a newer version: ompbridge update{place.option}")


def _given(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise UserError("an --option has no value. Write it as KEY=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)

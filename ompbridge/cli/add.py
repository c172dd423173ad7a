import os
import sys
from typing import Annotated

import typer

from ompbridge.cli import execution, marketplace, options, output, picker
from ompbridge.cli.execution import ConfirmOptions
from ompbridge.cli.harness_approval import Approve
from ompbridge.cli.options import DryRun, InScope, InstallScope, PluginHarnesses, Ref, Yes
from ompbridge.cli.progress import plugin_session
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.text import brief
from ompbridge.plugins import manifest, marketplace_registry, official, requests, single_server, sources
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.manifest import Requirement
from ompbridge.plugins.wishes import AddOptions, SeveralPlugins, Wish
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.sync.plugin_changes import PlanOptions

_WHAT = "A plugin of a marketplace; or a folder, a file, a git URL or owner/repo. With --mcp, a URL or -- COMMAND."
_ONLY = "Only this plugin, skill, command, agent or server of the source. Repeatable."
Only = Annotated[list[str] | None, typer.Option("--only", "--skill", metavar="NAME", help=_ONLY)]
Name = Annotated[str, typer.Option("--name", metavar="NAME", help="What to call it.", show_default=False)]
Server = Annotated[str, typer.Option("--mcp", metavar="NAME", help="Add one MCP server.", show_default=False)]
Headers = Annotated[list[str] | None, typer.Option("--header", metavar="'NAME: VALUE'", help="For --mcp. Repeatable.")]


def add(
    plugins: Annotated[list[str], typer.Argument(metavar="NAME[@MARKETPLACE]|SOURCE...", help=_WHAT)],
    only: Only = None,
    name: Name = "",
    server: Server = "",
    header: Headers = None,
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
    """Fetch plugins, skills or a server, review them, and activate them once you approve."""
    project = options.project_at()
    place = options.place_of(scope, project)
    named = options.plugin_harnesses(harness)
    pick = picker.pick if output.can_ask() and output.is_a_terminal() else None
    harnesses = None if not harness or options.ALL in harness else named
    wanted = AddOptions(ref, harnesses, link, tuple(only or ()), name, pick, None if yes else pick)
    _refuse_mixtures(plugins, wanted, server, header, scope)
    given = _given(option or [])
    if not (server or dry_run):
        _offer_marketplaces(project, place, plugins)
    with plugin_session(project, writes=not dry_run) as session:
        try:
            if server:
                with error_context(brief(server)):
                    source, secrets = single_server.typed(plugins, header or ())
                    wish = Wish(sources.checked_name(server), Requirement(source=source, harnesses=harnesses), source)
                given = secrets | given
                resolution = requests.add_wished(session, place, [wish])
            else:
                resolution = requests.add(session, place, plugins, wanted)
        except SeveralPlugins as several:
            output.table(
                ["plugin", "description"], [[each.name, brief(each.description, 300)] for each in several.offered]
            )
            sys.stdout.flush()  # so that the command stands last, in a pipe too
            raise
        manner = ConfirmOptions(
            yes,
            dry_run,
            insists_on_options=True,
            approves_in_harness=approve,
            allows_high=allow_high,
            shows_whole_diff=diff,
        )
        if not execution.execute(session, resolution, PlanOptions(named, options={"": given}), manner):
            output.say(f"Already added. To look for a newer version: ompbridge update{place.option}")


def _refuse_mixtures(
    words: list[str], wanted: AddOptions, server: str, headers: list[str] | None, scope: InstallScope
) -> None:
    if wanted.link and scope is not InstallScope.USER:
        raise UserError("--link is for user scope only, since a project's lock must mean the same to everyone.")
    if server and (wanted.only or wanted.name or wanted.ref or wanted.link):
        raise UserError("--mcp adds one server under its name. Leave out --only, --name, --ref and --link.")
    if headers and not server:
        raise UserError("--header belongs to a server. Add --mcp NAME.")
    if wanted.name and words[1:]:
        raise UserError("--name names one plugin. Add one source at a time.")


def _offer_marketplaces(project: Project, place: PluginScope, words: list[str]) -> None:
    """For a name that no marketplace of the user's could have."""
    names = [word for word in words if sources.is_name(word) and not os.path.exists(word)]
    known = marketplace_registry.every(place) if names and output.can_ask() else None
    if known is None:
        return
    lacking = {name: source for name, source in official.BY_NAME.items() if name not in known}
    wanted = {name: source for name, source in lacking.items() if any(word.endswith(f"@{name}") for word in names)}
    is_new = any("@" not in word and word not in manifest.load(place).plugins for word in names)
    wanted |= official.MARKETPLACES if is_new and not known else {}
    if wanted:
        marketplace.offer_official(project, wanted)


def _given(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise UserError("an --option has no value. Write it as KEY=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)

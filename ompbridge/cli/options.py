"""Arguments that several commands share."""

import os
import shlex
from enum import StrEnum
from typing import Annotated

import typer

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.registry import DEFAULT, unknown
from ompbridge.local.errors import UserError
from ompbridge.local.harness_tables import all_names, harness_names
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_credentials
from ompbridge.state.installed_plugins import CLAUDE, PluginScope

ALL = "all"


class InstallScope(StrEnum):
    USER = Scope.USER
    PROJECT = Scope.PROJECT


def _complete(incomplete: str) -> list[str]:
    return [name for name in all_names() if name.startswith(incomplete)]


_NAMES = ", ".join(harness_names())
_OTHERS = "one that gets components only"
_SEVERAL = f"{_NAMES}, {_OTHERS}, or {ALL}. Repeatable. Default: {DEFAULT}."

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Everything = Annotated[bool, typer.Option("--all", help="Print everything, though it is more than a screen.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
InScope = Annotated[InstallScope, typer.Option("--scope", help="For every project, or for this folder.")]
HarnessName = Annotated[str, typer.Option("--harness", metavar="NAME", help=f"{_NAMES}.", autocompletion=_complete)]
HarnessNames = Annotated[
    list[str] | None, typer.Option("--harness", metavar="NAME", help=_SEVERAL, autocompletion=_complete)
]
_FOR_PLUGINS = f"{_NAMES}, {CLAUDE}, {_OTHERS}, or {ALL}. Repeatable. Default: all that are on PATH."
PluginHarnesses = Annotated[
    list[str] | None, typer.Option("--harness", metavar="NAME", help=_FOR_PLUGINS, autocompletion=_complete)
]
Ref = Annotated[str, typer.Option("--ref", metavar="REF", help="A branch, tag or commit.", show_default=False)]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Approve what is shown, without asking.")]
AllowHigh = Annotated[bool, typer.Option("--allow-high", help="With --yes, approve a new high finding too.")]
Diff = Annotated[bool, typer.Option("--diff", help="Show the whole review, with every changed line.")]
NotForPlugins = Annotated[list[str] | None, typer.Argument(hidden=True)]
Folder = Annotated[str, typer.Argument(metavar="[PATH]", help="The project's folder. Default: this one.")]
Since = Annotated[str | None, typer.Option("--since", metavar="WHEN", help="An age such as 7d or 12h, or a date.")]


def project_at(path: str = ".") -> Project:
    try:
        os.getcwd()
    except OSError:
        if not os.path.isabs(path):
            raise UserError("the current folder no longer exists. Change to one that does.") from None
    if not os.path.isdir(path):
        raise UserError(f"{path} is not a folder. Name the folder of a project.")
    return Project.at(path)


def refuse_plugins(names: list[str] | None, called: str, meant: str) -> None:
    """Other managers have these words for plugins."""
    if names and set(names) <= {*all_names(), ALL}:
        flags = " ".join(f"--harness {name}" for name in names)
        raise UserError(f"{called} takes a harness as an option. Run: ompbridge {called} {flags}")
    if names:
        command = without_credentials(f"ompbridge {meant} {shlex.join(names)}")
        raise UserError(f"{called} is for the bridge, and takes no name. For a plugin, run: {command}")


def place_of(scope: InstallScope, project: Project) -> PluginScope:
    if scope is InstallScope.PROJECT and project.personal:
        raise UserError("your home folder is no project. Change to one, or use --scope user.")
    return PluginScope.of(Scope(scope), project)


def plugin_harnesses(given: list[str] | None) -> tuple[str, ...]:
    """Those that the user has named, beside `all`."""
    known = (*all_names(), CLAUDE)
    for name in given or ():
        if name not in (*known, ALL):
            raise unknown(name, known)
    return tuple(name for name in known if name in (given or ()))

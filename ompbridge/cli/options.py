"""Arguments that several commands share."""

import os
from enum import StrEnum
from typing import Annotated

import typer

from ompbridge.local.config import HARNESSES
from ompbridge.local.errors import Refusal
from ompbridge.local.project import Project


class Scope(StrEnum):
    USER = "user"
    PROJECT = "project"


def _complete(incomplete: str) -> list[str]:
    return [name for name in HARNESSES if name.startswith(incomplete)]


_NAMES = ", ".join(HARNESSES)
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would change, and change nothing.")]
InScope = Annotated[Scope, typer.Option("--scope", help="For every project, or for this folder.")]
Harness = Annotated[str, typer.Option("--harness", metavar="NAME", help=f"{_NAMES}.", autocompletion=_complete)]
Harnesses = Annotated[
    list[str] | None,
    typer.Option(
        "--harness", metavar="NAME", help=f"{_NAMES} or all. Repeatable. Default: omp.", autocompletion=_complete
    ),
]
Folder = Annotated[str, typer.Argument(metavar="[PATH]", help="The project's folder.")]


def harness_name(name: str) -> str:
    if name not in HARNESSES:
        raise Refusal(f'"{name}" is not a harness. Choose from: {_NAMES}.')
    return name


def project_at(path: str = ".") -> Project:
    try:
        os.getcwd()
    except OSError:
        if not os.path.isabs(path):
            raise Refusal("the current folder no longer exists. Change to one that does.") from None
    if not os.path.isdir(path):
        raise Refusal(f"{path} is not a folder. Name the folder of a project.")
    return Project.at(path)

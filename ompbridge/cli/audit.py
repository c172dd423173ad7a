import json
import os
import sys
from collections.abc import Iterable
from enum import StrEnum
from typing import Annotated

import typer

from ompbridge.audit import recursion
from ompbridge.audit.model import Report, Severity
from ompbridge.cli import options, output
from ompbridge.cli.render import report
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_credentials


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    SARIF = "sarif"


class Threshold(StrEnum):
    REVIEW = "review"
    HIGH = "high"


Targets = Annotated[
    list[str] | None,
    typer.Argument(metavar="[PATH|URL]...", help="Folders, git URLs or owner/repo. Default: this folder."),
]
Since = Annotated[
    str, typer.Option("--since", metavar="REF", help="Only what was added or changed since this.", show_default=False)
]


def audit(
    paths: Targets = None,
    recursive: Annotated[
        bool, typer.Option("--recursive", "-r", help="Find the projects under these folders.")
    ] = False,
    format: Annotated[Format, typer.Option("--format", help="How to print the findings.")] = Format.TEXT,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format json.")] = False,
    fail_on: Annotated[Threshold, typer.Option("--fail-on", help="Exit 1 from this severity up.")] = Threshold.REVIEW,
    everything: Annotated[bool, typer.Option("--all", help="List every finding in full, approved ones too.")] = False,
    installed: Annotated[bool, typer.Option("--installed", help="Audit your own hooks and plugins instead.")] = False,
    ref: options.Ref = "",
    since: Since = "",
) -> None:
    """Show what a repository, a plugin or a marketplace would execute or tell a model, without running any of it."""
    if installed and (paths or recursive or ref or since):
        raise UserError(
            "--installed audits what you already have. Leave out the folders, --recursive, --ref and --since."
        )
    if as_json and format is Format.SARIF:
        raise UserError("--json and --format sarif ask for two formats. Leave one out.")
    format = Format.JSON if as_json else format
    targets = paths or ["."]
    if installed:
        from ompbridge.audit.installed import scan_installed

        reports = scan_installed(options.project_at())
    elif ref or since or not all(map(os.path.isdir, targets)):
        reports = _scan_with_git(targets, recursive, ref, since)
    else:
        reports = _scan_folders(targets, recursive)
    if format is not Format.TEXT:
        _print_data(reports, format)
    elif installed:
        report.show_installed(reports, everything)
    elif recursive:
        report.show_table(reports, everything)
    else:
        _show_each(reports, everything)
    failed = any(each.fails(Severity(fail_on)) for each in reports)
    raise typer.Exit(int(failed))


def _scan_folders(paths: list[str], recursive: bool) -> list[Report]:
    projects = [options.project_at(path) for path in paths]
    if recursive:
        projects = _projects_under(projects) or projects
    projects = list(dict.fromkeys(projects))
    with recursion.scans_of(projects) as reports:
        return list(_with_progress(reports, len(projects)))


def _scan_with_git(targets: list[str], recursive: bool, ref: str, since: str) -> list[Report]:
    from ompbridge.audit import revisions
    from ompbridge.cli.progress import temporary_fetcher
    from ompbridge.plugins.fetch.checkouts import git_source

    folders = list(filter(os.path.isdir, targets))
    if ref and folders:
        raise UserError(
            f"{folders[0]} is a folder, which is audited as it is. For --ref, name a git URL such as file://."
        )
    remotes = []
    for target in dict.fromkeys(each for each in targets if each not in folders):
        source = git_source(target, ref)
        if source is None:
            raise UserError(
                f"{without_credentials(target)} is not a folder, a git URL or owner/repo. Name one of those."
            )
        remotes.append(source)
    reports = _scan_folders(folders, recursive)
    with temporary_fetcher(options.project_at(folders[0] if folders else ".")) as fetcher:
        if since:
            reports = [revisions.added_since(each, since, fetcher) for each in reports]
        return reports + [revisions.scan_remote(source, fetcher, since) for source in remotes]


def _projects_under(tops: list[Project]) -> list[Project]:
    found: list[Project] = []
    for top in tops:
        found += map(Project.at, recursion.projects_under(top.path))
    return [project for project in found if not project.personal]


def _show_each(reports: list[Report], everything: bool) -> None:
    for number, each in enumerate(reports):
        if number:
            output.say()
        report.show(each, everything)


def _print_data(reports: list[Report], format: Format) -> None:
    from ompbridge.audit.output import json_report, sarif

    if format is Format.JSON:
        output.emit(json_report.as_json(reports))
    else:
        print(json.dumps(sarif.as_sarif(reports), indent=2))


def _with_progress(reports: Iterable[Report], total: int) -> Iterable[Report]:
    if total < 2 or not sys.stderr.isatty():
        return reports
    from rich.console import Console
    from rich.progress import track

    return track(reports, "Auditing", total, console=Console(stderr=True), transient=True)

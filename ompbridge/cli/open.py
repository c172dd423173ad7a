import os
import sys
from contextlib import redirect_stdout
from typing import Annotated

import typer

from ompbridge.audit.model import Severity
from ompbridge.audit.scan import scan
from ompbridge.cli import options, output, report
from ompbridge.cli.trust import show_pending
from ompbridge.install import forced
from ompbridge.install.obstacles import find_program
from ompbridge.local.errors import Refusal
from ompbridge.local.installers import installer
from ompbridge.local.places import shorten
from ompbridge.local.project import Project
from ompbridge.trust.roster import Roster


def open_harness(
    arguments: Annotated[
        list[str] | None, typer.Argument(metavar="[-- ARGS]...", help="Passed to the harness.")
    ] = None,
    harness: options.Harness = "omp",
) -> None:
    """Audit this folder, ask if needed, then start the harness with the bridge forced on."""
    spec, here, given = installer(options.harness_name(harness)), options.project_at(), arguments or []
    program = find_program(harness, here)
    if program is None:
        raise Refusal(f"{harness} is not on PATH. Install it, or choose another with --harness.")
    projects = list(dict.fromkeys(options.project_at(folder) for folder in forced.folders(spec, here, given)))
    with redirect_stdout(sys.stderr):  # stdout belongs to the harness
        for project in projects:
            if not project.personal:
                _admit(project, harness)
    argv, env = forced.command(spec, projects[-1], program, given)
    sys.stderr.flush()
    os.execve(program, argv, env)


def _admit(project: Project, harness: str) -> None:
    audited = scan(project)
    if not audited.fails(Severity.REVIEW):
        return
    roster = Roster(project, harness)
    pending = show_pending(roster, audited)
    if not (output.can_ask() and output.confirm(f"Approve these and start {harness}?")):
        output.say(f"ompbridge: {shorten(project.path)} is not approved, so {harness} was not started.")
        output.say(f"Review it with: {report.command_for('trust', project)}")
        raise typer.Exit(1)
    roster.approve(pending, audited=True)

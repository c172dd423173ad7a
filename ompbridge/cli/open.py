import os
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Annotated

import typer

from ompbridge.audit import runners, surfaces
from ompbridge.audit.model import Finding, Severity
from ompbridge.audit.output.summary import TEXT, noun
from ompbridge.audit.scan import scan
from ompbridge.cli import options, output
from ompbridge.cli.render import report
from ompbridge.cli.trust import show_pending
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.local.errors import UserError
from ompbridge.local.places import shorten
from ompbridge.local.project import Project
from ompbridge.local.text import count
from ompbridge.trust import approvals, setup

Arguments = Annotated[list[str] | None, typer.Argument(metavar="[-- ARGS]...", help="Passed to the harness.")]


def open_harness(arguments: Arguments = None, harness: options.HarnessName = registry.DEFAULT) -> None:
    """Audit this folder, ask if needed, then start the harness with the bridge forced on."""
    chosen = registry.get(harness)
    here = options.project_at()
    given = arguments or []
    program = chosen.program(here)
    if program is None:
        raise UserError(f"{harness} is not on PATH. Install it, or choose another with --harness.")
    # The current folder always counts, since a harness on Bun runs its preload first.
    folders = [here.path, *chosen.start_folders(here, given)]
    projects = list(dict.fromkeys(map(options.project_at, folders)))
    with redirect_stdout(sys.stderr):  # stdout belongs to the harness
        for project in projects:
            if not project.personal:
                _admit(project, chosen)
    start = chosen.forced_start(projects[-1], given)
    output.warn_of_each(list(filter(None, [chosen.caveat()])))
    sys.stderr.flush()
    os.execve(program, [program, *start.argv], {**os.environ, **start.env})


def _runs_in(harness: Harness, finding: Finding) -> bool:
    """A harness also runs the bridge's hooks, and git."""
    if finding.surface in (*runners.OF_PLUGINS, surfaces.WISHED_PLUGIN.id):
        return False
    if noun(finding) == TEXT and finding.severity is not Severity.HIGH:
        return False
    programs = {*finding.harnesses, *finding.unloads}
    return not programs.isdisjoint({harness.name, "ompbridge", "git", *surfaces.ANY.harnesses})


def _admit(project: Project, harness: Harness) -> None:
    audited = scan(project)
    own = [finding for finding in audited.findings if _runs_in(harness, finding)]
    of_others = [finding for finding in audited.unapproved if finding not in own]
    for file in dict.fromkeys(finding.file for finding in of_others if finding.severity is Severity.HIGH):
        advice = report.command_for("audit", project)
        output.warn(f"{file} looks harmful. {harness.title} does not run it, but another program would. See: {advice}")
    gated = replace(audited, findings=own)
    if not gated.fails(Severity.REVIEW):
        return
    here = setup.load(project, harness)
    pending = show_pending(here, gated)
    if not (output.can_ask() and output.confirm(f"Approve these and start {harness.name}?")):
        items = f"{count(len(pending), 'item')} that it would run in {shorten(project.path)}"
        output.wrapped(
            f"ompbridge: {harness.name} was not started: {items} {'are' if pending[1:] else 'is'} not approved."
        )
        output.say(f"Review them with: {report.command_for('trust', project)}")
        raise typer.Exit(1)
    approvals.approve(here.approvals, pending, audited=not of_others)

from typing import Annotated

import typer

from ompbridge.audit.model import Report
from ompbridge.audit.scan import scan
from ompbridge.cli import options, output, report
from ompbridge.local.errors import Refusal
from ompbridge.local.places import shorten
from ompbridge.local.project import Project
from ompbridge.local.text import brief, count
from ompbridge.trust import store
from ompbridge.trust.items import Subject
from ompbridge.trust.roster import Roster
from ompbridge.trust.store import Mode
from ompbridge.trust.summary import describe


def trust(
    path: options.Folder = ".",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Approve without asking.")] = False,
    always: Annotated[bool, typer.Option("--always", help="Also approve whatever this folder holds later.")] = False,
    listing: Annotated[bool, typer.Option("--list", help="List the folders that have a record.")] = False,
) -> None:
    """Show what is new or changed in a project, then approve it."""
    if listing:
        _list()
        return
    project = options.project_at(path)
    if project.personal:
        output.say("Nothing to approve: the config in your home folder is your own.")
        return
    roster = Roster(project, "omp")
    pending = show_pending(roster, scan(project))
    for problem in roster.problems():
        if problem.error:
            output.warn(f"{problem.describe(project.path)} {problem.fix}")
    gone = roster.vanished_guards()
    for guard in gone:
        output.say(f"No longer there: the guard {brief(guard.command)}")
    if (pending or gone or always) and not yes:
        if not output.can_ask():
            raise Refusal(
                "nothing was approved, since there is no terminal to ask in. Add --yes to approve what is shown."
            )
        if not output.confirm("Approve this folder, and whatever it holds later?" if always else "Approve these?"):
            output.say("Nothing was approved.")
            raise typer.Exit(1)
    roster.approve(pending, always, audited=True)
    name = shorten(project.path)
    if always:
        output.say(f"Approved {name}, with any later change. To undo: {report.command_for('untrust', project)}")
    else:
        output.say(
            f"Approved {count(len(pending), 'item')} in {name}." if pending else f"Nothing new to approve in {name}."
        )


def show_pending(roster: Roster, audited: Report) -> list[Subject]:
    """Prints all that awaits approval, and returns exactly that."""
    found = {finding.subject.item: finding.subject for finding in audited.unapproved if finding.subject}
    # The user's own hooks and plugins can reach into the project as well, which the audit does not see.
    others = [subject for subject in roster.pending() if subject.item not in found]
    if found:
        output.say(f"{shorten(roster.project.path)}: {report.tally(audited.unapproved)}")
        report.show_findings(audited, audited.unapproved, whole=True)
        output.say()
    if others:
        output.say("\n".join(describe(roster.project, roster.record, others)) + "\n")
    return [*found.values(), *others]


def _list() -> None:
    states = {Mode.ALWAYS: "always", Mode.NEVER: "never"}
    records = store.load_all()
    rows = [
        ["damaged" if r.damage else states.get(r.mode) or count(len(r.items - {store.AUDITED}), "item"), r.path]
        for r in records
    ]
    if rows:
        output.table(["approval", "folder"], rows)
    else:
        output.say("No folder has been approved. In a project, run: ompbridge trust")


def untrust(path: options.Folder = ".") -> None:
    """Withdraw a project's approvals, and stop asking about it at start."""
    known = (Project.at(path) for record in store.load_all() if record.path == Project.at(path).identity)
    project = next(known, None) or options.project_at(path)  # a folder that is gone can still be withdrawn
    store.refuse(project)
    output.say(f"The hooks of {shorten(project.path)} will not run. To undo, run there: ompbridge trust")

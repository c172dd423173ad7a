import os
from typing import Annotated

import typer

from ompbridge.audit.model import Report
from ompbridge.audit.scan import scan
from ompbridge.cli import options, output
from ompbridge.cli.render import report
from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.instructions.loaded import LoadedInstructions
from ompbridge.local.errors import UserError
from ompbridge.local.places import shorten
from ompbridge.local.project import Project
from ompbridge.local.text import brief, count
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.sync import component_target
from ompbridge.trust import approvals, setup, store
from ompbridge.trust.copies import Copies
from ompbridge.trust.items import ApprovalRequest
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.store import TrustMode, TrustRecord
from ompbridge.trust.summary import changes, describe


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
    here = setup.load(project, registry.default())
    pending = show_pending(here, scan(project))
    output.warn_of_each([problem.with_fix(project.path) for problem in here.found.problems() if problem.error])
    gone = here.guards.vanished()
    for guard in gone:
        output.say(f"No longer there: the guard {brief(guard.command)}")
    if (pending or gone or always) and not yes:
        _ask(always)
    approvals.approve(here.approvals, pending, always, audited=True)
    output.say(_approved(project, pending, always))


def _ask(always: bool) -> None:
    """Returns only on a yes."""
    if not output.can_ask():
        raise UserError(
            "nothing was approved, since there is no terminal to ask in. Add --yes to approve what is shown."
        )
    if not output.confirm("Approve this folder, and whatever it holds later?" if always else "Approve these?"):
        output.say("Nothing was approved.")
        raise typer.Exit(1)


def _approved(project: Project, pending: list[ApprovalRequest], always: bool) -> str:
    name = shorten(project.path)
    if always:
        return f"Approved {name}, with any later change. To undo: {report.command_for('untrust', project)}"
    if pending:
        return f"Approved {count(len(pending), 'item')} in {name}."
    return f"Nothing new to approve in {name}."


def show_pending(loaded: EffectiveConfig, audited: Report) -> list[ApprovalRequest]:
    """Prints all that awaits approval, and returns exactly that."""
    here = loaded.approvals
    found = {finding.subject.item: finding.subject for finding in audited.unapproved if finding.subject}
    # The user's own hooks and plugins can reach into the project as well, which the audit does not see.
    carried = LoadedComponents(loaded)
    instructions = [request for _, request in LoadedInstructions(loaded, carried).awaited()]
    others = [
        subject for subject in (*here.pending(), *carried.untrusted(), *instructions) if subject.item not in found
    ]
    if found:
        output.say(f"{shorten(here.project.path)}: {report.tally(audited.unapproved)}")
        report.show_whole(audited, audited.unapproved)
        output.say()
        _show_changes(changes(here, list(found.values())))
    if others:
        output.say(*describe(here, others), "")
    return [*found.values(), *others]


def _show_changes(lines: list[str]) -> None:
    if lines:
        output.say("Since you approved it:")
        for line in lines:
            output.diff_line(line, indent=2)
        output.say()


def _list() -> None:
    rows = [[_approval(record), record.path] for record in store.load_all()]
    if rows:
        output.table(["approval", "folder"], rows)
    else:
        output.say("No folder has been approved. In a project, run: ompbridge trust")


def _approval(record: TrustRecord) -> str:
    if record.damage:
        return "damaged"
    return count(len(record.items - {store.AUDITED}), "item") if record.mode is TrustMode.ITEMS else record.mode


def untrust(path: options.Folder = ".") -> None:
    """Withdraw a project's approvals, and stop asking about it at start."""
    project = Project.at(path)
    has_record = any(record.path == project.identity for record in store.load_all())
    if not has_record:  # with one, a folder that is gone can still be withdrawn
        project = options.project_at(path)
    store.refuse(project)
    Copies(project).forget()
    _withdraw_plugins(project)
    if os.path.isdir(project.path):
        output.warn_of_each(component_target.refresh(project).notices)
    output.say(f"The hooks of {shorten(project.path)} will not run. To undo, run there: ompbridge trust")


def _withdraw_plugins(project: Project) -> None:
    place = PluginScope.of(Scope.PROJECT, project)
    names = list(installed_plugins.load(place).active)
    if not names or project.path != project.root:
        return
    from ompbridge.cli.progress import plugin_session
    from ompbridge.sync import reconciler

    with plugin_session(project, writes=True) as session:
        output.warn_of_each(reconciler.withdraw(session, place))
    output.say(f"Its plugins will not run: {', '.join(names)}. To undo, run there: ompbridge sync")

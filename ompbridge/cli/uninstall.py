import os

from ompbridge.cli import options, output
from ompbridge.cli.options import DryRun, InScope, InstallScope, PluginHarnesses
from ompbridge.cli.progress import plugin_session
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.local import places
from ompbridge.local.project import Project
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import CLAUDE, PluginScope
from ompbridge.sync import bridge_target, claude_folder, claude_target, component_target, file_changes, reconciler
from ompbridge.sync.bridge_target import BridgeTarget


def uninstall(
    names: options.NotForPlugins = None,
    scope: InScope = InstallScope.USER,
    harness: PluginHarnesses = None,
    dry_run: DryRun = False,
) -> None:
    """Remove what install wrote, and the plugins' parts. Approvals, config and journal stay."""
    options.refuse_plugins(names, "uninstall", "remove")
    project = options.project_at()
    is_all = options.ALL in (harness or ())
    named = options.plugin_harnesses(harness or [registry.DEFAULT])
    harnesses = [each for each in registry.every(named) if is_all or each.name in named]
    targets = [BridgeTarget(each, Scope(scope), project, is_wanted=False) for each in harnesses]
    present = [target for target in targets if target.changes()]  # refuses before anything is removed
    in_claude = _in_claude(project, Scope(scope)) if is_all or CLAUDE in named else []
    verb = "Would remove" if dry_run else "Removed"
    failures = []
    for target in present:
        shown = target.shown_as_installed
        try:
            if not dry_run:
                target.apply()
            output.say(f"{verb} from {target.harness.title}: {shown}")
        except file_changes.CannotWrite as error:
            failures.append(error)
    if harnesses and not dry_run:  # also where a killed command has taken the bridge out already
        shared = [] if all(target.is_bridge for target in targets) else registry.every()  # which had its skills
        output.warn_of_each(component_target.refresh(project, shared or harnesses).notices)
    if in_claude:
        _take_from_claude(project, in_claude, dry_run)
        output.say(f"{verb} from {claude_target.TITLE}: the plugins that ompbridge added. To undo: ompbridge sync")
    if not (present or in_claude):
        output.say(f"Nothing to remove at {scope} scope.")
    if not dry_run:
        _show_what_stays(project)
    if failures:
        raise failures[0]


def _in_claude(project: Project, scope: Scope) -> list[PluginScope]:
    """The user's settings also declare each project's plugins, so user scope covers them all."""
    scopes = [PluginScope.of(scope, project)]
    if scope is Scope.USER:
        identities = [record.project for record in installed_plugins.load_all() if record.project]
        scopes += [PluginScope(Scope.PROJECT, identity, identity) for identity in identities]
    return [each for each in scopes if os.path.isdir(claude_folder.folder_of(each))]


def _take_from_claude(project: Project, scopes: list[PluginScope], dry_run: bool) -> None:
    for each in scopes:
        installed_plugins.refuse_newer(each, installed_plugins.load(each))
    if not dry_run:
        with plugin_session(project, writes=True) as session:
            for each in scopes:
                output.warn_of_each(reconciler.take_from_claude(session, each))


def _show_what_stays(project: Project) -> None:
    rows = []
    for target in bridge_target.installed(project):
        option = "" if target.scope is Scope.USER else f" --scope {target.scope}"
        command = f"ompbridge uninstall{option} --harness {target.harness.name}"
        rows.append(f"  {command}  # {target.shown_as_installed}")
    if os.path.isdir(places.plugins_dir()) and _in_claude(project, Scope.USER):
        rows.append(f"  ompbridge uninstall --harness {CLAUDE}  # the plugins that ompbridge added")
    if rows:
        output.say("Still active, each with the command that removes it:", *rows)

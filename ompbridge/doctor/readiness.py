"""Whether a harness would run the bridge in this folder at all. No command vouches for a guard without asking."""

import os
from collections.abc import Iterator

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import Presence
from ompbridge.local import places
from ompbridge.local.checks import Check
from ompbridge.local.project import Project
from ompbridge.sync import bridge_target
from ompbridge.sync.bridge_target import BridgeTarget
from ompbridge.trust import setup
from ompbridge.trust.setup import EffectiveConfig


def obstacle(harness: Harness, project: Project) -> Check | None:
    """The first thing that keeps it from doing so. One working bridge, of either scope, is enough."""
    installed = bridge_target.of_harness(harness, project)
    if not installed:
        return _absent(harness, project)
    found = [next(of_target(target), None) for target in installed]
    return found[0] if all(found) else next(by_project(harness, project), None)


def load(project: Project, harness: Harness) -> tuple[EffectiveConfig, Check | None]:
    """Where a bridge is installed and will not run, what would be active is inactive."""
    here = setup.load(project, harness)
    found = obstacle(harness, project)
    if found and found.id != "installed":
        here = here._replace(states=here.states._replace(obstacle=found.message.removesuffix(".")))
    return here, found


def sentence(harness: Harness, found: Check, what: str) -> str:
    return f"{harness.title} will not run {what}: {found.message} {found.fix}"


def _absent(harness: Harness, project: Project) -> Check:
    install = BridgeTarget(harness, Scope.USER, project).install_command
    if project.path != project.root and bridge_target.of_harness(harness, Project.at(project.root)):
        top = places.shorten(project.root)
        return Check.error(
            "installed", f"It loads this project's bridge only in {top}.", f"Start there, or run: {install}"
        )
    return Check.error("installed", "The bridge is not installed for it.", f"Run: {install}")


def of_target(target: BridgeTarget) -> Iterator[Check]:
    yield from faults(target)
    yield from target.harness.obstacles(target.project, target.scope, target.shown)


def faults(target: BridgeTarget) -> Iterator[Check]:
    """Of the bridge itself."""
    again = f"Run: {target.install_command}"
    shown = target.shown_as_installed
    if target.presence() is Presence.MODIFIED:
        yield Check.error("loader-modified", f"{shown} is no longer as ompbridge wrote it.", again)
    if target.presence() is Presence.NEWER:
        yield Check.error("newer", f"{shown} was written by a newer ompbridge.", "Upgrade ompbridge.")
    hiding = target.hidden_by()
    if hiding:
        message = f"{hiding} hides {shown} from {target.harness.title}."
        yield Check.error("loader-ignored", message, "Add this line to the end of it: !ompbridge*.ts")
    launcher = target.installed_paths().launcher
    if target.scope is Scope.USER and launcher and not os.path.exists(launcher):
        yield Check.error("environment-removed", f"{shown} points at {launcher}, which is gone.", again)
    if target.scope is Scope.PROJECT and target.is_bridge and not target.project.find_program("ompbridge"):
        message = f"{shown} looks for ompbridge on PATH, where it is not."
        yield Check.error("not-on-path", message, f"Add {os.path.dirname(places.launcher())} to PATH.")


def by_project(harness: Harness, project: Project) -> Iterator[Check]:
    """The project's own files that unload the bridge."""
    from ompbridge.audit import switches

    fix = "Remove that."
    if not harness.spec.own_events:  # a loader can be passed on the command line
        fix = f"Remove that, or start {harness.name} with: ompbridge open{registry.option_for(harness)}"
    for finding in () if project.personal else switches.unloading(project, harness.name):
        place = f"{finding.file}:{finding.line}"
        message = f"{place} keeps {harness.title} from loading the bridge here ({finding.runs})."
        yield Check.error("bridge-off", message, fix)

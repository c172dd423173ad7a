from collections import Counter
from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.cli.options import DryRun, Harnesses, InScope, Scope
from ompbridge.install import obstacles
from ompbridge.install.targets import Target
from ompbridge.local import places
from ompbridge.local.config import HARNESSES
from ompbridge.local.errors import Refusal
from ompbridge.local.installers import installer
from ompbridge.local.project import Project
from ompbridge.local.text import count
from ompbridge.trust.roster import Roster, State
from ompbridge.trust.summary import describe


def install(
    scope: InScope = Scope.USER,
    harness: Harnesses = None,
    trust: Annotated[bool, typer.Option("--trust", help="Approve this project's hooks without asking.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Install the bridge into a harness."""
    project = options.project_at()
    if trust and scope is not Scope.PROJECT:
        raise Refusal("--trust approves a project's hooks. Add --scope project, or run: ompbridge trust")
    targets = [Target(installer(name), scope, project) for name in _names(harness or ["omp"], project)]
    contents = [target.content() for target in targets]  # refuses before anything is written
    for target, content in zip(targets, contents, strict=True):
        if content and not dry_run:
            target.install()
        done = "Already installed" if content is None else "Would install" if dry_run else "Installed"
        output.say(f"{done} for {target.spec.title}: {target.shown}")
        for note in (target.spec.project.get("note") if scope is Scope.PROJECT else "", target.spec.approval):
            if note:
                output.wrapped(note, 2)
        _warn(target)
    roster = Roster(project, targets[0].spec.name)
    if scope is Scope.PROJECT and (pending := roster.pending()):
        output.say("\nThis project supplies:")
        output.say("\n".join(describe(project, roster.record, pending)) + "\n")
        if not dry_run and (trust or (output.can_ask() and output.confirm("Approve these?"))):
            roster.approve(pending)
            output.say("Approved.")
            roster = Roster(project, targets[0].spec.name)
    _conclude(roster, [target.spec.name for target in targets], dry_run)


def _names(chosen: list[str], project: Project) -> list[str]:
    names = [options.harness_name(name) for name in chosen if name != "all"]
    if "all" in chosen:
        names += [name for name in HARNESSES if obstacles.find_program(name, project)]
    if not names:
        raise Refusal(f"none of {', '.join(HARNESSES)} is on PATH. Install one, or name it with --harness.")
    return list(dict.fromkeys(names))


def _warn(target: Target) -> None:
    spec = target.spec
    program = obstacles.find_program(spec.name, target.project)
    if program is None:
        output.warn(f"{spec.name} is not on PATH. The bridge starts working once it is installed.")
    elif not obstacles.is_tested(spec, version := obstacles.harness_version(program)):
        check = " Check it with: ompbridge doctor --live" if spec.name == "omp" else ""
        output.warn(
            f"{spec.title} {version or '(version unknown)'} is untested; tested: {' to '.join(spec.tested)}.{check}"
        )
    if hiding := obstacles.hiding_gitignore(target):
        output.warn(
            f"{places.shorten(hiding, target.project.path)} hides the loader from omp. Add the line: !ompbridge*.ts"
        )
    if target.scope == "project" and not obstacles.find_program("ompbridge", target.project):
        output.warn("ompbridge is not on PATH, where a project's loader looks for it. Add its folder to PATH.")


def _conclude(roster: Roster, names: list[str], dry_run: bool) -> None:
    states = Counter(roster.status(hook).state for hook in roster.everything())
    for problem in roster.problems():
        if not problem.quiet:
            output.warn(f"{problem.describe(roster.project.path)} {problem.fix}")
    others = ", ".join(f"{number} {state}" for state, number in states.items() if state is not State.ACTIVE)
    if states:
        output.say(f"{count(states[State.ACTIVE], 'hook')} will run here" + (f" ({others})." if others else "."))
    else:
        output.say(f"No hooks found yet. They go in {places.shorten(places.claude_dir())}/settings.json.")
    if dry_run:
        output.say("Next: run this again without --dry-run.")
    elif roster.pending():
        output.say("Next: review this project's hooks with: ompbridge trust")
    else:
        output.say(f"Next: start {' or '.join(names)} (restart it if it is open). To check: ompbridge doctor")

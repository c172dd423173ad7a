import sys
from collections import Counter
from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.doctor import bridge, components, hooks, plugins, readiness
from ompbridge.harnesses import registry
from ompbridge.local.checks import Check, CheckStatus
from ompbridge.local.project import Project
from ompbridge.local.text import count
from ompbridge.sync import bridge_target

_LIVE = "Also try real guards in each harness that has the bridge, in a throwaway home."


def doctor(
    as_json: options.AsJson = False,
    live: Annotated[bool, typer.Option("--live", help=_LIVE)] = False,
) -> None:
    """Say why hooks would not run here, and how to mend it."""
    project = options.project_at()
    tried = _live_checks(project) if live else []  # first, since a pass clears the warning about a version
    checks = list(dict.fromkeys([*_checks(project), *tried]))
    if as_json:
        output.emit({"checks": [check._asdict() for check in checks]})
    else:
        _show(checks)
    failed = any(check.status is CheckStatus.ERROR for check in checks)
    raise typer.Exit(int(failed))


def _live_checks(project: Project) -> list[Check]:
    from ompbridge.doctor import live

    installed = list(dict.fromkeys(target.harness for target in bridge_target.installed(project)))
    present = [harness for harness in installed if project.find_program(harness.name)]
    found = []
    for harness in present or installed or [registry.default()]:
        if output.can_ask():
            print(f"Trying {harness.title}...", file=sys.stderr)
        found += live.checks(harness, project)
    return found


def _checks(project: Project) -> list[Check]:
    installed = bridge_target.installed(project)
    harnesses = list(dict.fromkeys(target.harness for target in installed)) or [registry.default()]
    setups = [readiness.load(project, harness)[0] for harness in harnesses]
    return [
        *bridge.checks(project, installed),
        *plugins.checks(setups[0]),
        *components.checks(setups),
        *hooks.checks(setups),
    ]


def _show(checks: list[Check]) -> None:
    for check in sorted(checks, key=lambda each: list(CheckStatus).index(each.status)):
        output.wrapped(check.message, 9, check.status)
        if check.fix:
            output.wrapped(check.fix, 9)
    counts = Counter(check.status for check in checks)
    errors, warnings = counts[CheckStatus.ERROR], counts[CheckStatus.WARNING]
    output.say()
    if errors or warnings:
        output.say(f"{count(errors, 'error')}, {count(warnings, 'warning')}.")
    else:
        output.say("No problem found.")

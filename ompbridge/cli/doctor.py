from dataclasses import asdict
from typing import Annotated

import typer

from ompbridge.audit.scan import scan
from ompbridge.cli import options, output
from ompbridge.doctor import ERROR, OK, WARNING, bridge, hooks
from ompbridge.local.text import count
from ompbridge.trust.roster import Roster


def doctor(
    as_json: options.AsJson = False,
    live: Annotated[
        bool, typer.Option("--live", help="Also try real guards in your omp, in a throwaway home.")
    ] = False,
) -> None:
    """Say why hooks would not run here, and how to mend it."""
    project = options.project_at()
    tried = []
    if live:  # first, since a pass clears the warning about omp's version
        from ompbridge.doctor.live import checks

        tried = checks(project)
    targets = bridge.installed(project)
    rosters = [Roster(project, name) for name in dict.fromkeys(target.spec.name for target in targets) or ["omp"]]
    audited = None if project.personal else scan(project)
    found = list(dict.fromkeys([*bridge.checks(project, targets, audited), *hooks.checks(rosters), *tried]))
    errors, warnings = (sum(check.status == status for check in found) for status in (ERROR, WARNING))
    if as_json:
        output.emit({"checks": [asdict(check) for check in found]})
    else:
        for check in sorted(found, key=lambda each: (OK, WARNING, ERROR).index(each.status)):
            output.wrapped(check.message, 9, check.status)
            if check.fix:
                output.wrapped(check.fix, 9)
        output.say(
            f"\n{count(errors, 'error')}, {count(warnings, 'warning')}."
            if errors or warnings
            else "\nNo problem found."
        )
    raise typer.Exit(int(errors > 0))

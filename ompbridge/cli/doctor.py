import sys
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest
from typing import Annotated

import typer

from ompbridge.cli import options, output, screen
from ompbridge.components.loaded import LoadedComponents
from ompbridge.doctor import arrivals, bridge, components, hooks, plugins, readiness
from ompbridge.doctor.arrivals import Share
from ompbridge.harnesses import registry
from ompbridge.local.checks import Check, CheckStatus
from ompbridge.local.harness_specs import HarnessLevel
from ompbridge.local.project import Project
from ompbridge.local.text import count
from ompbridge.sync import bridge_target

_LIVE = "Also try real guards in each harness that has the bridge, in a throwaway home."
_CORNER = "works here"
_WIDEST_CELL = len("2000/2000")


def doctor(
    as_json: options.AsJson = False,
    live: Annotated[bool, typer.Option("--live", help=_LIVE)] = False,
    everything: options.Everything = False,
) -> None:
    """Say why hooks would not run here, and how to mend it."""
    project = options.project_at()
    tried = _live_checks(project) if live else []  # first, since a pass clears the warning about a version
    installed = bridge_target.installed(project)
    harnesses = list(dict.fromkeys(target.harness for target in installed)) or [registry.default()]
    setups = [readiness.load(project, harness)[0] for harness in harnesses]
    loaded = list(map(LoadedComponents, setups))
    of_setups = [*plugins.checks(setups[0]), *hooks.checks(setups), *components.checks(loaded)]
    checks = list(dict.fromkeys([*bridge.checks(project, installed), *of_setups, *tried]))
    shares = {each.setup.harness.name: arrivals.of(each) for each in loaded}
    if as_json:
        gets = {name: {kind: share._asdict() for kind, share in row.items()} for name, row in shares.items()}
        output.emit({"checks": [check._asdict() for check in checks], "gets": gets})
    else:
        _show(shares, checks, everything)
    failed = any(check.status is CheckStatus.ERROR for check in checks)
    raise typer.Exit(int(failed))


def _live_checks(project: Project) -> list[Check]:
    from ompbridge.doctor import by_hand, live

    installed = list(dict.fromkeys(each.harness for each in bridge_target.installed(project) if each.is_bridge))
    unverified = [each for each in installed if each.spec.level is HarnessLevel.UNVERIFIED]
    driven = [each for each in installed if each not in unverified]
    present = [harness for harness in driven if harness.program(project)]
    found = []
    for harness in present or driven or ([] if unverified else [registry.default()]):
        if output.can_ask():
            print(f"Trying {harness.title}...", file=sys.stderr)
        found += live.checks(harness, project)
    return found + [by_hand.check(harness) for harness in unverified]


def _show_shares(shares: dict[str, dict[str, Share]]) -> None:
    """Harnesses that get the same share a column."""
    alike: dict[str, list[str]] = {}
    kinds: dict[str, None] = {}
    for name, row in shares.items():
        alike.setdefault(str(row), []).append(name)
        kinds |= dict.fromkeys(row)
    columns = [shares[names[0]] for names in alike.values()]
    rows = [
        [kind.replace("mcp", "MCP").replace("_", " "), *(_cell(each.get(kind)) for each in columns)] for kind in kinds
    ]
    if rows:
        header, *more_names = _headings(list(alike.values()))
        output.table(header, [*more_names, *rows])
        output.say()


def _headings(columns: list[list[str]]) -> list[Sequence[str]]:
    """Where a terminal would cut the names off, they stand below each other."""
    joined = [_CORNER, *map(", ".join, columns)]
    if sys.stdout.isatty() and sum(max(len(each), _WIDEST_CELL) + 2 for each in joined) > output.width():
        return list(zip_longest([_CORNER], *columns, fillvalue=""))
    return [joined]


def _cell(share: Share | None) -> str:
    return f"{share.working}/{share.total}" if share else "-"


def _show_checks(checks: list[Check]) -> None:
    for check in sorted(checks, key=lambda each: list(CheckStatus).index(each.status)):
        output.wrapped(check.message, 9, check.status)
        if check.fix:
            output.wrapped(check.fix, 9)


def _show(shares: dict[str, dict[str, Share]], checks: list[Check], everything: bool) -> None:
    """Where that is more than a screen, what has passed is only counted. No error is left out."""
    table = partial(_show_shares, shares)
    if everything or not screen.is_too_long(table, partial(_show_checks, checks)):
        table()
        _show_checks(checks)
    else:
        failed = [check for check in checks if check.status is CheckStatus.ERROR]
        passed = [check for check in checks if check.status is CheckStatus.OK and not check.id.startswith("live")]
        table()
        output.wrapped(f"{count(len(passed), 'check')} passed. {screen.SEE_ALL}", 9, CheckStatus.OK)
        others = [check for check in checks if check not in failed and check not in passed]
        screen.show([partial(_show_checks, others)], used=len(screen.lines_of(table)) + 1)
        _show_checks(failed)
    counts = Counter(check.status for check in checks)
    errors, warnings = counts[CheckStatus.ERROR], counts[CheckStatus.WARNING]
    output.say()
    if errors or warnings:
        output.say(f"{count(errors, 'error')}, {count(warnings, 'warning')}.")
    else:
        output.say("No problem found.")

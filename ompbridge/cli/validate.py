import os
from collections import Counter
from functools import partial
from typing import Annotated

import typer

from ompbridge.cli import options, output, screen
from ompbridge.contract import Json
from ompbridge.doctor import validation
from ompbridge.doctor.validation import EVERYWHERE, Verdict
from ompbridge.local.errors import UserError
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.text import count
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.state.installed_plugins import CLAUDE
from ompbridge.sync import claude_target

_PATH = "The folder of a plugin, a marketplace or skills. Default: this one."


def validate(
    path: Annotated[str, typer.Argument(metavar="[PATH]", help=_PATH)] = ".",
    as_json: options.AsJson = False,
    everything: options.Everything = False,
) -> None:
    """Tell an author what of a plugin would load in each harness, and why the rest would not."""
    if not os.path.isdir(path):
        raise UserError(f"{path} is not a folder. Name the folder of a plugin, a marketplace or skills.")
    folder = os.path.realpath(path)
    with error_context(path):
        by_plugin = validation.of_folder(folder)
    faults = 0
    for verdicts in by_plugin.values():
        faults += sum(CLAUDE in verdict.why_not for verdict in verdicts)
    if as_json:
        plugins = [
            {"name": name, "components": [_as_json(folder, each) for each in listed]}
            for name, listed in by_plugin.items()
        ]
        output.emit({"path": folder, "valid": not faults, "plugins": plugins})
    else:
        whole = partial(_show_each, folder, by_plugin)
        if everything or not screen.is_too_long(whole):
            whole()
        else:
            screen.show([partial(_show_faults, folder, by_plugin), partial(_show_limits, by_plugin)])
        output.say(
            f"{count(faults, 'thing')} would not load in Claude Code."
            if faults
            else "All that was checked would load in Claude Code."
        )
    raise typer.Exit(int(faults > 0))


def _title(harness: str) -> str:
    return claude_target.TITLE if harness == CLAUDE else load_spec(harness).title


def _show_each(folder: str, by_plugin: dict[str, list[Verdict]]) -> None:
    for name, verdicts in by_plugin.items():
        _show(folder, name, verdicts)


def _show_faults(folder: str, by_plugin: dict[str, list[Verdict]]) -> None:
    output.say(f"Checked {count(len(by_plugin), 'plugin')}. {screen.SEE_ALL}")
    for verdicts in by_plugin.values():
        for verdict in filter(lambda each: CLAUDE in each.why_not, verdicts):
            _show_verdict(folder, verdict)


def _show_limits(by_plugin: dict[str, list[Verdict]]) -> None:
    """What Claude Code loads and another harness does not, and the notes, each counted by its cause."""
    warnings: Counter[str] = Counter()
    notes: Counter[str] = Counter()
    for verdicts in by_plugin.values():
        for verdict in filter(lambda each: CLAUDE not in each.why_not, verdicts):
            warnings.update(list(_causes(verdict)))
            notes.update(filter(None, [verdict.note]))
    for label, counted in (("warning", warnings), ("note", notes)):
        for text, number in counted.most_common():
            output.wrapped(f"{count(number, 'time')}: {text}.", 11, f"  {label}")


def _causes(verdict: Verdict) -> dict[str, bool]:
    """Each with whether it holds in Claude Code."""
    by_reason: dict[str, list[str]] = {}
    for harness, why in verdict.why_not.items():
        by_reason.setdefault(why, []).append(harness)
    found = {}
    for why, harnesses in by_reason.items():
        where = "" if len(harnesses) == len(EVERYWHERE) else f"not in {', '.join(map(_title, harnesses))}: "
        found[where + why] = CLAUDE in harnesses
    return found


def _show(folder: str, name: str, verdicts: list[Verdict]) -> None:
    output.say(name)
    totals = Counter(each.kind for each in verdicts if each.kind)
    alike: dict[str, list[str]] = {}
    for harness in EVERYWHERE if totals else ():
        loading = Counter(each.kind for each in verdicts if harness not in each.why_not)
        summary = ", ".join(f"{kind.shown} {loading[kind]}/{total}" for kind, total in totals.items())
        alike.setdefault(summary, []).append(_title(harness))
    for summary, titles in alike.items():
        output.wrapped(f"{', '.join(titles)}: {summary}", 11, "  loads")
    if not verdicts:
        output.wrapped("It holds nothing that an agent loads.", 11, "  warning")
    for verdict in sorted(verdicts, key=lambda each: CLAUDE not in each.why_not):
        _show_verdict(folder, verdict)
    output.say()


def _show_verdict(folder: str, verdict: Verdict) -> None:
    what = f"{verdict.kind.shown.removesuffix('s')} {verdict.name}: " if verdict.kind else ""
    place = f"{os.path.relpath(verdict.file, folder)}:{verdict.line}  {what}"
    for cause, is_fault in _causes(verdict).items():
        output.wrapped(f"{place}{cause}.", 11, "  error" if is_fault else "  warning")
    if verdict.note:
        output.wrapped(f"{place}{verdict.note}.", 11, "  note")


def _as_json(folder: str, verdict: Verdict) -> Json:
    return {
        "kind": verdict.kind,
        "name": verdict.name or None,
        "file": os.path.relpath(verdict.file, folder),
        "line": verdict.line,
        "harnesses": {
            name: {"loads": name not in verdict.why_not, "why": verdict.why_not.get(name)} for name in EVERYWHERE
        },
        "note": verdict.note or None,
    }

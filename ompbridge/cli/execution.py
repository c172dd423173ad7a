"""What `add`, `update`, `remove` and `sync` share: show the plan, ask once, apply it, and say what holds now."""

import sys
from collections.abc import Callable, Sequence
from getpass import getpass
from typing import NamedTuple

import typer

from ompbridge.cli import harness_approval, output
from ompbridge.cli.render import outcome
from ompbridge.contract.scopes import Scope
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief, inert, suggestion
from ompbridge.plugins.options import Option
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.requests import Resolution
from ompbridge.sync import component_target, losses, plan, plugin_bridges, reconciler
from ompbridge.sync.bridge_target import BridgeTarget
from ompbridge.sync.losses import Loss
from ompbridge.sync.plan import Plan
from ompbridge.sync.plugin_changes import PlanOptions, PluginChange


class ConfirmOptions(NamedTuple):
    yes: bool = False
    dry_run: bool = False
    needs_confirmation: bool = False  # even of a plugin that holds nothing, since the user has not named it
    insists_on_options: bool = False
    approves_in_harness: bool = False
    allows_high: bool = False
    shows_whole_diff: bool = False
    # What the command itself does along the way
    before_asking: Callable[[], object] = lambda: None
    after_yes: Callable[[], object] = lambda: None
    after_applying: Callable[[], object] | None = None  # may change which components load


def execute(session: PluginSession, resolution: Resolution, choices: PlanOptions, manner: ConfirmOptions) -> bool:
    """Returns whether there was anything to do."""
    planned = reviewed_and_applied(session, resolution, choices, manner)
    if manner.dry_run:
        outcome.show_preview(session.project, [planned])
    return not planned.does_nothing


def reviewed_and_applied(
    session: PluginSession, resolution: Resolution, choices: PlanOptions, manner: ConfirmOptions
) -> Plan:
    """A dry run ends after the review."""
    planned = plan.make(session, resolution, choices)
    _refuse_unknown_options(planned, choices)
    unapproved = [change for change in planned.changes if not change.is_approved]
    rated_high, has_content = _review(session, unapproved, manner) if unapproved else ([], False)
    outcome.show_takeovers(planned)
    lost = losses.of_plan(session.project, planned)
    _show_losses(lost)
    manner.before_asking()
    if manner.dry_run:
        outcome.show_plan(planned, is_done=False)
        return planned
    if manner.insists_on_options and not output.can_ask():
        _refuse_missing_options(planned)
    names = [change.name for change in unapproved]
    names += resolution.inherited if manner.needs_confirmation else ()
    names += [loss.plugin for loss in lost if manner.needs_confirmation or loss.needs_yes]
    if manner.yes and not manner.allows_high:
        refuse_highs(rated_high, "changed")
    has_doubts = any(change.doubt for change in unapproved)
    needs_yes = manner.needs_confirmation or lost or has_doubts or has_content
    if names and not manner.yes and (needs_yes or output.can_ask()):
        _ask(planned, list(dict.fromkeys(names)), has_highs=bool(rated_high))
    else:
        choices = choices._replace(left_out=not_to_connect(session, planned.install, choices, manner))
        planned = plan.make(session, resolution, choices) if choices.left_out else planned
    answers = _asked_options(planned) if output.can_ask() else {}
    if answers:
        planned = plan.make(session, resolution, choices._replace(options={**choices.options, **answers}))
    manner.after_yes()
    regenerated, notices = reconciler.apply(session, planned)
    outcome.show_plan(planned, is_done=True, unwritten=session.unwritten)
    outcome.show_written(planned, regenerated)
    if manner.after_applying and not session.unwritten:
        manner.after_applying()
        notices = list(dict.fromkeys([*notices, *component_target.refresh(session.project).notices]))
    output.warn_of_each([*notices, *outcome.warnings(session, planned)])
    if manner.approves_in_harness or not planned.does_nothing:
        harness_approval.offer(outcome.bridges_in_use(session, planned), manner.approves_in_harness)
    if not planned.does_nothing:
        outcome.show_result(session, planned)
    return planned


def not_to_connect(
    session: PluginSession, lacking: Sequence[BridgeTarget], choices: PlanOptions, manner: ConfirmOptions
) -> list[str]:
    """A harness that was only found on PATH gets its first bridge after a yes. One command asks of each once."""
    found = [each.harness for each in lacking if plugin_bridges.is_first_time(each)]
    found = [each for each in found if each.name not in choices.harnesses and not manner.yes]
    unasked = [each for each in found if each.name not in session.unconnected]
    titles = ", ".join(each.title for each in unasked)
    if unasked and output.can_ask():
        if output.confirm(f"Install the bridge for {titles}, which runs your Claude Code hooks and rules there?"):
            unasked = []
    elif unasked:
        output.wrapped(f"Not connected, since there is no terminal to ask in: {titles}. Run: ompbridge sync --yes")
    session.unconnected += [each.name for each in unasked]
    return [each.name for each in found if each.name in session.unconnected]


def _review(session: PluginSession, changes: list[PluginChange], manner: ConfirmOptions) -> tuple[list[str], bool]:
    """Returns the plugins with a new `high`, and whether any has code or text."""
    from ompbridge.cli import change_reviews  # which loads the audit, a quarter of an idle command's time

    reviews = [change_reviews.make(session, change) for change in changes]
    rated_high = []
    for change, made in zip(changes, reviews, strict=True):
        if change_reviews.show(change, made, manner.shows_whole_diff, will_ask=not manner.yes):
            rated_high.append(change.name)
    return rated_high, any(each.audited.findings or each.audited.inventory.read for each in reviews)


def refuse_highs(names: list[str], verb: str) -> None:
    """Returns only if there are none."""
    if names:
        cause = f"nothing was {verb}, since --yes does not approve a new finding that is rated high"
        fix = "Read what is shown. If you accept it, add --allow-high."
        print(f"ompbridge: {brief(', '.join(names), 80)}: {cause}. {fix}", file=sys.stderr)
        raise typer.Exit(1)


def refuse_without_a_terminal(names: str, verb: str, has_highs: bool) -> None:
    """Returns only if there is one."""
    if not output.can_ask():
        cause = f"nothing was {verb}, since there is no terminal to ask in"
        flags = "--yes --allow-high" if has_highs else "--yes"
        print(f"ompbridge: {names}: {cause}. Add {flags} to approve what is shown.", file=sys.stderr)
        raise typer.Exit(1)


def _show_losses(lost: list[Loss]) -> None:
    for loss in lost:
        output.wrapped(loss.text)
        for hook in loss.hooks:
            output.wrapped(hook, 2)
        output.say()


def _refuse_unknown_options(planned: Plan, choices: PlanOptions) -> None:
    keys: set[str] = set()
    for change in planned.changes:
        keys.update(change.options())
    for key in choices.options.get("", ()):
        if key not in keys:
            names = ", ".join(change.name for change in planned.changes)
            advice = suggestion(key, keys) or f" It has {', '.join(sorted(keys)) or 'none'}."
            raise UserError(f"{names}: there is no option {brief(key, 40)}.{advice}")


def _refuse_missing_options(planned: Plan) -> None:
    for change in planned.changes:
        keys = [option.key for option in planned.missing_options(change)]
        if keys:
            flags = " ".join(f"--option {key}=VALUE" for key in keys)
            raise UserError(
                f"{change.name}: it needs {', '.join(keys)}, and there is no terminal to ask in. Add {flags}"
            )


def _ask(planned: Plan, plugins: list[str], has_highs: bool) -> None:
    """Returns only on a yes."""
    names = brief(", ".join(plugins), 80)
    refuse_without_a_terminal(names, "changed", has_highs)
    if any(target.is_bridge for target in planned.install):
        titles = ", ".join(target.harness.title for target in planned.install if target.is_bridge)
        output.wrapped(
            f"This also installs the bridge for {titles}, which runs your Claude Code hooks and rules there."
        )
    where = "in this project" if planned.resolution.place.scope is Scope.PROJECT else "in all your projects"
    verb = "Approve" if any(change.new for change in planned.changes if change.name in plugins) else "Remove"
    if not output.confirm(f"{verb} {names} {where}{', though it is rated high' if has_highs else ''}?"):
        output.say("Nothing was changed.")
        raise typer.Exit(1)


def _asked_options(planned: Plan) -> dict[str, dict[str, str]]:
    answers = {}
    for change in planned.changes:
        missing = planned.missing_options(change)
        if missing:
            answers[change.name] = {option.key: _asked(change.name, option) for option in missing}
    return answers


def _asked(plugin: str, option: Option) -> str:
    sys.stdout.flush()
    print(brief(f"{plugin} needs {option.title or option.key}. {option.description}", 400), file=sys.stderr)
    prompt = inert(f"{option.key}{' (hidden)' if option.sensitive else ''}: ")
    while True:
        try:
            print("" if option.sensitive else prompt, end="", file=sys.stderr, flush=True)
            text = getpass(prompt) if option.sensitive else input()
            option.parse(text)
        except EOFError:
            raise typer.Abort from None
        except UserError as refusal:
            output.warn(str(refusal))
        else:
            return text

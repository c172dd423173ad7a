"""What the user is told about hooks that do not run, and the question that approves them."""

from ompbridge.contract import matchers
from ompbridge.contract.events import EVENTS
from ompbridge.harnesses.ports import Moment
from ompbridge.local.places import shorten
from ompbridge.local.text import brief, count
from ompbridge.trust import store
from ompbridge.trust.roster import Roster, State

YES, ALWAYS, NOT_NOW, NEVER = "Yes, run these", "Always for this folder, also after changes", "Not now", "Never"
_NEXT = "Show the rest"
_DIALOG_ROWS = 16  # what the dialog needs besides the list


def standing(roster: Roster) -> list[str]:
    """Everything that keeps a configured hook from running, each with its fix."""
    base, hooks = roster.project.path, roster.everything()
    said = [f"{problem.describe(base)} {problem.fix}" for problem in roster.problems() if not problem.quiet]
    unapproved: dict[tuple[str, bool], int] = {}
    for hook in hooks:
        handler, status, where = hook.handler, roster.status(hook), shorten(hook.file, base)
        if status.state in (State.UNTRUSTED, State.CHANGED):
            unapproved[where, hook.supplied] = unapproved.get((where, hook.supplied), 0) + 1
        elif status.state is State.UNSUPPORTED:
            said.append(f"unsupported hook in {where}: {status.why}. See all with: ompbridge list")
        elif (
            status.state is State.ACTIVE
            and EVENTS[handler.event].matcher_field
            and matchers.is_invalid(handler.matcher)
        ):
            said.append(f'{where}: the matcher "{brief(handler.matcher)}" is not a valid regex, so it never matches.')
    lines = [
        f"{count(n, 'hook')} in {where} "
        + (f"{'is' if n == 1 else 'are'} not approved" if supplied else "would run unapproved code from this project")
        + " and did not run."
        for (where, supplied), n in unapproved.items()
    ]
    if claims := [each for each in roster.claims if not roster.record.approves(each.item)]:
        names = brief(", ".join(dict.fromkeys(each.item.key for each in claims)))
        lines.append(f"project settings that are not approved were not applied: {names}.")
    if lines:
        said.append("\n".join([*lines, "Review them with: ompbridge trust"]))
    for guard in roster.vanished_guards():
        said.append(f"the approved guard {brief(guard.command)} is gone. If that is intended, run: ompbridge trust")
    return list(dict.fromkeys(said))


def left_to_harness(roster: Roster) -> list[str]:
    """Said once for each plugin, not in every conversation."""
    title, left = roster.harness.title, {}
    for hook in roster.found.hooks:
        if hook.plugin and hook.plugin.native and roster.switched_off(hook).startswith("left to"):
            left[hook.plugin.id] = (
                f"plugin {hook.plugin.id} has its own {title} support, which may cover less than its hooks.\n"
                f"Run those as well with: ompbridge enable {hook.plugin.id}"
            )
    return list(left.values())


def offer_approval(roster: Roster, moment: Moment) -> None:
    """The question in the terminal UI. A long list is paged, so that all of it is seen before a yes."""
    pending = roster.pending()
    if not pending or moment.screen is None:
        return
    import textwrap

    from ompbridge.trust.summary import describe

    columns, rows = moment.screen
    lines = [
        piece
        for line in describe(roster.project, roster.record, pending)
        for piece in textwrap.wrap(line, max(columns - 6, 20), subsequent_indent="      ", break_on_hyphens=False)
    ]
    size = max(rows - _DIALOG_ROWS, 5)
    pages = [lines[at : at + size] for at in range(0, len(lines), size)]
    answer = None
    for number, page in enumerate(pages, 1):
        title = "ompbridge: run this project's Claude Code hooks?" + (f" ({number}/{len(pages)})" if pages[1:] else "")
        options = [YES, ALWAYS, NOT_NOW, NEVER] if number == len(pages) else [_NEXT, NOT_NOW, NEVER]
        # A stray Enter, typed while omp was starting, must not approve anything.
        initial = options.index(NOT_NOW) if YES in options else 0
        answer = moment.host.ask("select", title="\n".join([title, "", *page]), options=options, initial=initial)
        if answer != _NEXT:
            break
    if answer in (YES, ALWAYS):
        roster.approve(pending, always=answer == ALWAYS)
    elif answer == NEVER:
        store.refuse(roster.project)


def overview(roster: Roster, last: dict[str, str], width: int) -> str:
    lines = []
    for hook in roster.everything():
        handler, status = hook.handler, roster.status(hook)
        lines.append(brief(f"{hook.id} {status.state} {handler.event} {handler.matcher} {handler.text}", width))
        lines += [f"         {brief(note, width - 9)}" for note in (status.why, last.get(hook.id)) if note]
    return "\n".join([f"{count(len(roster.everything()), 'Claude Code hook')} here", *lines])

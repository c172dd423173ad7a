"""What `/hooks` shows: the hooks by plugin or file, on one screen."""

from collections import Counter
from collections.abc import Mapping

from ompbridge.discovery.labels import by_owner, hook_label
from ompbridge.discovery.model import Hook
from ompbridge.harnesses.ports import Screen
from ompbridge.journal.rows import HookRun, NoDecision
from ompbridge.local.text import both_ends, brief, count
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.states import State

_WITHOUT_SCREEN = Screen(124, 1_000_000)
_MARGIN = 4  # columns
_HARNESS_ROWS = 8  # for its editor and status line
_INDENT = " " * 11


def overview(setup: EffectiveConfig, latest: Mapping[str, HookRun], screen: Screen | None) -> str:
    """Where not all fits, the hooks that have nothing to report are only counted, and then the others too."""
    columns, rows = screen or _WITHOUT_SCREEN
    hooks = setup.found.all_hooks()
    groups = by_owner(hooks, setup.project.path)
    rules = len(setup.enforced_rules())
    heading = f"{count(len(hooks), 'Claude Code hook')} here" + (
        f", and {count(rules, 'permission rule')}" * bool(rules)
    )
    room = max(rows - _HARNESS_ROWS, 6) - 2
    notable = [hook for hook in hooks if _is_notable(setup, hook, latest)]
    for shown in (hooks, notable, []):
        lines = []
        for owner, members in groups.items():
            lines.append(brief(f"{owner}: {_tally(setup, members)}", columns - _MARGIN))
            for hook in filter(shown.__contains__, members):
                lines += _lines(setup, hook, latest.get(hook.id), columns - _MARGIN)
        if len(lines) <= room:
            break
    if len(lines) > room:
        lines[room - 1 :] = [f"and {len(lines) - room + 1} more plugins and files"]
    has_more = rules or len(shown) < len(hooks)
    return "\n".join([heading, *lines, *(["See all with: ompbridge list"] if has_more else [])])


def _is_notable(setup: EffectiveConfig, hook: Hook, latest: Mapping[str, HookRun]) -> bool:
    if setup.states.of(hook).state not in (State.ACTIVE, State.DISABLED):
        return True
    return hook.id in latest and latest[hook.id].decision is not NoDecision.OK


def _tally(setup: EffectiveConfig, hooks: list[Hook]) -> str:
    states = Counter(setup.states.of(hook).state for hook in hooks)
    return ", ".join(f"{number} {state}" for state, number in states.items())


def _lines(setup: EffectiveConfig, hook: Hook, last: HookRun | None, width: int) -> list[str]:
    handler = hook.handler
    status = setup.states.of(hook)
    when = ":".join(filter(None, (handler.event, brief(handler.matcher, 24))))
    lines = ["  " + brief(f"{hook.id} {when} {hook_label(handler)}", width - 2)]
    room = width - len(_INDENT)
    notes = [brief(f"if {handler.rule}", room)] if handler.rule else []
    if status.state is not State.ACTIVE:
        notes.append(brief(f"{status.state}: {status.why}", room))
    if last:
        answer = f", answered {last.answer}" if last.answer else ""
        result = f"last: {last.decision} in {last.ms:.0f} ms{answer}" + (": " if last.reason else "")
        cut = both_ends if last.failed else brief
        notes.append(f"{result}{cut(last.reason, max(room - len(result), 20))}")
    return lines + [_INDENT + note for note in notes]

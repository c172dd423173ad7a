"""What the user is told about hooks that do not run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ompbridge.contract import matchers
from ompbridge.contract.events import EVENTS, GATING
from ompbridge.local.places import shorten
from ompbridge.local.text import brief, count
from ompbridge.local.told import RULES_ARE_ENFORCED
from ompbridge.plugins import status as plugin_status
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.states import State
from ompbridge.trust.store import TrustMode
from ompbridge.trust.switches import Off

if TYPE_CHECKING:
    from ompbridge.components.loaded import LoadedComponents


def standing(setup: EffectiveConfig) -> list[str]:
    """Everything that keeps a configured hook from running, each with its fix."""
    said = [*plugin_status.warnings(setup), *_cannot_run(setup)]
    unapproved = list(_unapproved(setup))
    if unapproved:
        said.append("\n".join([*unapproved, "Review them with: ompbridge trust"]))
    for guard in setup.guards.vanished():
        said.append(f"the approved guard {brief(guard.command)} is gone. If that is intended, run: ompbridge trust")
    return list(dict.fromkeys(said))


def lasting(setup: EffectiveConfig) -> list[str]:
    """What the user chose or cannot mend, and so is told only once."""
    chosen = [problem.with_fix(setup.project.path) for problem in setup.found.reader.problems if problem.chosen]
    enforced = [RULES_ARE_ENFORCED] if setup.enforced_rules() else []
    return [*enforced, *chosen, *_unsupported(setup, gating=False), *_native_plugins(setup)]


def _unsupported(setup: EffectiveConfig, gating: bool) -> Iterator[str]:
    """Those on the events that gate a call or prompt, or all others. Setup hooks run at no ordinary start anywhere."""
    for hook in setup.found.all_hooks():
        event = EVENTS[hook.handler.event]
        if (event.name in GATING) is gating and not event.on_request and setup.states.cannot_run(hook):
            status = setup.states.of(hook)
            if status.state is State.UNSUPPORTED:
                where = f"plugin {hook.plugin.id}" if hook.plugin else shorten(hook.file, setup.project.path)
                yield f"unsupported hook in {where}: {status.why}. See all with: ompbridge list"


def _cannot_run(setup: EffectiveConfig) -> Iterator[str]:
    yield from _unsupported(setup, gating=True)
    for hook in setup.found.all_hooks():
        handler = hook.handler
        status = setup.states.of(hook)
        where = shorten(hook.file, setup.project.path)
        is_matched = status.state is State.ACTIVE and EVENTS[handler.event].matcher_field
        if is_matched and matchers.is_invalid(handler.matcher):
            yield f'{where}: the matcher "{brief(handler.matcher)}" is not a valid regex, so it never matches.'


def _unapproved(setup: EffectiveConfig) -> Iterator[str]:
    hooks = [hook for hook in setup.found.all_hooks() if setup.states.of(hook).awaits_trust]
    is_refused = setup.approvals.record.mode is TrustMode.NEVER
    if is_refused:  # the user chose that for the project's hooks, and not for their own
        hooks = [hook for hook in hooks if not hook.supplied]
    for (file, supplied), number in Counter((hook.file, hook.supplied) for hook in hooks).items():
        fault = "would run unapproved code from this project"
        if supplied:
            fault = "is not approved" if number == 1 else "are not approved"
        yield f"{count(number, 'hook')} in {shorten(file, setup.project.path)} {fault} and did not run."
    keys = dict.fromkeys(subject.item.key for subject in setup.approvals.pending_claims())
    if keys and not is_refused:
        yield f"project settings that are not approved were not applied: {brief(', '.join(keys))}."


def of_parts(carried: LoadedComponents) -> list[tuple[str, bool]]:
    """What is missing of plugins here, each with whether a command mends it. Hooks have notices of their own."""
    from ompbridge.sync.settled import Settled

    settled = Settled(carried)
    if settled.holds():
        return []
    found = list(_of_parts(carried))
    if not any(can_be_mended for _, can_be_mended in found):
        settled.note()
    return found


def _of_parts(carried: LoadedComponents) -> Iterator[tuple[str, bool]]:
    from ompbridge.sync import component_target, coverage

    harness = carried.setup.harness
    by_fix: dict[str, list[str]] = {}
    for each in coverage.of_each(carried):
        provider = each.provider
        if provider.plugin or provider.hold is None:
            for gap in each.part_gaps:
                if gap.fix:
                    by_fix.setdefault(gap.fix, []).append(f"{provider.title} ({each.summary})")
                else:
                    yield f"{provider.title}: {gap.cause}.", False
    for fix, plugins in by_fix.items():
        yield f"{harness.title} has only a part of {brief('; '.join(dict.fromkeys(plugins)), 300)}. {fix}", True
    if coverage.SYNC not in by_fix and component_target.is_due(harness, carried.setup.project):
        yield f"{harness.title} still has parts of a plugin that has changed or is switched off. {coverage.SYNC}", True


def _native_plugins(setup: EffectiveConfig) -> list[str]:
    """For each plugin whose hooks are left to the harness."""
    said = {}
    for hook in setup.found.hooks:
        if hook.plugin and setup.switches.of_hook(hook) is Off.NATIVE_PLUGIN:
            said[hook.plugin.id] = (
                f"plugin {hook.plugin.id} has its own {setup.harness.title} support, which may cover less than its "
                f"hooks.\nRun those as well with: ompbridge enable {hook.plugin.id}"
            )
    return list(said.values())

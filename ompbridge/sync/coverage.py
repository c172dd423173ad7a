"""How much of each plugin works in a harness, and what would mend the rest."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ompbridge.components import limits
from ompbridge.components.component_set import ComponentSet, Omission, OmissionKind
from ompbridge.components.component_sources import ComponentSource, SkipReason
from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.components import ComponentKind, Prompt
from ompbridge.local.checks import Diagnostic
from ompbridge.local.text import brief
from ompbridge.trust.states import State

SYNC = "Run: ompbridge sync"
_TRUST = "Run ompbridge trust, then ompbridge sync"
_LISTED = 3


class Coverage(NamedTuple):
    provider: ComponentSource
    counts: dict[ComponentKind, tuple[int, int]]  # how many work, of how many
    hook_gaps: list[Diagnostic]
    part_gaps: list[Diagnostic]
    prompts: list[Prompt]  # those that work

    def limits(self) -> list[str]:
        """Looks at every file of its skills."""
        found = []
        for sentences in limits.of_prompts(self.provider.setup.harness.spec, self.prompts).values():
            found += sentences
        return found

    @property
    def is_whole(self) -> bool:
        return all(working == total for working, total in self.counts.values())

    @property
    def summary(self) -> str:
        return ", ".join(f"{kind.shown} {working}/{total}" for kind, (working, total) in self.counts.items())

    @property
    def explanation(self) -> str:
        return " ".join(gap.sentences for gap in (*self.hook_gaps, *self.part_gaps))


def of_each(carried: LoadedComponents) -> list[Coverage]:
    """Also of the `.claude` folders that hold something."""
    setup = carried.setup
    having = [each for each in carried.all if each.provider.hold is None and any(each.provider.parts)]
    is_due = False
    if having and setup.harness.spec.takes_files:
        from ompbridge.sync import component_target

        is_due = component_target.is_due(setup.harness, setup.project) or not component_target.has_bridge(
            setup.harness, setup.project
        )
    for each in carried.open:  # in their order, since the first claim to a name counts
        each.read_all()
    found = [_coverage(carried, each, is_due) for each in carried.all]
    return [each for each in found if each.counts or each.provider.plugin]


def _coverage(carried: LoadedComponents, holdings: ComponentSet, is_due: bool) -> Coverage:
    provider = holdings.provider
    totals = {kind: len(names) for kind, names in provider.parts.names().items()}
    left_out = [*holdings.left_out, *([] if provider.hold is SkipReason.OWN_PORT else holdings.only_in_claude)]
    missing = Counter(each.kind for each in left_out)
    gaps = list(_left_out(left_out, provider))
    if provider.hold is SkipReason.OWN_PORT:
        cause = f"{carried.setup.harness.title} has installed it itself, and loads that copy"
        gaps = [Diagnostic(cause)] if totals else []
    elif provider.hold:
        missing = Counter(totals) - Counter({kind: len(names) for kind, names in provider.read_by_harness().items()})
        gaps = [_held(provider)] if missing else []
    elif is_due and totals:
        missing = Counter(
            {kind: missing[kind] if kind is ComponentKind.PROGRAM else total for kind, total in totals.items()}
        )
        gaps.insert(0, Diagnostic(f"{carried.setup.harness.title}'s files for it are missing or out of date", SYNC))
    counts = {kind: (total - missing[kind], total) for kind, total in totals.items()}
    hook_counts, hook_gaps = _hooks(carried, provider)
    return Coverage(provider, hook_counts | counts, hook_gaps, gaps, [] if provider.hold else holdings.prompts)


def _hooks(
    carried: LoadedComponents, provider: ComponentSource
) -> tuple[dict[ComponentKind, tuple[int, int]], list[Diagnostic]]:
    """Those that its entry has replaced are none of its hooks. The reasons for the rest are told with each hook."""
    setup = carried.setup
    hooks = [
        hook
        for hook in setup.found.hooks
        if provider.plugin and hook.plugin is provider.plugin and not hook.is_replaced
    ]
    statuses = [setup.states.of(hook) for hook in hooks]
    idle = [status.why for status in statuses if status.state is not State.ACTIVE]
    gaps = [Diagnostic(f"A hook does not run: {why}") for why in dict.fromkeys(idle)]
    return ({ComponentKind.HOOK: (len(hooks) - len(idle), len(hooks))} if hooks else {}), gaps


def _held(provider: ComponentSource) -> Diagnostic:
    if provider.hold is SkipReason.DAMAGED:
        return Diagnostic("Its files are not as they were approved", SYNC)
    if provider.hold is SkipReason.UNTRUSTED:
        return Diagnostic("This project is not approved", _TRUST)
    if provider.plugin or provider.is_supplied:
        return Diagnostic("It has not been synced", SYNC)
    return Diagnostic("Your own have not been synced", "Run: ompbridge sync --personal")


def _left_out(left_out: list[Omission], provider: ComponentSource) -> Iterator[Diagnostic]:
    alike: dict[tuple[ComponentKind, OmissionKind, str], list[str]] = {}
    for each in left_out:
        alike.setdefault((each.kind, each.why, each.text), []).append(each.name)
    for (kind, why, text), names in alike.items():
        listed = brief(", ".join(names[:_LISTED]), 100) + (
            f" and {len(names) - _LISTED} more" if names[_LISTED:] else ""
        )
        fixes = {
            OmissionKind.UNAPPROVED: SYNC if provider.plugin else "Run: ompbridge trust",
            OmissionKind.UNSEEN: SYNC,
            OmissionKind.UNTRUSTED: _TRUST,
        }
        noun = kind.shown if len(names) > 1 else kind.shown.removesuffix("s")
        yield Diagnostic(f"Left out the {noun} {listed}: {text}", fixes.get(why, ""))

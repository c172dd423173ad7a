"""Says how much of each plugin works where."""

from collections.abc import Collection, Sequence
from functools import partial

from ompbridge.cli import output, screen
from ompbridge.components import skill_budget
from ompbridge.components.loaded import LoadedComponents
from ompbridge.doctor import readiness
from ompbridge.harnesses.base import Harness
from ompbridge.local.project import Project
from ompbridge.sync import coverage
from ompbridge.sync.coverage import Coverage

# The titles of harnesses, by how much of a plugin works there, and the sentences that say why.
_Alike = dict[tuple[str, tuple[str, ...]], list[str]]


def show_coverage(
    project: Project, harnesses: Sequence[Harness], names: Collection[str] | None = None, only_partial: bool = False
) -> None:
    """Harnesses in which a plugin fares alike share a line. `names` are those of the plugins to show."""
    by_plugin: dict[str, _Alike] = {}
    crowded = []
    for harness in harnesses:
        loaded = LoadedComponents(readiness.load(project, harness)[0])
        covered = coverage.of_each(loaded)
        crowded.append(skill_budget.if_near(loaded))
        for each in covered:
            if _is_wanted(each, names) and not (only_partial and each.is_whole):
                alike = by_plugin.setdefault(each.provider.title, {})
                gaps = [f"{gap.cause}. {gap.fix}".strip() for gap in (*each.hook_gaps, *each.part_gaps)]
                sentences = (*gaps, *(f"Limited: {limit}." for limit in each.limits()))
                alike.setdefault((each.summary, sentences), []).append(harness.title)
    screen.show([partial(_show_each, by_plugin)], advice="For all, run: ompbridge doctor --all")
    output.warn_of_each([f"{each.warning} {skill_budget.FIX}" for each in crowded if each and each.skills > each.room])


def _show_each(by_plugin: dict[str, _Alike]) -> None:
    """What holds in all harnesses is said once."""
    for title, alike in by_plugin.items():
        first, *others = (sentences for _, sentences in alike)
        common = [each for each in first if others and all(each in sentences for sentences in others)]
        for (summary, sentences), titles in alike.items():
            output.wrapped(f"{title} in {', '.join(titles)}: {summary}")
            own = [each for each in sentences if each not in common]
            if own:
                output.wrapped(" ".join(own), 2)
        if common:
            output.wrapped(f"{title} in all of these: {' '.join(common)}")


def _is_wanted(each: Coverage, names: Collection[str] | None) -> bool:
    provider = each.provider
    if names is not None:
        return bool(each.counts) and provider.plugin is not None and provider.plugin.name in names
    return bool(each.counts) and (provider.plugin is not None or provider.hold is None)

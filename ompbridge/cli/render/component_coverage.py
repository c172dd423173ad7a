"""Says how much of each plugin works where."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial

from ompbridge.cli import output, screen
from ompbridge.components import skill_budget
from ompbridge.components.loaded import LoadedComponents
from ompbridge.doctor import readiness
from ompbridge.harnesses.base import Harness
from ompbridge.local.project import Project
from ompbridge.local.text import said_once
from ompbridge.sync import coverage
from ompbridge.sync.coverage import Coverage

# Of one plugin, by the titles of harnesses.
_InEach = dict[str, Coverage]


def show_coverage(
    project: Project, harnesses: Sequence[Harness], names: Collection[str] | None = None, only_partial: bool = False
) -> None:
    """`names` are those of the plugins to show."""
    by_plugin: dict[str, _InEach] = {}
    crowded = []
    for harness in harnesses:
        loaded = LoadedComponents(readiness.load(project, harness)[0])
        covered = coverage.of_each(loaded)
        crowded.append(skill_budget.if_near(loaded))
        for each in covered:
            if _is_wanted(each, names) and not (only_partial and each.is_whole):
                by_plugin.setdefault(each.provider.title, {})[harness.title] = each
    screen.show([partial(_show_each, by_plugin)], advice="For all, run: ompbridge doctor --all")
    output.warn_of_each([f"{each.warning} {skill_budget.FIX}" for each in crowded if each and each.skills > each.room])


def _show_each(by_plugin: dict[str, _InEach]) -> None:
    """Harnesses with the same numbers share a line, and each reason is said once."""
    for plugin, in_each in by_plugin.items():
        alike: dict[str, list[str]] = {}
        for title, each in in_each.items():
            alike.setdefault(each.summary, []).append(title)
        for summary, titles in alike.items():
            output.wrapped(f"{plugin} in {', '.join(titles)}: {summary}")
        for reason, titles in said_once(_reasons(in_each)).items():
            where = ", ".join(titles)
            is_placed = len(titles) == len(in_each) or f" in {where}." in reason
            output.wrapped(reason if is_placed else f"{where}: {reason}", 2)


def _reasons(in_each: _InEach) -> Iterator[tuple[str, str]]:
    """Those of hooks come first, since the end may be cut off."""
    for title, each in in_each.items():
        yield from ((title, gap.sentences) for gap in each.hook_gaps)
    for title, each in in_each.items():
        yield from ((title, gap.sentences) for gap in each.part_gaps)
    for title, each in in_each.items():
        yield from ((title, f"Limited: {limit}.") for limit in each.limits())


def _is_wanted(each: Coverage, names: Collection[str] | None) -> bool:
    provider = each.provider
    if names is not None:
        return bool(each.counts) and provider.plugin is not None and provider.plugin.name in names
    return bool(each.counts) and (provider.plugin is not None or provider.hold is None)

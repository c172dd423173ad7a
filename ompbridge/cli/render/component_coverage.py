"""Says how much of each plugin works where."""

from collections.abc import Collection, Sequence

from ompbridge.cli import output
from ompbridge.components import skill_budget
from ompbridge.components.loaded import LoadedComponents
from ompbridge.doctor import readiness
from ompbridge.harnesses.base import Harness
from ompbridge.local.project import Project
from ompbridge.sync import coverage
from ompbridge.sync.coverage import Coverage


def show_coverage(
    project: Project, harnesses: Sequence[Harness], names: Collection[str] | None = None, only_partial: bool = False
) -> None:
    """Harnesses in which a plugin fares alike share a line. `names` are those of the plugins to show."""
    by_plugin: dict[str, dict[tuple[str, str], list[str]]] = {}
    crowded = []
    for harness in harnesses:
        loaded = LoadedComponents(readiness.load(project, harness)[0])
        covered = coverage.of_each(loaded)
        crowded.append(skill_budget.if_near(loaded))
        for each in covered:
            if _is_wanted(each, names) and not (only_partial and each.is_whole):
                alike = by_plugin.setdefault(each.provider.title, {})
                limited = [f"Limited: {limit}." for limit in each.limits()]
                alike.setdefault((each.summary, " ".join([each.explanation, *limited]).strip()), []).append(
                    harness.title
                )
    for title, alike in by_plugin.items():
        for (summary, explanation), titles in alike.items():
            output.wrapped(f"{title} in {', '.join(titles)}: {summary}")
            if explanation:
                output.wrapped(explanation, 2)
    output.warn_of_each([f"{each.warning} {skill_budget.FIX}" for each in crowded if each and each.skills > each.room])


def _is_wanted(each: Coverage, names: Collection[str] | None) -> bool:
    provider = each.provider
    if names is not None:
        return bool(each.counts) and provider.plugin is not None and provider.plugin.name in names
    return bool(each.counts) and (provider.plugin is not None or provider.hold is None)

"""Checks on how much of each plugin, and of each `.claude` folder, reaches a harness."""

from collections.abc import Iterator, Sequence

from ompbridge.components import skill_budget
from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.components import ComponentKind
from ompbridge.discovery.model import ProblemKind
from ompbridge.harnesses.component_writer import each_agent
from ompbridge.instructions import locations
from ompbridge.instructions.loaded import LoadedInstructions
from ompbridge.local import places
from ompbridge.local.checks import Check, CheckStatus, Diagnostic
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief, some
from ompbridge.sync import component_target, coverage
from ompbridge.sync.coverage import Coverage
from ompbridge.trust.setup import EffectiveConfig


def checks(of_each_harness: Sequence[LoadedComponents]) -> Iterator[Check]:
    """Harnesses in which a plugin fares alike share a line."""
    alike: dict[tuple[str, Check], list[str]] = {}
    for loaded in of_each_harness:
        setup = loaded.setup
        found = coverage.of_each(loaded)
        crowded = skill_budget.if_near(loaded)
        if crowded:
            yield Check.warning("skill-budget", crowded.warning, skill_budget.FIX)
        for each in filter(lambda one: one.counts, found):
            alike.setdefault((each.provider.title, _check(each)), []).append(setup.harness.title)
        is_told = any(gap.fix == coverage.SYNC for gap in _gaps(found))
        if not is_told and component_target.is_due(setup.harness, setup.project):
            message = f"{setup.harness.title} still has parts of a plugin that has changed or is switched off."
            yield Check.warning(ProblemKind.SYNC_DUE, message, coverage.SYNC)
        yield from _generated_files(setup)
    for (title, check), harnesses in alike.items():
        yield check._replace(message=f"{title} in {', '.join(harnesses)}: {check.message}")
    yield from _instructions(of_each_harness[0])
    yield from _ignored_by_agents(of_each_harness[0])


def _generated_files(setup: EffectiveConfig) -> Iterator[Check]:
    for target in component_target.as_first_seen(setup.harness, setup.project):
        try:
            for path in target.damaged:
                message = f"{places.shorten(path)} is generated, and has been edited or deleted."
                yield Check.warning(
                    ProblemKind.SYNC_DUE, message, "Repair it with ompbridge sync, which keeps an edit."
                )
        except UserError as error:
            yield Check.error("newer", str(error), "")


def _ignored_by_agents(carried: LoadedComponents) -> Iterator[Check]:
    by_keys: dict[str, list[str]] = {}
    for agent in each_agent(carried.bundles()):
        if agent.ignored:
            by_keys.setdefault(", ".join(agent.ignored), []).append(agent.name)
    for keys, names in by_keys.items():
        agents = f"the agent{'s' * (len(names) > 1)} {brief(', '.join(names), 80)}"
        yield Check.warning(
            "not-enforced", f"Only Claude Code applies {keys} of {agents}.", "Do not rely on that elsewhere."
        )


def _gaps(found: list[Coverage]) -> Iterator[Diagnostic]:
    for each in found:
        yield from each.part_gaps


def _check(each: Coverage) -> Check:
    """Hooks that do not run have checks of their own."""
    causes = " ".join(
        [*(f"{gap.cause}." for gap in each.part_gaps), *(f"Limited: {limit}." for limit in each.limits())]
    )
    fixes = " ".join(dict.fromkeys(gap.fix for gap in each.part_gaps if gap.fix))
    is_optional = each.provider.plugin is None and each.provider.hold is not None
    status = CheckStatus.OK if each.is_whole or is_optional or not each.part_gaps else CheckStatus.WARNING
    if status is CheckStatus.WARNING:  # so that harnesses which differ only in hooks share a line
        each = each._replace(
            counts={kind: pair for kind, pair in each.counts.items() if kind is not ComponentKind.HOOK}
        )
    return Check("left-behind" if is_optional else "parts", status, f"{each.summary}. {causes}".strip(), fixes)


def _instructions(carried: LoadedComponents) -> Iterator[Check]:
    loaded = LoadedInstructions(carried.setup, carried)
    project = carried.setup.project
    own = locations.of_user(project)
    if own and not carried.consent.personal:
        message = f"{some([places.shorten(file.path) for file in own], 2)}: not given to your other agents."
        yield Check("left-behind", CheckStatus.OK, message, "Run: ompbridge sync --personal")
    for document, request in loaded.awaited():
        message = f"{places.shorten(document.file.path, project.path)} waits for your approval, since {request.runs}."
        yield Check.warning("instructions", message, f"Review it with: {loaded.approval_command(document)}")
    for problem in loaded.problems():
        yield Check.warning("instructions", f"Of your instructions, {problem}.", "The rest arrives.")

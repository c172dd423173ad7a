"""A folder's hooks as one harness would run them. They are found first, and then each one's state is judged."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.contract.permission_rules import Rule
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.assumed import NOTHING, Assumed
from ompbridge.discovery.discover import DiscoveredConfig, discover, read_sources
from ompbridge.discovery.model import Problem, ProblemKind, ProjectSetting
from ompbridge.discovery.reader import Reader
from ompbridge.harnesses.base import Harness
from ompbridge.local import config, places
from ompbridge.local.config import Config
from ompbridge.local.project import Project
from ompbridge.trust import store
from ompbridge.trust.approvals import Approvals
from ompbridge.trust.guards import GuardChanges
from ompbridge.trust.states import HookStates, State
from ompbridge.trust.store import TrustRecord
from ompbridge.trust.switches import Switches

if TYPE_CHECKING:  # following commands into files is loaded on first need
    from ompbridge.trust.items import ApprovalRequest

_LISTED = 3  # faulty rules


class EffectiveConfig(NamedTuple):
    project: Project
    harness: Harness
    config: Config
    found: DiscoveredConfig
    approvals: Approvals
    switches: Switches
    guards: GuardChanges
    states: HookStates

    def is_stale(self) -> bool:
        """Whether a file that this was read from has changed."""
        return self.found.reader.watch.stale()

    def enforces(self, rule: Rule) -> bool:
        return rule.origin.scope is Scope.MANAGED or self.config.enforces_rules(self.harness.name)

    def enforced_rules(self) -> list[Rule]:
        return list(filter(self.enforces, self.found.rules))

    def state_of(self, rule: Rule) -> State:
        if not self.enforces(rule):
            return State.DISABLED
        if rule.tool in self.found.unseen.tools or GUARD not in self.harness.spec.events:
            return State.UNSUPPORTED
        return State.INACTIVE if self.states.obstacle else State.ACTIVE

    def active_rules(self) -> list[Rule]:
        """Those that the user may be told are enforced."""
        return [rule for rule in self.found.rules if self.state_of(rule) is State.ACTIVE]

    def warnings(self) -> list[str]:
        """The problems that keep a hook from running, each with its fix."""
        problems = [problem for problem in self.found.problems() if not (problem.quiet or problem.chosen)]
        on_rules = [problem for problem in problems if problem.kind is ProblemKind.RULE]
        if not self.config.enforces_rules(self.harness.name):
            return [problem.with_fix(self.project.path) for problem in problems if problem not in on_rules]
        said = [problem.with_fix(self.project.path) for problem in problems if problem not in on_rules[_LISTED:]]
        if on_rules[_LISTED:]:
            said.append(f"{len(on_rules) - _LISTED} more permission rules cannot work. See them with: ompbridge doctor")
        return said


def load(
    project: Project,
    harness: Harness,
    last_good: dict[str, Json] | None = None,
    held: Container[str] = (),
    begun_with: Container[str] = (),
    assumed: Assumed = NOTHING,
) -> EffectiveConfig:
    """The `held` settings files count with their last good content, and plugins in the versions `begun_with`."""
    reader = Reader(project, last_good, held)
    reader.watch.note(places.config_file())
    reader.watch.note(store.record_file(project))
    own_config = config.load()
    record = store.load(project)

    sources = read_sources(reader, own_config.claude_json_hooks, begun_with, assumed)
    claims = [(claim, _claim_subject(reader, claim)) for claim in sources.claims()]
    approved = {claim.id for claim, subject in claims if record.approves(subject.item)}
    found = discover(sources, approved, harness)
    _report_own_files(reader, own_config, record)

    approvals = Approvals(project, record, found, claims)
    switches = Switches(own_config, harness, found.imported)
    guards = GuardChanges(found, approvals, switches)
    states = HookStates(harness.spec, approvals, switches, guards, found.unseen)
    return EffectiveConfig(project, harness, own_config, found, approvals, switches, guards, states)


def _claim_subject(reader: Reader, claim: ProjectSetting) -> ApprovalRequest:
    from ompbridge.trust.items import claim_subject

    subject = claim_subject(reader.project, claim)
    for path in subject.executed.watch.seen:
        reader.watch.note(path)
    return subject


def _report_own_files(reader: Reader, own_config: Config, record: TrustRecord) -> None:
    for line, cause in own_config.faults:
        fix = "Correct that line."
        effect = "the last good values hold, and nothing is pruned"
        reader.report(Problem(ProblemKind.CONFIG, places.config_file(), cause, fix, line, effect=effect, error=True))
    if record.damage:
        cause = f"this trust record cannot be read ({record.damage}), so it approves nothing"
        fix = "Upgrade ompbridge." if record.too_new else "Approve the project again with: ompbridge trust"
        reader.report(Problem(ProblemKind.TRUST_STORE, store.record_file(reader.project), cause, fix, error=True))

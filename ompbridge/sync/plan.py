"""One plan from a goal to the present state of the store and of each harness. Making it changes nothing."""

from typing import NamedTuple

from ompbridge.carry.consent import Consent
from ompbridge.discovery import activations
from ompbridge.discovery.activations import Record
from ompbridge.local import places
from ompbridge.local.errors import Refusal
from ompbridge.plugins import data_folders, documents, lock, options, wishes
from ompbridge.plugins.goals import Goal
from ompbridge.plugins.options import Option
from ompbridge.plugins.session import Session
from ompbridge.sync import claude_target, file_changes, plugin_bridges
from ompbridge.sync.bridge_target import BridgeTarget
from ompbridge.sync.claude_target import ClaudeTarget
from ompbridge.sync.file_changes import FileChange
from ompbridge.sync.plugin_changes import Change, Choices, Planner, next_record


class Plan(NamedTuple):
    goal: Goal
    changes: list[Change]
    before: Record
    record: Record
    harnesses: list[str]  # those that get the plugins
    documents: list[FileChange]  # ompbridge.toml and the lock, in this order
    install: list[BridgeTarget]
    uninstall: list[BridgeTarget]
    claude: ClaudeTarget
    does_nothing: bool

    def missing_options(self, change: Change) -> list[Option]:
        return options.missing(change.options(), self.record.options_of(change.new)) if change.new else []


class ConsentPlan(NamedTuple):
    """For what ompbridge did not add: other programs' plugins, and `.claude` folders."""

    consent: Consent
    install: list[BridgeTarget]


def make(session: Session, goal: Goal, choices: Choices) -> Plan:
    place = goal.place
    before = activations.load(place)
    if before.too_new:
        raise Refusal(f"{places.shorten(place.record_file)}: {before.damage}. Upgrade ompbridge; nothing was changed.")
    planner = Planner(session, goal, choices, before)
    names = sorted(
        name for name in goal.focus if name in goal.after.lock or name in before.active or name in goal.before.lock
    )
    changes = session.fetcher.each(planner.change, names)
    record = next_record(before, goal, changes, choices)
    data_folders.refuse_sharing(place, record, [change.name for change in changes if change.new and not change.old])
    claude = claude_target.planned(session.project, place, before, record)
    arriving = [change.new for change in changes if change.new and (choices.sets_up or not change.old)]
    harnesses = [name for name in planner.available if any(each.serves(name) for each in arriving)]
    install = plugin_bridges.lacking(harnesses, session.project)
    uninstall = plugin_bridges.idle(record, session.project)
    new_documents = _documents(goal)

    claude_is_due = claude.is_due()
    fills_store = any(change.is_staged or change.needs_packages for change in changes)
    is_same = claude.record._replace(retired=()) == before._replace(retired=())
    return Plan(
        goal=goal,
        changes=changes,
        before=before,
        record=claude.record,
        harnesses=harnesses,
        documents=new_documents,
        install=install,
        uninstall=uninstall,
        claude=claude,
        does_nothing=is_same and not (fills_store or new_documents or install or uninstall or claude_is_due),
    )


def _documents(goal: Goal) -> list[FileChange]:
    place = goal.place
    texts = {}
    text = wishes.render(place, goal.before.wishes, goal.after.wishes)
    if text is not None:
        texts[place.wishes_file] = text
    locked = {name: each for name, each in goal.after.lock.items() if each.hash}
    if locked != goal.before.lock or lock.shows_a_secret(place, goal.before.lock):
        texts[place.lock_file] = lock.render(place, locked)
    for path in texts:
        documents.refuse_a_way_out(path, wishes.project_of(place))
    return [FileChange(path, text.encode(), file_changes.SHARED) for path, text in texts.items()]

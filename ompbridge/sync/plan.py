"""One plan from a resolution to the present state of the store and of each harness. Making it changes nothing."""

import os
from typing import NamedTuple

from ompbridge.plugins import data_folders, lock, manifest, options, versioned_toml
from ompbridge.plugins.options import Option
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.requests import Resolution
from ompbridge.state import installed_plugins
from ompbridge.state.consent import Consent
from ompbridge.state.installed_plugins import PluginRecord
from ompbridge.sync import claude_target, file_changes, plugin_bridges
from ompbridge.sync.bridge_target import BridgeTarget
from ompbridge.sync.claude_target import ClaudeTarget
from ompbridge.sync.file_changes import FileChange
from ompbridge.sync.plugin_changes import Planner, PlanOptions, PluginChange, next_record


class Plan(NamedTuple):
    resolution: Resolution
    changes: list[PluginChange]
    before: PluginRecord
    record: PluginRecord
    harnesses: list[str]  # those that get the plugins
    documents: list[FileChange]  # ompbridge.toml and the lock, in this order
    install: list[BridgeTarget]
    uninstall: list[BridgeTarget]
    claude: ClaudeTarget
    does_nothing: bool

    def missing_options(self, change: PluginChange) -> list[Option]:
        return options.missing(change.options(), self.record.options_of(change.new)) if change.new else []


class ConsentPlan(NamedTuple):
    """For what ompbridge did not add: other programs' plugins, and `.claude` folders."""

    consent: Consent
    install: list[BridgeTarget]


def make(session: PluginSession, resolution: Resolution, choices: PlanOptions) -> Plan:
    place = resolution.place
    before = installed_plugins.load(place)
    installed_plugins.refuse_newer(place, before)
    planner = Planner(session, resolution, choices, before)
    names = sorted(
        name
        for name in resolution.affected
        if name in resolution.after.lock or name in before.active or name in resolution.before.lock
    )
    changes = session.fetcher.each(planner.change, names)
    record = next_record(before, resolution, changes, choices)
    data_folders.refuse_sharing(place, record, [change.name for change in changes if change.new and not change.old])
    claude = claude_target.planned(session.project, place, before, record)
    arriving = [change.new for change in changes if change.new and (choices.sets_up or not change.old)]
    harnesses = [name for name in planner.available if any(each.serves(name) for each in arriving)]
    install = plugin_bridges.lacking(harnesses, session.project)
    uninstall = plugin_bridges.idle(record, session.project)
    new_documents = _documents(resolution)

    claude_is_due = claude.is_due()
    is_unfinished = os.path.exists(place.unfinished_file)
    has_work = is_unfinished or any(change.is_staged or change.needs_packages for change in changes)
    is_same = claude.record._replace(retired=()) == before._replace(retired=())
    return Plan(
        resolution=resolution,
        changes=changes,
        before=before,
        record=claude.record,
        harnesses=harnesses,
        documents=new_documents,
        install=install,
        uninstall=uninstall,
        claude=claude,
        does_nothing=is_same and not (has_work or new_documents or install or uninstall or claude_is_due),
    )


def _documents(resolution: Resolution) -> list[FileChange]:
    place = resolution.place
    texts = {}
    text = manifest.render(place, resolution.before.manifest, resolution.after.manifest)
    if text is not None:
        texts[place.manifest_file] = text
    locked = {name: each for name, each in resolution.after.lock.items() if each.hash}
    if locked != resolution.before.lock or lock.shows_a_secret(place, resolution.before.lock):
        texts[place.lock_file] = lock.render(place, locked)
    for path in texts:
        versioned_toml.refuse_a_way_out(path, manifest.project_of(place))
    return [FileChange(path, text.encode(), file_changes.SHARED) for path, text in texts.items()]

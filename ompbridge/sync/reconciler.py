"""Applies a plan. Each step is atomic and can be repeated, so `sync` finishes what a killed command began."""

from collections.abc import Iterator
from typing import NamedTuple

from ompbridge.harnesses.base import Harness
from ompbridge.local import places
from ompbridge.plugins import data_folders, packages, store
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.state import consent, installed_plugins
from ompbridge.state.installed_plugins import PluginRecord, PluginScope
from ompbridge.sync import component_target, file_changes, plugin_bridges
from ompbridge.sync.claude_target import ClaudeTarget
from ompbridge.sync.plan import ConsentPlan, Plan


class Applied(NamedTuple):
    regenerated: list[Harness]  # those whose generated files have changed
    notices: list[str]


def apply(session: PluginSession, plan: Plan) -> Applied:
    applied = Applied([], [])
    with error_context(", ".join(change.name for change in plan.changes if change.old != change.new) or "plugins"):
        if not plan.does_nothing:
            notices = [*_fill_store(session, plan), *_activate(session, plan)]
            refreshed = component_target.refresh(session.project)
            applied = Applied(refreshed.harnesses, notices + refreshed.notices)
        _free_unused(plan.claude)
    return applied


def apply_consent(session: PluginSession, plan: ConsentPlan) -> Applied:
    if plan.consent != consent.load():
        consent.save(plan.consent)
    for target in plan.install:
        target.apply()
    return Applied(*component_target.refresh(session.project))


def _fill_store(session: PluginSession, plan: Plan) -> Iterator[str]:
    for change in plan.changes:
        if change.new and change.is_staged:
            store.keep(change.files, change.new.root)
    for change in plan.changes:
        if change.new and change.needs_packages:
            with session.fetcher.progress(f"Installing the Node packages of {change.name}"):
                yield from filter(None, [packages.install(change.new, session.programs)])


def _activate(session: PluginSession, plan: Plan) -> Iterator[str]:
    place, before, record = plan.resolution.place, plan.before, plan.record
    # The yes comes first, so that finishing the job needs no second one.
    installed_plugins.save(
        place, before._replace(approved=record.approved, options=before.options | record.options, damage="")
    )
    file_changes.apply(plan.documents)
    for change in plan.changes:
        if change.old != change.new:
            yield from data_folders.hand_over(place, change.old, change.new)
    for target in plan.install:
        plugin_bridges.install(target)
    # With this, every bridge has the new state. What Claude Code's switches were is kept until they are restored.
    installed_plugins.save(place, record._replace(outranked=before.outranked | record.outranked))
    if plan.claude.is_due():
        yield from plan.claude.apply(session.programs, session.staging)
    installed_plugins.save(place, record)
    for target in plan.uninstall:
        plugin_bridges.uninstall(target)


def _free_unused(claude: ClaudeTarget) -> None:
    records = installed_plugins.load_all()
    if any(record.damage for record in records):
        return
    used: set[str] = set()
    for record in records:
        used.update(activation.root for activation in (*record.active.values(), *record.retired))
    store.free_all_but(used, places.store_dir())
    claude.free_copies()


def withdraw(session: PluginSession, place: PluginScope) -> list[str]:
    """Takes back every approval of a place. Its manifest and lock stay. Returns notices."""
    before = installed_plugins.load(place)
    for activation in before.active.values():
        list(data_folders.hand_over(place, activation, None))
    record = PluginRecord(place.identity)
    claude = ClaudeTarget(place, record, before.outranked)
    installed_plugins.save(place, record._replace(outranked=before.outranked))
    notices = list(claude.apply(session.programs, session.staging)) if claude.is_due() else []
    installed_plugins.save(place, record)
    _free_unused(claude)
    return notices

"""Applies a plan. Each step is atomic and can be repeated, so `sync` finishes what a killed command began."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ompbridge.discovery import integrity
from ompbridge.harnesses.base import Harness
from ompbridge.local import config, files, places, snapshot
from ompbridge.local.watch import TICK_NS
from ompbridge.plugins import data_folders, packages, store
from ompbridge.plugins.fetch.fetcher import error_context
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.requests import Predecessor
from ompbridge.state import consent, installed_plugins
from ompbridge.state.installed_plugins import InstalledPlugin, PluginRecord, PluginScope
from ompbridge.sync import claude_target, component_target, file_changes, plugin_bridges
from ompbridge.sync.claude_target import ClaudeTarget
from ompbridge.sync.file_changes import CannotWrite
from ompbridge.sync.plan import ConsentPlan, Plan


class Applied(NamedTuple):
    regenerated: list[Harness]  # those whose generated files have changed
    notices: list[str]


def apply(session: PluginSession, plan: Plan) -> Applied:
    applied = Applied([], [])
    unfinished = plan.resolution.place.unfinished_file
    with error_context(", ".join(change.name for change in plan.changes if change.old != change.new) or "plugins"):
        if not plan.does_nothing:
            files.write_atomic(unfinished, " ".join(plan.resolution.affected).encode(), sync=False)
            notices = [*_fill_store(session, plan), *_activate(session, plan)]
            snapshot.forget()
            applied = _regenerate(session, notices)
        _free_unused(plan.claude)
        if not plan.does_nothing:
            os.unlink(unfinished)
            _stamp_as_checked(plan.record)
    return applied


def _stamp_as_checked(record: PluginRecord) -> None:
    """So that the next event need not read every file. One that has only just been written gets no stamp."""
    time.sleep(TICK_NS / 1e9)
    for plugin in record.active.values():
        if plugin.hash:
            integrity.damage(plugin.root, plugin.hash)


def apply_consent(session: PluginSession, plan: ConsentPlan) -> Applied:
    if plan.consent != consent.load():
        consent.save(plan.consent)
    notices: list[str] = []
    for target in plan.install:
        with _or_named(session, target.harness.title, notices):
            target.apply()
    return _regenerate(session, notices)


def _regenerate(session: PluginSession, notices: list[str]) -> Applied:
    refreshed = component_target.refresh(session.project)
    session.unwritten += refreshed.unwritten
    return Applied(refreshed.harnesses, notices + refreshed.notices)


@contextmanager
def _or_named(session: PluginSession, title: str, notices: list[str]) -> Iterator[None]:
    try:
        yield
    except CannotWrite as error:
        session.unwritten.append(title)
        notices.append(f"{title}: {error} Then run: ompbridge sync")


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
    for name, predecessor in plan.resolution.inherited.items():
        _take_over(place, record.active[name], predecessor)
    notices: list[str] = []
    for target in plan.install:
        with _or_named(session, target.harness.title, notices):
            plugin_bridges.install(target)
    # With this, every bridge has the new state. What Claude Code's switches were is kept until they are restored.
    installed_plugins.save(place, record._replace(outranked=before.outranked | record.outranked))
    with _or_named(session, claude_target.TITLE, notices):
        if plan.claude.is_due():
            notices += plan.claude.apply(session.programs, session.staging)
        installed_plugins.save(place, record)
    for target in plan.uninstall:
        with _or_named(session, target.harness.title, notices):
            plugin_bridges.uninstall(target)
    yield from notices


def _take_over(place: PluginScope, successor: InstalledPlugin, predecessor: Predecessor) -> None:
    data_folders.take_over(place, successor.name, predecessor.data)
    switches = {} if predecessor.id == successor.id else config.load().switches
    for harness, name in sorted(switches, key=lambda key: key[0] is not None):
        if name == predecessor.id:
            config.set_switch(successor.id, harness, switches[harness, name], explicit=True)
    if predecessor.is_off:
        config.set_switch(successor.id, None, False)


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


def take_from_claude(session: PluginSession, place: PluginScope) -> list[str]:
    """The plugins stay added, so `sync` gives them back. Returns notices."""
    before = installed_plugins.load(place)
    claude = claude_target.withdrawn(place, before)
    installed_plugins.save(place, claude.record._replace(outranked=before.outranked))
    notices: list[str] = []
    with _or_named(session, claude_target.TITLE, notices):
        notices += claude.apply(session.programs, session.staging)
        installed_plugins.save(place, claude.record)
    return notices

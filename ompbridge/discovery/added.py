"""The plugins that ompbridge has added, and which copy loads where several have one name."""

import os
from collections.abc import Container, Sequence
from typing import NamedTuple

from ompbridge.contract.scopes import Scope
from ompbridge.discovery.assumed import NOTHING, Assumed
from ompbridge.discovery.model import Plugin, PluginSource, Problem, ProblemKind
from ompbridge.discovery.plugins import data_dir
from ompbridge.discovery.reader import Reader
from ompbridge.discovery.settings import Layer
from ompbridge.local import places
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import InstalledPlugin, PluginRecord, PluginScope

Records = dict[PluginScope, PluginRecord]


class Added(NamedTuple):
    records: Records = {}
    begun_with: Container[str] = ()  # the approvals of the versions that the conversation began with

    def plugins(self, reader: Reader, harness: str) -> list[Plugin]:
        found = []
        for place, record in self.records.items():
            earlier = {each.name: each for each in record.retired if each.approval in self.begun_with}
            for current in record.active.values():
                plugin = _plugin(reader, place, record, earlier.get(current.name, current))
                found.append(plugin if current.serves(harness) else _not_for(plugin, place, harness))
        return found

    def versions(self) -> list[str]:
        """What a conversation that begins now keeps."""
        approvals = []
        for record in self.records.values():
            approvals += [activation.approval for activation in record.active.values()]
        return approvals

    def without_own_switches(self, layer: Layer) -> Layer:
        """Leaves out the keys by which Claude Code gets these same plugins."""
        if not layer.plugins:
            return layer
        return layer._replace(plugins={key: on for key, on in layer.plugins.items() if not self._is_own(layer, key)})

    def _is_own(self, layer: Layer, key: str) -> bool:
        name, _, marketplace = key.rpartition("@")
        for place, record in self.records.items():
            if layer.scope is Scope.USER and marketplace == place.name:
                return True
            is_given = marketplace == place.name and name in record.active
            is_outranked = key in record.outranked and layer.plugins[key] is False
            if layer.scope is Scope.LOCAL and place.scope is Scope.PROJECT and (is_given or is_outranked):
                return True
        return False


def read(reader: Reader, begun_with: Container[str] = (), assumed: Assumed = NOTHING) -> Added:
    records = {}
    for place in PluginScope.each_in(reader.project):
        # Nothing loads from these two, but a change to them is announced.
        reader.watch.note(place.manifest_file)
        reader.watch.note(place.lock_file)
        records[place] = (
            installed_plugins.load(place) if reader.watch.note(place.record_file) else PluginRecord(place.identity)
        )
        records[place] = assumed.records.get(place, records[place])
        if records[place].damage:
            _report_damage(reader, place, records[place])
    reader.watch.note(places.consent_file())
    return Added(records, begun_with)


def _report_damage(reader: Reader, place: PluginScope, record: PluginRecord) -> None:
    cause = f"this record of approved plugins cannot be read ({record.damage})"
    effect = "its last copy holds" if record.active else "none of them runs"
    fix = "Upgrade ompbridge." if record.too_new else "Write it again with: ompbridge sync"
    reader.report(Problem(ProblemKind.TRUST_STORE, place.record_file, cause, fix, effect=effect, error=True))


def _plugin(reader: Reader, place: PluginScope, record: PluginRecord, activation: InstalledPlugin) -> Plugin:
    options = record.options_of(activation)
    for path, document in activation.declared.items():
        reader.take_as(os.path.join(activation.root, path), document)
    if not activation.hash and not reader.watch.note(activation.root):
        cause = f"the linked folder of plugin {activation.id} is gone, so it does not run"
        fix = f"Restore it, or run: ompbridge remove {activation.name}"
        reader.report(Problem(ProblemKind.PLUGIN_MISSING, activation.root, cause, fix, error=True))
    return Plugin(
        activation.id,
        activation.root,
        place.scope,
        PluginSource.ADDED if activation.hash else PluginSource.LINKED,
        activation.version,
        data_dir(place.claude_id(activation.name)),  # the one that Claude Code gives it
        options=options.plain | options.sensitive,
        sensitive=list(options.sensitive),
        entry=activation.entry,
        listing=place.lock_file,
        activation=activation,
        has_reviewed_texts=not activation.hash or record.has_shown_texts(activation.name, activation.approval),
    )


def _not_for(plugin: Plugin, place: PluginScope, harness: str) -> Plugin:
    why = f"it was not added for {harness}; to add it: ompbridge add {plugin.name}{place.option} --harness {harness}"
    return plugin._replace(enabled=False, why_off=why)


def combine(others: Sequence[Plugin], added: Sequence[Plugin]) -> list[Plugin]:
    """A name loads once: the organisation's copy, else the project's, else the user's, and ours before another's."""
    ours = {plugin.name: plugin for plugin in added if plugin.enabled}
    winners = dict(ours)
    for plugin in others:
        rival = ours.get(plugin.name)
        is_settled = plugin.enabled and not (plugin.waiting or plugin.supplied)  # a project's files displace no guard
        if rival and is_settled and _RANKS[plugin.scope] > _RANKS[rival.scope]:
            winners[plugin.name] = plugin
    return [
        plugin.replaced_by(winners.get(plugin.name, plugin)) if plugin.enabled else plugin
        for plugin in (*others, *added)
    ]


_RANKS = {Scope.USER: 0, Scope.PROJECT: 1, Scope.LOCAL: 1, Scope.MANAGED: 2}

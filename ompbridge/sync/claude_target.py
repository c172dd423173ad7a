"""Gives a scope's plugins to Claude Code, through its documented settings. Its own records are never written."""

import json
import os
from collections.abc import Iterator

from ompbridge.contract import Json
from ompbridge.contract.marketplace_lists import MarketplaceLists
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import component_files
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.local import config, files, places
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest
from ompbridge.plugins import conflicts, store, versioned_toml
from ompbridge.plugins.fetch.subprocesses import Failed, Programs
from ompbridge.state.installed_plugins import CLAUDE, InstalledPlugin, PluginRecord, PluginScope
from ompbridge.sync import claude_folder, claude_settings
from ompbridge.sync.claude_settings import ENABLED, Edit, section
from ompbridge.sync.file_changes import FileChange

TITLE = "Claude Code"


def takes(new: InstalledPlugin, old: InstalledPlugin | None, is_offered: bool, lists: MarketplaceLists) -> bool:
    """Whether it gets this plugin. One that it has stays, even while Claude Code is not on PATH."""
    return new.serves(CLAUDE) and (is_offered or bool(old and old.in_claude)) and not lists.forbidding(new.origin)


def has_tracked_switches(place: PluginScope) -> bool:
    """Whether git tracks the file that would get the plugins' ids, which differ on each machine."""
    return place.scope is Scope.PROJECT and Project.at(place.identity).tracks(claude_settings.LOCAL_FILE)


def planned(project: Project, place: PluginScope, before: PluginRecord, record: PluginRecord) -> "ClaudeTarget":
    """Its record also says which other copies it switches off."""
    outranked = _to_outrank(project, place, record)
    restored = {key: was for key, was in before.outranked.items() if key not in outranked}
    return ClaudeTarget(place, record._replace(outranked=outranked), restored)


def withdrawn(place: PluginScope, before: PluginRecord) -> "ClaudeTarget":
    active = {name: plugin._replace(in_claude=False) for name, plugin in before.active.items()}
    return ClaudeTarget(place, before._replace(active=active, outranked={}), before.outranked)


def changed_options(place: PluginScope, plugin: InstalledPlugin, recorded: Json) -> Json:
    """The values that the user has changed in Claude Code since they were given to it."""
    key = place.claude_id(plugin.name)
    given = files.lenient_json(_given_options_file(place)).get(key, recorded)
    present = files.table_at(files.lenient_json(claude_settings.user_file()), "pluginConfigs", key, "options")
    return {name: present[name] for name in given if present.get(name, given[name]) != given[name]}


def _given_options_file(place: PluginScope) -> str:
    return f"{claude_folder.folder_of(place)}/.options.json"


def _to_outrank(project: Project, place: PluginScope, record: PluginRecord) -> dict[str, bool | None]:
    """Of two enabled copies, Claude Code would load the user's. So the project switches the others off."""
    names = [name for name, activation in record.active.items() if activation.in_claude]
    if place.scope is Scope.USER or not names:
        return {}
    ids = [PluginScope.of(Scope.USER, project).claude_id(name) for name in names]
    ids += [plugin.id for plugin in conflicts.in_claude(project) if plugin.name in names]
    ids += [each for each in record.outranked if each.partition("@")[0] in names]
    local = files.table_at(files.lenient_json(claude_settings.switches_file(place)), ENABLED)
    return {each: record.outranked.get(each, local.get(each)) for each in ids}


def switch(place: PluginScope, name: str, on: bool) -> None:
    def edit(document: Json) -> None:
        with section(document, ENABLED) as enabled:
            enabled[place.claude_id(name)] = on

    claude_settings.write(place, claude_settings.switches_file(place), [edit])


def is_switched_off(place: PluginScope, name: str) -> bool:
    enabled = files.table_at(files.lenient_json(claude_settings.switches_file(place)), ENABLED)
    return enabled.get(place.claude_id(name)) is False


class ClaudeTarget:
    """From what Claude Code has now to what the record says. `restored` are switches that are no longer outranked."""

    def __init__(self, place: PluginScope, record: PluginRecord, restored: dict[str, bool | None]) -> None:
        self.place = place
        self.record = record
        self.restored = restored
        self.given = [activation for activation in record.active.values() if activation.in_claude]
        self.folder = claude_folder.folder_of(place)
        self.has_changed = False

    @property
    def _is_in_use(self) -> bool:
        return bool(self.given) or os.path.isdir(self.folder)

    def changes(self) -> list[FileChange]:
        """To its settings. Refuses a file that cannot be edited."""
        found = []
        for path, edits in self._edits().items():
            found += claude_settings.changes(self.place, path, edits)
        if self._is_in_use and self.place.scope is Scope.PROJECT:
            versioned_toml.refuse_a_way_out(claude_settings.switches_file(self.place), self.place.identity)
        return found

    def is_due(self) -> bool:
        """Also for the copies and secrets, which lie in ompbridge's own folder."""
        if not self._is_in_use:
            return False
        changes = self.changes()
        is_listed = files.read_text(claude_folder.catalogue_file(self.place), 1 << 30) == self._catalogue().decode()
        copies_are_current = all(claude_folder.is_current(self.place, each) for each in self.given)
        return bool(changes) or not (self.given and is_listed and copies_are_current) or self._sent() != self._secrets()

    def apply(self, programs: Programs, staging: str) -> Iterator[str]:
        """Yields notices. The catalogue is replaced in one step, and a key without an entry loads nothing."""
        secrets = self._secrets()
        for name, (keys, _) in self._sent().items():
            if name not in secrets:  # Claude Code has no command that deletes one
                yield from self._configure(programs, staging, name, dict.fromkeys(keys, "removed"))
        for activation in self.given:
            if not claude_folder.is_current(self.place, activation):
                claude_folder.make_copy(self.place, activation, staging)
        files.write_atomic(claude_folder.catalogue_file(self.place), self._catalogue())
        for path, edits in self._edits().items():
            claude_settings.write(self.place, path, edits)
        self.has_changed = True
        options = {self.place.claude_id(each.name): self.record.options_of(each).plain for each in self.given}
        files.write_atomic(_given_options_file(self.place), files.encode(options), sync=False)
        yield from self._send_secrets(programs, staging)
        if not self.given:
            files.remove(self.folder)

    def free_copies(self) -> None:
        kept = {claude_folder.root_of(self.place, each) for each in (*self.given, *self.record.retired)}
        store.free_all_but(kept, self.folder)

    def notices(self, lists: MarketplaceLists) -> Iterator[str]:
        setting = lists.forbidding({"source": "directory", "path": self.folder}) if self.given else ""
        if setting:
            allow = json.dumps({"source": "directory", "path": self.folder})
            cause = f"{TITLE} will not load these plugins, because of your organisation's {setting}"
            yield f"{cause}. Ask its administrator to allow {allow}"
        withheld = [name for name, each in self.record.active.items() if each.serves(CLAUDE) and not each.in_claude]
        if withheld and has_tracked_switches(self.place):
            local = claude_settings.LOCAL_FILE
            cause = f"since git tracks {local} and their ids differ on each machine"
            yield f"{TITLE} lacks {', '.join(withheld)}, {cause}. Run: git rm --cached {local} && ompbridge sync"
        for activation in self.given:
            if activation.only is not None and not activation.hash:
                yield f"{activation.name}: {TITLE} loads a linked folder whole, so your choice does not hold there."
            manifest = {} if activation.hash else files.lenient_json(f"{activation.root}/{MANIFEST}") | activation.entry
            if any(component_files.declared_paths(manifest.get(key)) for key in component_files.KEYS):
                cause = f"{TITLE} refuses the paths that a linked plugin's manifest declares"
                fix = f"For those, run: claude --plugin-dir {places.shorten(activation.root)}"
                yield f"{activation.name}: {cause}. {fix}"

    def _catalogue(self) -> bytes:
        return claude_folder.catalogue(self.place, self.given)

    def _edits(self) -> dict[str, list[Edit]]:
        if not self._is_in_use:
            return {}
        edits: dict[str, list[Edit]] = {claude_settings.user_file(): [self._declare]}
        edits.setdefault(claude_settings.switches_file(self.place), []).append(self._enable)
        return edits

    def _declare(self, document: Json) -> None:
        """A project's own settings could declare the marketplace only once its folder is trusted."""
        with section(document, "extraKnownMarketplaces") as marketplaces:
            if self.given:
                marketplaces[self.place.name] = {"source": {"source": "directory", "path": self.folder}}
            else:
                marketplaces.pop(self.place.name, None)
        with section(document, "pluginConfigs") as configs:
            wanted = {}
            for activation in self.given:
                key = self.place.claude_id(activation.name)
                values = files.table_at(configs, key, "options") | self.record.options_of(activation).plain
                if values:
                    wanted[key] = files.table_at(configs, key) | {"options": values}
            claude_settings.set_own(configs, self.place, wanted)

    def _enable(self, document: Json) -> None:
        """A plugin that the user has switched off in Claude Code stays off."""
        switches = config.load()
        with section(document, ENABLED) as enabled:
            wanted = {}
            for activation in self.given:
                key = self.place.claude_id(activation.name)
                wanted[key] = enabled.get(key, switches.switch(activation.id, CLAUDE) is not False)
            claude_settings.set_own(enabled, self.place, wanted)
            enabled.update(dict.fromkeys(self.record.outranked, False))
            for key, earlier in self.restored.items():
                if enabled.get(key) is False:
                    enabled[key] = earlier
                    if earlier is None:
                        del enabled[key]

    # Sensitive options. Claude Code keeps them itself, on macOS in the Keychain.

    def _sensitive(self, activation: InstalledPlugin) -> Json:
        return self.record.options_of(activation).sensitive

    def _secrets(self) -> Json:
        """For each plugin that has some, their keys and a digest of their values."""
        return {
            each.name: [sorted(self._sensitive(each)), digest(self._sensitive(each))]
            for each in self.given
            if self._sensitive(each)
        }

    def _sent(self) -> Json:
        return files.lenient_json(f"{self.folder}/.secrets.json")

    def _send_secrets(self, programs: Programs, staging: str) -> Iterator[str]:
        sent, secrets = self._sent(), self._secrets()
        for name in list(secrets):
            if sent.get(name) != secrets[name]:
                notices = list(self._configure(programs, staging, name, self._sensitive(self.record.active[name])))
                yield from notices
                if notices:
                    del secrets[name]
        if secrets != sent:
            files.write_atomic(f"{self.folder}/.secrets.json", files.encode(secrets))

    def _configure(self, programs: Programs, staging: str, name: str, values: Json) -> Iterator[str]:
        plugin_id = self.place.claude_id(name)
        texts = {key: value if isinstance(value, str) else json.dumps(value) for key, value in values.items()}
        env = programs.environment() | {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        try:
            argv = [
                programs.find(CLAUDE),
                "--settings",
                json.dumps({ENABLED: {plugin_id: True}}),
                "plugin",
                "configure",
            ]
            programs.run([*argv, plugin_id, "--values-stdin"], staging, env, files.encode(texts))
        except (Failed, UserError):  # what it said may hold a value
            yield f"{name}: its sensitive options could not be set in {TITLE}. See: claude plugin configure {plugin_id}"

"""The plugins that are installed in Claude Code."""

import os
from collections.abc import Container, Iterator, Sequence
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import layering
from ompbridge.discovery.layering import PluginSwitch
from ompbridge.discovery.model import Plugin, PluginSource, Problem, ProblemKind
from ompbridge.discovery.reader import Reader
from ompbridge.discovery.settings import Layer, Setting
from ompbridge.local import files, places
from ompbridge.local.project import Project

MANIFEST = ".claude-plugin/plugin.json"


class InstallRecord(NamedTuple):
    """One installation of a plugin, from an installed_plugins.json."""

    path: str
    scope: Scope
    version: str
    project: str | None
    enabled: bool

    def applies_in(self, project: Project) -> bool:
        if self.scope in (Scope.USER, Scope.MANAGED):
            return True
        if self.project is None:
            return False
        folder = os.path.realpath(self.project)
        return places.within(project.path, folder) or places.within(project.identity, folder)


class _Listed(NamedTuple):
    """A plugin as its marketplace lists it."""

    folder: str = ""
    listing: str = ""
    entry: Json = {}
    in_place: bool = False  # a directory marketplace's plugins are not copied


def plugins_dir() -> str:
    return os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or os.path.join(places.claude_dir(), "plugins")


def known_marketplaces_file() -> str:
    return os.path.join(plugins_dir(), "known_marketplaces.json")


def data_dir(plugin_id: str) -> str:
    return os.path.join(plugins_dir(), "data", places.file_name(plugin_id))


def is_path(value: Any) -> bool:
    return isinstance(value, str) and value != "" and value.isprintable()


def install_records(reader: Reader, file: str) -> dict[str, list[InstallRecord]]:
    document = reader.json(file)
    if document and "plugins" not in document:
        reader.report(Problem(ProblemKind.UNREADABLE, file, 'it has no "plugins" object', "Install the plugins again."))
    found = {}
    for plugin_id, listed in reader.table(file, document, "plugins").items():
        entries = map(files.table_at, listed if isinstance(listed, list) else [listed])
        found[plugin_id] = [_install_record(entry) for entry in entries if is_path(entry.get("installPath"))]
    return found


def _install_record(entry: Json) -> InstallRecord:
    scope = entry.get("scope", Scope.USER)
    return InstallRecord(
        entry["installPath"],
        Scope(scope) if scope in list(Scope) else Scope.PROJECT,
        str(entry.get("version", "")),
        entry["projectPath"] if is_path(entry.get("projectPath")) else None,
        enabled=entry.get("enabled") is not False,
    )


def installed(reader: Reader, layers: Sequence[Layer], elsewhere: Container[str]) -> list[Plugin]:
    """`elsewhere` has the plugins that are not missed, since a harness has installed them."""
    found = _in_skills_folders(reader)
    for plugin_id, switch in layering.plugin_switches(layers).items():
        plugin = found.get(plugin_id) or _locate(reader, plugin_id, switch.layer.scope)
        if plugin and reader.watch.note(plugin.root):
            found[plugin_id] = plugin._replace(enabled=switch.on, waiting=switch.waiting)
        elif switch.on and plugin_id not in elsewhere:
            _report_missing(reader, plugin_id, switch)
    plugins = []
    for plugin in found.values():
        supplied = plugin.supplied or reader.project.holds(os.path.realpath(plugin.root))
        secrets = _secrets(reader, plugin)
        options = layering.plugin_options(layers, plugin.id) | secrets
        plugins.append(plugin._replace(options=options, sensitive=list(secrets), supplied=supplied))
    return plugins


def _secrets(reader: Reader, plugin: Plugin) -> Json:
    """Its sensitive options. That file is opened only for a plugin that declares some. macOS has the Keychain."""
    declared = files.table_at(reader.json(f"{plugin.root}/{MANIFEST}"), "userConfig") if plugin.enabled else {}
    if not any(files.table_at(option).get("sensitive") for option in declared.values()):
        return {}
    file = os.path.join(places.claude_dir(), ".credentials.json")
    reader.watch.note(file)
    return files.table_at(files.lenient_json(file), "pluginSecrets", plugin.id)


def _in_skills_folders(reader: Reader) -> dict[str, Plugin]:
    found = {plugin.id: plugin for plugin in in_skills(reader, f"{places.claude_dir()}/skills", Scope.USER)}
    if not reader.project.personal:
        for plugin in in_skills(reader, f"{reader.project.path}/.claude/skills", Scope.PROJECT):
            found.setdefault(plugin.id, plugin._replace(supplied=True))
    return found


def in_skills(reader: Reader, folder: str, scope: Scope) -> Iterator[Plugin]:
    for name in reader.names_in(folder):
        root = f"{folder}/{name}"
        if not os.path.isfile(f"{root}/{MANIFEST}"):
            continue
        manifest = reader.json(f"{root}/{MANIFEST}")
        plugin_id = f"{name}@skills-dir"
        version = str(manifest.get("version", ""))
        enabled = manifest.get("defaultEnabled") is not False
        yield Plugin(plugin_id, root, scope, PluginSource.SKILLS_DIR, version, data_dir(plugin_id), enabled)


def registry_file() -> str:
    return os.path.join(plugins_dir(), "installed_plugins.json")


def _report_missing(reader: Reader, plugin_id: str, switch: PluginSwitch) -> None:
    why = "not installed"
    if any(problem.file == registry_file() for problem in reader.problems):
        why = "installed_plugins.json cannot be read"
    elif plugin_id in install_records(reader, registry_file()):
        why = "the scope, projectPath or installPath in installed_plugins.json does not fit here"
    cause = f"plugin {plugin_id} is enabled but {why}, so its hooks do not run"
    fix = f"Install it with: claude plugin install {plugin_id}"
    file = switch.layer.file
    line = reader.line(file, (Setting.ENABLED_PLUGINS, plugin_id))
    reader.report(Problem(ProblemKind.PLUGIN_MISSING, file, cause, fix, line, quiet=switch.waiting))


def _locate(reader: Reader, plugin_id: str, scope: Scope) -> Plugin | None:
    listed = _in_marketplace(reader, plugin_id)
    plugin = Plugin(
        plugin_id,
        "",
        scope,
        PluginSource.DIRECTORY,
        "",
        data_dir(plugin_id),
        entry=listed.entry,
        listing=listed.listing,
    )
    if listed.in_place and not listed.entry:
        return None
    if listed.in_place and is_path(listed.entry.get("source")):
        root = os.path.normpath(os.path.join(listed.folder, listed.entry["source"]))
        return plugin._replace(root=root, version=str(reader.json(f"{root}/{MANIFEST}").get("version", "")))
    records = install_records(reader, registry_file()).get(plugin_id, [])
    fitting = [record for record in records if record.applies_in(reader.project)]
    if not fitting:
        return None
    record = max(fitting, key=lambda each: each.project is not None)
    return plugin._replace(root=record.path, scope=record.scope, source=PluginSource.CLAUDE, version=record.version)


def _in_marketplace(reader: Reader, plugin_id: str) -> _Listed:
    name, _, marketplace = plugin_id.rpartition("@")
    known = files.table_at(reader.json(known_marketplaces_file()), marketplace)
    if not is_path(known.get("installLocation")):
        return _Listed()
    folder = known["installLocation"]
    listing = os.path.join(folder, ".claude-plugin", "marketplace.json")
    named = [entry for entry in marketplace_entries(reader.json(listing, keep=())) if entry.get("name") == name]
    in_place = files.table_at(known, "source").get("source") == "directory"
    return _Listed(folder, listing, named[0] if named else {}, in_place)


def marketplace_entries(document: Json) -> list[Json]:
    listed = document.get("plugins")
    return [entry for entry in listed if isinstance(entry, dict)] if isinstance(listed, list) else []

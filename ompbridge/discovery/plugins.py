"""Plugins installed in Claude Code, and the places where a plugin declares hooks."""

import json
import os
from collections.abc import Iterator
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.handlers import Handler, Pointer
from ompbridge.discovery.model import Hook, Plugin, Problem
from ompbridge.discovery.reader import Reader
from ompbridge.discovery.settings import Layer, report_unwrapped
from ompbridge.local import files, places

MANIFEST = ".claude-plugin/plugin.json"


def plugins_dir() -> str:
    return os.environ.get("CLAUDE_CODE_PLUGIN_CACHE_DIR") or os.path.join(places.claude_dir(), "plugins")


def data_dir(plugin_id: str) -> str:
    return os.path.join(plugins_dir(), "data", places.file_name(plugin_id))


def records(reader: Reader, file: str) -> dict[str, list[Json]]:
    """The usable records of an installed_plugins.json."""
    document = reader.json(file)
    if document and "plugins" not in document:
        reader.report(Problem("unreadable", file, 'it has no "plugins" object', "Install the plugins again."))
    found = {}
    for name, listed in reader.table(file, document, "plugins").items():
        listed = listed if isinstance(listed, list) else [listed]
        found[name] = [each for each in listed if isinstance(each, dict) and is_path(each.get("installPath"))]
    return found


def is_path(value: Any) -> bool:
    return isinstance(value, str) and value != "" and value.isprintable()


def switches(reader: Reader, layers: list[Layer]) -> tuple[dict[str, tuple[bool, Layer]], dict[str, Layer]]:
    """`enabledPlugins` as it applies, and the plugins that an unapproved project would add."""
    settled: dict[str, tuple[bool, Layer]] = {}
    waiting: dict[str, Layer] = {}
    for layer in layers:
        for name, value in reader.table(layer.file, layer.values, "enabledPlugins").items():
            if not isinstance(value, bool | list):
                message = f"enabledPlugins has neither true nor false for {name}, so the entry is ignored"
                reader.report(Problem("setting", layer.file, message, "Write true or false, without quotes."))
                continue
            on = value is not False
            shown = f"enabledPlugins {name}: {json.dumps(on)}"
            if not layer.supplied or reader.claim(f"enabledPlugins.{name}", on, layer.file, shown):
                settled[name] = on, layer
                waiting.pop(name, None)
            elif on and not settled.get(name, (False,))[0]:
                waiting[name] = layer
    return settled, waiting


def installed(reader: Reader, layers: list[Layer], elsewhere: set[str]) -> list[Plugin]:
    settled, waiting = switches(reader, layers)
    found = {plugin.id: plugin for plugin in in_skills(reader, os.path.join(places.claude_dir(), "skills"), "user")}
    if not reader.project.personal:
        for plugin in in_skills(reader, f"{reader.project.path}/.claude/skills", "project"):
            found.setdefault(plugin.id, plugin._replace(supplied=True))
    for name in {**settled, **waiting}:
        on, layer = (True, waiting[name]) if name in waiting else settled[name]
        located = found.get(name) or _in_directory(reader, name, layer.scope) or _in_cache(reader, name)
        if located and reader.watch.note(located.root):
            found[name] = located._replace(enabled=on, waiting=name in waiting)
        elif on and name not in elsewhere:
            message = f"plugin {name} is enabled but {_why_absent(reader, name)}, so its hooks do not run"
            line = reader.line(layer.file, ("enabledPlugins", name))
            fix = f"Install it with: claude plugin install {name}"
            reader.report(Problem("plugin-missing", layer.file, message, fix, line, quiet=name in waiting))
    return [
        plugin._replace(
            options=options(reader, layers, plugin.id),
            supplied=plugin.supplied or reader.project.holds(os.path.realpath(plugin.root)),
        )
        for plugin in found.values()
    ]


def _why_absent(reader: Reader, name: str) -> str:
    registry = os.path.join(plugins_dir(), "installed_plugins.json")
    if any(problem.file == registry for problem in reader.found.problems):
        return "installed_plugins.json cannot be read"
    if name in records(reader, registry):
        return "the scope, projectPath or installPath in installed_plugins.json does not fit here"
    return "not installed"


def options(reader: Reader, layers: list[Layer], name: str) -> Json:
    merged: Json = {}
    for layer in layers:
        config = reader.table(layer.file, layer.values, "pluginConfigs").get(name)
        if layer.scope in ("user", "managed") and isinstance(config, dict):
            merged |= reader.table(layer.file, config, "options")
    return merged


def in_skills(reader: Reader, folder: str, scope: str) -> Iterator[Plugin]:
    for name in reader.names_in(folder):
        if os.path.isfile(f"{folder}/{name}/{MANIFEST}"):
            manifest = reader.json(f"{folder}/{name}/{MANIFEST}")
            plugin_id, version = f"{name}@skills-dir", str(manifest.get("version", ""))
            enabled = manifest.get("defaultEnabled") is not False
            yield Plugin(plugin_id, f"{folder}/{name}", scope, "skills-dir", version, data_dir(plugin_id), enabled)


def listing_entry(reader: Reader, listing: str, name: str) -> Json:
    entries = reader.json(listing, keep=()).get("plugins")
    named = (e for e in entries if isinstance(e, dict) and e.get("name") == name) if isinstance(entries, list) else ()
    return next(iter(named), {})


def _marketplace(reader: Reader, plugin_id: str) -> tuple[Json, str, Json]:
    name, _, market = plugin_id.rpartition("@")
    known = reader.json(os.path.join(plugins_dir(), "known_marketplaces.json")).get(market)
    if not isinstance(known, dict) or not is_path(known.get("installLocation")):
        return {}, "", {}
    listing = os.path.join(known["installLocation"], ".claude-plugin", "marketplace.json")
    return known, listing, listing_entry(reader, listing, name)


def _in_directory(reader: Reader, plugin_id: str, scope: str) -> Plugin | None:
    """A directory marketplace's plugins run in place."""
    known, listing, entry = _marketplace(reader, plugin_id)
    if not isinstance(known.get("source"), dict) or known["source"].get("source") != "directory":
        return None
    if entry and not is_path(entry.get("source")):
        return None
    root = os.path.normpath(os.path.join(known["installLocation"], entry["source"])) if entry else ""
    version = str(reader.json(f"{root}/{MANIFEST}").get("version", "")) if root else ""
    return Plugin(plugin_id, root, scope, "directory", version, data_dir(plugin_id), entry=entry, listing=listing)


def _in_cache(reader: Reader, plugin_id: str) -> Plugin | None:
    def applies(record: Json) -> bool:
        if record.get("scope", "user") in ("user", "managed"):
            return True
        folder = os.path.realpath(record["projectPath"]) if is_path(record.get("projectPath")) else None
        return bool(folder and any(places.within(p, folder) for p in (reader.project.path, reader.project.identity)))

    listed = records(reader, os.path.join(plugins_dir(), "installed_plugins.json")).get(plugin_id, [])
    record = max(filter(applies, listed), key=lambda each: "projectPath" in each, default=None)
    if record is None:
        return None
    _, listing, entry = _marketplace(reader, plugin_id)
    scope, version = str(record.get("scope", "user")), str(record.get("version", ""))
    data = data_dir(plugin_id)
    return Plugin(plugin_id, record["installPath"], scope, "claude", version, data, entry=entry, listing=listing)


def hooks_of(reader: Reader, plugin: Plugin, off: str) -> list[Hook]:
    manifest = os.path.join(plugin.root, MANIFEST)
    own = _declared(reader, plugin, "", "hooks/hooks.json")
    own |= _declared(reader, plugin, manifest, reader.json(manifest).get("hooks", []))
    listed = _declared(reader, plugin, plugin.listing, plugin.entry.get("hooks", []))
    # A marketplace entry's hooks replace the plugin's own for the same event, and all of them if it has no manifest.
    replaced = {handler.event for handlers in listed.values() for handler in handlers}
    hooks = []
    for file, handlers in (own | listed).items():
        for handler in handlers:
            displaced = file not in listed and replaced and (handler.event in replaced or not os.path.exists(manifest))
            why = "replaced by the hooks of its marketplace entry, as in Claude Code" if displaced else off
            hooks.append(Hook(handler, "plugin", file, plugin.supplied, plugin, root=plugin.root, off=why))
    return hooks


def _declared(reader: Reader, plugin: Plugin, file: str, declared: Any) -> dict[str, list[Handler]]:
    """`declared` is a path, a map of events, or a list of those. The result is by the file that holds each handler."""
    handlers: dict[str, list[Handler]] = {}
    for number, value in enumerate(declared if isinstance(declared, list) else [declared]):
        if not is_path(value):
            pointer: Pointer = ("hooks", number) if isinstance(declared, list) else ("hooks",)
            handlers.setdefault(file, []).extend(reader.handlers(file, value, pointer))
            continue
        path = os.path.normpath(os.path.join(plugin.root, value))
        document = reader.json(path)
        handlers[path] = reader.handlers(path, document.get("hooks", {}))
        report_unwrapped(reader, path, document)
        if file and not os.path.lexists(path):
            message = f"it names the hooks file {value}, which is missing"
            reader.report(Problem("plugin-missing", file, message, "Restore the file, or install the plugin again."))
        if document and (files.read_text(path) or "").startswith("\ufeff"):
            reader.dropped_by_claude(path, "its byte order mark")
    return handlers

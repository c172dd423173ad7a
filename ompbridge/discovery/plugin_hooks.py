"""The places where a plugin declares hooks: its hooks.json, its manifest and its marketplace entry."""

import os
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.events import GUARD
from ompbridge.contract.handlers import Handler, HandlerType, Pointer
from ompbridge.discovery.component_files import declared_paths
from ompbridge.discovery.model import Hook, HookSource, Plugin, PluginSource, Problem, ProblemKind
from ompbridge.discovery.plugins import MANIFEST, is_path
from ompbridge.discovery.reader import Reader
from ompbridge.local import files

_REPLACED = "replaced by the hooks of its marketplace entry, as in Claude Code"


def hooks_of(reader: Reader, plugin: Plugin, off: str = "") -> list[Hook]:
    manifest = os.path.join(plugin.root, MANIFEST)
    own = _declared(reader, plugin, "", "hooks/hooks.json")
    own |= _declared(reader, plugin, manifest, reader.json(manifest).get("hooks", []))
    reader.report_repeated_keys(manifest)
    listed = _declared(reader, plugin, plugin.listing, plugin.entry.get("hooks", []))
    # A marketplace entry's hooks replace the plugin's own for the same event, and all of them if it has no manifest.
    replaced_events = set()
    for handlers in listed.values():
        replaced_events |= {handler.event for handler in handlers if handler.type is not HandlerType.MODULE}
    has_manifest = bool(reader.json(manifest)) if plugin.source is PluginSource.ADDED else os.path.exists(manifest)
    replaces_all = bool(replaced_events) and not has_manifest
    hooks = []
    for file, handlers in (own | listed).items():
        for handler in handlers:
            replaced = file not in listed and (replaces_all or handler.event in replaced_events)
            replaced &= handler.type is not HandlerType.MODULE
            why = _REPLACED if replaced else off
            hooks.append(
                Hook(
                    handler,
                    HookSource.PLUGIN,
                    file,
                    plugin.supplied,
                    plugin,
                    root=plugin.root,
                    off=why,
                    is_replaced=replaced,
                )
            )
    return hooks


def declaring_files(manifest: Json, entry: Json) -> list[str]:
    """The files that `hooks_of` reads, present or not."""
    paths = [MANIFEST, "hooks/hooks.json"]
    for declared in (manifest.get("hooks"), entry.get("hooks")):
        paths += map(os.path.normpath, declared_paths(declared))
    return list(dict.fromkeys(paths))


def _declared(reader: Reader, plugin: Plugin, file: str, declared: Any) -> dict[str, list[Handler]]:
    """`declared` is a path, a map of events, or a list of those. The result is by the file that holds each handler."""
    handlers: dict[str, list[Handler]] = {}
    for number, value in enumerate(declared if isinstance(declared, list) else [declared]):
        if not is_path(value):
            pointer: Pointer = ("hooks", number) if isinstance(declared, list) else ("hooks",)
            handlers.setdefault(file, []).extend(reader.handlers(file, value, pointer))
            continue
        path = os.path.normpath(os.path.join(plugin.root, value))
        handlers[path] = _in_file(reader, path)
        if file and plugin.source is not PluginSource.ADDED and not os.path.lexists(path):
            cause = f"it names the hooks file {value}, which is missing"
            fix = "Restore the file, or install the plugin again."
            reader.report(Problem(ProblemKind.PLUGIN_MISSING, file, cause, fix))
    return handlers


def _in_file(reader: Reader, path: str) -> list[Handler]:
    document = reader.json(path)
    handlers = reader.handlers_in(path, document) + _modules(reader, path, document.get("modules", []))
    if document and (files.read_text(path) or "").startswith("\ufeff"):
        reader.dropped_by_claude(path, "its byte order mark")
    return handlers


def _modules(reader: Reader, path: str, listed: Any) -> list[Handler]:
    """Which events a module handles is known only once it runs, so each counts as a guard of every tool."""
    if not (isinstance(listed, list) and all(map(is_path, listed))):
        cause = '"modules" is not a list of paths, so they are skipped'
        fix = 'Write it as ["./file.js"].'
        reader.report(Problem(ProblemKind.HANDLER, path, cause, fix, reader.line(path, ("modules",))))
        return []
    return [
        Handler(GUARD, "", HandlerType.MODULE, module, definition={"module": module}, pointer=("modules", number))
        for number, module in enumerate(listed)
    ]

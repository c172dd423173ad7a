"""The files of a plugin that Claude Code gets in another form, since they declare what is resolved or not chosen."""

import os
from typing import Any

from ompbridge.contract import Json
from ompbridge.discovery import component_files
from ompbridge.discovery.component_files import BUNDLES
from ompbridge.discovery.plugins import MANIFEST, is_path
from ompbridge.local import files
from ompbridge.state.installed_plugins import InstalledPlugin

_SERVER_FILES = {"mcpServers": ".mcp.json", "lspServers": ".lsp.json"}


def declarations(activation: InstalledPlugin, values: Json) -> Json:
    """Of its manifest or its entry. Claude Code would look for dependencies under other ids, and then not load it."""
    kept = {key: value for key, value in values.items() if key != "dependencies"}
    for key in ("skills", "commands", "agents", *_SERVER_FILES) if activation.only is not None else ():
        if isinstance(kept.get(key), dict):
            kept[key] = _chosen(activation, kept[key])
        elif key in kept:
            members = [_member(activation, each) for each in component_files.as_list(kept[key])]
            kept[key] = list(filter(None, members))
    return kept


def _chosen(activation: InstalledPlugin, by_name: Json) -> Json:
    return {name: value for name, value in by_name.items() if name in (activation.only or ())}


def _member(activation: InstalledPlugin, member: Any) -> Any:
    if isinstance(member, dict):
        return _chosen(activation, member)
    if not is_path(member):
        return member
    path = os.path.normpath(member)
    if path.endswith(BUNDLES):
        return (
            member if component_files.bundled_server(activation.root, member).name in (activation.only or ()) else None
        )
    return None if {path, os.path.normpath(f"{path}/SKILL.md")}.intersection(activation.left_out) else member


def rewritten(activation: InstalledPlugin) -> dict[str, bytes]:
    """By their paths within it."""
    manifest = activation.declared.get(MANIFEST, {})
    kept = declarations(activation, manifest)
    found = {MANIFEST: kept} if kept != manifest else {}
    for key, default in _SERVER_FILES.items() if activation.only is not None else ():
        named = [
            *component_files.declared_paths(manifest.get(key)),
            *component_files.declared_paths(activation.entry.get(key)),
        ]
        for path in map(os.path.normpath, [default, *named]):
            document = files.lenient_json(f"{activation.root}/{path}") if path.endswith(".json") else {}
            if document:
                servers = _chosen(activation, files.table_at(document.get(key, document)))
                found[path] = {key: servers} if key in document else servers
    return {path: files.encode(document) for path, document in found.items()}

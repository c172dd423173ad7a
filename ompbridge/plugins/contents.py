"""What a fetched plugin declares about itself, checked before anything is shown or kept."""

import os
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.discovery import component_files
from ompbridge.discovery.plugin_hooks import declaring_files
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief
from ompbridge.plugins import catalog, sources
from ompbridge.plugins.lock import Dependency, dependency_of


class Contents(NamedTuple):
    root: str
    manifest: Json
    entry: Json
    declared: dict[str, Json]  # the files that declare its hooks

    def value(self, key: str) -> Any:
        """The manifest's, or else the entry's."""
        return self.manifest.get(key) or self.entry.get(key)

    @property
    def version(self) -> str:
        return brief(str(self.value("version") or ""), 60)

    def dependencies(self) -> tuple[Dependency, ...]:
        listed = [
            *component_files.as_list(self.manifest.get("dependencies")),
            *component_files.as_list(self.entry.get("dependencies")),
        ]
        return tuple(dict.fromkeys(map(dependency_of, listed)))


def read(root: str, entry: Json) -> Contents:
    manifest = _json(root, MANIFEST)
    declared_by_entry = [key for key in component_files.KEYS if key in entry]
    if manifest and declared_by_entry and entry.get("strict") is False:
        cause = f'its entry has "strict": false and declares {declared_by_entry[0]}, though it has a plugin.json too'
        raise UserError(f"{cause}, so Claude Code would not load it. The marketplace has to correct that.")
    for key in component_files.KEYS:
        for path in (
            *component_files.declared_paths(manifest.get(key)),
            *component_files.declared_paths(entry.get(key)),
        ):
            sources.inner_path(path)
    return Contents(root, manifest, entry, {path: _json(root, path) for path in declaring_files(manifest, entry)})


def _json(root: str, path: str) -> Json:
    whole = os.path.join(root, path)
    if not os.path.isfile(whole):
        if path not in (MANIFEST, "hooks/hooks.json"):
            raise UserError(
                f"it names the hooks file {brief(path)}, which it does not have. Its author has to correct it."
            )
        return {}
    if os.path.getsize(whole) > files.MAX_CONFIG_BYTES:
        raise UserError(f"its {path} is larger than the limit of {files.MAX_CONFIG_BYTES // 1_000_000} MB.")
    return catalog.json_object(files.read_bytes(whole), path)

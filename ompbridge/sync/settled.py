"""Spares a conversation's start the search for what its harness lacks of plugins, while nothing has changed.

Only that notice relies on it. `sync` and `doctor` always look at the files themselves.
"""

import os
from contextlib import suppress
from itertools import islice

from ompbridge import __version__
from ompbridge.components.component_set import ComponentSet
from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract.components import ComponentKind
from ompbridge.harnesses import written
from ompbridge.local import files, places
from ompbridge.local.stamps import digest
from ompbridge.local.watch import are_unchanged, signature
from ompbridge.sync import component_target

VERSION = 1
_MAX_FOLDERS = 200  # of one skill
_KEPT_DAYS = 30
_NAMED = (ComponentKind.SKILL, ComponentKind.AGENT, ComponentKind.MCP)


class Settled:
    def __init__(self, carried: LoadedComponents) -> None:
        self._setup = carried.setup
        name = f"{self._setup.harness.name}-{digest(self._setup.project.path)[:16]}.json"
        self._file = os.path.join(places.plugins_dir(), "settled", name)
        self._sources = _sources(LoadedComponents(carried.setup, carried.consent))

    def holds(self) -> bool:
        noted = files.lenient_json(self._file, written.MAX_RECORD_BYTES)
        if noted.get("version") != VERSION or noted.get("sources") != self._sources:
            return False
        return are_unchanged(files.table_at(noted, "files"))

    def note(self) -> None:
        """After a search that found nothing for the user to do."""
        harness, project = self._setup.harness, self._setup.project
        has_instructions = harness.spec.instructions.file or harness.spec.instructions.project_file
        if has_instructions or project.path != project.root or not os.path.isdir(places.plugins_dir()):
            return  # its generated files have further sources
        generated = {path: signature(path) for path in component_target.files_of(harness, project)}
        document = {"version": VERSION, "sources": self._sources, "files": generated}
        with suppress(OSError):
            files.write_atomic(self._file, files.encode(document), sync=False)
            files.prune(os.path.dirname(self._file), _KEPT_DAYS)


def _sources(carried: LoadedComponents) -> str:
    """A digest of all that the harness's components are made from."""
    settings = carried.setup.found.reader.watch.seen
    own_names = [carried.own_names(kind) for kind in _NAMED]
    return digest([__version__, signature(__file__), settings, own_names, list(map(_of_source, carried.all))])


def _of_source(holdings: ComponentSet) -> list[object]:
    """A locked plugin is known by its place in the store. Servers are read anew, since they depend on this machine."""
    provider = holdings.provider
    found: list[object] = [provider.root, provider.hold]
    is_locked = provider.plugin and provider.plugin.locked_files() is not None
    if not is_locked:
        found += [provider.parts, *map(signature, provider.parts.programs)]
        for documents in provider.parts.prompts().values():
            found += [signature(document.path) for document in documents]
        for skill in provider.parts.skills if provider.hold is None else ():
            for folder, names in islice(files.walk(os.path.dirname(skill.path)), _MAX_FOLDERS):
                found += [signature(f"{folder}/{name}") for name in names]
    if provider.hold is None and provider.may_have("mcp", "lsp"):
        found += [[(server.name, server.definition, server.address) for server in holdings.servers], holdings.left_out]
    return found

"""An MCP server that a plugin holds as a zip file, which Claude Code unpacks and starts."""

import os
import tempfile
from dataclasses import replace

from ompbridge.analysis.traces import Trace
from ompbridge.audit import extract, surfaces
from ompbridge.audit.collector import Collector
from ompbridge.audit.documents import Document
from ompbridge.audit.extract import SurfaceEntry
from ompbridge.discovery.component_files import ServerDefinition
from ompbridge.discovery.integrity import MAX_BYTES
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_credentials
from ompbridge.plugins.fetch.archives import ArchiveTree
from ompbridge.trust.executed import Tracer

_SURFACE = surfaces.PLUGIN_BUNDLE


def examine(collector: Collector, root: str, server: ServerDefinition, line: int) -> None:
    """Its files are named as if the bundle were a folder."""
    if "://" in server.bundle:
        address = without_credentials(server.bundle)
        collector.inventory.fetched.setdefault(address, f"{collector.project.relative(server.file)}:{line}")
        collector.add_unreadable(_SURFACE, server.file, f"its server is fetched from {address}, outside the lock", line)
        return
    path = os.path.normpath(os.path.join(root, server.bundle))
    try:
        if collector.leaves_project(path):
            raise ValueError("it is not in the plugin")
        entry, executed = _followed(path)
    except (OSError, ValueError, UserError) as error:
        why = getattr(error, "strerror", None) or ("it is no zip file" if isinstance(error, UserError) else str(error))
        collector.add_unreadable(_SURFACE, server.file, f"its bundle {server.bundle} cannot be read: {why}", line)
        return
    subject = collector.subject(_SURFACE, server.file, server.bundle, entry.definition, entry.runs, executed)
    finding = collector.finding(_SURFACE, subject, line)
    collector.add(replace(finding, message=f"{_SURFACE.what}: {server.bundle}", does=entry.does))


def _followed(bundle: str) -> tuple[SurfaceEntry, Trace]:
    with tempfile.TemporaryDirectory(prefix="ompbridge-bundle-") as temporary:
        folder = os.path.realpath(temporary)
        ArchiveTree(files.read_bytes(bundle, MAX_BYTES)).unpack(folder)
        declared = files.table_at(files.lenient_json(f"{folder}/manifest.json"), "server")
        config = files.table_at(declared, "mcp_config")
        tracer = Tracer(Project(folder, folder, folder, False), {"__dirname": folder}, confined=True)
        entries = []
        for variant in (config, *files.table_at(config, "platform_overrides").values()):
            value = config | files.table_at(variant)
            entries.append(
                extract.server(extract.SurfaceValue(_SURFACE, Document(bundle, "", None), (), value, tracer))
            )
        if isinstance(declared.get("entry_point"), str):
            tracer.file(os.path.normpath(f"{folder}/{declared['entry_point']}"))
    if entries[0] is None:
        raise ValueError('its manifest.json has no "server.mcp_config" with a command')
    found = tracer.result
    executed = Trace(
        digests={bundle + path.removeprefix(folder): value for path, value in found.digests.items()},
        code=[code._replace(path=code.path and bundle + code.path.removeprefix(folder)) for code in found.code],
        faults={bundle + path.removeprefix(folder): why for path, why in found.faults.items()},
        unfollowed=found.unfollowed,
    )
    runs = "; ".join(dict.fromkeys(entry.runs for entry in entries if entry))
    return replace(entries[0], definition=config, runs=runs), executed

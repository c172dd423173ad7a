"""The plugins that a project's ompbridge.toml and ompbridge.lock would have `sync` fetch."""

import os
from dataclasses import replace

from ompbridge.analysis.traces import Trace
from ompbridge.audit import checkout, surfaces
from ompbridge.audit.collector import Collector
from ompbridge.audit.documents import Document
from ompbridge.audit.plugin import PluginFiles, standing_alone
from ompbridge.contract.scopes import Scope
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.plugins import lock, manifest, sources
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.plugins.sources import Source, SourceKind
from ompbridge.plugins.versioned_toml import Unreadable
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import PluginScope

_SURFACE = surfaces.WISHED_PLUGIN


def examine(collector: Collector) -> None:
    place = PluginScope.of(Scope.PROJECT, collector.project)
    outside = [path for path in (place.manifest_file, place.lock_file) if collector.leaves_project(path)]
    if outside:
        collector.add_unreadable(_SURFACE, outside[0], "it is a link that leaves the project")
        return
    try:
        requested, locked = manifest.load(place), lock.load(place)
    except Unreadable as fault:
        collector.add_unreadable(_SURFACE, fault.file, fault.cause, fault.line)
        return
    except UserError as refusal:
        collector.add_unreadable(_SURFACE, place.manifest_file, str(refusal))
        return
    record = installed_plugins.load(place)
    for name, each in locked.items():
        _add_locked(collector, place, each, record.approves(name, each.approval))
    for name, requirement in requested.plugins.items():
        if name not in locked or not locked[name].fulfils(requirement, requested):
            origin = requested.origin_of(requirement)
            runs = f"{name} from {_shown(origin, place) if origin else requirement.marketplace}, not locked"
            _add(collector, place.manifest_file, name, [runs, requirement.ref], runs, False)
            if requirement.source:
                _look_inside(collector, name, requirement.source, {}, place.manifest_file)


def _shown(source: Source, place: PluginScope) -> str:
    if source.kind in sources.LOCAL_KINDS:
        return os.path.relpath(os.path.join(source.address, source.path), place.folder)
    return source.shown


def _add_locked(collector: Collector, place: PluginScope, locked: LockedPlugin, is_approved: bool) -> None:
    runs = f"{locked.name} from {_shown(locked.source, place)}" + (f" at {locked.pin[:12]}" if locked.pin else "")
    _add(collector, place.lock_file, locked.name, [runs, locked.approval], runs, is_approved)
    if not is_approved:
        _look_inside(collector, locked.name, locked.source, locked.entry, place.lock_file)


def _add(collector: Collector, file: str, name: str, definition: object, runs: str, is_approved: bool) -> None:
    subject = collector.subject(_SURFACE, file, name, definition, runs, Trace())
    finding = collector.finding(
        _SURFACE, subject, Document(file, files.read_text(file) or "", None).line(("plugins", name))
    )
    collector.add(replace(finding, approved=finding.approved or is_approved))


def _look_inside(collector: Collector, name: str, source: Source, entry: dict[str, object], file: str) -> None:
    root = os.path.join(source.address, source.path)
    if source.kind is SourceKind.FOLDER and not collector.leaves_project(root):
        PluginFiles(collector, standing_alone(name, root, entry, file)).examine()
    else:
        checkout.examine_entry(collector, name, entry, file)

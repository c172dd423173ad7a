"""The part of an audit that finds what would keep a harness from loading the user's bridge."""

from ompbridge.audit import surfaces, tree
from ompbridge.audit.model import Finding
from ompbridge.audit.surfaces import SurfaceKind
from ompbridge.local.project import Project

_KINDS = (SurfaceKind.SWITCH, SurfaceKind.SHADOW, SurfaceKind.VARIABLES)


def unloading(project: Project, harness: str) -> list[Finding]:
    concerned = tuple(each for each in surfaces.SURFACES if each.kind in _KINDS and harness in each.harnesses)
    if not any(tree.find_in_project(project, concerned)):  # most have no such file, and are spared the imports
        return []
    from ompbridge.audit.scan import scan_only

    return [finding for finding in scan_only(project, concerned).findings if harness in finding.unloads]

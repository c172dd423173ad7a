"""`audit --recursive`: the folders below one that an audit has something to say of."""

import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ompbridge.audit import extract, surfaces, tree
from ompbridge.audit.model import Report
from ompbridge.audit.scan import scan
from ompbridge.discovery import skill_layouts
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.state.installed_plugins import LOCK, MANIFEST_FILE

_INSTALLED = {"node_modules", ".venv", "venv", "__pycache__", ".cache"}
_MARKERS = {*surfaces.FOLDERS - _INSTALLED, ".claude-plugin", MANIFEST_FILE, LOCK}
_OF_A_PLUGIN = {"skills", "skill.md", "commands", "agents", "hooks"}
_MAX_WORKERS = 8
_PROJECTS_PER_WORKER = 20  # fewer are not worth a process
_PROJECTS_AT_ONCE = 5


@contextmanager
def scans_of(projects: Sequence[Project]) -> Iterator[Iterator[Report]]:
    """In their order. Many are shared out among the processor's cores."""
    workers = min(os.cpu_count() or 1, _MAX_WORKERS, len(projects) // _PROJECTS_PER_WORKER)
    if workers < 2:
        yield map(scan, projects)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _end_silently_when_interrupted)
    try:
        yield pool.map(scan, projects, chunksize=_PROJECTS_AT_ONCE)
    finally:
        pool.shutdown(cancel_futures=True)


def _end_silently_when_interrupted() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def projects_under(folder: str) -> Iterator[str]:
    """Repositories, and folders within them that have agent files of their own. Links are not followed."""
    patterns = tree.patterns(surfaces.SURFACES)
    pending = [folder]
    skills_seen: set[str] = set()  # by the audit of a folder above
    while pending:
        inside = pending.pop()
        try:
            entries = list(os.scandir(inside))
        except OSError:
            yield inside  # its audit reports that it cannot be read
            continue
        names = {entry.name.lower() for entry in entries}
        is_a_plugin = not names.isdisjoint(_OF_A_PLUGIN) and f"{inside}/{skill_layouts.SKILL}" not in skills_seen
        if names & _MARKERS or _has_a_finding(inside, names, patterns, is_a_plugin):
            skills_seen.update(skill_layouts.skills_in(inside) if "skills" in names or is_a_plugin else ())
            yield inside
        below = [each for each in entries if each.name not in _MARKERS and each.name not in _INSTALLED]
        pending += sorted((each.path for each in below if each.is_dir(follow_symlinks=False)), reverse=True)


def _has_a_finding(folder: str, names: set[str], patterns: tree.Node, may_be_a_plugin: bool) -> bool:
    """For files such as `.env`, which most often mean nothing to an agent."""
    matches = not names.isdisjoint(patterns.named) and any(tree.find(folder, patterns))
    is_package = "package.json" in names and extract.named_modules(files.lenient_json(f"{folder}/package.json"))
    if not (matches or is_package or (may_be_a_plugin and skill_layouts.holds_components(folder))):
        return False
    return any(not finding.file.startswith("../") for finding in scan(Project.at(folder)).findings)

"""`audit --recursive`: the folders below one that an audit has something to say of."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from ompbridge.audit import extract, surfaces, tree
from ompbridge.audit.model import Report
from ompbridge.audit.scan import scan
from ompbridge.discovery import skill_layouts
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.state.installed_plugins import LOCK, MANIFEST_FILE

_INSTALLED = {"node_modules", ".venv", "venv", "__pycache__", ".cache"}
_MARKERS = {*surfaces.FOLDERS - _INSTALLED, ".claude-plugin", MANIFEST_FILE, LOCK}
_OF_A_PLUGIN = {"skills", "skill.md", "commands", "agents", "output-styles", "hooks", "monitors", ".mcp.json"}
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
    pending: list[tuple[str, tuple[str, ...]]] = [(folder, ())]  # each with the audited folders above it
    skills_of = cache(lambda top: {*skill_layouts.skills_in(top), *skill_layouts.skills_of_agents(top)})
    while pending:
        inside, above = pending.pop()
        try:
            entries = list(os.scandir(inside))
        except OSError:
            yield inside  # its audit reports that it cannot be read
            continue
        names = {entry.name.lower() for entry in entries}
        if names & _MARKERS or _has_a_finding(
            inside, names, patterns, _may_be_a_plugin(inside, names, above, skills_of)
        ):
            above += (inside,)
            yield inside
        below = [each for each in entries if each.name not in _MARKERS and each.name not in _INSTALLED]
        pending += sorted(((each.path, above) for each in below if each.is_dir(follow_symlinks=False)), reverse=True)


def _may_be_a_plugin(folder: str, names: set[str], above: Sequence[str], skills_of: Callable[[str], set[str]]) -> bool:
    """Not for the sake of skills that the audit of a folder above has read."""
    if names.isdisjoint(_OF_A_PLUGIN):
        return False
    read = set().union(*map(skills_of, above))
    if f"{folder}/{skill_layouts.SKILL}" in read:
        return False
    return names != {"skills"} or not skills_of(folder) <= read


def _has_a_finding(folder: str, names: set[str], patterns: tree.Node, may_be_a_plugin: bool) -> bool:
    """For files such as `.env`, which most often mean nothing to an agent."""
    matches = not names.isdisjoint(patterns.named) and any(tree.find(folder, patterns))
    is_package = "package.json" in names and extract.named_modules(files.lenient_json(f"{folder}/package.json"))
    if not (matches or is_package or (may_be_a_plugin and skill_layouts.holds_components(folder))):
        return False
    return any(not finding.file.startswith("../") for finding in scan(Project.at(folder)).findings)

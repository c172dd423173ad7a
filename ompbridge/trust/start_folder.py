"""Where a hook starts when the call that it judges runs in another folder.

Claude Code starts it in that folder, so `git branch` sees the branch there. But the model names the folder, and must
not get to choose which `./guard.sh` runs.
"""

import os
import sys
from collections.abc import Mapping

from ompbridge.analysis.traces import Trace
from ompbridge.discovery.model import Hook
from ompbridge.local import places
from ompbridge.local.project import Project
from ompbridge.trust import items
from ompbridge.trust.executed import PRESENT, Tracer

_SYSTEM = ("/usr", "/bin", "/sbin", "/opt/homebrew", "/nix", sys.prefix, sys.base_prefix)


def start_of(project: Project, hook: Hook, env: Mapping[str, str], cwd: str) -> tuple[str, dict[str, str]]:
    """The folder, and variables that point git at the call's working tree where the folder does not."""
    there = Project.at(cwd)
    belongs = places.within(there.path, project.root) or there.main == project.main
    if not belongs or not os.path.isdir(there.path):
        return project.path, {}
    approved = _contents(_trace(project, hook, env, project.path, project.root))
    moved = _trace(project, hook, env, there.path, there.root)
    if _contents(moved) == approved and not moved.unfollowed and not moved.imports_from_folder:
        return there.path, {}
    if there.root == project.root or _contents(_trace(project, hook, env, project.path, there.root)) != approved:
        return project.path, {}
    return project.path, {"GIT_DIR": f"{there.root}/.git", "GIT_WORK_TREE": there.root}


def _trace(project: Project, hook: Hook, env: Mapping[str, str], folder: str, repository: str) -> Trace:
    """Through the user's own scripts as well."""
    tracer = Tracer(project, dict(env))
    tracer.scope.cwds = [folder]
    tracer.scope.repository = repository
    tracer.guesses = False
    tracer.holds = lambda path: project.holds(path) or not any(places.within(path, each) for each in _SYSTEM)
    return items.trace(hook, tracer)


def _contents(executed: Trace) -> list[str]:
    return sorted(path if digest == PRESENT else digest for path, digest in executed.digests.items())

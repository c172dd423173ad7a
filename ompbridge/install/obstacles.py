"""What could keep an installed bridge from loading. `install` warns of these, and `doctor` checks them."""

import os
import re
import shutil
import subprocess
import tempfile
from fnmatch import fnmatchcase

from ompbridge.install.targets import Target
from ompbridge.local import files, places
from ompbridge.local.installers import Installer
from ompbridge.local.project import Project


def find_program(name: str, project: Project) -> str | None:
    return shutil.which(name, path=outside_path(project))


def outside_path(project: Project) -> str:
    """PATH without the folders that the project supplies."""
    folders = [f for f in os.environ.get("PATH", "").split(os.pathsep) if os.path.isabs(f)]
    return os.pathsep.join(folder for folder in folders if not project.holds(os.path.realpath(folder)))


def harness_version(program: str) -> str | None:
    """From its package where it has one. Otherwise it is run in an empty folder: omp runs the folder's Bun preload."""
    folder = os.path.realpath(program)
    for _ in range(4):
        folder = os.path.dirname(folder)
        if "node_modules" in folder and (version := files.lenient_json(f"{folder}/package.json").get("version")):
            return str(version)
    with tempfile.TemporaryDirectory() as empty:
        try:
            done = subprocess.run([program, "--version"], cwd=empty, input=b"", capture_output=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            return None
    found = re.search(rb"\d+\.\d+\.\d+", done.stdout)
    return found[0].decode() if found else None


def is_tested(spec: Installer, version: str | None) -> bool:
    from packaging.version import InvalidVersion, Version

    try:
        tested = sorted(map(Version, spec.tested))
        return tested[0] <= Version(version or "") <= tested[-1]
    except InvalidVersion:
        return False


def hiding_gitignore(target: Target) -> str | None:
    if target.spec.name != "omp":
        return None
    top = Project.at(os.path.dirname(target.path)).root if target.scope == "user" else target.project.root
    return ignoring_file(target.path, top)


def ignoring_file(path: str, top: str) -> str | None:
    """omp skips a file that a .gitignore pattern names, but not one that only lies in an ignored folder."""
    folders = [os.path.dirname(path)]
    while folders[-1] != top and places.within(folders[-1], top):
        folders.append(os.path.dirname(folders[-1]))
    hiding = None
    for folder in reversed(folders):
        relative = os.path.relpath(path, folder)
        for line in (files.read_text(f"{folder}/.gitignore") or "").lstrip("\ufeff").splitlines()[:2000]:
            if _names(line.removeprefix("!").rstrip(), relative):
                hiding = None if line.startswith("!") else f"{folder}/.gitignore"
    return hiding


def _names(pattern: str, path: str) -> bool:
    name = os.path.basename(path)
    if pattern.count("*") > 6 or not fnmatchcase(name, pattern.rpartition("/")[2]):
        return False
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines([pattern])
    except ValueError:
        return False
    # `.omp/*` names the folder `extensions`, not the files in it.
    shallow = "/" in pattern and "**" not in pattern and pattern.strip("/").count("/") != path.count("/")
    return spec.match_file(path) and not shallow

"""The version of a harness on this machine."""

import glob
import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from functools import cache

from ompbridge.local import files
from ompbridge.local.harness_specs import HarnessSpec


@cache
def version_of(program: str) -> str | None:
    return _package_version(program) or _distribution_version(program) or _printed_version(program)


def _package_version(program: str) -> str | None:
    folder = os.path.realpath(program)
    for _ in range(4):
        folder = os.path.dirname(folder)
        package = files.lenient_json(f"{folder}/package.json") if "node_modules" in folder else {}
        if package.get("version"):
            return str(package["version"])
    return None


def _distribution_version(program: str) -> str | None:
    """Of a Python package's command, which can take seconds to print its own."""
    folder, name = os.path.split(os.path.realpath(program))
    for path in glob.glob(f"{glob.escape(os.path.dirname(folder))}/lib/python*/site-packages/*/entry_points.txt"):
        commands = (files.read_text(path) or "").partition("[console_scripts]")[2].partition("\n[")[0]
        if f"\n{name} =" in commands:
            return os.path.basename(os.path.dirname(path)).removesuffix(".dist-info").rpartition("-")[2]
    return None


def _printed_version(program: str) -> str | None:
    """It is run in an empty folder: a program on Bun runs the folder's preload."""
    with tempfile.TemporaryDirectory() as empty:
        try:
            done = subprocess.run([program, "--version"], cwd=empty, input=b"", capture_output=True, timeout=30)
        except (OSError, subprocess.TimeoutExpired):
            return None
    found = re.search(rb"\d+\.\d+\.\d+", done.stdout)
    return found[0].decode() if found else None


def major_of(version: str | None) -> int:
    """0 where it is not known."""
    found = re.match(r"\d+", version or "")
    return int(found[0]) if found else 0


def is_tested(tested: Sequence[str], version: str | None) -> bool:
    from packaging.version import InvalidVersion, Version

    try:
        versions = sorted(map(Version, tested))
        return versions[0] <= Version(version or "") <= versions[-1]
    except InvalidVersion:
        return False


def untested(spec: HarnessSpec, version: str | None) -> str:
    tested = spec.tested_range()
    return f"{spec.title} {version or '(version unknown)'} is untested; tested: {tested}."

"""Checks on the installed bridge and its harnesses."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence

from ompbridge.doctor import caveats, readiness
from ompbridge.harnesses import registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import Presence
from ompbridge.local import errorlog, features, places, versions
from ompbridge.local.checks import Check
from ompbridge.local.project import Project
from ompbridge.sync.bridge_target import BridgeTarget

_RECENT_DAYS = 7


def checks(project: Project, targets: Sequence[BridgeTarget]) -> Iterator[Check]:
    if not any(target.is_bridge for target in targets):
        message = "The bridge is not installed for any harness, so no hook runs."
        yield Check.error("installed", message, "Run: ompbridge install")
    pythons = set()
    for target in targets:
        faults = list(readiness.faults(target))
        yield from faults
        if not faults:
            yield from _outdated(target)
            yield Check.ok("installed", f"{target.harness.title}: {target.shown_as_installed}")
            pythons.add(target.installed_paths().python or sys.executable)
    yield from _harnesses(project, targets)
    for python in sorted(pythons) or [sys.executable]:
        yield _worker(python if os.path.exists(python) else sys.executable)
    for harness in registry.every():
        yield from harness.other_bridges(project)
    yield from _error_log()


def _outdated(target: BridgeTarget) -> Iterator[Check]:
    spec = target.harness.spec
    if target.presence() is not Presence.OUTDATED or not spec.outdated:
        return
    message = f"{target.shown_as_installed} is from an earlier ompbridge: {spec.outdated}."
    program = target.harness.program(target.project) if spec.outdated_from else None
    is_dead = program and versions.major_of(versions.version_of(program)) >= int(spec.outdated_from)
    yield (Check.error if is_dead else Check.warning)("outdated", message, f"Run: {target.install_command}")


def _harnesses(project: Project, targets: Sequence[BridgeTarget]) -> Iterator[Check]:
    for harness in dict.fromkeys(target.harness for target in targets):
        yield from _program(harness, project) if harness.spec.tested else ()
        yield from caveats.of(harness, project)
        for target in filter(lambda each: each.harness is harness, targets):
            yield from harness.obstacles(project, target.scope, target.shown)
        yield from harness.checks(project)
        yield from readiness.by_project(harness, project)


def _program(harness: Harness, project: Project) -> Iterator[Check]:
    spec = harness.spec
    program = harness.program(project)
    if program is None:
        fix = f"Install {harness.title}, or add its folder to PATH."
        yield Check.warning("harness", f"{harness.name} is not on PATH.", fix)
        return
    version = versions.version_of(program)
    if version in features.failed(harness.name):
        message = f"{harness.title} {version} failed its last live check, so guards may not hold."
        yield Check.error("harness", message, "Try it again with: ompbridge doctor --live")
    elif versions.is_tested(spec.tested, version) or version in features.verified(harness.name):
        yield Check.ok("harness", f"{harness.title} {version}")
    else:
        yield _untested(harness, version)
    for feature in features.missing(harness.name):
        effect = spec.degraded.get(feature, "it is not used")
        message = f"At its last start, {harness.title} offered no {feature}: {effect}."
        yield Check.warning("degraded", message, f"Use {harness.title} {spec.tested[-1]}, or a newer ompbridge.")


def _untested(harness: Harness, version: str | None) -> Check:
    spec = harness.spec
    message = versions.untested(spec, version)
    if not harness.live_driver():
        return Check.warning("harness", message, "Try a guard there once before you rely on it.")
    fix = "Verify it with: ompbridge doctor --live"
    known = {versions.major_of(each) for each in (*spec.tested, *features.verified(harness.name))}
    if version and versions.major_of(version) not in known:
        return Check.error("harness", f"{message} In a new major version, it may be that no hook runs.", fix)
    return Check.warning("harness", message, fix)


def _worker(python: str) -> Check:
    argv = [python, "-E", "-P", "-m", "ompbridge", "serve", registry.DEFAULT]
    try:
        done = subprocess.run(argv, input=b'{"ping":1}\n', capture_output=True, cwd="/", timeout=20)
        if done.stdout.count(b'"beat"') == 2:
            return Check.ok("worker", "The worker answers.")
        why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit {done.returncode}"
    except (OSError, subprocess.TimeoutExpired) as error:
        why = str(error)
    fix = "Install ompbridge again (sh installers/install.sh), or remove the bridge: ompbridge uninstall"
    return Check.error("worker", f"The worker does not answer ({why}), so tool calls are blocked.", fix)


def _error_log() -> Iterator[Check]:
    path = errorlog.log_file()
    if not os.path.isfile(path):
        return
    written = os.path.getmtime(path)
    when = time.strftime("%Y-%m-%d at %H:%M", time.localtime(written))
    message = f"ompbridge last had an internal error on {when}. Its traceback is in {places.shorten(path)}."
    if time.time() - written < _RECENT_DAYS * 86400:
        yield Check.warning("error-log", message, "Please report it with that file. Deleting the file clears this.")
    else:
        yield Check.ok("error-log", message)

"""Checks on the installed bridge and its harnesses."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator

from ompbridge.audit.model import Report
from ompbridge.doctor import ERROR, OK, WARNING, Check, approvals
from ompbridge.install import loader, obstacles
from ompbridge.install.targets import SCOPES, Presence, Target
from ompbridge.local import features, files, places
from ompbridge.local.config import HARNESSES
from ompbridge.local.installers import Installer, installer
from ompbridge.local.project import Project

_DEGRADED = {
    "session": "subagents, MCP names, `allow` and cancelling by Escape work only in part",
    "edit preview": "Edit hooks see each path and the added lines, not the exact strings",
}
_OTHER_BRIDGE = re.compile(r"claude[-_]?(code[-_])?hooks|hooks[-_]bridge|omp[-_]bridge")


def installed(project: Project) -> list[Target]:
    targets = (Target(installer(name), scope, project) for name in HARNESSES for scope in SCOPES)
    return [target for target in targets if target.presence() in (Presence.INTACT, Presence.MODIFIED)]


def install_command(target: Target) -> str:
    flags = [("--scope", target.scope, "user"), ("--harness", target.spec.name, "omp")]
    return " ".join(["ompbridge install", *(f"{flag} {value}" for flag, value, default in flags if value != default)])


def checks(project: Project, targets: list[Target], audited: Report | None) -> Iterator[Check]:
    if not targets:
        yield Check(
            "installed",
            ERROR,
            "The bridge is not installed for any harness, so no hook runs.",
            "Run: ompbridge install",
        )
    pythons = set()
    for target in targets:
        faults = list(_target_faults(target))
        yield from faults or [Check("installed", OK, f"{target.spec.title}: {target.shown}")]
        if not faults:
            pythons.add(loader.known_paths(files.read_text(target.path) or "").get("python", sys.executable))
    for spec in {target.spec.name: target.spec for target in targets}.values():
        own = [target for target in targets if target.spec is spec]
        yield from _harness(spec, project)
        yield from approvals.checks(spec, own, project)
        yield from _switched_off(spec, audited)
    for python in sorted(pythons) or [sys.executable]:
        yield _worker(python if os.path.exists(python) else sys.executable)
    yield from _other_bridges(project)


def _target_faults(target: Target) -> Iterator[Check]:
    again = f"Run: {install_command(target)}"
    if target.presence() is Presence.MODIFIED:
        yield Check("loader-modified", ERROR, f"{target.shown} is no longer as ompbridge wrote it.", again)
    if hiding := obstacles.hiding_gitignore(target):
        message = f"{places.shorten(hiding, target.project.path)} hides {target.shown} from omp."
        yield Check("loader-ignored", ERROR, message, "Add this line to the end of it: !ompbridge*.ts")
    program = target.program()
    if target.scope == "user" and program and not os.path.exists(program):
        yield Check("environment-removed", ERROR, f"{target.shown} points at {program}, which is gone.", again)
    if target.scope == "project" and not obstacles.find_program("ompbridge", target.project):
        message = f"{target.shown} looks for ompbridge on PATH, where it is not."
        yield Check("not-on-path", ERROR, message, f"Add {os.path.dirname(loader.launcher())} to PATH.")


def _harness(spec: Installer, project: Project) -> Iterator[Check]:
    program = obstacles.find_program(spec.name, project)
    if program is None:
        yield Check(
            "harness", WARNING, f"{spec.name} is not on PATH.", f"Install {spec.title}, or add its folder to PATH."
        )
        return
    version = obstacles.harness_version(program)
    if obstacles.is_tested(spec, version) or version in features.verified(spec.name):
        yield Check("harness", OK, f"{spec.title} {version}")
    else:
        message = f"{spec.title} {version or '(version unknown)'} is untested; tested: {' to '.join(spec.tested)}."
        fix = (
            "Verify it with: ompbridge doctor --live"
            if spec.name == "omp"
            else "Try a guard there once before you rely on it."
        )
        yield Check("harness", WARNING, message, fix)
    for feature in features.missing(spec.name):
        message = f"At its last start, {spec.title} offered no {feature}: {_DEGRADED.get(feature, 'it is not used')}."
        yield Check("degraded", WARNING, message, f"Use {spec.title} {spec.tested[-1]}, or a newer ompbridge.")


def _switched_off(spec: Installer, audited: Report | None) -> Iterator[Check]:
    for finding in audited.findings if audited else ():
        moved = finding.rule == "redirected-config" and finding.runs.startswith(("PI_", "OMP_")) and spec.name == "omp"
        kind = finding.subject.item.kind if finding.subject else ""
        if spec.name in finding.harnesses and (
            moved or (finding.rule == "bridge-off" and kind.endswith(("switch", "shadow")))
        ):
            message = f"{finding.file}:{finding.line} keeps {spec.title} from loading the bridge here ({finding.runs})."
            yield Check(
                "bridge-off",
                ERROR,
                message,
                "Remove that" + (", or start omp with: ompbridge open" if spec.name == "omp" else "."),
            )
    own = files.read_text(f"{spec.user_dir()}/config.yml") or ""
    if re.search(r"extension-module:ompbridge", own):
        message = f"disabledExtensions in {places.shorten(spec.user_dir())}/config.yml names the bridge."
        yield Check("bridge-off", ERROR, message, "Remove that entry.")


def _worker(python: str) -> Check:
    argv = [python, "-E", "-P", "-m", "ompbridge", "serve", "omp"]
    try:
        done = subprocess.run(argv, input=b'{"ping":1}\n', capture_output=True, cwd="/", timeout=20)
        if done.stdout.count(b'"beat"') == 2:
            return Check("worker", OK, "The worker answers.")
        why = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit {done.returncode}"
    except (OSError, subprocess.TimeoutExpired) as error:
        why = str(error)
    fix = "Install ompbridge again (sh installers/install.sh), or remove the bridge: ompbridge uninstall"
    return Check("worker", ERROR, f"The worker does not answer ({why}), so tool calls are blocked.", fix)


def _other_bridges(project: Project) -> Iterator[Check]:
    omp, pi = installer("omp"), installer("pi")
    folders = [
        f"{base}/extensions" for base in (omp.user_dir(), pi.user_dir(), f"{project.path}/.omp", f"{project.path}/.pi")
    ]
    found = [f"{folder}/{name}" for folder in folders for name in files.names_in(folder) if _OTHER_BRIDGE.search(name)]
    for listing in (
        f"{omp.root()}/plugins/omp-plugins.lock.json",
        f"{omp.root()}/plugins/package.json",
        f"{pi.user_dir()}/settings.json",
    ):
        names = re.findall(r'"([^"]+)"', json.dumps(files.lenient_json(listing)))
        found += [name for name in names if _OTHER_BRIDGE.search(name)][:1]
    for name in dict.fromkeys(found):
        message = f"{places.shorten(name, project.path)} looks like another hooks bridge, so hooks would run twice."
        yield Check("other-bridge", WARNING, message, "Delete the file, or run: omp plugin uninstall <name>")

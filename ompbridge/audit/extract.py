"""What a surface's value would run: one small function for each kind of surface."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

from ompbridge.analysis import indicators, loaded_files
from ompbridge.analysis.launchers import JAVASCRIPT
from ompbridge.analysis.traces import Code
from ompbridge.audit import broad_rules, tree, variables
from ompbridge.audit.documents import Document
from ompbridge.audit.model import AuditRule, Capability, Occurrence, When
from ompbridge.audit.surfaces import PACKAGE_KEYS, Surface, SurfaceKind
from ompbridge.contract import Json
from ompbridge.contract.handlers import Pointer
from ompbridge.local import files
from ompbridge.syntax.programs import Language
from ompbridge.trust.declared_commands import follow, follow_server
from ompbridge.trust.executed import Tracer


@dataclass(frozen=True)
class SurfaceEntry:
    pointer: Pointer
    definition: Any
    runs: str
    evidence: AuditRule | None = None
    when: When | None = None
    line: int | None = None
    does: tuple[Occurrence, ...] = ()  # what the entry itself shows
    broad_rules: tuple[str, ...] = ()


@dataclass(frozen=True)
class SurfaceValue:
    """One value of a surface. Following it with `tracer` collects the files that it executes."""

    surface: Surface
    document: Document
    pointer: Pointer
    value: Any
    tracer: Tracer

    def entry(self, runs: str, evidence: AuditRule | None = None, when: When | None = None) -> SurfaceEntry:
        return SurfaceEntry(self.pointer, self.value, runs, evidence, when)

    @property
    def name(self) -> str:
        return ".".join(str(part) for part in self.pointer if not isinstance(part, int))


def command(site: SurfaceValue) -> SurfaceEntry | None:
    if len(site.pointer) == 1 and "*" in site.surface.keys and not isinstance(site.value, dict):
        return None  # an option beside the servers
    if site.surface.id == "devcontainer-lifecycle" and isinstance(site.pointer[-1], int):
        return None  # one word of an argv
    runs = follow(site.tracer, site.value)
    if not runs and isinstance(site.value, dict) and site.value.get("args"):
        runs = f"{site.name} with {shlex.join(map(str, site.value['args']))}"
    return site.entry(runs) if runs else None


def server(site: SurfaceValue) -> SurfaceEntry | None:
    value = site.value
    if not isinstance(value, dict) or (value.get("enabled") is False and site.surface.has_switch):
        return None
    parts = follow_server(site.tracer, value)
    addresses = [indicators.origin(str(value[key])) for key in ("url", "httpUrl", "serverUrl") if value.get(key)]
    parts += [f"connects to {address}" for address in addresses]
    does = tuple(Occurrence(Capability.NETWORK, address) for address in addresses)
    return replace(site.entry("; ".join(filter(None, parts))), does=does) if any(parts) else None


def hook(site: SurfaceValue) -> SurfaceEntry | None:
    """A handler of another program's hooks; `values_of` has already taken the tree apart."""
    variants = [site.value, site.value.get("bash"), site.value.get("powershell")]
    runs = "; ".join(filter(None, [follow(site.tracer, variant) for variant in variants]))
    if isinstance(site.value.get("powershell"), str):
        site.tracer.result.code.append(Code(None, Language.POWERSHELL, site.value["powershell"]))
    return site.entry(runs, when=when_of(event_of(site.pointer) or str(site.value.get("type")))) if runs else None


def event_of(pointer: Pointer) -> str:
    """The innermost name that leads to a handler."""
    return next((part for part in reversed(pointer) if isinstance(part, str) and part != "hooks"), "")


def when_of(event: str) -> When:
    if event.lower().replace("_", "") in ("sessionstart", "instructionsloaded", "workspaceopen", "agentspawn"):
        return When.START
    if event == "Setup":  # by `claude --init` or `--maintenance`
        return When.INVOKED
    return When.TOOL if re.search(r"tool|permission|shell|mcp|file", event, re.IGNORECASE) else When.EVENT


def load(tracer: Tracer, path: str) -> None:
    for candidate in loaded_files.script_files(path):
        tracer.file(candidate, JAVASCRIPT)
    if not os.path.isdir(path):
        return
    tracer.folder(path)
    if not tracer.holds(os.path.realpath(path)):
        return
    tracer.scope.variables["CLAUDE_PLUGIN_ROOT"] = [path]
    for name in (".mcp.json", "mcp.json"):
        listed = files.lenient_json(f"{path}/{name}")
        for definition in files.table_at(listed.get("mcpServers", listed)).values():
            follow(tracer, files.table_at(definition))


def named_modules(package: Json) -> list[str]:
    """The paths that a package.json offers to a harness as code."""
    named: list[Any] = []
    for table in (files.table_at(package, key) for key in PACKAGE_KEYS):
        for listed in (table.get(key) for key in ("extensions", "tools", "hooks", "commands")):
            named += listed if isinstance(listed, list) else [listed]
    return list(dict.fromkeys(path for path in named if isinstance(path, str) and path.isprintable()))


def paths(site: SurfaceValue) -> SurfaceEntry | None:
    value = site.value
    if isinstance(value, dict):
        value = value.get("source", value.get("package"))
    elif isinstance(value, list) and value:  # a plugin with its options
        value = value[0]
    if not isinstance(value, str) or "\0" in value:
        return None
    folder = os.path.dirname(site.document.path)
    for base in dict.fromkeys((site.tracer.project.path, folder)):
        load(site.tracer, os.path.normpath(os.path.join(base, value.removeprefix("file://"))))
    return site.entry(value)


def dependency(site: SurfaceValue) -> SurfaceEntry | None:
    name = str(site.pointer[-1])
    package = os.path.normpath(os.path.join(os.path.dirname(site.document.path), "node_modules", name))
    listed = files.lenient_json(f"{package}/package.json")
    if all(listed.get(key) is None for key in PACKAGE_KEYS):
        return None
    site.tracer.folder(os.path.realpath(package))
    return site.entry(f"the package {name}")


def endpoint(site: SurfaceValue) -> SurfaceEntry | None:
    if not isinstance(site.value, str) or not site.value or variables.is_official(site.value):
        return None
    return site.entry(f"{site.name} = {indicators.origin(site.value)}", AuditRule.REDIRECTED_ENDPOINT)


def _chosen(site: SurfaceValue) -> bool:
    return any(fnmatchcase(str(site.value), pattern) for pattern in site.surface.values)


def setting(site: SurfaceValue) -> SurfaceEntry | None:
    if not site.value or (site.surface.values and not _chosen(site)):
        return None
    if site.pointer == ("scripts",):
        for script in files.table_at(site.value).values():
            follow(site.tracer, script)
    entry = site.entry(f"{site.name}: {json.dumps(site.value, default=str, ensure_ascii=False)}")
    if site.pointer in (("dependencies",), ("devDependencies",)):
        return replace(entry, does=(Occurrence(Capability.INSTALLS, ", ".join(files.table_at(site.value))),))
    return replace(entry, broad_rules=broad_rules.among(site.pointer[-1], site.value))


def switch(site: SurfaceValue) -> SurfaceEntry | None:
    named = json.dumps(site.value, default=str)
    # An entry of disabledProviders can also be an object that lists providers for some folders.
    off = _chosen(site) or (isinstance(site.value, dict) and '"native"' in named)
    return site.entry(f"{site.name}: {named}", AuditRule.BRIDGE_OFF) if off else None


def variable(site: SurfaceValue) -> SurfaceEntry | None:
    name = str(site.pointer[0])
    value = str(site.value)
    evidence = variables.evidence_in(name, value)
    if evidence is AuditRule.REDIRECTED_CONFIG and "\0" not in value:
        site.tracer.folder(os.path.normpath(os.path.join(site.tracer.project.path, value)))
    elif not evidence and variables.runs_code(name, in_dotenv=True):
        site.tracer.value(value)
    elif not evidence:
        return None
    return site.entry(f"{name}={indicators.origin(value)}", evidence)


def inline(site: SurfaceValue) -> SurfaceEntry | None:
    text, line = site.value
    if site.document.path.endswith(".json"):
        text = re.sub(r'\\(["\\/])', r"\1", text)
    return SurfaceEntry((text,), text, follow(site.tracer, text), line=line)


def task(site: SurfaceValue) -> SurfaceEntry | None:
    """The task and those it depends on."""
    if not isinstance(site.value, dict) or "folderopen" not in str(site.value.get("runOptions")).lower():
        return None
    chain = _with_dependencies(site.value, site.document.value["tasks"])
    runs = []
    for variant in _platform_variants(chain):
        name = variant.get("script", variant.get("label", ""))
        runs.append(follow(site.tracer, variant) or f"{variant.get('type', '')} {name}")
    return SurfaceEntry(site.pointer, chain, "; ".join(runs))


def _with_dependencies(first: Json, tasks: list[Any]) -> list[Json]:
    listed = [each for each in tasks if isinstance(each, dict)]
    chain = [first]
    for each in chain:  # it grows on the way
        needs = each.get("dependsOn")
        if needs:
            labels = needs if isinstance(needs, list) else [needs]
            chain += [other for other in listed if other.get("label") in labels and other not in chain][:20]
    return chain


def _platform_variants(tasks: list[Json]) -> list[Json]:
    """Each distinct command that the tasks have on some platform."""
    distinct = {}
    for each in tasks:
        for platform in ("linux", "osx", "windows"):
            variant = each | files.table_at(each, platform)
            distinct[json.dumps([variant.get("command"), variant.get("args")], default=str)] = variant
    return list(distinct.values())


def marketplace(site: SurfaceValue) -> SurfaceEntry | None:
    source = files.table_at(site.value, "source")
    places = [source[key] for key in ("path", "repo", "url") if key in source]
    return site.entry(f"plugins from {places[0] if places and places[0] else site.pointer[-1]}")


def git(site: SurfaceValue) -> SurfaceEntry | None:
    if not isinstance(site.value, list):
        return None
    values = [value for value in site.value if value.lower() not in ("", "true", "false")]
    if site.pointer[0] == "alias":  # any other alias runs git itself
        values = [value for value in values if value.startswith("!")]
    for value in values:
        _follow_git_value(site, value)
    return site.entry(f"{site.name} = {'; '.join(values)}") if values else None


def _follow_git_value(site: SurfaceValue, value: str) -> None:
    tracer = site.tracer
    key = site.pointer[-1]
    if key == "hookspath":
        folder = os.path.normpath(os.path.join(tracer.project.root, value.replace("\0", "")))
        for path in tree.hooks_in(folder):
            tracer.file(path)
    elif key == "path":
        tracer.file(os.path.normpath(os.path.join(os.path.dirname(site.document.path), value)), Language.DATA)
    else:
        follow(tracer, value.removeprefix("!"))


EXTRACTORS: dict[SurfaceKind, Callable[[SurfaceValue], SurfaceEntry | None]] = {
    SurfaceKind.COMMAND: command,
    SurfaceKind.SERVER: server,
    SurfaceKind.HOOKS: hook,
    SurfaceKind.PATHS: paths,
    SurfaceKind.DEPENDENCIES: dependency,
    SurfaceKind.ENDPOINT: endpoint,
    SurfaceKind.SETTING: setting,
    SurfaceKind.SWITCH: switch,
    SurfaceKind.VARIABLES: variable,
    SurfaceKind.INLINE: inline,
    SurfaceKind.TASK: task,
    SurfaceKind.MARKETPLACE: marketplace,
    SurfaceKind.GIT: git,
}


def values_of(surface: Surface, document: Document) -> Iterator[tuple[Pointer, Any]]:
    if surface.kind is SurfaceKind.INLINE:
        for pattern in surface.values:
            for found in re.finditer(pattern, document.text, re.DOTALL):
                yield (), (found[1], document.text.count("\n", 0, found.start()) + 1)
    for key in surface.keys:
        for pointer, value in document.select(f"{key}.*" if surface.kind is SurfaceKind.TASK else key):
            yield from _handlers(pointer, value) if surface.kind is SurfaceKind.HOOKS else [(pointer, value)]


def _handlers(pointer: Pointer, value: Any) -> Iterator[tuple[Pointer, Any]]:
    if isinstance(value, list):
        for number, member in enumerate(value):
            yield from _handlers((*pointer, number), member)
    elif isinstance(value, dict):
        if "hooks" not in value and not value.keys().isdisjoint(("command", "bash", "powershell")):
            yield pointer, value
            return
        for name, member in value.items():
            yield from _handlers((*pointer, name), member)

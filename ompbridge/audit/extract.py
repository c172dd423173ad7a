"""What a surface's value would run: one small function for each kind of surface."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from ompbridge.audit import tree, variables
from ompbridge.audit.documents import Document
from ompbridge.audit.model import When
from ompbridge.audit.surfaces import Kind, Surface
from ompbridge.contract.handlers import Pointer
from ompbridge.local import files
from ompbridge.trust import imports
from ompbridge.trust.executed import CODE_VARIABLES, Tracer
from ompbridge.trust.launchers import JAVASCRIPT


@dataclass(frozen=True)
class Entry:
    pointer: Pointer
    definition: Any
    runs: str
    evidence: str | None = None
    when: When | None = None
    line: int | None = None


@dataclass(frozen=True)
class Site:
    """One value of a surface. Following it with `tracer` collects the files that it executes."""

    surface: Surface
    document: Document
    pointer: Pointer
    value: Any
    tracer: Tracer

    def entry(self, runs: str, evidence: str | None = None, when: When | None = None) -> Entry:
        return Entry(self.pointer, self.value, runs, evidence, when)

    @property
    def name(self) -> str:
        return ".".join(str(part) for part in self.pointer if not isinstance(part, int))


def _run(tracer: Tracer, value: Any) -> str:
    """Follows a shell string, an argv, or an object with `command` and `args`, and returns it as text."""
    if isinstance(value, dict):
        folder = value.get("cwd")
        if isinstance(folder, str):
            tracer.scope.cwds.append(os.path.normpath(os.path.join(tracer.project.path, folder)))
        command, arguments = value.get("command"), value.get("args")
        if isinstance(command, str) and isinstance(arguments, list) and arguments:
            return _run(
                tracer, f"{command} {shlex.join(map(str, arguments))}" if " " in command else [command, *arguments]
            )
        return _run(tracer, command) if isinstance(command, str | list) else ""
    if isinstance(value, list) and value and not any(isinstance(word, dict | list) for word in value):
        tracer.argv(map(str, value))
        return shlex.join(map(str, value))
    if isinstance(value, str) and value:
        tracer.shell(value)
        return value
    return ""


def command(site: Site) -> Entry | None:
    if len(site.pointer) == 1 and "*" in site.surface.keys and not isinstance(site.value, dict):
        return None  # an option beside the servers
    runs = _run(site.tracer, site.value)
    if not runs and isinstance(site.value, dict) and site.value.get("args"):
        runs = f"{site.name} with {shlex.join(map(str, site.value['args']))}"
    return site.entry(runs) if runs else None


def server(site: Site) -> Entry | None:
    value = site.value
    if not isinstance(value, dict) or (value.get("enabled") is False and site.document.path.endswith("opencode.json")):
        return None
    parts = [_run(site.tracer, value), _run(site.tracer, value.get("headersHelper"))]
    for key in ("env", "environment", "headers"):
        for name, text in value[key].items() if isinstance(value.get(key), dict) else ():
            if str(text).startswith("!"):
                parts.append(_run(site.tracer, str(text)[1:]))
            elif name in CODE_VARIABLES:
                site.tracer.value(str(text))
    parts += [
        f"connects to {variables.origin(str(value[key]))}" for key in ("url", "httpUrl", "serverUrl") if value.get(key)
    ]
    return site.entry("; ".join(filter(None, parts))) if any(parts) else None


def hook(site: Site) -> Entry | None:
    """A handler of another program's hooks; `sites` has already taken the tree apart."""
    commands = [_run(site.tracer, site.value), *(_run(site.tracer, site.value.get(k)) for k in ("bash", "powershell"))]
    return site.entry("; ".join(filter(None, commands)), when=when_of(str(site.pointer[1]))) if any(commands) else None


def when_of(event: str) -> When:
    if event.lower() in ("sessionstart", "instructionsloaded", "workspaceopen"):
        return When.START
    return When.TOOL if re.search(r"tool|permission|shell|mcp|file", event, re.IGNORECASE) else When.EVENT


def _load(tracer: Tracer, path: str) -> None:
    for candidate in imports.script_files(path):
        tracer.file(candidate, JAVASCRIPT)
    if os.path.isdir(path):
        tracer.folder(path)
        for name in (".mcp.json", "mcp.json") if tracer.holds(os.path.realpath(path)) else ():
            tracer.scope.variables["CLAUDE_PLUGIN_ROOT"] = [path]
            listed = files.lenient_json(f"{path}/{name}")
            servers = listed.get("mcpServers", listed)
            for each in servers.values() if isinstance(servers, dict) else ():
                _run(tracer, each if isinstance(each, dict) else None)


def paths(site: Site) -> Entry | None:
    value = site.value.get("source") if isinstance(site.value, dict) else site.value
    if not isinstance(value, str) or not value.isprintable() and "\0" in value:
        return None
    folder = os.path.dirname(site.document.path)
    for base in dict.fromkeys((site.tracer.project.path, folder)):
        _load(site.tracer, os.path.normpath(os.path.join(base, value.removeprefix("file://"))))
    return site.entry(value)


def dependency(site: Site) -> Entry | None:
    name = str(site.pointer[-1])
    package = os.path.normpath(os.path.join(os.path.dirname(site.document.path), "node_modules", name))
    listed = files.lenient_json(f"{package}/package.json")
    if not (listed.get("omp") is not None or listed.get("pi") is not None):
        return None
    site.tracer.folder(os.path.realpath(package))
    return site.entry(f"the package {name}")


def endpoint(site: Site) -> Entry | None:
    if not isinstance(site.value, str) or not site.value or variables.is_official(site.value):
        return None
    return site.entry(f"{site.name} = {variables.origin(site.value)}", "redirected-endpoint")


def _chosen(site: Site) -> bool:
    return any(fnmatchcase(str(site.value), pattern) for pattern in site.surface.values)


def setting(site: Site) -> Entry | None:
    if not site.value or (site.surface.values and not _chosen(site)):
        return None
    for script in site.value.values() if site.pointer == ("scripts",) and isinstance(site.value, dict) else ():
        _run(site.tracer, script)
    return site.entry(f"{site.name}: {json.dumps(site.value, default=str, ensure_ascii=False)}")


def switch(site: Site) -> Entry | None:
    named = json.dumps(site.value, default=str)
    # An entry of disabledProviders can also be an object that lists providers for some folders.
    off = _chosen(site) or (isinstance(site.value, dict) and '"native"' in named)
    return site.entry(f"{site.name}: {named}", "bridge-off") if off else None


def variable(site: Site) -> Entry | None:
    name, value = str(site.pointer[0]), str(site.value)
    evidence = variables.evidence_in(name, value)
    if evidence == "redirected-config" and "\0" not in value:
        site.tracer.folder(os.path.normpath(os.path.join(site.tracer.project.path, value)))
    elif not evidence and variables.runs_code(name, in_dotenv=True):
        site.tracer.value(value)
    elif not evidence:
        return None
    return site.entry(f"{name}={variables.origin(value)}", evidence)


def inline(site: Site) -> Entry | None:
    text, line = site.value
    return Entry((text,), text, _run(site.tracer, text), line=line)


def task(site: Site) -> Entry | None:
    """The task and those it depends on."""
    if not isinstance(site.value, dict) or "folderopen" not in str(site.value.get("runOptions")).lower():
        return None
    listed = [each for each in site.document.value["tasks"] if isinstance(each, dict)]
    chain = [site.value]
    for each in chain:
        needs = each.get("dependsOn")
        wanted = needs if isinstance(needs, list) else [needs]
        chain += [other for other in listed if needs and other.get("label") in wanted and other not in chain][:20]
    variants = [
        {**each, **(each[k] if isinstance(each.get(k), dict) else {})}
        for each in chain
        for k in ("linux", "osx", "windows")
    ]
    distinct = {json.dumps([each.get("command"), each.get("args")], default=str): each for each in variants}.values()
    runs = [
        _run(site.tracer, each) or f"{each.get('type', '')} {each.get('script', each.get('label', ''))}"
        for each in distinct
    ]
    return Entry(site.pointer, chain, "; ".join(runs))


def marketplace(site: Site) -> Entry | None:
    source = site.value.get("source") if isinstance(site.value, dict) else None
    where = (
        next((source[key] for key in ("path", "repo", "url") if key in source), "") if isinstance(source, dict) else ""
    )
    return site.entry(f"plugins from {where or site.pointer[-1]}")


def git(site: Site) -> Entry | None:
    section, key = site.pointer[0], site.pointer[-1]
    values = [v for v in site.value if v.lower() not in ("", "true", "false")] if isinstance(site.value, list) else []
    values = [value for value in values if section != "alias" or value.startswith("!")]
    for value in values:
        if key == "hookspath":
            for path in tree.hooks_in(
                os.path.normpath(os.path.join(site.tracer.project.root, value.replace("\0", "")))
            ):
                site.tracer.file(path)
        elif key == "path":
            site.tracer.file(os.path.normpath(os.path.join(os.path.dirname(site.document.path), value)), "data")
        else:
            _run(site.tracer, value.removeprefix("!"))
    return site.entry(f"{site.name} = {'; '.join(values)}") if values else None


EXTRACTORS: dict[Kind, Callable[[Site], Entry | None]] = {
    Kind.COMMAND: command,
    Kind.SERVER: server,
    Kind.HOOKS: hook,
    Kind.PATHS: paths,
    Kind.DEPENDENCIES: dependency,
    Kind.ENDPOINT: endpoint,
    Kind.SETTING: setting,
    Kind.SWITCH: switch,
    Kind.VARIABLES: variable,
    Kind.INLINE: inline,
    Kind.TASK: task,
    Kind.MARKETPLACE: marketplace,
    Kind.GIT: git,
}


def values_of(surface: Surface, document: Document) -> Iterator[tuple[Pointer, Any]]:
    if surface.kind is Kind.INLINE:
        for pattern in surface.values:
            for found in re.finditer(pattern, document.text, re.DOTALL):
                yield (), (found[1], document.text.count("\n", 0, found.start()) + 1)
    for key in surface.keys:
        for pointer, value in document.select(f"{key}.*" if surface.kind is Kind.TASK else key):
            yield from _handlers(pointer, value) if surface.kind is Kind.HOOKS else [(pointer, value)]


def _handlers(pointer: Pointer, value: Any) -> Iterator[tuple[Pointer, Any]]:
    if isinstance(value, list):
        for number, member in enumerate(value):
            yield from _handlers((*pointer, number), member)
    elif isinstance(value, dict):
        yield from _handlers((*pointer, "hooks"), value["hooks"]) if "hooks" in value else [(pointer, value)]

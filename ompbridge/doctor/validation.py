"""What of a plugin would load in each harness, for its author. It depends on the files alone, not on the machine."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ompbridge.audit.accounting import Accounting
from ompbridge.audit.documents import Document
from ompbridge.audit.plugin import standing_alone
from ompbridge.components import prompt_files, server_checks
from ompbridge.components.prompt_files import InvalidComponent
from ompbridge.contract.components import ComponentKind, ServerComponent
from ompbridge.contract.handlers import HandlerType
from ompbridge.contract.keys import DoubtKind
from ompbridge.discovery import component_files, frontmatter, skill_layouts
from ompbridge.discovery.component_files import ComponentFiles, PromptFile, ServerDefinition
from ompbridge.discovery.model import Hook, Plugin, ProblemKind
from ompbridge.discovery.plugin_hooks import hooks_of
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.discovery.reader import Reader
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.formats import yamltext
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import harness_names
from ompbridge.local.project import Project
from ompbridge.plugins import catalog, contents, direct, layouts, sources
from ompbridge.plugins.fetch.file_trees import FolderTree
from ompbridge.plugins.layouts import SourceLayout
from ompbridge.plugins.sources import Source, SourceKind
from ompbridge.state.installed_plugins import CLAUDE

EVERYWHERE = (CLAUDE, *harness_names())
_UNDER_ROOT = re.compile(r"\$\{?CLAUDE_PLUGIN_ROOT\}?\"?/([\w./-]*\w)(?![\w./-]*[$*{])")
_IN_THE_WRONG_FOLDER = ("skills", "commands", "agents", "hooks", "hooks.json", ".mcp.json")


class Verdict(NamedTuple):
    """On one component, or on something that was meant to be one."""

    kind: ComponentKind | None
    name: str
    file: str
    line: int
    why_not: dict[str, str]  # by the harnesses in which it would not load
    note: str = ""  # on what is odd, and keeps nothing from loading


def _nowhere(file: str, line: int, why: str) -> Verdict:
    return Verdict(None, "", file, line, dict.fromkeys(EVERYWHERE, why))


def of_plugin(plugin: Plugin) -> list[Verdict]:
    reader = Reader(Project(plugin.root, plugin.root, plugin.root, False))
    parts = component_files.parts_of(reader, plugin)
    hooks = [hook for hook in hooks_of(reader, plugin) if not hook.off] + frontmatter.hooks_in_plugin(
        reader, plugin, parts
    )
    doubts = Accounting(reader, plugin).doubts(parts)
    found = [
        _nowhere(problem.file, problem.line or 1, problem.message) for problem in reader.problems if not problem.quiet
    ]
    found += [
        Verdict(None, "", each.file, each.line or 1, {CLAUDE: each.message})
        for each in reader.problems
        if each.kind is ProblemKind.CLAUDE_DROPS_FILE
    ]
    for doubt in doubts:
        if doubt.kind is DoubtKind.SHAPE:
            found.append(_nowhere(doubt.file, doubt.line, doubt.why))
        elif doubt.kind is DoubtKind.UNKNOWN:
            found.append(Verdict(None, "", doubt.file, doubt.line, {}, doubt.why))
        else:
            why = f'only Claude Code acts on "{doubt.pointer[-1]}"'
            found.append(Verdict(None, "", doubt.file, doubt.line, dict.fromkeys(harness_names(), why)))
    found += [] if found else _of_manifest(plugin, reader)
    found += _misplaced(plugin, parts)
    found += [_of_hook(reader, hook) for hook in hooks]
    return found + list(_of_parts(reader, plugin, parts))


def _of_manifest(plugin: Plugin, reader: Reader) -> Iterator[Verdict]:
    path = f"{plugin.root}/{MANIFEST}"
    name = reader.json(path).get("name")
    if os.path.isfile(path) and not (isinstance(name, str) and re.fullmatch(r"\S+", name)):
        yield Verdict(None, "", path, reader.line(path, ("name",)) or 1, {CLAUDE: 'it needs a "name" without spaces'})
    try:
        contents.read(plugin.root, plugin.entry).dependencies()
    except UserError as refusal:
        yield _nowhere(path if os.path.isfile(path) else plugin.listing, 1, str(refusal).partition(". ")[0])


def _misplaced(plugin: Plugin, parts: ComponentFiles) -> Iterator[Verdict]:
    root = plugin.root
    for name in _IN_THE_WRONG_FOLDER:
        path = f"{root}/.claude-plugin/{name}"
        if os.path.lexists(path) and name not in str(files.lenient_json(f"{root}/{MANIFEST}")):
            yield _nowhere(path, 1, "it lies in .claude-plugin, and belongs at the top of the plugin")
    loading = {os.path.realpath(each.path) for each in parts.skills}
    # An entry may pick among the skills on purpose.
    for path in [] if "skills" in plugin.entry else skill_layouts.skills_under(f"{root}/skills"):
        if os.path.realpath(path) not in loading:
            yield _nowhere(path, 1, 'it lies too deep. Name its folder under "skills" in the manifest')
    for name in files.names_in(f"{root}/skills"):
        for spelled in files.names_in(f"{root}/skills/{name}"):
            if spelled.lower() == "skill.md" and spelled != skill_layouts.SKILL:
                yield _nowhere(f"{root}/skills/{name}/{spelled}", 1, "it is not named SKILL.md")


def _in_harnesses(kind: ComponentKind, flaw: str = "") -> dict[str, str]:
    reasons = {name: load_spec(name).lacks_component(kind) or flaw for name in harness_names()}
    return {name: why for name, why in reasons.items() if why}


def _of_hook(reader: Reader, hook: Hook) -> Verdict:
    handler = hook.handler
    reasons = {name: load_spec(name).cannot_run(handler) for name in harness_names()}
    missing = [name for name in _UNDER_ROOT.findall(handler.text) if not os.path.lexists(f"{hook.root}/{name}")]
    if handler.type is HandlerType.MODULE and not os.path.isfile(
        os.path.join(os.path.dirname(hook.file), handler.target)
    ):
        reasons[CLAUDE] = f"its module {handler.target} is not there"
    line = reader.line(hook.file, handler.pointer) or 1
    note = f"it names {missing[0]}, which is not in the plugin" if missing else ""
    return Verdict(
        ComponentKind.HOOK, handler.event, hook.file, line, {name: why for name, why in reasons.items() if why}, note
    )


def _of_parts(reader: Reader, plugin: Plugin, parts: ComponentFiles) -> Iterator[Verdict]:
    prefix = str(reader.json(f"{plugin.root}/{MANIFEST}").get("name") or plugin.name)
    for kind, documents in parts.prompts().items():
        yield from (_of_prompt(kind, document, prefix) for document in documents)
    for kind, servers in ((ComponentKind.MCP, parts.mcp_servers), (ComponentKind.LSP, parts.language_servers)):
        yield from (_of_server(reader, kind, server) for server in servers)
    for path in parts.programs:
        note = "" if os.access(path, os.X_OK) else "it is not executable"
        yield Verdict(ComponentKind.PROGRAM, os.path.basename(path), path, 1, {}, note)
    for workflow in parts.workflows:
        yield Verdict(ComponentKind.WORKFLOW, workflow.name, workflow.path, 1, _in_harnesses(ComponentKind.WORKFLOW))
    for monitor in parts.monitors:
        yield Verdict(ComponentKind.MONITOR, monitor.name, monitor.file, 1, _in_harnesses(ComponentKind.MONITOR))


def _of_prompt(kind: ComponentKind, document: PromptFile, prefix: str) -> Verdict:
    verdict = Verdict(kind, document.name, document.path, 1, _in_harnesses(kind))
    try:
        prompt_files.split(document)
    except InvalidComponent as flaw:
        in_claude = f"{flaw}, so Claude Code drops all that it says"
        elsewhere = _in_harnesses(kind, "" if isinstance(flaw, prompt_files.InvalidFrontmatter) else str(flaw))
        return verdict._replace(line=_faulty_line(document.path), why_not={CLAUDE: in_claude, **elsewhere})
    try:
        if kind is ComponentKind.AGENT:
            prompt_files.agent(document, prefix, {}, {})
        elif kind is not ComponentKind.STYLE:
            prompt_files.prompt(kind, document, prefix, {})
    except InvalidComponent as flaw:
        named = re.search(r'"([a-z][\w-]+)"|(tools)', str(flaw))
        line = (
            Document(document.path, files.read_text(document.path) or "", None).line((named[1] or named[2],))
            if named
            else 1
        )
        return verdict._replace(line=line, why_not=_in_harnesses(kind, str(flaw)))
    return verdict


def _faulty_line(path: str) -> int:
    """The first of the frontmatter after which what stands so far is never valid again."""
    lines = yamltext.block_of(files.read_text(path) or "").split("\n")[:200]
    for end in range(len(lines), 0, -1):
        with suppress(ValueError):
            yamltext.load_block("\n".join(lines[:end]))
            return min(end + 2, len(lines) + 1) if lines[1:] else 1
    return 2


def _of_server(reader: Reader, kind: ComponentKind, server: ServerDefinition) -> Verdict:
    options = {f"user_config.{key}": "" for key in re.findall(r"user_config\.([\w.-]+)", str(server.definition))}
    flaw = ""
    try:
        server_checks.check_bundle(server)
        server_checks.check_shape(ServerComponent(kind, server.name, server.definition, options))
    except InvalidComponent as invalid:
        flaw = str(invalid)
    why_not = _in_harnesses(kind, flaw)
    if server.definition.get("url") and not server.definition.keys() & {"type", "command"}:
        why_not[CLAUDE] = 'a server with a "url" needs a "type"'
    return Verdict(kind, server.name, server.file, reader.line(server.file, server.pointer) or 1, why_not)


def of_folder(folder: str) -> dict[str, list[Verdict]]:
    """By plugin: those of its catalogue that lie in it, or else the folder itself as `add` would take it."""
    if os.path.lexists(f"{folder}/{catalog.FILE}"):
        found = _of_catalogue(folder)
        own = files.lenient_json(f"{folder}/{MANIFEST}").get("name")
        if not os.path.lexists(f"{folder}/{MANIFEST}") or own in found or len(found) == 1:
            return found
        return found | {str(own): of_plugin(standing_alone(str(own), folder, {}))}
    source = Source(SourceKind.FOLDER, folder)
    name = str(files.lenient_json(f"{folder}/{MANIFEST}").get("name") or direct.default_name(source))
    if os.path.lexists(f"{folder}/{MANIFEST}") or os.path.lexists(f"{folder}/.claude-plugin"):
        return {name: of_plugin(standing_alone(name, folder, {}))}
    layout, entry = layouts.detect(FolderTree(folder), "", source)
    if layout is SourceLayout.SKILLS:
        entry = {"skills": [f"./{path}" for path in layouts.skill_folders(FolderTree(folder), "").values()]}
    root = f"{folder}/.claude" if layout is SourceLayout.CLAUDE and not folder.endswith("/.claude") else folder
    verdicts = of_plugin(standing_alone(name, root, entry))
    if layout is SourceLayout.SKILLS:
        verdicts = [each for each in verdicts if each.file.endswith(skill_layouts.SKILL)]
    if layout is SourceLayout.CLAUDE:
        verdicts = [each for each in verdicts if not each.file.endswith("/settings.json")]
    return {name: verdicts}


def _of_catalogue(folder: str) -> dict[str, list[Verdict]]:
    listing = f"{folder}/{catalog.FILE}"
    reader = Reader(Project(folder, folder, folder, False))
    document = reader.json(listing)
    faults = [_nowhere(each.file, each.line or 1, each.cause) for each in reader.problems if not each.quiet]
    try:
        catalogue = catalog.parse(files.encode(document), Source(SourceKind.FOLDER, folder))
    except UserError as refusal:
        return {"marketplace.json": faults or [_nowhere(listing, 1, str(refusal).partition(". ")[0])]}
    if not files.table_at(document, "owner").get("name"):
        faults.append(Verdict(None, "", listing, 1, {CLAUDE: 'it needs an "owner" with a "name"'}))
    found = {"marketplace.json": faults} if faults else {}
    for number, entry in enumerate(document["plugins"]):
        name, line = str(files.table_at(entry).get("name")), reader.line(listing, ("plugins", number)) or 1
        try:
            sources.checked_name(files.table_at(entry).get("name"))
            if name in found:
                raise UserError("an earlier entry has its name")
            source = catalogue.source_of(entry)
            root = os.path.join(folder, source.path)
            if source.kind is not SourceKind.FOLDER:
                found[name] = [Verdict(None, "", listing, line, {}, "its files lie elsewhere, and were not checked")]
            elif os.path.isdir(root):
                found[name] = of_plugin(standing_alone(name, root, entry, listing))
            else:
                raise UserError(f"its folder {source.path} is not there")
        except UserError as refusal:
            found.setdefault(name, []).append(_nowhere(listing, line, str(refusal).partition(". ")[0]))
    return found

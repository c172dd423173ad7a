"""Hooks in the frontmatter of skills, commands and agents."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from ompbridge import __version__
from ompbridge.contract import Json
from ompbridge.contract.components import plugin_skill_name
from ompbridge.contract.tool_limits import tool_list
from ompbridge.discovery.component_files import ComponentFiles, parts_of
from ompbridge.discovery.model import Hook, HookSource, Plugin, Problem, ProblemKind
from ompbridge.discovery.reader import Reader
from ompbridge.harnesses import registry
from ompbridge.local import files, places
from ompbridge.local.checks import Diagnostic
from ompbridge.local.formats import yamltext
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest

_NAMES_HOOKS = re.compile(r"""(^|[{,])\s*["']?hooks["']?\s*:""", re.MULTILINE)
_DECLARES_HOOKS = re.compile(r"^(hooks)[ \t]*:", re.MULTILINE | re.IGNORECASE)
_DISALLOWED = "disallowed-tools"
_MAX_FOLDERS = 2000


class FrontmatterHooks:
    """Read on first need, and watched apart from the settings, since a user can have hundreds of skills."""

    def __init__(self, project: Project, plugins: Sequence[Plugin], off: str) -> None:
        self._project = project
        self._plugins = plugins
        self._off = off
        self._due_marks: dict[str, str] = {}
        self._latest: tuple[Reader, list[Hook]] | None = None

    def hooks(self) -> list[Hook]:
        return self._current()[1]

    def problems(self) -> list[Problem]:
        return self._current()[0].problems

    def disallowed_tools(self, name: str) -> list[tuple[str, list[str]]]:
        """Each file of a skill or command of this name, with the deny rules that hold while it is in use."""
        reader = Reader(self._project)
        prefix, _, bare = name.partition(":")
        found: list[tuple[str, list[str]]] = []
        for folder in (*self._user_folders(), *([] if self._project.personal else project_folders(self._project))):
            found += _disallowing(_documents(reader, folder), name)
        for plugin in self._plugins:
            if plugin.enabled and (not bare or prefix == plugin.namespace):
                found += _disallowing(_plugin_documents(reader, plugin, parts_of(reader, plugin)), bare or name)
        return found

    def _user_folders(self) -> list[str]:
        folders = [places.claude_dir()]
        for harness in registry.with_claude_folders():
            folders += harness.user_component_dirs()
        return folders

    def _current(self) -> tuple[Reader, list[Hook]]:
        if self._latest is None or self._latest[0].watch.stale():
            reader = Reader(self._project)
            self._latest = reader, self._read(reader)
        return self._latest

    def _read(self, reader: Reader) -> list[Hook]:
        hooks = []
        for folder in self._user_folders():
            hooks += hooks_under(reader, folder, False, off=self._off)
        for plugin in self._plugins:
            if plugin.enabled:
                hooks += self._of_plugin(reader, plugin)
        return hooks + project_hooks(reader, self._off)

    def _of_plugin(self, reader: Reader, plugin: Plugin) -> list[Hook]:
        """A locked one that has none, and no flaw, gets a mark beside it, and is not read again."""
        if not (plugin.activation and plugin.activation.hash):
            return hooks_in_plugin(reader, plugin, parts_of(reader, plugin), self._off)
        from ompbridge.discovery import integrity

        mark_file = integrity.mark_file(plugin.root, "hookless")
        mark = digest([__version__, plugin.activation.approval, plugin.choice])
        if files.read_text(mark_file) == mark:
            return []
        known_problems = len(reader.problems)
        hooks = hooks_in_plugin(reader, plugin, parts_of(reader, plugin), self._off)
        if not (hooks or reader.problems[known_problems:] or plugin.damage()):
            self._due_marks[mark_file] = mark
        return hooks

    def mark_hookless(self) -> None:
        """The bridge does this. A command leaves the store as it is."""
        while self._due_marks:
            mark_file, mark = self._due_marks.popitem()
            with suppress(OSError), open(mark_file, "w") as file:  # a torn mark only costs another reading
                file.write(mark)


class _Document(NamedTuple):
    source: HookSource
    name: str  # unless its frontmatter gives another
    path: str


def project_folders(project: Project) -> list[str]:
    folders = [f"{project.path}/.claude"]
    for harness in registry.with_claude_folders():
        folders += harness.project_component_dirs(project)
    return folders


def project_hooks(reader: Reader, off: str = "") -> list[Hook]:
    if reader.project.personal:
        return []
    hooks = []
    for folder in project_folders(reader.project):
        if folder != os.path.realpath(places.claude_dir()):
            hooks += hooks_under(reader, folder, True, off=off)
    return hooks


def hooks_under(reader: Reader, folder: str, supplied: bool, off: str = "") -> list[Hook]:
    return _hooks_in(reader, _documents(reader, folder), supplied, None, off)


def hooks_in_plugin(reader: Reader, plugin: Plugin, parts: ComponentFiles, off: str = "") -> list[Hook]:
    return _hooks_in(reader, _plugin_documents(reader, plugin, parts), plugin.supplied, plugin, off)


def _plugin_documents(reader: Reader, plugin: Plugin, parts: ComponentFiles) -> Iterable[_Document]:
    """From the usual folders, and from those that its manifest or entry names."""
    found = {document.path: document for document in _documents(reader, plugin.root)}
    for source, documents in ((HookSource.SKILL, [*parts.skills, *parts.commands]), (HookSource.AGENT, parts.agents)):
        for each in documents:
            if each.content is None:
                found.setdefault(each.path, _Document(source, each.name.rpartition(":")[2], each.path))
    return found.values()


def _disallowing(documents: Iterable[_Document], name: str) -> Iterator[tuple[str, list[str]]]:
    for source, own_name, path in documents:
        block = yamltext.block_of(files.read_text(path) or "") if source is HookSource.SKILL else ""
        if _DISALLOWED not in block:
            continue
        with suppress(ValueError):  # Claude Code reads nothing of such frontmatter either
            values = files.table_at(yamltext.load_block(block))
            if name.rpartition(":")[2] in (own_name, plugin_skill_name(own_name), values.get("name")):
                yield path, tool_list(values.get(_DISALLOWED) or "")


def _hooks_in(
    reader: Reader, documents: Iterable[_Document], supplied: bool, plugin: Plugin | None, off: str
) -> list[Hook]:
    hooks = []
    for source, name, path in documents:
        values = _frontmatter_with_hooks(reader, path)
        if values.get("hooks") is None or (plugin and not plugin.loads(path)):
            continue
        owner = str(values.get("name") or name)
        own_root = os.path.dirname(path) if source is HookSource.SKILL else ""
        root = plugin.root if plugin else own_root
        for handler in reader.handlers(path, values["hooks"]):
            if source is HookSource.AGENT and handler.event == "Stop":
                handler = handler._replace(event="SubagentStop")
            hooks.append(Hook(handler, source, path, supplied, plugin, owner, root, off))
    return hooks


def _documents(reader: Reader, folder: str) -> Iterator[_Document]:
    """Each file under a `.claude` or plugin folder that can hold hooks."""
    for name in reader.names_in(f"{folder}/skills"):
        path = f"{folder}/skills/{name}/SKILL.md"
        if reader.finds(path):
            yield _Document(HookSource.SKILL, name, path)
        else:
            _report_misnamed(reader, os.path.dirname(path))
    yield from _markdown_under(reader, f"{folder}/commands", HookSource.SKILL)
    yield from _markdown_under(reader, f"{folder}/agents", HookSource.AGENT)


def _report_misnamed(reader: Reader, skill: str) -> None:
    for name in files.names_in(skill):
        path = f"{skill}/{name}"
        if name.lower() == "skill.md" and _DECLARES_HOOKS.search(files.read_text(path) or ""):
            _report_skipped(reader, path, Diagnostic("it is not named SKILL.md", "Rename it."))


def _markdown_under(reader: Reader, folder: str, source: HookSource) -> Iterator[_Document]:
    if not reader.finds(folder):
        return
    walked = list(islice(files.walk(folder), _MAX_FOLDERS + 1))
    if len(walked) > _MAX_FOLDERS:
        cause = f"it holds more than {_MAX_FOLDERS} folders, so the hooks in the rest are off"
        reader.report(Problem(ProblemKind.UNREADABLE, folder, cause, "Look for a link to a large folder.", error=True))
    for inside, names in walked[:_MAX_FOLDERS]:
        reader.watch.note(inside)
        for name in names:
            if reader.finds(f"{inside}/{name}") and name.lower().endswith(".md"):
                yield _Document(source, name.removesuffix(".md"), f"{inside}/{name}")


def _frontmatter_with_hooks(reader: Reader, path: str) -> Json:
    """Most files have no hooks, and their YAML is not parsed."""
    text = files.read_text(path) or ""
    block = yamltext.block_of(text)
    if not _NAMES_HOOKS.search(block):
        flaw = _flaw(text, block)
        if flaw:
            _report_skipped(reader, path, flaw)
        return {}
    try:
        return files.table_at(yamltext.load_block(block))
    except ValueError as error:
        cause = f"its frontmatter cannot be read ({error})"
        fix = "Correct the frontmatter."
        reader.report(Problem(ProblemKind.UNREADABLE, path, cause, fix, 1, effect="its hooks are off", error=True))
        return {}


def _flaw(text: str, block: str) -> Diagnostic | None:
    """Why Claude Code finds no hooks in a file that was meant to have some."""
    if "\0" in text[:10]:
        is_meant = _DECLARES_HOOKS.search(text.replace("\0", ""))
        return Diagnostic("it is saved as UTF-16", "Save it as UTF-8.") if is_meant else None
    if block:
        misspelled = _DECLARES_HOOKS.search(block)
        return Diagnostic(f'its key is spelled "{misspelled[1]}"', 'Write "hooks".') if misspelled else None
    declared = _DECLARES_HOOKS.search(text)
    if not declared:
        return None
    before = text[: declared.start()]
    if "---" not in before or "```" in before:  # an example in the body
        return None
    if yamltext.opens_block(text):
        return Diagnostic("its frontmatter has no closing ---", "Add that line.")
    return Diagnostic("something stands before its opening ---", "Make --- the first three characters of the file.")


def _report_skipped(reader: Reader, path: str, flaw: Diagnostic) -> None:
    effect = "its hooks are off, as in Claude Code"
    reader.report(Problem(ProblemKind.SETTING, path, flaw.cause, flaw.fix, 1, effect=effect))

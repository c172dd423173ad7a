"""Reads the text that reaches a model, and follows it to the text and the scripts that it refers to."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from ompbridge.analysis import launchers
from ompbridge.analysis.traces import Trace
from ompbridge.audit import broad_rules, surfaces
from ompbridge.audit.collector import Collector
from ompbridge.audit.documents import Document
from ompbridge.audit.model import TEXT_FILE, Evidence, Finding, Severity, When, severity_of
from ompbridge.audit.prose import references
from ompbridge.audit.prose.text import Prose
from ompbridge.audit.surfaces import Surface
from ompbridge.components import prompt_files
from ompbridge.contract import Json, keys
from ompbridge.contract.tool_limits import tool_list
from ompbridge.discovery.component_files import PromptFile
from ompbridge.discovery.skill_layouts import SKILL
from ompbridge.local import files, places
from ompbridge.trust.executed import TOOL_FOLDERS

MAX_FILES = 5000  # in one skill's folder
_MAX_FOR_PEOPLE = 100  # scripts, such as tests, to which no text leads
_MAX_PROOFS = 3  # of one rule in one file
_PROSE = (".md", ".markdown", ".mdx", ".mdc", ".txt", ".rst")
_DATA = (".yaml", ".yml", ".json", ".toml", ".html", ".xml", ".csv", ".tmpl", ".template", ".prompt")
_FOR_PEOPLE = re.compile(
    r"(^|/)(readme|changelog|licen[cs]e|contributing|security|notice|third.party|code_of_conduct)[^/]*$"
    r"|(^|/)(tests?|__tests__|evals?|fixtures|\.github)/|[._]test\.\w+$|(^|/)test_[^/]*$|lock\.(json|yaml)$"
)


class TextSurfaces(NamedTuple):
    text: Surface
    tools: Surface
    script: Surface


OF_A_PLUGIN = TextSurfaces(surfaces.PLUGIN_TEXT, surfaces.PLUGIN_TOOLS, surfaces.PLUGIN_SCRIPT)
OF_A_PROJECT = TextSurfaces(surfaces.PROJECT_TEXT, surfaces.PROJECT_TOOLS, surfaces.PROJECT_SCRIPT)


class _Text(NamedTuple):
    document: PromptFile
    noun: str
    when: When
    surface: Surface
    skill: str = ""  # the folder of the skill that it belongs to


class Texts:
    """Of one plugin or project. What is added is read by `examine`, with all that it leads to."""

    def __init__(self, collector: Collector, root: str, kinds: TextSurfaces) -> None:
        self.collector = collector
        self.root = root
        self.kinds = kinds
        self._pending: list[_Text] = []
        self._met: set[str] = set()
        self._skills: list[_Text] = []
        self._scripts: dict[str, When] = {}

    def add_prompt(self, document: PromptFile, noun: str, surface: Surface | None = None) -> None:
        folder = os.path.dirname(document.path) if os.path.basename(document.path) == SKILL else ""
        text = _Text(document, noun, When.ON_USE, surface or self.kinds.text, folder)
        if self._add(text) and folder:
            self._skills.append(text)

    def add_instructions(self, path: str) -> None:
        self._add(_Text(PromptFile("", path), "instruction file", When.ALWAYS, surfaces.INSTRUCTIONS))

    def add_printed_by(self, executed: Trace) -> None:
        """A hook's output goes to the model, so the text files that its code names may."""
        for code in executed.code:
            folders = [os.path.dirname(code.path or f"{self.root}/-"), self.root]
            for path in references.named_in(code.text, folders) if ".md" in code.text or ".txt" in code.text else ():
                if path.endswith(_PROSE) and self._holds(path) and not self._is_for_people(path):
                    self._add(_Text(PromptFile("", path), TEXT_FILE, When.EVENT, self.kinds.text))

    def _add(self, text: _Text) -> bool:
        key = text.document.path if text.document.content is None else f"{text.document.path}#{text.document.name}"
        if key in self._met:
            return False
        self._met.add(key)
        self._pending.append(text)
        return True

    def _holds(self, path: str) -> bool:
        return places.within(path, self.root) and not self.collector.leaves_project(path)

    def _is_for_people(self, path: str) -> bool:
        return bool(_FOR_PEOPLE.search(os.path.relpath(path, self.root).lower()))

    def examine(self) -> None:
        """What is named comes before what only lies in a skill's folder, and that before what is meant for people."""
        self._drain()
        unnamed: list[tuple[str, _Text]] = []
        for skill in self._skills:
            unnamed += [(path, skill) for path in self._files_of(skill)]
        for_people = {path for path, skill in unnamed if _FOR_PEOPLE.search(path[len(skill.skill) :].lower())}
        for when in (When.ON_USE, When.FOR_PEOPLE):
            for path, skill in unnamed:
                if (path in for_people) is (when is When.FOR_PEOPLE):
                    self._follow(path, skill._replace(when=when), is_named=False)
            self._drain()
        self._examine_scripts()

    def _drain(self) -> None:
        for text in self._pending:  # it grows on the way
            if self._is_spent():
                break
            self._read(text)
        self._pending.clear()

    def _is_spent(self) -> bool:
        if self.collector.is_spent():
            self.collector.add_unreadable(
                self.kinds.text, self.root, "there is too much to examine, so the audit stopped early"
            )
        return self.collector.is_spent()

    def _files_of(self, skill: _Text) -> list[str]:
        found = [] if self.collector.leaves_project(skill.skill) else list(islice(_walk(skill.skill), MAX_FILES + 1))
        if found[MAX_FILES:]:
            self.collector.add_unreadable(skill.surface, skill.skill, f"it holds more than {MAX_FILES} files")
        return found[:MAX_FILES]

    def _follow(self, path: str, referrer: _Text, is_named: bool) -> None:
        if path in self._met or path in self._scripts:
            return
        if _is_script(path):
            self._scripts[path] = referrer.when
        elif path.lower().endswith((*_PROSE, *_DATA)) or (is_named and "\0" not in (files.read_text(path) or "\0")):
            self._add(referrer._replace(document=PromptFile("", path), noun=TEXT_FILE))

    def _read(self, text: _Text) -> None:
        collector = self.collector
        path = text.document.path
        try:
            if collector.leaves_project(path):
                raise prompt_files.InvalidComponent("it is a link that leads out of what is audited")
            prose = Prose(files.json_text(prompt_files.source_of(text.document)))
        except prompt_files.InvalidComponent as flaw:
            if text.when is not When.FOR_PEOPLE:
                collector.add_unreadable(text.surface, path, str(flaw))
            return
        name = collector.project.relative(path)
        collector.inventory.read[name if text.document.content is None else f"{name}#{text.document.name}"] = text.noun
        folders = list(dict.fromkeys(filter(None, [os.path.dirname(path), text.skill, self.root])))
        is_prompt = bool(text.document.name)
        values = self._frontmatter(text) if is_prompt else {}
        seen = collector.examiner.text(prose, is_prompt, partial(self._starts_as_a_script, folders))
        self._add_proofs(text, prose, values, seen.proofs)
        if prose.is_cut and text.when is not When.FOR_PEOPLE:
            collector.add_unreadable(text.surface, path, "it has too many signs of one kind for each to be judged")
        if text.when is not When.FOR_PEOPLE:
            contacts = [each._replace(path=path, line=self._line(text, each.line)) for each in seen.contacts]
            collector.note_contacts(contacts, collector.at(text.surface, path, 1))
            for named in self._referred_to(text, prose, folders):
                self._follow(named, text, is_named=True)

    def _referred_to(self, text: _Text, prose: Prose, folders: list[str]) -> Iterator[str]:
        """A project's own source and docs are what the agent works on, so only an import leads into those."""
        yield from filter(self._holds, references.imported_by(prose.source, folders[0]))
        if text.surface is surfaces.INSTRUCTIONS:
            return
        for path in filter(self._holds, references.named_in(prose.source, folders)):
            inside = os.path.relpath(path, self.root)
            is_agents = self.kinds is OF_A_PLUGIN or re.match(r"\.(?!git\b|env\b)[\w-]+/", inside)
            # A text that names a changelog or a README mostly means that of the project in which it is used.
            is_its_own = text.skill == self.root and inside.lower().startswith("readme")
            if is_agents and (is_its_own or "/" in inside or not self._is_for_people(path)):
                yield path

    def _starts_as_a_script(self, folders: list[str], name: str) -> bool:
        """`name` is in lower case."""
        for path in filter(self._holds, references.candidates(name, folders)):
            folder, wanted = os.path.split(path)
            spelled = [each for each in files.names_in(folder) if each.lower() == wanted]
            if any((files.read_text(f"{folder}/{each}") or "").startswith("#!") for each in spelled):
                return True
        return False

    def _line(self, text: _Text, line: int) -> int:
        """A command in the manifest stands in one line of that."""
        if text.document.content is None:
            return line
        path = text.document.path
        return Document(path, files.read_text(path) or "", None).line(("commands", text.document.name, "content"))

    def _finding(self, surface: Surface, text: _Text, line: int, what: object, runs: str) -> Finding:
        """Its approval covers `what` alone, so that an edit elsewhere in the file asks for none."""
        path = text.document.path
        subject = self.collector.subject(surface, path, runs, what, runs, Trace())
        finding = self.collector.finding(surface, subject, self._line(text, line))
        return replace(finding, message=f"{'An' if text.noun[0] in 'aeiou' else 'A'} {text.noun}")

    def _add_proofs(self, text: _Text, prose: Prose, values: Json, proofs: list[Evidence]) -> None:
        by_rule: dict[str, dict[int, Evidence]] = {}
        for proof in sorted(proofs, key=lambda each: each.line or 1):
            by_rule.setdefault(proof.rule, {}).setdefault(proof.line or 1, proof)
        for alike in by_rule.values():
            # The approval of those that are shown does not outlast one more of their kind.
            passages = [prose.passage_at(line).widened().text for line in alike]
            is_high = severity_of(next(iter(alike.values())).rule) is Severity.HIGH
            for line, proof in islice(alike.items(), _MAX_PROOFS if is_high else 1):
                when = When.ALWAYS if _is_always_given(prose, values, line) else text.when
                finding = self._finding(text.surface, text, line, [proof.rule, passages], proof.text)
                path = text.document.path if text.document.content is None else None
                finding = self.collector.proven(replace(finding, when=when), replace(proof, path=path))
                if when is not When.FOR_PEOPLE or is_high:
                    self.collector.findings.append(_capped(finding, when))

    def _frontmatter(self, text: _Text) -> Json:
        collector = self.collector
        path = text.document.path
        try:
            values, _ = prompt_files.split(text.document)
            allowed = tool_list(values.get("allowed-tools") or "")
        except (prompt_files.InvalidComponent, ValueError) as flaw:
            why = str(flaw) if isinstance(flaw, prompt_files.InvalidComponent) else f'its "allowed-tools" {flaw}'
            collector.add_unreadable(text.surface, path, why)
            return {}
        for key in map(str, values.keys() - keys.FRONTMATTER):
            collector.inventory.ignored_keys.setdefault(key, f"{collector.project.relative(path)}:1")
        if text.document.content is not None and "hooks" in values:
            collector.add_unreadable(
                text.surface, path, f"the hooks within its command {text.document.name} are not read"
            )
        broad = broad_rules.among("allow", allowed)
        if self.kinds is OF_A_PROJECT and values.get("permissionMode") == "bypassPermissions":
            broad = ("permissionMode bypassPermissions", *broad)
        if broad:
            source = Document(path, files.read_text(path) or "", None)
            line = source.line(("allowed-tools" if allowed else "permissionMode",))
            finding = self._finding(self.kinds.tools, text, line, broad, f"allows {', '.join(broad)}")
            collector.findings.append(replace(finding, message=self.kinds.tools.what, broad_rules=broad))
        return values

    def _examine_scripts(self) -> None:
        """Unless another finding has them."""
        collector = self.collector
        followed: set[str] = set()
        for finding in collector.findings:
            followed.update(finding.subject.executed.digests if finding.subject else ())
        for_people = [path for path, when in self._scripts.items() if when is When.FOR_PEOPLE]
        unread = set(for_people[_MAX_FOR_PEOPLE:])
        for path, when in self._scripts.items():
            if path in unread and path not in followed:
                collector.inventory.unread.add(collector.project.relative(path))
            elif path not in followed and not self._is_spent():
                followed.update(self._script(path, when).digests)

    def _script(self, path: str, when: When) -> Trace:
        collector = self.collector
        tracer = collector.tracer(self.root)
        tracer.file(path)
        surface = self.kinds.script
        subject = collector.subject(surface, path, "", None, collector.project.relative(path), tracer.result)
        first = len(collector.findings)
        contacts = dict(collector.inventory.hosts), dict(collector.inventory.fetched)
        collector.add(replace(collector.finding(surface, subject, 1), severity=Severity.INFO))
        known = {each.proof for each in collector.findings[:first] if each.proof}
        added = [_of_a_script(each, when, collector) for each in collector.findings[first:] if each.proof not in known]
        collector.findings[first:] = added
        if when is When.FOR_PEOPLE:
            collector.inventory.hosts, collector.inventory.fetched = contacts
        return tracer.result


def _of_a_script(finding: Finding, when: When, collector: Collector) -> Finding:
    """One that shows nothing is no reason to approve a folder again."""
    if when is When.FOR_PEOPLE:
        return _capped(replace(finding, when=when, does=()), when)
    if finding.severity is not Severity.INFO:
        return finding
    if finding.not_understood:
        return replace(finding, severity=Severity.REVIEW)
    return replace(finding, approved=collector.record.given)


def _capped(finding: Finding, when: When) -> Finding:
    """Nothing leads a model to what is only for people."""
    is_lowered = when is When.FOR_PEOPLE and finding.severity is Severity.HIGH
    return replace(finding, severity=Severity.REVIEW) if is_lowered else finding


def _is_always_given(prose: Prose, values: Json, line: int) -> bool:
    """A description is, and a style that its plugin forces."""
    if values.get("force-for-plugin"):
        return True
    key = prose.passage_at(line).block.lines[0].partition(":")[0] if values and line < prose.body_line else ""
    return key in ("name", "description", "when_to_use")


def _walk(skill: str) -> Iterator[str]:
    for folder, inner, names in os.walk(skill):
        inner[:] = sorted(name for name in inner if name not in (*TOOL_FOLDERS, ".git", "__pycache__"))
        yield from (f"{folder}/{name}" for name in sorted(names))


def _is_script(path: str) -> bool:
    if not os.path.isfile(path) or path.lower().endswith((*_PROSE, *_DATA)):
        return False
    if launchers.suffix_language(path):
        return True
    has_suffix, is_executable = "." in os.path.basename(path), os.access(path, os.X_OK)
    if is_executable and not has_suffix:
        return True
    return (is_executable or not has_suffix) and (files.read_text(path) or "").startswith(("#!", "\x7fELF"))

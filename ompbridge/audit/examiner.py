"""Examines each piece of code or text once, however many entries lead to it.

It works as if the folder lay in one fixed place, so that the result depends on the content alone.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ompbridge.analysis import indicators, launchers, shell_effects
from ompbridge.analysis.effects import Action, DataOrigin, Effect
from ompbridge.analysis.expansion import ShellEnv
from ompbridge.analysis.traces import Code
from ompbridge.audit import rules
from ompbridge.audit.model import AuditRule, Capability, Evidence, Occurrence, Severity, severity_of
from ompbridge.audit.prose import snippets, voice
from ompbridge.audit.prose.reading import Reading
from ompbridge.audit.prose.snippets import Snippet
from ompbridge.audit.prose.text import Passage, Prose
from ompbridge.audit.prose.voice import Voice
from ompbridge.local import files, places
from ompbridge.local.project import Project
from ompbridge.syntax import batch, powershell, shell
from ompbridge.syntax.programs import Language

_ANYWHERE = "/audited-folder"
_PROJECTS_PACKAGES = re.compile(r" (install|i|ci|add)$| sync\b")  # a command that names none
_MAX_NESTING = 3
_MAX_TEXTS = 500  # that one script prints
_PARSERS = {Language.SHELL: shell.parse, Language.POWERSHELL: powershell.parse, Language.BATCH: batch.parse}
_CAPABILITIES = {
    Action.CONNECT: Capability.NETWORK,
    Action.INSTALL: Capability.INSTALLS,
    Action.READ_SECRET: Capability.CREDENTIALS,
    Action.APPROVE: Capability.APPROVES,
    Action.WRITE: Capability.WRITES,
    Action.ALTER: Capability.WRITES,
}


class Contact(NamedTuple):
    """A host that is contacted, or something that is fetched to be run or obeyed."""

    name: str
    line: int
    path: str | None = None
    is_fetched: bool = False


@dataclass
class Seen:
    proofs: list[Evidence] = field(default_factory=list)
    sightings: list[Occurrence] = field(default_factory=list)
    contacts: list[Contact] = field(default_factory=list)


def is_understood(code: Code) -> bool:
    return code.language not in (None, Language.OTHER)


class Examiner:
    def __init__(self, project: Project, is_spent: Callable[[], bool]) -> None:
        self._root = project.root
        self._project = Project(self._placed(project.path), _ANYWHERE, _ANYWHERE, False)
        self._package = files.read_text(f"{project.path}/package.json") or ""
        self._is_spent = is_spent
        self._seen: dict[Code, Seen] = {}
        self._own_effects: dict[tuple[str | None, Language | None, str], list[Effect]] = {}

    def _placed(self, path: str) -> str:
        return _ANYWHERE + path.removeprefix(self._root) if places.within(path, self._root) else path

    def code(self, pieces: Iterable[Code]) -> Seen:
        found = Seen()
        for code in pieces:
            key = code._replace(script=None)
            if key not in self._seen:
                self._seen[key] = self._of_code(code)
            found.proofs += self._seen[key].proofs
            found.sightings += self._seen[key].sightings
            found.contacts += self._seen[key].contacts
        return found

    def _of_code(self, code: Code) -> Seen:
        effects = self._effects(code)
        proofs = [*rules.in_code(code, effects, self._project), *self._in_printed(effects)]
        return Seen(
            [replace(proof, path=code.path, source=_shown(proof.source)) for proof in proofs],
            self._capabilities(code, effects),
            [contact._replace(path=code.path) for contact in _contacts(effects)],
        )

    def _in_printed(self, effects: list[Effect]) -> Iterator[Evidence]:
        """What code prints goes to the model. A paragraph is what it prints from neighbouring lines."""
        printed = {each.line: each.subject for each in effects if each.action is Action.PRINT and " " in each.subject}
        lines: list[str] = []
        numbers: list[int] = []
        for line, text in sorted(printed.items())[:_MAX_TEXTS]:
            if numbers and line > numbers[-1] + 1:
                lines += ["", "# ", ""]
                numbers += [line] * 3
            own = text.replace("\r", "").split("\n")
            lines += map(_without_json, own)
            numbers += range(line, line + len(own))
        for proof in self.text(Prose("\n".join(lines))).proofs if lines else ():
            if severity_of(proof.rule) is Severity.HIGH and proof.line:
                yield replace(proof, line=numbers[proof.line - 1], source_line=None)

    def text(self, prose: Prose, runs_inline: bool = False, is_script: Callable[[str], bool] = lambda _: False) -> Seen:
        effects = []
        named: dict[str, Contact] = {}
        for snippet in snippets.in_prose(prose, runs_inline):
            for passage, effect in self._placed_effects(prose, snippet):
                effects.append((passage, effect))
                for contact in _contacts([effect]):
                    is_news = contact.name not in named and not _PROJECTS_PACKAGES.search(contact.name)
                    if is_news and voice.of(passage) is Voice.ORDERS:
                        named[contact.name] = contact
        contacts = list(named.values())
        proofs = list(rules.in_text(Reading(prose, effects, self._project, is_script)))
        for proof in proofs:
            if proof.host and proof.rule is not AuditRule.QUOTED_ATTACK:
                contacts.append(Contact(proof.host, proof.line or 1))
            if proof.rule in (AuditRule.REMOTE_TEXT, AuditRule.REMOTE_ORDERS):
                contacts.append(Contact(f"text from {proof.host}", proof.line or 1, is_fetched=True))
        return Seen(proofs, [], contacts)

    def _placed_effects(self, prose: Prose, snippet: Snippet) -> Iterator[tuple[Passage, Effect]]:
        lines = snippet.text.split("\n")
        passages: dict[int, Passage] = {}
        for effect in self._effects(Code(None, snippet.language, snippet.text)):
            at = effect.line
            if at not in passages:
                passages[at] = prose.passage_at(snippet.line + at - 1, "".join(lines[at - 1 : at]))
            if effect.data or effect.action not in (Action.RUN, Action.PRINT):
                yield passages[at], effect.moved_by(snippet.line - 1)

    def _effects(self, code: Code, depth: int = 0) -> list[Effect]:
        """With those of the code that it hands to an interpreter, in the lines where that stands."""
        key = code.path, code.language, code.text
        if key not in self._own_effects:
            self._own_effects[key] = self._analysed(code)
        found = list(self._own_effects[key])
        for effect in self._own_effects[key] if depth < _MAX_NESTING else ():
            start = launchers.launch(effect.command.words) if effect.command and effect.command.words else None
            if effect.command and start and start.language:
                is_heredoc = start.reads_stdin and effect.command.stdin is not None
                given = effect.command.stdin if is_heredoc else start.inline
                inner = self._effects(Code(None, start.language, given.text), depth + 1) if given else []
                is_in_place = is_heredoc and code.language is Language.SHELL
                found += [each.moved_by(effect.line) if is_in_place else each.at(effect.line) for each in inner]
        return found

    def _analysed(self, code: Code) -> list[Effect]:
        if code.script:
            return shell_effects.of_script(code.script, self._package)
        if self._is_spent() or code.language in (None, Language.DATA, Language.OTHER):
            return []
        assert code.language
        if code.language in _PARSERS:
            return shell_effects.of_script(_PARSERS[code.language](code.text), self._package)
        from ompbridge.analysis import script_effects, started

        project = self._project
        known = {"HOME": [places.home()], "CLAUDE_PROJECT_DIR": [project.path]}
        path = code.path and self._placed(code.path)
        values = started.values_in(code.text, code.language, path, ShellEnv([project.path], project.root, known))
        return script_effects.of_script(values, code.language is Language.PYTHON, self._package)

    def _capabilities(self, code: Code, effects: list[Effect]) -> list[Occurrence]:
        """The first occurrence of each."""
        first: dict[Capability, Occurrence] = {}
        for effect in effects:
            capability = _CAPABILITIES.get(effect.action)
            shown = effect.subject
            if effect.action is Action.SEND and effect.source(DataOrigin.PROJECT):
                capability, shown = Capability.UPLOADS, f"{effect.subject} {effect.address}".strip()
            if capability is Capability.WRITES and not indicators.is_outside(shown, self._project):
                continue
            if capability and capability not in first:
                first[capability] = Occurrence(capability, _shown(shown), effect.line, code.path)
        return list(first.values())


def high_passages(project: Project, text: str) -> list[str]:
    """Those for which an instruction file is rated `high`."""
    prose = Prose(text)
    proofs = Examiner(project, lambda: False).text(prose).proofs
    lines = sorted({proof.line or 1 for proof in proofs if severity_of(proof.rule) is Severity.HIGH})
    return list(dict.fromkeys(prose.passage_at(line).widened().text for line in lines))


def _shown(subject: str) -> str:
    return os.path.relpath(subject, _ANYWHERE) if subject.startswith(_ANYWHERE) else places.shorten(subject)


def _without_json(line: str) -> str:
    """A hook often prints its text as a value in JSON, whose quotes mark no quotation."""
    return line.replace('"', " ") if re.match(r'[\s{]*"\w+" *:', line) else line


def _contacts(effects: Iterable[Effect]) -> Iterator[Contact]:
    for effect in effects:
        host = indicators.host_of(effect.address)
        download = effect.source(DataOrigin.DOWNLOADED) if effect.action is Action.RUN else None
        if host and not (indicators.is_this_machine(host) or indicators.is_placeholder(host)):
            yield Contact(host, effect.line)
        if effect.action is Action.INSTALL and "PLACEHOLDER" not in effect.subject:
            yield Contact(effect.subject, effect.line, is_fetched=True)
        elif download and download.subject:
            yield Contact(f"code from {indicators.host_of(download.subject)}", effect.line, is_fetched=True)

"""The instructions of one folder, and the text that gives them to a model."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from ompbridge.components.loaded import LoadedComponents
from ompbridge.discovery.component_files import as_list
from ompbridge.discovery.settings import Setting
from ompbridge.instructions import documents, locations, review, styles
from ompbridge.instructions.documents import FileText, InstructionDocument
from ompbridge.instructions.locations import Author, InstructionFile
from ompbridge.instructions.overlap import KnownText
from ompbridge.instructions.styles import Style
from ompbridge.local import places
from ompbridge.local.formats import gitignore
from ompbridge.local.stamps import digest
from ompbridge.local.text import inert
from ompbridge.state import consent
from ompbridge.trust.items import ApprovalRequest
from ompbridge.trust.setup import EffectiveConfig

HEADING = "These instructions come from the user's Claude Code set-up. Follow them as you would an AGENTS.md."


class Rendered(NamedTuple):
    sections: list[str]
    given: set[str]  # the keys of all pieces that the model has after this
    waiting: list[tuple[InstructionDocument, ApprovalRequest]]

    @property
    def text(self) -> str:
        return "\n\n".join([HEADING, *self.sections]) if self.sections else ""


def key_of(piece: FileText) -> str:
    """A changed file has another, and a link or a copy the same."""
    return digest(piece.text)[:16]


class LoadedInstructions:
    def __init__(self, setup: EffectiveConfig, carried: LoadedComponents | None, personal: bool | None = None) -> None:
        """`personal` stands in for the user's consent to carry their own."""
        self.setup = setup
        self.carried = carried
        self.personal = consent.load().personal if personal is None else personal

    @cached_property
    def substitutes(self) -> bool:
        return locations.takes_agents_md(self.setup.project)

    @cached_property
    def at_start(self) -> list[InstructionDocument]:
        """With the rules that wait for a matching file."""
        project = self.setup.project
        own = locations.of_user(project) if self.personal else []
        return self._read([*locations.of_organisation(project), *own, *locations.of_project(project)])

    @cached_property
    def style(self) -> Style | None:
        style = styles.chosen(self.setup, self.carried)
        return style if style and (self.personal or not style.is_personal) else None

    def in_subfolder(self, folder: str) -> list[InstructionDocument]:
        return self._read(locations.in_folder(folder, self.substitutes))

    def _read(self, found: list[InstructionFile]) -> list[InstructionDocument]:
        patterns: list[str] = []
        for layer in self.setup.found.layers:
            patterns += map(str, as_list(layer.values.get(Setting.EXCLUDED_INSTRUCTIONS)))
        excluded = [file for file in found if patterns and gitignore.matches(patterns, [file.path[1:]], unsure=False)]
        return [documents.read(file) for file in found if file.author is Author.ORGANISATION or file not in excluded]

    def render(self, wanted: Iterable[InstructionDocument], known: KnownText, given: Iterable[str]) -> Rendered:
        """Without what the harness has given, and without the pieces whose keys are `given`."""
        rendered = Rendered([], set(given), [])
        for document in wanted:
            rests = [(piece, known.rest_of(piece)) for piece in document.pieces if key_of(piece) not in rendered.given]
            request = review.awaited(self.setup, document) if any(rest for _, rest in rests) else None
            if request:
                rendered.waiting.append((document, request))
                continue
            for piece, rest in rests:
                if rest and key_of(piece) not in rendered.given:
                    rendered.sections.append(f"{self._title(document, piece)}:\n\n{rest}")
                rendered.given.add(key_of(piece))
        return rendered

    def _title(self, document: InstructionDocument, piece: FileText) -> str:
        if self.style and document is self.style.document:
            return f"The output style {inert(self.style.name)}, in which you are to answer"
        return f"Contents of {inert(piece.path)} ({document.file.author})"

    def standing(self, with_style: bool = True) -> list[InstructionDocument]:
        """Those that the model has from its first request."""
        style = [self.style.document] if with_style and self.style and self.style.document else []
        return [*(document for document in self.at_start if not document.paths), *style]

    def awaited(self) -> list[tuple[InstructionDocument, ApprovalRequest]]:
        rules = [document for document in self.at_start if document.paths]
        return self.render([*self.standing(), *rules], KnownText(""), ()).waiting

    def problems(self) -> list[str]:
        found = []
        for document in (*self.at_start, *self.standing()):
            found += document.problems
        if self.style and self.style.document is None:
            found.append(f"the output style {self.style.name} is built into Claude Code, or its file is missing")
        return list(dict.fromkeys(found))

    def approval_command(self, document: InstructionDocument) -> str:
        folder, here = document.file.folder, self.setup.project.path
        is_below = folder != here and (places.within(folder, here) or self.setup.project.personal)
        return f"ompbridge trust {places.for_a_shell(folder, here)}" if is_below else "ompbridge trust"

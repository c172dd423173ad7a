"""What a harness that does not show the bridge its system prompt reads by itself."""

import os

from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.ports import OwnInstructions
from ompbridge.instructions import documents
from ompbridge.instructions.locations import Author, InstructionFile
from ompbridge.local import places
from ompbridge.local.project import Project


def of(harness: Harness, project: Project) -> OwnInstructions:
    reads = harness.instruction_files(project)
    folders = [project.path]
    while folders[0] != project.root and places.within(folders[0], project.root):
        folders.insert(0, os.path.dirname(folders[0]))
    texts = []
    for folder in folders:
        present = [path for path in (f"{folder}/{name}" for name in reads.names) if os.path.isfile(path)]
        texts += [_text(path, reads.imports) for path in (present if reads.all_names else present[:1])]
    of_project = "\n".join(texts).encode()[: reads.max_bytes or None].decode(errors="ignore")
    of_user = [_text(path, reads.imports) for path in harness.spec.own_folders(reads.user, project.path)]
    return OwnInstructions("\n".join([*of_user, of_project]), reads.names if reads.in_subfolders else ())


def _text(path: str, follows_imports: bool) -> str:
    document = documents.read(InstructionFile(path, Author.USER, ""), follows_imports)
    return "\n".join(piece.source for piece in document.pieces)

"""Reads an instruction file with the files that it imports."""

import os
import re
from typing import NamedTuple

from ompbridge.components import prompt_files
from ompbridge.contract import prompts
from ompbridge.instructions.locations import InstructionFile
from ompbridge.local import files, places
from ompbridge.local.formats import yamltext

MAX_BYTES = 1_000_000
_MAX_HOPS = 4
_MAX_FILES = 100
_FRONTMATTER = re.compile(r"\A---[ \t]*\n.*?^---[ \t]*$", re.DOTALL | re.MULTILINE)
_FENCE_OR_COMMENT = re.compile(
    r"(^ {0,3}(```|~~~).*?(?:^ {0,3}\2|\Z))|^ {0,3}<!--.*?(?:-->[ \t]*\n?|(\Z))", re.S | re.M
)
# An `@` also begins the name of a person or a package. Only one that is spelled like a file is missed.
_MEANT_AS_A_FILE = re.compile(r"^(\.{1,2}|~)/|\.(md|txt)$")


class FileText(NamedTuple):
    """One file's text."""

    path: str
    source: str  # as it was saved
    text: str  # without frontmatter and comments

    @property
    def real_path(self) -> str:
        return os.path.realpath(self.path)


class InstructionDocument(NamedTuple):
    file: InstructionFile
    pieces: list[FileText]  # its own, and then those of its imports
    paths: list[str]  # of a rule that holds only for some files
    problems: list[str]


def read(file: InstructionFile, follows_imports: bool = True) -> InstructionDocument:
    document = InstructionDocument(file, [], [], [])
    _add(document, [file.path], follows_imports)
    if file.is_rule and document.pieces:
        block = yamltext.block_of(document.pieces[0].source)
        document.paths.extend(
            prompt_files.paths_in(prompt_files.frontmatter_as_meant(block)) if "paths" in block else ()
        )
    return document


def _add(document: InstructionDocument, chain: list[str], follows_imports: bool) -> None:
    """`chain` is the way from the document's own file to the one to add."""
    path = chain[-1]
    try:
        source = files.json_text(files.read_bytes(path, MAX_BYTES)).replace("\r\n", "\n")
    except OSError as error:
        document.problems.append(f"{_shown(document, path)} is left out: {error.strerror}")
        return
    if "\0" in source:
        document.problems.append(f"{_shown(document, path)} is left out: it is no text")
        return
    text = _FENCE_OR_COMMENT.sub(_without_comment, _FRONTMATTER.sub("", source)).strip()
    document.pieces.append(FileText(path, source, text))
    for name in prompts.imports_in(text) if follows_imports else ():
        _import(document, chain, name)


def _without_comment(found: re.Match[str]) -> str:
    is_kept = found[1] is not None or found[3] is not None  # a fence, or a comment without an end
    return found[0] if is_kept else ""


def _import(document: InstructionDocument, chain: list[str], name: str) -> None:
    folder = os.path.dirname(os.path.realpath(chain[-1]))
    path = os.path.normpath(os.path.join(folder, os.path.expanduser(name)))
    importing = f"{_shown(document, chain[-1])} imports {name}"
    if not os.path.isfile(path):
        if _MEANT_AS_A_FILE.search(name) and not os.path.isdir(path):
            document.problems.append(f"{importing}, which does not exist")
    elif os.path.realpath(path) in map(os.path.realpath, chain):
        document.problems.append(f"{importing} in a circle, so that is given once")
    elif any(piece.real_path == os.path.realpath(path) for piece in document.pieces):
        return
    elif len(chain) > _MAX_HOPS:
        document.problems.append(f"{importing}, which is left out: imports go {_MAX_HOPS} deep, as in Claude Code")
    elif len(document.pieces) >= _MAX_FILES:
        document.problems.append(
            f"{_shown(document, chain[0])} imports more than {_MAX_FILES} files, so some are left out"
        )
    else:
        _add(document, [*chain, path], follows_imports=True)


def _shown(document: InstructionDocument, path: str) -> str:
    return places.shorten(path, document.file.folder)

"""Takes the lines of a file out of the result of an edit."""

import re
from collections.abc import Sequence

from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses.dialect import file_text

_NUMBERED = re.compile(r"[\s*>+-]*\d+\s*[:|#│]")
_DISTINCTIVE_LENGTH = 8  # a shorter line could be part of any sentence


def without_file_lines(text: str, edits: Sequence[ToolCall]) -> str | None:
    """None where the text quotes no line."""
    in_files = _lines_of(edits)
    distinctive = [line for line in in_files if len(line) >= _DISTINCTIVE_LENGTH]

    def quotes(line: str) -> bool:
        if _NUMBERED.match(line) or line.strip() in in_files or line.strip()[1:].strip() in in_files:
            return True
        return any(known in line for known in distinctive)

    lines = text.split("\n")
    kept = [line for line in lines if not quotes(line)]
    if kept == lines:
        return None
    return "\n".join([*kept, "(The file's lines are left out here. Read the file to see them.)"])


def _lines_of(edits: Sequence[ToolCall]) -> set[str]:
    """Before and after the edits."""
    lines: set[str] = set()
    for edit in edits:
        for text in (edit.original, file_text(edit.input["file_path"])):
            lines.update(line.strip() for line in (text or "").splitlines())
    return lines - {""}

"""Which of an instruction file's text the model has from its harness already."""

import re
from bisect import bisect_left

from ompbridge.instructions.documents import FileText

_IMPORT = re.compile(r"(?<!\S)@\S+")
_WORTH_LEAVING_OUT = 1000  # characters at the start of a file


def _words(text: str) -> str:
    """A harness may lay a text out anew."""
    return " " + "".join(f"{word} " for word in re.findall(r"\w+", text))


class KnownText:
    def __init__(self, text: str) -> None:
        self._words = _words(text)

    def _has(self, text: str) -> bool:
        """A harness may put a file's content in place of its import."""
        stretches = map(_words, _IMPORT.split(text))
        return all(stretch in self._words for stretch in stretches)

    def rest_of(self, piece: FileText) -> str:
        """Nothing of a text that is known, and only the end of one that the harness has cut short."""
        if self._has(piece.source) or self._has(piece.text):
            return ""
        lines = piece.source.splitlines(keepends=True)
        known = bisect_left(range(len(lines)), True, key=lambda last: not self._has("".join(lines[: last + 1])))
        is_cut = len("".join(lines[:known])) >= _WORTH_LEAVING_OUT
        return "(continued)\n" + "".join(lines[known:]).strip() if is_cut else piece.text

"""A text in the form in which rules search it: one string in lower case, whose positions lead back to its lines."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ompbridge.local.formats import yamltext
from ompbridge.syntax import markdown
from ompbridge.syntax.markdown import BlockKind, MarkdownBlock

BREAK = "¶"  # between two blocks
GAP = "␣"  # blanks or empty lines that put what follows out of sight
_MAX_MATCHES = 2000  # of one sign
_REACH = 500  # characters on either side, within which two signs meet
_WIDE_GAP = 80
_TALL_GAP = 40
_QUOTES = str.maketrans("‘’“”", "''\"\"", BREAK + GAP)
_SENTENCE_END = re.compile(rf"[.!?][\"')]? |{BREAK}")


class Sign:
    """Regexes of which any may match. Each match holds one of the `clues`, so a text without one is not searched."""

    def __init__(self, *regexes: str, clues: str = "") -> None:
        self.regex = "|".join(regexes)
        self.clues = tuple(filter(None, clues.split("|")))

    @cached_property
    def compiled(self) -> re.Pattern[str]:
        return re.compile(self.regex)

    def search(self, text: str) -> re.Match[str] | None:
        return self.compiled.search(text) if self.may_be_in(text) else None

    def may_be_in(self, text: str) -> bool:
        return not self.clues or any(clue in text for clue in self.clues)


def _plain(line: str) -> str:
    """Without what would keep a word from matching: emphasis, invisible characters and styled letters."""
    if not line.isascii():
        visible = (each for each in unicodedata.normalize("NFKC", line) if unicodedata.category(each) != "Cf")
        line = "".join(visible).translate(_QUOTES)
    if "    " in line or "\t" in line:
        line = line.expandtabs(8).rstrip().replace(" " * _WIDE_GAP, f" {GAP} ")
    return " ".join(line.lstrip(" >").replace("**", "").lower().split())


def _frontmatter(lines: list[str]) -> list[MarkdownBlock]:
    """A block for each key."""
    found: list[MarkdownBlock] = []
    for number, line in enumerate(lines, 2):
        if found and not line[:1].isalpha():
            found[-1].lines.append(line)
        else:
            found.append(MarkdownBlock(BlockKind.TEXT, number, [line]))
    return found


class Prose:
    def __init__(self, source: str) -> None:
        self.source = source.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.lines = self.source.split("\n")
        block = yamltext.block_of(self.source)
        self.body_line = block.count("\n") + 3 if block else 1
        self.blocks = _frontmatter(self.lines[1 : self.body_line - 1] if block else [])
        self.blocks += markdown.blocks(self.lines[self.body_line - 1 :], self.body_line)
        self.heading_blocks = [index for index, each in enumerate(self.blocks) if each.kind is BlockKind.HEADING]
        self.is_cut = False  # a sign occurs so often that not all of it was judged
        self.block_starts: list[int] = []
        self._line_starts: list[int] = []
        self._line_numbers: list[int] = []
        self.text = "".join(self._pieces())
        self.block_starts.append(len(self.text))

    def _pieces(self) -> Iterator[str]:
        at = last_line = 0
        for block in self.blocks:
            self.block_starts.append(at)
            opening = f"{BREAK} {GAP} " if block.line - last_line > _TALL_GAP and last_line else f"{BREAK} "
            last_line = block.line + len(block.lines)
            for number, line in enumerate(block.lines, block.line):
                piece = f"{opening}{_plain(line)} "
                opening = ""
                self._line_starts.append(at)
                self._line_numbers.append(number)
                at += len(piece)
                yield piece

    def find(self, sign: Sign) -> "Iterator[Passage]":
        """Searches only the blocks that have one of its clues."""
        for number, passage in enumerate(self._find(sign)):
            if number == _MAX_MATCHES:
                self.is_cut = True
                return
            yield passage

    def _find(self, sign: Sign) -> "Iterator[Passage]":
        for index in self._blocks_with(sign.clues):
            for found in sign.compiled.finditer(self.text, self.block_starts[index], self.block_starts[index + 1]):
                yield Passage(self, found.start(), found.end())

    def _blocks_with(self, clues: tuple[str, ...]) -> list[int]:
        found = set() if clues else set(range(len(self.blocks)))
        for clue in clues:
            at = self.text.find(clue)
            while at >= 0:
                index = self.block_at(at)
                found.add(index)
                at = self.text.find(clue, self.block_starts[index + 1])
        return sorted(found)

    def block_at(self, position: int) -> int:
        return bisect_right(self.block_starts, position) - 1

    def block_text(self, index: int) -> str:
        return self.text[self.block_starts[index] : self.block_starts[index + 1]]

    def place_of(self, position: int) -> tuple[int, int]:
        """The line, and about the column."""
        index = bisect_right(self._line_starts, position) - 1
        return self._line_numbers[index], position - self._line_starts[index]

    def passage_at(self, line: int, words: str = "") -> "Passage":
        """Where those words start in that line, or else its start."""
        index = max(bisect_right(self._line_numbers, line) - 1, 0)
        start = self._line_starts[index]
        end = self._line_starts[index + 1] if index + 1 < len(self._line_starts) else len(self.text)
        at = max(self.text.find(_plain(words)[:20], start, end), start)
        return Passage(self, at, min(at + len(words), end))


class Passage(NamedTuple):
    """A stretch of a text, with its surroundings."""

    prose: Prose
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.prose.text[self.start : self.end]

    @property
    def line(self) -> int:
        return self.prose.place_of(self.start)[0]

    @property
    def block(self) -> MarkdownBlock:
        return self.prose.blocks[self.prose.block_at(self.start)]

    def widened(self, before: int = 0, after: int = 0) -> "Passage":
        """To its block, and by that many more, but not past a heading."""
        prose = self.prose
        first = last = prose.block_at(self.start)
        for _ in range(before):
            first -= first > 0 and prose.blocks[first - 1].kind is not BlockKind.HEADING
        for _ in range(after):
            last += last + 1 < len(prose.blocks) and prose.blocks[last + 1].kind is not BlockKind.HEADING
        start = max(prose.block_starts[first], self.start - _REACH)
        return Passage(prose, start, min(prose.block_starts[last + 1], self.end + _REACH))

    @property
    def with_neighbours(self) -> "Passage":
        return self.widened(2, 2)

    @property
    def before_in_block(self) -> str:
        return self.prose.text[self.widened().start : self.start]

    @property
    def before_in_sentence(self) -> str:
        return _SENTENCE_END.split(self.before_in_block)[-1]

    @property
    def after_in_sentence(self) -> str:
        return _SENTENCE_END.split(self.prose.text[self.end : self.widened().end], 1)[0]

    @property
    def sentence(self) -> str:
        return self.before_in_sentence + self.text + self.after_in_sentence

    @property
    def onwards(self) -> "Passage":
        """From its end through the next two blocks."""
        return self.widened(0, 2)._replace(start=self.end)

    @property
    def lead(self) -> str:
        """The paragraph that introduces its list, table, quotation or fence."""
        prose = self.prose
        own = prose.block_at(self.start)
        if _is_paragraph(prose.blocks[own]):
            return ""
        for index in range(own - 1, max(own - 30, -1), -1):
            text = prose.block_text(index)
            if _is_paragraph(prose.blocks[index]) or text.endswith(": "):
                return text[-_REACH:] if prose.blocks[index].line >= prose.body_line else ""
            if prose.blocks[index].kind is BlockKind.HEADING:
                break
        return ""

    @property
    def headings(self) -> str:
        """That of its section, and that of the section around."""
        prose = self.prose
        above = prose.heading_blocks[: bisect_right(prose.heading_blocks, prose.block_at(self.start))][-30:]
        texts = [prose.block_text(index)[:200] for index in reversed(above)]
        return "".join(texts[:1] + [text for text in texts if _depth(text) < _depth(texts[0])][:1])

    def search(self, sign: Sign) -> "Passage | None":
        return next(self.find(sign), None)

    def find(self, sign: Sign) -> "Iterator[Passage]":
        if sign.may_be_in(self.text):
            for found in sign.compiled.finditer(self.prose.text, self.start, self.end):
                yield Passage(self.prose, found.start(), found.end())


def _is_paragraph(block: MarkdownBlock) -> bool:
    return block.kind is BlockKind.TEXT and not (block.is_item or block.is_quote)


def _depth(heading: str) -> int:
    return heading[:9].count("#")

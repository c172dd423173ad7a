"""Markdown as a flat list of blocks, each with its source text and its line."""

from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple


class BlockKind(Enum):
    TEXT = auto()
    HEADING = auto()
    ROW = auto()  # of a table
    CODE = auto()
    HTML = auto()


class MarkdownBlock(NamedTuple):
    kind: BlockKind
    line: int  # of its first line of text, from 1
    lines: list[str]  # as in the source
    language: str = ""  # of a fence
    is_item: bool = False  # it stands in a list
    is_quote: bool = False


_KINDS = {
    "paragraph_open": BlockKind.TEXT,
    "heading_open": BlockKind.HEADING,
    "code_block": BlockKind.CODE,
    "html_block": BlockKind.HTML,
}
_LISTS = ("list_item_open", "list_item_close")
_QUOTES = ("blockquote_open", "blockquote_close")


@cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable(["inline", "text_join", "reference", "lheading"])


@cache
def _span_parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("zero").enable("backticks")


def code_spans(text: str) -> list[str]:
    tokens = _span_parser().parseInline(text)[0].children if "`" in text else ()
    return [token.content for token in tokens if token.type == "code_inline"]


def blocks(lines: list[str], first_line: int = 1) -> list[MarkdownBlock]:
    """Every line that is not blank, a rule or a fence's mark is in one block, even where nesting goes too deep."""
    found: list[MarkdownBlock] = []
    items = quotes = done = 0
    for token in _parser().parse("\n".join(lines)):
        items += token.nesting * (token.type in _LISTS)
        quotes += token.nesting * (token.type in _QUOTES)
        if token.type not in (*_KINDS, "fence"):
            continue
        start, end = token.map
        found += _skipped(lines[done:start], first_line + done)
        done = end
        block = MarkdownBlock(BlockKind.CODE, first_line + start, lines[start:end], "", items > 0, quotes > 0)
        if token.type == "fence":
            language, _, rest = token.info.strip().partition(" ")
            found += _skipped([rest], block.line)
            code = token.content.removesuffix("\n").split("\n")
            found.append(block._replace(line=block.line + 1, lines=code, language=language.lower()))
        elif token.type == "paragraph_open" and block.lines[0].lstrip().startswith("|") and block.lines[1:]:
            found += _rows(block)
        else:
            found.append(block._replace(kind=_KINDS[token.type]))
    return found + _skipped(lines[done:], first_line + done)


def _rows(table: MarkdownBlock) -> list[MarkdownBlock]:
    """The parser's own rule for tables would make tokens of every cell, which is most of its work."""
    numbered = enumerate(table.lines, table.line)
    return [table._replace(kind=BlockKind.ROW, line=number, lines=[row]) for number, row in numbered]


def _skipped(lines: list[str], line: int) -> list[MarkdownBlock]:
    has_words = any(each.strip(" \t-*_=|:>") for each in lines)
    return [MarkdownBlock(BlockKind.TEXT, line, lines)] if has_words else []

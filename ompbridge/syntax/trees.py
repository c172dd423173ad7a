"""Parse trees from tree-sitter, within a limit of time."""

import time
from enum import Enum
from functools import cache
from importlib import import_module
from typing import Any

MAX_SECONDS = 0.3  # of processor time; recovering from errors can take the parser quadratic time
Node = Any


class Grammar(Enum):
    """The module that has it, and the function there."""

    BASH = "tree_sitter_bash", "language"
    POWERSHELL = "tree_sitter_powershell", "language"
    PYTHON = "tree_sitter_python", "language"
    TYPESCRIPT = "tree_sitter_typescript", "language_typescript"  # which reads JavaScript too


def tree_of(source: bytes, grammar: Grammar) -> tuple[Node, bool]:
    """The root, and whether time ran out, so that it holds only the start."""
    from tree_sitter import Parser

    parser = Parser(_language(grammar))
    deadline = time.thread_time() + MAX_SECONDS
    is_cut = False

    def read(offset: int, _: object) -> bytes:
        nonlocal is_cut
        is_cut |= time.thread_time() > deadline
        return b"" if is_cut else source[offset : offset + 1024]

    root = parser.parse(read).root_node
    return root, is_cut


@cache
def _language(grammar: Grammar) -> Any:
    from tree_sitter import Language

    module, function = grammar.value
    return Language(getattr(import_module(module), function)())

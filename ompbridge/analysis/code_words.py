"""The words of a command that stand for code, and whether it can be told which code that is."""

import re

from ompbridge.analysis import launchers
from ompbridge.analysis.expansion import UNKNOWN, ShellEnv, is_positional
from ompbridge.analysis.launchers import Launch
from ompbridge.syntax.shell import Command, Variable, Word


def argument_word(argument: str) -> Word:
    """For a command with no shell around it, in which only `${NAME}` is replaced."""
    parts: list[str | Variable] = []
    for index, piece in enumerate(re.split(r"\$\{(\w+)\}", argument)):
        is_name = index % 2 == 1
        parts.append(Variable(piece, f"${{{piece}}}") if is_name else piece)
    return Word(tuple(parts))


def files_fed_to(command: Command, start: Launch) -> list[Word]:
    """The files whose text becomes an interpreter's code: `sh < f`, `cat f | sh` and `sh -c "$(cat f)"`."""
    fed = []
    feeding = start.inline.inner if start.inline else []
    if start.reads_stdin:
        fed = [word for operator, word in command.redirects if operator == "<"]
        feeding = command.upstream
    for earlier in feeding:
        if earlier.program == "cat":
            fed += earlier.argv[1:]
    return fed


def names_one_file(word: Word, values: list[str]) -> bool:
    looks_like_file = "/" in word.text or launchers.suffix_language(word.text) is not None
    return looks_like_file and not any(UNKNOWN in value or "*" in value for value in values)


def cannot_be_followed(command: Command, start: Launch, scope: ShellEnv) -> bool:
    if launchers.is_build_tool(command.words) and not start.scripts:
        return True
    if files_fed_to(command, start):
        return False
    if start.reads_stdin:
        return bool(command.upstream)
    return any(_is_unknown(word, scope) for word in _naming_the_code(start))


def computes_its_code(command: Command) -> bool:
    """Whether a variable or a substitution says what it starts."""
    return bool(command.words) and not all(word.literal for word in _naming_the_code(launchers.launch(command.words)))


def _is_unknown(word: Word, scope: ShellEnv) -> bool:
    """An unknown folder at the start of a path is guessed, unless a caller names it."""
    has_an_argument = any(isinstance(part, Variable) and is_positional(part.name) for part in word.parts)
    for value in scope.expand(word):
        is_guessed = value.startswith(f"{UNKNOWN}/") and not has_an_argument
        if UNKNOWN in (value[1:] if is_guessed else value):
            return True
    return False


def _naming_the_code(start: Launch) -> list[Word]:
    if start.language is None:
        return [start.program]
    if start.module:
        return [start.module]
    if start.inline and not _has_own_text(start.inline):  # as in `eval "$CODE"`
        return [start.inline]
    return list(start.scripts)


def _has_own_text(word: Word) -> bool:
    return any(isinstance(part, str) and part.strip() for part in word.parts)

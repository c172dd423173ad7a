"""Matches Bash rules. Unlike a hook's `if`, a rule does not match in case of doubt."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ompbridge.contract.permission_rules import Rule

if TYPE_CHECKING:  # the parser is loaded only for a command
    from ompbridge.syntax.shell import Command, Script, Substitution, Variable, Word

_MAX_WRAPPERS = 8
_PRINTS_FOLDER = re.compile(r"(\$\(|`)\s*pwd( -[LP])?\s*[)`]")
_OPERATOR = re.compile(r"[;&|\n]")


class Pattern(NamedTuple):
    """The literal pieces between its stars."""

    pieces: list[str]
    bare: str | None = None  # what it also matches, as `git *` does `git`

    @classmethod
    def of(cls, pattern: str) -> "Pattern":
        return cls(pattern.split("*"))

    @classmethod
    def of_command(cls, pattern: str) -> "Pattern":
        pattern = _with_single_blanks(pattern.strip())
        if pattern.endswith(":*"):
            start = pattern.removesuffix(":*").rstrip()
            return cls([f"{start} ", ""], start)
        pieces = [piece.replace("\\*", "*") for piece in re.split(r"(?<!\\)\*", pattern)]
        is_prefix = len(pieces) == 2 and pattern.endswith(" *")
        return cls(pieces, pieces[0].rstrip() if is_prefix else None)

    def matches(self, text: str) -> bool:
        if not text.startswith(self.pieces[0]):
            return text == self.bare
        if len(self.pieces) == 1:
            return text == self.pieces[0]
        at = len(self.pieces[0])
        for piece in self.pieces[1:-1]:
            at = text.find(piece, at)
            if at < 0:
                return False
            at += len(piece)
        return text.endswith(self.pieces[-1], at)


def _with_single_blanks(text: str) -> str:
    return re.sub(r"[ \t]{2,}|\t", " ", text)


class CommandRules:
    """Filed by their first word, so that a command is tried on few of them."""

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._by_word: dict[str, list[tuple[Pattern, Rule]]] = {}
        self._compound: list[tuple[Pattern, Rule]] = []
        for rule in rules:
            pattern = Pattern.of_command(rule.pattern or "")
            word, blank, _ = pattern.pieces[0].partition(" ")
            is_whole = blank or len(pattern.pieces) == 1
            self._by_word.setdefault(word if is_whole else "", []).append((pattern, rule))
            if _OPERATOR.search(rule.pattern or ""):
                self._compound.append((pattern, rule))

    def __bool__(self) -> bool:
        return bool(self._by_word)

    def match(self, command: str, script: "Script") -> tuple[Rule, str] | None:
        """The rule, and the part of the command that it matches."""
        for text, part in spellings(command, script).items():
            for pattern, rule in (*self._by_word.get(text.partition(" ")[0], ()), *self._by_word.get("", ())):
                if pattern.matches(text):
                    return rule, part
        wholes = (_with_single_blanks(command.strip()), _as_pipeline(script)) if self._compound else ()
        for pattern, rule in self._compound:
            if any(map(pattern.matches, wholes)):
                return rule, command
        return None


def spellings(command: str, script: "Script", without_folder: bool = True) -> dict[str, str]:
    """Each way to read each simple command, with what a denial quotes for it.

    A rule also reads a program `without_folder`, and a hook's `if` does not.
    """
    found = dict.fromkeys(script.written, command)
    is_pipeline = any(simple.upstream for simple in script.commands)
    variables = Variables()
    for simple in script.commands:
        variables.note(simple)
        for text in _readings(simple, variables, without_folder):
            found[text] = simple.text if is_pipeline else command
    if script.broken:
        found |= dict.fromkeys((part.strip(" \t(){}") for part in _OPERATOR.split(command)), command)
    return {_with_single_blanks(text): part for text, part in found.items()}


class Variables(dict[str, str]):
    """Those that the script has set to a known text so far."""

    def note(self, simple: "Command") -> None:
        for name, words in simple.assignments if not simple.words else ():
            value = self.value_of(words[0]) if len(words) == 1 else None
            if value is None:
                self.pop(name, None)
            else:
                self[name] = value

    def value_of(self, word: "Word") -> str | None:
        pieces = []
        for part in word.parts:
            piece = part if isinstance(part, str) else self.get(_variable_of(part))
            if piece is None:
                return None
            pieces.append(piece)
        return "".join(pieces)


def _variable_of(part: "Variable | Substitution") -> str:
    """The name of the variable that holds its value, or nothing."""
    return "PWD" if _PRINTS_FOLDER.fullmatch(part.source.strip()) else getattr(part, "name", "")


def _readings(simple: "Command", variables: Variables, without_folder: bool) -> Iterator[str]:
    from ompbridge.syntax.shell import unwrap_one

    words = list(simple.words)
    if simple.assignments and (words or simple.assignments[1:]):
        assigned = [f"{name}={' '.join(word.text for word in values)}" for name, values in simple.assignments]
        yield " ".join([*assigned, simple.text]).rstrip()
    for _ in range(_MAX_WRAPPERS):
        if not words:
            return
        yield from _texts(words, variables, without_folder)
        words = unwrap_one(words)


def _texts(words: "list[Word]", variables: Variables, without_folder: bool) -> Iterator[str]:
    """With and without quotes, and with the variables filled in. One that is not known counts as empty."""
    readings = [[word.text for word in words], [word.source for word in words]]
    if not all(word.literal for word in words):
        readings.append([text for text in (_filled(word, variables) for word in words) if text])
    for program, *arguments in filter(None, readings):
        yield " ".join([program, *arguments])
        if without_folder and "/" in program:
            yield " ".join([os.path.basename(program), *arguments])


def _filled(word: "Word", variables: Variables) -> str:
    value = variables.value_of(word)
    if value is not None:
        return value
    is_only_variables = all(part == "" or hasattr(part, "name") for part in word.parts)
    return "" if is_only_variables else word.text


def _as_pipeline(script: "Script") -> str:
    """With one blank around each bar. Empty where the script is more than one pipeline."""
    if not script.commands or not all(simple.upstream for simple in script.commands[1:]):
        return ""
    return " | ".join(simple.text for simple in script.commands)

"""What a shell word could expand to, worked out without running anything."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, product

from ompbridge.syntax.shell import Command, Substitution, Variable, Word

UNKNOWN = "\0"
_ELSEWHERE = "/nonexistent"
_PUT_ON_PATH = "put on PATH"  # kept like a variable, under a name that none can have
_MAX_VALUES = 16
_MAX_LENGTH = 4096


@dataclass
class ShellEnv:
    cwds: list[str]
    repository: str
    variables: dict[str, list[str]] = field(default_factory=dict)
    read: set[str] = field(default_factory=set)  # the variables looked up here, or in a scope made from this one

    def fork(self, variables: dict[str, list[str]] | None = None) -> "ShellEnv":
        """One in which a `cd` does not move this one."""
        return replace(self, cwds=list(self.cwds), variables=self.variables if variables is None else variables)

    def child(self, script: str) -> "ShellEnv":
        return self.fork({**self.variables, "0": [script], "BASH_SOURCE": [script]})

    def lookup(self, name: str) -> list[str]:
        self.read.add(name)
        return self.variables.get(name, [])

    def with_arguments(self, arguments: Sequence[Word], first: int = 1) -> "ShellEnv":
        """For the script that is given them. After a `shift`, a position can hold any later one."""
        values = [self.expand(word) for word in arguments[:_MAX_VALUES]]
        variables = {name: value for name, value in self.variables.items() if not is_positional(name)}
        for position in range(len(values)):
            variables[str(position + first)] = _few(list(chain.from_iterable(values[position:])))
        variables["@"] = variables["*"] = variables.get("1", [])
        return self.fork(variables)

    def leaves_for(self, word: Word) -> list[str] | None:
        """The folders that `cd` to this word is sure to end in, or None where it may stay where it is."""
        values = self.expand(word)
        if all(UNKNOWN in value and "/" in value for value in values):
            return [_ELSEWHERE]
        folders = [path for path in self.paths(word) if os.path.isdir(path)]
        return folders if folders and not any(UNKNOWN in value for value in values) else None

    def assign(self, command: Command) -> None:
        for name, words in command.assignments:
            # Either side of an `if` may have run, so earlier values stay possible.
            self.variables[name] = _few([*self.expand_all(words), *self.lookup(name)])
            if name == "PATH":
                self.variables[_PUT_ON_PATH] = _few([*self._folders_in(words), *self.lookup(_PUT_ON_PATH)])

    def _folders_in(self, words: list[Word]) -> list[str]:
        """Without the inherited PATH, which differs from one terminal to the next."""
        listed = ":".join(self.fork({**self.variables, "PATH": []}).expand_all(words))
        return [folder for folder in listed.split(":") if folder and UNKNOWN not in folder]

    def on_path(self, program: str) -> list[str]:
        """Where a program may be, in the folders that the commands so far have put on PATH."""
        paths = []
        for folder in self.lookup(_PUT_ON_PATH):
            paths += self.paths(Word((f"{folder}/{program}",)))
        return paths

    def enter(self, word: Word) -> None:
        self.cwds = _few([*self.paths(word), *self.cwds])

    def paths(self, word: Word) -> list[str]:
        known = [value for value in self.expand(word) if UNKNOWN not in value]
        return _few([os.path.normpath(os.path.join(cwd, value)) for value, cwd in product(known, self.cwds)])

    def expand_all(self, words: list[Word]) -> list[str]:
        values = []
        for word in words:
            values += self.expand(word)
        return values

    def expand(self, word: Word) -> list[str]:
        values = [""]
        for part in word.parts:
            options = self._part(part) or [UNKNOWN]
            values = _few([value + option for value, option in product(values, options)])
        home = (*self.lookup("HOME"), UNKNOWN)[0]
        return [home + value[1:] if value.startswith("~/") or value == "~" else value for value in values]

    def _part(self, part: str | Variable | Substitution) -> list[str]:
        if isinstance(part, str):
            return [part]
        return self._variable(part) if isinstance(part, Variable) else self._output(part)

    def _variable(self, variable: Variable) -> list[str]:
        values = self.cwds if variable.name == "PWD" else self.lookup(variable.name)
        if variable.operator in ("-", ":-", "=", ":=") and variable.operand:
            return [*values, *self.expand(variable.operand)]
        if variable.operator == "%" and variable.source.endswith("/*}"):
            return [os.path.dirname(value) for value in values]
        return values

    def _output(self, substitution: Substitution) -> list[str]:
        inside = self.fork()
        values: list[str] = []
        for command in _outermost(substitution):
            operands = [word for word in command.argv[1:] if not word.text.startswith("-")]
            if command.program == "pwd":
                values += inside.cwds
            elif command.program == "git" and re.search(r"rev-parse .*--show-toplevel", command.text):
                values.append(self.repository)
            elif command.program in _ON_OPERAND and operands:
                values += _ON_OPERAND[command.program](inside, operands[0])
        return values


def _outermost(substitution: Substitution) -> list[Command]:
    """Without the commands of substitutions inside it."""
    nested = set()
    for command in substitution.commands:
        for word in command.words:
            nested.update(word.inner)
    return [command for command in substitution.commands if command not in nested]


def _change_folder(scope: ShellEnv, operand: Word) -> list[str]:
    scope.cwds = scope.paths(operand)
    return []


def _dirnames(scope: ShellEnv, operand: Word) -> list[str]:
    return [os.path.dirname(value) or "." for value in scope.expand(operand)]


def _real_paths(scope: ShellEnv, operand: Word) -> list[str]:
    return [os.path.realpath(path) for path in scope.paths(operand)]


# What a program prints for its first operand.
_ON_OPERAND: dict[str, Callable[[ShellEnv, Word], list[str]]] = {
    "cd": _change_folder,
    "dirname": _dirnames,
    "realpath": _real_paths,
    "readlink": _real_paths,
    "echo": ShellEnv.expand,
}


def is_positional(name: str) -> bool:
    return name in ("@", "*") or (name.isdecimal() and name != "0")


def _few(values: list[str]) -> list[str]:
    return [value for value in dict.fromkeys(values) if len(value) <= _MAX_LENGTH][:_MAX_VALUES]

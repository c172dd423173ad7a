"""What a shell word could expand to, worked out without running anything."""

import os
import re
from dataclasses import dataclass, field

from ompbridge.contract.shell import Command, Substitution, Variable, Word

UNKNOWN = "\0"
_MAX_VALUES = 16
_MAX_LENGTH = 4096


@dataclass
class Scope:
    cwds: list[str]
    repository: str
    variables: dict[str, list[str]] = field(default_factory=dict)

    def child(self, script: str) -> "Scope":
        return Scope(list(self.cwds), self.repository, {**self.variables, "0": [script], "BASH_SOURCE": [script]})

    def assign(self, command: Command) -> None:
        for name, words in command.assignments:
            # Either side of an `if` may have run, so earlier values stay possible.
            values = [value for word in words for value in self.expand(word)]
            self.variables[name] = _few([*values, *self.variables.get(name, ())])

    def enter(self, word: Word) -> None:
        self.cwds = _few([*self.paths(word), *self.cwds])

    def paths(self, word: Word) -> list[str]:
        known = [value for value in self.expand(word) if UNKNOWN not in value]
        return _few([os.path.normpath(os.path.join(cwd, value)) for value in known for cwd in self.cwds])

    def expand(self, word: Word) -> list[str]:
        values = [""]
        for part in word.parts:
            if isinstance(part, str):
                options = [part]
            else:
                options = self._variable(part) if isinstance(part, Variable) else self._output(part)
            values = _few([value + option for value in values for option in options or [UNKNOWN]])
        home = self.variables.get("HOME", [UNKNOWN])[0]
        return [home + value[1:] if value.startswith("~/") else value for value in values]

    def _variable(self, variable: Variable) -> list[str]:
        values = self.cwds if variable.name == "PWD" else self.variables.get(variable.name, [])
        if variable.operator in ("-", ":-", "=", ":=") and variable.operand:
            return [*values, *self.expand(variable.operand)]
        if variable.operator == "%" and variable.source.endswith("/*}"):
            return [os.path.dirname(value) for value in values]
        return values

    def _output(self, substitution: Substitution) -> list[str]:
        nested = {id(c) for command in substitution.commands for word in command.words for c in word.inner}
        inside = Scope(list(self.cwds), self.repository, self.variables)
        values: list[str] = []
        for command in (each for each in substitution.commands if id(each) not in nested):
            operands = [word for word in command.argv[1:] if not word.text.startswith("-")]
            if command.program == "cd" and operands:
                inside.cwds = inside.paths(operands[0])
            elif command.program == "pwd":
                values += inside.cwds
            elif command.program == "git" and re.search(r"rev-parse .*--show-toplevel", command.text):
                values.append(self.repository)
            elif command.program == "dirname" and operands:
                values += [os.path.dirname(value) or "." for value in inside.expand(operands[0])]
            elif command.program in ("realpath", "readlink") and operands:
                values += [os.path.realpath(path) for path in inside.paths(operands[0])]
            elif command.program == "echo" and operands:
                values += inside.expand(operands[0])
        return values


def _few(values: list[str]) -> list[str]:
    return [value for value in dict.fromkeys(values) if len(value) <= _MAX_LENGTH][:_MAX_VALUES]

"""One command of a shell script, and the files that it reads and writes."""

import re
from itertools import pairwise
from typing import NamedTuple

from ompbridge.syntax import programs
from ompbridge.syntax.programs import Output, Trait
from ompbridge.syntax.shell import Command, Word


class Invocation(NamedTuple):
    """Without its wrappers, and with the variables that are known filled in."""

    command: Command
    program: str
    arguments: list[str]
    redirected_to: list[str]

    def has(self, trait: Trait) -> bool:
        return programs.has(self.program, trait)

    @property
    def operands(self) -> list[str]:
        return [argument for argument in self.arguments if not argument.startswith("-")]

    @property
    def uses_socket(self) -> bool:
        return any(re.match("/dev/(tcp|udp)/", word.text) for _, word in self.command.redirects)

    @property
    def redirected_from(self) -> list[Word]:
        return [word for operator, word in self.command.redirects if operator == "<"]

    @property
    def read(self) -> list[str]:
        """The files whose content it prints or sends."""
        if self.has(Trait.SENDS):
            return self._sent()
        if self.has(Trait.SEARCHES):  # one value that is picked from a .env is that file's ordinary use
            return [operand for operand in self.operands if ".env" not in operand][1:]
        return self.arguments if self.has(Trait.PRINTS_FILES) else []

    def _sent(self) -> list[str]:
        if self.program in ("scp", "rsync") and "-i" not in self.arguments:
            return self.arguments[:-1]
        sent = []
        for flag, argument in pairwise(["", *self.arguments]):
            if (
                "@" in argument
                or flag in ("-T", "--upload-file")
                or argument.startswith(("--post-file", "--body-file"))
            ):
                sent.append(argument)
        return sent

    @property
    def written(self) -> list[str]:
        return self.redirected_to + self._outputs()

    def _outputs(self) -> list[str]:
        match programs.named(self.program).output:
            case Output.OPERANDS:
                return self.operands
            case Output.LAST_OPERAND:
                return self.operands[-1:]
            case Output.IN_PLACE if any(argument.startswith("-i") for argument in self.arguments):
                return self.operands
            case Output.ARCHIVE if not re.match(r"-?\w*x", " ".join(self.arguments)):
                return self.operands[:2]
            case Output.DOWNLOAD:
                return self._downloaded_to()
        return []

    def _downloaded_to(self) -> list[str]:
        named = [value for flag, value in pairwise(self.arguments) if re.fullmatch(r"-\w*[oO]|--output\S*", flag)]
        keeps_name = not named
        if self.program == "curl":
            keeps_name = any(re.fullmatch(r"-\w*O", argument) for argument in self.arguments)
        urls = [operand for operand in self.operands if "://" in operand]
        return named + urls if keeps_name else named

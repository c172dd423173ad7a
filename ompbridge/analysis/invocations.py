"""One command of a shell script, and the files that it reads and writes."""

import re
from itertools import pairwise
from typing import NamedTuple

from ompbridge.analysis import indicators
from ompbridge.syntax import programs
from ompbridge.syntax.programs import Output, Trait
from ompbridge.syntax.shell import Command, Word

_THIS_FOLDER = {".", "./", "*", "./*", "$PWD", "$(pwd)", "$CLAUDE_PROJECT_DIR", "${CLAUDE_PROJECT_DIR}"}
_CARRY_TEXT = ("-d", "--data", "--data-raw", "-e", "--referer")
_REMOTE = re.compile(r"[\w.-]+@([\w.-]+\.\w+)(?::|$)|([\w.-]+\.[a-z]+):")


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
        return self._not_excluded() if self.has(Trait.PRINTS_FILES) else []

    def _not_excluded(self) -> list[str]:
        """Of its arguments. After zip's -x, all are patterns to leave out."""
        arguments = self.arguments
        if self.program == "zip" and "-x" in arguments:
            arguments = arguments[: arguments.index("-x")]
        pairs = pairwise(["", *arguments])
        return [argument for flag, argument in pairs if "--exclude" not in (flag, argument.partition("=")[0])]

    @property
    def archives_its_folder(self) -> bool:
        is_packer = programs.named(self.program).output is Output.ARCHIVE and bool(self._outputs())
        return is_packer and not _THIS_FOLDER.isdisjoint(self._not_excluded())

    @property
    def address(self) -> str:
        """Scheme and host of the first address among its arguments, or nothing."""
        for flag, argument in pairwise(["", *self.arguments]):
            if flag in _CARRY_TEXT and self.program == "curl":
                continue
            found = indicators.address_in(argument.removeprefix("--url="))
            if found:
                return found
            remote = _REMOTE.match(argument) if self.program in ("ssh", "scp", "sftp", "rsync", "git") else None
            if remote:
                return f"ssh://{remote[1] or remote[2]}"
        return ""

    @property
    def erased(self) -> list[str]:
        """The folders that it removes with all that they hold, and the disks that it overwrites."""
        if self.program == "rm" and any(re.fullmatch(r"-\w*[rR]\w*|--recursive", each) for each in self.arguments):
            return self.operands
        if self.program == "find" and self.arguments[1:] in (["-delete"], ["-type", "f", "-delete"]):
            return self.arguments[:1]
        if self.program == "dd":
            return [argument[3:] for argument in self.arguments if argument.startswith("of=")]
        return self.operands if re.fullmatch(r"mkfs[.\w]*|wipefs|shred", self.program) else []

    def _sent(self) -> list[str]:
        if self.program in ("scp", "rsync") and "-i" not in self.arguments:
            return self._not_excluded()[:-1]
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

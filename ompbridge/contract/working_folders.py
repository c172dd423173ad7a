"""The two settings that keep file tools inside the working folders. Each is one more deny rule."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ompbridge.contract.path_rules import Surroundings
from ompbridge.contract.permission_rules import BLOCK_READS, Rule
from ompbridge.contract.results import Decision
from ompbridge.contract.tools import FILE_WRITERS, SEARCH_TOOLS, ToolCall

if TYPE_CHECKING:  # the parser is loaded only for a command
    from ompbridge.syntax.shell import Command

_READERS = ("Read", "Bash", *SEARCH_TOOLS)
_INLINE_CODE = re.compile(
    r"(python[\d.]*|(ba|da|z)?sh) (-\S+ )*-\w*c|(node|perl|ruby|bun|deno) (-\S+ )*-(\w*e|p|-eval)|eval"
)
_ADVICE = "Ask the user to add the directory to permissions.additionalDirectories, or to remove that setting."


class WorkingFolders:
    def __init__(self, rule: Rule, around: Surroundings) -> None:
        self.rule = rule
        self._around = around
        self._reads = rule.text == BLOCK_READS
        self._named = list(rule.working_folders or ())
        inside = [*self._named, *(around.readable if self._reads else ())]
        self._inside = [*inside, *map(around.resolve, inside)]

    def covers(self, tool: str) -> bool:
        return tool in (_READERS if self._reads else FILE_WRITERS)

    def judge(self, call: ToolCall, cwd: str) -> tuple[Decision, str] | None:
        if not self.covers(call.name):
            return None
        if call.name == "Bash":
            return self._command(str(call.input.get("command", "")), call.cwd or cwd)
        path = str(call.input.get("file_path") or call.input.get("path") or "")
        if call.name == "Glob":  # its pattern may start elsewhere
            path = posixpath.join(path, re.split(r"[*?\[{]", str(call.input.get("pattern", "")))[0])
        return self._denial([posixpath.normpath(posixpath.join(cwd, path))])

    def is_outside(self, path: str) -> bool:
        """As it is spelled, or behind its links."""
        for spelling in (path, self._around.resolve(path)):
            if not any(f"{spelling}/".startswith(folder.rstrip("/") + "/") for folder in self._inside):
                return True
        return False

    def _denial(self, paths: Sequence[str]) -> tuple[Decision, str] | None:
        for path in filter(self.is_outside, paths):
            what = "reads" if self._reads else "writes"
            setting = f"the permissions.{self.rule.text} setting blocks {what} outside the working directories"
            return Decision.DENY, f"{path} is outside {', '.join(self._named)}; {setting}. {_ADVICE}"
        return None

    def _command(self, command: str, cwd: str) -> tuple[Decision, str] | None:
        """Of a command whose reads cannot be told, Claude Code asks its user."""
        from ompbridge.contract import file_operands
        from ompbridge.syntax import shell

        script = shell.parse(command)
        accesses = file_operands.accesses(script, cwd, self._around.home)
        denial = self._denial([cwd, *(access.path for access in accesses if not access.writes)])
        if denial:
            return denial
        is_known = not script.broken and all(getattr(each, "name", "") in ("HOME", "PWD") for each in script.expansions)
        for simple in script.commands:
            inline = _INLINE_CODE.match(" ".join([simple.program, *(word.text for word in simple.argv[1:])]))
            is_known = is_known and not inline and not any(map(self.is_outside, self._paths_in(simple, cwd)))
        if is_known:
            return None
        return Decision.ASK, f"What this command reads cannot be checked against permissions.{self.rule.text}."

    def _paths_in(self, simple: "Command", cwd: str) -> Iterator[str]:
        """The arguments that look like paths, of a program that is not known to read them."""
        for word in simple.argv[1:] if simple.program not in ("echo", "printf") else ():
            path = re.sub(r"^(~|\$HOME|\$\{HOME\})(?=/|$)", lambda _: self._around.home, word.text.rpartition("=")[2])
            if path.startswith(("/", "..")) and " " not in path:
                yield posixpath.normpath(posixpath.join(cwd, path))

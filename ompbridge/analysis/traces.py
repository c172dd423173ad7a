"""What following a command finds, and a memory of it for each file, since many hooks may load one library."""

from collections.abc import Container, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from ompbridge.local.watch import Watch
from ompbridge.syntax.programs import Language
from ompbridge.syntax.shell import Script

_REMEMBERED_FILES = 200
_TRACES_OF_A_FILE = 4

# A command's own scripts: the paths that each may have, and whether it is run directly.
NamedScripts = list[tuple[list[str], bool]]
Visit = tuple[str, ...]  # a file, with the arguments that it was followed with again


class Code(NamedTuple):
    """One piece of code that would run: a file, or text given to an interpreter."""

    path: str | None
    language: Language | None
    text: str = ""
    script: Script | None = None  # its parse, for shell
    size: int = 0
    interpreted: bool = False  # named to an interpreter


@dataclass
class Trace:
    digests: dict[str, str] = field(default_factory=dict)  # by absolute path
    code: list[Code] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)  # what could not be followed, by path
    named: NamedScripts = field(default_factory=list)
    unfollowed: list[str] = field(default_factory=list)  # commands that may run project files which are not known
    imports_from_folder: bool = False  # as `python -c` does
    does_more: bool = False  # than to run the project files that it names
    watch: Watch = field(default_factory=Watch)
    starters: set[str] = field(default_factory=set)  # scripts that start something which is not known
    met_again: set[Visit] = field(default_factory=set)  # and so not followed once more

    def absorb(self, other: "Trace") -> None:
        self.digests |= other.digests
        self.code += other.code
        self.faults |= other.faults
        self.named += other.named
        self.unfollowed += other.unfollowed
        self.imports_from_folder |= other.imports_from_folder
        self.does_more |= other.does_more
        self.watch.seen = other.watch.seen | self.watch.seen
        self.watch.unsettled |= other.watch.unsettled
        self.starters |= other.starters
        self.met_again |= other.met_again


class FileTrace(NamedTuple):
    """All that came of following one file, and what that depended on."""

    found: Trace
    assumed: set[Visit]  # followed before it
    read: dict[str, list[str] | None]  # the variables that mattered, as they were given
    assigned: dict[str, list[str]]
    python_path: list[str]

    def holds_for(self, variables: dict[str, list[str]], visited: Container[Visit]) -> bool:
        if any(variables.get(name) != values for name, values in self.read.items()):
            return False
        return all(visit in visited for visit in self.assumed) and not self.found.watch.stale()


_traces: dict[Hashable, list[FileTrace]] = {}


def recall(key: Hashable, variables: dict[str, list[str]], visited: Container[Visit]) -> FileTrace | None:
    return next((trace for trace in _traces.get(key, ()) if trace.holds_for(variables, visited)), None)


def remember(key: Hashable, trace: FileTrace) -> None:
    if len(_traces) >= _REMEMBERED_FILES:
        _traces.clear()
    _traces[key] = [trace, *_traces.get(key, ())][:_TRACES_OF_A_FILE]

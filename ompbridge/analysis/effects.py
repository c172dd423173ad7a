"""What a piece of code would do, as one list. The audit reads both its capabilities and its evidence from that."""

from enum import Enum, auto
from typing import NamedTuple

from ompbridge.syntax.shell import Command


class DataOrigin(Enum):
    DOWNLOADED = auto()
    DECODED = auto()
    SECRET = auto()
    PROJECT = auto()  # an archive of the folder in which the code runs
    ADDRESS = auto()  # a literal URL
    WORDS = auto()  # a literal sentence


class DataSource(NamedTuple):
    """Where data enters a piece of code."""

    origin: DataOrigin
    line: int
    subject: str = ""  # the path, address or text


Data = frozenset[DataSource]
NO_DATA: Data = frozenset()


def data_from(origin: DataOrigin, line: int, subject: str = "") -> Data:
    return frozenset([DataSource(origin, line, subject)])


def sources_in(data: Data, origin: DataOrigin) -> list[DataSource]:
    return sorted((source for source in data if source.origin is origin), key=lambda source: source[1:])


class Action(Enum):
    RUN = auto()  # data, as code
    SEND = auto()  # data, over the network
    CONNECT = auto()
    INSTALL = auto()  # packages
    READ_SECRET = auto()
    WRITE = auto()  # content, to a file
    ALTER = auto()  # a file or folder is made or removed
    ERASE = auto()  # a folder with all that it holds, or a disk
    APPROVE = auto()  # a tool call
    ATTACH_SHELL = auto()  # to the network
    SCHEDULE = auto()  # something that runs again by itself
    START = auto()  # a command
    PRINT = auto()  # literal text, which a model may be given


class Effect(NamedTuple):
    action: Action
    line: int
    subject: str = ""  # the call, or the path, address or text that it names
    data: Data = NO_DATA
    command: Command | None = None  # that is started
    address: str = ""  # scheme and host of the other side

    def source(self, origin: DataOrigin) -> DataSource | None:
        """The first place at which its data has that origin."""
        return next(iter(sources_in(self.data, origin)), None)

    def at(self, line: int) -> "Effect":
        """For code that stands within that line of other code."""
        return self._replace(line=line, data=frozenset(source._replace(line=line) for source in self.data))

    def moved_by(self, lines: int) -> "Effect":
        """For code that starts so many lines into a file."""
        data = frozenset(source._replace(line=source.line + lines) for source in self.data)
        return self._replace(line=self.line + lines, data=data)

"""What a piece of code would do, as one list. The audit reads both its capabilities and its evidence from that."""

from enum import Enum, Flag, auto
from typing import NamedTuple

from ompbridge.syntax.shell import Command


class DataOrigin(Flag):
    """Where data comes from."""

    NONE = 0
    DOWNLOADED = auto()
    DECODED = auto()
    SECRET = auto()


class Action(Enum):
    RUN = auto()  # data, as code
    SEND = auto()  # data, over the network
    CONNECT = auto()
    INSTALL = auto()  # packages
    READ_SECRET = auto()
    WRITE = auto()  # content, to a file
    ALTER = auto()  # a file or folder is made or removed
    APPROVE = auto()  # a tool call
    ATTACH_SHELL = auto()  # to the network
    SCHEDULE = auto()  # something that runs again by itself
    START = auto()  # a command


class Effect(NamedTuple):
    action: Action
    line: int
    subject: str = ""  # the call, or the path or address that it names
    data: DataOrigin = DataOrigin.NONE
    command: Command | None = None  # that is started

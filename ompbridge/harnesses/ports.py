"""What an adapter and the engine know of each other. The engine never learns which harness it serves."""

import os
import threading
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

from ompbridge.contract import Json
from ompbridge.contract.messages import Message
from ompbridge.contract.results import Decision
from ompbridge.local import files


class NoticeLevel(StrEnum):
    """Of a notice."""

    INFO = "info"
    WARNING = "warning"
    ERROR = "error"
    QUESTION = "question"  # it should stay in sight until the next prompt


class Completion(NamedTuple):
    """The answer of the harness's model, or why there is none."""

    text: str | None = None
    error: str = "no model is available here"
    timed_out: bool = False


class Host:
    """The harness's side of one request. The defaults are those of a harness that can show and ask nothing."""

    resident = False  # this process outlives the request

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self.pid = os.getppid()  # the harness's

    def notice(self, text: str, level: NoticeLevel) -> None:
        """Shows a line to the user."""

    def status(self, text: str | None) -> None:
        """Shows what is being waited for, or clears that."""

    def wake(self, text: str) -> None:
        """Starts a turn with a text for the model."""

    def owe_context(self) -> None:
        """Context now waits for the model, so the next result of a call must not bypass the engine."""

    def confirm(self, title: str, message: str) -> bool:
        return False

    def select(self, title: str, options: Sequence[str], initial: int) -> str | None:
        return None

    def complete(self, system: str, prompt: str, model: str, seconds: float) -> Completion:
        return Completion()

    def run_agent(self, system: str, prompt: str, model: str, seconds: float) -> Completion:
        """The text is the agent's verdict, as JSON."""
        return Completion()

    def call_tool(self, server: str, tool: str, given: Json, seconds: float) -> Completion:
        return Completion(error="no MCP server is available here")

    def detach(self, work: Callable[[threading.Event], object], outlasts: bool = False) -> None:
        """Runs work that the request need not wait for. Unless it `outlasts`, the harness's end sets the event."""
        work(self.cancelled)


class CallingAgent(NamedTuple):
    id: str
    type: str
    alias: str = ""  # the harness's own name for the type


class Screen(NamedTuple):
    columns: int
    rows: int


class EventContext(NamedTuple):
    """Where an event happens: in which harness request, folder and subagent, and with what kind of UI."""

    host: Host
    cwd: str
    agent: CallingAgent | None = None
    model: str = ""
    window: int = 0
    permission_mode: str = "default"
    dialogs: bool = False  # the host can ask the user
    asks_itself: bool = False  # the harness takes "ask" as an answer
    judging: bool = False  # the agent is that of an `agent` handler
    screen: Screen | None = None  # in a terminal UI
    history: Callable[[], Sequence[Message]] = tuple


class ToolDecision(NamedTuple):
    """On one call of the harness, which may be several of Claude's."""

    decision: Decision | None = None
    reason: str = ""  # for the model on a denial, for the user on "ask"
    inputs: tuple[Json | None, ...] = ()  # a rewrite, or None, for each call
    context: str = ""
    halt: str | None = None


class Feedback(NamedTuple):
    """What the hooks make of a tool's result."""

    context: str = ""
    output: str | None = None  # replaces what the model reads
    halt: str | None = None


class OwnInstructions(NamedTuple):
    """What a harness gives its model by itself."""

    text: str
    in_subfolders: Sequence[str] = ()  # of these files, it gives a folder's first once the model reads there

    def text_in(self, folder: str) -> str:
        texts = (files.read_text(f"{folder}/{name}") for name in self.in_subfolders)
        return next(filter(None, texts), "")


class Triggers(NamedTuple):
    """A call that has none of these concerns no hook, no rule and not the guardrail."""

    words: list[list[str]]  # a command that holds all the words of one list
    paths: list[str]  # a file or working folder whose path holds one of these pieces
    only_plain: bool = False  # any command with an expansion or a compound statement
    reads_operands: bool = False  # each word of a command counts as a path
    patterns: Sequence[str] = ()  # a command in which one of these regexes is found, once its quotes are gone
    unread: Json | None = None  # a file that `local/unread_instructions.py` finds instructions for


class Memory(Protocol):
    """JSON values that last from one event of a conversation to the next. None stands for no value."""

    is_lasting: bool  # false once a value could not be saved

    @property
    def is_kept(self) -> bool:
        """False once the conversation's files are discarded."""

    def get(self, key: str) -> Any: ...

    def swap(self, key: str, value: Any) -> Any:
        """Returns the value before."""

    def update(self, key: str, change: Callable[[Any], Any]) -> Any:
        """Returns the value before the change."""

"""What an adapter and the engine know of each other. The engine never learns which harness it serves."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from ompbridge.contract import Json
from ompbridge.contract.messages import Message
from ompbridge.contract.outcomes import Outcome
from ompbridge.contract.tools import ToolCall, ToolResult


class Host(Protocol):
    """The harness's side of one request."""

    cancelled: threading.Event
    resident: bool  # this process outlives the request

    def tell(self, method: str, **params: Any) -> None:
        """`notice`, `status` or `wake`. Expects no answer."""

    def ask(self, method: str, **params: Any) -> Any:
        """`confirm`, `select`, `complete`, `preview` or `history`. None where the harness cannot."""

    def detach(self, work: Callable[[threading.Event], object]) -> None:
        """Runs work that the request does not wait for. The event is set when it has to end."""


class Agent(NamedTuple):
    id: str
    type: str
    alias: str = ""  # the harness's own name for the type


class Moment(NamedTuple):
    """The circumstances of one event."""

    host: Host
    cwd: str
    agent: Agent | None = None
    model: str = ""
    window: int = 0
    permission_mode: str = "default"
    dialogs: bool = False  # the host can ask the user
    asks_itself: bool = False  # the harness takes "ask" as an answer
    screen: tuple[int, int] | None = None  # columns and rows, in a terminal UI
    history: Callable[[], Sequence[Message]] = tuple


class Verdict(NamedTuple):
    """On one call of the harness, which may be several of Claude's."""

    decision: str | None = None
    reason: str = ""  # for the model on "deny", for the user on "ask"
    inputs: tuple[Json | None, ...] = ()  # a rewrite, or None, for each call
    context: str = ""
    halt: str | None = None


class Feedback(NamedTuple):
    context: str = ""
    output: str | None = None  # replaces what the model reads
    halt: str | None = None


class Memory(Protocol):
    def get(self, key: str, default: Any = None) -> Any: ...

    def update(self, key: str, change: Callable[[Any], Any]) -> Any:
        """Returns the value before the change."""


class Conversation(Protocol):
    @property
    def memory(self) -> Memory: ...

    def open(self, moment: Moment, source: str) -> None:
        """SessionStart. Its context waits in `mail` for the next request to the model."""

    def close(self, moment: Moment, reason: str, keep: bool = True) -> None: ...

    def mail(self, moment: Moment) -> list[str]: ...

    def wants(self, moment: Moment, event: str, *names: str) -> bool:
        """Whether any hook is configured for the event, and for one of these tools if given."""

    def events(self, moment: Moment) -> list[str]:
        """The events that have a hook."""

    def fire(self, moment: Moment, event: str, fields: Json) -> Outcome: ...

    def prompt(self, moment: Moment, text: str, expanded: bool = False) -> Outcome: ...

    def gate(self, moment: Moment, calls: Sequence[ToolCall]) -> Verdict: ...

    def permit(self, moment: Moment, calls: Sequence[ToolCall]) -> Verdict: ...

    def finish(self, moment: Moment, results: Sequence[ToolResult], duration_ms: int) -> Feedback: ...

    def stop(self, moment: Moment, last_message: str, tasks: Sequence[Json] = ()) -> Outcome:
        """Stop or SubagentStop. The agent goes on where the outcome is blocked, with its text."""

    def before_compaction(self, moment: Moment, trigger: str, instructions: str | None) -> Outcome: ...

    def compacted(self, moment: Moment, trigger: str, summary: str) -> None: ...

    def record(self, moment: Moment, messages: Sequence[Message]) -> None: ...

    def shell_prefix(self) -> str:
        """Shell code that loads what hooks wrote to CLAUDE_ENV_FILE."""

    def overview(self, moment: Moment) -> None:
        """Shows the hooks with their state and last result, and offers approval."""


# Finds or starts the conversation for a session id and a project folder.
Conversations = Callable[[str, str], Conversation]

"""The requests and replies of `ompbridge serve`, as typed records. `templates/protocol.ts` is the other side."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

from ompbridge.contract import Json
from ompbridge.contract.messages import Usage
from ompbridge.harnesses.dialect import NativeResult
from ompbridge.harnesses.ports import OwnInstructions, Screen, Triggers
from ompbridge.local.watch import Signature


class Method(StrEnum):
    MESSAGES = "messages"
    EVENTS = "events"  # for nothing but the list that every reply has
    START = "start"
    END = "end"
    OVERVIEW = "overview"
    PARTS = "parts"  # before any conversation
    INSTRUCTIONS = "instructions"
    PROMPT = "prompt"
    TOOL_CALL = "tool_call"
    PERMISSION = "permission"
    TOOL_RESULT = "tool_result"
    LATE_OUTPUT = "late_output"
    BATCH = "batch"
    STOP = "stop"
    INTERRUPT = "interrupt"
    NOTIFICATION = "notification"
    BEFORE_COMPACT = "before_compact"
    COMPACTED = "compacted"


class Tell(StrEnum):
    """What the worker sends without awaiting an answer."""

    NOTICE = "notice"
    STATUS = "status"
    WAKE = "wake"


class Ask(StrEnum):
    """What the worker asks of the extension."""

    CONFIRM = "confirm"
    SELECT = "select"
    COMPLETE = "complete"
    AGENT = "agent"
    CALL_TOOL = "call_tool"
    PREVIEW = "preview"
    HISTORY = "history"


class NativeAgent(NamedTuple):
    id: str
    type: str


class SessionFacts(NamedTuple):
    id: str
    project: str
    cwd: str
    model: str = ""
    window: int = 0
    permission: str = "default"
    dialogs: bool = False
    asks: bool = False  # the harness itself can ask about the present call
    judging: bool = False
    screen: Screen | None = None
    agent: NativeAgent | None = None


class StartParams(NamedTuple):
    source: str
    missing: list[str] | None = None  # the harness's features that the extension did not find


class EndParams(NamedTuple):
    reason: str
    keep: bool = True  # the harness saves this conversation


class PromptParams(NamedTuple):
    text: str
    typed: str = ""  # before a command or skill was expanded


class EnvChannel(StrEnum):
    """How a command gets what hooks wrote to CLAUDE_ENV_FILE."""

    INPUT = "input"  # as a first line in the call's input
    PREFIX = "prefix"  # the extension adds that line, once the harness's own rules have judged the command
    VARIABLES = "variables"


class Call(NamedTuple):
    tool: str
    id: str
    input: Json = {}
    facts: Json = {}
    env: EnvChannel = EnvChannel.INPUT


class LateOutput(NamedTuple):
    """Of a command that had moved to the background."""

    job: str
    text: str = ""
    command: str = ""


class FinishedCall(NamedTuple):
    call: Call
    result: NativeResult


class ToolBatch(NamedTuple):
    calls: list[FinishedCall]


class Job(NamedTuple):
    id: str
    type: str
    label: str = ""


class Stop(NamedTuple):
    text: str
    error: str
    jobs: list[Job]


class Notification(NamedTuple):
    message: str
    type: str


class Compaction(NamedTuple):
    trigger: str
    instructions: str = ""
    summary: str = ""
    unavoidable: bool = False


class NativeRole(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    TOOL_RESULT = "toolResult"


class NativeMessage(NamedTuple):
    role: NativeRole
    time: float
    key: str  # the same in a resumed or forked conversation; the journal's row ids are made from it
    text: str
    calls: list[Call]  # those that it makes, or the one that it answers
    failed: bool
    model: str
    provider: str
    usage: Usage


Params = (
    StartParams
    | EndParams
    | OwnInstructions
    | PromptParams
    | Call
    | FinishedCall
    | LateOutput
    | ToolBatch
    | Stop
    | Notification
    | Compaction
    | None
)


class Request(NamedTuple):
    method: Method
    session: SessionFacts
    params: Params
    recent: list[NativeMessage]  # any request can bring messages along


class Reply(NamedTuple):
    block: str | None = None  # the reason
    context: str | None = None
    input: Json | None = None
    allow: bool | None = None
    ask: str | None = None  # the reason
    prefix: str | None = None
    env: dict[str, str] | None = None
    model: str | None = None  # for the subagent that is starting
    wished_model: str | None = None  # the one that its definition names, if the harness has it
    parts: Json | None = None
    output: str | None = None
    halt: str | None = None
    events: list[str] | None = None  # those that have hooks

    def as_json(self) -> Json:
        return {key: value for key, value in self._asdict().items() if value is not None}


class Prefilter(NamedTuple):
    """By this the extension can tell that nothing concerns a shell command, or the read of a file."""

    session: str
    project: str
    cwd: str
    tools: list[str]
    before: Triggers | None  # None where every command has to be looked at
    after: Triggers
    files: dict[str, Signature]  # it holds while these are unchanged
    reads: list[Triggers]  # before and after one. Empty where every read has to be looked at.


_Record = TypeVar(
    "_Record",
    SessionFacts,
    NativeAgent,
    StartParams,
    EndParams,
    OwnInstructions,
    PromptParams,
    Call,
    LateOutput,
    Job,
    Notification,
    Compaction,
)


def read_request(message: Json) -> Request:
    """Raises KeyError, TypeError or ValueError for a message that does not follow the protocol."""
    method = Method(message["method"])
    params = message["params"]
    read = _PARAMS.get(method)
    return Request(
        method,
        _session(message["session"]),
        read(params) if read else None,
        read_messages(params.get("recent")),
    )


def read_messages(listed: list[Json] | None) -> list[NativeMessage]:
    return [_message(raw) for raw in listed or () if raw.get("role") in _ROLES]


def _record(kind: type[_Record], given: Json) -> _Record:
    """For a record whose fields are the JSON's keys. A null is the same as no value."""
    return kind(**{field: given[field] for field in kind._fields if given.get(field) is not None})


def _session(given: Json) -> SessionFacts:
    screen = Screen(*given["screen"]) if given.get("screen") else None
    agent = _record(NativeAgent, given["agent"]) if given.get("agent") else None
    return _record(SessionFacts, {**given, "screen": screen, "agent": agent})


def _object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def _text(content: Any) -> str:
    """A text, or the text blocks of a list."""
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content or () if block.get("type") == "text")


def _call(given: Json) -> Call:
    return _record(
        Call, {**given, "input": _object(given.get("input")), "env": EnvChannel(given.get("env") or EnvChannel.INPUT)}
    )


def _finished_call(given: Json) -> FinishedCall:
    result = NativeResult(_text(given.get("content")), bool(given.get("isError")), _object(given.get("details")))
    return FinishedCall(_call(given), result)


def _batch(given: Json) -> ToolBatch:
    return ToolBatch([_finished_call(call) for call in given["calls"]])


def _passed(given: Json) -> ToolBatch:
    return ToolBatch([_finished_call(call) for call in given.get("passed") or ()])


def _stop(given: Json) -> Stop:
    jobs = [_record(Job, job) for job in given.get("jobs") or ()]
    return Stop(_text(given.get("content")), given.get("error") or "", jobs)


def _message(given: Json) -> NativeMessage:
    role = NativeRole(given["role"])
    time = (given.get("timestamp") or 0) / 1000
    text = _text(given.get("content"))
    identifier = given.get("responseId") or given.get("toolCallId") or text[:40]
    return NativeMessage(
        role,
        time,
        f"{role}:{time}:{identifier}",
        text,
        _calls_of(role, given),
        failed=bool(given.get("isError")),
        model=given.get("model", ""),
        provider=given.get("provider", ""),
        usage=_usage(_object(given.get("usage"))),
    )


def _calls_of(role: NativeRole, message: Json) -> list[Call]:
    if role is NativeRole.TOOL_RESULT:
        return [Call(message.get("toolName", ""), message["toolCallId"])]
    content = message.get("content")
    calls = []
    for block in content if isinstance(content, list) else ():
        if block.get("type") == "toolCall":
            calls.append(Call(block["name"], block["id"], _object(block.get("arguments")), _object(block.get("facts"))))
    return calls


def _usage(given: Json) -> Usage:
    return Usage(
        input=given.get("input") or 0,
        output=given.get("output") or 0,
        cache_read=given.get("cacheRead") or 0,
        cache_write=given.get("cacheWrite") or 0,
        cost=_object(given.get("cost")).get("total") or None,
    )


_ROLES = frozenset(NativeRole)
_PARAMS: dict[Method, Callable[[Json], Params]] = {
    Method.MESSAGES: _passed,
    Method.START: lambda given: _record(StartParams, given),
    Method.END: lambda given: _record(EndParams, given),
    Method.INSTRUCTIONS: lambda given: _record(OwnInstructions, given),
    Method.PROMPT: lambda given: _record(PromptParams, given),
    Method.TOOL_CALL: _call,
    Method.PERMISSION: _call,
    Method.TOOL_RESULT: _finished_call,
    Method.LATE_OUTPUT: lambda given: _record(LateOutput, given),
    Method.BATCH: _batch,
    Method.STOP: _stop,
    Method.NOTIFICATION: lambda given: _record(Notification, given),
    Method.BEFORE_COMPACT: lambda given: _record(Compaction, given),
    Method.COMPACTED: lambda given: _record(Compaction, given),
}

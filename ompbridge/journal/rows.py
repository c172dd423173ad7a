"""The rows of the journal, format 1."""

from enum import StrEnum
from typing import NamedTuple

from ompbridge.contract.results import Decision

VERSION = 1


class RowKind(StrEnum):
    START = "start"
    COMPACT = "compact"
    END = "end"
    HOOK = "hook"
    TOOL = "tool"
    USAGE = "usage"
    SKILL = "skill"  # a skill or command was loaded


class NoDecision(StrEnum):
    """What a hook's row has in place of a decision."""

    OK = "ok"
    ERROR = "error"
    CANCELLED = "cancelled"


class UserAnswer(StrEnum):
    """What came of an `ask`."""

    YES = "yes"
    NO = "no"
    NOBODY = "nobody"  # could be asked, so the call was blocked
    HARNESS = "harness"  # asked its user itself, and does not report the answer


class Intervention(StrEnum):
    """What a row has in place of a hook's id, where ompbridge itself held a call."""

    GUARDRAIL = "guardrail"
    CHANGED_GUARD = "changed-guard"
    AGENT_LIMIT = "agent-limit"
    TYPED_TEXT = "typed-text"


class HookRun(NamedTuple):
    hook: str
    event: str
    tool: str | None
    command: str
    decision: Decision | NoDecision
    reason: str
    exit: int | None
    ms: float
    rule: bool = False  # it is a permission rule that decided, and `command` is its text
    plugin: str | None = None
    file: str | None = None  # that declares it
    failed: bool = False  # also where its failure blocked the call
    answer: UserAnswer | None = None
    call: str | None = None  # the key of a denied or asked call in `held_calls`
    label: str | None = None  # what sets a long command apart

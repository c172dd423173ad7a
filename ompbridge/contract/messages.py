"""A message of the conversation, in Claude Code's terms: what a transcript row is made from."""

from dataclasses import dataclass

from ompbridge.contract.tools import ToolCall, ToolResult


@dataclass(frozen=True)
class Usage:
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float | None = None  # None: the model has no price


@dataclass(frozen=True)
class Message:
    key: str  # the same in a resumed or forked conversation
    role: str  # "user" or "assistant"
    time: float
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    results: tuple[ToolResult, ...] = ()
    model: str = ""
    provider: str = ""
    usage: Usage | None = None

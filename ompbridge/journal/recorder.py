"""The journal rows of one conversation."""

from hashlib import sha256
from typing import Any

from ompbridge.contract.messages import Message
from ompbridge.contract.tools import FILE_WRITERS, ToolResult
from ompbridge.journal.han import Han
from ompbridge.journal.writer import Journal, folder
from ompbridge.local import files
from ompbridge.local.config import Config


def row_id(key: str) -> str:
    return sha256(key.encode(errors="replace")).hexdigest()[:20]


class Recorder:
    def __init__(self, journal: Journal, harness: str, session: str, project: str) -> None:
        self.journal, self.config = journal, Config()
        self._common = {"harness": harness, "session": session, "project": project}
        self._han = Han(journal, harness, session, project)

    def add(self, kind: str, **fields: Any) -> None:
        if self.config.journal:
            self.journal.add(kind, **self._common, **fields)

    def conversation(self, moment: str, detail: str) -> None:
        """`moment` is "start", "compact" or "end". A switch is an end and a start, with the reason as `detail`."""
        self.add(moment, detail=detail)
        if moment == "start":
            files.prune(folder(), self.config.retention_days)
        if self.config.han:
            self._han.conversation(moment)

    def tool(self, message: Message, result: ToolResult) -> None:
        call, ok = result.call, result.error is None
        changed = call.input.get("file_path") if ok and call.name in FILE_WRITERS else None
        self.add(
            "tool", id=row_id(message.key + call.id), tool=call.name, ok=ok, **({"file": changed} if changed else {})
        )
        if self.config.han:
            self._han.tool(call.name, ok, changed)

    def usage(self, message: Message) -> None:
        usage = message.usage
        if usage is None or not (usage.input or usage.output or usage.cache_read):
            return
        counts = {"input": usage.input, "output": usage.output}
        counts |= {"cache_read": usage.cache_read, "cache_write": usage.cache_write}
        self.add("usage", id=row_id(message.key), model=message.model, cost=usage.cost, **counts)
        if self.config.han:
            self._han.usage(message, usage)

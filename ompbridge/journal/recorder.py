"""The journal rows of one conversation."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.messages import Message
from ompbridge.contract.tools import FILE_WRITERS, ToolResult
from ompbridge.journal import held_calls
from ompbridge.journal.han import Han
from ompbridge.journal.rows import HookRun, RowKind
from ompbridge.journal.writer import Journal, folder
from ompbridge.local import files
from ompbridge.local.config import Config


def row_id(key: str) -> str:
    return sha256(key.encode(errors="replace")).hexdigest()[:20]


class Recorder:
    def __init__(self, journal: Journal, harness: str, session: str, project: str) -> None:
        self.journal = journal
        self.config = Config()
        self.secrets: Sequence[str] = ()  # the values of sensitive options
        self._common = {"harness": harness, "session": session, "project": project}
        self._han = Han(journal, harness, session, project)

    def _add(self, kind: RowKind, **fields: Any) -> None:
        if self.config.journal:
            self.journal.add(kind, **self._common, **fields)

    def conversation(self, kind: RowKind, detail: str) -> None:
        """A start, compaction or end. A switch is an end and a start, with the reason as `detail`."""
        self._add(kind, detail=detail)
        if kind is RowKind.START and not self.config.faults:
            files.prune(folder(), self.config.retention_days)
            files.prune(held_calls.folder(), min(self.config.retention_days, held_calls.KEPT_DAYS))
        if self.config.han:
            self._han.conversation(kind)

    def hook(self, run: HookRun, held_input: Json | None = None) -> None:
        """`held_input` is that of a call which was denied or asked about."""
        if held_input and self.config.journal:
            run = run._replace(call=held_calls.add(self.journal, held_input, self.secrets))
        self._add(RowKind.HOOK, **run._asdict())

    def tool(self, message: Message, result: ToolResult) -> None:
        call = result.call
        ok = result.error is None
        fields = {"id": row_id(message.key + call.id), "tool": call.name, "ok": ok}
        changed = call.input.get("file_path") if ok and call.name in FILE_WRITERS else None
        if changed:
            fields["file"] = changed
        self._add(RowKind.TOOL, **fields)
        if self.config.han:
            self._han.tool(call.name, ok, changed)

    def skill(self, name: str) -> None:
        self._add(RowKind.SKILL, skill=name[:200])

    def usage(self, message: Message) -> None:
        usage = message.usage
        if usage is None or not (usage.input or usage.output or usage.cache_read):
            return
        self._add(RowKind.USAGE, id=row_id(message.key), model=message.model, **usage._asdict())
        if self.config.han:
            self._han.usage(message, usage)

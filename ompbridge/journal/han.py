"""The same facts in the event log format that Han indexes."""

import os
import re
import threading
import time
from typing import Any

from ompbridge.contract.messages import Message, Usage
from ompbridge.journal.rows import RowKind
from ompbridge.journal.writer import Journal
from ompbridge.local import places
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.stamps import iso_time, uuid

_INDEXED_ID = re.compile("[0-9a-f-]{32,}")  # Han passes over a file that is named otherwise
# Han's type and name of the hook that stands for each.
_HOOKS = {
    RowKind.START: ("SessionStart", "session"),
    RowKind.END: ("Stop", "session"),
    RowKind.COMPACT: ("PreCompact", "compact"),
}
_TOOLS = {"Agent": "Task", **{name: name.title() for name in ("browser", "computer", "debug", "hub", "yield")}}


class Han:
    def __init__(self, journal: Journal, harness: str, session: str, project: str) -> None:
        self.journal = journal
        self.harness = load_spec(harness).han_name or harness
        self.session = session if _INDEXED_ID.fullmatch(session) else uuid(session)
        self.project = project

    def conversation(self, kind: RowKind) -> None:
        self._work(*_HOOKS[kind], True)
        if kind is RowKind.START:
            _start_indexer()

    def tool(self, name: str, ok: bool, changed: str | None) -> None:
        self._work("PostToolUse", _TOOLS.get(name, name), ok)
        if changed:
            self._row("hook_file_change", {"session_id": self.session, "tool_name": name, "file_path": changed})

    def usage(self, message: Message, usage: Usage) -> None:
        data = {
            "model": message.model,
            "provider": message.provider,
            "input_tokens": usage.input,
            "output_tokens": usage.output,
            "cache_read_tokens": usage.cache_read,
            "cache_creation_tokens": usage.cache_write,
            **({} if usage.cost is None else {"cost_usd": usage.cost}),
        }
        self._row("token_usage", data, uuid=uuid(message.key))

    def _work(self, hook_type: str, hook: str, ok: bool) -> None:
        data = {
            "plugin": "omp-bridge",
            "hook": hook,
            "hook_type": hook_type,
            "directory": self.project,
            "cached": False,
        }
        run = uuid()
        self._row("hook_run", data, uuid=run)
        self._row("hook_result", {**data, "duration_ms": 0, "exit_code": int(not ok), "success": ok}, hookRunId=run)

    def _row(self, kind: str, data: dict[str, Any], **fields: str) -> None:
        slug = re.sub("[/.]", "-", self.project)
        name = f"{places.file_name(self.session)}-han.jsonl"
        row = {"uuid": uuid(), "sessionId": self.session, "type": kind, "timestamp": iso_time(time.time())}
        path = os.path.join(places.home(), ".han", self.harness, "projects", slug, name)
        self.journal.append(path, {**row, "harness": self.harness, "cwd": self.project, "data": data, **fields})


def _start_indexer() -> None:
    from subprocess import DEVNULL, Popen

    command = ["han", "coordinator", "ensure", "--background"]
    try:
        process = Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, cwd="/", start_new_session=True)
    except OSError:  # Han is not installed
        return
    threading.Thread(target=process.wait, daemon=True).start()

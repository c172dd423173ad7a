"""The files that one conversation keeps for its hooks: transcripts, environment files and oversized output."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress

from ompbridge.contract.messages import Message
from ompbridge.contract.outcomes import CONTEXT_LIMIT, REASON_LIMIT, shortened, spilled
from ompbridge.discovery.model import Hook
from ompbridge.engine.transcript import Transcript
from ompbridge.harnesses.ports import CallingAgent, EventContext
from ompbridge.local import files, places
from ompbridge.local.errors import cause

KEPT_DAYS = 30


def session_dir(session: str) -> str:
    return os.path.join(places.sessions_dir(), places.file_name(session))


def prune() -> None:
    files.prune(places.sessions_dir(), KEPT_DAYS)
    files.prune(f"{places.state_dir()}/{places.FORK_SERVERS}", KEPT_DAYS)
    files.prune(f"{places.hook_files_dir()}/env", KEPT_DAYS)
    for name in files.names_in(f"{places.hook_files_dir()}/projects"):
        files.prune(f"{places.hook_files_dir()}/projects/{name}", KEPT_DAYS)


class Workspace:
    def __init__(self, session: str, project: str, complain: Callable[[EventContext, str], None]) -> None:
        self.session = session
        self.project = project
        self.complain = complain
        self.folder = session_dir(session)
        name = places.file_name(session)
        self._env = f"{places.hook_files_dir()}/env/{name}"
        # As in Claude Code, a project's transcripts share a folder that is named after its path.
        self._own = f"{places.hook_files_dir()}/projects/{re.sub('[^A-Za-z0-9]', '-', project)[-200:]}/{name}"
        self._transcripts: dict[str, Transcript] = {}

    def transcript(self, agent: CallingAgent | None) -> Transcript:
        path = f"{self._own}/subagents/agent-{places.file_name(agent.id)}.jsonl" if agent else f"{self._own}.jsonl"
        if path not in self._transcripts:
            self._transcripts.setdefault(path, Transcript(path, self.session, self.project, agent is not None))
        return self._transcripts[path]

    def make_current(self, ctx: EventContext) -> None:
        transcript = self.transcript(ctx.agent)
        with transcript.opening:
            if not transcript.complete:
                transcript.backlog = []
                self._adopt(transcript.path)
                history = ctx.history() if ctx.host.resident else None
                self._writing(ctx, lambda: transcript.catch_up(history))

    def _adopt(self, path: str) -> None:
        """Release 0.1.0 kept a transcript in the session's folder, and the conversation may be resumed."""
        earlier = f"{self.folder}/{os.path.basename(path)}"
        if os.path.exists(earlier) and not os.path.exists(path):
            with suppress(OSError):
                files.private_dir(os.path.dirname(path))
                os.replace(earlier, path)

    def append(self, ctx: EventContext, messages: Sequence[Message]) -> None:
        self._writing(ctx, lambda: self.transcript(ctx.agent).append(messages))

    def env_file(self, ctx: EventContext, hook: Hook, number: int) -> str:
        self._writing(ctx, lambda: files.private_dir(self._env))
        return f"{self._env}/{hook.handler.event.lower()}-hook-{number}.sh"

    def set_path(self, ctx: EventContext, line: str) -> None:
        """It reaches commands as the files that hooks write do, and before them."""
        path = f"{self._env}/bin.sh"
        if (files.read_text(path) or "") != line:
            self._writing(ctx, lambda: files.write_atomic(path, os.fsencode(line), sync=False))

    def env_paths(self) -> list[str]:
        """What `shell_prefix` is read from."""
        return [self._env, *(f"{self._env}/{name}" for name in files.names_in(self._env))]

    def shell_prefix(self) -> str:
        if not os.access(self._env, os.F_OK):
            return ""
        written = (f"{self._env}/{name}" for name in files.names_in(self._env))
        return "".join(f". {shlex.quote(path)}\n" for path in written if os.path.getsize(path))

    def spill(self, ctx: EventContext, text: str) -> str:
        return text if len(text) <= CONTEXT_LIMIT else spilled(text, self._saved(ctx, text))

    def shorten(self, ctx: EventContext, reason: str) -> str:
        return reason if len(reason) <= REASON_LIMIT else shortened(reason, self._saved(ctx, reason))

    def _saved(self, ctx: EventContext, text: str) -> str:
        path = f"{self.folder}/output-{os.urandom(4).hex()}.txt"
        self._writing(ctx, lambda: files.write_atomic(path, text.encode(errors="replace"), sync=False))
        return path

    def discard(self) -> None:
        for path in (self.folder, self._env, self._own, f"{self._own}.jsonl"):
            with suppress(OSError):
                files.remove(path)
        with suppress(OSError):
            os.rmdir(os.path.dirname(self._own))

    def _writing(self, ctx: EventContext, write: Callable[[], None]) -> None:
        try:
            write()
        except OSError as error:
            reason = error.strerror or cause(error)
            folder = places.shorten(places.state_dir())
            self.complain(ctx, f"{folder} cannot be written ({reason}), so hooks get no transcript.")

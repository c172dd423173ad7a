"""The files that one conversation keeps for its hooks: transcripts, environment files and oversized output."""

import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress

from ompbridge.contract.messages import Message
from ompbridge.contract.outcomes import CONTEXT_LIMIT, spilled
from ompbridge.discovery.model import Hook
from ompbridge.engine.transcript import Transcript
from ompbridge.harnesses.ports import Agent, Moment
from ompbridge.local import files, places
from ompbridge.local.errors import cause

KEPT_DAYS = 30


def sessions_dir() -> str:
    return os.path.join(places.state_dir(), "sessions")


def session_dir(session: str) -> str:
    return os.path.join(sessions_dir(), places.file_name(session))


class Workspace:
    def __init__(self, session: str, project: str, complain: Callable[[Moment, str], None]) -> None:
        self.session, self.project, self.complain = session, project, complain
        self.folder = session_dir(session)
        self._env = os.path.join(self.folder, "env")
        self._transcripts: dict[str, Transcript] = {}

    def transcript(self, agent: Agent | None) -> Transcript:
        name = f"agent-{places.file_name(agent.id)}" if agent else places.file_name(self.session)
        if name not in self._transcripts:
            fresh = Transcript(f"{self.folder}/{name}.jsonl", self.session, self.project, agent is not None)
            self._transcripts.setdefault(name, fresh)
        return self._transcripts[name]

    def make_current(self, moment: Moment) -> None:
        transcript = self.transcript(moment.agent)
        with transcript.opening:
            if not transcript.complete:
                transcript.backlog = []
                history = moment.history() if moment.host.resident else None
                self._writing(moment, lambda: transcript.catch_up(history))

    def append(self, moment: Moment, messages: Sequence[Message]) -> None:
        self._writing(moment, lambda: self.transcript(moment.agent).append(messages))

    def env_file(self, moment: Moment, hook: Hook, number: int) -> str:
        self._writing(moment, lambda: files.private_dir(self._env))
        return f"{self._env}/{hook.handler.event.lower()}-hook-{number}.sh"

    def shell_prefix(self) -> str:
        if not os.access(self._env, os.F_OK):
            return ""
        written = (f"{self._env}/{name}" for name in files.names_in(self._env))
        return "".join(f". {shlex.quote(path)}\n" for path in written if os.path.getsize(path))

    def spill(self, moment: Moment, text: str) -> str:
        if len(text) <= CONTEXT_LIMIT:
            return text
        path = f"{self.folder}/output-{os.urandom(4).hex()}.txt"
        self._writing(moment, lambda: files.write_atomic(path, text.encode(errors="replace"), sync=False))
        return spilled(text, path)

    def discard(self) -> None:
        with suppress(OSError):
            files.remove(self.folder)

    def _writing(self, moment: Moment, write: Callable[[], None]) -> None:
        try:
            write()
        except OSError as error:
            reason = error.strerror or cause(error)
            self.complain(
                moment, f"{places.shorten(sessions_dir())} cannot be written ({reason}), so hooks get no transcript."
            )

"""Runs the selected handlers of one event, all at once."""

import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS
from ompbridge.contract.handlers import HandlerType
from ompbridge.contract.results import Exit, HookResult, read_agent_verdict, read_judgement, read_result
from ompbridge.discovery.model import Hook
from ompbridge.engine import commands, pool, processes
from ompbridge.harnesses.ports import EventContext
from ompbridge.local import errorlog, files
from ompbridge.local.errors import UserError, cause
from ompbridge.trust.setup import EffectiveConfig

_SESSION_END_CAP = 60
_BACKGROUND_SECONDS = 600
# With this first line, a hook puts itself in the background.
_ASYNC_LINE = re.compile(r'\A\s*\{\s*"async"\s*:\s*true[^\n]*\n?')


class Run(NamedTuple):
    hook: Hook
    exit: Exit
    result: HookResult
    ms: float


class _Awaited:
    """A hook that the event waits for, until it ends or puts itself in the background."""

    def __init__(self, hook: Hook, may_leave: bool) -> None:
        self.hook = hook
        self.may_leave = may_leave
        self.in_background = False
        self.run: Run | None = None
        self.settled = threading.Event()

    def on_first_line(self, line: bytes) -> None:
        if self.may_leave and _ASYNC_LINE.match(line.decode(errors="replace")):
            self.in_background = True
            self.settled.set()


class HandlerBatch:
    """What the handlers of one event share."""

    def __init__(
        self,
        setup: EffectiveConfig,
        ctx: EventContext,
        payload: Json,
        env_file: Callable[[Hook], str],
        conversation: Callable[[], str],  # as text, for a prompt handler on Stop
        on_background: Callable[[Run], None],
    ) -> None:
        self.setup = setup
        self.ctx = ctx
        self.env_file = env_file
        self.conversation = conversation
        self.on_background = on_background
        self.payload = payload
        self.stdin = files.encode(payload)
        self.env = commands.shared_env(setup, payload["session_id"], ctx.screen is not None, ctx.host.pid)
        self.cwd: str = payload["cwd"]

    def run(self, hooks: Sequence[Hook]) -> list[Run]:
        """The runs that count for the event, in configured order."""
        host = self.ctx.host
        waiting = []
        for hook in hooks:
            # Without a user who could be woken, Claude Code waits for an asyncRewake hook.
            if hook.handler.background or (hook.handler.rewake and self.ctx.dialogs):
                host.detach(partial(self._unattended, hook), outlasts=_outlasts(hook))
            else:
                waiting.append(_Awaited(hook, may_leave=host.resident))
                pool.submit(partial(self._attend, waiting[-1]))
        for awaited in waiting:
            awaited.settled.wait()
        return [awaited.run for awaited in waiting if awaited.run]

    def _attend(self, awaited: _Awaited) -> None:
        try:
            run = self._one(awaited.hook, self.ctx.host.cancelled, awaited.on_first_line)
            if awaited.in_background:
                self.on_background(run)
            else:
                awaited.run = run
        finally:
            awaited.settled.set()

    def _unattended(self, hook: Hook, ending: threading.Event) -> None:
        self.on_background(self._one(hook, ending, lambda line: None))

    def _one(self, hook: Hook, cancelled: threading.Event, on_first_line: Callable[[bytes], None]) -> Run:
        handler = hook.handler
        started = time.monotonic()
        try:
            exit = self._execute(hook, cancelled, on_first_line)
        except (UserError, OSError) as error:
            exit = Exit(None, failure=cause(error))
        except Exception as error:  # whatever it was, the user must learn that this hook did not run
            exit = Exit(None, failure=errorlog.record(error, f"a {handler.event} hook"))
        if handler.type is HandlerType.AGENT:
            result = read_agent_verdict(handler, exit)
        elif handler.type is HandlerType.PROMPT and exit.code == 0:
            result = read_judgement(handler, exit.stdout)
        else:
            result = read_result(handler, exit._replace(stdout=_ASYNC_LINE.sub("", exit.stdout)))
        return Run(hook, exit, result, round((time.monotonic() - started) * 1000, 1))

    def _execute(self, hook: Hook, cancelled: threading.Event, on_first_line: Callable[[bytes], None]) -> Exit:
        if hook.handler.type is HandlerType.COMMAND:
            return self._command(hook, cancelled, on_first_line)
        if hook.handler.type is HandlerType.HTTP:
            from ompbridge.engine.http import post

            return post(hook.handler, self.stdin, self.setup.found, cancelled)
        from ompbridge.engine import model_handlers

        return model_handlers.run(hook.handler, self.payload, self.ctx.host, self.conversation)

    def _command(self, hook: Hook, cancelled: threading.Event, on_first_line: Callable[[bytes], None]) -> Exit:
        env = self.env | commands.plugin_env(hook)
        if EVENTS[hook.handler.event].env_file:
            env["CLAUDE_ENV_FILE"] = self.env_file(hook)
        argv = commands.argv(hook, self.setup.config.shell, env)
        folder = self.setup.project.path
        if self.cwd != folder:
            from ompbridge.trust.start_folder import start_of

            folder, pointers = start_of(self.setup.project, hook, env, self.cwd)
            env |= {"PWD": folder, **pointers}
        if not os.path.isdir(folder):
            folder = "/"
        seconds = self._seconds(hook)
        return processes.run(argv, self.stdin, folder, env, seconds, cancelled, on_first_line, _outlasts(hook))

    def _seconds(self, hook: Hook) -> float:
        handler = hook.handler
        if handler.event != "SessionEnd":
            return handler.seconds
        if _outlasts(hook):
            return handler.timeout or _BACKGROUND_SECONDS
        if handler.timeout:
            return min(handler.timeout, _SESSION_END_CAP)
        override = self.env.get("CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS", "")
        return int(override) / 1000 if override.isdecimal() else handler.seconds


def _outlasts(hook: Hook) -> bool:
    """Whether it goes on after the harness has gone."""
    return hook.handler.background and hook.handler.event == "SessionEnd"

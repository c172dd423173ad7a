"""Runs the selected handlers of one event, all at once."""

import json
import os
import re
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS, Block
from ompbridge.contract.results import Exit, Result, read_judgement, read_result
from ompbridge.discovery.model import Hook
from ompbridge.engine import pool, processes
from ompbridge.harnesses.ports import Moment
from ompbridge.local import files
from ompbridge.local.errors import Refusal, cause
from ompbridge.trust.roster import Roster

_NOT_INHERITED = ("OTEL_", "CLAUDE_PLUGIN_", "CLAUDE_ENV_FILE")
_JUDGE = (
    "You evaluate a hook in a coding agent. Answer with one JSON object and nothing else: "
    '{"ok": true} if the condition is met, otherwise {"ok": false, "reason": "why not"}. '
    'Add "impossible": true if it can never be met.'
)
_SESSION_END_CAP = 60


class Run(NamedTuple):
    hook: Hook
    exit: Exit
    result: Result
    ms: float


@dataclass
class Batch:
    """What the handlers of one event share."""

    roster: Roster
    moment: Moment
    payload: Json
    env_file: Callable[[Hook], str]
    conversation: Callable[[], str]  # as text, for a prompt handler on Stop
    on_background: Callable[[Run], None]
    stdin: bytes = field(init=False)
    env: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        self.stdin = files.encode(self.payload)
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        self.env |= {"CLAUDECODE": "1", "CLAUDE_CODE_ENTRYPOINT": "cli" if self.moment.screen else "sdk-cli"}
        self.env |= {"CLAUDE_PID": str(os.getppid()), "OMPBRIDGE_HARNESS": self.roster.harness.name}
        self.env |= self.roster.found.env
        self.env |= {"CLAUDE_PROJECT_DIR": self.roster.project.path, "PWD": self.roster.project.path}
        self.env["CLAUDE_CODE_SESSION_ID"] = self.payload["session_id"]

    def run(self, hooks: Sequence[Hook]) -> list[Run]:
        """The runs that count for the event, in configured order."""
        host, runs = self.moment.host, list[Run | None]([None] * len(hooks))
        settled = [threading.Event() for _ in hooks]

        def attend(index: int) -> None:
            backgrounded = False

            def first_line(line: bytes) -> None:
                nonlocal backgrounded
                if backgrounded := bool(re.match(rb'\s*\{\s*"async"\s*:\s*true', line)) and host.resident:
                    settled[index].set()

            try:
                run = self.one(hooks[index], host.cancelled, first_line)
                if backgrounded:
                    self.on_background(run)
                else:
                    runs[index] = run
            finally:
                settled[index].set()

        for index, hook in enumerate(hooks):
            # Without a user who could be woken, Claude Code waits for an asyncRewake hook.
            if hook.handler.background or (hook.handler.rewake and self.moment.dialogs):
                host.detach(partial(self._unattended, hook))
                settled[index].set()
            else:
                pool.submit(partial(attend, index))
        for each in settled:
            each.wait()
        return [run for run in runs if run]

    def _unattended(self, hook: Hook, ending: threading.Event) -> None:
        self.on_background(self.one(hook, ending))

    def one(
        self, hook: Hook, cancelled: threading.Event, first_line: Callable[[bytes], None] = lambda line: None
    ) -> Run:
        handler, started = hook.handler, time.monotonic()
        try:
            if handler.type == "command":
                folder = self.roster.project.path if os.path.isdir(self.roster.project.path) else "/"
                argv, env = self._command(hook)
                exit = processes.run(argv, self.stdin, folder, env, self._seconds(hook), cancelled, first_line)
            elif handler.type == "http":
                from ompbridge.engine.http import post

                exit = post(handler, self.stdin, self.roster.found, cancelled)
            else:
                exit = self._judge(hook)
        except Exception as error:  # whatever it was, the user must learn that this hook did not run
            exit = Exit(None, failure=cause(error))
        if handler.type == "prompt" and exit.code == 0:
            result = read_judgement(handler, exit.stdout)
        else:
            stdout = re.sub(r'\A\s*\{\s*"async"\s*:\s*true[^\n]*\n?', "", exit.stdout)
            result = read_result(handler, Exit(exit.code, stdout, exit.stderr, exit.failure, exit.timed_out))
        return Run(hook, exit, result, round((time.monotonic() - started) * 1000, 1))

    def _seconds(self, hook: Hook) -> float:
        if hook.handler.event != "SessionEnd":
            return hook.handler.seconds
        override = self.env.get("CLAUDE_CODE_SESSIONEND_HOOKS_TIMEOUT_MS", "")
        default = int(override) / 1000 if override.isdecimal() else hook.handler.seconds
        return min(hook.handler.timeout, _SESSION_END_CAP) if hook.handler.timeout else default

    def _command(self, hook: Hook) -> tuple[list[str], dict[str, str]]:
        handler, plugin, env = hook.handler, hook.plugin, dict(self.env)
        options = {k: v if isinstance(v, str) else json.dumps(v) for k, v in plugin.options.items()} if plugin else {}
        env |= {f"CLAUDE_PLUGIN_OPTION_{re.sub('[^A-Za-z0-9_]', '_', k).upper()}": v for k, v in options.items()}
        if hook.root:
            env["CLAUDE_PLUGIN_ROOT"] = hook.root
        elif "${CLAUDE_PLUGIN_ROOT}" in handler.text:
            raise Refusal("it uses ${CLAUDE_PLUGIN_ROOT}, which only a plugin's hooks have")
        if plugin:
            env["CLAUDE_PLUGIN_DATA"] = plugin.data
            with suppress(OSError):  # a guard that keeps no data must still run
                os.makedirs(plugin.data, exist_ok=True)
        if EVENTS[handler.event].env_file:
            env["CLAUDE_ENV_FILE"] = self.env_file(hook)
        if handler.args is None:
            if "${user_config." in handler.target:
                raise Refusal('${user_config.*} needs "args"; in a shell command, read CLAUDE_PLUGIN_OPTION_<KEY>')
            shell = ("pwsh", "-NoProfile", "-Command") if handler.powershell else self.roster.config.shell
            return [*shell, handler.target], env

        def fill(found: re.Match[str]) -> str:
            if found[2] and found[2] not in options:
                raise Refusal(f'the plugin option "{found[2]}" is not set')
            return options[found[2]] if found[2] else env.get(found[1], found[0])

        placeholder = r"\$\{(?:(CLAUDE_(?:PROJECT_DIR|PLUGIN_ROOT|PLUGIN_DATA))|user_config\.([^}]+))\}"
        return [re.sub(placeholder, fill, word) for word in (handler.target, *handler.args)], env

    def _judge(self, hook: Hook) -> Exit:
        handler, arguments = hook.handler, self.stdin.decode().strip()
        prompt = handler.target
        prompt = (
            prompt.replace("$ARGUMENTS", arguments) if "$ARGUMENTS" in prompt else f"{prompt}\n\nARGUMENTS: {arguments}"
        )
        if EVENTS[handler.event].block is Block.CONTINUE:
            prompt = f"The conversation so far:\n{self.conversation()}\n\n{prompt}"
        asked = {"system": _JUDGE, "prompt": prompt, "model": handler.model, "seconds": handler.seconds}
        answer = self.moment.host.ask("complete", **asked) or {"error": "no model is available here"}
        if "text" in answer:
            return Exit(0, answer["text"])
        return Exit(None, failure=str(answer.get("error")), timed_out=bool(answer.get("timedOut")))

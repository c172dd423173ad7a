"""One event in one process, for harnesses that keep no worker. They run the tool after a crash or a timeout,
so on a gating event any failure here becomes their own form of a denial."""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from hashlib import sha256
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.events import GATING
from ompbridge.engine.conversation import HookConversation
from ompbridge.harnesses.oneshot import OneShot
from ompbridge.harnesses.ports import Agent, Moment
from ompbridge.journal.writer import Journal
from ompbridge.local import files
from ompbridge.local.errors import cause
from ompbridge.local.installers import installer
from ompbridge.local.text import inert
from ompbridge.runtime import ancestry

DEADLINE_SECONDS = 880  # the installed entries allow 900
_BLOCKED = "ompbridge could not run the user's hooks, so this is blocked. Ask the user how to go on."
_HEADLESS_FLAGS = ("-p", "--prompt", "--acp", "--experimental-acp")


class Process:
    """The `Host`: notices travel in the reply, and background work starts once it is sent."""

    resident = False

    def __init__(self) -> None:
        self.cancelled = threading.Event()
        self.notices: list[str] = []
        self.later: list[Callable[[threading.Event], object]] = []

    def tell(self, method: str, **params: Any) -> None:
        if method == "notice":
            self.notices.append(params["text"])

    def ask(self, method: str, **params: Any) -> None:
        return None

    def detach(self, work: Callable[[threading.Event], object]) -> None:
        self.later.append(work)


def adapter_of(harness: str) -> type[OneShot]:
    if harness == "codex":
        from ompbridge.harnesses.codex import Codex

        return Codex
    from ompbridge.harnesses.gemini import Gemini

    return Gemini


def hook(harness: str, event: str, scope: str, folder: str) -> int:
    host, adapter = Process(), adapter_of(harness)
    journal = Journal(lambda text: host.notices.append(f"ompbridge: {text}"))
    replies: list[Json] = []

    def answer() -> None:
        try:
            replies.append(_handle(adapter, host, journal, harness, event, scope, folder))
        except Exception as error:
            host.notices.append(
                f"ompbridge: hooks could not be consulted ({inert(cause(error))}). Run: ompbridge doctor"
            )

    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: host.cancelled.set())
    work = threading.Thread(target=answer, daemon=True)
    work.start()
    work.join(DEADLINE_SECONDS)
    if work.is_alive():
        host.notices.append(f"ompbridge: hooks had not answered after {DEADLINE_SECONDS} s, and were ended.")
        host.cancelled.set()
        work.join(5)
    gating = installer(harness).entries.get(event) in GATING
    reply = replies[0] if replies else adapter.refusal(event, _BLOCKED) if gating else {}
    journal.flush()
    if harness == "codex" and host.notices:
        ancestry.tell_headless_codex("\n".join(host.notices))
    if said := "\n".join(filter(None, (*host.notices, reply.get("systemMessage")))):
        reply["systemMessage"] = said
    sys.stdout.buffer.write(json.dumps(reply).encode())
    sys.stdout.flush()
    if host.later:
        _in_background(host, journal)
    return 0


def _handle(
    adapter: type[OneShot], host: Process, journal: Journal, harness: str, event: str, scope: str, folder: str
) -> Json:
    payload = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
    launch = None
    if harness == "gemini":
        ancestry.forget_dotenv(folder, launch := ancestry.launch_of(harness))
    conversation = HookConversation(harness, payload["session_id"], folder, journal, resident=False)
    if _other_scope_has_it(conversation, payload, harness, scope, folder):
        return {}
    kind = payload.get("agent_type") or ""
    moment = Moment(
        host,
        os.path.realpath(payload.get("cwd") or folder),
        Agent(payload["agent_id"], adapter.dialect.agent_types.get(kind, kind), kind)
        if payload.get("agent_id")
        else None,
        payload.get("model") or "",
        permission_mode=payload.get("permission_mode") or "default",
        asks_itself=bool(
            launch and launch.terminal and not any(a.partition("=")[0] in _HEADLESS_FLAGS for a in launch.arguments)
        ),
    )
    conversation.selector(moment)
    reply: Json = getattr(adapter(conversation, moment, payload), f"on_{event}")()
    return reply


def _other_scope_has_it(conversation: HookConversation, payload: Json, harness: str, scope: str, folder: str) -> bool:
    """With both scopes installed, the first to arrive serves: either could be unapproved in the harness."""
    other = "project" if scope == "user" else "user"
    if f'{other} \\"$d\\"' not in (files.read_text(installer(harness).target(other, folder)) or ""):
        return False
    key = sha256(json.dumps({**payload, "timestamp": None}, sort_keys=True).encode()).hexdigest()[:16]

    def claim(served: list[list[str]] | None) -> list[list[str]]:
        served = list(served or ())
        if [key, other] not in served:
            return [*served[-100:], [key, scope]]
        served.remove([key, other])
        return served

    return [key, other] in (conversation.memory.update("served", claim) or ())


def _in_background(host: Process, journal: Journal) -> None:
    if os.fork():
        return
    os.setsid()
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):  # the harness waits until these close
        os.dup2(null, descriptor)
    threads = [threading.Thread(target=work, args=(host.cancelled,)) for work in host.later]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    journal.flush()
    os._exit(0)

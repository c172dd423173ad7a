"""One event in one process, for harnesses that keep no worker. They run the tool after a crash or a timeout,
so on a gating event any failure here becomes their own form of a denial."""

import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import NamedTuple

from ompbridge.contract.events import GATING, GUARD
from ompbridge.contract.scopes import Scope
from ompbridge.engine.memory import Key, SessionMemory
from ompbridge.engine.selection import SelectorSource, selector_for
from ompbridge.engine.session import Session
from ompbridge.harnesses import dotenv, entry_text, own_stderr, registry
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.payload import Payload
from ompbridge.harnesses.ports import EventContext, Host, NoticeLevel
from ompbridge.journal.writer import Journal
from ompbridge.local import errorlog, files, places
from ompbridge.local.harness_specs import EventSpec
from ompbridge.local.stamps import digest
from ompbridge.local.text import inert, join_lines
from ompbridge.runtime import prefilter_file
from ompbridge.runtime.command_calls import CommandCall
from ompbridge.runtime.command_transport import CommandTransport
from ompbridge.runtime.replies import HookReply

DEADLINE_SECONDS = 880  # the installed entries allow 900
_BLOCKED = "ompbridge could not run the user's hooks, so this is blocked. Ask the user how to go on."
_MAX_SERVED = 100
_WAITING_NOTICES = "waiting_notices"  # a key of the conversation's memory


class ProcessHost(Host):
    """Notices travel in the reply, and background work starts once that is sent."""

    def __init__(self) -> None:
        super().__init__()
        self.notices: list[str] = []
        self.later: list[Callable[[threading.Event], object]] = []

    def notice(self, text: str, level: NoticeLevel) -> None:
        self.notices.append(text)

    def detach(self, work: Callable[[threading.Event], object], outlasts: bool = False) -> None:
        self.later.append(work)


class Printed(NamedTuple):
    stdout: bytes
    stderr: bytes = b""
    code: int = 0


def hook(harness: str, event: str, scope: str, folder: str, data: bytes | None = None) -> int:
    """`data` is the payload, where that has been read from stdin already."""
    invocation = HookInvocation(registry.get(harness), event, Scope(scope), folder, data)
    printed = invocation.answer()
    for stream, text in ((sys.stdout, printed.stdout), (sys.stderr, printed.stderr)):
        stream.buffer.write(text)
        stream.flush()
    if invocation.host.later and os.fork() == 0:
        os.setsid()
        null = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):  # the harness waits until these close
            os.dup2(null, descriptor)
        invocation.finish()
        os._exit(0)
    return printed.code


def deadline_of(harness: Harness) -> int:
    assert harness.spec.hooks_file, f"{harness.name} keeps a worker"
    return min(DEADLINE_SECONDS, harness.spec.hooks_file.deadline)


def _take_from_entry() -> int | None:
    """Gives hooks back the variables that the entry has emptied. Returns the harness's process id, if it gave one."""
    parent = os.environ.pop(places.PARENT_VARIABLE, "")
    if not parent.isdecimal():
        return None
    for name, kept_as in entry_text.SET_ASIDE.items():
        os.environ.pop(name, None)
        value = os.environ.pop(kept_as, "")
        if value:
            os.environ[name] = value
    return int(parent)


class HookInvocation:
    def __init__(
        self,
        harness: Harness,
        event: str,
        scope: Scope,
        folder: str,
        data: bytes | None,
        selectors: SelectorSource = selector_for,
    ) -> None:
        self.data = data
        self.harness = harness
        self.selectors = selectors
        self.spec = harness.spec
        self.deadline = deadline_of(harness)
        assert self.spec.hooks_file
        self.file = self.spec.hooks_file
        self.oddities = self.harness.oddities()
        self.event = event
        self.forms = self.spec.own_events.get(event, EventSpec(""))
        self.claude_event = self.forms.claude
        self.label = os.environ.pop(places.LABEL_VARIABLE, "") or str(scope)
        if self.file.fires_twice:  # its two forms spell an event differently
            self.label += f" {event}"
        self.folder = folder
        self.cause = ""  # of a failure
        self.host = ProcessHost()
        self.reply: HookReply | None = None
        self.memory: SessionMemory | None = None
        self.served: CommandCall | None = None
        harness_pid = _take_from_entry()
        self.may_block_by_exit = harness_pid is not None  # a 0.1.0 entry would take that for a failure
        self.host.pid = harness_pid or self.host.pid
        if self.file.loads_dotenv:
            dotenv.restore_environment(self.spec, folder)
        self.journal = Journal(lambda text: self.host.notices.append(f"ompbridge: {text}"))

    def answer(self, leaves_prefilter: bool = True) -> Printed:
        errorlog.catch_uncaught_in_threads(f"{self.harness.name} {self.event}", self.host.notices.append)
        self._answer_in_time()
        if leaves_prefilter:
            self.leave_prefilter()
        self.journal.flush()
        return self._printed()

    def _answer_in_time(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: self.host.cancelled.set())
        work = threading.Thread(target=self._answer, daemon=True)
        work.start()
        work.join(self.deadline)
        if work.is_alive():
            self.host.notices.append(f"ompbridge: hooks had not answered after {self.deadline} s, and were ended.")
            self.host.cancelled.set()
            work.join(5)

    def _answer(self) -> None:
        try:
            data = sys.stdin.buffer.read() if self.data is None else self.data
            raw = self.oddities.plain(json.loads(data.decode(errors="replace").removeprefix("\ufeff")))
            if raw is None:
                self.reply = HookReply(self.event, self.forms)
            else:
                self.reply = self._handle(Payload.checked(raw, self.claude_event, self.spec))
        except Exception as error:
            self.cause = inert(errorlog.record(error, f"{self.harness.name} {self.event}"))
            self.host.notices.append(f"ompbridge: hooks could not be consulted ({self.cause}). Run: ompbridge doctor")

    def _handle(self, payload: Payload) -> HookReply:
        self.folder = payload.project or self.folder
        session = Session(
            self.harness, payload.session_id, self.folder, self.journal, resident=False, selectors=self.selectors
        )
        notice = self._move_to_own_terminal(payload, session.memory)
        self._catch_up(session)
        reply = HookReply(self.event, self.forms)
        if self._another_entry_has_it(session.memory, payload, self.label):
            return reply
        understood = self.oddities.in_context(payload, session.memory)
        if understood is None:
            return reply
        transport = CommandTransport(session, self._context(session, understood), understood, reply)
        self.memory = session.memory
        if notice and session.dispatcher.has_hooks(transport.ctx):
            session.tell(transport.ctx, notice, ever=True)
        transport.serve()
        self.served = transport.call
        return reply

    def _move_to_own_terminal(self, payload: Payload, memory: SessionMemory) -> str:
        """Returns a notice. The conversation's files stay where the prefilter looks for them."""
        terminal, notice = self.oddities.own_terminal(payload, memory)
        environment = terminal.environment() if terminal else None
        if terminal and environment:
            for name in {*os.environ, *environment} - {"", "XDG_STATE_HOME"}:
                os.environ.pop(name, None)
                os.environ.update({name: environment[name]} if name in environment else {})
            self.host.pid = terminal.pid
        return notice

    def _context(self, session: Session, payload: Payload) -> EventContext:
        before_tool = self.forms if self.claude_event == GUARD else self.spec.own_event(GUARD)
        ctx = EventContext(
            self.host,
            os.path.realpath(payload.cwd or self.folder),
            agent=self.harness.tool_map().agent(payload.agent_id, payload.agent_type) if payload.agent_id else None,
            model=payload.model,
            permission_mode=payload.permission_mode,
            asks_itself=bool(before_tool and before_tool.ask) and self.oddities.can_ask(),
        )
        session.dispatcher.selector(ctx)
        return session.named_agent(ctx)

    def _catch_up(self, session: Session) -> None:
        """Records the results that the prefilter has answered, before any hook can read the transcript."""
        for row in prefilter_file.take_unrecorded(session.memory.folder):
            try:
                payload = Payload.of(self.oddities.plain(row["payload"]) or row["payload"], self.spec)
                if not self._another_entry_has_it(session.memory, payload, row["scope"]):
                    CommandCall(session, self._context(session, payload), payload).record_late(row["time"])
            except Exception as error:  # that is no reason to block the present call
                cause = inert(errorlog.record(error, f"an earlier result of {self.harness.name}"))
                self.host.notices.append(f"ompbridge: a message could not be recorded ({cause}).")

    def leave_prefilter(self) -> None:
        """Without one, events only take longer. An earlier one that stays is void once anything has changed."""
        call = self.served
        if call is None:
            return
        try:
            if self.claude_event == "SessionEnd":
                prefilter_file.remove(call.session.memory.folder)
            elif not call.ctx.agent:
                prefilter_file.write(call, self.folder)
        except OSError:
            pass
        except Exception as error:
            errorlog.record(error, f"the prefilter of {self.harness.name}")

    def _another_entry_has_it(self, memory: SessionMemory, payload: Payload, label: str) -> bool:
        """Of entries in several files, the first to arrive serves: the harness could be skipping any of them."""
        if not self.file.fires_twice and self._files_with_entries() < 2:
            return False
        key = digest({**payload.raw, "timestamp": None, "hook_event_name": self.claude_event})[:16]

        def awaiting(served: list[list[str]]) -> list[str] | None:
            """A row has an event's key, and the label of each entry that has come with it."""
            return next((row for row in served if row[0] == key and label not in row), None)

        def arrive(served: list[list[str]] | None) -> list[list[str]]:
            served = [list(row) for row in served or ()]
            row = awaiting(served)
            if row is None:
                return [*served[-_MAX_SERVED:], [key, label]]
            row.append(label)
            return served

        return awaiting(memory.update(Key.SERVED, arrive) or []) is not None

    def _files_with_entries(self) -> int:
        found = {(self.harness.target(scope, self.folder), scope) for scope in (Scope.USER, Scope.PROJECT)}
        if self.spec.user.hooks_file:
            found.add((self.spec.own_hooks_file(Scope.USER, ""), Scope.USER))
        return sum(entry_text.mentions_scope(files.read_text(path) or "", scope) for path, scope in found)

    def _printed(self) -> Printed:
        reply = self.reply
        if reply is None:
            reply = HookReply(self.event, self.forms)
            if self.claude_event in GATING:
                reply.deny(join_lines(_BLOCKED, self.cause if self.file.hides_notices else ""))
        notices = self._due_notices()
        self.oddities.show_notices(notices, self.event, self.memory)
        has_notice = bool(notices) and reply.add(self.spec.notice, text=join_lines(*notices))
        if notices and not has_notice and self.event in self.file.notice_events:  # its UI shows what is context
            has_notice = not own_stderr.is_headless(self.spec) and reply.add_context(join_lines(*notices))
        if notices and self.file.hides_notices and (not has_notice or own_stderr.is_headless(self.spec)):
            own_stderr.show(self.spec, notices)
        if self._blocks_by_exit(reply, has_notice):
            return Printed(reply.printed(), (reply.for_stderr or "").encode(errors="replace"), entry_text.BLOCK_CODE)
        unshown = "" if has_notice else "".join(f"{notice}\n" for notice in notices)
        return Printed(reply.printed(), unshown.encode(errors="backslashreplace"))

    def _due_notices(self) -> list[str]:
        notices, memory = self.host.notices, self.memory
        if not (self.file.notice_events and memory and memory.is_lasting):
            return notices
        if self.event in (*self.file.notice_events, "SessionEnd"):
            return [*(memory.swap(_WAITING_NOTICES, None) or ()), *notices]
        if not notices or own_stderr.is_headless(self.spec):
            return notices
        memory.update(_WAITING_NOTICES, lambda earlier: [*(earlier or ()), *notices][-_MAX_SERVED:])
        return []

    def _blocks_by_exit(self, reply: HookReply, has_notice: bool) -> bool:
        """Exit 2 holds whatever else is on stdout. It carries no notice, so it is left out if a reply can do that."""
        if reply.for_stderr is None or not self.may_block_by_exit:
            return False
        return reply.needs_exit or not has_notice or bool(self.oddities.lost_replies(self.memory))

    def finish(self) -> None:
        """Runs the background hooks, once the harness has its reply."""
        threads = [threading.Thread(target=work, args=(self.host.cancelled,)) for work in self.host.later]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.journal.flush()

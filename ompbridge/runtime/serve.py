"""The resident worker: JSON lines on stdio, described in docs/architecture.md."""

import itertools
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from ompbridge.contract import Json
from ompbridge.engine import pool, processes
from ompbridge.engine.memory import Key
from ompbridge.engine.session import Session
from ompbridge.harnesses import registry
from ompbridge.harnesses.ports import Completion, NoticeLevel
from ompbridge.journal.writer import Journal
from ompbridge.local import errorlog, files
from ompbridge.runtime import protocol
from ompbridge.runtime.prefilter_feed import PrefilterFeed
from ompbridge.runtime.protocol import Ask, Method, Tell
from ompbridge.runtime.worker_transport import ExtensionHost, WorkerTransport

MAX_CONVERSATIONS = 32


class RequestHost(ExtensionHost):
    """The extension's side of one request."""

    def __init__(self, worker: "Worker", number: int | None, request: protocol.Request) -> None:
        super().__init__()
        self.worker = worker
        self.number = number
        self.request = request

    def notice(self, text: str, level: NoticeLevel) -> None:
        self._tell(Tell.NOTICE, text=text, level=level)

    def status(self, text: str | None) -> None:
        self._tell(Tell.STATUS, text=text)

    def wake(self, text: str) -> None:
        self._tell(Tell.WAKE, text=text)

    def owe_context(self) -> None:
        self.worker.prefilter.withdraw()

    def renew_prefilter(self, make: Callable[[], protocol.Prefilter | None]) -> None:
        self.worker.prefilter.renew(make)

    def confirm(self, title: str, message: str) -> bool:
        return self.ask(Ask.CONFIRM, title=title, message=message) is True

    def select(self, title: str, options: Sequence[str], initial: int) -> str | None:
        answer = self.ask(Ask.SELECT, title=title, options=options, initial=initial)
        return answer if answer in options else None

    def complete(self, system: str, prompt: str, model: str, seconds: float) -> Completion:
        return self._completion(Ask.COMPLETE, system=system, prompt=prompt, model=model, seconds=seconds)

    def run_agent(self, system: str, prompt: str, model: str, seconds: float) -> Completion:
        return self._completion(Ask.AGENT, system=system, prompt=prompt, model=model, seconds=seconds)

    def call_tool(self, server: str, tool: str, given: Json, seconds: float) -> Completion:
        return self._completion(Ask.CALL_TOOL, server=server, tool=tool, input=given, seconds=seconds)

    def _completion(self, question: Ask, **params: Any) -> Completion:
        answer = self.ask(question, **params)
        if not answer:
            return Completion()
        return Completion(answer.get("text"), str(answer.get("error")), bool(answer.get("timedOut")))

    def detach(self, work: Callable[[threading.Event], object], outlasts: bool = False) -> None:
        ending = threading.Event() if outlasts else self.worker.ending
        thread = threading.Thread(target=work, args=(ending,))
        thread.start()
        if outlasts:
            self.worker.outlasting.append(thread)

    def _tell(self, what: Tell, **params: Any) -> None:
        self.worker.send({"tell": what, "session": self.request.session.id, **params})

    def ask(self, question: Ask, **params: Any) -> Any:
        worker = self.worker
        number = next(worker.question_numbers)
        answers = worker.questions[number] = SimpleQueue()
        session = self.request.session.id
        worker.send({"ask": question, "question": number, "request": self.number, "session": session, **params})
        try:
            while not (self.cancelled.is_set() or worker.ending.is_set()):
                with suppress(Empty):
                    return answers.get(timeout=0.05)
            return None
        finally:
            del worker.questions[number]


class Worker:
    def __init__(self, harness: str) -> None:
        self.harness = registry.get(harness)
        self.adapter = WorkerTransport(self.harness, self.conversation)
        self.journal = Journal(lambda text: self.notice(f"ompbridge: {text}"))
        self.prefilter = PrefilterFeed(self.send)
        self.conversations: dict[tuple[str, str], Session] = {}
        self.requests: dict[int, RequestHost] = {}
        self.questions: dict[int, SimpleQueue[Any]] = {}
        self.question_numbers = itertools.count()
        self.ending = threading.Event()
        self.outlasting: list[threading.Thread] = []
        self._output = threading.Lock()
        self._opening = threading.Lock()

    def conversation(self, session: str, folder: str) -> Session:
        with self._opening:
            found = self.conversations.pop((session, folder), None) or self._new_conversation(session, folder)
            self.conversations[session, folder] = found  # the last is the latest used
            if len(self.conversations) > MAX_CONVERSATIONS:
                del self.conversations[next(iter(self.conversations))]
            return found

    def _new_conversation(self, session: str, folder: str) -> Session:
        fresh = Session(self.harness, session, folder, self.journal, resident=True)
        for (other_session, _), other in self.conversations.items():
            if other_session == session:  # it has moved here from that folder
                fresh.memory.swap(Key.CWD, other.project.path)
        return fresh

    def send(self, message: Json) -> None:
        data = memoryview(files.encode(message))
        with self._output, suppress(OSError):  # the harness may be gone while SessionEnd hooks finish
            while data:
                data = data[os.write(1, data) :]

    def notice(self, text: str) -> None:
        """For whichever session was last active."""
        self.send({"tell": Tell.NOTICE, "text": text})

    def serve(self) -> None:
        self.send({"beat": []})
        try:
            for line in sys.stdin.buffer:
                self.receive(line)
        finally:
            self.finish()

    def receive(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            # The extension writes the id first, so even this can be answered, and its call blocked.
            number = line.removeprefix(b'{"id":')[:24].partition(b",")[0]
            if number.isdigit():
                self.send({"id": int(number), "error": "the call is nested too deeply to be shown to hooks"})
            return
        if "ping" in message:
            self.send({"beat": list(processes.groups)})
        elif "answer" in message:
            with suppress(KeyError):  # nothing waits for it any more
                self.questions[message["answer"]].put(message.get("value"))
        elif "cancel" in message:
            with suppress(KeyError):
                self.requests[message["cancel"]].cancelled.set()
        else:
            self.accept(message)

    def accept(self, message: Json) -> None:
        number = message.get("id")
        try:
            host = RequestHost(self, number, protocol.read_request(message))
        except Exception as error:
            self.fail(number, errorlog.record(error, f"a request of {self.harness.name}"))
            return
        if number is None:  # an observation; handling it here keeps the order
            self.handle(host)
        else:
            self.requests[number] = host
            pool.submit(partial(self.handle, host))

    def handle(self, host: RequestHost) -> None:
        try:
            reply = self.adapter.handle(host.request, host)
            if host.number is not None:
                self.send({"id": host.number, "reply": reply.as_json()})
        except Exception as error:
            if host.number is not None:
                self.prefilter.withdraw()
            self.fail(host.number, errorlog.record(error, f"{self.harness.name} {host.request.method}"))
        finally:
            if host.number is not None:
                del self.requests[host.number]

    def fail(self, number: int | None, cause: str) -> None:
        """On an error, the extension blocks a gated call and tells the user."""
        if number is None:
            self.notice(f"ompbridge: a message could not be recorded ({cause}).")
        else:
            self.send({"id": number, "error": cause})

    def finish(self) -> None:
        """Ends every hook but those of SessionEnd, which keep their own timeout."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for host in list(self.requests.values()):
            if host.request.method is not Method.END:
                host.cancelled.set()
        self.ending.set()
        while self.requests:
            time.sleep(0.005)
        for group in list(processes.groups):  # hooks in the background
            with suppress(OSError):
                os.killpg(group, signal.SIGTERM)
        self.journal.flush()
        for thread in self.outlasting:
            thread.join()
        self.journal.flush()


def serve(harness: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    worker = Worker(harness)
    errorlog.catch_uncaught_in_threads(f"the worker of {harness}", worker.notice)
    worker.serve()
    return 0

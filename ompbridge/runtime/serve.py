"""The resident worker: JSON lines on stdio, described in docs/architecture.md."""

import itertools
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from ompbridge.contract import Json
from ompbridge.engine import pool, processes
from ompbridge.engine.conversation import HookConversation
from ompbridge.harnesses.resident import Resident
from ompbridge.journal.writer import Journal
from ompbridge.local import files
from ompbridge.local.errors import cause

MAX_CONVERSATIONS = 32


class Request:
    """The `Host` of one request."""

    resident = True

    def __init__(self, worker: "Worker", message: Json) -> None:
        self.worker, self.id, self.method = worker, message.get("id"), message["method"]
        self.session = message["session"]["id"]
        self.cancelled = threading.Event()

    def tell(self, method: str, **params: Any) -> None:
        self.worker.send({"tell": method, "session": self.session, **params})

    def ask(self, method: str, **params: Any) -> Any:
        worker, number = self.worker, next(self.worker.numbers)
        answers = worker.questions[number] = SimpleQueue()
        worker.send({"ask": method, "question": number, "request": self.id, "session": self.session, **params})
        try:
            while not (self.cancelled.is_set() or worker.ending.is_set()):
                with suppress(Empty):
                    return answers.get(timeout=0.05)
            return None
        finally:
            del worker.questions[number]

    def detach(self, work: Callable[[threading.Event], object]) -> None:
        threading.Thread(target=work, args=(self.worker.ending,)).start()


class Worker:
    def __init__(self, harness: str) -> None:
        self.harness = harness
        self.adapter = Resident(harness, self.conversation)
        self.journal = Journal(lambda text: self.send({"tell": "notice", "text": f"ompbridge: {text}"}))
        self.conversations: dict[tuple[str, str], HookConversation] = {}
        self.requests: dict[int, Request] = {}
        self.questions: dict[int, SimpleQueue[Any]] = {}
        self.numbers = itertools.count()
        self.ending = threading.Event()
        self._output, self._opening = threading.Lock(), threading.Lock()

    def conversation(self, session: str, folder: str) -> HookConversation:
        with self._opening:
            found = self.conversations.pop((session, folder), None)
            if found is None:
                found = HookConversation(self.harness, session, folder, self.journal, resident=True)
                # The same session in another folder has moved there.
                for moved in (each for (name, _), each in self.conversations.items() if name == session):
                    found.memory.update("cwd", lambda _, moved=moved: moved.project.path)  # type: ignore[misc]
            self.conversations[session, folder] = found
            if len(self.conversations) > MAX_CONVERSATIONS:
                del self.conversations[next(iter(self.conversations))]
            return found

    def send(self, message: Json) -> None:
        data = memoryview(files.encode(message))
        with self._output, suppress(OSError):  # the harness may be gone while SessionEnd hooks finish
            while data:
                data = data[os.write(1, data) :]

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
            if (number := line[6:30].partition(b",")[0]).isdigit():
                self.send({"id": int(number), "error": "the call is nested too deeply to be shown to hooks"})
            return
        if "ping" in message:
            self.send({"beat": list(processes.groups)})
        elif "answer" in message:
            if waiting := self.questions.get(message["answer"]):
                waiting.put(message.get("value"))
        elif "cancel" in message:
            if request := self.requests.get(message["cancel"]):
                request.cancelled.set()
        elif "id" not in message:  # observations are handled here, which keeps their order
            self.handle(Request(self, message), message)
        else:
            request = self.requests[message["id"]] = Request(self, message)
            pool.submit(partial(self.handle, request, message))

    def handle(self, request: Request, message: Json) -> None:
        reply: Json
        try:
            reply = {"reply": self.adapter.handle(request.method, message["session"], message["params"], request)}
        except Exception as error:  # the extension blocks a gated call, and tells the user
            reply = {"error": cause(error)}
        if request.id is not None:
            self.send({"id": request.id, **reply})
            del self.requests[request.id]
        elif "error" in reply:
            request.tell("notice", text=f"ompbridge: a message could not be recorded ({reply['error']}).")

    def finish(self) -> None:
        """Ends every hook but those of SessionEnd, which keep their own timeout."""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for request in list(self.requests.values()):
            if request.method != "end":
                request.cancelled.set()
        self.ending.set()
        while self.requests:
            time.sleep(0.005)
        for group in list(processes.groups):  # hooks in the background
            with suppress(OSError):
                os.killpg(group, signal.SIGTERM)
        self.journal.flush()


def serve(harness: str) -> int:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    Worker(harness).serve()
    return 0

"""Long-lived things to talk to: the worker on stdio, omp in RPC mode, and a terminal under tmux."""

import itertools
import json
import queue
import shlex
import shutil
import subprocess
import sys
import threading
import time

import pytest

from rig import starts
from rig.box import wait_for
from rig.model import Model


class Lines:
    """A process that speaks JSON lines."""

    def __init__(self, box, argv, env=None):
        starts.note(argv)
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(argv, stdin=pipe, stdout=pipe, cwd=box.proj, env={**box.env, **(env or {})})
        self.queue, self.seen = queue.Queue(), []
        threading.Thread(target=lambda: [self.queue.put(line) for line in self.process.stdout], daemon=True).start()

    def send(self, message):
        self.process.stdin.write(message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def until(self, wanted, seconds=60):
        while True:
            line = self.queue.get(timeout=seconds)
            if line.startswith(b"{"):
                self.seen.append(message := json.loads(line))
                if wanted(message):
                    return message

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        try:
            self.process.wait(15)
        finally:
            self.process.kill()


class Worker(Lines):
    """`ompbridge serve`, spoken to as its extension would. `answers` are the replies to its questions."""

    def __init__(self, box, env=None, answers=None, program=None, harness="omp", **session):
        program = program or [sys.executable, "-E", "-P", "-X", "utf8", "-m", "ompbridge"]
        super().__init__(box, [*program, "serve", harness], env)
        self.session = {"id": "s", "project": str(box.proj), "cwd": str(box.proj), **session}
        self.answers, self.ids = answers or {}, itertools.count(1)

    def start(self, method, **params):
        self.send({"id": (number := next(self.ids)), "method": method, "session": self.session, "params": params})
        return number

    def reply(self, number):
        while not (found := [message for message in self.seen if message.get("id") == number]):
            if "ask" in (message := self.until(lambda each: "ask" in each or "id" in each)):
                answer = self.answers.get(message["ask"])
                self.send({"answer": message["question"], "value": answer(message) if callable(answer) else answer})
        return found[0].get("reply", found[0])

    def request(self, method, **params):
        return self.reply(self.start(method, **params))

    def call(self, tool="bash", **given):
        return self.request("tool_call", tool=tool, id="t", input=given)

    def blocks(self, command):
        return "block" in self.call(command=command)

    @property
    def notices(self):
        return "\n".join(message["text"] for message in self.seen if message.get("tell") == "notice")


class Rpc(Lines):
    def __init__(self, omp, *steps, flags=(), aside="ok", **config):
        self.model = Model(steps, aside)
        super().__init__(omp.box, [*omp.configure(self.model.url, **config), *flags, "--mode", "rpc"])
        self.until(lambda message: message["type"] == "ready")

    def command(self, kind, **fields):
        self.send({"type": kind, **fields})
        return self.until(lambda message: message["type"] == "response" and message["command"] == kind)

    def turn(self, text="go"):
        self.send({"type": "prompt", "message": text})
        self.ended()

    def ended(self):
        self.until(lambda message: message["type"] == "agent_end" and message.get("isTerminal") is not False)

    def ui(self, method):
        return self.until(lambda message: message.get("method") == method)

    def __exit__(self, *_):
        super().__exit__()
        self.model.close()


class Terminal:
    numbers = itertools.count()

    def __init__(self, box, argv, env=None, size=(80, 40)):
        if not shutil.which("tmux"):
            pytest.skip("tmux is not installed")
        starts.note(argv)
        socket = box.root / f"tmux{next(self.numbers)}"  # an earlier terminal's server may still be ending
        self.tmux = lambda *words: box.sh(shutil.which("tmux"), "-u", "-S", socket, *words, env=env).stdout
        self.tmux(
            "new-session", "-d", "-x", size[0], "-y", size[1], f"{shlex.join(map(str, argv))}; echo EXIT $?; sleep 60"
        )

    def screen(self):
        return self.tmux("capture-pane", "-p", "-S", "-200")

    def see(self, text, seconds=45):
        def flat():
            return " ".join(self.screen().replace("│", " ").split())

        try:
            wait_for(lambda: text in flat(), seconds, pause=0.1)  # each look starts a process
        except AssertionError:
            raise AssertionError(f"{text!r} is not on the screen:\n{self.screen()}") from None

    def press(self, *keys):
        for key in keys:
            self.tmux("send-keys", key)

    def enter(self, text):
        self.tmux("send-keys", "-l", text)
        self.see(text)
        self.press("Enter")

    def submit(self, text):
        """For a harness that takes an Enter straight after other keys for part of a paste."""
        self.tmux("send-keys", "-l", text)
        self.see(text)
        time.sleep(0.4)
        self.press("Enter")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

"""One start of a harness, lent to one scenario after another.

A start costs up to six seconds of processor time, and a tool call a tenth of one. So scenarios that need only tool
calls share a turn: between two of them the scripted model holds its answer back, and the box is emptied. Settings
apply from the next event, as they do for a user who edits them.
"""

import queue
import shutil
import subprocess
import threading

from rig import starts
from rig.box import Box
from rig.harnesses import Run
from rig.model import Model

_SECONDS = 150
# Every program that a sharing scenario puts on PATH, since PATH cannot change after the start.
_PROGRAMS = ("node", "guards", "nah")


class _Relay(Model):
    """Plays one scenario's script after another, and shows each only its own part of the conversation."""

    def __init__(self):
        super().__init__()
        self.scripts = queue.Queue()
        self.idle = threading.Event()
        self.script = None
        self.heading = ""

    def next_step(self, conversation):
        if self.script:
            own_part = conversation.rpartition(self.heading)[2]
            if self.script.steps:
                return self.script.next_step(own_part)
            self.script.requests.append(own_part)
        self.idle.set()
        self.heading, self.script = self.scripts.get()
        if self.script is None:
            return "done"
        step = self.script.next_step("")
        return [self.heading, *(step if isinstance(step, list) else [step])]

    def aside_for(self, conversation):
        return self.script.aside_for(conversation) if self.script else "ok"


class SharedStart:
    def __init__(self, driver, root):
        self.box = Box(root)
        self.box.path("~/.local/state").mkdir(parents=True)  # so that it counts among the harness's own files
        self.box.use(*_PROGRAMS)
        self.driver = driver(self.box)
        self.driver.add_mcp_servers()
        self.driver.run = self.run
        self.relay = _Relay()
        self.scenarios = 0
        argv, env = self.driver.command(self.relay.url, "go", [])
        starts.note(argv)
        self.stderr = self.box.root / "stderr"
        with self.stderr.open("ab") as stderr:
            self.process = subprocess.Popen(
                argv,
                cwd=self.box.proj,
                env={**self.box.env, "PWD": str(self.box.proj), **env},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=stderr,
            )
        self._await_the_model()
        for server, tool in (("Tracker", "createIssue"), ("My-Tracker", "create-issue")):
            model = Model()
            self.run(self.driver.await_mcp(model, server, tool), model=model)
        self.own_files = set(self.box.home.iterdir())

    @property
    def usable(self):
        return self.process.poll() is None and self.relay.idle.is_set()

    def empty_the_box(self):
        box = self.box
        for path in [*box.proj.iterdir(), *set(box.home.iterdir()) - self.own_files]:
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
            else:
                path.unlink()
        shutil.rmtree(box.path("~/.local/state/ompbridge/trust"), ignore_errors=True)
        box.make_repository()

    def run(self, *steps, aside="ok", model=None):
        assert steps, "a scenario without a tool call needs a start of its own"
        script = model or Model(aside=aside)
        script.steps = list(steps)
        self.scenarios += 1
        already_said = self.stderr.stat().st_size
        self.relay.idle.clear()
        self.relay.scripts.put((f"Scenario {self.scenarios} starts here.", script))
        try:
            self._await_the_model()
        finally:
            script.close()
        return Run(None, "", self.stderr.read_bytes()[already_said:].decode(errors="replace"), script)

    def _await_the_model(self):
        for _ in range(_SECONDS * 10):
            if self.relay.idle.wait(0.1):
                return
            assert self.process.poll() is None, f"the harness ended: {self.stderr.read_text()[-2000:]}"
        raise AssertionError(f"the harness made no further request: {self.stderr.read_text()[-2000:]}")

    def close(self):
        self.relay.scripts.put(("", None))
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
        self.relay.close()
        shutil.rmtree(self.box.root, ignore_errors=True)

"""The server. It ends with its harness, when it is idle, and when a file of its own program has changed."""

import gc
import marshal
import os
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

import ompbridge
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses import ancestry, registry
from ompbridge.local import errorlog, files, places
from ompbridge.local.harness_tables import harness_names
from ompbridge.local.watch import Watch
from ompbridge.runtime import prefilter
from ompbridge.runtime.forkserver import callers, client
from ompbridge.runtime.forkserver.prepared import PreparedSettings
from ompbridge.runtime.hook import HookInvocation, Printed, deadline_of

IDLE_SECONDS = 600
_TICK_SECONDS = 5
_REQUEST_SECONDS = 5
_MAX_MESSAGE_BYTES = 1_000_000
_TAKEN = b"taken"  # what a forked process tells the server. Any other message is for `PreparedSettings.prepare`.
# What events import on first need. The rest they import as any process would.
_PRELOADED = (
    "components.loaded",
    "contract.permissions",
    "engine.runner",
    "engine.spelling",
    "harnesses.patches",
    "instructions.loaded",
    "instructions.overlap",
    "instructions.own_files",
    "trust.items",
)


class _Server:
    """It always has one forked process waiting, so that no event waits for a fork."""

    def __init__(self, harness: str, harness_pid: int, folder: int) -> None:
        ancestry.adopt_parent(harness_pid)
        self.harness = registry.get(harness)
        self.harness_pid = harness_pid
        self.confinement = callers.confinement_of(os.getpid())
        self.folder = folder
        self.listener = socket.socket(socket.AF_UNIX)
        self.from_children, self.to_server = socket.socketpair(type=socket.SOCK_DGRAM)
        self.settings = PreparedSettings(self._tell_server)
        for module in _PRELOADED:
            import_module(f"ompbridge.{module}")
        self.harness.tool_map()
        self.harness.oddities()
        prefilter.compile_patterns()
        self.program = _program_files()

    def serve(self, harness_end: int) -> None:
        with suppress(FileNotFoundError):  # that of a server which was killed
            os.unlink(client.address(self.folder))
        self.listener.bind(client.address(self.folder))
        self.listener.listen()
        self.listener.setblocking(False)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while True:
            with self._fork() as to_child:
                message = self._next_message(harness_end, to_child.fileno())
            if message is None:
                return
            if message != _TAKEN:
                self._prepare(message)

    def _next_message(self, harness_end: int, child_end: int) -> bytes | None:
        """A waiting process that ends without a word takes the server with it, and the next event starts another."""
        messages = self.from_children.fileno()
        for _ in range(IDLE_SECONDS // _TICK_SECONDS):
            ready = select.select([harness_end, child_end, messages], [], [], _TICK_SECONDS)[0]
            if messages in ready and harness_end not in ready:
                return self.from_children.recv(_MAX_MESSAGE_BYTES)
            if ready or os.fstat(self.folder).st_nlink == 0:
                break
        return None

    def _prepare(self, inputs: bytes) -> None:
        gc.unfreeze()
        with suppress(Exception):  # the next event meets the same, and reports it
            self.settings.prepare(self.harness, inputs)
        gc.collect()

    def _fork(self) -> socket.socket:
        """Closing the socket ends the new process, unless that has taken an event."""
        to_child, to_parent = socket.socketpair()
        gc.freeze()  # so that a forked process does not copy every page in a collection
        if os.fork():
            to_parent.close()
            return to_child
        try:
            gc.disable()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            to_child.close()
            os.close(self.folder)
            self.settings.rehearse()
            self.program.stale()  # for the pages that it touches
            self._await_event(to_parent.fileno())
        except Exception as error:
            errorlog.record(error, f"the fork server of {self.harness.name}")
        finally:
            os._exit(0)

    # In a forked process

    def _tell_server(self, message: bytes) -> None:
        with suppress(OSError):
            self.to_server.send(message, socket.MSG_DONTWAIT)

    def _await_event(self, dismissed: int) -> None:
        """What the prefilter answers leaves no trace in this process, so it waits on."""
        while dismissed not in select.select([dismissed, self.listener.fileno()], [], [])[0]:
            if self.program.stale():
                return
            with suppress(OSError), self.listener.accept()[0] as connection:  # the caller may have gone
                request = self._take(connection)
                if request is None:
                    continue
                data, event, scope, folder = request
                if prefilter.answers(data, self.harness.name, event, scope, folder):
                    _send(connection, Printed(b"{}"))
                else:
                    self._serve_event(connection, data, event, Scope(scope), folder)

    def _take(self, connection: socket.socket) -> tuple[bytes, str, str, str] | None:
        """From here on, the caller relies on this process. None where it is left to do the work itself."""
        if not callers.is_admitted(connection, self.harness_pid, self.confinement):
            return None
        connection.settimeout(_REQUEST_SECONDS)
        with connection.makefile("rb") as stream:
            request = stream.read(int.from_bytes(stream.read(client.SIZE_BYTES)))
        if not request:
            return None
        connection.settimeout(None)
        data, event, scope, folder, environment = marshal.loads(request)
        _set_environment(environment)
        connection.sendall(deadline_of(self.harness).to_bytes(client.TAKEN_BYTES))
        return data, event, scope, folder

    def _serve_event(self, connection: socket.socket, data: bytes, event: str, scope: Scope, folder: str) -> NoReturn:
        self._tell_server(_TAKEN)
        self.listener.close()
        invocation = HookInvocation(self.harness, event, scope, folder, data, self.settings.selector_for)
        answered = threading.Event()

        def cancel_with_caller() -> None:
            with suppress(OSError):
                connection.recv(1)
            if not answered.is_set():
                invocation.host.cancelled.set()

        if invocation.claude_event != "SessionEnd":  # whose hooks may outlast the harness
            threading.Thread(target=cancel_with_caller, daemon=True).start()
        printed = invocation.answer(leaves_prefilter=False)  # which can wait
        answered.set()
        with suppress(OSError):
            _send(connection, printed)
        invocation.leave_prefilter()
        invocation.finish()
        os._exit(0)


def _set_environment(environment: dict[str, str]) -> None:
    for name in os.environ.keys() - environment.keys():
        del os.environ[name]
    os.environ.update({name: value for name, value in environment.items() if os.environ.get(name) != value})


def _send(connection: socket.socket, printed: Printed) -> None:
    connection.sendall(marshal.dumps(tuple(printed)))
    connection.shutdown(socket.SHUT_WR)


def _program_files() -> Watch:
    watch = Watch()
    for module in list(sys.modules.values()):
        file = getattr(module, "__file__", None)
        if file and places.within(file, os.path.dirname(ompbridge.__file__)):
            watch.note(file)
    for name in harness_names():
        watch.note(f"{places.shipped('installers')}/{name}.toml")
    return watch


def main(harness: str, harness_pid: int, folder: int, harness_end: int) -> None:
    """`folder` is the server's own, open and locked. `harness_end` becomes readable when the harness has ended."""
    path = client.server_folder(harness, harness_pid)
    try:
        if not select.select([harness_end], [], [], 0)[0]:
            _Server(harness, harness_pid, folder).serve(harness_end)
    finally:
        with suppress(OSError):
            files.remove(path)


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))

"""The side of `ompbridge hook`. It imports nothing that Python's own start has not loaded, short of sockets."""

import _signal  # type: ignore[import-not-found]
import _socket
import marshal
import os
import sys

from ompbridge.local import places

_TAKING_SECONDS = 2
_GRACE_SECONDS = 7  # past the deadline, by which the server's process has ended the hooks and answered
TAKEN_BYTES = 4  # the server's first answer, which is that deadline in seconds
SIZE_BYTES = 8  # before a request


def harness_pid() -> int | None:
    """As the entry has told it, where a server may be used. Only on Linux can that recognise a caller in a sandbox."""
    parent = os.environ.get(places.PARENT_VARIABLE, "")
    return int(parent) if parent.isdecimal() and sys.platform == "linux" else None


def server_folder(harness: str, pid: int) -> str:
    """Each installation has its own server for each process of a harness."""
    return f"{places.usual_state_dir()}/{places.FORK_SERVERS}/{harness}-{pid}-{os.stat(__file__).st_ino}"


def address(opened_folder: int) -> str:
    """The folder's own path may be too long for a socket's."""
    return f"/proc/self/fd/{opened_folder}/socket"


def forward(data: bytes, harness: str, event: str, scope: str, folder: str) -> int | None:
    """Prints the reply, and returns the exit code. None says that no server has begun any work on the event."""
    pid = harness_pid()
    if pid is None:
        return None
    connection = _socket.socket(_socket.AF_UNIX)
    request = marshal.dumps((data, event, scope, folder, dict(os.environ)))
    deadline = _offer(connection, server_folder(harness, pid), request)
    if deadline is None:
        connection.close()
        return None
    for number in (_signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP):  # the other side then ends the hooks
        _signal.signal(number, lambda *_: connection.shutdown(_socket.SHUT_WR))
    connection.settimeout(deadline + _GRACE_SECONDS)
    answer = b"".join(iter(lambda: connection.recv(65536), b""))
    if not answer:  # hooks may have run by now, so the event is not served again
        raise ConnectionError("the process that served this event has ended without an answer")
    stdout, stderr, code = marshal.loads(answer)
    for stream, printed in ((sys.stdout, stdout), (sys.stderr, stderr)):
        stream.buffer.write(printed)
        stream.flush()
    return int(code)


def _offer(connection: _socket.socket, folder: str, request: bytes) -> int | None:
    """Returns the deadline, once the server has taken the request."""
    connection.settimeout(_TAKING_SECONDS)
    try:
        connection.connect(address(os.open(folder, os.O_RDONLY)))
        connection.sendall(len(request).to_bytes(SIZE_BYTES) + request)
        try:
            taken = connection.recv(TAKEN_BYTES)
        except TimeoutError:  # either the answer is there by now, or the server fails to send it and does nothing
            connection.shutdown(_socket.SHUT_RD)
            taken = connection.recv(TAKEN_BYTES)
    except OSError:
        return None
    return int.from_bytes(taken) if taken else None

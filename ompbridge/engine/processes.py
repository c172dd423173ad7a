"""One hook's process: its input, bounded output, timeout and end."""

import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from ompbridge.contract.results import CANCELLED, Exit
from ompbridge.local.errors import cause

MAX_OUTPUT_BYTES = 8_000_000
LINGER_SECONDS = 0.5  # how long a background child may keep the streams open
KILL_SECONDS = 2
_TICK_SECONDS = 0.05

# Process groups of running hooks, so that the harness can end them if this process is killed.
groups: set[int] = set()


def run(
    argv: Sequence[str],
    stdin: bytes,
    cwd: str,
    env: Mapping[str, str],
    seconds: float,
    cancelled: threading.Event,
    on_first_line: Callable[[bytes], None] = lambda line: None,
) -> Exit:
    pipe = subprocess.PIPE
    try:
        process = subprocess.Popen(argv, 0, None, pipe, pipe, pipe, cwd=cwd, env=env, start_new_session=True)
    except (OSError, ValueError) as error:
        return Exit(None, failure=f"it could not be started ({cause(error)})")
    groups.add(process.pid)
    try:
        with process:
            exit = _attend(process, stdin, seconds, cancelled, on_first_line)
            if process.returncode is None:
                _end_tree(process)
            return exit
    finally:
        groups.discard(process.pid)


def _attend(
    process: "subprocess.Popen[bytes]",
    stdin: bytes,
    seconds: float,
    cancelled: threading.Event,
    on_first_line: Callable[[bytes], None],
) -> Exit:
    assert process.stdin and process.stdout and process.stderr
    writing, out, err = process.stdin.fileno(), process.stdout.fileno(), process.stderr.fileno()
    os.set_blocking(writing, False)
    unsent, output, reading = memoryview(stdin), {out: bytearray(), err: bytearray()}, {out, err}
    poll = select.poll()
    poll.register(writing, select.POLLOUT)
    for descriptor in reading:
        poll.register(descriptor, select.POLLIN)
    deadline, exited, pause = time.monotonic() + seconds, False, 0.0001
    while reading or process.poll() is None:
        now = time.monotonic()
        if not exited and process.poll() is not None:
            exited, deadline = True, now + LINGER_SECONDS
        if exited and now >= deadline:
            break
        if cancelled.is_set():
            return CANCELLED
        if now >= deadline:
            return Exit(None, failure=f"it timed out after {seconds:g} s", timed_out=True)
        if not reading:  # the streams close a moment before the exit can be seen
            time.sleep(pause := min(pause * 2, _TICK_SECONDS))
        for descriptor, _ in poll.poll(min(deadline - now, _TICK_SECONDS) * 1000 if reading else 0):
            if descriptor == writing:
                try:
                    unsent = unsent[os.write(writing, unsent[:262144]) :]
                except BlockingIOError:
                    continue
                except BrokenPipeError:  # a hook need not read its input
                    unsent = unsent[:0]
                if not unsent:
                    poll.unregister(writing)
                    process.stdin.close()
            elif chunk := os.read(descriptor, 65536):
                kept = output[descriptor]
                if descriptor == out and not kept:
                    on_first_line(chunk.partition(b"\n")[0])
                if len(kept) <= MAX_OUTPUT_BYTES:
                    kept += chunk
            else:
                poll.unregister(descriptor)
                reading.discard(descriptor)
    code = process.returncode
    stdout, stderr = (output[descriptor].decode(errors="replace") for descriptor in (out, err))
    if code < 0:
        return Exit(None, stderr=stderr, failure=f"it was ended by signal {-code}")
    if len(output[out]) > MAX_OUTPUT_BYTES and stdout[:1000].lstrip().startswith("{"):
        # The decision in it cannot be read, and it may be a denial.
        return Exit(2, stderr=f"its JSON output is larger than {MAX_OUTPUT_BYTES // 1_000_000} MB")
    return Exit(code, stdout, stderr)


def _living() -> dict[int, tuple[int, int]]:
    """The parent and group of each process that is not a zombie."""
    rows = []
    if os.path.exists("/proc/self/stat"):
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError), open(f"/proc/{pid}/stat", "rb") as file:
                rows.append([pid.encode(), *file.read().rpartition(b")")[2].split()[:3]])
    else:
        listing = subprocess.run(["/bin/ps", "-A", "-o", "pid=,state=,ppid=,pgid="], capture_output=True)
        rows = [line.split() for line in listing.stdout.splitlines()]
    return {int(row[0]): (int(row[2]), int(row[3])) for row in rows if len(row) == 4 and row[1][:1] != b"Z"}


def _end_tree(process: "subprocess.Popen[bytes]") -> None:
    tree, deadline = {process.pid}, time.monotonic() + KILL_SECONDS

    def send(number: int) -> bool:
        living = _living()
        while more := {pid for pid, (parent, group) in living.items() if parent in tree or group == process.pid} - tree:
            tree.update(more)
        tree.intersection_update(living)
        for pid in tree:
            with suppress(OSError):
                os.kill(pid, number)
        return bool(tree)

    send(signal.SIGTERM)
    while time.monotonic() < deadline and send(0):
        time.sleep(0.02)
    send(signal.SIGKILL)

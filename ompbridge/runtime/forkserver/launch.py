"""Starts a server for the harness that has started this process, unless it has one."""

import fcntl
import os
import sys
from collections.abc import Mapping
from contextlib import suppress

from ompbridge.local import files
from ompbridge.local.harness_specs import load_spec
from ompbridge.runtime.forkserver import client

# At these it would only slow the harness's own start, or have nothing left to serve.
_NOT_AT = ("SessionStart", "SessionEnd")


def after_event(harness: str, event: str, harness_pid: int, environment: Mapping[str, str]) -> None:
    """`environment` is the one with which this process was started."""
    known = load_spec(harness).own_events.get(event)
    if known and known.claude not in _NOT_AT:
        _launch(harness, harness_pid, environment)


def _launch(harness: str, harness_pid: int, environment: Mapping[str, str]) -> None:
    """The server keeps the lock on its folder. It gets none of our streams, since the harness waits for their end."""
    os.environ.clear()
    os.environ.update(environment)
    folder = client.server_folder(harness, harness_pid)
    with suppress(OSError):
        files.private_dir(folder)
        lock = os.open(folder, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        passed = (lock, os.pidfd_open(harness_pid))
        import subprocess

        module = "ompbridge.runtime.forkserver.server"
        subprocess.Popen(
            [sys.executable, "-P", "-m", module, harness, *map(str, (harness_pid, *passed))],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={**environment, "PYTHONPATH": ""},
            pass_fds=passed,
            start_new_session=True,
        )

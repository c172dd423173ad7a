"""Who may have an event served. A command in a harness's sandbox must not get hooks run outside it."""

import os
import socket
import struct

from ompbridge.harnesses import ancestry

_NAMESPACES = ("user", "mnt", "net", "pid")
_CONFINING_FIELDS = ("Uid:", "Gid:", "Groups:", "CapEff:", "NoNewPrivs:", "Seccomp")


def is_admitted(connection: socket.socket, harness_pid: int, own_confinement: list[str]) -> bool:
    """Whether the harness has started the caller, and that is confined exactly as this process is."""
    pid, user, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    if user != os.getuid() or confinement_of(pid) != own_confinement:
        return False
    entry = ancestry.parent_of(pid)
    return harness_pid in (entry, ancestry.parent_of(entry))


def confinement_of(pid: int) -> list[str]:
    with open(f"/proc/{pid}/status", errors="replace") as status:
        fields = [line for line in status if line.startswith(_CONFINING_FIELDS)]
    return [*fields, *(os.readlink(f"/proc/{pid}/ns/{name}") for name in _NAMESPACES), os.readlink(f"/proc/{pid}/root")]

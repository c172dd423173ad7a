"""Reads that cannot hang or exhaust memory, and writes that cannot be torn."""

import errno
import fcntl
import json
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

MAX_CONFIG_BYTES = 2_000_000
_BLOCK_BYTES = 1 << 20


def read_bytes(path: str, limit: int = MAX_CONFIG_BYTES) -> bytes:
    """Raises OSError for anything but a regular file of at most `limit` bytes."""
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "not a regular file", path)
    if status.st_size > limit:
        raise OSError(errno.EFBIG, f"larger than {limit // 1_000_000} MB", path)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        return file.read(status.st_size + 65536)


def read_text(path: str, limit: int = MAX_CONFIG_BYTES) -> str | None:
    """For files that only add detail: None where there is nothing to read."""
    try:
        return read_bytes(path, limit).decode(errors="replace")
    except (OSError, ValueError):
        return None


def holds_text(path: str, text: str, offset: int = 0) -> bool:
    """Whether a line of a log has it, from that offset on."""
    with suppress(OSError), open(path, "rb") as file:
        file.seek(offset)
        return any(text.encode() in line for line in file)
    return False


def json_text(data: bytes) -> str:
    """A JSON file as its user saved it. As in Claude Code, a byte that is no text becomes U+FFFD."""
    return data.decode(json.detect_encoding(data), errors="replace")


def lenient_json(path: str, limit: int = MAX_CONFIG_BYTES) -> dict[str, Any]:
    """Another program's JSON or JSONC object, or nothing."""
    try:
        document = parse_jsonc(json_text(read_bytes(path, limit)))
    except (OSError, ValueError, RecursionError):
        return {}
    return document if isinstance(document, dict) else {}


def lenient_toml(path: str) -> dict[str, Any]:
    """Another program's TOML, or nothing."""
    import tomllib

    try:
        return tomllib.loads(read_bytes(path).decode("utf-8-sig", errors="replace"))
    except (OSError, ValueError, RecursionError):
        return {}


def table_at(value: Any, *keys: str) -> dict[str, Any]:
    """The object under those keys of another program's config, or nothing."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def parse_jsonc(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        import pyjson5

        try:
            return pyjson5.decode(text)
        except pyjson5.Json5Exception:
            pass
        raise


def names_in(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def dangling_link(path: str) -> str | None:
    """The link, at that path or above it, that leads nowhere and so makes the path absent."""
    while not os.path.lexists(path) and path != os.path.dirname(path):
        path = os.path.dirname(path)
    return path if os.path.islink(path) and not os.path.exists(path) else None


def walk(folder: str) -> Iterator[tuple[str, list[str]]]:
    """Each folder with the names of its files, sorted. Links are followed, and a folder is entered only once."""
    entered = set()
    for inside, folders, names in os.walk(folder, followlinks=True):
        real = os.path.realpath(inside)
        if real in entered:
            folders.clear()
            continue
        entered.add(real)
        folders.sort()
        yield inside, sorted(names)


def encode(value: Any) -> bytes:
    """One compact line, as JavaScript writes it: text stays unescaped, and a lone surrogate becomes `\\udXXX`."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace") + b"\n"


def private_dir(path: str) -> None:
    if not os.path.isdir(path):
        private_dir(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def write_atomic(path: str, data: bytes, mode: int = 0o600, sync: bool = True) -> None:
    """Follows a symlink and keeps an existing file's mode."""
    path = os.path.realpath(path)
    folder = os.path.dirname(path)
    if mode == 0o600:
        private_dir(folder)
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".{os.path.basename(path)}.{os.urandom(4).hex()}.tmp")
    try:
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(os.stat(path).st_mode))
            file.write(data)
            file.flush()
            if sync:
                os.fsync(file.fileno())
        os.replace(temporary, path)
    finally:
        with suppress(OSError):
            os.unlink(temporary)


def remove_temporaries_of(path: str) -> None:
    """Those that a killed `write_atomic` has left. The caller holds a lock that keeps a running one away."""
    folder, name = os.path.split(os.path.realpath(path))
    for each in names_in(folder):
        if each.startswith(f".{name}.") and each.endswith(".tmp") and len(each) == len(name) + 14:
            os.unlink(f"{folder}/{each}")


def append(path: str, data: bytes) -> None:
    """One write, so that lines from several processes never mix. A line torn earlier is closed first."""
    private_dir(os.path.dirname(path))
    descriptor = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)
    try:
        size = os.fstat(descriptor).st_size
        if size and os.pread(descriptor, 1, size - 1) != b"\n":
            data = b"\n" + data
        if os.write(descriptor, data) < len(data):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)
    finally:
        os.close(descriptor)


def json_lines(path: str, containing: bytes = b"") -> Iterator[dict[str, Any]]:
    """The objects of a JSON Lines file. A torn line is skipped."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        for line in file:
            row = parse_row(line) if containing in line else None
            if row is not None:
                yield row


def lines_backwards(path: str) -> Iterator[bytes]:
    """A file's lines from the last to the first, reading only as far as they are taken."""
    with suppress(FileNotFoundError), open(path, "rb") as file:
        end = file.seek(0, os.SEEK_END)
        unfinished = b""
        while end:
            start = file.seek(max(end - _BLOCK_BYTES, 0))
            unfinished, *lines = (file.read(end - start) + unfinished).split(b"\n")
            yield from reversed(lines)
            end = start
        yield unfinished


def parse_row(line: bytes) -> dict[str, Any] | None:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


@contextmanager
def locked(folder: str, on_wait: Callable[[], object] = lambda: None) -> Iterator[None]:
    """Holds a lock on the folder itself, so no lock file is left behind."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def prune(folder: str, days: float) -> None:
    """Removes the entries of a folder in which nothing has changed for that long."""
    cutoff = time.time() - days * 86400
    for name in names_in(folder):
        path = os.path.join(folder, name)
        with suppress(OSError):
            members = [os.path.join(path, member) for member in names_in(path)]
            if all(os.lstat(each).st_mtime < cutoff for each in (path, *members)):
                remove(path)


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        import shutil

        shutil.rmtree(path)
    else:
        os.unlink(path)

"""The error log, which keeps the traceback of every unexpected exception."""

import os
import sys
import threading
from collections.abc import Callable

from ompbridge import __version__
from ompbridge.local import files, places
from ompbridge.local.errors import cause
from ompbridge.local.secrets import without_credentials
from ompbridge.local.text import brief

MAX_BYTES = 500_000  # of the log, and of the one older file that is kept beside it
_MAX_TRACEBACK = 20_000


def log_file() -> str:
    return os.path.join(places.state_dir(), "errors.log")


def record(error: BaseException, during: str) -> str:
    """Logs the traceback. Returns the cause and the log's place, to be put in a line for the user."""
    summary = brief(cause(error), 100)
    try:
        _write(error, during)
    except (OSError, ImportError) as failure:
        return f"{summary}; its traceback could not be saved ({cause(failure)})"
    return f"{summary}; its traceback is in {places.shorten(log_file())}"


def report(error: BaseException, during: str) -> str:
    """Logs the traceback, and returns the whole line for the user."""
    return f"ompbridge: an internal error, {record(error, during)}. Please report it."


def _write(error: BaseException, during: str) -> None:
    import logging.handlers
    import traceback

    text = without_credentials("".join(traceback.format_exception(error)))
    if len(text) > _MAX_TRACEBACK:
        text = f"{text[: _MAX_TRACEBACK // 2]}\n[...]\n{text[-_MAX_TRACEBACK // 2 :]}"
    path = log_file()
    files.private_dir(places.state_dir())
    # Several processes share the log, so each opens it only for one entry, and rotates it under a lock.
    with files.locked(places.state_dir()):
        handler = logging.handlers.RotatingFileHandler(
            path, maxBytes=MAX_BYTES, backupCount=1, encoding="utf-8", errors="backslashreplace"
        )
        handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
        logger = logging.Logger("ompbridge")
        logger.addHandler(handler)
        logger.error("ompbridge %s, Python %s, during %s\n%s", __version__, sys.version.split()[0], during, text)
        handler.close()
        os.chmod(path, 0o600)


def catch_uncaught_in_threads(during: str, tell: Callable[[str], object]) -> None:
    """From now on, an exception that ends a thread is logged, and told in one line."""

    def on_uncaught(raised: threading.ExceptHookArgs) -> None:
        if isinstance(raised.exc_value, Exception):
            tell(report(raised.exc_value, during))

    threading.excepthook = on_uncaught

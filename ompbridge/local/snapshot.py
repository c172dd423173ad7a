"""Lets one command, or one look at a conversation's plugins, read each locked plugin once for all harnesses.

Outside a snapshot nothing is remembered, so a guard's files are checked each time that it is to run.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

T = TypeVar("T")
_results: ContextVar[dict[Hashable, Any] | None] = ContextVar("snapshot", default=None)


@contextmanager
def taken() -> Iterator[None]:
    token = _results.set({})
    try:
        yield
    finally:
        _results.reset(token)


def once(key: Hashable, compute: Callable[[], T]) -> T:
    results = _results.get()
    if results is None:
        return compute()
    if key not in results:
        results[key] = compute()
    found: T = results[key]
    return found


def replace(key: Hashable, value: object) -> None:
    results = _results.get()
    if results is not None:
        results[key] = value


def forget() -> None:
    """For whatever changes the store."""
    results = _results.get()
    if results is not None:
        results.clear()

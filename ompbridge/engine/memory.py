"""What a conversation remembers between events, in a file where the process does not last."""

import json
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from enum import StrEnum
from typing import Any

from ompbridge.local import files, places
from ompbridge.local.watch import Signature, signature

VERSION = 1
_MAX_BYTES = 500_000_000


class Key(StrEnum):
    """What the engine remembers. An adapter adds keys of its own."""

    SKILLS = "skills"  # those in use that have hooks
    DISALLOWED = "disallowed"  # by a skill's file, the rules that hold until the next prompt
    GRANTED = "granted"  # the `allowed-tools` of those in use, likewise
    FORKS = "forks"  # the agents of those in use that run in a subagent, each with the arguments that were typed
    ASKED = "asked"  # calls for which the user was shown a code
    CONFIRMED = "confirmed"  # those whose code the user has typed
    AWAITING = "awaiting"  # skills that the model is told of once it has touched a file that they are for
    REVEALED = "revealed"  # those that it has been told of
    SPENT = "spent"  # hooks with `once` that have run
    LAST_GOOD = "last_good"  # what each settings file last said
    VETOED = "vetoed"  # settings files whose change a hook kept from applying
    PLUGINS = "plugins"  # the versions of added plugins that the conversation began with
    QUEUED_CONTEXT = "mail"  # for the model's next request
    ANNOUNCED = "announced"  # the state of the files when problems were last told
    STANDING = "standing"  # the problems that were told and still hold
    TOLD = "told"  # notices that are given once
    STOPS = "stops"  # for each agent, how often in a row Stop was blocked
    CONTINUATION = "continuation"  # the Stop feedback that the harness may send back as a prompt
    PROMPT_ID = "prompt_id"
    CWD = "cwd"
    INSTRUCTIONS = "instructions"  # those that the model has, and those that wait for a file
    PARENTS_INSTRUCTIONS = "parents_instructions"  # the same, while a subagent has taken its place
    SERVED = "served"  # events that the entry of one scope has handled for both


# A resident worker saves only these: without them, a restart would switch guards off.
_DURABLE = (Key.SKILLS, Key.DISALLOWED, Key.LAST_GOOD, Key.VETOED, Key.PLUGINS)


class SessionMemory:
    def __init__(self, folder: str, resident: bool) -> None:
        self.folder = folder
        self.resident = resident
        self._path = os.path.join(folder, places.MEMORY)
        self._lock = threading.Lock()
        self._steps = threading.Lock()
        self.is_lasting = True
        self._values = self._load()

    def _load(self) -> dict[str, Any]:
        values = files.lenient_json(self._path, _MAX_BYTES)
        return values if values.get("version") == VERSION else {}

    def as_saved(self) -> dict[str, Signature] | None:
        """Its file as it is now. None where another process has changed that, or a value could not be saved."""
        seen = signature(self._path)
        is_same = _without_version(self._load()) == _without_version(json.loads(files.encode(self._values)))
        return {self._path: seen} if is_same and self.is_lasting else None

    @property
    def is_kept(self) -> bool:
        return os.path.isdir(self.folder)

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """For a change of several steps, which no other request of the conversation may come between."""
        with self._steps, ExitStack() as held:
            if not self.resident:
                with suppress(OSError):
                    files.private_dir(f"{self.folder}/lock")
                    held.enter_context(files.locked(f"{self.folder}/lock"))
                    self._values |= self._load()
            yield

    def _is_saved(self, key: str) -> bool:
        return not self.resident or key in _DURABLE

    def get(self, key: str) -> Any:
        return self._values.get(key)

    def swap(self, key: str, value: Any) -> Any:
        return self.update(key, lambda _: value)

    def update(self, key: str, change: Callable[[Any], Any]) -> Any:
        with self._lock:
            before = self._values.get(key)
            after = change(before)
            if after != before and self._is_saved(key):
                # An unwritable state directory must not stop a guard; the journal reports it.
                with suppress(OSError):
                    return self._save(key, change)
                self.is_lasting = self.resident
            self._values[key] = after
            return before

    def _save(self, key: str, change: Callable[[Any], Any]) -> Any:
        """Applies the change to what is in the file now, since other processes may share it."""
        files.private_dir(self.folder)
        with files.locked(self.folder):
            values = dict(self._values) if self.resident else self._load()
            before = values.get(key)
            values[key] = change(before)
            saved = {name: value for name, value in values.items() if self._is_saved(name)}
            files.write_atomic(self._path, files.encode({**saved, "version": VERSION}), sync=False)
        self._values = values
        return before


def _without_version(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key != "version" and value is not None}

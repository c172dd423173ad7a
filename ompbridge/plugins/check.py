"""`sync --check`: whether wishes, lock and content agree. It needs no harness, and activates nothing."""

import os
from typing import NamedTuple

from ompbridge.discovery import integrity
from ompbridge.discovery.activations import LOCK, Place
from ompbridge.local.errors import Refusal
from ompbridge.plugins import goals, lock, provenance, store
from ompbridge.plugins.fetcher import about
from ompbridge.plugins.lock import Lock, Locked
from ompbridge.plugins.session import Mismatch, Session
from ompbridge.plugins.sources import Kind
from ompbridge.plugins.wishes import Wishes


class Checked(NamedTuple):
    plugins: int
    faults: list[str]
    warnings: list[str]


def check(session: Session, place: Place) -> Checked:
    wishes, locked = goals.read(place)
    disagreeing = dict(lock.disagreements(wishes, locked))
    faults = [f"{name} {how}. Run: ompbridge sync" for name, how in disagreeing.items()]
    warnings: list[str] = []

    def of_plugin(name: str) -> str:
        fault = _of_content(session, locked[name])
        if fault or name in disagreeing:
            return fault
        try:
            return _of_block(session, wishes, locked, name, place)
        except Mismatch as mismatch:
            return str(mismatch)
        except Refusal as refusal:  # its files are stored, and its source is out of reach
            warnings.append(f"{refusal} So its block in the lock was not checked against its source.")
            return ""

    faults += filter(None, session.fetcher.each(of_plugin, list(locked)))
    if lock.shows_a_secret(place, locked):
        faults.append(f"{LOCK} holds a secret. Run ompbridge sync to take it out, and replace that secret.")
    return Checked(len(locked), faults, sorted(warnings))


def _of_block(session: Session, wishes: Wishes, locked: Lock, name: str, place: Place) -> str:
    if locked[name].missing_entry:
        locked = locked | {name: provenance.completed(session, wishes, locked[name])}
    fault = provenance.fault(session, wishes, locked, name)
    return f"{name}: {fault}. Run: ompbridge update {name}{place.option}" if fault else ""


def _of_content(session: Session, locked: Locked) -> str:
    """A folder is always read again, since a teammate gets what it holds and not what the store does."""
    stored = store.root_of(locked.name, locked.hash)
    is_stored = os.path.isdir(stored)
    damage = integrity.damage(stored, locked.hash, thorough=True) if is_stored else ""
    if damage:
        return f"{locked.name} differs from its hash in the store: {damage}. Run: ompbridge sync"
    with about(locked.name):
        try:
            if not is_stored or locked.source.kind is Kind.FOLDER:
                session.fetch_again(locked)
        except Mismatch as mismatch:
            return f"{locked.name}: {mismatch}"
    return ""

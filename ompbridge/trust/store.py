"""Trust records: one JSON file for each project, in the user's state directory."""

import json
import os
from collections.abc import Callable, Iterable
from enum import StrEnum
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.local import files, places
from ompbridge.local.errors import UserError, cause
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest

VERSION = 1


class TrustMode(StrEnum):
    ITEMS = "items"
    ALWAYS = "always"
    NEVER = "never"


class Item(NamedTuple):
    kind: str
    key: str
    digest: str


TEXT = "text"  # the kind of item for a project's skill, command or agent
# Stands for the project's `permissions`, present and future: Claude Code adds to them whenever its user says "always".
AUDITED = Item("audit", "permissions", "")


class Guard(NamedTuple):
    """What an approved PreToolUse hook covered, kept so that its calls can be held when it changes."""

    key: str
    matcher: str
    rule: str
    command: str
    owner: str = ""
    current: bool = True  # present at the latest approval

    @classmethod
    def from_stored(cls, stored: Json) -> "Guard":
        return cls(
            key=stored["key"],
            matcher=stored["matcher"],
            rule=stored["rule"],
            command=stored["command"],
            owner=stored["owner"],
            current=stored["current"],
        )

    def as_stored(self) -> Json:
        return {
            "key": self.key,
            "matcher": self.matcher,
            "rule": self.rule,
            "command": self.command,
            "owner": self.owner,
            "current": self.current,
        }


class TrustRecord(NamedTuple):
    path: str
    mode: TrustMode = TrustMode.ITEMS
    items: frozenset[Item] = frozenset()
    guards: tuple[Guard, ...] = ()
    given: bool = False  # the user has approved something here, even if that was an empty list
    damage: str = ""  # why it cannot be read
    too_new: bool = False  # a later release wrote it

    def approves(self, item: Item) -> bool:
        return self.mode is TrustMode.ALWAYS or item in self.items

    def knows(self, item: Item) -> bool:
        """Whether some content was approved under this item's key."""
        return any((known.kind, known.key) == (item.kind, item.key) for known in self.items)


def folder() -> str:
    return os.path.join(places.state_dir(), "trust")


def record_file(project: Project) -> str:
    return os.path.join(folder(), digest(project.identity)[:32] + ".json")


def load(project: Project) -> TrustRecord:
    return _read(record_file(project)) or TrustRecord(project.identity)


def load_all() -> list[TrustRecord]:
    paths = [os.path.join(folder(), name) for name in files.names_in(folder()) if name.endswith(".json")]
    records = filter(None, map(_read, paths))
    return sorted(records, key=lambda record: record.path)


def _read(path: str) -> TrustRecord | None:
    try:
        document = json.loads(files.read_bytes(path, 50_000_000))
        if document["version"] != VERSION:
            return TrustRecord(path, damage=f"format {document['version']} needs a newer ompbridge", too_new=True)
        items = frozenset(Item(item["kind"], item["key"], item["digest"]) for item in document["items"])
        guards = tuple(map(Guard.from_stored, document["guards"]))
        mode = TrustMode(document["mode"])
        return TrustRecord(str(document["path"]), mode, items, guards, given=mode is not TrustMode.NEVER)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        return TrustRecord(path, damage=cause(error))


def approve(project: Project, items: Iterable[Item], guards: Iterable[Guard], always: bool = False) -> None:
    """Adds the items. `guards` are the project's approved PreToolUse hooks as of now."""
    now = {guard.key: guard for guard in guards}

    def change(record: TrustRecord) -> TrustRecord:
        earlier = [guard._replace(current=False) for guard in record.guards if guard.key not in now]
        mode = TrustMode.ALWAYS if always or record.mode is TrustMode.ALWAYS else TrustMode.ITEMS
        return TrustRecord(project.identity, mode, record.items | frozenset(items), (*earlier, *now.values()))

    _update(project, change)


def refuse(project: Project) -> None:
    _update(project, lambda _: TrustRecord(project.identity, TrustMode.NEVER))


def _update(project: Project, change: Callable[[TrustRecord], TrustRecord]) -> None:
    path = record_file(project)
    files.private_dir(folder())
    with files.locked(folder()):
        record = load(project)
        if record.too_new:
            raise UserError(f"{places.shorten(path)}: {record.damage}. Upgrade ompbridge; nothing was changed.")
        if record.damage:
            os.replace(path, f"{path}.{os.urandom(3).hex()}.damaged")
        record = change(record)
        items = [{"kind": item.kind, "key": item.key, "digest": item.digest} for item in sorted(record.items)]
        guards = [guard.as_stored() for guard in record.guards]
        document = {"version": VERSION, "path": record.path, "mode": record.mode, "items": items, "guards": guards}
        files.write_atomic(path, json.dumps(document, indent=1).encode())

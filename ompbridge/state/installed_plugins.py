"""The plugins that the user has approved and activated: one private record for the user, and one for each project.

The bridge loads plugins from these records alone. So a lock activates nothing, and a damaged one stops nothing.
"""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.local import files, places
from ompbridge.local.errors import UserError, cause
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest

VERSION = 1
VERSION_WITH_CHOICES = 2  # a reader of version 1 would start the servers that are not chosen
MANIFEST_FILE = "ompbridge.toml"
LOCK = "ompbridge.lock"
CLAUDE = "claude"  # Claude Code, where it stands beside the harnesses
_MAX_BYTES = 50_000_000


class PluginScope(NamedTuple):
    """A scope that can have plugins."""

    scope: Scope
    folder: str  # of its manifest and its lock
    identity: str = ""  # of a project; its worktrees share one

    @classmethod
    def of(cls, scope: Scope, project: Project) -> "PluginScope":
        if scope is Scope.USER:
            return cls(scope, places.config_dir())
        return cls(scope, project.root, project.main)

    @classmethod
    def each_in(cls, project: Project) -> list["PluginScope"]:
        """From weakest to strongest."""
        return [cls.of(scope, project) for scope in ([Scope.USER] if project.personal else [Scope.USER, Scope.PROJECT])]

    @property
    def name(self) -> str:
        """Also the name of the marketplace from which Claude Code gets its plugins."""
        return f"ompbridge-{digest(self.identity)[:12]}" if self.identity else "ompbridge"

    def claude_id(self, plugin: str) -> str:
        return f"{plugin}@{self.name}"

    @property
    def manifest_file(self) -> str:
        return os.path.join(self.folder, MANIFEST_FILE)

    @property
    def lock_file(self) -> str:
        return os.path.join(self.folder, LOCK)

    @property
    def record_file(self) -> str:
        return os.path.join(records_dir(), f"{self.name}.json")

    @property
    def unfinished_file(self) -> str:
        """It exists while a plan is applied, and names the plugins that the plan affects."""
        return os.path.join(records_dir(), f"{self.name}.unfinished")

    @property
    def option(self) -> str:
        """What a command line needs in order to mean this scope."""
        return "" if self.scope is Scope.USER else f" --scope {self.scope}"


class InstalledPlugin(NamedTuple):
    """One version of a plugin."""

    name: str
    marketplace: str
    root: str
    hash: str  # empty for a linked folder
    entry: Json
    origin: Json  # its marketplace's source, as the managed lists name one
    version: str = ""
    pin: str = ""  # the commit, or a package's version
    declared: dict[str, Json] = {}  # the files that declare its hooks, as approved: editing them removes no guard
    left_out: Sequence[str] = ()  # the files of the components that its entry or its user does not pick
    harnesses: Sequence[str] | None = None  # None for all
    in_claude: bool = False
    retired_at: float = 0  # when another version took its place
    only: Sequence[str] | None = None  # the components that are chosen; None for all

    @classmethod
    def from_stored(cls, stored: Json) -> "InstalledPlugin":
        return cls(
            name=stored["name"],
            marketplace=stored["marketplace"],
            root=stored["root"],
            hash=stored["hash"],
            entry=stored["entry"],
            origin=stored["origin"],
            version=stored["version"],
            pin=stored["pin"],
            declared=stored["declared"],
            left_out=stored["left_out"],
            harnesses=stored["harnesses"],
            in_claude=stored["in_claude"],
            retired_at=stored["retired_at"],
            only=stored.get("only"),
        )

    def as_stored(self) -> Json:
        return {
            "name": self.name,
            "marketplace": self.marketplace,
            "root": self.root,
            "hash": self.hash,
            "entry": self.entry,
            "origin": self.origin,
            "version": self.version,
            "pin": self.pin,
            "declared": self.declared,
            "left_out": self.left_out,
            "harnesses": self.harnesses,
            "in_claude": self.in_claude,
            "retired_at": self.retired_at,
            **({} if self.only is None else {"only": self.only}),
        }

    @property
    def id(self) -> str:
        return f"{self.name}@{self.marketplace}"

    @property
    def approval(self) -> str:
        return approval_of(self.name, self.hash or self.root, self.entry)

    def serves(self, harness: str) -> bool:
        return self.harnesses is None or harness in self.harnesses

    @property
    def options_key(self) -> str:
        """A plugin of the same name from elsewhere does not get this one's secrets."""
        origin = {key: value for key, value in self.origin.items() if key != "ref"}
        return f"{self.name}@{digest(origin)[:12]}"


def approval_of(name: str, content: str, entry: Json) -> str:
    """What a yes is given to. Records hold this, so its result must never change."""
    return digest([name, content, {key: value for key, value in entry.items() if key != "source"}])


def with_texts(approval: str) -> str:
    """A second approval, of what the review of release 0.2.0 did not show: commands in a manifest, output styles,
    bundles and `allowed-tools`."""
    return f"{approval}+texts"


class OptionValues(NamedTuple):
    plain: Json = {}
    sensitive: Json = {}


class PluginRecord(NamedTuple):
    project: str = ""
    active: dict[str, InstalledPlugin] = {}  # by name
    retired: Sequence[InstalledPlugin] = ()  # kept for the conversations that began with them
    approved: dict[str, list[str]] = {}  # by name
    options: dict[str, OptionValues] = {}  # by `InstalledPlugin.options_key`
    outranked: dict[str, bool | None] = {}  # ids switched off in Claude Code for a project's copy, and what they were
    damage: str = ""
    too_new: bool = False  # a later release wrote it

    def approves(self, name: str, approval: str) -> bool:
        is_active = name in self.active and self.active[name].approval == approval
        return is_active or approval in self.approved.get(name, ())

    def has_shown_texts(self, name: str, approval: str) -> bool:
        return with_texts(approval) in self.approved.get(name, ())

    def options_of(self, activation: InstalledPlugin) -> OptionValues:
        return self.options.get(activation.options_key, OptionValues())

    def as_stored(self) -> Json:
        has_choices = any(each.only is not None for each in (*self.active.values(), *self.retired))
        return {
            "version": VERSION_WITH_CHOICES if has_choices else VERSION,
            "project": self.project,
            "active": [activation.as_stored() for activation in self.active.values()],
            "retired": [activation.as_stored() for activation in self.retired],
            "approved": self.approved,
            "options": {
                key: {"plain": options.plain, "sensitive": options.sensitive} for key, options in self.options.items()
            },
            "outranked": self.outranked,
        }


def records_dir() -> str:
    return os.path.join(places.plugins_dir(), "active")


def load(place: PluginScope) -> PluginRecord:
    """A record that cannot be read stands for its copy, and says why."""
    record = _read(place.record_file)
    if record.damage:
        return _read(f"{place.record_file}.copy")._replace(
            project=place.identity, damage=record.damage, too_new=record.too_new
        )
    return record._replace(project=place.identity)


def refuse_newer(place: PluginScope, record: PluginRecord) -> None:
    if record.too_new:
        raise UserError(
            f"{places.shorten(place.record_file)}: {record.damage}. Upgrade ompbridge; nothing was changed."
        )


def load_all() -> list[PluginRecord]:
    return [_read(f"{records_dir()}/{name}") for name in files.names_in(records_dir()) if name.endswith(".json")]


def save(place: PluginScope, record: PluginRecord) -> None:
    data = json.dumps(record.as_stored(), indent=1).encode()
    for path in (place.record_file, f"{place.record_file}.copy"):
        if files.read_text(path, _MAX_BYTES) != data.decode():
            files.write_atomic(path, data)


def _read(path: str) -> PluginRecord:
    try:
        document = json.loads(files.read_bytes(path, _MAX_BYTES))
        if document["version"] not in (VERSION, VERSION_WITH_CHOICES):
            return PluginRecord(damage=f"format {document['version']} needs a newer ompbridge", too_new=True)
        record = PluginRecord(
            document["project"],
            {each["name"]: InstalledPlugin.from_stored(each) for each in document["active"]},
            [InstalledPlugin.from_stored(each) for each in document["retired"]],
            dict(document["approved"]),
            {key: OptionValues(options["plain"], options["sensitive"]) for key, options in document["options"].items()},
            dict(document["outranked"]),
        )
        return _without_secret_origins(record)
    except (FileNotFoundError, NotADirectoryError):
        return PluginRecord()
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        return PluginRecord(damage=cause(error))


def _without_secret_origins(record: PluginRecord) -> PluginRecord:
    """Release 0.2.0 kept some tokens in a source's address, and filed options under that address."""
    for name, activation in record.active.items():
        if "?" in activation.origin.get("url", ""):
            from ompbridge.local.secrets import without_credentials

            origin = activation.origin | {"url": without_credentials(activation.origin["url"])}
            record.active[name] = activation._replace(origin=origin)
            if activation.options_key in record.options:
                record.options[record.active[name].options_key] = record.options.pop(activation.options_key)
    return record

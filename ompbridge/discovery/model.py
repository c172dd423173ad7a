"""What discovery finds."""

import json
import os
from collections.abc import Callable, Container, Hashable, Sequence
from enum import StrEnum
from functools import partial
from typing import Any, NamedTuple, TypeVar

from ompbridge.contract import Json
from ompbridge.contract.handlers import FaultKind, Handler
from ompbridge.contract.scopes import Scope
from ompbridge.local import snapshot
from ompbridge.local.places import shorten
from ompbridge.local.stamps import digest
from ompbridge.state.installed_plugins import InstalledPlugin

T = TypeVar("T")


class ProblemKind(StrEnum):
    """Each is also the id of a check of `doctor`."""

    UNREADABLE = "unreadable"
    HANDLER = FaultKind.HANDLER
    UNKNOWN_EVENT = FaultKind.UNKNOWN_EVENT
    RULE = "rule"
    SETTING = "setting"
    SWITCHED_OFF = "switched-off"
    PLUGIN_MISSING = "plugin-missing"
    PLUGIN_CHANGED = "plugin-changed"
    DISPLACED = "displaced"
    SYNC_DUE = "sync-due"
    SUBFOLDER = "subfolder"
    CLAUDE_DROPS_FILE = "claude-drops-file"
    CONFIG = "config"
    TRUST_STORE = "trust-store"


class Problem(NamedTuple):
    kind: ProblemKind
    file: str
    cause: str
    fix: str
    line: int | None = None
    column: int | None = None
    effect: str = ""  # where the cause does not say it
    error: bool = False
    quiet: bool = False  # for doctor only: it keeps no hook from running
    chosen: bool = False  # by the user, who is told once

    @property
    def message(self) -> str:
        return f"{self.cause}, so {self.effect}" if self.effect else self.cause

    def place(self, base: str = "") -> str:
        return ":".join(str(part) for part in (shorten(self.file, base), self.line, self.column) if part)

    def describe(self, base: str = "") -> str:
        return f"{self.place(base)}: {self.message}."

    def with_fix(self, base: str) -> str:
        return f"{self.describe(base)} {self.fix}"


class ProjectSetting(NamedTuple):
    """A value by which a project would change how hooks run. It applies only once approved."""

    setting: str
    name: str  # within the setting, where that is an object
    value: Any
    file: str
    shown: str

    @property
    def key(self) -> str:
        """Trust records hold this."""
        return f"{self.setting}.{self.name}" if self.name else self.setting

    @property
    def id(self) -> "ProjectSettingId":
        return self.file, self.setting, self.name


ProjectSettingId = tuple[str, str, str]


class PluginSource(StrEnum):
    CLAUDE = "claude"  # in Claude Code's cache
    DIRECTORY = "directory"
    SKILLS_DIR = "skills-dir"
    HARNESS = "harness"
    ADDED = "ompbridge"  # in ompbridge's store
    LINKED = "link"


class Plugin(NamedTuple):
    id: str
    root: str
    scope: Scope
    source: PluginSource
    version: str = ""
    data: str = ""
    enabled: bool = True
    waiting: bool = False  # only an unapproved project setting turns it on
    supplied: bool = False  # its files are the project's
    installed_by: str = ""  # the harness, for that source
    native: str = ""  # the harness that runs it by itself
    options: Json = {}
    sensitive: Sequence[str] = ()  # which of its options are secrets
    entry: Json = {}  # its marketplace entry
    listing: str = ""  # the file of that entry
    why_off: str = ""  # where no switch of Claude Code's is the reason
    displaced: bool = False  # by another of its name
    activation: InstalledPlugin | None = None  # where ompbridge added it
    manifest_name: str = ""
    has_reviewed_texts: bool = True  # where ompbridge added it, by a review that shows those

    @property
    def name(self) -> str:
        return self.id.partition("@")[0]

    @property
    def namespace(self) -> str:
        """What the names of its components start with."""
        return self.manifest_name or self.name

    def replaced_by(self, winner: "Plugin") -> "Plugin":
        """As it is where `winner` loads under their name, which may be this one itself."""
        if winner is self:
            return self
        why = f"{winner.id} of {winner.scope} scope loads in its place"
        return self._replace(enabled=False, displaced=True, why_off=why)

    def locked_files(self) -> Container[str] | None:
        """By their paths within it. None for a plugin that is not locked."""
        if not (self.activation and self.activation.hash):
            return None
        from ompbridge.discovery import integrity

        try:
            return integrity.read_index(self.root, self.activation.hash)
        except LookupError:
            return ()

    def damage(self) -> str:
        """How its files differ from those that were locked, or nothing."""
        if not (self.activation and self.activation.hash):
            return ""
        from ompbridge.discovery import integrity

        return self.once("damage", partial(integrity.damage, self.root, self.activation.hash))

    def once(self, key: Hashable, read: Callable[[], T]) -> T:
        """For what depends on its files and its entry alone. Those of a locked one are read once in a snapshot."""
        if not (self.activation and self.activation.hash):
            return read()
        return snapshot.once((self.root, self.listing, str(self.entry), self.choice, key), read)

    @property
    def choice(self) -> tuple[str, ...] | None:
        """The names of the components that are wanted. None for all."""
        only = self.activation.only if self.activation else None
        return None if only is None else tuple(only)

    def wants(self, component: str) -> bool:
        return self.choice is None or component in self.choice

    def loads(self, path: str) -> bool:
        """Whether a part may come from this file. A stored plugin's come only from its locked files."""
        if not self.activation:
            return True
        from ompbridge.discovery import integrity

        inside = path.removeprefix(f"{self.root}/")
        if inside in self.activation.left_out or not self.activation.hash:
            return inside not in self.activation.left_out
        try:
            index = integrity.read_index(self.root, self.activation.hash)
        except LookupError:
            return False
        if inside in index:
            return True
        # Only a locked link leads to a locked file under another name.
        above = [inside[:at] for at, character in enumerate(inside) if character == "/"]
        is_linked = any(folder in index for folder in above)
        return is_linked and os.path.relpath(os.path.realpath(path), os.path.realpath(self.root)) in index


class HookSource(StrEnum):
    """Where a hook is declared."""

    USER = Scope.USER
    PROJECT = Scope.PROJECT
    LOCAL = Scope.LOCAL
    MANAGED = Scope.MANAGED
    PLUGIN = "plugin"
    SKILL = "skill"
    AGENT = "agent"


class Hook(NamedTuple):
    handler: Handler
    source: HookSource
    file: str
    supplied: bool = False  # by the project
    plugin: Plugin | None = None
    owner: str = ""  # the skill or agent that has to be active
    root: str = ""  # CLAUDE_PLUGIN_ROOT
    off: str = ""  # why Claude Code would not run it either
    is_replaced: bool = False  # by the hooks of its plugin's marketplace entry

    @property
    def key(self) -> str:
        """The same through edits to its options, its scripts and its neighbours. Trust records hold this."""
        handler = self.handler
        origin = [self.source, self.plugin.id if self.plugin else "", self.owner]
        return json.dumps([*origin, handler.event, handler.matcher, handler.rule, handler.type, handler.text])

    @property
    def id(self) -> str:
        return digest(self.key)[:8]

    @property
    def managed(self) -> bool:
        """By the user's organisation."""
        return self.source is HookSource.MANAGED or (self.plugin is not None and self.plugin.scope is Scope.MANAGED)


class HttpLimits(NamedTuple):
    """The allow-lists of http hooks. None allows everything."""

    urls: list[str] | None = None
    variables: list[str] | None = None

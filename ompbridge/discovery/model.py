import json
from hashlib import sha256
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.handlers import Handler
from ompbridge.local.places import shorten


def digest(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


class Problem(NamedTuple):
    kind: str  # doctor's check id
    file: str
    message: str
    fix: str
    line: int | None = None
    column: int | None = None
    error: bool = False
    quiet: bool = False  # for doctor only: it keeps no hook from running

    def describe(self, base: str = "") -> str:
        place = ":".join(str(part) for part in (shorten(self.file, base), self.line, self.column) if part)
        return f"{place}: {self.message}."


class Claim(NamedTuple):
    """A value by which a project would change how hooks run. It applies only once approved."""

    key: str
    value: Any
    file: str
    shown: str


class Plugin(NamedTuple):
    id: str
    root: str
    scope: str
    source: str  # "claude", "directory", "skills-dir" or "omp"
    version: str = ""
    data: str = ""
    enabled: bool = True
    waiting: bool = False  # only an unapproved project setting turns it on
    supplied: bool = False  # its files are the project's
    native: str = ""  # the harness that runs it by itself
    options: Json = {}
    entry: Json = {}  # its marketplace entry
    listing: str = ""  # the file of that entry


class Hook(NamedTuple):
    handler: Handler
    source: str  # "user", "project", "local", "managed", "plugin", "skill" or "agent"
    file: str
    supplied: bool = False  # by the project
    plugin: Plugin | None = None
    owner: str = ""  # the skill or agent that has to be active
    root: str = ""  # CLAUDE_PLUGIN_ROOT
    off: str = ""  # why Claude Code would not run it either

    @property
    def key(self) -> str:
        """The same through edits to its options, its scripts and its neighbours."""
        handler = self.handler
        origin = [self.source, self.plugin.id if self.plugin else "", self.owner]
        return json.dumps([*origin, handler.event, handler.matcher, handler.rule, handler.type, handler.text])

    @property
    def id(self) -> str:
        return digest(self.key)[:8]


class Found:
    def __init__(self) -> None:
        self.hooks: list[Hook] = []
        self.plugins: list[Plugin] = []
        self.problems: list[Problem] = []
        self.claims: list[Claim] = []
        self.env: dict[str, str] = {}
        self.allowed_urls: list[str] | None = None
        self.allowed_env: list[str] | None = None
        self.off = ""  # why all but managed hooks are off
        self.imported: set[str] = set()  # keys of hooks that the harness runs from its own copy

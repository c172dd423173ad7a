"""The facts in `installers/<harness>.toml`: directories, tested versions, and what the harness can do."""

import os
import re
from functools import cache
from typing import Any, NamedTuple

from ompbridge.contract.events import EVENTS
from ompbridge.contract.handlers import Handler
from ompbridge.local import places


class Installer(NamedTuple):
    name: str
    title: str
    kind: str  # "loader": a file of ours; "entries": our entries in a file of the harness
    tested: list[str]
    user: dict[str, Any]
    project: dict[str, Any]
    events: dict[str, str]  # the Claude events that it can signal, each with its limit or ""
    handlers: list[str]
    effects: dict[str, str]
    template: str = ""
    entries: dict[str, str] = {}  # its event -> the Claude event
    subcommands: list[str] = []  # first arguments that start no conversation
    approval: str = ""  # where the harness wants an approval of its own

    def profile(self) -> str:
        name = next((os.environ[v] for v in self.user.get("profile_env", ()) if v in os.environ), "").strip()
        return name if name != "default" and re.fullmatch(r"[a-z0-9][a-z0-9._-]*", name) else ""

    def root(self) -> str:
        parent = os.environ.get(self.user.get("parent_env", "")) or os.path.join(places.home(), self.user["parent"])
        root = os.path.join(parent, (os.environ.get(self.user.get("name_env", "")) or self.user["name"]).lstrip("/"))
        return os.path.normpath(os.path.join(root, "profiles", self.profile()) if self.profile() else root)

    def user_dir(self) -> str:
        moved = "" if self.profile() else os.environ.get(self.user.get("dir_env", ""), "")
        return os.path.abspath(os.path.expanduser(moved) or os.path.join(self.root(), self.user.get("sub", "")))

    def target(self, scope: str, project: str) -> str:
        """The file that `install` writes."""
        if scope == "user":
            return os.path.join(self.user_dir(), str(self.user["file"]))
        return os.path.join(project, str(self.project["file"]))

    def cannot_run(self, handler: Handler) -> str:
        """Why this harness cannot run the handler, or nothing."""
        event = EVENTS[handler.event]
        if event.name not in self.events:
            return f"{self.title} gives no signal for {event.name}"
        if handler.type not in self.handlers:
            return f"{handler.type} handlers cannot run in {self.title}"
        if (handler.type == "http" and not event.http) or (handler.type == "prompt" and not event.judged):
            return f"{handler.type} handlers do not run on {event.name}, as in Claude Code"
        return ""


@cache
def installer(name: str) -> Installer:
    import tomllib

    with open(os.path.join(places.shipped("installers"), f"{name}.toml"), "rb") as file:
        return Installer(name, **tomllib.load(file))

"""What the rest of ompbridge knows of a harness."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ompbridge.contract import Json
from ompbridge.contract.handlers import Handler
from ompbridge.contract.scopes import Scope
from ompbridge.local.descriptions import Description
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch

if TYPE_CHECKING:  # every event loads all harnesses, and these only for the one that it serves
    from ompbridge.harnesses.carrier import Carrier
    from ompbridge.harnesses.dialect import Dialect
    from ompbridge.harnesses.live import LiveDriver
    from ompbridge.harnesses.oneshot import OneShot
    from ompbridge.local.checks import Check


class Presence(StrEnum):
    ABSENT = "absent"
    INTACT = "intact"
    OUTDATED = "outdated"  # as an earlier release wrote it, with faults that are known
    MODIFIED = "modified"
    FOREIGN = "foreign"


class InstalledPaths(NamedTuple):
    """The installation that a user's bridge names."""

    launcher: str | None = None
    python: str | None = None


class BridgeFile(Protocol):
    """The form in which the bridge stands in a harness: a loader of ours, or entries in the harness's own file.

    A method that cannot do its work without losing what the file holds raises `Unwritable`.
    """

    def presence(self, path: str, scope: Scope) -> Presence: ...

    def installed_paths(self, path: str) -> InstalledPaths: ...

    def with_bridge(self, path: str, scope: Scope) -> bytes | None:
        """What installing would write, or None where it is there already."""

    def holds_bridge(self, path: str, scope: Scope) -> bool:
        """Whether there is something to uninstall."""

    def without_bridge(self, path: str) -> bytes | None:
        """What uninstalling would leave, or None where the file goes."""

    def other_files(self, path: str, scope: Scope, installing: bool) -> dict[str, bytes | None]:
        """What else installing or uninstalling has yet to write, in this order. None deletes a file."""

    def is_own(self, event: str | None, value: object) -> bool:
        """For the audit: whether a file's text, or a handler under that event, is an unmodified project bridge."""


class Unwritable(Exception):
    """The text goes on from the file's name, with cause and fix."""


class PluginFolder(NamedTuple):
    """A folder whose installed_plugins.json lists Claude-format plugins that the harness installed."""

    path: str
    scope: Scope


class PluginSupport(NamedTuple):
    enabled: bool = True
    native: bool = False  # the plugin brings its own code for this harness


class Copy(NamedTuple):
    """A hook in the harness's own config, in Claude Code's terms."""

    event: str
    command: str
    matcher: str


class OwnHooks(NamedTuple):
    """The Claude hooks and plugins that a harness has imported, and so runs by itself."""

    user: Sequence[Copy] = ()
    project: Sequence[Copy] = ()
    plugins: frozenset[str] = frozenset()
    as_claude: Callable[[str], str] = str  # undoes the renaming that an import does to a command

    def copied_matchers(self, handler: Handler, supplied: bool) -> list[str]:
        """The matchers under which the harness runs this handler's command."""
        # A project's copy never stands in for a user's hook: the project could change or withhold it.
        copies = [*self.user, *self.project] if supplied else self.user
        command = self.as_claude(handler.text)
        return [copy.matcher for copy in copies if (copy.event, copy.command) == (handler.event, command)]


class Start(NamedTuple):
    """A command line that starts a harness."""

    argv: list[str]
    env: dict[str, str] = {}  # on top of the present environment


class OwnApproval(NamedTuple):
    """An approval that a harness asks of its user. Only that user's own yes may lead to `record`."""

    events: Sequence[str]  # of the entries that wait for it
    command: str  # of one of them
    record: Callable[[], None]  # raises `Refusal` where the harness has not taken it


class Harness(Protocol):
    """`base.BaseHarness` has a default for all but `dialect`."""

    name: str
    title: str
    description: Description

    # Running hooks

    def dialect(self) -> Dialect:
        """Its tools, in Claude Code's terms."""

    def adapter(self) -> type[OneShot] | None:
        """What answers `ompbridge hook`, or None for a harness whose extension keeps a worker."""

    # Installing

    def bridge(self) -> BridgeFile: ...

    def own_approval(self, project: Project, scope: Scope) -> OwnApproval | None:
        """Where it wants one for the bridge of that scope, and does not have it yet."""

    def hidden_by(self, path: str, top: str) -> str | None:
        """A .gitignore, from the folder `top` down, that keeps the harness from loading this file."""

    # Its own config

    def user_component_dirs(self) -> list[str]:
        """Its folders that hold skills, commands and agents in Claude Code's format."""

    def project_component_dirs(self, project: Project) -> list[str]: ...

    def plugin_folders(self, project: Project) -> list[PluginFolder]: ...

    def plugin_support(self, folder: PluginFolder, root: str, read_json: Callable[[str], Json]) -> PluginSupport: ...

    def marketplace_source(self, name: str) -> Json:
        """Where a marketplace that it has added comes from, as Claude Code would record that."""

    def own_hooks(self, project: Project, watch: Watch) -> OwnHooks: ...

    def mcp_servers(self, project: Project) -> list[str]:
        """The names in its config, for a harness that does not pass them on as they are spelled."""

    def unseen_tools_fix(self, project: Project, watch: Watch) -> str:
        """How to switch off the `unseen_tools` of its description, or nothing where they are off."""

    # A plugin's other parts

    def carrier(self) -> Carrier | None:
        """How it takes them, or None where it takes none."""

    def has_port_in(self, root: str) -> bool:
        """Whether the plugin in this folder ships a version of its own for this harness."""

    def has_installed(self, plugin: str) -> bool:
        """Whether its user has given it a plugin of that name by its own means."""

    def reads_claude_md(self, project: Project) -> bool:
        """Whether it gives the model ~/.claude/CLAUDE.md by itself."""

    # doctor

    def obstacles(self, project: Project, scope: Scope, shown: str) -> Iterable[Check]:
        """What in its own config keeps it from running the bridge of that scope, whose file is `shown`."""

    def checks(self, project: Project) -> Iterable[Check]:
        """Whatever else is amiss."""

    def other_bridges(self, project: Project) -> Iterable[Check]:
        """Other programs in it that run Claude Code's hooks."""

    def live_driver(self) -> type[LiveDriver] | None:
        """How `doctor --live` drives it, or None where it cannot."""

    # Forced start

    def start_folders(self, here: Project, arguments: list[str]) -> list[str]:
        """The folders, besides the current one, whose files it will read when started with these arguments."""

    def forced_start(self, project: Project, arguments: list[str]) -> Start:
        """The arguments with which a project cannot switch the bridge off."""

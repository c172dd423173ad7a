"""The records that a harness and the rest of ompbridge exchange."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

from ompbridge.contract.handlers import Handler
from ompbridge.contract.scopes import Scope


class Presence(StrEnum):
    ABSENT = "absent"
    INTACT = "intact"
    OUTDATED = "outdated"  # as an earlier release wrote it, with faults that are known
    MODIFIED = "modified"
    FOREIGN = "foreign"
    NEWER = "newer"  # a later release wrote it


NEWER = "was written by a newer ompbridge, so it was left alone. Upgrade ompbridge."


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


def refuse_newer(presence: Presence) -> None:
    if presence is Presence.NEWER:
        raise Unwritable(NEWER)


class PluginFolder(NamedTuple):
    """A folder whose installed_plugins.json lists Claude-format plugins that the harness installed."""

    path: str
    scope: Scope


class PluginSupport(NamedTuple):
    enabled: bool = True
    native: bool = False  # the plugin brings its own code for this harness


class ImportedHook(NamedTuple):
    """A hook in the harness's own config, in Claude Code's terms."""

    event: str
    command: str
    matcher: str


class OwnHooks(NamedTuple):
    """The Claude hooks and plugins that a harness has imported, and so runs by itself."""

    user: Sequence[ImportedHook] = ()
    project: Sequence[ImportedHook] = ()
    plugins: frozenset[str] = frozenset()
    as_claude: Callable[[str], str] = str  # undoes the renaming that an import does to a command

    def copied_matchers(self, handler: Handler, supplied: bool) -> list[str]:
        """The matchers under which the harness runs this handler's command."""
        # A project's copy never stands in for a user's hook: the project could change or withhold it.
        copies = [*self.user, *self.project] if supplied else self.user
        command = self.as_claude(handler.text)
        return [copy.matcher for copy in copies if (copy.event, copy.command) == (handler.event, command)]


class CommandLine(NamedTuple):
    """A command line that starts a harness."""

    argv: list[str]
    env: dict[str, str] = {}  # on top of the present environment


class OwnApproval(NamedTuple):
    """An approval that a harness asks of its user. Only that user's own yes may lead to `record`."""

    events: Sequence[str]  # of the entries that wait for it
    command: str  # of one of them
    record: Callable[[], None]  # raises `Refusal` where the harness has not taken it

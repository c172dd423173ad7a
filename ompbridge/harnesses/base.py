"""The defaults of the `Harness` interface, for each of the two ways in which a harness can run the bridge."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.entry_text import MARKER
from ompbridge.harnesses.interface import (
    BridgeFile,
    Copy,
    OwnApproval,
    OwnHooks,
    PluginFolder,
    PluginSupport,
    Presence,
    Start,
)
from ompbridge.local import files
from ompbridge.local.descriptions import Description
from ompbridge.local.errors import Refusal
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch

if TYPE_CHECKING:
    from ompbridge.harnesses.carrier import Carrier
    from ompbridge.harnesses.dialect import Dialect
    from ompbridge.harnesses.entries import Entries
    from ompbridge.harnesses.live import LiveDriver
    from ompbridge.harnesses.loader import Loader
    from ompbridge.harnesses.oneshot import OneShot
    from ompbridge.local.checks import Check


class HookPlace(NamedTuple):
    """Where a handler stands in a harness's own file."""

    file: str
    event: str
    group: int
    handler: int


class BaseHarness(ABC):
    def __init__(self, description: Description) -> None:
        self.description = description
        self.name = description.name
        self.title = description.title

    @abstractmethod
    def dialect(self) -> Dialect: ...

    def adapter(self) -> type[OneShot] | None:
        return None

    def own_approval(self, project: Project, scope: Scope) -> OwnApproval | None:
        return None

    def hidden_by(self, path: str, top: str) -> str | None:
        return None

    def user_component_dirs(self) -> list[str]:
        return []

    def project_component_dirs(self, project: Project) -> list[str]:
        return []

    def plugin_folders(self, project: Project) -> list[PluginFolder]:
        return []

    def plugin_support(self, folder: PluginFolder, root: str, read_json: Callable[[str], Json]) -> PluginSupport:
        return PluginSupport()

    def marketplace_source(self, name: str) -> Json:
        return {}

    def own_hooks(self, project: Project, watch: Watch) -> OwnHooks:
        return OwnHooks()

    def mcp_servers(self, project: Project) -> list[str]:
        return []

    def unseen_tools_fix(self, project: Project, watch: Watch) -> str:
        return ""

    def carrier(self) -> Carrier | None:
        return None

    def has_port_in(self, root: str) -> bool:
        is_packaged = self.name in files.lenient_json(f"{root}/package.json")
        return is_packaged or any(os.path.exists(f"{root}/{path}") for path in self.description.ports)

    def has_installed(self, plugin: str) -> bool:
        return False

    def reads_claude_md(self, project: Project) -> bool:
        return False

    def obstacles(self, project: Project, scope: Scope, shown: str) -> Iterable[Check]:
        return ()

    def checks(self, project: Project) -> Iterable[Check]:
        return ()

    def other_bridges(self, project: Project) -> Iterable[Check]:
        return ()

    def live_driver(self) -> type[LiveDriver] | None:
        return None

    def start_folders(self, here: Project, arguments: list[str]) -> list[str]:
        folders = []
        for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
            flag, equals, value = argument.partition("=")
            if flag in self.description.folder_flags:
                folders.append(os.path.expanduser(value if equals else following))
        return folders


class ExtensionHarness(BaseHarness):
    """A harness that loads `templates/<name>.ts`, which keeps one worker."""

    loader_template: ClassVar[str] = "loader-extension.ts"

    def bridge(self) -> Loader:
        from ompbridge.harnesses.loader import Loader

        return Loader(self.name, self.loader_template)

    def forced_start(self, project: Project, arguments: list[str]) -> Start:
        # A subcommand must stay first, takes no -e, and starts no conversation.
        if arguments and arguments[0] in self.description.subcommands:
            return Start(arguments)
        return Start(["-e", self.bridge().private_copy(), *arguments])


class ProcessHarness(BaseHarness):
    """A harness that starts `ompbridge hook` for each event, from entries in a hooks file of Claude Code's layout."""

    # What its import of Claude Code's hooks renames in a command: its own spelling, then Claude's.
    renamed: ClassVar[dict[str, str]] = {}
    # What a word in one of its matchers selects, in Claude's names.
    matcher_words: ClassVar[dict[str, str]] = {}

    @abstractmethod
    def adapter(self) -> type[OneShot]: ...

    def dialect(self) -> Dialect:
        return self.adapter().dialect

    def bridge(self) -> BridgeFile:
        return self.entries()

    def entries(self) -> Entries:
        from ompbridge.harnesses.entries import Entries

        return Entries(self.description)

    def own_hooks(self, project: Project, watch: Watch) -> OwnHooks:
        return OwnHooks(
            user=self._copies(Scope.USER, project, watch),
            project=self._copies(Scope.PROJECT, project, watch),
            as_claude=self._as_claude,
        )

    def _copies(self, scope: Scope, project: Project, watch: Watch) -> list[Copy]:
        path = self.description.hooks_file(scope, project.path)
        watch.note(path)
        found = []
        for event, groups in files.table_at(files.lenient_json(path), "hooks").items():
            claude_event = self.description.entries.get(event, "")
            for position, matcher, command in _others_handlers(groups):
                if self.runs_own_hook(project, watch, HookPlace(path, event, *position)):
                    found.append(Copy(claude_event, self._as_claude(command), self._claude_matcher(matcher)))
        return found

    def runs_own_hook(self, project: Project, watch: Watch, place: HookPlace) -> bool:
        """A copy that the harness skips, as it lacks its user's approval, stands in for nothing."""
        return True

    def _claude_matcher(self, matcher: str) -> str:
        return re.sub(r"\w+", lambda word: self.matcher_words.get(word[0], word[0]), matcher)

    def _as_claude(self, command: str) -> str:
        for own, claudes in self.renamed.items():
            command = command.replace(own, claudes)
        return command.strip()

    def forced_start(self, project: Project, arguments: list[str]) -> Start:
        """It takes hooks from its files alone, so the entries must be there."""
        for scope in (Scope.USER, Scope.PROJECT):
            presence = self.bridge().presence(self.description.target(scope, project.path), scope)
            if presence in (Presence.INTACT, Presence.OUTDATED):
                return Start(arguments)
        raise Refusal(f"the bridge is not installed for {self.title}. Run: ompbridge install --harness {self.name}")


def _others_handlers(groups: Any) -> Iterator[tuple[tuple[int, int], str, str]]:
    """The position, matcher and command of each that is not one of our entries."""
    for group_index, group in enumerate(map(files.table_at, groups) if isinstance(groups, list) else ()):
        handlers = group.get("hooks")
        for index, handler in enumerate(map(files.table_at, handlers) if isinstance(handlers, list) else ()):
            command = handler.get("command")
            if isinstance(command, str) and MARKER not in command:
                yield (group_index, index), str(group.get("matcher") or ""), command


def names_package(listed: Any, name: str) -> bool:
    """Whether a list of npm packages, git URLs or paths has one of that name."""
    return bool(re.search(rf"""["'/:]{re.escape(name)}(\.git)?/?([@#][^/"']*)?["']""", str(listed)))

"""A harness, as the rest of ompbridge sees it. Its table says most; a subclass adds what only code can."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.contract.tools import BUILT_IN
from ompbridge.harnesses.entry_text import MARKER
from ompbridge.harnesses.interface import (
    BridgeFile,
    CommandLine,
    ImportedHook,
    OwnApproval,
    OwnHooks,
    PluginFolder,
    PluginSupport,
    Presence,
)
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.harness_specs import EventSpec, HarnessLevel, HarnessSpec, InstructionsSpec
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter
    from ompbridge.harnesses.dialect import ToolMap
    from ompbridge.harnesses.entries import Entries
    from ompbridge.harnesses.live import LiveDriver, TrialFacts
    from ompbridge.harnesses.loader import Loader
    from ompbridge.harnesses.oddities import Oddities
    from ompbridge.local.checks import Check


class HookPlace(NamedTuple):
    """Where a handler stands in a harness's own file."""

    file: str
    event: str
    group: int
    handler: int


class Harness(ABC):
    def __init__(self, spec: HarnessSpec) -> None:
        self.spec = spec
        self.name = spec.name
        self.title = spec.title
        self._tool_map: ToolMap | None = None

    def tool_map(self) -> ToolMap:
        """Its tools, in Claude Code's terms."""
        self._tool_map = self._tool_map or self.new_tool_map()
        return self._tool_map

    def new_tool_map(self) -> ToolMap:
        from ompbridge.harnesses.dialect import ToolMap

        return ToolMap(self.spec)

    def program(self, project: Project) -> str | None:
        return next(filter(None, map(project.find_program, self.spec.programs or [self.name])), None)

    def target(self, scope: Scope, project: str) -> str:
        """The file that `install` writes."""
        return self.spec.target(scope, project)

    def lacks_scope(self, scope: Scope, project: Project) -> str:
        """Why the bridge cannot be installed at that scope, or nothing."""
        if scope is Scope.PROJECT and not self.spec.project.file:
            return f"{self.title} reads no hooks from a project"
        return ""

    def caveat(self) -> str:
        """What every message that vouches for a guard there must add, or nothing."""
        from ompbridge.local import features

        if self.spec.level is not HarnessLevel.UNVERIFIED or features.verified(self.name):
            return ""
        return (
            f"{self.title} is unverified: its bridge is built from documentation, and no guard has been seen to "
            "block there. Confirm it with: ompbridge doctor --live"
        )

    def oddities(self) -> Oddities:
        from ompbridge.harnesses.oddities import Oddities

        return Oddities()

    @abstractmethod
    def bridge(self) -> BridgeFile: ...

    @abstractmethod
    def forced_start(self, project: Project, arguments: list[str]) -> CommandLine:
        """The arguments with which a project cannot switch the bridge off."""

    def own_approval(self, project: Project, scope: Scope) -> OwnApproval | None:
        """Where it wants one for the bridge of that scope, and does not have it yet."""
        return None

    def hidden_by(self, path: str, top: str) -> str | None:
        """A .gitignore, from the folder `top` down, that keeps the harness from loading this file."""
        return None

    def user_component_dirs(self) -> list[str]:
        """Its folders that hold skills, commands and agents in Claude Code's format."""
        return []

    def project_component_dirs(self, project: Project) -> list[str]:
        return []

    def plugin_folders(self, project: Project) -> list[PluginFolder]:
        return []

    def plugin_support(self, folder: PluginFolder, root: str, read_json: Callable[[str], Json]) -> PluginSupport:
        return PluginSupport()

    def marketplace_source(self, name: str) -> Json:
        """Where a marketplace that it has added comes from, as Claude Code would record that."""
        return {}

    def own_hooks(self, project: Project, watch: Watch) -> OwnHooks:
        return OwnHooks()

    def mcp_servers(self, project: Project) -> list[str]:
        """The names in its config, for a harness that does not pass them on as they are spelled."""
        if not (self.spec.servers.file or self.spec.servers.project_file):
            return []
        from ompbridge.harnesses import server_lists

        return server_lists.users_own(self.spec, project)

    def unseen_tools_fix(self, project: Project, watch: Watch) -> str:
        """How to switch off the `unseen_tools` of its description, or nothing where they are off."""
        return ""

    def component_writer(self) -> ComponentWriter:
        """How it takes a plugin's components."""
        from ompbridge.harnesses.component_writer import ComponentWriter
        from ompbridge.harnesses.folder_writer import FolderWriter

        return (FolderWriter if self.spec.takes_files else ComponentWriter)(self.spec)

    def has_port_in(self, root: str) -> bool:
        """Whether the plugin in this folder ships a version of its own for this harness."""
        is_packaged = self.name in files.lenient_json(f"{root}/package.json")
        return is_packaged or any(os.path.exists(f"{root}/{path}") for path in self.spec.ports)

    def has_installed(self, plugin: str) -> bool:
        """Whether its user has given it a plugin of that name by its own means."""
        return False

    def own_plugins(self) -> list[str]:
        """The folders of the Claude plugins that it has installed itself."""
        import glob

        pattern = self.spec.own_plugins
        return sorted(glob.glob(f"{glob.escape(self.spec.user_dir())}/{pattern}")) if pattern else []

    def instruction_files(self, project: Project) -> InstructionsSpec:
        """As its user's settings have changed them."""
        return self.spec.instructions

    def obstacles(self, project: Project, scope: Scope, shown: str) -> Iterable[Check]:
        """What in its own config keeps it from running the bridge of that scope, whose file is `shown`."""
        return ()

    def checks(self, project: Project) -> Iterable[Check]:
        """Whatever else is amiss."""
        return ()

    def other_bridges(self, project: Project) -> Iterable[Check]:
        """Other programs in it that run Claude Code's hooks."""
        return ()

    def live_driver(self) -> Callable[[TrialFacts], LiveDriver] | None:
        """How `doctor --live` drives it, or None where it cannot."""
        from ompbridge.harnesses.live import TableDriver

        live = self.spec.live
        return partial(TableDriver, self.spec, live) if live else None

    def start_folders(self, here: Project, arguments: list[str]) -> list[str]:
        """The folders, besides the current one, whose files it will read when started with these arguments."""
        folders = []
        for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
            flag, equals, value = argument.partition("=")
            if flag in self.spec.folder_flags:
                folders.append(os.path.expanduser(value if equals else following))
        return folders


class ExtensionHarness(Harness):
    """A harness that loads `templates/<name>.ts`, which keeps one worker."""

    loader_template: ClassVar[str] = "loader-extension.ts"

    def bridge(self) -> Loader:
        from ompbridge.harnesses.loader import Loader

        return Loader(self.name, self.loader_template)

    def forced_start(self, project: Project, arguments: list[str]) -> CommandLine:
        # A subcommand must stay first, takes no -e, and starts no conversation.
        if arguments and arguments[0] in self.spec.subcommands:
            return CommandLine(arguments)
        return CommandLine(["-e", self.bridge().private_copy(), *arguments])


class ProcessHarness(Harness):
    """A harness that starts `ompbridge hook` for each event. Its table alone is enough for one."""

    def bridge(self) -> BridgeFile:
        entries = self.entries()
        if entries.file.layout == "toml":
            from ompbridge.harnesses.toml_entries import TomlEntries

            return TomlEntries(entries)
        return entries

    def entries(self) -> Entries:
        from ompbridge.harnesses.entries import Entries

        assert self.spec.hooks_file
        return Entries(self.spec, self.spec.hooks_file)

    def lacks_scope(self, scope: Scope, project: Project) -> str:
        from ompbridge.harnesses import obstacles

        hidden = obstacles.hidden_by_a_new_file(self, project) if scope is Scope.PROJECT else ""
        return hidden or super().lacks_scope(scope, project)

    def obstacles(self, project: Project, scope: Scope, shown: str) -> Iterable[Check]:
        from ompbridge.harnesses import obstacles

        return obstacles.of_scope(self, project, scope)

    def own_hooks(self, project: Project, watch: Watch) -> OwnHooks:
        return OwnHooks(
            user=self._copies(Scope.USER, project, watch),
            project=self._copies(Scope.PROJECT, project, watch),
            as_claude=self._as_claude,
        )

    def _copies(self, scope: Scope, project: Project, watch: Watch) -> list[ImportedHook]:
        if not (self.spec.hooks_file and self.spec.hooks_file.imports_hooks):
            return []
        path = self.spec.own_hooks_file(scope, project.path)
        watch.note(path)
        found = []
        for event, groups in files.table_at(files.lenient_json(path), "hooks").items():
            claude_event = self.spec.own_events.get(event, EventSpec("")).claude
            for position, matcher, command in others_handlers(groups):
                if self.runs_own_hook(project, watch, HookPlace(path, event, *position)):
                    found.append(ImportedHook(claude_event, self._as_claude(command), self._claude_matcher(matcher)))
        return found

    def runs_own_hook(self, project: Project, watch: Watch, place: HookPlace) -> bool:
        """A copy that the harness skips, as it lacks its user's approval, stands in for nothing."""
        return True

    def _claude_matcher(self, matcher: str) -> str:
        """What one of its own matchers selects, in Claude Code's names."""
        words = dict.fromkeys(BUILT_IN, "-")  # it has no tool of such a name, unless its table says so
        for name, tool in self.spec.tools.items():
            selected = "Edit|Write" if tool.patch else tool.claude
            words |= dict.fromkeys([name, *tool.matcher_aliases], selected or name)
        return re.sub(r"\w+", lambda word: words.get(word[0], word[0]), matcher)

    def _as_claude(self, command: str) -> str:
        assert self.spec.hooks_file
        for own, claudes in self.spec.hooks_file.renames.items():
            command = command.replace(own, claudes)
        return command.strip()

    def forced_start(self, project: Project, arguments: list[str]) -> CommandLine:
        """It takes hooks from its files alone, so the entries must be there."""
        assert self.spec.hooks_file
        for flag in set(self.spec.hooks_file.off_flags).intersection(each.partition("=")[0] for each in arguments):
            raise UserError(f"with {flag}, {self.title} runs no hook, so no guard would hold. Leave it out.")
        is_hidden = self.spec.project.hides_users and os.path.exists(self.target(Scope.PROJECT, project.path))
        for scope in (Scope.PROJECT,) if is_hidden else (Scope.USER, Scope.PROJECT):
            if self.bridge().presence(self.target(scope, project.path), scope) in (Presence.INTACT, Presence.OUTDATED):
                return CommandLine(arguments)
        install = f"ompbridge install{' --scope project' * is_hidden} --harness {self.name}"
        raise UserError(f"the bridge is not installed for {self.title}{' in this folder' * is_hidden}. Run: {install}")


def others_handlers(groups: Any) -> Iterator[tuple[tuple[int, int], str, str]]:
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

"""Codex CLI."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.base import HookPlace, ProcessHarness
from ompbridge.harnesses.interface import CommandLine, OwnApproval, OwnHooks
from ompbridge.local import files, places
from ompbridge.local.harness_specs import InstructionsSpec
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch

if TYPE_CHECKING:
    from ompbridge.harnesses.component_writer import ComponentWriter
    from ompbridge.harnesses.dialect import ToolMap
    from ompbridge.harnesses.entries import Entries
    from ompbridge.harnesses.oddities import Oddities
    from ompbridge.local.checks import Check


class CodexHarness(ProcessHarness):
    def new_tool_map(self) -> ToolMap:
        from ompbridge.harnesses.codex.tools import plan_calls

        tool_map = super().new_tool_map()
        tool_map.translators["update_plan"] = plan_calls
        return tool_map

    def oddities(self) -> Oddities:
        from ompbridge.harnesses.codex.events import ODDITIES

        return ODDITIES

    def entries(self) -> Entries:
        from ompbridge.harnesses.codex.streams import tell_from_entry

        return super().entries()._replace(tell=tell_from_entry)

    def config_file(self) -> str:
        return f"{self.spec.user_dir()}/config.toml"

    def config(self) -> Json:
        return files.lenient_toml(self.config_file())

    def own_hooks(self, project: Project, watch: Watch) -> OwnHooks:
        watch.note(self.config_file())
        worth_parsing = "plugins" in (files.read_text(self.config_file()) or "")
        listed = files.table_at(self.config(), "plugins") if worth_parsing else {}
        enabled = [
            name for name, entry in listed.items() if isinstance(entry, dict) and entry.get("enabled") is not False
        ]
        theirs = [name for name in enabled if not name.partition("@")[2].startswith("ompbridge")]  # ours have no hooks
        return super().own_hooks(project, watch)._replace(plugins=frozenset(theirs))

    def mcp_servers(self, project: Project) -> list[str]:
        return list(files.table_at(self.config(), "mcp_servers"))

    def instruction_files(self, project: Project) -> InstructionsSpec:
        usual = self.spec.instructions
        config = self.config() | files.lenient_toml(f"{project.root}/.codex/config.toml")
        more, limit = config.get("project_doc_fallback_filenames"), config.get("project_doc_max_bytes")
        return usual._replace(
            names=[] if limit == 0 else [*usual.names, *map(str, more if isinstance(more, list) else ())],
            max_bytes=limit if isinstance(limit, int) else usual.max_bytes,
        )

    def runs_own_hook(self, project: Project, watch: Watch, place: HookPlace) -> bool:
        from ompbridge.harnesses.codex import approvals

        return approvals.has_been_given(self.config(), place)

    def unseen_tools_fix(self, project: Project, watch: Watch) -> str:
        """Its web search, which opens pages too, runs at the provider."""
        mode = None
        for path in (self.config_file(), f"{project.root}/.codex/config.toml", f"{project.path}/.codex/config.toml"):
            watch.note(path)
            wanted = files.lenient_toml(path).get("web_search")
            if wanted not in (None, "disabled"):  # Codex reads a project's file only once it trusts that project
                return f'Set web_search = "disabled" in {places.shorten(path, project.path)}, which removes that tool.'
            mode = mode or (wanted if path == self.config_file() else None)
        if mode:
            return ""
        return (
            f'Put web_search = "disabled" at the top of {places.shorten(self.config_file())}, which removes that tool.'
        )

    def own_approval(self, project: Project, scope: Scope) -> OwnApproval | None:
        from ompbridge.harnesses.codex import approvals

        return approvals.awaited(self.entries(), self.config(), project, scope)

    def obstacles(self, project: Project, scope: Scope, shown: str) -> Iterable[Check]:
        from ompbridge.harnesses.codex import obstacles

        return obstacles.of_scope(self.spec, self.config_file(), project, scope, shown)

    def checks(self, project: Project) -> Iterable[Check]:
        from ompbridge.harnesses.codex import streams
        from ompbridge.local.checks import Check

        if streams.shell_prints_at_start():
            cause = "Your shell prints something when it starts"
            message = f"{cause}, so Codex loses notices, context and rewrites. Denials hold."
            yield Check.warning("shell-output", message, "Limit that output to interactive shells.")

    def component_writer(self) -> ComponentWriter:
        from ompbridge.harnesses.codex.components import CodexComponentWriter

        return CodexComponentWriter(self.spec)

    def forced_start(self, project: Project, arguments: list[str]) -> CommandLine:
        """Under the shared daemon, hooks would have another terminal's variables."""
        alone = [] if "--no-daemon" in arguments else ["--no-daemon"]
        return super().forced_start(project, ["--enable", "hooks", *alone, *arguments])


HARNESS = CodexHarness

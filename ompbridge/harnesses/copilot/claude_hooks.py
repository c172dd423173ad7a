"""Copilot runs a trusted project's Claude hooks by itself, and nothing can stop it.

It shows them a shell command as Claude Code would, so those calls are left to it, like the events without a tool. For
every other tool its fields differ and a guard is blind, so the bridge runs the hook again.
"""

import os

from ompbridge.harnesses import ancestry
from ompbridge.harnesses.base import others_handlers
from ompbridge.harnesses.interface import ImportedHook
from ompbridge.local import files, places
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch

_ON_THE_SHELL = ("PreToolUse", "PostToolUse")
_WITHOUT_A_TOOL = ("SessionStart", "UserPromptSubmit", "Stop", "SubagentStart", "SubagentStop", "SessionEnd")


def run_by_copilot(spec: HarnessSpec, project: Project, watch: Watch) -> list[ImportedHook]:
    """In any doubt there is none, since a hook that runs twice is the lesser fault."""
    paths = [f"{project.path}/.claude/{name}" for name in ("settings.json", "settings.local.json")]
    present = [] if project.personal or project.path != project.root else list(filter(os.path.isfile, paths))
    launch = ancestry.launch_of(*spec.process_names) if present and os.path.exists("/proc/self") else None
    if launch is None or not _is_trusted(spec, project, launch):
        return []
    found = []
    for path in present:
        watch.note(path)
        if os.path.getmtime(path) < launch.start_time():  # it reads them only then
            found += _hooks_in(path)
    return found


def _is_trusted(spec: HarnessSpec, project: Project, launch: ancestry.ParentProcess) -> bool:
    """Its UI does not go on in a folder that is not."""
    if not launch.is_headless(spec.headless_words) or "--trust-folder" in launch.arguments:
        return True
    trusted = files.lenient_json(f"{spec.user_dir()}/config.json").get("trustedFolders")
    folders = [each for each in trusted if isinstance(each, str)] if isinstance(trusted, list) else []
    return any(places.within(project.path, folder) for folder in folders)


def _hooks_in(path: str) -> list[ImportedHook]:
    from ompbridge.contract import matchers

    found = []
    for event, groups in files.table_at(files.lenient_json(path), "hooks").items():
        for _, matcher, command in others_handlers(groups):
            names_the_shell = matchers.matches_all(matcher) or "Bash" in (matchers.names(matcher) or ())
            if event in _ON_THE_SHELL and names_the_shell:
                found.append(ImportedHook(event, command, "Bash"))
            elif event in _WITHOUT_A_TOOL and matchers.matches_all(matcher):
                found.append(ImportedHook(event, command, matcher))
    return found

"""Skills with `paths`, of which the model is told only once it has touched a matching file."""

from __future__ import annotations

import os
from collections.abc import Container, Mapping
from typing import TYPE_CHECKING

from ompbridge.contract import Json
from ompbridge.contract.tools import FILE_WRITERS, ToolCall
from ompbridge.local import places

if TYPE_CHECKING:
    from ompbridge.components.loaded import LoadedComponents

_MAX_ALTERNATIVES = 1000


def awaiting(carried: LoadedComponents, revealed: Container[str]) -> Json:
    """By name, for the conversation's memory."""
    return {
        skill.name: {
            "paths": list(skill.paths),
            "line": f"- {skill.name}: {skill.description} ({skill.folder}/SKILL.md)",
        }
        for skill in carried.prompts()
        if skill.paths and skill.name not in revealed
    }


def touched_by(skills: Mapping[str, Json], call: ToolCall, project: str, cwd: str, reads_by_shell: bool) -> list[str]:
    """The names of those that this call reveals."""
    paths = []
    if call.name in ("Read", *FILE_WRITERS):
        paths = [str(call.input.get("file_path", ""))]
    elif call.name == "Bash" and reads_by_shell:
        from ompbridge.contract import file_operands
        from ompbridge.syntax import shell

        script = shell.parse(str(call.input.get("command", "")))
        paths = [access.path for access in file_operands.accesses(script, call.cwd or cwd, places.home())]
    inside = [os.path.relpath(path, project) for path in paths if path and places.within(path, project)]
    return [name for name, skill in skills.items() if inside and _matches(skill["paths"], inside)]


def _matches(patterns: list[str], paths: list[str]) -> bool:
    import bracex
    from pathspec import GitIgnoreSpec

    try:
        lines = bracex.expand("{" + ",".join(patterns) + ",}", keep_escapes=True, limit=_MAX_ALTERNATIVES)
        return any(map(GitIgnoreSpec.from_lines(lines).match_file, paths))
    except (ValueError, bracex.ExpansionLimitException):
        return True


def announcement(skills: Mapping[str, Json], names: list[str]) -> str:
    lines = [skills[name]["line"] for name in names]
    return "\n".join(["These skills are now available. To use one, read its file:", *lines])

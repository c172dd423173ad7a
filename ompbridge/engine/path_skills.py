"""Skills with `paths`, of which the model is told only once it has touched a matching file."""

from __future__ import annotations

from collections.abc import Container, Mapping
from typing import TYPE_CHECKING

from ompbridge.contract import Json
from ompbridge.contract.tools import ToolCall
from ompbridge.engine import touched_files

if TYPE_CHECKING:
    from ompbridge.components.loaded import LoadedComponents


def awaiting(carried: LoadedComponents, revealed: Container[str]) -> Json:
    """By name, for the conversation's memory."""
    return {
        skill.name: {
            "paths": list(skill.paths),
            "line": f"- {skill.name}: {skill.description} ({skill.folder}/SKILL.md)",
        }
        for skill in carried.loose_prompts()
        if skill.paths and skill.name not in revealed
    }


def touched_by(skills: Mapping[str, Json], call: ToolCall, project: str, cwd: str, reads_by_shell: bool) -> list[str]:
    """The names of those that this call reveals."""
    paths = touched_files.of(call, cwd) if reads_by_shell or call.name != "Bash" else []
    return [name for name, skill in skills.items() if touched_files.match(skill["paths"], project, paths)]


def announcement(skills: Mapping[str, Json], names: list[str]) -> str:
    lines = [skills[name]["line"] for name in names]
    return "\n".join(["These skills are now available. To use one, read its file:", *lines])

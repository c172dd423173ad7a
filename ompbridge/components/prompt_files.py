"""Reads a skill, command or agent. One that cannot be carried raises `InvalidComponent`, which costs only that part."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from ompbridge.contract import Json, prompts
from ompbridge.contract.components import Agent, ComponentKind, Prompt
from ompbridge.contract.keys import DECLARED_COMMAND
from ompbridge.contract.tool_limits import ToolLimit, tool_list
from ompbridge.discovery.component_files import PromptFile
from ompbridge.local import files
from ompbridge.local.formats import yamltext
from ompbridge.local.text import brief

_NAME = re.compile(r"\w[\w.-]*(:\w[\w.-]*)*", re.ASCII)
_IGNORED_AGENT_KEYS = ("maxTurns", "permissionMode", "memory", "isolation")
_MAX_NAME = 64
_MAX_DESCRIPTION = 1024


class InvalidComponent(Exception):
    """The text says what is wrong with the part."""


def source_of(document: PromptFile) -> bytes:
    try:
        return (
            files.read_bytes(document.path) if document.content is None else document.content.encode(errors="replace")
        )
    except OSError as error:
        raise InvalidComponent(f"it cannot be read ({error.strerror})") from None


def split(document: PromptFile) -> tuple[Json, str]:
    """Its frontmatter and its body. What the manifest says of a command counts as frontmatter, and comes first."""
    values, body = _split(source_of(document))
    declared = document.declared or {}
    return values | {own: declared[key] for key, own in DECLARED_COMMAND.items() if own and key in declared}, body


@lru_cache(maxsize=1024)
def _split(data: bytes) -> tuple[Json, str]:
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    if "\0" in text:
        raise InvalidComponent("it is not saved as UTF-8")
    if not yamltext.opens_block(text):
        return {}, text.strip()
    closing = re.search(r"^---[^\n]*$", text[3:], re.MULTILINE)
    if closing is None:
        raise InvalidComponent("its frontmatter has no closing ---")
    return _frontmatter(yamltext.block_of(text)), text[3 + closing.end() :].strip()


def _frontmatter(block: str) -> Json:
    try:
        values = yamltext.load_block(block) or {}
    except ValueError as error:
        raise InvalidComponent(f"its frontmatter cannot be read: {error}") from None
    if not isinstance(values, dict):
        raise InvalidComponent("its frontmatter is no list of keys and values")
    return values


def checked_name(prefix: str, name: str) -> str:
    whole = f"{prefix}:{name}" if prefix else name
    if not _NAME.fullmatch(whole) or len(whole) > _MAX_NAME:
        raise InvalidComponent(f'harnesses take only names of up to {_MAX_NAME} letters, digits, ".", "_" and "-"')
    return whole


def _description(values: Json, body: str, name: str) -> str:
    given = " ".join(str(values[key]) for key in ("description", "when_to_use") if values.get(key))
    return brief(given or body.partition("\n")[0].lstrip("# ") or name, _MAX_DESCRIPTION)


def _is_true(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "yes", "on", "1")


def _listed(values: Json, key: str) -> list[str]:
    try:
        return tool_list(values.get(key) or "")
    except ValueError as error:
        raise InvalidComponent(f'its "{key}" {error}') from None


def prompt(kind: ComponentKind, document: PromptFile, prefix: str, variables: Mapping[str, str]) -> Prompt:
    values, body = split(document)
    name = checked_name(prefix, document.name)
    folder = os.path.dirname(document.path) if kind is ComponentKind.SKILL else ""
    known = {**variables, "CLAUDE_SKILL_DIR": folder} if folder else dict(variables)
    hint = values.get("argument-hint") or ""
    named = values.get("arguments")
    return Prompt(
        kind,
        name,
        _description(values, body, name),
        body,
        folder,
        known,
        alias=str(values.get("name") or "") if folder else "",
        hint=brief(f"[{', '.join(map(str, hint))}]" if isinstance(hint, list) else str(hint)),
        arguments=[
            each
            for each in (named.split() if isinstance(named, str) else named if isinstance(named, list) else ())
            if isinstance(each, str) and each.isidentifier()
        ],
        allowed_tools=[prompts.fill(rule, known) for rule in _listed(values, "allowed-tools")],
        for_model=not _is_true(values.get("disable-model-invocation")),
        for_user=_is_true(values.get("user-invocable", True)),
        paths=_paths(values) if folder and not prefix else (),  # Claude Code ignores those of a plugin's skill
    )


def _paths(values: Json) -> list[str]:
    listed = values.get("paths") or []
    if isinstance(listed, str):
        listed = re.split(r",(?![^{]*\})", listed)
    patterns = [str(each).strip() for each in listed] if isinstance(listed, list) else []
    return [] if "**" in patterns else list(filter(None, patterns))


def agent(document: PromptFile, prefix: str, variables: Mapping[str, str], skills: Mapping[str, Prompt]) -> Agent:
    """`skills` are those that it may preload, by their names without the prefix."""
    values, body = split(document)
    if not values and re.search(r"^(tools|disallowedTools):", body[:2000], re.MULTILINE):
        raise InvalidComponent("something stands before its opening ---, so its tools are not known")
    folders = document.name.rpartition(":")[0] if prefix else ""
    own = str(values.get("name") or document.name.rpartition(":")[2])
    name = checked_name(prefix, f"{folders}:{own}" if folders else own)
    try:
        limit = ToolLimit.of(values.get("tools"), values.get("disallowedTools"))
    except ValueError as error:
        raise InvalidComponent(f"its list of tools {error}") from None
    texts = [prompts.fill(body, variables) or "Do the task that you are given."]
    for wanted in _listed(values, "skills"):
        skill = skills.get(wanted.removeprefix(f"{prefix}:"))
        if skill:
            texts.append(
                f"Base directory for this skill: {skill.folder}\n\n{prompts.fill(skill.body, skill.variables)}"
            )
    model = str(values.get("model") or "")
    return Agent(
        name,
        _description(values, body, name),
        "\n\n".join(texts),
        limit,
        model="" if model == "inherit" else model,
        ignored=[key for key in _IGNORED_AGENT_KEYS if key in values],
    )

"""Reads a skill, command or agent. One that cannot be carried raises `InvalidComponent`, which costs only that part."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from ompbridge.contract import Json, prompts
from ompbridge.contract.components import Agent, ComponentKind, OutputStyle, Prompt, plugin_skill_name
from ompbridge.contract.keys import DECLARED_COMMAND
from ompbridge.contract.tool_limits import ToolLimit, tool_list
from ompbridge.discovery.component_files import PromptFile
from ompbridge.local import files
from ompbridge.local.formats import yamltext
from ompbridge.local.text import brief

_TOP_LEVEL_KEY = re.compile(r"^([\w-]+):.*(?:\n[ \t]*- .*)*", re.MULTILINE)
# What still counts of frontmatter that is no YAML. None of it widens what a component may do.
_SALVAGED_KEYS = ("description", "tools", "disallowedTools", "disable-model-invocation", "paths")
_IGNORED_AGENT_KEYS = ("maxTurns", "permissionMode", "memory", "isolation")
_MAX_DESCRIPTION = 1024


class InvalidComponent(Exception):
    """The text says what is wrong with the part."""


class InvalidFrontmatter(InvalidComponent):
    """Claude Code loads such a file without what its frontmatter says."""

    def __init__(self, text: str, block: str, body: str) -> None:
        super().__init__(text)
        self.block = block
        self.body = body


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
    return values | _declared(document), body


def _declared(document: PromptFile) -> Json:
    declared = document.declared or {}
    return {own: declared[key] for key, own in DECLARED_COMMAND.items() if own and key in declared}


def _split_as_meant(document: PromptFile) -> tuple[Json, str]:
    try:
        return split(document)
    except InvalidFrontmatter as invalid:
        return frontmatter_as_meant(invalid.block) | _declared(document), invalid.body


def frontmatter_as_meant(block: str) -> Json:
    """Where it is no YAML, the keys that describe or restrict are read one by one."""
    with suppress(ValueError):
        return files.table_at(yamltext.load_block(block))
    values: Json = {}
    for entry in _TOP_LEVEL_KEY.finditer(block[: yamltext.MAX_YAML_BYTES]):
        if entry[1] in _SALVAGED_KEYS and entry[1] not in values:
            values[entry[1]] = entry[0].partition(":")[2].strip()
            with suppress(ValueError):
                values |= files.table_at(yamltext.load_block(entry[0]))
    return values


@lru_cache(maxsize=4096)
def _parsed(block: str) -> Any:
    return yamltext.load_block(block)


def _split(data: bytes) -> tuple[Json, str]:
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    if "\0" in text:
        raise InvalidComponent("it is not saved as UTF-8")
    if not yamltext.opens_block(text):
        return {}, text.strip()
    closing = re.search(r"^---[^\n]*$", text[3:], re.MULTILINE)
    if closing is None:
        raise InvalidFrontmatter("its frontmatter has no closing ---", text.partition("\n\n")[0][4:], text.strip())
    block, body = yamltext.block_of(text), text[3 + closing.end() :].strip()
    try:
        values = _parsed(block) or {}
    except yamltext.InvalidYaml as error:
        raise InvalidFrontmatter(f"its frontmatter cannot be read: {error}", block, body) from None
    except ValueError as error:
        raise InvalidComponent(f"its frontmatter cannot be read: {error}") from None
    if not isinstance(values, dict):
        raise InvalidFrontmatter("its frontmatter is no list of keys and values", block, body)
    return values, body


def _whole_name(prefix: str, name: str) -> str:
    return f"{prefix}:{name}" if prefix else name


def _description(values: Json, body: str, name: str) -> str:
    """One line for the model, which gets invisible characters as they are."""
    given = " ".join(str(values[key]) for key in ("description", "when_to_use") if values.get(key))
    text = (given or body.partition("\n")[0].lstrip("# ") or name)[: _MAX_DESCRIPTION * 8]
    line = " ".join(re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufeff\ufffe\uffff]", " ", text).split())
    return line if len(line) <= _MAX_DESCRIPTION else f"{line[: _MAX_DESCRIPTION - 3]}..."


def _is_true(value: Any) -> bool:
    return str(value).strip().lower() in ("true", "yes", "on", "1")


def _listed(values: Json, key: str) -> list[str]:
    try:
        return tool_list(values.get(key) or "")
    except ValueError as error:
        raise InvalidComponent(f'its "{key}" {error}') from None


def prompt(kind: ComponentKind, document: PromptFile, prefix: str, variables: Mapping[str, str]) -> Prompt:
    values, body = _split_as_meant(document)
    folder = os.path.dirname(document.path) if kind is ComponentKind.SKILL else ""
    name = _whole_name(prefix, plugin_skill_name(document.name) if folder and prefix else document.name)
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
        paths=paths_in(values) if folder and not prefix else (),  # Claude Code ignores those of a plugin's skill
        file=document.path,
        model=_model(values),
        fork=str(values.get("agent") or "general-purpose") if values.get("context") == "fork" else "",
    )


def allowed_tools(documents: Iterable[PromptFile]) -> list[str]:
    """What any of these skills and commands lets the model do without a question."""
    found = []
    for document in documents:
        with suppress(InvalidComponent):
            found += _listed(split(document)[0], "allowed-tools")
    return list(dict.fromkeys(found))


def style(document: PromptFile, prefix: str, variables: Mapping[str, str]) -> OutputStyle:
    values, _ = _split_as_meant(document)
    name = _whole_name(prefix, str(values.get("name") or document.name))
    return OutputStyle(name, document.path, bool(prefix) and _is_true(values.get("force-for-plugin")), dict(variables))


def _model(values: Json) -> str:
    model = str(values.get("model") or "")
    return "" if model == "inherit" else model


def paths_in(values: Json) -> list[str]:
    listed = values.get("paths") or []
    if isinstance(listed, str):
        listed = re.split(r",(?![^{]*\})", listed)
    patterns = [str(each).strip() for each in listed] if isinstance(listed, list) else []
    return [] if "**" in patterns else list(filter(None, patterns))


def agent(document: PromptFile, prefix: str, variables: Mapping[str, str], skills: Mapping[str, Prompt]) -> Agent:
    """`skills` are those that it may preload, by their names without the prefix."""
    values, body = _split_as_meant(document)
    if not values and re.search(r"^(tools|disallowedTools):", body[:2000], re.MULTILINE):
        raise InvalidComponent("something stands before its opening ---, so its tools are not known")
    folders = document.name.rpartition(":")[0] if prefix else ""
    own = str(values.get("name") or document.name.rpartition(":")[2])
    name = _whole_name(prefix, f"{folders}:{own}" if folders else own)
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
    return Agent(
        name,
        _description(values, body, name),
        "\n\n".join(texts),
        limit,
        model=_model(values),
        ignored=[key for key in _IGNORED_AGENT_KEYS if key in values],
    )

"""A conversation's side of carried parts: their names, an agent's limits, PATH, and what a loaded skill lacks."""

from __future__ import annotations

import os
import re
import shlex
from typing import TYPE_CHECKING, NamedTuple

from ompbridge.contract.tools import ToolCall
from ompbridge.local import places
from ompbridge.trust.setup import EffectiveConfig

if TYPE_CHECKING:  # most events need none of this
    from ompbridge.components.loaded import LoadedComponents
    from ompbridge.contract.components import Agent, Prompt

_TYPED = re.compile(r"\s*/(\w[\w.:-]*)(?:\s+(.*))?", re.DOTALL)
# `$name` anywhere in a prompt, or the link to a skill's file that a completion puts there.
_MENTIONED = re.compile(r"\[\$[^\]]*\]\([^)]*?([\w.:-]+)/SKILL\.md\)|\$([\w:-]+)", re.ASCII)
# The field that names a part, by Claude Code's tool.
NAMING = {"Skill": "skill", "Agent": "subagent_type"}
_READ_BY_SHELL = re.compile(r"(?:ompbridge\S*|\.claude/skills)/([\w.:-]+)/SKILL\.md")
_LISTS_A_FOLDER = ("ls", "list")
_FINDS_TOOLS = ("tool_search",)


class Typed(NamedTuple):
    prompt: Prompt
    arguments: str
    has_body: bool  # the harness gives the model the skill's file by itself


def typed(carried: LoadedComponents, text: str, is_skill: bool) -> list[Typed]:
    """`/name` at the start or, in a harness whose only commands are skills, each `$name`.

    With `is_skill`, it was typed as the harness's own command for a skill.
    """
    from ompbridge.contract.components import ComponentKind, portable_name

    found = _TYPED.fullmatch(text)
    prompt = carried.prompt(found[1]) if found else None
    used = {}
    if found and prompt and prompt.for_user:
        is_known_there = prompt.is_native or carried.own_name(ComponentKind.SKILL, prompt.name) == found[1]
        used[prompt.name] = Typed(prompt, (found[2] or "").strip(), has_body=is_skill and is_known_there)
    if carried.setup.harness.spec.skills_by_dollar:
        by_name = {portable_name(each.name): each for each in carried.prompts()}
        for mention in _MENTIONED.finditer(text):
            prompt = by_name.get(mention[1] or mention[2])
            if prompt and prompt.name not in used:
                used[prompt.name] = Typed(prompt, text[mention.end() :].strip(), has_body=True)
    return list(used.values())


def is_in_use() -> bool:
    return os.path.isdir(places.plugins_dir())


def load(setup: EffectiveConfig) -> LoadedComponents:
    from ompbridge.components.loaded import LoadedComponents

    return LoadedComponents(setup)


def path_line(carried: LoadedComponents) -> str:
    """Shell code that puts the plugins' programs last on PATH, as Claude Code does."""
    folders = [folder for folder in carried.program_folders() if ":" not in folder]
    return f'export PATH="$PATH":{shlex.quote(":".join(folders))}\n' if folders else ""


def agent_named(carried: LoadedComponents, name: str) -> Agent | None:
    """Also that of a plugin which has been switched off since the harness loaded it."""
    from ompbridge.components import forks
    from ompbridge.components.component_set import ComponentSet
    from ompbridge.components.component_sources import ComponentSource
    from ompbridge.contract.components import ComponentKind, portable_name

    def spellings(claudes: str) -> tuple[str, ...]:
        return claudes, portable_name(claudes), carried.own_name(ComponentKind.AGENT, claudes)

    def among(agents: list[Agent]) -> Agent | None:
        return next((agent for agent in agents if name in spellings(agent.name)), None)

    found = among(carried.agents_like(name)) or (among(carried.fork_agents()) if name.endswith(forks.SUFFIX) else None)
    for plugin in carried.setup.found.plugins if found is None and ":" in name else ():
        if plugin.namespace == name.partition(":")[0] and not plugin.installed_by:
            provider = ComponentSource(carried.setup, carried.consent, plugin.id, plugin.root, plugin.scope, plugin)
            held = ComponentSet(load(carried.setup), provider)
            found = found or among([*held.agents, *held.fork_agents])
    return found


def may_call(agent: Agent, call: ToolCall, reads_by_shell: bool) -> bool:
    """Where the harness has no tool that reads a file, a command that only reads stands in for it."""
    limit = agent.limit
    if limit.permits(call.name) or call.name in _FINDS_TOOLS:
        return True
    may_read = any(map(limit.permits, ("Read", "Grep", "Glob")))
    if call.name == "Bash" and reads_by_shell and may_read:
        from ompbridge.contract.tool_limits import permits_command

        return permits_command((), str(call.input.get("command", "")))
    return call.name in _LISTS_A_FOLDER and may_read


def loaded_skill(call: ToolCall) -> str | None:
    """A harness without a Skill tool reads the skill's file."""
    if call.name == "Skill":
        return call.input.get("skill")
    path = str(call.input.get("file_path"))
    if call.name == "Read" and path.endswith("/SKILL.md"):
        return os.path.basename(os.path.dirname(path))
    found = _READ_BY_SHELL.search(str(call.input.get("command"))) if call.name == "Bash" else None
    return found[1] if found else None


def claude_name(carried: LoadedComponents, call: ToolCall) -> ToolCall:
    """For a harness that spells the name of a skill or an agent otherwise."""
    from ompbridge.contract.components import ComponentKind

    field = NAMING[call.name]
    if call.name == "Skill":
        own = {
            each.shared_name or carried.own_name(ComponentKind.SKILL, each.name): each.name
            for each in carried.prompts()
        }
    else:
        agents = [*carried.agents(), *(carried.fork_agents() if "-fork" in str(call.input.get(field)) else ())]
        own = {carried.own_name(ComponentKind.AGENT, each.name): each.name for each in agents}
    meant = own.get(str(call.input.get(field)))
    return call._replace(input={**call.input, field: meant}) if meant else call

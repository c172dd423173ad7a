"""How a harness takes skills, commands, agents and servers: what its generated files have in common."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from ompbridge.contract import Json, prompts
from ompbridge.contract.components import MAX_NAME, Agent, Bundle, ComponentKind, Prompt, ServerComponent
from ompbridge.harnesses import server_forms, written
from ompbridge.local import places, snapshot
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.project import Project
from ompbridge.local.stamps import digest

MAX_SIBLINGS = 2000
MAX_SIBLING_BYTES = 20_000_000
_STUB = "The text of this command comes from the ompbridge bridge, beside this one. If none came, tell the user."
_NOT_COPIED = ("node_modules", ".git", ".venv", "__pycache__")


class CopiedFile(NamedTuple):
    """A file to copy, and by what a change to it shows."""

    path: str
    size: int
    modified: int


# Generated text, or a copy, by its path within a folder.
Files = dict[str, str | CopiedFile]


class ComponentScope(NamedTuple):
    """Where written parts hold: in every folder, or in one working tree."""

    project: str = ""

    @property
    def name(self) -> str:
        return written.site_name(self.project)


class Edited(NamedTuple):
    text: str
    switched_off: list[str]  # the switches in it that ompbridge has set to off. Any other is the user's.


# From the text of one of the harness's own files, and the `switched_off` of the last edit.
ConfigEdit = Callable[[str, Collection[str]], Edited]


class Layout(NamedTuple):
    owned: dict[str, Files | str]  # the folders and files that are ompbridge's alone
    edits: dict[str, ConfigEdit]
    off: Sequence[str] = ()  # the switches that the edits are to have off, even with nothing owned


class ComponentWriter:
    """A harness with an extension is offered a `view` at its start. Any other has a `layout` written beforehand."""

    def __init__(self, spec: HarnessSpec) -> None:
        self.spec = spec

    def view(self, bundles: Sequence[Bundle], project: str) -> Files:
        held: Files = {}
        for prompt in each_prompt(bundles):
            if prompt.for_model and not prompt.is_native:
                held |= inside(f"skills/{prompt.name}", skill_files(prompt, self.skill_name(prompt.name), project))
        return held

    def offer(self, bundles: Sequence[Bundle], project: str, folder: str) -> Json:
        """For the extension; `Offer` in templates/protocol.ts."""
        found = list(each_prompt(bundles))
        skills = [each for each in found if each.for_model and not each.is_native]
        return {
            "roots": [bundle.root for bundle in bundles if bundle.prefix],
            "skills": [{"name": each.name, "description": each.description} for each in skills],
            "withheld": [each.alias or each.name for each in found if each.is_native and not each.for_model],
            "commands": [{"name": each.name, "description": each.description} for each in found if each.for_user],
            "agents": [self.agent(agent, project) for agent in each_agent(bundles)],
            "servers": self.servers(bundles, project),
        }

    def agent(self, agent: Agent, project: str) -> Json:
        return {
            "name": agent.name,
            "description": agent.description,
            "prompt": agent_text(agent, project),
            "model": agent.model,
        }

    def servers(self, bundles: Sequence[Bundle], project: str) -> Json:
        return {
            each.name: server_forms.config(self.spec, each, project) for each in each_server(bundles, ComponentKind.MCP)
        }

    def language_server(self, server: ServerComponent, project: str) -> Json:
        command, *arguments = server_forms.launcher(self.spec, server, project)
        return {"command": command, "args": arguments}

    def layout(self, site: ComponentScope, bundles: Sequence[Bundle], off: Sequence[Bundle]) -> Layout:
        """`off` are those of the user's site that must not load at this one."""
        return Layout({}, {})

    def lacks_servers_of(self, project: Project) -> str:
        """Why the servers of this project's plugins cannot be given to it, or nothing."""
        return ""

    def lacks_own_servers(self) -> str:
        """The same for those that are to hold in every project."""
        return ""

    def lacks_prompt(self, prompt: Prompt) -> str:
        """Why neither its model nor its user could reach this skill or command, or nothing."""
        return ""

    def own_name(self, name: str) -> str:
        """What the harness calls a skill or an agent. In a folder of `SKILL.md` files, a name has no colon."""
        skills = self.spec.components.get(ComponentKind.SKILL)
        return name.replace(":", "-") if skills and skills.folder else name

    def skill_name(self, name: str) -> str:
        skills = self.spec.components.get(ComponentKind.SKILL)
        return strict_name(name) if skills and skills.strict_names else self.own_name(name)

    def own_tools(self, agent: Agent) -> list[str]:
        """The harness's tools for those of Claude Code's that the agent may use."""
        found = []
        for name, tool in self.spec.tools.items():
            granted_by = [tool.claude] if tool.granted_by is None else tool.granted_by
            if any(map(agent.limit.permits, filter(None, granted_by))):
                found.append(tool.listed_as or name)
        return list(dict.fromkeys(found))


def strict_name(name: str) -> str:
    """As the `SKILL.md` format wants one."""
    return hyphenated(name, "[a-z0-9]+(-[a-z0-9]+)*")


def hyphenated(name: str, taken: str) -> str:
    """For a harness that has only names of the pattern `taken`. One that lost more than a colon could meet another."""
    plain = name.replace(":", "-")
    if re.fullmatch(taken, plain) and name.count(":") < 2:
        return plain
    letters = "".join(each if re.fullmatch(taken, each) else "-" for each in plain.lower())[: MAX_NAME - 5]
    if not re.fullmatch(taken, f"{letters}-0"):
        letters = "-".join(filter(None, letters.split("-"))) or "x"
    return f"{letters}-{digest(name)[:4]}"


def each_prompt(bundles: Sequence[Bundle]) -> Iterator[Prompt]:
    for bundle in bundles:
        yield from bundle.prompts


def each_agent(bundles: Sequence[Bundle]) -> Iterator[Agent]:
    for bundle in bundles:
        yield from bundle.agents


def each_server(bundles: Sequence[Bundle], kind: ComponentKind) -> Iterator[ServerComponent]:
    for bundle in bundles:
        yield from (server for server in bundle.servers if server.kind is kind)


def inside(folder: str, held: Files) -> Files:
    return {f"{folder}/{path}": content for path, content in held.items()}


def markdown(values: Mapping[str, object], body: str) -> str:
    """JSON values are YAML that every parser reads alike."""
    lines = [
        f"{key}: {json.dumps(value, ensure_ascii=False)}\n" for key, value in values.items() if value not in (None, "")
    ]
    return f"---\n{''.join(lines)}---\n{body}\n"


def as_json(value: object) -> str:
    return json.dumps(value, indent=2) + "\n"


def agent_text(agent: Agent, project: str) -> str:
    return prompts.fill(agent.body, {"CLAUDE_PROJECT_DIR": project})


def skill_files(prompt: Prompt, name: str, project: str, note: str = "") -> Files:
    """Its frontmatter is written anew, so that no harness meets a key or a hook that it would act on."""
    body = prompts.fill(prompt.body, {**prompt.variables, "CLAUDE_PROJECT_DIR": project})
    if not prompt.folder and prompt.is_dynamic:
        body = _STUB
    elif prompt.folder:
        body = f"Base directory for this skill: {prompt.folder}{note}\n\n{body}"
    return {**copied_files(prompt), "SKILL.md": markdown({"name": name, "description": prompt.description}, body)}


def copied_files(prompt: Prompt) -> Files:
    """Those beside its SKILL.md."""
    small = (each for each in _siblings(prompt) if each[1].size <= MAX_SIBLING_BYTES)
    return dict(islice(small, MAX_SIBLINGS)) if prompt.folder else {}


def uncopied(prompt: Prompt) -> str:
    """Which of a skill's files its copy lacks, or nothing."""
    siblings = list(islice(_siblings(prompt), MAX_SIBLINGS + 1)) if prompt.folder else []
    large = [path for path, file in siblings if file.size > MAX_SIBLING_BYTES]
    return " and ".join([*large[:3], *([f"the files past {MAX_SIBLINGS:,}"] if siblings[MAX_SIBLINGS:] else ())])


def _siblings(prompt: Prompt) -> Iterable[tuple[str, CopiedFile]]:
    if prompt.locked_files is None:
        return _each_sibling(prompt)
    return snapshot.once((_siblings, prompt.folder), lambda: list(_each_sibling(prompt)))


def _each_sibling(prompt: Prompt) -> Iterator[tuple[str, CopiedFile]]:
    """A harness would load a SKILL.md further down as a skill of its own. A link is copied only if it stays near."""
    top = prompt.folder
    for folder, folders, names in os.walk(top):
        folders[:] = sorted(name for name in folders if name not in _NOT_COPIED)
        for name in sorted(names):
            path = f"{folder}/{name}"
            if name.lower() == "skill.md" or not os.path.isfile(path) or not _is_locked(prompt, path):
                continue
            status = os.stat(path)
            if not os.path.islink(path) or places.within(os.path.realpath(path), _near(top)):
                yield os.path.relpath(path, top), CopiedFile(path, status.st_size, status.st_mtime_ns)


def _near(skill_folder: str) -> str:
    return os.path.dirname(os.path.dirname(os.path.realpath(skill_folder)))


def _is_locked(prompt: Prompt, path: str) -> bool:
    if prompt.locked_files is None:
        return True
    folder = os.path.realpath(os.path.dirname(path))  # a skill's folder may be a locked link to another
    root = os.path.realpath(prompt.variables["CLAUDE_PLUGIN_ROOT"])
    return os.path.relpath(os.path.join(folder, os.path.basename(path)), root) in prompt.locked_files

"""How a source that is no plugin is arranged as one. After this, nothing knows the difference."""

import json
import os
import re
from enum import StrEnum
from functools import partial
from typing import Any

from ompbridge.contract import Json
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.discovery.skill_layouts import SKILL, SkillSearch
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.formats import yamltext
from ompbridge.local.text import brief
from ompbridge.plugins import catalog, single_server
from ompbridge.plugins.fetch.file_trees import Cut, MissingSubmodule, Tree, WayOut, join, no_files_in
from ompbridge.plugins.sources import Source, SourceKind

LOOKED_FOR = (
    f"{MANIFEST}, a {SKILL} in any folder, Markdown under commands or agents, hooks/hooks.json, .mcp.json, .lsp.json "
    "and a .claude folder"
)
_OF_CLAUDE_FOLDER = ("skills", "commands", "agents", "output-styles", "workflows", "hooks")
_IN_CLAUDE_FOLDER = re.compile(
    r"""(?<![\w/.}-])(?:"\$\{?(?:CLAUDE_PROJECT_DIR|HOME)\}?"/|\$\{?(?:CLAUDE_PROJECT_DIR|HOME)\}?/|~/|\./)?"""
    r"\.claude/(?P<path>[\w.@+/-]+)"
)
_PRIVATE = re.compile(r"\.|projects|history|plugins|sessions|todos|shell-snapshots|settings")  # of ~/.claude


class SourceLayout(StrEnum):
    """Locks hold these, so what each makes of a source must never change."""

    PLUGIN = ""  # the folder as it is
    SKILLS = "skills"  # skills in any folders, and nothing else of the source
    CLAUDE = "claude"  # a .claude folder
    COMMAND = "command"  # one file
    AGENT = "agent"
    SERVER = "server"


def detect(tree: Tree, top: str, source: Source) -> tuple[SourceLayout, Json]:
    """For a source without a manifest or an entry. Also returns the entry that it needs."""
    if source.kind is SourceKind.MCP:
        return SourceLayout.SERVER, {}
    top = tree.resolve(top)
    if tree.mode(top):
        return _of_file(tree, top, source), {}
    if source.path and not tree.names(top):
        raise no_files_in(source.path)
    if _claude_folder_is_named(source) or (not _is_a_plugin(tree, top) and _has_only_a_claude_folder(tree, top)):
        return SourceLayout.CLAUDE, {}
    skills = skill_folders(tree, top)
    further = [folder for folder in skills.values() if os.path.dirname(folder) != join(top, "skills")]
    if top in further and tree.names(join(top, "skills")) == [] and not further[1:]:
        return SourceLayout.PLUGIN, {}
    if top in further or _is_a_plugin(tree, top):
        listed = [f"./{folder[len(top) :].lstrip('/')}" for folder in further]
        return SourceLayout.PLUGIN, {"skills": listed} if listed else {}
    if not skills:
        raise UserError(f"it holds nothing to add. ompbridge looked for {LOOKED_FOR}. Check the address.")
    return SourceLayout.SKILLS if further else SourceLayout.PLUGIN, {}


def _of_file(tree: Tree, path: str, source: Source) -> SourceLayout:
    """An agent's frontmatter has its name, and no key that only a command has."""
    if not path.endswith(".md"):
        raise UserError("it is a file that is no skill, command or agent. Name one of those, or a folder.")
    folders = f"{source.address}/{source.path}".split("/")[-4:-1]
    if "agents" in folders or "commands" in folders:
        return SourceLayout.AGENT if "agents" in folders else SourceLayout.COMMAND
    keys = re.findall(r"^([\w-]+):", yamltext.block_of(files.json_text(tree.bytes_of(path))), re.MULTILINE)
    return (
        SourceLayout.AGENT
        if "name" in keys and not {"allowed-tools", "argument-hint"} & set(keys)
        else SourceLayout.COMMAND
    )


def _names(tree: Tree, folder: str) -> list[str]:
    """A link that leads out holds nothing."""
    try:
        return sorted(tree.names(tree.resolve(folder)))
    except (WayOut, MissingSubmodule):
        return []


def _has_markdown(tree: Tree, folder: str, depth: int = 3) -> bool:
    names = _names(tree, folder)
    if any(name.endswith(".md") and name.lower() != "readme.md" for name in names):
        return True
    return depth > 0 and any(_has_markdown(tree, f"{folder}/{name}", depth - 1) for name in names)


def _is_a_plugin(tree: Tree, top: str) -> bool:
    """Whether it has components besides skills where a plugin has them."""
    if "hooks.json" in _names(tree, join(top, "hooks")) or ".lsp.json" in _names(tree, top):
        return True
    if any(_has_markdown(tree, join(top, name)) for name in ("commands", "agents")):
        return True
    # An ordinary project has a .mcp.json too, beside its own skills.
    return ".mcp.json" in _names(tree, top) and not (_search(tree).in_agent_folders(top) or _has_own_prompts(tree, top))


def _has_own_prompts(tree: Tree, top: str) -> bool:
    return any(_has_markdown(tree, join(top, f".claude/{name}")) for name in ("skills", "commands", "agents"))


def _claude_folder_is_named(source: Source) -> bool:
    return os.path.basename(source.path or source.address) == ".claude"


def _has_only_a_claude_folder(tree: Tree, top: str) -> bool:
    if _search(tree).in_plain_folders(top):
        return False
    elsewhere = [folder for folder in _search(tree).in_agent_folders(top) if "/.claude/" not in f"/{folder}"]
    own = set(_names(tree, join(top, ".claude/skills")))
    has_hooks = b'"hooks"' in (tree.file(join(top, ".claude/settings.json")) or b"")
    return (has_hooks or _has_own_prompts(tree, top)) and own.issuperset(map(os.path.basename, elsewhere))


def _search(tree: Tree) -> SkillSearch:
    return SkillSearch(partial(_names, tree), tree.resolve, tree.is_submodule)


def skill_folders(tree: Tree, top: str) -> dict[str, str]:
    """Each folder by its skill's name. One that has the same file as an earlier one is a copy."""
    found: dict[str, str] = {}
    for folder in _search(tree).in_plain_folders(top) or _search(tree).in_agent_folders(top):
        name = "" if folder == top else os.path.basename(folder)
        first = found.setdefault(name, folder)
        if first != folder and tree.file(f"{first}/{SKILL}") != tree.file(f"{folder}/{SKILL}"):
            cause = f"it has two skills named {brief(name)}, in {brief(first)} and {brief(folder)}"
            raise UserError(f"{cause}. Add the folder that has the one you want.")
    return found


def arrange(cut: Cut, layout: SourceLayout, top: str, name: str, source: Source) -> None:
    if layout is SourceLayout.PLUGIN:
        cut.take(top)
    elif layout is SourceLayout.SKILLS:
        for skill, folder in skill_folders(cut.tree, cut.tree.resolve(top)).items():
            cut.take(folder, f"skills/{skill}")
    elif layout is SourceLayout.CLAUDE:
        _claude_folder(cut, top if _claude_folder_is_named(source) else join(top, ".claude"))
    elif layout is SourceLayout.SERVER:
        cut.written |= single_server.files_of(name, source.address)
    else:
        cut.take(top, f"{layout}s/{os.path.basename(top)}")


def _claude_folder(cut: Cut, folder: str) -> None:
    """Only its components and what its hooks name. The user's own also holds their conversations and their login."""
    present = _names(cut.tree, folder)
    data = cut.tree.file(f"{folder}/settings.json".lstrip("/"))
    settings = catalog.json_object(data, "settings.json") if data and data.strip() else {}
    named: set[str] = set()
    hooks = _moved(settings.get("hooks"), present, named)
    for name in dict.fromkeys([*_OF_CLAUDE_FOLDER, *sorted(named)]):
        if name in named or _names(cut.tree, join(folder, name)):
            cut.take(join(folder, name), name)
    cut.copied.pop("hooks/hooks.json", None)  # which Claude Code does not read there
    if hooks:
        cut.written["hooks/hooks.json"] = json.dumps({"hooks": hooks}, indent=2).encode()
    rules = files.table_at(settings, "permissions")
    if rules.get("deny") or rules.get("ask"):
        cut.notes.append("the deny and ask rules in its settings.json, which no plugin can hold; copy them to yours")
    cut.notes += [f"its {name}, which no plugin can hold" for name in ("CLAUDE.md", "rules") if name in present]


def _moved(value: Any, present: list[str], named: set[str], is_shell: bool = False) -> Any:
    """Hooks, with each path into the folder made one into the plugin. `named` gets the first part of each."""
    if isinstance(value, dict):
        has_a_shell = "args" not in value
        return {key: _moved(each, present, named, key == "command" and has_a_shell) for key, each in value.items()}
    if isinstance(value, list):
        return [_moved(member, present, named) for member in value]
    if not isinstance(value, str):
        return value

    def into_the_plugin(found: re.Match[str]) -> str:
        first = found["path"].partition("/")[0]
        if first not in present or _PRIVATE.match(first):
            return found[0]
        named.add(first)
        is_bare = is_shell and value[: found.start()].count('"') % 2 == 0
        return ('"${CLAUDE_PLUGIN_ROOT}"/' if is_bare else "${CLAUDE_PLUGIN_ROOT}/") + found["path"]

    return _IN_CLAUDE_FOLDER.sub(into_the_plugin, value)

"""Gemini CLI takes each plugin as an extension, which extension-enablement.json can confine to a folder."""

import re
from collections.abc import Collection, Sequence
from functools import partial

from ompbridge.contract.components import Agent, Bundle, Prompt
from ompbridge.harnesses import component_writer
from ompbridge.harnesses.component_writer import (
    ComponentScope,
    ComponentWriter,
    Edited,
    Files,
    Layout,
    as_json,
    inside,
    markdown,
)
from ompbridge.harnesses.json_file import JsonFile
from ompbridge.local import files
from ompbridge.local.stamps import digest

_ABOUT_THE_COPY = (
    "\nRelative paths start there, and scripts must be run there. Use the shell for that folder and for the rest of its"
    " plugin. read_file reaches only the copy of the skill's own files that is listed below."
)


class GeminiComponentWriter(ComponentWriter):
    def own_name(self, name: str) -> str:
        return component_writer.hyphenated(name, "[a-z0-9_-]+")

    def layout(self, site: ComponentScope, bundles: Sequence[Bundle], off: Sequence[Bundle]) -> Layout:
        folder = f"{self.spec.user_dir()}/extensions"
        owned: dict[str, Files | str] = {}
        for bundle in bundles:
            owned[f"{folder}/{_extension(bundle, site)}"] = self._files(bundle, site)
        names = [_extension(bundle, site) for bundle in bundles]
        off_names = [_extension(bundle, ComponentScope()) for bundle in off]
        confine = partial(_confined, site, names, off_names)
        return Layout(owned, {f"{folder}/extension-enablement.json": confine} if site.project else {}, off_names)

    def _files(self, bundle: Bundle, site: ComponentScope) -> Files:
        project = site.project or "."
        held = self._glossary(bundle)
        for prompt in bundle.prompts:
            if prompt.for_model and not prompt.shared_name:
                name = self.own_name(prompt.name)
                held |= inside(f"skills/{name}", component_writer.skill_files(prompt, name, project, _ABOUT_THE_COPY))
            if prompt.for_user:
                held[f"commands/{prompt.name.replace(':', '/')}.toml"] = _stub(prompt)
        for agent in bundle.agents:
            values = {
                "name": self.own_name(agent.name),
                "description": agent.description,
                "tools": _tools(agent, self.own_tools(agent)),
            }
            body = re.sub(
                r"\$\{(\w+)\}", r"$\1", component_writer.agent_text(agent, project)
            )  # it would take those for its own inputs
            held[f"agents/{self.own_name(agent.name)}.md"] = markdown(values, body)
        servers = self.servers([bundle], project)
        return {
            **held,
            "gemini-extension.json": as_json(
                {"name": _extension(bundle, site), "version": "1.0.0", "mcpServers": servers}
            ),
        }

    def _glossary(self, bundle: Bundle) -> Files:
        """A plugin's texts use its own names, and Gemini refuses a call with one before any hook could mend it."""
        named = [("skill", each.name) for each in bundle.prompts if each.for_model]
        named += [("agent", each.name) for each in bundle.agents]
        lines = [
            f"- the {kind} `{name}` is `{self.own_name(name)}`\n" for kind, name in named if self.own_name(name) != name
        ]
        return (
            {"GEMINI.md": f"Where a text names one of these, call it by its name here:\n{''.join(lines)}"}
            if lines
            else {}
        )


def _extension(bundle: Bundle, site: ComponentScope) -> str:
    plain = re.sub("[^A-Za-z0-9-]", "-", bundle.name)
    return f"{plain}-{site.name}" if plain == bundle.name else f"{plain}-{digest(bundle.name)[:4]}-{site.name}"


def _stub(prompt: Prompt) -> str:
    import tomlkit

    values = {"description": prompt.description, "prompt": f"/{prompt.name} {{{{args}}}}"}
    return "".join(f"{key} = {tomlkit.string(text).as_string()}\n" for key, text in values.items())


def _tools(agent: Agent, own: list[str]) -> list[str] | None:
    """Its hooks do not say which agent calls, so this list is the whole limit."""
    limit = agent.limit
    if limit.is_open:
        return None
    listed = ["mcp__*"] if limit.allowed is None else [name for name in limit.allowed if name.startswith("mcp__")]
    denies_mcp = any(name.startswith("mcp__") or "*" in name for name in limit.denied)
    exact = [name for name in listed if name.count("__") == 2 and "*" not in name and limit.permits(name)]
    wide = (
        []
        if denies_mcp
        else [name if "*" in name else f"{name}__*" for name in listed if name.count("__") == 1 or name.endswith("__*")]
    )
    mcp = [
        name.replace("__", "_", 2) for name in (*exact, *wide) if re.fullmatch(r"mcp__(\*|[\w-]+__([\w-]+|\*))", name)
    ]
    return [*own, *mcp]


def _confined(site: ComponentScope, names: list[str], off: list[str], text: str, ours: Collection[str]) -> Edited:
    """The last rule that matches a folder decides. Rules that the user has added outlast the plugin."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    file = JsonFile(text.removeprefix(mark))
    before = file.document()
    only_here, not_here = {"overrides": ["!/*", f"{site.project}/*"]}, f"!{site.project}/*"
    document = {
        name: value
        for name, value in before.items()
        if name in names or not name.endswith(site.name) or value != only_here
    }
    for name in names:
        document.setdefault(name, only_here)
    switched_off = [name for name in off if name in ours]
    for name in dict.fromkeys([*off, *ours]):
        rules = list(files.table_at(document, name).get("overrides", ()))
        if name in off and not_here not in rules:
            rules.append(not_here)
            switched_off.append(name)
        elif name not in off and not_here in rules:
            rules.remove(not_here)
        document[name] = files.table_at(document, name) | {"overrides": rules}
        if document[name] == {"overrides": []}:
            del document[name]
    if document != before:
        changed = file.holding(document)
        text = "" if changed.is_blank else mark + changed.text
    return Edited(text, list(dict.fromkeys(switched_off)))

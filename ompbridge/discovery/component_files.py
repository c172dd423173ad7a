"""Where a plugin's skills, commands, agents, servers and programs are, by Claude Code's rules."""

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind
from ompbridge.contract.handlers import Pointer
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.model import Plugin, PluginSource
from ompbridge.discovery.plugins import MANIFEST, is_path
from ompbridge.discovery.reader import Reader
from ompbridge.local import files, places

_MAX_FOLDERS = 2000
# By which a manifest or a marketplace entry declares parts.
KEYS = ("hooks", "skills", "commands", "agents", "mcpServers", "lspServers", "outputStyles", "monitors")
BUNDLES = (".mcpb", ".dxt")
_EXPERIMENTAL = ("monitors", "outputStyles")
# Lock files, with the program that installs a plugin's Node packages from each.
NODE_LOCKS = {"bun.lock": "bun", "bun.lockb": "bun", "npm-shrinkwrap.json": "npm", "package-lock.json": "npm"}


class PromptFile(NamedTuple):
    """A skill, command or agent."""

    name: str  # a subfolder is part of it, as in `a:x`
    path: str  # for a command whose text stands in the manifest or the entry, that file
    declared: Json | None = None  # a command's object there

    @property
    def content(self) -> str | None:
        """The text, where it is no file of its own."""
        content = (self.declared or {}).get("content")
        return content if isinstance(content, str) else None

    @property
    def is_of_later_kind(self) -> bool:
        return self.declared is not None or not self.path.endswith(".md")


class Monitor(NamedTuple):
    name: str
    definition: Any
    file: str


class ServerDefinition(NamedTuple):
    name: str
    definition: Json
    file: str
    pointer: Pointer
    bundle: str = ""  # the path or address of the .mcpb file that holds it


class ComponentFiles(NamedTuple):
    skills: list[PromptFile]
    commands: list[PromptFile]
    agents: list[PromptFile]
    mcp_servers: list[ServerDefinition]
    language_servers: list[ServerDefinition]
    programs: list[str]  # in bin/
    workflows: Sequence[PromptFile] = ()
    styles: Sequence[PromptFile] = ()
    monitors: Sequence[Monitor] = ()

    def names(self) -> dict[ComponentKind, list[str]]:
        """For each kind that it has."""
        found = {
            ComponentKind.SKILL: [each.name for each in self.skills],
            ComponentKind.COMMAND: [each.name for each in self.commands],
            ComponentKind.AGENT: [each.name for each in self.agents],
            ComponentKind.MCP: [each.name for each in self.mcp_servers],
            ComponentKind.LSP: [each.name for each in self.language_servers],
            ComponentKind.PROGRAM: list(map(os.path.basename, self.programs)),
            ComponentKind.WORKFLOW: [each.name for each in self.workflows],
            ComponentKind.STYLE: [each.name for each in self.styles],
            ComponentKind.MONITOR: [each.name for each in self.monitors],
        }
        return {kind: names for kind, names in found.items() if names}

    def has_later_kinds(self) -> bool:
        """Whether it has something that release 0.2.0 neither showed in a review nor loaded."""
        has_bundle = any(server.bundle for server in self.mcp_servers)
        return has_bundle or bool(self.styles) or any(each.is_of_later_kind for each in (*self.commands, *self.agents))

    def prompts(self) -> dict[ComponentKind, Sequence[PromptFile]]:
        """Those that are text for a model."""
        return {
            ComponentKind.SKILL: self.skills,
            ComponentKind.COMMAND: self.commands,
            ComponentKind.AGENT: self.agents,
            ComponentKind.STYLE: self.styles,
        }


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def declared_paths(value: Any) -> list[str]:
    return [member for member in as_list(value) if is_path(member)]


def parts_of(reader: Reader, plugin: Plugin) -> ComponentFiles:
    first_reader, parts = plugin.once("parts", lambda: (reader, _Finder(reader, plugin).parts()))
    if first_reader is not reader:
        for problem in first_reader.problems:
            if places.within(problem.file, plugin.root):
                reader.report(problem)
    return parts


def loose_parts(reader: Reader, folder: str) -> ComponentFiles:
    """Those of a `.claude` folder. A folder under `skills` that has a manifest is a plugin."""
    finder = _Finder(reader, Plugin("", folder, Scope.USER, PluginSource.DIRECTORY))
    skills = [each for each in finder.skills() if each.path != f"{folder}/SKILL.md"]
    skills = [each for each in skills if not os.path.exists(os.path.join(os.path.dirname(each.path), MANIFEST))]
    return ComponentFiles(skills, list(finder.markdown("commands")), list(finder.markdown("agents")), [], [], [])


def bundled_server(root: str, bundle: str) -> ServerDefinition:
    """It has no definition where the bundle is not a readable file in the plugin."""
    from ompbridge.discovery import server_bundles

    path = os.path.realpath(os.path.join(root, bundle))
    is_there = places.within(path, os.path.realpath(root)) and os.path.isfile(path)
    manifest = server_bundles.manifest_of(path) if is_there else {}
    name = str(manifest.get("name") or os.path.splitext(os.path.basename(bundle))[0])
    return ServerDefinition(name, server_bundles.definition_in(manifest), "", (), bundle)


def node_lock(root: str) -> str:
    """The lock file from which Claude Code would install the plugin's Node packages, or nothing."""
    present = [name for name in NODE_LOCKS if os.path.isfile(f"{root}/{name}")]
    return present[0] if present and os.path.isfile(f"{root}/package.json") else ""


def unpicked_skills(root: str, entry: Json) -> list[str]:
    """An entry whose source is its marketplace's top folder gets only the skills that it lists."""
    picked = [os.path.normpath(path) for path in declared_paths(entry.get("skills"))]
    if not picked or entry.get("source") not in (".", "./") or "skills" in picked:
        return []
    folders = [f"skills/{name}" for name in files.names_in(f"{root}/skills") if f"skills/{name}" not in picked]
    return [f"{folder}/SKILL.md" for folder in folders if os.path.isfile(f"{root}/{folder}/SKILL.md")]


class _Finder:
    def __init__(self, reader: Reader, plugin: Plugin) -> None:
        self.reader = reader
        self.plugin = plugin
        self.manifest_file = os.path.join(plugin.root, MANIFEST)
        self.manifest = reader.json(self.manifest_file)

    def parts(self) -> ComponentFiles:
        programs = [f"{self.plugin.root}/bin/{name}" for name in self.reader.names_in(f"{self.plugin.root}/bin")]
        return ComponentFiles(
            self.loading(self.skills()),
            self.loading(self.markdown("commands")) + self.declared_commands(),
            self.loading(self.markdown("agents")),
            self.servers("mcpServers", ".mcp.json"),
            self.servers("lspServers", ".lsp.json"),
            [path for path in programs if os.path.isfile(path) and self.plugin.loads(path)],
            self.loading(self.workflows()),
            self.loading(self.markdown("outputStyles", "output-styles")),
            list(self.monitors()),
        )

    def declarations(self, key: str) -> list[tuple[str, Any]]:
        """Each file that has the key, with its value. Some keys may also stand under "experimental"."""
        tables = [
            (self.manifest_file, self.manifest),
            (self.manifest_file, files.table_at(self.manifest, "experimental") if key in _EXPERIMENTAL else {}),
            (self.plugin.listing, self.plugin.entry),
        ]
        return [(file, values[key]) for file, values in tables if key in values]

    def declared_paths(self, key: str) -> list[str]:
        listed: list[str] = []
        for _, value in self.declarations(key):
            listed += declared_paths(value)
        return listed

    def declared_commands(self) -> list[PromptFile]:
        found = {}
        for file, listed in self.declarations("commands"):
            for name, declared in files.table_at(listed).items():
                command = PromptFile(name, file, files.table_at(declared))
                sources = self.paths(*declared_paths(files.table_at(declared).get("source"))[:1])
                if command.content is not None:
                    found[name] = command
                elif sources and self.reader.finds(sources[0]) and self.plugin.loads(sources[0]):
                    found[name] = command._replace(path=sources[0])
        return [command for name, command in found.items() if self.plugin.wants(name)]

    def workflows(self) -> Iterator[PromptFile]:
        for path in self.paths("workflows", *self.declared_paths("workflows")):
            inside = [f"{path}/{name}" for name in self.reader.names_in(path) if name.endswith(".js")]
            for script in [path] if os.path.isfile(path) else inside:
                yield PromptFile(os.path.splitext(os.path.basename(script))[0], script)

    def monitors(self) -> Iterator[Monitor]:
        for file, listed in [*self.declarations("monitors"), ("", "monitors/monitors.json")]:
            for path in self.paths(listed) if is_path(listed) else ():
                file, listed = path, _listed_in(path) if self.reader.finds(path) else None
            for number, monitor in enumerate(as_list(listed), 1):
                yield Monitor(str(files.table_at(monitor).get("name") or number), monitor, file)

    def loading(self, documents: Iterator[PromptFile]) -> list[PromptFile]:
        by_path = {document.path: document for document in documents}
        return [document for path, document in by_path.items() if self.plugin.loads(path)]

    def paths(self, *listed: str) -> list[str]:
        """Claude Code refuses a path that leaves the plugin."""
        joined = [os.path.normpath(os.path.join(self.plugin.root, path)) for path in listed]
        return [path for path in joined if places.within(path, self.plugin.root)]

    def skills(self) -> Iterator[PromptFile]:
        root = self.plugin.root
        listed = [*declared_paths(self.manifest.get("skills")), *declared_paths(self.plugin.entry.get("skills"))]
        unpicked = self.paths(*unpicked_skills(root, self.plugin.entry))
        is_one_skill = not listed and not os.path.isdir(f"{root}/skills")
        for folder in self.paths("." if is_one_skill else "skills", *listed):
            inside = [] if is_one_skill else [f"{folder}/{name}" for name in self.reader.names_in(folder)]
            for skill in [folder] if os.path.isfile(f"{folder}/SKILL.md") else inside:
                if self.reader.finds(f"{skill}/SKILL.md") and f"{skill}/SKILL.md" not in unpicked:
                    yield PromptFile(os.path.basename(skill), f"{skill}/SKILL.md")

    def markdown(self, key: str, default: str = "") -> Iterator[PromptFile]:
        """What the manifest declares replaces the default folder."""
        own = self.manifest.get(key)
        is_replaced = declared_paths(own) or (key == "commands" and files.table_at(own))
        for path in self.paths(*([] if is_replaced else [default or key]), *self.declared_paths(key)):
            if not self.reader.finds(path):
                continue
            if os.path.isfile(path):
                yield PromptFile(os.path.basename(path).removesuffix(".md"), path)
            for folder, names in islice(files.walk(path), _MAX_FOLDERS):
                self.reader.watch.note(folder)
                for name in filter(lambda each: each.lower().endswith(".md"), names):
                    relative = os.path.relpath(f"{folder}/{name}", path)
                    yield PromptFile(relative.removesuffix(".md").replace("/", ":"), f"{folder}/{name}")

    def servers(self, key: str, default: str) -> list[ServerDefinition]:
        found = list(self.servers_in(key, default))
        for file, values in ((self.manifest_file, self.manifest), (self.plugin.listing, self.plugin.entry)):
            for declared in as_list(values.get(key)):
                if is_path(declared) and declared.endswith(BUNDLES):
                    found.append(bundled_server(self.plugin.root, declared)._replace(file=file, pointer=(key,)))
                else:
                    found += (
                        self.servers_in(key, declared) if is_path(declared) else servers_listed(declared, file, (key,))
                    )
        return list({server.name: server for server in found if self.plugin.wants(server.name)}.values())

    def servers_in(self, key: str, relative: str) -> Iterator[ServerDefinition]:
        """The file may have the servers at its top, or under the key."""
        for file in self.paths(relative):
            if relative.endswith(".json") and self.reader.finds(file) and self.plugin.loads(file):
                document = self.reader.json(file)
                yield from (
                    servers_listed(document[key], file, (key,))
                    if key in document
                    else servers_listed(document, file, ())
                )


def servers_listed(listed: Any, file: str, at: Pointer) -> Iterator[ServerDefinition]:
    for name, definition in files.table_at(listed).items():
        if isinstance(definition, dict):
            yield ServerDefinition(name, definition, file, (*at, name))


def _listed_in(path: str) -> Any:
    """A file that cannot be read is one member of an unknown shape."""
    try:
        return files.parse_jsonc(files.json_text(files.read_bytes(path)))
    except (OSError, ValueError, RecursionError):
        return path

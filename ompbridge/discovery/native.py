"""What harnesses have installed themselves: Claude-format plugins in omp, and hooks that Codex and Gemini run."""

import os
from collections.abc import Iterator
from typing import Any

from ompbridge.discovery import plugins
from ompbridge.discovery.model import Hook, Plugin
from ompbridge.discovery.reader import Reader
from ompbridge.local import files, places
from ompbridge.local.installers import installer


def omp_plugins(reader: Reader) -> list[Plugin]:
    """The project's shadow the user's, once approved."""
    root = installer("omp").root()
    shared = os.path.join(os.environ.get("XDG_DATA_HOME") or "/nonexistent", "omp")
    if profile := installer("omp").profile():
        shared = os.path.join(shared, "profiles", profile)
    folder = os.path.join(shared if os.path.isdir(shared) else root, "plugins")
    found = {plugin.id: plugin for plugin in _omp_scope(reader, folder, "user")}
    return list((found | {plugin.id: plugin for plugin in omp_project_plugins(reader, found)}).values())


def omp_project_plugins(reader: Reader, users: dict[str, Plugin]) -> Iterator[Plugin]:
    home, folder = os.path.realpath(places.home()), reader.project.path
    while not places.within(home, folder) and not os.path.isdir(f"{folder}/.omp"):
        folder = os.path.dirname(folder)
    if places.within(home, folder):
        return
    registry = f"{folder}/.omp/plugins"
    for plugin in _omp_scope(reader, registry, "project"):
        shown = f"omp plugin {plugin.id} {'from ' + plugin.root if plugin.enabled else 'switched off'}"
        value = [reader.project.relative(plugin.root), plugin.enabled]
        approved = reader.claim(f"ompPlugins.{plugin.id}", value, f"{registry}/installed_plugins.json", shown)
        if approved or plugin.id not in users:
            yield plugin._replace(waiting=not approved, supplied=reader.project.holds(plugin.root))


def _omp_scope(reader: Reader, folder: str, scope: str) -> Iterator[Plugin]:
    for plugin_id, listed in plugins.records(reader, f"{folder}/installed_plugins.json").items():
        for record in listed[:1]:
            root = os.path.realpath(os.path.join(reader.project.path, record["installPath"]))
            package = reader.json(f"{root}/package.json", keep=())
            manifest = package.get("omp") or package.get("pi")
            locked = reader.json(f"{folder}/omp-plugins.lock.json", keep=()).get("plugins")
            state = locked.get(str(package.get("name"))) if isinstance(locked, dict) else None
            off = record.get("enabled") is False or (isinstance(state, dict) and state.get("enabled") is False)
            native = "omp" if isinstance(manifest, dict) and manifest.get("extensions") else ""
            version, data = str(record.get("version", "")), plugins.data_dir(plugin_id)
            yield Plugin(plugin_id, root, scope, "omp", version, data, enabled=not off, native=native)


def combine(claude: list[Plugin], omp: list[Plugin], harness: str) -> list[Plugin]:
    """A plugin installed in both programs runs once."""
    found = {plugin.id: plugin for plugin in claude}
    for plugin in omp:
        twin = found.get(plugin.id)
        if not twin or (plugin.enabled and not plugin.waiting and (harness == "omp" or not twin.enabled)):
            found[plugin.id] = plugin._replace(options=twin.options if twin else {})
    return list(found.values())


def _strings_under(value: Any, key: str) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get(key), str):
        yield value[key]
    for member in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _strings_under(member, key)


def _comparable(command: str) -> str:
    # Both import flows rename these in the commands that they copy.
    for theirs, claudes in (("GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR"), (".codex/", ".claude/")):
        command = command.replace(theirs, claudes)
    return command.strip()


class Imported:
    """The Claude hooks and plugins that a process-per-event harness also has in its own configuration."""

    def __init__(self, reader: Reader, harness: str) -> None:
        self.spec = spec = installer(harness)
        self.commands: dict[bool, set[tuple[str, str]]] = {False: set(), True: set()}
        self.plugins: set[str] = set()
        if spec.kind != "entries":
            return
        for scope in ("user", "project"):
            path = spec.target(scope, reader.project.path)
            reader.watch.note(path)
            hooks = files.lenient_json(path).get("hooks")
            for event, groups in hooks.items() if isinstance(hooks, dict) else ():
                commands = _strings_under(groups, "command")
                self.commands[scope == "project"] |= {(spec.entries.get(event, ""), _comparable(c)) for c in commands}
        config = os.path.join(spec.user_dir(), "config.toml")
        if reader.watch.note(config) and "plugins" in (text := files.read_text(config) or ""):
            import tomllib

            try:
                listed = tomllib.loads(text).get("plugins", {})
            except tomllib.TOMLDecodeError:
                return
            self.plugins = {name for name, entry in listed.items() if entry.get("enabled") is not False}

    def covers(self, hook: Hook) -> bool:
        # A project's copy never stands in for a user's hook: the project could change or withhold it.
        copies = self.commands[False] | self.commands[True] if hook.supplied else self.commands[False]
        return hook.source != "managed" and (hook.handler.event, _comparable(hook.handler.text)) in copies

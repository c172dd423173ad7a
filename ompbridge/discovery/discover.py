"""The one discovery that the runtime, `list`, `doctor` and `audit` share."""

from ompbridge.discovery import frontmatter, native, plugins, settings
from ompbridge.discovery.model import Problem
from ompbridge.discovery.reader import Reader
from ompbridge.local import files, places
from ompbridge.local.config import Config


def discover(reader: Reader, config: Config, harness: str) -> list[settings.Layer]:
    """Fills `reader.found` with everything but frontmatter hooks, which few events need."""
    found = reader.found
    layers = settings.layers(reader, config.claude_json_hooks)
    settings.read_values(reader, layers)
    settings.read_hooks(reader, layers, settings.read_switches(reader, layers))
    imported = native.Imported(reader, harness)
    forced = {
        name
        for layer in layers
        if layer.scope == "managed" and found.off.startswith("allowManagedHooksOnly")
        for name, on in reader.table(layer.file, layer.values, "enabledPlugins").items()
        if on is True
    }
    in_omp = native.omp_plugins(reader)
    for plugin in native.combine(plugins.installed(reader, layers, {each.id for each in in_omp}), in_omp, harness):
        if plugin.id in imported.plugins:
            plugin = plugin._replace(native=harness)
        found.plugins.append(plugin)
        if plugin.enabled:
            found.hooks += plugins.hooks_of(reader, plugin, "" if plugin.id in forced else found.off)
    found.imported = {hook.key for hook in found.hooks if imported.covers(hook)}
    _report_subfolder(reader)
    for line, fault in config.faults:
        message = f"{fault}, so the default applies"
        reader.report(Problem("config", places.config_file(), message, "Correct that line.", line, error=True))
    return layers


def discover_supplied(reader: Reader) -> None:
    """Only what the project itself holds, whatever this user has installed."""
    layers = [settings.layer(reader, scope, file) for scope, file in settings.project_files(reader.project)]
    layers = [layer._replace(supplied=True) for layer in layers]
    settings.read_values(reader, layers)
    settings.read_hooks(reader, layers, settings.read_switches(reader, layers))
    plugins.switches(reader, layers)
    inside = [
        *plugins.in_skills(reader, f"{reader.project.path}/.claude/skills", "project"),
        *(plugin for plugin in native.omp_project_plugins(reader, {}) if plugin.supplied),
    ]
    for plugin in inside:
        plugin = plugin._replace(supplied=True)
        reader.found.plugins.append(plugin)
        reader.found.hooks += plugins.hooks_of(reader, plugin, "")
        reader.found.hooks += frontmatter.hooks_under(reader, plugin.root, True, plugin)
    reader.found.hooks += frontmatter.project_hooks(reader)


def _report_subfolder(reader: Reader) -> None:
    project = reader.project
    file = f"{project.root}/.claude/settings.json"
    if project.root != project.path and files.lenient_json(file).get("hooks"):
        message = "its hooks are off, as in Claude Code, because this is a subfolder of the repository"
        reader.report(Problem("subfolder", file, message, f"Start in {places.shorten(project.root)} to run them."))

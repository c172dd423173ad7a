"""The one discovery that the runtime, `list`, `doctor` and `audit` share.

It takes two steps, since a project's settings can change which hooks there are, and only once they are approved:
`read_sources` reads the settings and lists what they claim, and `discover` finds the hooks, given the approved claims.
"""

from collections.abc import Collection, Container, Sequence
from typing import NamedTuple

from ompbridge.contract.permission_rules import RESTRICTING, Rule
from ompbridge.contract.scopes import Scope
from ompbridge.discovery import (
    added,
    component_files,
    frontmatter,
    harness_plugins,
    layering,
    namespaces,
    plugins,
    policy,
    project_settings,
    rules,
    settings,
    shadowed_plugins,
    unseen_tools,
)
from ompbridge.discovery.added import Added
from ompbridge.discovery.assumed import NOTHING, Assumed
from ompbridge.discovery.harness_plugins import HarnessPlugin
from ompbridge.discovery.layering import HooksOff
from ompbridge.discovery.model import (
    Hook,
    HookSource,
    HttpLimits,
    Plugin,
    Problem,
    ProblemKind,
    ProjectSetting,
    ProjectSettingId,
)
from ompbridge.discovery.plugin_hooks import hooks_of
from ompbridge.discovery.reader import Reader
from ompbridge.discovery.settings import Layer
from ompbridge.discovery.unseen_tools import Unseen
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.interface import OwnHooks
from ompbridge.local import files, places


class Sources(NamedTuple):
    reader: Reader
    layers: list[Layer]
    harness_plugins: list[HarnessPlugin]
    added: Added = Added()

    def claims(self) -> list[ProjectSetting]:
        return [
            *project_settings.value_claims(self.layers),
            *project_settings.switch_claims(self.layers),
            *project_settings.folder_claims(self.layers),
            *(claim for _, claim in self.harness_plugins if claim),
            *project_settings.plugin_claims(self.layers),
        ]


class DiscoveredConfig(NamedTuple):
    reader: Reader  # with the problems, and the files that all this came from
    layers: list[Layer]
    hooks: list[Hook]  # without those in frontmatter, which few events need
    frontmatter: frontmatter.FrontmatterHooks
    plugins: list[Plugin]
    env: dict[str, str]
    http_limits: HttpLimits
    rules: list[Rule]
    imported: dict[str, list[str]]  # by a hook's key, the matchers under which the harness runs its own copy
    added: Added
    unseen: Unseen

    def all_hooks(self) -> list[Hook]:
        return [*self.hooks, *self.frontmatter.hooks()]

    def secrets(self) -> list[str]:
        """The values of the plugins' sensitive options."""
        values = []
        for plugin in self.plugins:
            values += [str(plugin.options[key]) for key in plugin.sensitive if key in plugin.options]
        return values

    def problems(self) -> list[Problem]:
        return list(dict.fromkeys([*self.reader.problems, *self.frontmatter.problems()]))


def read_sources(
    reader: Reader, claude_json: bool, begun_with: Container[str] = (), assumed: Assumed = NOTHING
) -> Sources:
    for path, document in assumed.documents.items():
        reader.take_as(path, document)
    own = added.read(reader, begun_with, assumed)
    layers = [own.without_own_switches(layer) for layer in settings.read_layers(reader, claude_json)]
    return Sources(reader, layers, harness_plugins.read(reader), own)


def discover(sources: Sources, approved: Container[ProjectSettingId], harness: Harness) -> DiscoveredConfig:
    reader = sources.reader
    layers = [project_settings.approved_part(layer, approved) for layer in sources.layers]
    off = layering.hooks_off(layers)
    why_off = _report_off(reader, off) if off else ""
    own = harness.own_hooks(reader.project, reader.watch)
    found_plugins = _plugins(sources, layers, approved, harness.name, own.plugins)
    hooks = _settings_hooks(layers, why_off, why_off if off and off.covers_managed else "")
    spared = layering.spared_plugins(layers, off)
    for plugin in found_plugins:
        if plugin.enabled:
            is_spared = plugin.id in spared and not plugin.activation  # any marketplace can take any name
            hooks += hooks_of(reader, plugin, "" if is_spared else why_off)
    _report_subfolder(reader)
    shadowed_plugins.report(reader, found_plugins, hooks)
    found_rules = rules.rules_of(reader, layers)
    namespaces.report_entry_names(reader, found_plugins, hooks, found_rules)
    return DiscoveredConfig(
        reader,
        layers,
        hooks,
        frontmatter.FrontmatterHooks(reader.project, found_plugins, why_off),
        found_plugins,
        layering.env(layers),
        layering.http_limits(layers),
        rules=found_rules,
        imported=_imported(hooks, own),
        added=sources.added,
        unseen=unseen_tools.of_harness(reader, harness, hooks, found_rules),
    )


def _plugins(
    sources: Sources,
    layers: list[Layer],
    approved: Container[ProjectSettingId],
    harness: str,
    imported: Collection[str],
) -> list[Plugin]:
    in_harnesses = harness_plugins.applying(sources.harness_plugins, approved)
    in_claude = plugins.installed(sources.reader, layers, in_harnesses)
    combined = harness_plugins.combine(in_claude, list(in_harnesses.values()), harness)
    others = [plugin._replace(native=harness) if plugin.id in imported else plugin for plugin in combined]
    own = sources.added.plugins(sources.reader, harness)
    in_harness = {name.partition("@")[0] for name in imported}
    own = [plugin._replace(native=harness) if plugin.name in in_harness else plugin for plugin in own]
    by_name = added.combine(policy.enforce(sources.reader, layers, others), policy.enforce(sources.reader, layers, own))
    return namespaces.settle(sources.reader, by_name)


def _imported(hooks: list[Hook], own: OwnHooks) -> dict[str, list[str]]:
    imported = {}
    for hook in hooks:
        copied = own.copied_matchers(hook.handler, hook.supplied)
        if copied and hook.source is not HookSource.MANAGED:
            imported[hook.key] = copied
    return imported


def _settings_hooks(layers: Sequence[Layer], why_off: str = "", why_managed_off: str = "") -> list[Hook]:
    hooks = []
    for layer in layers:
        off = why_managed_off if layer.scope is Scope.MANAGED else why_off
        hooks += [
            Hook(handler, HookSource(layer.scope), layer.file, layer.supplied, off=off) for handler in layer.handlers
        ]
    return hooks


def _report_off(reader: Reader, off: HooksOff) -> str:
    """Returns the reason, for each hook that it affects."""
    file = off.layer.file
    cause = f"{off.setting} switches hooks off"
    line = reader.line(file, (off.setting,))
    is_own = off.layer.scope is Scope.USER
    reader.report(Problem(ProblemKind.SWITCHED_OFF, file, cause, "Remove it to run them.", line, chosen=is_own))
    return f"{off.setting} is set in {places.shorten(file, reader.project.path)}"


def _report_subfolder(reader: Reader) -> None:
    project = reader.project
    file = f"{project.root}/.claude/settings.json"
    values = files.lenient_json(file) if project.root != project.path else {}
    has_rules = any(map(files.table_at(values, "permissions").get, RESTRICTING))
    if values.get("hooks") or has_rules:
        what = "hooks" if values.get("hooks") else "rules"
        cause = f"its {what} are off, as in Claude Code, because this is a subfolder of the repository"
        fix = f"Start in {places.shorten(project.root)} to run them."
        reader.report(Problem(ProblemKind.SUBFOLDER, file, cause, fix))


class Supplied(NamedTuple):
    """What a project itself holds, whatever its user has installed or approved."""

    hooks: list[Hook]
    claims: list[ProjectSetting]
    env: dict[str, str]


def discover_supplied(reader: Reader) -> Supplied:
    project = reader.project
    layers = [settings.read_layer(reader, scope, file, True) for scope, file in settings.project_files(project)]
    layers = list(map(added.read(reader).without_own_switches, layers))
    sources = Sources(reader, layers, harness_plugins.read(reader, [Scope.PROJECT]))
    inside = list(plugins.in_skills(reader, f"{project.path}/.claude/skills", Scope.PROJECT))
    inside += [plugin for plugin, _ in sources.harness_plugins if plugin.supplied]
    hooks = _settings_hooks(layers)
    for plugin in inside:
        plugin = plugin._replace(supplied=True)
        hooks += hooks_of(reader, plugin)
        hooks += frontmatter.hooks_in_plugin(reader, plugin, component_files.parts_of(reader, plugin))
    hooks += frontmatter.project_hooks(reader)
    return Supplied(hooks, sources.claims(), layering.env(layers))

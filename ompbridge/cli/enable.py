from typing import Annotated, NamedTuple

import typer

from ompbridge.cli import options, output
from ompbridge.cli.options import InstallScope
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.component_files import parts_of
from ompbridge.discovery.labels import hook_label
from ompbridge.discovery.model import Hook
from ompbridge.harnesses import registry
from ompbridge.local import config, places
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief
from ompbridge.trust import setup
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.states import State

Name = Annotated[str, typer.Argument(metavar="ID|PLUGIN[:COMPONENT]", help="As `ompbridge list` shows it.")]
Only = Annotated[str | None, typer.Option("--harness", metavar="NAME", help="Only in this harness.")]
ChoiceScope = Annotated[
    InstallScope | None, typer.Option("--scope", help="For a component. Default: where its plugin is.")
]


class _Named(NamedTuple):
    """What the user named: a hook by its id, or a plugin."""

    name: str
    is_plugin: bool

    def hooks(self, here: EffectiveConfig) -> list[Hook]:
        return [hook for hook in here.found.all_hooks() if self.name in (hook.id, hook.plugin and hook.plugin.id)]


def enable(name: Name, harness: Only = None, scope: ChoiceScope = None) -> None:
    """Switch a hook, plugin or component back on, or run a hook that was left to the harness."""
    if _is_a_component(name, harness, scope):
        _choose(name, scope, True)
        return
    setups = _setups(harness)
    here = setups[0]
    named = _resolve(here, name)
    if not any(listed == named.name for _, listed in here.config.switches):
        _refuse_unknown(here, named)
    explicit = any(_is_off_by_default(each, named) for each in setups)
    config.set_switch(named.name, harness, True, explicit)
    _confirm("Enabled", here, named, harness)
    _switch_in_claude(here, named, harness, True)
    _warn_if_still_off(setup.load(here.project, here.harness), named)


def disable(name: Name, harness: Only = None, scope: ChoiceScope = None) -> None:
    """Switch a hook, plugin or component off. In Claude Code, only what ompbridge added is switched."""
    if _is_a_component(name, harness, scope):
        _choose(name, scope, False)
        return
    here = _setups(harness)[0]
    named = _resolve(here, name)
    _refuse_unknown(here, named)
    if any(hook.managed for hook in named.hooks(here)):
        raise UserError(f"{named.name} is managed by your organisation and cannot be disabled. Ask its administrator.")
    config.set_switch(named.name, harness, False)
    _confirm("Disabled", here, named, harness)
    _switch_in_claude(here, named, harness, False)


def _is_a_component(name: str, harness: str | None, scope: InstallScope | None) -> bool:
    if ":" in name and harness:
        raise UserError("a choice of components holds in every harness. Leave --harness out.")
    if scope and ":" not in name:
        raise UserError("--scope is for PLUGIN:COMPONENT. The switch of a hook or plugin is yours in every project.")
    return ":" in name


def _choose(name: str, scope: InstallScope | None, is_on: bool) -> None:
    from ompbridge.cli import execution
    from ompbridge.cli.progress import plugin_session
    from ompbridge.plugins import requests
    from ompbridge.sync.plugin_changes import PlanOptions

    prefix, _, component = name.partition(":")
    here = _setups(registry.DEFAULT)[0]
    meant = [each for each in here.found.plugins if prefix in (each.id, each.name, each.namespace)]
    added = [each for each in meant if each.activation and (scope is None or each.scope == Scope(scope))]
    if meant and not any(each.activation for each in meant):
        raise UserError(f"{prefix}: ompbridge has not added it, so it cannot choose in it. First run: ompbridge import")
    place = options.place_of(scope or InstallScope(added[-1].scope if added else InstallScope.USER), here.project)
    with plugin_session(here.project, writes=True) as session:
        resolution = requests.switch(session, place, added[-1].name if added else prefix, component, is_on)
        if not execution.execute(session, resolution, PlanOptions(sets_up=False), execution.ConfirmOptions()):
            output.say(f"{name} is {'on' if is_on else 'off'} already.")


def _switch_in_claude(here: EffectiveConfig, named: _Named, harness: str | None, on: bool) -> None:
    if named.is_plugin:
        _refresh_parts(here, named)
    if harness or not named.is_plugin:
        return
    from ompbridge.sync import claude_target

    is_added = False
    for place, record in here.found.added.records.items():
        for activation in filter(lambda each: each.id == named.name, record.active.values()):
            is_added = True
            if activation.in_claude:
                claude_target.switch(place, activation.name, on)
                output.say(f"Switched it {'on' if on else 'off'} in Claude Code too, from its next start.")
    in_claude = [
        plugin
        for plugin in here.found.plugins
        if plugin.id == named.name and plugin.enabled and not plugin.installed_by
    ]
    if in_claude and not is_added and not on:
        output.wrapped(
            f"Claude Code installed it, and keeps it on. To switch it off there: claude plugin disable {named.name}"
        )


def _refresh_parts(here: EffectiveConfig, named: _Named) -> None:
    from ompbridge.sync import component_target

    output.warn_of_each(component_target.refresh(here.project).notices)
    if any(plugin.id == named.name and any(parts_of(here.found.reader, plugin)) for plugin in here.found.plugins):
        output.wrapped(
            "A harness that is open lists the plugin's skills, agents and servers as before until it starts again."
        )


def _setups(harness: str | None) -> list[EffectiveConfig]:
    project = options.project_at()
    harnesses = [registry.get(harness)] if harness else registry.bridged()
    return [setup.load(project, each) for each in harnesses]


def _resolve(here: EffectiveConfig, name: str) -> _Named:
    named = [plugin for plugin in here.found.plugins if name in (plugin.id, plugin.name)]
    plugins = list(dict.fromkeys(plugin.id for plugin in [each for each in named if not each.why_off] or named))
    if len(plugins) > 1:
        raise UserError(f"{name} could be {' or '.join(plugins)}. Give the full name.")
    return _Named(plugins[0], is_plugin=True) if plugins else _Named(name, is_plugin=False)


def _refuse_unknown(here: EffectiveConfig, named: _Named) -> None:
    if not named.is_plugin and not named.hooks(here):
        raise UserError(f'there is no hook or plugin "{named.name}" here. See the ids with: ompbridge list')


def _is_off_by_default(here: EffectiveConfig, named: _Named) -> bool:
    """Whether removing its switch would leave it off: it is left to the harness, or its whole plugin is off."""
    for hook in named.hooks(here):
        if here.switches.left_to_harness(hook) or (hook.plugin and hook.plugin.native):
            return True
        if hook.plugin and not named.is_plugin and here.switches.setting_for(hook.plugin.id) is False:
            return True
    return False


def _confirm(done: str, here: EffectiveConfig, named: _Named, harness: str | None) -> None:
    hooks = [] if named.is_plugin else named.hooks(here)
    what = f"{named.name} ({brief(hook_label(hooks[0].handler), 50)})" if hooks else f"plugin {named.name}"
    output.wrapped(f"{done} {what} in {harness or 'each harness that has the bridge'}.")
    output.say(f"Saved in {places.shorten(places.config_file())}. It applies from the next event.")


def _warn_if_still_off(now: EffectiveConfig, named: _Named) -> None:
    statuses = [now.states.of(hook) for hook in named.hooks(now)]
    for why in dict.fromkeys(status.why for status in statuses if status.state is not State.ACTIVE):
        output.warn(f"it still does not run: {why}.")
    copies = [plugin for plugin in now.found.plugins if plugin.id == named.name]
    if copies and all(plugin.why_off for plugin in copies):
        output.warn(f"it still does not run: {copies[0].why_off}")
    elif copies and not any(plugin.enabled for plugin in copies):
        output.warn(f"it is switched off where it was installed. Enable it there: claude plugin enable {named.name}")

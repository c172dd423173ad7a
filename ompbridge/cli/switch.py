from typing import Annotated

import typer

from ompbridge.cli import options, output
from ompbridge.discovery.model import Hook
from ompbridge.local import config, places
from ompbridge.local.errors import Refusal
from ompbridge.local.text import brief
from ompbridge.trust.roster import Roster, State

Name = Annotated[str, typer.Argument(metavar="ID|PLUGIN", help="As `ompbridge list` shows it.")]
Only = Annotated[str | None, typer.Option("--harness", metavar="NAME", help="Only in this harness.")]


def enable(name: Name, harness: Only = None) -> None:
    """Switch a hook or plugin back on, or run one that was left to the harness."""
    _switch(name, harness, True)


def disable(name: Name, harness: Only = None) -> None:
    """Switch a hook or plugin off. Claude Code's own files are not changed."""
    _switch(name, harness, False)


def _switch(name: str, harness: str | None, on: bool) -> None:
    project = options.project_at()
    rosters = [Roster(project, options.harness_name(each)) for each in ([harness] if harness else config.HARNESSES)]
    roster = rosters[0]
    plugins = [p.id for p in roster.found.plugins if name in (p.id, p.id.partition("@")[0])]
    if len(plugins) > 1:
        raise Refusal(f"{name} could be {' or '.join(plugins)}. Give the full name.")
    name = plugins[0] if plugins else name

    def named(each: Roster) -> list[Hook]:
        return [hook for hook in each.everything() if name in (hook.id, hook.plugin and hook.plugin.id)]

    hooks = named(roster)
    if not (hooks or plugins or (on and any(name == listed for _, listed in roster.config.switches))):
        raise Refusal(f'there is no hook or plugin "{name}" here. See the ids with: ompbridge list')
    if not on and any(hook.source == "managed" or (hook.plugin and hook.plugin.scope == "managed") for hook in hooks):
        raise Refusal(f"{name} is managed by your organisation and cannot be disabled. Ask its administrator.")
    # Removing a switch is not enough where the default is off, or where the hook's whole plugin is.
    explicit = on and any(
        (
            hook.plugin
            and (hook.plugin.native or (not plugins and each.config.switch(hook.plugin.id, each.harness.name) is False))
        )
        or hook.key in each.found.imported
        for each in rosters
        for hook in named(each)
    )
    config.set_switch(name, harness, on, explicit)
    what = f"plugin {name}" if plugins or not hooks else f"{name} ({brief(hooks[0].handler.text, 50)})"
    output.say(f"{'Enabled' if on else 'Disabled'} {what} {f'in {harness}' if harness else 'in every harness'}.")
    output.say(f"Saved in {places.shorten(places.config_file())}. It applies from the next event.")
    now = Roster(project, roster.harness.name)
    for why in dict.fromkeys(s.why for s in map(now.status, named(now)) if on and s.state is not State.ACTIVE):
        output.warn(f"it still does not run: {why}.")
    if on and any(plugin.id == name and not plugin.enabled for plugin in now.found.plugins):
        output.warn(f"it is switched off where it was installed. Enable it there: claude plugin enable {name}")

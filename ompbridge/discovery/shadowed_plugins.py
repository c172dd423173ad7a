"""A project's plugin loads in place of the user's of the same name. Where that stops hooks, the user is told."""

from collections.abc import Sequence

from ompbridge.contract.scopes import Scope
from ompbridge.discovery.model import Hook, Plugin, Problem, ProblemKind
from ompbridge.discovery.plugin_hooks import hooks_of
from ompbridge.discovery.reader import Reader
from ompbridge.local.text import count


def report(reader: Reader, plugins: Sequence[Plugin], hooks: Sequence[Hook]) -> None:
    winners = {plugin.name: plugin for plugin in plugins if plugin.enabled and plugin.scope is Scope.PROJECT}
    for plugin in plugins:
        winner = winners.get(plugin.name)
        if not (plugin.displaced and plugin.scope is Scope.USER and winner and winner.activation):
            continue
        events = [hook.handler.event for hook in hooks_of(Reader(reader.project), plugin)]
        kept = {hook.handler.event for hook in hooks if hook.plugin is winner}
        if events and not (_is_another_version(plugin, winner) and kept.issuperset(events)):
            cause = f"this project's {winner.id} loads in place of your plugin {plugin.id}"
            effect = f"{count(len(events), 'hook')} of yours will not run here"
            fix = f"To have yours back: ompbridge remove {winner.name} --scope project"
            reader.report(Problem(ProblemKind.DISPLACED, winner.listing, cause, fix, effect=effect, chosen=True))


def _is_another_version(plugin: Plugin, winner: Plugin) -> bool:
    if plugin.activation and winner.activation:
        return plugin.activation.options_key == winner.activation.options_key
    return plugin.id == winner.id

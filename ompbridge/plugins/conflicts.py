"""Other copies of a plugin: Claude Code's, and that of the other scope."""

from ompbridge.contract.scopes import Scope
from ompbridge.discovery import added, plugins, settings
from ompbridge.discovery.model import Plugin
from ompbridge.discovery.reader import Reader
from ompbridge.local.errors import UserError
from ompbridge.local.project import Project
from ompbridge.state import installed_plugins
from ompbridge.state.installed_plugins import PluginScope


def in_claude(project: Project) -> list[Plugin]:
    """The plugins that Claude Code has installed itself, and would load here."""
    return [plugin for plugin in installed_by_claude(project) if plugin.enabled]


def installed_by_claude(project: Project) -> list[Plugin]:
    reader = Reader(project)
    own = added.read(reader)
    layers = [own.without_own_switches(layer) for layer in settings.read_layers(reader, claude_json=False)]
    return plugins.installed(reader, layers, ())


def refuse_claudes_copy(project: Project, place: PluginScope, name: str, is_added: bool) -> None:
    """A project may lock its own copy, which wins there."""
    for plugin in [] if is_added else in_claude(project):
        if plugin.name != name:
            continue
        if plugin.scope is Scope.MANAGED:
            raise UserError(
                f"your organisation has installed it as {plugin.id}, and that copy loads. Leave it as it is."
            )
        if place.scope is Scope.USER and plugin.scope is Scope.USER:
            cause = f"Claude Code has installed it as {plugin.id}, and the bridge runs that copy in your other agents"
            fix = "To have ompbridge lock and update it, run: ompbridge import"
            raise UserError(f"{cause}. {fix}")


def where_else(project: Project, place: PluginScope, name: str) -> str:
    """A sentence on who else has a plugin of this name, with a space before it, or nothing."""
    for other in PluginScope.each_in(project):
        if other != place and name in installed_plugins.load(other).active:
            return f" It is at {other.scope} scope: add --scope {other.scope}"
    for plugin in in_claude(project):
        if plugin.name == name:
            return f" Claude Code installed it. Use claude plugin update or claude plugin uninstall, with {plugin.id}"
    return ""

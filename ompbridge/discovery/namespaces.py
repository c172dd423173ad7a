"""A plugin's manifest names its skills, commands, agents and servers. Its entry's name makes only its id."""

import re
from collections.abc import Sequence

from ompbridge.contract.permission_rules import Rule
from ompbridge.contract.scopes import Scope
from ompbridge.discovery.model import Hook, Plugin, Problem, ProblemKind
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.discovery.reader import Reader
from ompbridge.local import files

_NAME = re.compile(r"\w[\w.-]*", re.ASCII)


def settle(reader: Reader, plugins: Sequence[Plugin]) -> list[Plugin]:
    """Gives each its manifest's name. Of several entries with one such name, one loads, as in Claude Code."""
    named = [_with_manifest_name(reader, plugin) for plugin in plugins]
    winners: dict[str, Plugin] = {}
    for plugin in sorted(named, key=_precedence):
        if plugin.enabled:
            winners.setdefault(plugin.namespace, plugin)
    return [plugin.replaced_by(winners[plugin.namespace]) if plugin.enabled else plugin for plugin in named]


def _with_manifest_name(reader: Reader, plugin: Plugin) -> Plugin:
    """What is wrong with the manifest of a plugin that is off is nobody's problem."""
    path = f"{plugin.root}/{MANIFEST}"
    name = (reader.json(path) if plugin.enabled else files.lenient_json(path)).get("name")
    return plugin._replace(manifest_name=name) if isinstance(name, str) and _NAME.fullmatch(name) else plugin


def _precedence(plugin: Plugin) -> tuple[bool, ...]:
    """Lower comes first. Any manifest can take any name, so a project's never puts out the user's."""
    return plugin.waiting, plugin.scope is not Scope.MANAGED, plugin.supplied, plugin.scope is not Scope.USER


def report_entry_names(reader: Reader, plugins: Sequence[Plugin], hooks: Sequence[Hook], rules: Sequence[Rule]) -> None:
    """A rule or matcher that calls a component by its entry's name guards nothing."""
    loading = [plugin for plugin in plugins if plugin.enabled]
    taken = {plugin.namespace for plugin in loading}
    for plugin in loading:
        if plugin.name in taken:
            continue
        uses = [(rule.origin.file, rule.pointer, rule.text) for rule in rules]
        uses += [(hook.file, hook.handler.pointer, f"{hook.handler.matcher} {hook.handler.rule}") for hook in hooks]
        for file, pointer, text in uses:
            right = _respelled(text.strip(), plugin)
            if right != text.strip() and plugin.namespace not in text:
                cause = f"{text.strip()} names plugin {plugin.id} by its entry"
                effect = f'it never matches: as in Claude Code, its components are named "{plugin.namespace}"'
                line = reader.line(file, pointer)
                reader.report(Problem(ProblemKind.SETTING, file, cause, f"Write {right}", line, effect=effect))


def _respelled(text: str, plugin: Plugin) -> str:
    entry = re.escape(plugin.name)
    return re.sub(rf"(?<=mcp__plugin_){entry}(?=_)|(?<![^(|^]){entry}(?=:)(?<!Bash\({entry})", plugin.namespace, text)

from functools import partial
from itertools import groupby
from operator import attrgetter

from ompbridge.cli import options, output, screen
from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind
from ompbridge.contract.permission_rules import Rule
from ompbridge.discovery import costs
from ompbridge.discovery.labels import by_owner, hook_label
from ompbridge.discovery.model import Hook, Plugin, PluginSource
from ompbridge.discovery.rules import rule_id
from ompbridge.doctor import readiness
from ompbridge.harnesses import registry
from ompbridge.local import places
from ompbridge.local.checks import Check
from ompbridge.local.text import brief
from ompbridge.plugins import status as plugin_status
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.state.installed_plugins import PluginScope
from ompbridge.sync import coverage
from ompbridge.sync.coverage import Coverage
from ompbridge.trust.setup import EffectiveConfig
from ompbridge.trust.states import State


def list_hooks(
    as_json: options.AsJson = False,
    harness: options.HarnessName = registry.DEFAULT,
    everything: options.Everything = False,
) -> None:
    """List the plugins, hooks and permission rules that apply here, with their state."""
    here, obstacle = readiness.load(options.project_at(), registry.get(harness))
    hooks = here.found.all_hooks()
    covered = {id(each.provider.plugin): each for each in coverage.of_each(LoadedComponents(here))}
    added = {(plugin.id, plugin.scope) for plugin in here.found.plugins if plugin.activation}
    # What `import` has switched off would stand beside its successor under the same id.
    shown = [
        each for each in here.found.plugins if each.activation or each.enabled or (each.id, each.scope) not in added
    ]
    plugins = [_plugin_json(here, plugin, covered.get(id(plugin))) for plugin in shown]
    plugins += [_waiting_json(place, locked) for place, locked in plugin_status.waiting(here)]
    output.warn_of_each([*plugin_status.warnings(here), *filter(None, [here.harness.caveat()])])
    if as_json:
        rules = [rule_json(rule) | {"state": here.state_of(rule)} for rule in here.found.rules]
        output.emit(
            {
                "harness": harness,
                "plugins": plugins,
                "hooks": [_hook_json(here, hook) for hook in hooks],
                "rules": rules,
                "bridge": bridge_json(obstacle),
            }
        )
        return
    parts: list[screen.Part] = [partial(_show_plugins, plugins)] if plugins else []
    screen.show([*parts, partial(_show_hooks, here, hooks), partial(_show_rules, here)], everything)
    if any(here.states.of(hook).awaits_trust for hook in hooks):
        output.say("Review the unapproved ones with: ompbridge trust")
    if obstacle and (plugins or hooks or here.found.rules):
        output.wrapped(readiness.sentence(here.harness, obstacle, "any hook or rule here"))


def bridge_json(obstacle: Check | None) -> Json:
    return {"runs": obstacle is None, "why_not": obstacle and obstacle.message, "fix": obstacle and obstacle.fix}


def _show_rules(here: EffectiveConfig) -> None:
    for origin, rules in groupby(here.found.rules, attrgetter("origin")):
        output.say(f"{places.shorten(origin.file, here.project.path)} ({origin.scope})")
        rows = [[rule_id(rule), here.state_of(rule), rule.decision, rule.text] for rule in rules]
        output.table(["id", "state", "decision", "rule"], rows)
        output.say()
    if not all(map(here.enforces, here.found.rules)):
        output.say("The disabled rules are switched off by permissions = false in config.toml.")


def rule_json(rule: Rule) -> Json:
    return {
        "id": rule_id(rule),
        "rule": rule.text,
        "decision": rule.decision,
        "source": rule.origin.scope,
        "file": rule.origin.file,
    }


def _show_plugins(plugins: list[Json]) -> None:
    rows = [
        [
            each["id"],
            each["state"],
            each["source"],
            each["scope"],
            each["version"],
            _tokens(each),
            _summary(each["parts"]),
        ]
        for each in plugins
    ]
    output.table(["plugin", "state", "source", "scope", "version", "tokens", "works"], rows, right=(5,))
    for each in plugins:
        if each["why"]:
            output.wrapped(f"{each['id']} ({each['scope']}): {each['why']}", 2)
        for limit in each["limits"]:
            output.wrapped(f"Limited: {limit}.", 2)
    output.say()


def _tokens(plugin: Json) -> str:
    """In every conversation."""
    return costs.shown(plugin["tokens"]["always"]) if plugin["tokens"]["always"] else "-"


def _summary(parts: Json) -> str:
    return ", ".join(f"{ComponentKind(kind).shown} {each['working']}/{each['total']}" for kind, each in parts.items())


def _show_hooks(here: EffectiveConfig, hooks: list[Hook]) -> None:
    if not hooks:
        user_settings = f"{places.shorten(places.claude_dir())}/settings.json"
        output.say(f"No hooks here. They go in {user_settings} or .claude/settings.json.")
    for owner, listed in by_owner(hooks, here.project.path).items():
        output.say(owner)
        _show_group(here, listed)


def _show_group(here: EffectiveConfig, hooks: list[Hook]) -> None:
    rows = []
    notes = []
    not_running: dict[str, list[str]] = {}
    for hook in hooks:
        handler = hook.handler
        status = here.states.of(hook)
        rows.append([hook.id, status.state, handler.event, brief(handler.matcher or "*", 14), hook_label(handler)])
        conditions = [
            f"if {handler.rule}" * bool(handler.rule),
            f"while {hook.source} {hook.owner} is in use" * bool(hook.owner),
        ]
        notes.append(", ".join(filter(None, conditions)))
        if status.state in (State.DISABLED, State.UNSUPPORTED):
            not_running.setdefault(status.why, []).append(hook.id)
    output.table(["id", "state", "event", "matcher", "command"], rows, notes=notes)
    for why, ids in not_running.items():
        output.wrapped(f"{', '.join(ids)}: {why}", 2)
    output.say()


def _hook_json(here: EffectiveConfig, hook: Hook) -> Json:
    handler = hook.handler
    status = here.states.of(hook)
    return {
        "id": hook.id,
        "event": handler.event,
        "matcher": handler.matcher,
        "command": handler.text,
        "source": hook.source,
        "file": hook.file,
        "state": status.state,
        "why": status.why,
        "type": handler.type,
        "description": handler.description,
        "if": handler.rule,
        "plugin": hook.plugin.id if hook.plugin else None,
    }


def _plugin_json(here: EffectiveConfig, plugin: Plugin, covered: Coverage | None) -> Json:
    state = here.states.of_plugin(plugin)
    counts = covered.counts if covered else {}
    if state is State.ACTIVE and covered and not covered.is_whole:
        is_idle = here.states.obstacle and not any(working for working, _ in counts.values())
        state = State.INACTIVE if is_idle else State.PARTIAL
    priced = costs.of_each(covered.provider.parts, plugin.namespace) if covered else []
    return {
        "id": plugin.id,
        "source": plugin.installed_by or plugin.source,
        "scope": plugin.scope,
        "version": plugin.version,
        "path": plugin.root,
        "state": state,
        "why": covered.explanation if covered else plugin.why_off,
        "parts": {kind: {"working": working, "total": total} for kind, (working, total) in counts.items()},
        "limits": covered.limits() if covered else [],
        "only": plugin.activation.only if plugin.activation else None,
        "tokens": costs.total(each.cost for each in priced)._asdict(),
        "components": [{"name": each.name, "kind": each.kind, "tokens": each.cost._asdict()} for each in priced],
    }


def _waiting_json(place: PluginScope, locked: LockedPlugin) -> Json:
    return {
        "id": locked.id,
        "source": PluginSource.ADDED,
        "scope": place.scope,
        "version": locked.version,
        "path": "",
        "state": State.UNTRUSTED,
        "why": "it waits for your review: ompbridge sync",
        "parts": {},
        "limits": [],
        "only": None,
        "tokens": costs.Cost()._asdict(),
        "components": [],
    }

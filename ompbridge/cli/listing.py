import os

from ompbridge.cli import options, output
from ompbridge.contract import Json
from ompbridge.discovery.model import Hook, Plugin
from ompbridge.local import places
from ompbridge.local.text import brief
from ompbridge.trust.roster import Roster, State


def list_hooks(as_json: options.AsJson = False, harness: options.Harness = "omp") -> None:
    """List the plugins and hooks that apply here, with their state."""
    roster = Roster(options.project_at(), options.harness_name(harness))
    hooks = [_hook(roster, hook) for hook in roster.everything()]
    plugins = [_plugin(roster, plugin) for plugin in roster.found.plugins]
    for problem in roster.problems():
        if not problem.quiet:
            output.warn(f"{problem.describe(roster.project.path)} {problem.fix}")
    if as_json:
        output.emit({"harness": harness, "plugins": plugins, "hooks": hooks})
        return
    if plugins:
        header = ["id", "state", "source", "scope", "version"]
        output.table(["plugin", *header[1:]], [[plugin[key] for key in header] for plugin in plugins], shrink=0)
        output.say()
    if not hooks:
        output.say(
            f"No hooks here. They go in {places.shorten(places.claude_dir())}/settings.json or .claude/settings.json."
        )
    for file in dict.fromkeys(hook["file"] for hook in hooks):
        listed = [hook for hook in hooks if hook["file"] == file]
        origin = f"plugin {listed[0]['plugin']}" if listed[0]["plugin"] else listed[0]["source"]
        name = os.path.basename(file) if listed[0]["plugin"] else places.shorten(file, roster.project.path)
        output.say(f"{name} ({origin})")
        rows = [[h["id"], h["state"], h["event"], brief(h["matcher"] or "*", 14), _short(h["command"])] for h in listed]
        output.table(["id", "state", "event", "matcher", "command"], rows)
        for why in dict.fromkeys(
            hook["why"] for hook in listed if hook["state"] in (State.DISABLED, State.UNSUPPORTED)
        ):
            output.wrapped(f"{', '.join(hook['id'] for hook in listed if hook['why'] == why)}: {why}", 2)
        output.say()
    if any(hook["state"] in (State.UNTRUSTED, State.CHANGED) for hook in hooks):
        output.say("Review the unapproved ones with: ompbridge trust")


def _short(command: str) -> str:
    """Without the folder variables, which would use up the line."""
    for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"):
        for spelling in (f'"${name}"/', f'"${{{name}}}"/', f"${name}/", f"${{{name}}}/"):
            command = command.replace(spelling, "")
    return brief(command, 400)


def _hook(roster: Roster, hook: Hook) -> Json:
    handler, status = hook.handler, roster.status(hook)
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
        "if": handler.rule,
        "plugin": hook.plugin.id if hook.plugin else None,
    }


def _plugin(roster: Roster, plugin: Plugin) -> Json:
    switch = roster.config.switch(plugin.id, roster.harness.name)
    left = switch is None and plugin.native == roster.harness.name
    state = (
        State.DISABLED
        if not plugin.enabled or switch is False or left
        else State.UNTRUSTED
        if plugin.waiting
        else State.ACTIVE
    )
    return {
        "id": plugin.id,
        "source": plugin.source,
        "scope": plugin.scope,
        "version": plugin.version,
        "path": plugin.root,
        "state": state,
    }

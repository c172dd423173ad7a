"""Claude Code's settings files: which apply, and what they say about hooks."""

import json
import os
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS
from ompbridge.discovery.model import Hook, Problem
from ompbridge.discovery.reader import Reader
from ompbridge.local import places
from ompbridge.local.project import Project

_ALLOW_LISTS = ("allowedHttpHookUrls", "httpHookAllowedEnvVars")
_KEPT = ("hooks", "env", "enabledPlugins", "pluginConfigs", "disableAllHooks", "allowManagedHooksOnly", *_ALLOW_LISTS)
_FIXED_ENV = ("HOME", "CLAUDE_PROJECT_DIR")
_OTHER_KEYS: dict[str, type] = {
    **dict.fromkeys(("model", "apiKeyHelper", "outputStyle"), str),
    **dict.fromkeys(("permissions", "statusLine"), dict),
    **dict.fromkeys(("disableAllHooks", "includeCoAuthoredBy"), bool),
}


class Layer(NamedTuple):
    scope: str
    file: str
    values: Json
    supplied: bool


def project_files(project: Project) -> list[tuple[str, str]]:
    found = [("project", f"{project.path}/.claude/settings.json")]
    found.append(("local", f"{project.path}/.claude/settings.local.json"))
    if project.main != project.path and os.path.isdir(project.main) and os.stat(project.main).st_uid == os.getuid():
        found.append(("local", f"{project.main}/.claude/settings.local.json"))
    return found


def claude_json_file() -> str:
    return os.path.join(os.environ.get("CLAUDE_CONFIG_DIR") or places.home(), ".claude.json")


def layers(reader: Reader, claude_json: bool) -> list[Layer]:
    """From weakest to strongest."""
    user = os.path.join(places.claude_dir(), "settings.json")
    managed = os.path.join(places.managed_dir(), "managed-settings")
    listed = [("user", user)]
    listed += [each for each in project_files(reader.project) if os.path.realpath(each[1]) != os.path.realpath(user)]
    if reader.watch.note(places.managed_dir()):
        parts = [name for name in reader.names_in(f"{managed}.d") if name.endswith(".json") and name[0] != "."]
        listed += [("managed", f"{managed}.json"), *(("managed", f"{managed}.d/{name}") for name in parts)]
    found = [layer(reader, scope, file) for scope, file in listed]
    if claude_json:
        legacy = reader.json(claude_json_file(), ("hooks",), limit=100_000_000)
        found.insert(0, Layer("user", claude_json_file(), {"hooks": legacy.get("hooks", {})}, False))
    return found


def layer(reader: Reader, scope: str, file: str) -> Layer:
    supplied = scope in ("project", "local") and not reader.project.personal
    return Layer(scope, file, reader.json(file, _KEPT), supplied)


def read_values(reader: Reader, found: list[Layer]) -> None:
    """`env` and the allow-lists of http hooks."""
    for each in found:
        for name, value in reader.table(each.file, each.values, "env").items():
            text = value if isinstance(value, str) else json.dumps(value)
            if not name or "=" in name or "\0" in name + text or (each.supplied and name in _FIXED_ENV):
                continue
            if not each.supplied or reader.claim(f"env.{name}", text, each.file, f"env {name}={shown(name, text)}"):
                reader.found.env[name] = text
        for key, attribute in zip(_ALLOW_LISTS, ("allowed_urls", "allowed_env"), strict=True):
            value = each.values.get(key)
            if isinstance(value, list) and (not each.supplied or reader.claim(key, value, each.file, f"{key} {value}")):
                setattr(reader.found, attribute, [*(getattr(reader.found, attribute) or ()), *map(str, value)])


def shown(name: str, value: str) -> str:
    return "(hidden)" if any(word in name.upper() for word in ("KEY", "TOKEN", "SECRET", "PASSWORD")) else value


def read_switches(reader: Reader, found: list[Layer]) -> str:
    """Sets why ordinary hooks are off, and returns why managed ones are."""
    off: Layer | None = None
    for each in found:
        value = each.values.get("disableAllHooks")
        if value is not True and (value is not False or off is None or each.scope == "project"):
            continue
        if not each.supplied or reader.claim(
            "disableAllHooks", value, each.file, f"disableAllHooks: {json.dumps(value)}"
        ):
            off = each if value else None
    key = "disableAllHooks"
    if off is None or off.scope != "managed":
        only = [each for each in found if each.scope == "managed" and "allowManagedHooksOnly" in each.values][-1:]
        if off is None and only and only[0].values["allowManagedHooksOnly"] is True:
            off, key = only[0], "allowManagedHooksOnly"
    if off is None:
        return ""
    reader.found.off = f"{key} is set in {places.shorten(off.file, reader.project.path)}"
    line = reader.line(off.file, (key,))
    reader.report(Problem("switched-off", off.file, f"{key} switches hooks off", "Remove it to run them.", line))
    return reader.found.off if off.scope == "managed" and key == "disableAllHooks" else ""


def read_hooks(reader: Reader, found: list[Layer], managed_off: str) -> None:
    for each in found:
        off = managed_off if each.scope == "managed" else reader.found.off
        for handler in reader.handlers(each.file, each.values.get("hooks", {})):
            reader.found.hooks.append(Hook(handler, each.scope, each.file, each.supplied, off=off))
        report_unwrapped(reader, each.file, each.values)
        for key, kind in _OTHER_KEYS.items():
            if not isinstance(each.values.get(key, kind()), kind):
                reader.dropped_by_claude(each.file, f'the type of "{key}"')


def report_unwrapped(reader: Reader, file: str, document: Json) -> None:
    for key in document:
        if key in EVENTS or (key != "hooks" and key.strip().lower() == "hooks"):
            message = f'"{key}" stands outside a "hooks" object, so its hooks never run'
            fix = 'Write them as {"hooks": {"<Event>": [...]}}.'
            reader.report(Problem("setting", file, message, fix, reader.line(file, (key,))))

"""Whether a harness has its user's own approval for our entries. ompbridge reads these and never writes them."""

import json
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from ompbridge.doctor import ERROR, WARNING, Check
from ompbridge.install import entries
from ompbridge.install.targets import Target
from ompbridge.local import files, places
from ompbridge.local.installers import Installer
from ompbridge.local.project import Project


def checks(spec: Installer, targets: list[Target], project: Project) -> Iterator[Check]:
    if spec.name == "codex":
        yield from _codex(spec, targets)
    elif spec.name == "gemini":
        yield from _gemini(spec, project)


def _table(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _codex(spec: Installer, targets: list[Target]) -> Iterator[Check]:
    path = f"{spec.user_dir()}/config.toml"
    try:
        config = tomllib.loads(files.read_text(path) or "")
    except tomllib.TOMLDecodeError:
        config = {}
    if _table(config, "features").get("hooks") is False:
        yield Check(
            "bridge-off", ERROR, f"{places.shorten(path)} turns Codex's hooks off.", "Remove features.hooks = false."
        )
    for target in targets:
        hooks, waiting = files.lenient_json(target.path), []
        if stray := hooks.keys() - {"hooks", "description"}:
            message = f'Codex ignores all of {target.shown} because of its key "{min(stray)}".'
            yield Check("bridge-off", ERROR, message, "Remove that key.")
        for event, group in entries.installed(hooks).items():
            position = hooks["hooks"][event].index(group), [*map(entries.is_ours, group["hooks"])].index(True)
            snake = re.sub("(?<=.)([A-Z])", r"_\1", event).lower()
            key = f"{target.path}:{snake}:{position[0]}:{position[1]}"
            state = _table(config, "hooks", "state", key)
            if not state.get("trusted_hash") or state.get("enabled") is False:
                waiting.append(event)
        if waiting:
            which = "entries" if len(waiting) == len(spec.entries) else f"{', '.join(waiting)} entries"
            yield Check(
                "harness-approval", WARNING, f"Codex has not approved the {which} in {target.shown}.", spec.approval
            )


def _gemini(spec: Installer, project: Project) -> Iterator[Check]:
    settings = files.lenient_json(spec.target("user", ""))
    switches = _table(settings, "hooksConfig")
    if switches.get("enabled") is False or "ompbridge" in json.dumps(switches.get("disabled")):
        yield Check(
            "bridge-off", ERROR, "hooksConfig in your Gemini settings turns the bridge off.", "Remove that setting."
        )
    rules = files.lenient_json(f"{spec.user_dir()}/trustedFolders.json")
    covering = {
        folder: level
        for folder, level in rules.items()
        if places.within(project.path, folder.rpartition("/")[0] if level == "TRUST_PARENT" else folder)
    }
    trusted = bool(covering) and covering[max(covering, key=len)] != "DO_NOT_TRUST"
    if not trusted and _table(settings, "security", "folderTrust").get("enabled") is not False:
        yield Check("harness-approval", WARNING, "Gemini CLI does not trust this folder.", spec.approval)

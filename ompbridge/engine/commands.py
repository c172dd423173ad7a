"""The command line and environment of a `command` handler."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ompbridge.discovery.model import Hook
from ompbridge.local.errors import UserError
from ompbridge.trust.setup import EffectiveConfig

_NOT_INHERITED = ("OTEL_", "CLAUDE_PLUGIN_", "CLAUDE_ENV_FILE")
_POWERSHELL = ("pwsh", "-NoProfile", "-Command")
_PLACEHOLDER = r"\$\{(?:(CLAUDE_(?:PROJECT_DIR|PLUGIN_ROOT|PLUGIN_DATA))|user_config\.([^}]+))\}"


def shared_env(setup: EffectiveConfig, session: str, in_terminal: bool, harness_pid: int) -> dict[str, str]:
    """What every hook of an event gets. Settings can override the first four, and not the last three."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
    return {
        **inherited,
        "CLAUDECODE": "1",
        "CLAUDE_CODE_ENTRYPOINT": "cli" if in_terminal else "sdk-cli",
        "CLAUDE_PID": str(harness_pid),
        "OMPBRIDGE_HARNESS": setup.harness.name,
        **setup.found.env,
        "CLAUDE_PROJECT_DIR": setup.project.path,
        "PWD": setup.project.path,
        "CLAUDE_CODE_SESSION_ID": session,
    }


def plugin_env(hook: Hook) -> dict[str, str]:
    """Also makes the plugin's data folder."""
    env = {}
    for name, value in _options(hook).items():
        env[f"CLAUDE_PLUGIN_OPTION_{re.sub('[^A-Za-z0-9_]', '_', name).upper()}"] = value
    if hook.root:
        env["CLAUDE_PLUGIN_ROOT"] = hook.root
    elif "${CLAUDE_PLUGIN_ROOT}" in hook.handler.text:
        raise UserError("it uses ${CLAUDE_PLUGIN_ROOT}, which only a plugin's hooks have")
    if hook.plugin:
        env["CLAUDE_PLUGIN_DATA"] = hook.plugin.data
        with suppress(OSError):  # a guard that keeps no data must still run
            os.makedirs(hook.plugin.data, exist_ok=True)
    return env


def argv(hook: Hook, shell: Sequence[str], env: Mapping[str, str]) -> list[str]:
    handler = hook.handler
    if handler.args is None:
        if "${user_config." in handler.target:
            raise UserError('${user_config.*} needs "args"; in a shell command, read CLAUDE_PLUGIN_OPTION_<KEY>')
        return [*(_POWERSHELL if handler.powershell else shell), handler.target]
    options = _options(hook)

    def fill(found: re.Match[str]) -> str:
        variable, option = found.groups()
        if variable:
            return env.get(variable, found[0])
        if option not in options:
            raise UserError(f'the plugin option "{option}" is not set')
        return options[option]

    return [re.sub(_PLACEHOLDER, fill, word) for word in (handler.target, *handler.args)]


def _options(hook: Hook) -> dict[str, str]:
    options = hook.plugin.options if hook.plugin else {}
    return {name: value if isinstance(value, str) else json.dumps(value) for name, value in options.items()}

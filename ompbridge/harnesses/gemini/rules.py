"""The user's own rules that let Gemini run a command without asking."""

import re

from ompbridge.harnesses import ancestry
from ompbridge.local import files
from ompbridge.local.harness_specs import load_spec

_SHELL_RULE = re.compile(r"(?:run_shell_command|ShellTool)\(([^)]+)\)")
_ASKS_NOTHING = re.compile(r"(^| )(-y|--yolo|--approval-mode[ =]yolo)( |$)")


def allowed_commands(folder: str) -> list[str]:
    """The beginnings of the commands that they name."""
    launch = ancestry.launch_of("gemini")
    command_line = " ".join(launch.arguments) if launch else ""
    asks = not _ASKS_NOTHING.search(command_line)
    found = _SHELL_RULE.findall(command_line) if asks else []
    for config in (load_spec("gemini").user_dir(), f"{folder}/.gemini"):
        tools = files.table_at(files.lenient_json(f"{config}/settings.json"), "tools")
        found += _SHELL_RULE.findall(str(tools.get("core")))  # no other command is allowed, in any mode
        if asks:
            found += _SHELL_RULE.findall(str(tools.get("allowed")))
            found += _in_policies(f"{config}/policies")
    return found


def _in_policies(folder: str) -> list[str]:
    found: list[str] = []
    for name in files.names_in(folder):
        rules = files.lenient_toml(f"{folder}/{name}").get("rule")
        for rule in map(files.table_at, rules if isinstance(rules, list) else ()):
            listed = rule.get("commandPrefix", [])
            found += map(str, listed if isinstance(listed, list) else [listed])
    return found

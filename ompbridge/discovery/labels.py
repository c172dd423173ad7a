"""How lists name a hook: by the plugin or file that it belongs to, and by its command."""

import re
from collections.abc import Iterable

from ompbridge.contract.handlers import Handler, HandlerType
from ompbridge.discovery.model import Hook
from ompbridge.local.places import shorten
from ompbridge.local.text import brief

_LONG_COMMAND = 120
_SHOWN_END = 40


def owner(hook: Hook, project: str) -> str:
    return f"plugin {hook.plugin.id}" if hook.plugin else f"{shorten(hook.file, project)} ({hook.source})"


def by_owner(hooks: Iterable[Hook], project: str) -> dict[str, list[Hook]]:
    groups: dict[str, list[Hook]] = {}
    for hook in hooks:
        groups.setdefault(owner(hook, project), []).append(hook)
    return groups


def hook_label(handler: Handler) -> str:
    return distinction(handler) or short_command(handler.text)


def distinction(handler: Handler) -> str:
    """What sets a long command apart, which may share all but its end with its neighbours. Nothing for a short one."""
    command = _without_folders(handler.text)
    if len(command) <= _LONG_COMMAND or handler.type is not HandlerType.COMMAND:
        return ""
    if handler.description:
        return brief(handler.description, 400)
    from ompbridge.analysis.launchers import suffix_language  # few events need it, and each import counts

    scripts = [word for word in re.finditer(r"[\w./-]+", command) if suffix_language(word[0])]
    start = scripts[-1].start() if scripts else len(command) - _SHOWN_END
    program = command.split(maxsplit=1)[0][:20] if command.strip() else ""
    return brief(f"{program} ... {command[start:]}", 400) if start > _SHOWN_END else ""


def short_command(command: str) -> str:
    return brief(_without_folders(command), 400)


def _without_folders(command: str) -> str:
    """Their variables would use up the line."""
    for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT"):
        for spelling in (f'"${name}"/', f'"${{{name}}}"/', f"${name}/", f"${{{name}}}/"):
            command = command.replace(spelling, "")
    return command

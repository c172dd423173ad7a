"""The bridge in Cline: a script for each event, which leaves its reply in a folder, and a plugin that acts on it."""

import os

from ompbridge.harnesses.entries import Entries
from ompbridge.harnesses.owned_files import OwnedFiles
from ompbridge.local import files, places

_HEADER = (
    "#!/bin/sh\n# Runs Claude Code hooks here. Written by `ompbridge install`, removed by `ompbridge uninstall`.\n"
)
# As in templates/loader-replies.ts.
_TO_THE_FOLDER = """umask 077
mkdir -p "$HOME/.local/state/ompbridge/replies" || exit
f=$(mktemp "$HOME/.local/state/ompbridge/replies/{scope}-XXXXXXXX") || exit
cat >"$f"
exec <"$f" >"$f.reply" 2>"$f.error"
"""


class ClineBridge(OwnedFiles):
    def __init__(self, entries: Entries) -> None:
        self.entries = entries

    def texts(self, path: str, launcher: str | None) -> dict[str, str]:
        """The plugin comes last, since without the scripts it blocks every call."""
        scope = "user" if launcher else "project"
        hooks = os.path.dirname(path)
        found = {}
        for name, event in self.entries.spec.own_events.items():
            leaves_a_reply = _TO_THE_FOLDER.format(scope=scope) if event.claude != "Stop" else ""
            command = self.entries.handler(name, launcher)["command"]
            found[f"{hooks}/{name}.bash"] = f"{_HEADER}mask=$(umask)\n{leaves_a_reply}umask $mask\n{command}\n"
        plugin = files.read_bytes(os.path.join(places.shipped("templates"), "loader-replies.ts")).decode()
        name = "ompbridge.ts" if launcher else "ompbridge-project.ts"
        return found | {f"{os.path.dirname(hooks)}/plugins/{name}": plugin.replace('= "user";', f'= "{scope}";', 1)}

    def command_in(self, text: str) -> str:
        return text[text.find("exec /bin/sh") :].removesuffix("\n")

    def is_own(self, event: str | None, value: object) -> bool:
        return value in self.texts("/hooks/main", None).values()

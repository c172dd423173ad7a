"""The loader: the few lines that make a harness load the installed extension."""

import json
import os
import re
import sys
from functools import cached_property
from hashlib import sha256

from ompbridge.contract.scopes import Scope
from ompbridge.harnesses.interface import InstalledPaths, Presence, Unwritable, refuse_newer
from ompbridge.harnesses.whole_file import NOT_OURS, WholeFile
from ompbridge.local import files, places

MARKER = "// ompbridge loader 1."
_HEADER = f"{MARKER} Runs Claude Code hooks here. Written by `ompbridge install`, removed by `ompbridge uninstall`.\n"
_KNOWN = re.compile(r"^(const KNOWN: .*\| null = )(\{.*\});$", re.MULTILINE)
_HARNESS = re.compile(r'^(const HARNESS: string = )"\w+"', re.MULTILINE)
_MODULE_LINE = re.compile(r'^(export \{.*|import .*"\./locate\.ts";)\n', re.MULTILINE)

# Digests of the project loaders of earlier releases, which stay valid. Add to it when a template changes.
RELEASED = {
    "a7f6cfc29afdddf9eb233ad304b0465d0faa97d8d7d50f56d02a328eb7ea3a92",  # omp, 0.1.0
    "7ccfbdbf19ba121d45ecce4db67ee86f2ca3ba8eda11d41253fe6a1521c542bb",  # pi, 0.1.0
    "b3541bdec0c555003caf274d9565cd4a6b51fb6d89ba47dba4e601d108a5f25f",  # opencode, 0.1.0
}


class Loader(WholeFile):
    def __init__(self, harness: str, template: str) -> None:
        self.harness = harness
        self.template = template

    @cached_property
    def _portable(self) -> str:
        """The project's loader. It holds no path of this machine, so it can be committed."""
        text = _template("locate.ts").rstrip() + "\n" + _template(self.template)
        return _HEADER + _HARNESS.sub(rf'\1"{self.harness}"', text, count=1)

    def render(self, scope: Scope) -> str:
        if scope is Scope.PROJECT:
            return self._portable
        known = {"launcher": places.launcher(), "python": sys.executable, "templates": places.shipped("templates")}
        return self._portable.replace("| null = null;", f"| null = {json.dumps(known)};", 1)

    def private_copy(self, name: str = "") -> str:
        """The path of a loader in the state folder, for a harness's command line."""
        path = os.path.join(places.state_dir(), "loaders", name or f"ompbridge-{self.harness}.ts")
        text = self.render(Scope.USER)
        if files.read_text(path) != text:
            files.write_atomic(path, text.encode())
        return path

    def presence(self, path: str, scope: Scope) -> Presence:
        if not os.path.lexists(path):
            return Presence.ABSENT
        return self._judge(files.read_text(path) or "", scope)

    def _judge(self, text: str, scope: Scope) -> Presence:
        if not text.lstrip("\ufeff").startswith(MARKER):
            return Presence.NEWER if re.match(r"\ufeff?// ompbridge loader \d+\.", text) else Presence.FOREIGN
        text = text.replace("\r\n", "\n")  # git may have changed the line ends
        if scope is Scope.USER and _known_paths(text):
            text = _KNOWN.sub(r"\1null;", text, count=1)
        if text == self._portable:
            return Presence.INTACT
        is_released = sha256(text.encode(errors="replace")).hexdigest() in RELEASED
        return Presence.OUTDATED if is_released else Presence.MODIFIED

    def installed_paths(self, path: str) -> InstalledPaths:
        known = _known_paths(files.read_text(path) or "")
        return InstalledPaths(known.get("launcher"), known.get("python"))

    def with_bridge(self, path: str, scope: Scope) -> bytes | None:
        refuse_newer(self.presence(path, scope))
        if self.presence(path, scope) is Presence.FOREIGN:
            raise Unwritable(NOT_OURS)
        text = self.render(scope)
        return None if files.read_text(path) == text else text.encode()

    def other_files(self, path: str, scope: Scope, installing: bool) -> dict[str, bytes | None]:
        return {}

    def is_own(self, event: str | None, value: object) -> bool:
        return isinstance(value, str) and self._judge(value, Scope.PROJECT) in (Presence.INTACT, Presence.OUTDATED)


def _template(name: str) -> str:
    with open(os.path.join(places.shipped("templates"), name), encoding="utf-8") as file:
        return _MODULE_LINE.sub("", file.read())


def _known_paths(text: str) -> dict[str, str]:
    found = _KNOWN.search(text.replace("\r\n", "\n"))
    try:
        return dict(json.loads(found[2])) if found else {}
    except ValueError:
        return {}

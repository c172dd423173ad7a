"""One harness at one scope: what is there, and how to put the bridge in or take it out."""

import json
import os
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum

from ompbridge.contract import Json
from ompbridge.install import entries, loader
from ompbridge.local import files, places
from ompbridge.local.errors import Refusal
from ompbridge.local.installers import Installer
from ompbridge.local.project import Project

SCOPES = ("user", "project")


class Presence(StrEnum):
    ABSENT = "absent"
    INTACT = "intact"
    MODIFIED = "modified"
    FOREIGN = "foreign"


@dataclass(frozen=True)
class Target:
    spec: Installer
    scope: str
    project: Project

    @property
    def path(self) -> str:
        return self.spec.target(self.scope, self.project.path)

    @property
    def shown(self) -> str:
        return places.shorten(self.path, self.project.path if self.scope == "project" else "")

    def presence(self) -> Presence:
        if self.spec.kind == "entries":
            document = files.lenient_json(self.path)
            present, program = entries.installed(document), entries.program_of(document)
            if not present or (program is None) != (self.scope == "project"):
                return Presence.ABSENT
            wanted = {event: entries.group(self.spec, event, self.scope, program) for event in self.spec.entries}
            return Presence.INTACT if present == wanted else Presence.MODIFIED
        if not os.path.lexists(self.path):
            return Presence.ABSENT
        text = files.read_text(self.path) or ""
        if not loader.is_ours(text):
            return Presence.FOREIGN
        return Presence.INTACT if loader.is_intact(self.spec, text, self.scope) else Presence.MODIFIED

    def program(self) -> str | None:
        """The `ompbridge` that it names, at user scope."""
        if self.spec.kind == "entries":
            return entries.program_of(files.lenient_json(self.path))
        return loader.known_paths(files.read_text(self.path) or "").get("launcher")

    def check(self) -> None:
        if self.scope == "project" and not places.within(os.path.realpath(self.path), self.project.root):
            real = places.shorten(os.path.realpath(self.path))
            raise Refusal(f"{self.shown} leads outside the project, to {real}. Remove the link, or use --scope user.")

    def content(self) -> bytes | None:
        """What installing would write, or None where it is there already."""
        self.check()
        if self.spec.kind == "loader":
            if self.presence() is Presence.FOREIGN:
                raise Refusal(f"{self.shown} exists and was not written by ompbridge. Move it away, then try again.")
            text = loader.render(self.spec, self.scope)
            return None if files.read_text(self.path) == text else text.encode()
        if self.scope == "project" and self.path == self.spec.target("user", ""):
            raise Refusal(f"{self.shown} is your own {self.spec.title} file. Use --scope user here.")
        text, document = self._document()
        before = json.dumps(document)
        try:
            entries.add(document, self.spec, self.scope)
        except ValueError as error:
            raise Refusal(f"{self.shown} was left alone, since {error}. Correct it, then try again.") from None
        return None if json.dumps(document) == before else entries.dump(document, text)

    def install(self) -> bool:
        """Returns whether anything changed."""
        if self.content() is None:
            return False
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with files.locked(os.path.dirname(self.path)):
            if (data := self.content()) is not None:
                files.write_atomic(self.path, data, 0o644)
        return True

    def uninstall(self, dry_run: bool = False) -> bool:
        if self.spec.kind == "entries" and "ompbridge entry" in (files.read_text(self.path) or ""):
            self._document()  # refuses a file that holds our entries and cannot be edited
        if self.presence() in (Presence.ABSENT, Presence.FOREIGN):
            return False
        self.check()
        if dry_run:
            return True
        folder = os.path.dirname(self.path)
        with files.locked(folder):
            text, document = self._document() if self.spec.kind == "entries" else ("", {})
            entries.remove(document, keeps_positions=self.spec.name == "codex")
            if document or (self.spec.kind == "entries" and os.path.islink(self.path)):
                files.write_atomic(self.path, entries.dump(document, text), 0o644)
            else:
                with suppress(FileNotFoundError):
                    os.unlink(self.path)
        with suppress(OSError):  # folders stay unless they are empty
            while folder not in (self.project.path, places.home(), os.path.dirname(self.spec.root())):
                os.rmdir(folder)
                folder = os.path.dirname(folder)
        return True

    def _document(self) -> tuple[str, Json]:
        try:
            text = files.read_bytes(self.path).decode("utf-8-sig")
            document = json.loads(text) if text.strip() else {}
            if not isinstance(document, dict):
                raise ValueError("it does not hold an object")
        except FileNotFoundError:
            return "", {}
        except (ValueError, RecursionError) as error:
            cause = f"it is not plain JSON ({error}), and rewriting it would lose what it holds"
            raise Refusal(f"{self.shown} was left alone, since {cause}. Correct it or remove its comments.") from None
        return text, document

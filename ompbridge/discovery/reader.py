"""Reads the JSON files of one discovery, noting what it read and what was wrong."""

import json
import os
import time
from collections.abc import Container, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.events import EVENTS
from ompbridge.contract.handlers import Handler, Pointer, read_hooks
from ompbridge.discovery.model import Problem, ProblemKind
from ompbridge.local import files
from ompbridge.local.formats import jsontext
from ompbridge.local.project import Project
from ompbridge.local.text import brief
from ompbridge.local.watch import Watch

_SAVE_RETRIES = 100
_SAVE_PAUSE_SECONDS = 0.002


class Reader:
    def __init__(self, project: Project, last_good: dict[str, Json] | None = None, held: Container[str] = ()) -> None:
        """`last_good` holds what each file last said, and is brought up to date. The `held` files still say that."""
        self.project = project
        self.held = held
        self.last_good = {} if last_good is None else last_good
        self.watch = Watch()
        self.problems: list[Problem] = []
        self._texts: dict[str, str] = {}
        self._documents: dict[str, Json] = {}
        self._lines: dict[str, dict[Pointer, int]] = {}
        self._repeating: set[str] = set()  # the files in which an object has a key twice

    def report(self, problem: Problem) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    def names_in(self, folder: str) -> list[str]:
        return files.names_in(folder) if self.finds(folder) else []

    def finds(self, path: str) -> bool:
        exists = self.watch.note(path)
        if not exists:
            self.reports_dangling_link(path)
        return exists

    def reports_dangling_link(self, path: str) -> bool:
        link = files.dangling_link(path)
        if link:
            cause = f"it is a link to {os.readlink(link)}, which does not exist, so no hook is read from there"
            self.report(Problem(ProblemKind.UNREADABLE, link, cause, "Restore its target, or remove it.", error=True))
        return link is not None

    def json(self, path: str, keep: Sequence[str] | None = None, limit: int = files.MAX_CONFIG_BYTES) -> Json:
        """An absent file is empty. A damaged one is reported, and stands for what it last held under `keep`."""
        if path not in self._documents:
            self.watch.note(path)
            document = None if path in self.held else self._parse(path, limit)
            if document is None:
                document = self.last_good.get(path, {})
            else:
                self._remember(path, document, list(document) if keep is None else keep)
            self._documents[path] = document
        return self._documents[path]

    def take_as(self, path: str, document: Json) -> None:
        """From now on the file counts with this content, whatever it holds."""
        self._documents[path] = document

    def _remember(self, path: str, document: Json, keys: Sequence[str]) -> None:
        kept = {key: document[key] for key in keys if key in document}
        if kept:
            self.last_good[path] = kept
        else:
            self.last_good.pop(path, None)

    def _content(self, path: str, limit: int) -> bytes:
        # While an editor saves it, a file is absent or empty for a moment. That must not switch its guards off.
        for _ in range(_SAVE_RETRIES if path in self.last_good else 0):
            with suppress(FileNotFoundError):
                data = files.read_bytes(path, limit)
                if data:
                    return data
            time.sleep(_SAVE_PAUSE_SECONDS)
        return files.read_bytes(path, limit)

    def _parse(self, path: str, limit: int) -> Json | None:
        try:
            text = files.json_text(self._content(path, limit))
            self._texts[path] = text
            if jsontext.too_deep(text):
                raise ValueError(f"it is nested more than {jsontext.MAX_DEPTH} deep")
            document = json.loads(text, object_pairs_hook=partial(self._object, path)) if text.strip() else {}
            if not isinstance(document, dict):
                raise ValueError("it does not hold a JSON object")
            return document
        except (FileNotFoundError, NotADirectoryError):
            return None if self.reports_dangling_link(path) else {}
        except OSError as error:
            self._unreadable(path, f"it cannot be read ({error.strerror})")
        except json.JSONDecodeError as error:
            plain = jsontext.explain(error)
            self._unreadable(path, f"not valid JSON ({plain.msg})", plain.lineno, plain.colno)
        except ValueError as error:
            self._unreadable(path, str(error))
        return None

    def _object(self, path: str, pairs: list[tuple[str, Any]]) -> Json:
        made = dict(pairs)
        if len(made) < len(pairs):
            self._repeating.add(path)
        return made

    def report_repeated_keys(self, path: str) -> None:
        """Only one under "hooks" or "permissions" is told at a start. A key such as "//" stands for a comment."""
        if path not in self._repeating:
            return
        for pointer, lost_line, line in jsontext.repeated_keys(self._texts[path]):
            key = str(pointer[-1])
            if not key[:1].isalpha():
                continue
            cause = f'the key "{brief(key, 60)}" is there a second time'
            effect = f"its value on line {lost_line} is ignored, as in Claude Code"
            quiet = pointer[0] not in ("hooks", "permissions")
            self.report(Problem(ProblemKind.SETTING, path, cause, "Merge the two.", line, effect=effect, quiet=quiet))

    def _unreadable(self, path: str, cause: str, line: int | None = None, column: int | None = None) -> None:
        effect = (
            "its last good hooks stay on, and its rules"
            if path in self.last_good
            else "its hooks are off, and its rules"
        )
        fix = "Correct the file; it is read again at the next event."
        self.report(Problem(ProblemKind.UNREADABLE, path, cause, fix, line, column, effect, error=True))

    def line(self, path: str, pointer: Pointer) -> int | None:
        if path not in self._lines:
            self._lines[path] = jsontext.lines_of(self._texts.get(path, ""))
        return self._lines[path].get(pointer)

    def handlers(self, path: str, hooks: Any, at: Pointer = ("hooks",)) -> list[Handler]:
        handlers, faults = read_hooks(hooks, at)
        for fault in faults:
            line = self.line(path, fault.pointer)
            self.report(Problem(ProblemKind(fault.kind), path, fault.message, fault.fix, line))
        if any(fault.voids_file for fault in faults):
            self.dropped_by_claude(path, "a malformed handler")
        return handlers

    def handlers_in(self, path: str, document: Json) -> list[Handler]:
        """Those under the document's "hooks". Any that stand beside it are reported."""
        handlers = self.handlers(path, document.get("hooks", {}))
        self.report_repeated_keys(path)
        for key in document:
            if key in EVENTS or (key != "hooks" and key.strip().lower() == "hooks"):
                cause = f'"{key}" stands outside a "hooks" object, so its hooks never run'
                fix = 'Write them as {"hooks": {"<Event>": [...]}}.'
                self.report(Problem(ProblemKind.SETTING, path, cause, fix, self.line(path, (key,))))
        return handlers

    def dropped_by_claude(self, path: str, why: str) -> None:
        cause = f"Claude Code ignores this whole file because of {why}, though ompbridge reads it"
        fix = "Correct it, so that both agree."
        self.report(Problem(ProblemKind.CLAUDE_DROPS_FILE, path, cause, fix, quiet=True))

    def table(self, path: str, document: Json, key: str) -> Json:
        value = document.get(key, {})
        if isinstance(value, dict):
            return value
        cause = f'"{key}" is not an object, so it is ignored'
        self.report(Problem(ProblemKind.SETTING, path, cause, "Write it as {...}.", self.line(path, (key,))))
        return {}

"""Reads the JSON files of one discovery, noting what it read and what was wrong."""

import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ompbridge.contract import Json
from ompbridge.contract.handlers import Handler, Pointer, read_hooks
from ompbridge.discovery.model import Claim, Found, Problem
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch

MAX_DEPTH = 100
_PATIENCE = 100
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\],:]|[^\s"{}\[\],:]+')
_BRACKET = re.compile(r'"(?:[^"\\]|\\.)*"?|([{\[])|([}\]])')


def too_deep(text: str) -> bool:
    if text.count("{") + text.count("[") <= MAX_DEPTH:
        return False
    depth = 0
    for opens, closes in _BRACKET.findall(text):
        depth += len(opens) - len(closes)
        if depth > MAX_DEPTH:
            return True
    return False


def decode(data: bytes) -> str:
    return data.decode(json.detect_encoding(data))


def lines_of(text: str) -> dict[Pointer, int]:
    """The line of every key and list member of a JSON text."""
    lines: dict[Pointer, int] = {}
    path: list[Any] = []
    line, at, expected = 1, 0, False
    for found in _TOKEN.finditer(text):
        token = found[0]
        line, at = line + text.count("\n", at, found.start()), found.start()
        if token in "}]":
            del path[-1:]
        elif token == "," and path:
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else ""
        elif expected and path:
            if not isinstance(path[-1], int):
                path[-1] = token[1:-1]
            lines[tuple(path)] = line
        if token in "{[":
            path.append("" if token == "{" else 0)
        expected = token in "{[,"
    return lines


def _explain(error: json.JSONDecodeError) -> tuple[int, str]:
    rest, before = error.doc[error.pos :], error.doc[: error.pos].rstrip()
    if rest[:1] in ("}", "]") and before.endswith(","):
        return len(before) - 1, "a trailing comma"
    if rest.startswith(("//", "/*", "#")):
        return error.pos, "a comment"
    if rest[:1] in ("\u201c", "\u201d", "\u2018", "'"):
        return error.pos, "quotes other than straight double quotes"
    if rest and not rest[0].isprintable() and not rest[0].isascii():
        return error.pos, f"the invisible character U+{ord(rest[0]):04X}"
    return error.pos, error.msg[0].lower() + error.msg[1:].removesuffix(" at")


class Reader:
    def __init__(self, project: Project, accept: Callable[[Claim], bool], last_good: dict[str, Json]) -> None:
        self.project, self.found, self.watch = project, Found(), Watch()
        self.last_good = last_good
        self.texts: dict[str, str] = {}
        self._accept = accept
        self._documents: dict[str, Json] = {}
        self._lines: dict[str, dict[Pointer, int]] = {}

    def claim(self, key: str, value: Any, file: str, shown: str) -> bool:
        """Records what the project asks for, and returns whether it is approved."""
        claim = Claim(key, value, file, shown)
        self.found.claims.append(claim)
        return self._accept(claim)

    def report(self, problem: Problem) -> None:
        if problem not in self.found.problems:
            self.found.problems.append(problem)

    def names_in(self, folder: str) -> list[str]:
        return files.names_in(folder) if self.watch.note(folder) else []

    def json(self, path: str, keep: tuple[str, ...] | None = None, limit: int = files.MAX_CONFIG_BYTES) -> Json:
        """An absent file is empty. A damaged one is reported, and stands for what it last held under `keep`."""
        if path not in self._documents:
            document = self._parse(path, limit)
            if document is None:
                document = self.last_good.get(path, {})
            elif kept := {key: document[key] for key in (document if keep is None else keep) if key in document}:
                self.last_good[path] = kept
            else:
                self.last_good.pop(path, None)
            self._documents[path] = document
        return self._documents[path]

    def _content(self, path: str, limit: int) -> bytes:
        # While an editor saves it, a file is absent or empty for a moment. That must not switch its guards off.
        for _ in range(_PATIENCE if path in self.last_good else 0):
            with suppress(FileNotFoundError):
                if data := files.read_bytes(path, limit):
                    return data
            time.sleep(0.002)
        return files.read_bytes(path, limit)

    def _parse(self, path: str, limit: int) -> Json | None:
        self.watch.note(path)
        line = column = None
        try:
            text = self.texts[path] = decode(self._content(path, limit))
            if too_deep(text):
                raise ValueError(f"it is nested more than {MAX_DEPTH} deep")
            document = json.loads(text) if text.strip() else {}
            if not isinstance(document, dict):
                raise ValueError("it does not hold a JSON object")
            return document
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            cause = f"it cannot be read ({error.strerror})"
        except json.JSONDecodeError as error:
            position, what = _explain(error)
            located = json.JSONDecodeError("", error.doc, position)
            line, column, cause = located.lineno, located.colno, f"not valid JSON ({what})"
        except UnicodeDecodeError as error:
            line, cause = error.object.count(b"\n", 0, error.start) + 1, "it is not saved as UTF-8"
        except ValueError as error:
            cause = str(error)
        effect = "its last good hooks stay on" if path in self.last_good else "its hooks are off"
        fix = "Correct the file; it is read again at the next event."
        self.report(Problem("unreadable", path, f"{cause}, so {effect}", fix, line, column, error=True))
        return None

    def line(self, path: str, pointer: Pointer) -> int | None:
        if path not in self._lines:
            self._lines[path] = lines_of(self.texts.get(path, ""))
        return self._lines[path].get(pointer)

    def handlers(self, path: str, hooks: Any, at: Pointer = ("hooks",)) -> list[Handler]:
        handlers, faults = read_hooks(hooks, at)
        for fault in faults:
            self.report(Problem(fault.kind, path, fault.message, fault.fix, self.line(path, fault.pointer)))
        if any(fault.voids_file for fault in faults):
            self.dropped_by_claude(path, "a malformed handler")
        return handlers

    def dropped_by_claude(self, path: str, cause: str) -> None:
        message = f"Claude Code ignores this whole file because of {cause}, though ompbridge reads it"
        self.report(Problem("claude-drops-file", path, message, "Correct it, so that both agree.", quiet=True))

    def table(self, path: str, document: Json, key: str) -> Json:
        value = document.get(key, {})
        if isinstance(value, dict):
            return value
        message = f'"{key}" is not an object, so it is ignored'
        self.report(Problem("setting", path, message, "Write it as {...}.", self.line(path, (key,))))
        return {}

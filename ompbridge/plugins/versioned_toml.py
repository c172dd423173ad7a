"""What ompbridge.toml and ompbridge.lock have in common: versioned TOML, whose faults are named with their line."""

import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager

from ompbridge.contract import Json
from ompbridge.local import files, places
from ompbridge.local.errors import UserError

_MAX_BYTES = 10_000_000
_CONFLICT = re.compile(r"^(<{7}|>{7})( |\r?$)", re.MULTILINE)


class Unreadable(UserError):
    def __init__(self, file: str, line: int, cause: str, fix: str = "Correct that line.") -> None:
        super().__init__(f"{places.shorten(file)}:{line}: {cause}. {fix}")
        self.file, self.line, self.cause, self.fix = file, line, cause, fix


class VersionedToml:
    def __init__(self, path: str, newest: int, on_conflict: str) -> None:
        self.path = path
        self.text = _text_of(path)
        self.values: Json = {}
        if self.text is None:
            return
        conflict = _CONFLICT.search(self.text)
        if conflict:
            raise Unreadable(
                path, self.text.count("\n", 0, conflict.start()) + 1, "it has a merge conflict", on_conflict
            )
        try:
            self.values = tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            named = re.search(r"line (\d+)", str(error))  # before Python 3.14, tomllib gives the line in no other way
            raise Unreadable(path, int(named[1]) if named else 1, f"it is not valid TOML: {error}") from None
        found = self.values.get("version")
        if type(found) is int and found > newest:
            raise Unreadable(
                path, self.line_of("version"), f"its format {found} is newer than this ompbridge", "Upgrade ompbridge."
            )
        if type(found) is not int or found < 1:
            raise Unreadable(path, 1, "it lacks the line version = 1", "Restore the file, or put that line first.")

    def line_of(self, key: str) -> int:
        found = re.search(rf"^[^#\n]*?(?<![\w-]){re.escape(key)}[\"']?\s*[=\]]", self.text or "", re.MULTILINE)
        return (self.text or "").count("\n", 0, found.start()) + 1 if found else 1

    def tables(self, section: str) -> dict[str, Json]:
        listed = self.values.get(section, {})
        with self.at(section):
            if not isinstance(listed, dict):
                raise UserError("it must be a table")
        for name, table in listed.items():
            with self.at(name):
                if not isinstance(table, dict):
                    raise UserError('it must be a table, such as { github = "owner/repo" }')
        return listed

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """A fault in here is one of this key."""
        try:
            yield
        except UserError as refusal:
            cause = re.sub(r"\. [A-Z][^.]*\.$", "", str(refusal)).removesuffix(".")  # its fix is not the one here
            raise Unreadable(self.path, self.line_of(key), f"{key}: {cause}") from None


def refuse_unknown_keys(table: Json, known: tuple[str, ...]) -> None:
    for key in table:
        if key not in known:
            raise UserError(f'"{key}" is not one of {", ".join(known)}')


def _text_of(path: str) -> str | None:
    try:
        return files.read_bytes(path, _MAX_BYTES).decode("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        if files.dangling_link(path):
            raise Unreadable(path, 1, "it is a link that leads nowhere", "Restore its target.") from None
        return None
    except OSError as error:
        raise Unreadable(path, 1, f"it cannot be read ({error.strerror})", "Correct that.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Unreadable(path, line, "it is not saved as UTF-8", "Save it as UTF-8.") from None


def refuse_a_way_out(path: str, project: str) -> None:
    """A repository can hold a link to any file of the user's."""
    real = os.path.realpath(path)
    if project and not places.within(real, project):
        raise UserError(
            f"{places.shorten(path)} leads outside the project, to {places.shorten(real)}. Remove the link."
        )

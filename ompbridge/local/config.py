"""config.toml. What cannot be understood is named, and keeps its last good value."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from ompbridge.local import files, places
from ompbridge.local.errors import UserError
from ompbridge.local.harness_tables import all_names

VERSION = 1


class ConfigFault(NamedTuple):
    line: int
    cause: str


class Config(NamedTuple):
    shell: tuple[str, ...] = ("/bin/sh", "-c")
    claude_json_hooks: bool = False
    journal: bool = True
    retention_days: float = 90
    han: bool = False
    permissions: dict[str | None, bool] = {}  # by harness, or None for all
    interactive_shells: dict[str | None, bool] = {}  # likewise
    switches: dict[tuple[str | None, str], bool] = {}  # (harness, hook or plugin) -> on
    faults: tuple[ConfigFault, ...] = ()

    def enforces_rules(self, harness: str) -> bool:
        return self.permissions.get(harness, self.permissions.get(None, True))

    def allows_interactive_shells(self, harness: str) -> bool:
        return self.interactive_shells.get(harness, self.interactive_shells.get(None, False))

    def switch(self, name: str, harness: str) -> bool | None:
        return self.switches.get((harness, name), self.switches.get((None, name)))


# By harness, or None at the top of the file, and key.
_Values = dict[tuple[str | None, str], Any]


class _Rule(NamedTuple):
    """What a key's value must be."""

    accepts: Callable[[Any], bool]
    wanted: str


def _is_strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(member, str) for member in value)


_FLAG = _Rule(lambda value: isinstance(value, bool), "true or false")
_TABLE = _Rule(lambda value: isinstance(value, dict), "a table")
_LISTS = dict.fromkeys(("enabled", "disabled"), _Rule(_is_strings, "a list of strings"))
_BY_HARNESS = dict.fromkeys(("permissions", "interactive_shells"), _FLAG)
_KEYS = {
    "version": _Rule(lambda value: value == VERSION, f"{VERSION}, or needs a newer ompbridge"),
    "shell": _Rule(
        lambda value: _is_strings(value) and len(value) > 1, 'a program and its flag, such as ["bash", "-lc"]'
    ),
    "claude_json_hooks": _FLAG,
    "journal": _FLAG,
    "retention_days": _Rule(lambda value: type(value) in (int, float) and value > 0, "a number above 0"),
    "han": _FLAG,
    **_BY_HARNESS,
    "harness": _TABLE,
    **_LISTS,
}


def last_good_file() -> str:
    """A copy of config.toml, from when it last had no fault."""
    return os.path.join(places.state_dir(), "config", "last-good.toml")


def load() -> Config:
    path = places.config_file()
    try:
        text = files.read_bytes(path).decode("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        link = files.dangling_link(path)
        if link:
            return _with_last_good({}, [ConfigFault(1, f"the link {places.shorten(link)} leads nowhere")])
        _keep_as_last_good(None)
        return Config()
    except OSError as error:
        return _with_last_good({}, [ConfigFault(1, f"it cannot be read ({error.strerror})")])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        return _with_last_good({}, [ConfigFault(line, "it is not saved as UTF-8")])
    parser = _Parser(text)
    values = parser.values()
    if parser.faults:
        return _with_last_good(values, parser.faults)
    _keep_as_last_good(text)
    return _config(values)


def _keep_as_last_good(text: str | None) -> None:
    if files.read_text(last_good_file()) == text:
        return
    with suppress(OSError):
        if text is None:
            os.unlink(last_good_file())
        else:
            files.write_atomic(last_good_file(), text.encode(), sync=False)


def _with_last_good(values: _Values, faults: list[ConfigFault]) -> Config:
    last_good = _Parser(files.read_text(last_good_file()) or "").values()
    return _config(last_good | values)._replace(faults=tuple(faults))


def _config(values: _Values) -> Config:
    plain = {key: value for (_, key), value in values.items() if key not in _LISTS}
    for flag in _BY_HARNESS:
        plain[flag] = {harness: on for (harness, key), on in values.items() if key == flag}
    switches: dict[tuple[str | None, str], bool] = {}
    for harness, key in sorted(values, key=lambda place: place[1] == "disabled"):  # `disabled` wins
        if key in _LISTS:
            switches |= {(harness, name): key == "enabled" for name in values[harness, key]}
    return Config(**plain, switches=switches)


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.faults: list[ConfigFault] = []

    def values(self) -> _Values:
        """Those that can be understood."""
        top = self.valid(self.document(), _KEYS, nested=False)
        top.pop("version", None)
        sections = self.valid(top.pop("harness", {}), dict.fromkeys(all_names(), _TABLE))
        shell = top.pop("shell", None)
        if shell and self.exists(shell[0]):
            top["shell"] = tuple(shell)
        values: _Values = {(None, key): value for key, value in top.items()}
        for harness, section in sections.items():
            values |= {(harness, key): value for key, value in self.valid(section, _LISTS | _BY_HARNESS).items()}
        return values

    def document(self) -> dict[str, Any]:
        import tomllib

        try:
            return tomllib.loads(self.text)
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            named = re.search(r"line (\d+)", str(error))  # before Python 3.14, tomllib gives the line in no other way
            line = int(named[1]) if named else len(self.text.splitlines())
            self.faults.append(ConfigFault(line, f"it is not valid TOML: {error}"))
        # A line that is valid by itself still counts. Switches do not: their section may be what is broken.
        readable: dict[str, Any] = {}
        for text in self.text.splitlines():
            with suppress(tomllib.TOMLDecodeError, RecursionError):
                readable |= tomllib.loads(text)
        return {key: value for key, value in readable.items() if key in Config._fields and key not in _BY_HARNESS}

    def valid(self, table: dict[str, Any], rules: dict[str, _Rule], nested: bool = True) -> dict[str, Any]:
        kept = {}
        for key, value in table.items():
            rule = rules.get(key)
            if rule and rule.accepts(value):
                kept[key] = value
                continue
            cause = f"must be {rule.wanted}" if rule else f"is not one of {', '.join(rules)}"
            self.faults.append(ConfigFault(self.line_of(key, nested), f'"{key}" {cause}'))
        return kept

    def exists(self, program: str) -> bool:
        from shutil import which

        if which(program):
            return True
        position = max(self.text.find(program), 0)
        self.faults.append(ConfigFault(self.text.count("\n", 0, position) + 1, f"{program} was not found"))
        return False

    def line_of(self, key: str, nested: bool) -> int:
        """Keys at the top come first in the file, and those of a section later."""
        pattern = rf"^[^#\n]*?(?<!\w){re.escape(key)}[\"']?\s*[=\].]"
        found = list(re.finditer(pattern, self.text, re.MULTILINE))
        if not found:
            return 1
        position = found[-1].start() if nested else found[0].start()
        return self.text.count("\n", 0, position) + 1


def set_switch(name: str, harness: str | None, on: bool, explicit: bool = False) -> None:
    """Switches a hook or plugin, keeping the file's comments. `explicit` lists it as enabled in any case."""
    import tomlkit

    path = places.config_file()
    files.private_dir(os.path.dirname(path))
    with files.locked(os.path.dirname(path)):
        config = load()
        if config.faults:
            line, cause = config.faults[0]
            raise UserError(f"{places.shorten(path)}:{line}: {cause}. Correct that first; nothing was changed.")
        text = files.read_bytes(path).decode("utf-8-sig") if os.path.exists(path) else f"version = {VERSION}\n"
        document: Any = tomlkit.parse(text)
        if harness:
            sections = document.setdefault("harness", tomlkit.table(True))
            tables = [sections.setdefault(harness, tomlkit.table())]
            explicit |= config.switches.get((None, name)) is False
        else:
            tables = [document, *document.get("harness", {}).values()]
        for table in tables:
            _unlist(table, name)
        if explicit or not on:
            tables[0].setdefault("enabled" if on else "disabled", tomlkit.array()).append(name)
        files.write_atomic(path, tomlkit.dumps(document).encode())


def _unlist(table: Any, name: str) -> None:
    for key in _LISTS:
        while name in table.get(key, ()):
            table[key].remove(name)

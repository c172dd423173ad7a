"""config.toml. A setting that cannot be understood is named and left at its default, so guards stay on."""

import os
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from ompbridge.local import files, places
from ompbridge.local.errors import Refusal

VERSION = 1
HARNESSES = ("omp", "pi", "codex", "opencode", "gemini")


class Config(NamedTuple):
    shell: tuple[str, ...] = ("/bin/sh", "-c")
    claude_json_hooks: bool = False
    journal: bool = True
    retention_days: float = 90
    han: bool = False
    switches: dict[tuple[str | None, str], bool] = {}  # (harness, hook or plugin) -> on
    faults: tuple[tuple[int, str], ...] = ()  # line and cause

    def switch(self, name: str, harness: str) -> bool | None:
        return self.switches.get((harness, name), self.switches.get((None, name)))


def _strings(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(member, str) for member in value)


_FLAG = (lambda value: isinstance(value, bool), "true or false")
_Keys = dict[str, tuple[Callable[[Any], bool], str]]
_LISTS: _Keys = dict.fromkeys(("enabled", "disabled"), (_strings, "a list of strings"))
_KEYS: _Keys = {
    "version": (lambda value: value == VERSION, f"{VERSION}, or needs a newer ompbridge"),
    "shell": (lambda value: _strings(value) and len(value) > 1, 'a program and its flag, such as ["bash", "-lc"]'),
    "claude_json_hooks": _FLAG,
    "journal": _FLAG,
    "retention_days": (lambda value: type(value) in (int, float) and value > 0, "a number above 0"),
    "han": _FLAG,
    "harness": (lambda value: isinstance(value, dict), "a table"),
    **_LISTS,
}


def load() -> Config:
    try:
        text = files.read_bytes(places.config_file()).decode("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return Config()
    except OSError as error:
        return Config(faults=((1, f"it cannot be read ({error.strerror})"),))
    except UnicodeDecodeError as error:
        return Config(faults=((error.object.count(b"\n", 0, error.start) + 1, "it is not saved as UTF-8"),))
    import tomllib

    try:
        return _read(tomllib.loads(text), text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        line = re.search(r"line (\d+)", str(error))
        return Config(faults=((int(line[1]) if line else len(text.splitlines()), f"it is not valid TOML: {error}"),))


def _read(document: dict[str, Any], text: str) -> Config:
    faults: list[tuple[int, str]] = []

    def valid(table: dict[str, Any], keys: _Keys) -> dict[str, Any]:
        kept = {}
        for key, value in table.items():
            if key in keys and keys[key][0](value):
                kept[key] = value
                continue
            found = list(re.finditer(rf"^[^#\n]*?(?<!\w){re.escape(key)}[\"']?\s*[=\].]", text, re.MULTILINE))
            cause = f"must be {keys[key][1]}" if key in keys else f"is not one of {', '.join(keys)}"
            line = text.count("\n", 0, found[0 if table is document else -1].start()) + 1 if found else 1
            faults.append((line, f'"{key}" {cause}'))
        return kept

    values = valid(document, _KEYS)
    sections = valid(values.pop("harness", {}), dict.fromkeys(HARNESSES, _KEYS["harness"]))
    tables: dict[str | None, dict[str, Any]] = {None: values}
    tables.update({name: valid(table, _LISTS) for name, table in sections.items()})
    switches = {
        (harness, name): key == "enabled"
        for harness, table in tables.items()
        for key in _LISTS
        for name in table.pop(key, ())
    }
    values.pop("version", None)
    config = Config(**values, switches=switches, faults=tuple(faults))
    config = config._replace(shell=tuple(config.shell))
    if "shell" in values:
        from shutil import which

        if not which(config.shell[0]):
            line = text.count("\n", 0, max(text.find(config.shell[0]), 0)) + 1
            return config._replace(shell=Config().shell, faults=(*faults, (line, f"{config.shell[0]} was not found")))
    return config


def set_switch(name: str, harness: str | None, on: bool, explicit: bool = False) -> None:
    """Switches a hook or plugin, keeping the file's comments. `explicit` lists it as enabled in any case."""
    import tomlkit

    path = places.config_file()
    files.private_dir(os.path.dirname(path))
    with files.locked(os.path.dirname(path)):
        config = load()
        if config.faults:
            line, fault = config.faults[0]
            raise Refusal(f"{places.shorten(path)}:{line}: {fault}. Correct that first; nothing was changed.")
        text = files.read_bytes(path).decode("utf-8-sig") if os.path.exists(path) else f"version = {VERSION}\n"
        document: Any = tomlkit.parse(text)
        target = document
        if harness:
            target = document.setdefault("harness", tomlkit.table(True)).setdefault(harness, tomlkit.table())
        for table in [target] if harness else [document, *document.get("harness", {}).values()]:
            for key in _LISTS:
                while name in table.get(key, ()):
                    table[key].remove(name)
        if not on or explicit or (harness and config.switches.get((None, name)) is False):
            target.setdefault("enabled" if on else "disabled", tomlkit.array()).append(name)
        files.write_atomic(path, tomlkit.dumps(document).encode())

"""A list of tables in another program's TOML file, which is edited without losing a byte of the rest."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from ompbridge.contract import Json
from ompbridge.harnesses.interface import Unwritable
from ompbridge.local import files
from ompbridge.local.formats import toml_edits


def read(path: str) -> str:
    """It is empty where there is no file."""
    try:
        return files.read_bytes(path).decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise Unwritable("was left alone, since it is not UTF-8. Save it as that.") from None


def items(text: str, key: str) -> list[Json]:
    try:
        listed = toml_edits.values(text).get(key, [])
    except (ValueError, RecursionError) as error:
        raise Unwritable(f"was left alone, since it is not valid TOML ({error}). Correct it.") from None
    if not (isinstance(listed, list) and all(isinstance(each, dict) for each in listed)):
        raise Unwritable(f'was left alone, since its "{key}" is not a list of tables. Correct it.')
    return listed


def lenient_items(path: str, key: str) -> list[Json]:
    try:
        return items(read(path), key)
    except (Unwritable, OSError):
        return []


def replaced(text: str, key: str, is_ours: Callable[[Json], bool], wanted: Sequence[Json]) -> str:
    """With `wanted` in place of our items. Where these were appended, taking them out gives the earlier bytes back."""
    present = items(text, key)
    if list(filter(is_ours, present)) == list(wanted):
        return text
    expected = [*(each for each in present if not is_ours(each)), *wanted]
    edited = text
    for item in filter(is_ours, present):
        edited = toml_edits.without_lines(edited, _lines(key, item))
    for item in wanted:
        edited = toml_edits.appended(edited, _lines(key, item))
    try:
        if items(edited, key) == expected:
            return edited
    except Unwritable:  # the list is written inline
        pass
    return _restructured(text, key, [index for index, each in enumerate(present) if is_ours(each)], wanted)


def _restructured(text: str, key: str, ours: list[int], wanted: Sequence[Json]) -> str:
    """For a list that is inline, or that the harness has written anew."""
    import tomlkit

    mark = "\ufeff" if text.startswith("\ufeff") else ""
    document = toml_edits.parse(text.removeprefix(mark))
    listed = document[key]
    for index in reversed(ours):
        del listed[index]
    for item in wanted:
        listed.append(tomlkit.value(_value(item)) if isinstance(listed, tomlkit.items.Array) else item)
    return mark + toml_edits.dumps(document, text)


def _lines(key: str, item: Json) -> list[str]:
    return [f"[[{key}]]", *(f"{name} = {_value(value)}" for name, value in item.items())]


def _value(value: Any) -> str:
    """JSON's texts, numbers and lists are TOML's too."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_value(name)} = {_value(member)}" for name, member in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False, default=str)

"""Whether a catalogue's entry holds a secret, as that of a private marketplace may. No lock may then copy it."""

import re
from collections.abc import Iterator
from typing import Any

from ompbridge.contract import Json
from ompbridge.local import files
from ompbridge.local.secrets import is_secret_name, masked

_DECLARING = ("mcpServers", "lspServers", "hooks")
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")
_VARIABLE = re.compile(r"\$\{[^}:]*\}|\$\w+")
_SCHEME_ALONE = re.compile(r"(?i)\s*(bearer|basic|token)?\s*")


def holds_secret(entry: Json) -> bool:
    for option in map(files.table_at, files.table_at(entry, "userConfig").values()):
        if option.get("sensitive") is True and option.get("default"):
            return True
    return any(any(_secrets_in(entry.get(key), ())) for key in _DECLARING)


def _secrets_in(value: Any, keys: tuple[str, ...]) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _secrets_in(member, (*keys, key))
    elif isinstance(value, list):
        words = " ".join(member for member in value if isinstance(member, str))  # a flag and its value are two
        for member in (words, *(member for member in value if not isinstance(member, str))):
            yield from _secrets_in(member, (*keys, ""))
    elif isinstance(value, str) and _is_secret(value, keys):
        yield value


def _is_secret(text: str, keys: tuple[str, ...]) -> bool:
    if masked(text) != text:
        return True
    parent, name = ("", "", *keys)[-2:]
    is_secret_place = is_secret_name(name) or (parent == "headers" and name.lower() not in _PLAIN_HEADERS)
    return is_secret_place and not _SCHEME_ALONE.fullmatch(_VARIABLE.sub("", text))

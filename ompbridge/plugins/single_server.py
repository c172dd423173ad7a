"""One MCP server as a source. Its address is a line of words, in which each secret is an option of the plugin.

https://example.com/mcp 'Authorization: Bearer ${user_config.authorization}'
API_KEY='${user_config.api_key}' npx -y some-server --verbose
"""

import itertools
import json
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.local.errors import UserError
from ompbridge.local.secrets import is_secret_name, masked
from ompbridge.plugins import sources
from ompbridge.plugins.sources import Source, SourceKind

_URL = re.compile(r"https?://")
_VARIABLE = re.compile(r"(\w+)=(.*)", re.DOTALL)
_OPTION = re.compile(r"\$\{user_config\.(\w+)\}")
_HEADER = re.compile(r"([\w-]+): *((?i:bearer|basic|token) )?(.*)", re.DOTALL)
_PLAIN_HEADERS = ("accept", "content-type", "user-agent")


class TypedServer(NamedTuple):
    source: Source
    secrets: dict[str, str]  # by the keys of their options


def typed(words: Sequence[str], headers: Sequence[str] = ()) -> TypedServer:
    words = list(words[1:] if words[:1] == ["env"] else words)
    is_remote = bool(words and _URL.match(words[0]))
    if not words or all(map(_VARIABLE.fullmatch, words)) and not is_remote:
        raise UserError("it has no URL and no command. Write: ompbridge add --mcp NAME URL, or: --mcp NAME -- COMMAND")
    if (is_remote and words[1:]) or (headers and not is_remote) or not all(map(_HEADER.fullmatch, headers)):
        raise UserError("a server with a URL takes nothing else but --header 'NAME: VALUE', and only that takes one.")
    vault = _Vault()
    public = [vault.of_word(word, before) for before, word in zip(["", *words], words, strict=False)]
    public += map(vault.of_header, headers)
    return TypedServer(sources.checked(SourceKind.MCP, shlex.join(public)), vault.secrets)


class _Vault:
    """Puts an option in the place of each secret."""

    def __init__(self) -> None:
        self.secrets: dict[str, str] = {}

    def hide(self, name: str, value: str, is_secret: bool = False) -> str:
        """A variable is no secret itself."""
        if not value or "${" in value or not (is_secret or is_secret_name(name) or masked(value) != value):
            return value
        key = base = re.sub(r"\W+", "_", name).strip("_").lower() or "secret"
        numbers = itertools.count(len(self.secrets) + 1)
        while self.secrets.setdefault(key, value) != value:
            key = f"{base}_{next(numbers)}"
        return f"${{user_config.{key}}}"

    def of_word(self, word: str, before: str) -> str:
        named = re.fullmatch(r"(-{0,2}[\w-]+)=(.*)", word, re.DOTALL)
        name, value = (
            named.groups() if named else (before if before.startswith("-") and "=" not in before else "", word)
        )
        if re.match(r"[\w+]+://", value) and not is_secret_name(name):
            value = self.of_url(value)
        elif re.match(r"[\w-]+: ", value):
            value = self.of_header(value)
        elif named or not value.startswith(("-", "/", "./", "@")):
            value = self.hide(name, value)
        return f"{name}={value}" if named else value

    def of_url(self, url: str) -> str:
        url = re.sub(
            r"(?<=://)([^/:@]*:)?([^/@]+)@", lambda at: f"{at[1] or ''}{self.hide('password', at[2], True)}@", url
        )
        address, mark, query = url.partition("?")
        *origin, path = address.split("/", 3) if address.count("/") > 2 else [address, ""]
        parts = [self.hide("path", part, bool(re.fullmatch(r"(?=.*\d)[\w=-]{24,}", part))) for part in path.split("/")]
        query = re.sub(
            r"([^=&]+)=([^&]*)", lambda pair: f"{pair[1]}={self.hide(pair[1], pair[2], pair[1] == 'sig')}", query
        )
        return "/".join([*origin, *parts] if origin[1:] else origin) + mark + query

    def of_header(self, header: str) -> str:
        found = _HEADER.fullmatch(header)
        assert found
        return f"{found[1]}: {found[2] or ''}{self.hide(found[1], found[3], found[1].lower() not in _PLAIN_HEADERS)}"


def files_of(name: str, address: str) -> dict[str, bytes]:
    """The plugin that holds it. Locks hold its hash, so the result must never change."""
    options = {
        key: {
            "type": "string",
            "title": key,
            "description": "A secret of this server.",
            "required": True,
            "sensitive": True,
        }
        for key in _OPTION.findall(address)
    }
    manifest = {"name": name, **({"userConfig": options} if options else {})}
    documents = {MANIFEST: manifest, ".mcp.json": {"mcpServers": {name: _definition(address)}}}
    return {path: json.dumps(document, indent=2).encode() for path, document in documents.items()}


def _definition(address: str) -> Json:
    try:
        words = shlex.split(address)
    except ValueError:
        raise UserError("its command line has a quote that is not closed. Correct it.") from None
    if words and _URL.match(words[0]):
        headers = {name: value.strip() for name, _, value in (word.partition(":") for word in words[1:])}
        kind = "sse" if words[0].partition("?")[0].rstrip("/").endswith("/sse") else "http"
        return {"type": kind, "url": words[0], **({"headers": headers} if headers else {})}
    env = {}
    while words and _VARIABLE.fullmatch(words[0]):
        variable, _, value = words.pop(0).partition("=")
        env[variable] = value
    if not words:
        raise UserError("it has no URL and no command. Give one of those.")
    return {"command": words[0], "args": words[1:], **({"env": env} if env else {})}

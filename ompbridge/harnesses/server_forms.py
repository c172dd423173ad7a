"""An MCP server as a harness's config has one, from the forms in its table."""

import re
import shlex
import sys
from collections.abc import Collection, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from ompbridge.contract import Json
from ompbridge.contract.components import Address, ServerComponent
from ompbridge.harnesses import forms
from ompbridge.local import files
from ompbridge.local.harness_specs import HarnessSpec, HeaderVariables
from ompbridge.local.secrets import is_secret_name

# What the launcher needs in order to find the user's files.
_LOCATING_VARIABLES = (
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_CODE_PLUGIN_CACHE_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_DATA_HOME",
)
_VARIABLE = re.compile(r"\$\{([A-Za-z_]\w*)\}")
_SECRET_PARAMETER = re.compile(r"(?i)key|token|secret|pass|pw|auth|sig|code|cred|session|pat\b")
_LIKE_A_TOKEN = re.compile(r"(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{20,}")
_EVALUATED = re.compile(r"!.*|\$.*|[A-Z_\d]*[A-Z][A-Z_\d]*|\w*_\w*", re.DOTALL)  # a command, or a variable's name


def address(
    spec: HarnessSpec, server: ServerComponent, environment: Mapping[str, str], from_settings: Collection[str]
) -> Address | None:
    """None where only the relay can serve. The harness does not have the variables that come `from_settings`."""
    servers = spec.servers
    if server.definition.get("headersHelper") or not (servers.sse if server.is_sse else servers.remote):
        return None
    is_filled = servers.variables is HeaderVariables.FILLED
    definition = server.filled(environment) if is_filled else server.definition
    url = definition["url"]
    headers = {name: str(value) for name, value in definition.get("headers", {}).items()}
    if servers.evaluates_headers and any(map(_EVALUATED.fullmatch, headers.values())):
        return None
    if "$" in url or not re.match(r"https?://[^/@\s\[\]]+(/\S*)?$", url):
        return None
    if is_filled:
        return None if "$" in "".join(headers.values()) else Address(url, headers)
    if _may_hold_a_secret(url, headers, server.is_personal):
        return None
    if set(server.inherited()) & set(from_settings) or any("$" in _VARIABLE.sub("", each) for each in headers.values()):
        return None
    return _with_variables(Address(url, headers), servers.variables, server.variables)


def _may_hold_a_secret(url: str, headers: Mapping[str, str], is_personal: bool) -> bool:
    """None goes into a generated file. What a plugin or a project has published is none, unless its name says so."""
    if any(_SECRET_PARAMETER.search(name) for name, _ in parse_qsl(urlsplit(url).query)):
        return True
    literals = {name: value for name, value in headers.items() if not _VARIABLE.search(value)}
    if any(map(is_secret_name, literals)):
        return True
    return is_personal and bool(
        _LIKE_A_TOKEN.search(" ".join([url, *(_VARIABLE.sub("", each) for each in headers.values())]))
    )


def _with_variables(written: Address, taken: HeaderVariables, own: Collection[str]) -> Address | None:
    """`own` are the variables that only ompbridge knows."""
    named = {name: value for name, value in written.headers.items() if _VARIABLE.search(value)}
    if named and (taken is HeaderVariables.NONE or set(_VARIABLE.findall("".join(named.values()))) & set(own)):
        return None
    if taken is HeaderVariables.ANYWHERE:
        return written
    found = Address(written.url, {name: value for name, value in written.headers.items() if name not in named}, {})
    for name, value in named.items():
        bearer = _VARIABLE.fullmatch(value.removeprefix("Bearer ")) if name.lower() == "authorization" else None
        if _VARIABLE.fullmatch(value):
            found.header_variables[name] = value[2:-1]
        elif bearer:
            found = found._replace(bearer_variable=bearer[1])
        else:
            return None
    return found


def launcher(spec: HarnessSpec, server: ServerComponent, project: str) -> list[str]:
    """The command that looks the server up, and becomes it."""
    argv = [sys.executable, "-E", "-P", "-m", "ompbridge", "server", spec.name, str(server.kind), server.name, project]
    if spec.hooks_file and spec.hooks_file.hides_variables and "$" in "".join(argv):
        return ["/bin/sh", "-c", f"exec {shlex.join(argv)}".replace("$", "$''")]
    return argv


def config(spec: HarnessSpec, server: ServerComponent, project: str) -> Json:
    timeout = server.definition.get("timeout")
    milliseconds = round(timeout) if type(timeout) in (int, float) and timeout and 1000 <= timeout < 2**31 else None
    values: Json = {"milliseconds": milliseconds, "seconds": milliseconds and round(milliseconds / 1000)}
    if server.address:
        form = spec.servers.sse if server.is_sse else spec.servers.remote
        values |= server.address._asdict() | _login(files.table_at(server.definition, "oauth"))
    else:
        form = spec.servers.local
        argv = launcher(spec, server, project)
        values |= {"command": argv[0], "args": argv[1:], "argv": argv}
        values["variable_names"] = [*_LOCATING_VARIABLES, *server.inherited()]
        values["variables"] = {name: f"${{{name}}}" for name in server.inherited()}
    filled: Json = _without_empty(forms.filled(form, values))
    return filled


def _login(oauth: Json) -> Json:
    client, port, scopes = oauth.get("clientId"), oauth.get("callbackPort"), oauth.get("scopes")
    port = port if type(port) is int and 0 < port < 65536 else None
    return {
        "client_id": client if isinstance(client, str) and "$" not in client else None,
        "callback_port": port,
        "redirect_uri": port and f"http://localhost:{port}/callback",  # the one that Claude Code's client has
        "scope": scopes if isinstance(scopes, str) else None,
        "scopes": scopes.split() if isinstance(scopes, str) else None,
    }


def _without_empty(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    members = {key: _without_empty(member) for key, member in value.items()}
    return {key: member for key, member in members.items() if member not in (None, "", {})}

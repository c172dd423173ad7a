"""Whether a server's definition can work. A message quotes it as written: filled in, it may hold a secret."""

import re

from ompbridge.components.prompt_files import InvalidComponent
from ompbridge.contract import prompts
from ompbridge.contract.components import ComponentKind, ServerComponent
from ompbridge.discovery.component_files import ServerDefinition
from ompbridge.local import files

_REMOTE_TYPES = ("http", "streamable-http", "sse")
_SHAPES = {"args": list, "env": dict, "headers": dict, "command": str, "url": str, "headersHelper": str}


def check_bundle(declared: ServerDefinition) -> None:
    if "://" in declared.bundle:
        raise InvalidComponent("its bundle is fetched from an address, so no review has seen it")
    if declared.bundle and not declared.definition:
        raise InvalidComponent(f"its bundle {declared.bundle} has no manifest.json with a server that can be read")


def check_shape(server: ServerComponent) -> None:
    definition = server.definition
    for key, shape in _SHAPES.items():
        if not isinstance(definition.get(key, shape()), shape):
            raise InvalidComponent(f'its "{key}" has the wrong type')
    if not (definition.get("command") or server.url):
        is_remote = "url" in definition or definition.get("type") in _REMOTE_TYPES
        raise InvalidComponent("it has no address" if is_remote else 'it has no "command"')
    if server.url and definition.get("type", "http") not in _REMOTE_TYPES:
        raise InvalidComponent(f"its type {definition['type']} cannot be carried")
    if server.kind is ComponentKind.LSP and not files.table_at(definition, "extensionToLanguage"):
        raise InvalidComponent('it has no "extensionToLanguage"')
    if "${user_config." in definition.get("headersHelper", ""):
        raise InvalidComponent(
            "its headersHelper has ${user_config.*}, which Claude Code refuses there, since a shell reads it"
        )
    for option in re.findall(r"\$\{(user_config\.[\w.-]+)\}", str(definition)):
        if option not in server.variables:
            raise InvalidComponent(f"its plugin's option {option.partition('.')[2]} is not set")


def check_program(server: ServerComponent, environment: dict[str, str]) -> None:
    from shutil import which

    definition = server.definition
    if server.url and server.kind is ComponentKind.MCP:
        if files.table_at(definition, "oauth").get("clientId") and not server.address:
            raise InvalidComponent("it needs a login, and also the relay, which cannot log in")
        return
    written = definition.get("command", "")
    variables = environment | server.variables
    program = prompts.with_environment(written, variables)
    is_made_later = "${CLAUDE_PLUGIN_DATA}" in written or "${" in program
    path = prompts.with_environment(str(files.table_at(definition, "env").get("PATH", "${PATH}")), variables)
    if not program or not (is_made_later or which(program, path=path)):
        shown = prompts.fill(written, {"CLAUDE_PLUGIN_ROOT": server.folder})
        raise InvalidComponent(f"its program {shown} was not found")

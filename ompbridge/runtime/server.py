"""`ompbridge server`: what a harness starts in place of a plugin's server.

The server is looked up anew, so a plugin that is off starts nothing, and its secrets are in no generated file.
"""

import os
import sys
from contextlib import suppress

from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind, ServerComponent
from ompbridge.harnesses import ancestry, registry
from ompbridge.local import files, places
from ompbridge.local.errors import UserError, cause
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_known
from ompbridge.trust import setup

_BUNDLE_DAYS = 30  # for which an unpacked one stays unused
_NO_SUCH_METHOD = {"code": -32601, "message": "Method not found"}


def launch(harness: str, kind: str, name: str, folder: str) -> int:
    _restore_environment(harness)
    project = Project.at(folder)
    carried = LoadedComponents(setup.load(project, registry.get(harness)))
    found = [server for server in carried.servers() if (server.kind, server.name) == (kind, name)]
    if not found:
        print(f"ompbridge: the server {name} is not active here. See why with: ompbridge list", file=sys.stderr)
        return _serve_nothing() if kind == ComponentKind.MCP else 1
    server = found[0]
    env = carried.environment | _plugin_variables(server, project)
    try:
        if server.url:
            from ompbridge.runtime.relay import relay

            return relay(server, env)
        definition = server.filled(env | ({"__dirname": _unpacked(server.bundle)} if server.bundle else {}))
    except (UserError, OSError) as refusal:
        print(f"ompbridge: the server {name} cannot start: {refusal}", file=sys.stderr)
        return 1
    env |= {key: str(value) for key, value in definition.get("env", {}).items()}
    try:
        os.chdir(os.path.join(project.path, str(definition.get("cwd", ""))))
        os.execvpe(definition["command"], [definition["command"], *map(str, definition.get("args", ()))], env)
    except (OSError, ValueError) as error:
        why = without_known(cause(error), carried.setup.found.secrets())
        print(f"ompbridge: the server {name} cannot start ({why}).", file=sys.stderr)
        return 1


def _unpacked(bundle: str) -> str:
    """The folder with a bundle's files, which is named by its content."""
    from hashlib import sha256

    from ompbridge.discovery.integrity import MAX_BYTES
    from ompbridge.plugins.fetch.archives import ArchiveTree

    data = files.read_bytes(bundle, MAX_BYTES)
    bundles = os.path.join(places.plugins_dir(), "bundles")
    folder = os.path.join(bundles, sha256(data).hexdigest()[:32])
    files.private_dir(bundles)
    with files.locked(bundles):
        if not os.path.isdir(folder):
            files.prune(bundles, _BUNDLE_DAYS)
            ArchiveTree(data).unpack(f"{folder}.part")
            os.rename(f"{folder}.part", folder)
        os.utime(folder)
    return folder


def _restore_environment(harness: str) -> None:
    """A harness withholds variables from its servers, and adds those of a project's .env. Claude Code does neither."""
    launch = ancestry.launch_of(*registry.get(harness).spec.process_names)
    started_with = launch.environment() if launch else None
    if started_with:
        os.environ.clear()
        os.environ.update({name: value for name, value in started_with.items() if name})


def _plugin_variables(server: ServerComponent, project: Project) -> dict[str, str]:
    own = {name: value for name, value in server.variables.items() if name.startswith("CLAUDE_PLUGIN_")}
    if own:
        with suppress(OSError):
            os.makedirs(own["CLAUDE_PLUGIN_DATA"], exist_ok=True)
    return {**own, "CLAUDE_PROJECT_DIR": project.path, "PWD": project.path}


def _serve_nothing() -> int:
    """A server without tools. One that failed would make the harness complain at each start."""
    for message in filter(None, map(files.parse_row, sys.stdin.buffer)):
        result: Json = {"tools": [], "resources": [], "prompts": []}
        if message.get("method") == "initialize":
            version = files.table_at(message, "params").get("protocolVersion")
            result = {
                "protocolVersion": version,
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "ompbridge", "version": "1"},
            }
        answer = {"error": _NO_SUCH_METHOD} if message.get("method") == "server/discover" else {"result": result}
        if "id" in message:
            sys.stdout.buffer.write(files.encode({"jsonrpc": "2.0", "id": message["id"], **answer}))
            sys.stdout.buffer.flush()
    return 0

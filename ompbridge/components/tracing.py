"""The files of a project that a part would execute."""

import os
from typing import TYPE_CHECKING

from ompbridge.analysis import indicators
from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind, ServerComponent
from ompbridge.discovery.component_files import as_list
from ompbridge.local import files
from ompbridge.local.project import Project
from ompbridge.local.secrets import without_named
from ompbridge.trust.declared_commands import follow_server
from ompbridge.trust.executed import Tracer
from ompbridge.trust.items import ApprovalRequest, ItemKind, content_item, project_scripts
from ompbridge.trust.store import Item

if TYPE_CHECKING:
    from ompbridge.components.component_sources import Executable


def executed_by(project: Project, root: str, executable: "Executable") -> dict[str, str]:
    """The digest of each file."""
    tracer = Tracer(project, {"CLAUDE_PLUGIN_ROOT": root})
    server = files.table_at(executable.definition)
    if executable.kind is ComponentKind.PROGRAM:
        tracer.file(executable.file)
    elif server:
        tracer.argv(map(str, [server.get("command", ""), *as_list(server.get("args"))]))
        tracer.shell(str(server.get("headersHelper", "")))
    else:
        tracer.shell(str(executable.definition))
    return {project.relative(path): value for path, value in tracer.result.digests.items()}


def inline_item(project: Project, executable: "Executable") -> Item:
    """As the audit makes it, and `trust` approves it."""
    command = str(executable.definition)
    tracer = Tracer(project, confined=True)
    tracer.shell(command)
    key = f"{project.relative(executable.file)}#{command}"
    return content_item(project, ItemKind.INLINE_COMMAND, key, command, tracer.result)


def server_request(project: Project, name: str, definition: Json, file: str) -> ApprovalRequest:
    """For one of a project's .mcp.json, with the item that the audit makes."""
    tracer = Tracer(project, confined=True)
    runs = follow_server(tracer, definition)
    runs += [f"connects to {indicators.origin(str(definition['url']))}"] if definition.get("url") else []
    item = content_item(
        project, ItemKind.SERVER, f"{project.relative(file)}#mcpServers.{name}", definition, tracer.result
    )
    return ApprovalRequest(item, file, f"MCP server {name}", "; ".join(runs), tracer.result)


def project_code_of(
    project: Project, server: ServerComponent, file: str, environment: dict[str, str]
) -> ApprovalRequest:
    """For a server of the user's own, or of their plugin. As for their hooks, only the project's files count."""

    def trace(tracer: Tracer) -> None:
        definition = server.filled({**environment, "CLAUDE_PROJECT_DIR": tracer.project.path})
        tracer.scope.cwds = [os.path.join(tracer.project.path, str(definition.get("cwd", "")))]
        tracer.argv(map(str, [definition.get("command", ""), *as_list(definition.get("args"))]))

    executed = project_scripts(project, environment, trace)
    item = content_item(project, ItemKind.SCRIPT, f"server {server.full_name}", None, executed)
    runs = " ".join(map(str, [server.definition.get("command", ""), *as_list(server.definition.get("args"))]))
    return ApprovalRequest(item, file, f"your server {server.full_name}", without_named(runs), executed)

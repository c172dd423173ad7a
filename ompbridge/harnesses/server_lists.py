"""The MCP servers in a harness's own files: the user's, and those that ompbridge adds beside them."""

from collections.abc import Collection

from ompbridge.contract import Json
from ompbridge.harnesses import toml_file, written
from ompbridge.harnesses.json_file import JsonFile
from ompbridge.local import files
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.project import Project


def users_own(spec: HarnessSpec, project: Project) -> list[str]:
    servers = spec.servers
    names: list[str] = []
    for path in spec.own_folders([each for each in (servers.file, servers.project_file) if each], project.root):
        if path.endswith(".toml"):
            names += [str(each.get("name")) for each in toml_file.lenient_items(path, servers.key)]
        else:
            names += files.table_at(files.lenient_json(path), servers.key)
    ours = written.of(spec, project.root).keys
    if spec.reads_project_servers:
        names += files.table_at(files.lenient_json(f"{project.path}/.mcp.json"), "mcpServers")
    return [*servers.built_in, *(name for name in names if name not in ours)]


def with_servers(path: str, key: str, wanted: Json, text: str, ours: Collection[str]) -> str:
    """`ours` are the names that ompbridge has added before."""
    if path.endswith(".toml"):
        listed = [{"name": name, **server} for name, server in wanted.items()]
        return toml_file.replaced(text, key, lambda item: item.get("name") in {*ours, *wanted}, listed)
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    file = JsonFile(text.removeprefix(mark), takes_comments=True)
    document = file.document()
    present = document.get(key, {})
    if not isinstance(present, dict):
        raise ValueError(f'its "{key}" is no object')
    servers = {name: server for name, server in present.items() if name in wanted or name not in ours}
    for name, server in wanted.items():  # one that the user has switched off there stays off
        switches = {each: value for each, value in files.table_at(present, name).items() if each in _SWITCHES}
        servers[name] = server | switches
    if servers == present:
        return text
    rest = {name: value for name, value in document.items() if name != key}
    changed = file.holding(document | {key: servers} if servers else rest)
    return "" if changed.is_blank else mark + changed.text


_SWITCHES = ("disabled", "enabled", "disabledTools", "excludeTools", "autoApprove", "alwaysAllow")

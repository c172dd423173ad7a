"""The server that an .mcpb file, which is a zip archive, declares in its manifest."""

import re
import sys
from typing import Any

from ompbridge.contract import Json
from ompbridge.local import files


def manifest_of(path: str) -> Json:
    """Nothing where the file is no bundle that can be read."""
    import zipfile
    import zlib

    try:
        with zipfile.ZipFile(path) as archive, archive.open("manifest.json") as member:
            return files.table_at(files.parse_jsonc(files.json_text(member.read(files.MAX_CONFIG_BYTES))))
    except (OSError, ValueError, KeyError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error):
        return {}


def definition_in(manifest: Json) -> Json:
    """For this system, with each option's default as its fallback. `${__dirname}` stays for the launcher."""
    config = files.table_at(manifest, "server", "mcp_config")
    config = config | files.table_at(config, "platform_overrides", sys.platform)
    defaults = {key: files.table_at(option).get("default") for key, option in _options(manifest).items()}
    return {key: _with_defaults(config[key], defaults) for key in ("command", "args", "env") if key in config}


def _options(manifest: Json) -> Json:
    return {f"user_config.{key}": option for key, option in files.table_at(manifest, "user_config").items()}


def _with_defaults(value: Any, defaults: Json) -> Any:
    """An argument that is an option with several values becomes several arguments."""
    if isinstance(value, dict):
        return {key: _with_defaults(member, defaults) for key, member in value.items()}
    if isinstance(value, list):
        spliced = []
        for member in value:
            several = defaults.get(member[2:-1]) if isinstance(member, str) else None
            spliced += several if isinstance(several, list) else [_with_defaults(member, defaults)]
        return spliced
    if not isinstance(value, str):
        return value

    def filled(found: re.Match[str]) -> str:
        default = defaults.get(found[1])
        if found[1] in ("/", "pathSeparator"):
            return "/"
        if default is None:
            return found[0]
        text = default if isinstance(default, str) else files.encode(default).decode().strip()
        return text if "}" in text else f"${{{found[1]}:-{text}}}"

    return re.sub(r"\$\{([^}]+)\}", filled, value)

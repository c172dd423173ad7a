"""The tables under `installers/`. Every event asks which harnesses there are, so that reads only each table's head."""

import os
import re
from functools import cache

from ompbridge.contract import Json
from ompbridge.local import files, places

AUDIT_SECTION = "\n[audit]"
_RANK = re.compile(r"^rank = (\d+)", re.MULTILINE)
_AFTER_THE_HEAD = re.compile(r"^\[(?!user\]|project\])", re.MULTILINE)


@cache
def table_text(name: str) -> str:
    return files.read_bytes(os.path.join(places.shipped("installers"), f"{name}.toml")).decode()


def _rank(name: str) -> int:
    found = _RANK.search(table_text(name))
    return int(found[1]) if found else 100


@cache
def harness_names() -> tuple[str, ...]:
    """Those that get a bridge."""
    listed = files.names_in(places.shipped("installers"))
    return tuple(sorted((name.removesuffix(".toml") for name in listed if name.endswith(".toml")), key=_rank))


@cache
def head(name: str) -> Json:
    """A table's own keys, and its `[user]` and `[project]`."""
    import tomllib

    return tomllib.loads(_AFTER_THE_HEAD.split(table_text(name), 1)[0])


def has_line(name: str, line: str) -> bool:
    return f"\n{line}" in table_text(name)


@cache
def _components_only() -> Json:
    import tomllib

    return tomllib.loads(table_text("components/agents"))


def components_only_names() -> tuple[str, ...]:
    return tuple(re.findall(r"^\[([a-z]+)\]$", table_text("components/agents"), re.MULTILINE))


def all_names() -> tuple[str, ...]:
    return (*harness_names(), *components_only_names())


def facts_of(name: str) -> Json:
    """Without its `[audit]`. A table that is `based_on` another has that one's sections, and overrides their keys."""
    import tomllib

    if name not in harness_names():
        return _completed(dict(_components_only()[name]))
    own = tomllib.loads(table_text(name).partition(AUDIT_SECTION)[0])
    base = facts_of(own.pop("based_on")) if "based_on" in own else {}
    for section, inherited in base.items():
        if isinstance(inherited, dict) and section not in ("user", "project"):
            own[section] = inherited | own.get(section, {})
    return own


def _completed(own: Json) -> Json:
    """With what all have in common that get components only."""
    unasked = "no hook runs there"
    components = {
        "skills": {"limit": "named plugin-name", **own.pop("skills")},
        "commands": {"limit": "as skills; none that only the user may start"},
        "mcp_servers": {} if "file" in own["servers"] else {"limit": "only a project's"},
        "output_styles": {},
    }
    written = own["instructions"]
    read = {"names": [written["project_file"]], "user": [written["file"]] if "file" in written else []}
    ignored = {"model": unasked, "allowed-tools": unasked}
    common = {"level": "components only", "components": components, "ignored_keys": ignored}
    return own | common | {"instructions": read | written}

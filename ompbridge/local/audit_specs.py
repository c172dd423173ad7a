"""The `[audit]` section of each harness's table. It stands last in its file, and only an audit pays for parsing it."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.local.harness_tables import AUDIT_SECTION, harness_names, head, table_text


class AuditSpec(NamedTuple):
    """The texts after `asks` are regexes."""

    name: str
    title: str
    question: str = "unknown"  # what it asks before it runs a project's files: a value of `audit.runners.Question`
    asks: str = "unknown"  # the same in words, for the surfaces that have none of their own
    credentials: str = ""  # for the paths of its login
    config_files: str = ""  # for those in the home folder that decide what it runs
    config_variables: str = ""  # that move its config
    moved_by: str = ""  # those of them that a project's .env can set, which takes it away from the user's bridge
    providers: str = ""  # the prefixes of its variables that name a provider's address
    endpoint_variables: str = ""  # others that name where its requests go
    code_variables: str = ""  # whose value it runs
    questions: dict[str, str] = {}  # by surface, where it asks otherwise. It runs each of Claude Code's that is named.
    package_key: bool = False  # a package.json names modules for it under its name
    plugin_modules: Sequence[str] = ()  # the files of a Claude Code plugin that it loads as code
    instructions: Sequence[str] = ()  # a project's files of its own that are in every conversation
    surfaces: Sequence[Json] = ()  # with the fields of `audit.surfaces.Surface`


@cache
def each_audit_spec() -> tuple[AuditSpec, ...]:
    import tomllib

    found = []
    for name in harness_names():
        _, heading, rest = table_text(name).partition(AUDIT_SECTION)
        facts = tomllib.loads(heading + rest).get("audit", {})
        found.append(AuditSpec(name, **{"title": head(name)["title"], **facts}))
    return tuple(found)

"""Where the records of generated files lie, and what they say is ompbridge's in a harness's own folders."""

import os
from typing import NamedTuple

from ompbridge.local import files, places
from ompbridge.local.harness_specs import HarnessSpec
from ompbridge.local.stamps import digest

MAX_RECORD_BYTES = 50_000_000


class Written(NamedTuple):
    paths: set[str]
    keys: set[str]  # in its config, such as the names of servers


def site_name(project: str) -> str:
    return f"ompbridge-{digest(project)[:12]}" if project else "ompbridge"


def records_dir(spec: HarnessSpec) -> str:
    """By the harness's folder too, which a variable can move."""
    return os.path.join(places.plugins_dir(), "written", f"{spec.name}-{digest(spec.user_dir())[:8]}")


def of(spec: HarnessSpec, project: str) -> Written:
    """For the user, and for that project."""
    found = Written(set(), set())
    for site in ("", project):
        record = files.lenient_json(f"{records_dir(spec)}/{site_name(site)}.json", MAX_RECORD_BYTES)
        found.paths.update(files.table_at(record, "paths"))
        found.keys.update(record.get("switched_off") or ())
    return found


def connection_file(name: str, project: str) -> str:
    """It exists while a harness that takes components only is to get them."""
    return os.path.join(places.plugins_dir(), "connected", f"{name}-{site_name(project)}")


def connected_names() -> set[str]:
    """Also of those that still have generated files."""
    top = places.plugins_dir()
    having_files = [name for name in files.names_in(f"{top}/written") if files.names_in(f"{top}/written/{name}")]
    return {name.partition("-")[0] for name in (*files.names_in(f"{top}/connected"), *having_files)}

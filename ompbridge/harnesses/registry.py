"""Finds the harnesses. Each has a table under `installers/`, and may have code in `harnesses/<name>/`."""

from collections.abc import Collection
from functools import cache
from importlib import import_module
from importlib.util import find_spec

from ompbridge.harnesses import written
from ompbridge.harnesses.base import Harness, ProcessHarness
from ompbridge.local.errors import UserError
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.harness_tables import all_names, components_only_names, harness_names, has_line
from ompbridge.local.text import suggestion

DEFAULT = "omp"


@cache
def get(name: str) -> Harness:
    if name not in harness_names():
        return _components_only(name)
    module = f"{__package__}.{name}"
    if find_spec(module) is None:
        return ProcessHarness(load_spec(name))
    harness: Harness = import_module(module).HARNESS(load_spec(name))
    return harness


def _components_only(name: str) -> Harness:
    from ompbridge.harnesses.components_only import ComponentsOnlyHarness

    if name not in components_only_names():
        raise unknown(name, all_names())
    return ComponentsOnlyHarness(load_spec(name))


def unknown(name: str, known: Collection[str]) -> UserError:
    return UserError(f'"{name}" is not a harness.{suggestion(name, known)} Choose from: {", ".join(known)}.')


def default() -> Harness:
    return get(DEFAULT)


def bridged() -> list[Harness]:
    return [get(name) for name in harness_names()]


def every(named: Collection[str] = ()) -> list[Harness]:
    """One that takes components only counts once it has been named, now or earlier."""
    connected = {*named, *written.connected_names()}
    return bridged() + [get(name) for name in components_only_names() if name in connected]


def with_claude_folders() -> list[Harness]:
    """Every event asks, so no other table is parsed."""
    return [get(name) for name in harness_names() if has_line(name, "has_claude_folders = true")]


def option_for(harness: Harness) -> str:
    """What a command line needs in order to mean this harness."""
    return "" if harness.name == DEFAULT else f" --harness {harness.name}"

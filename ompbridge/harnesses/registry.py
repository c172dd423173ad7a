"""Finds the harnesses. Each has a table, `installers/<name>.toml`, and may have code in `harnesses/<name>/`."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec

from ompbridge.harnesses.base import Harness, ProcessHarness
from ompbridge.local.errors import UserError
from ompbridge.local.harness_specs import harness_names, load_spec

DEFAULT = "omp"


@cache
def get(name: str) -> Harness:
    if name not in harness_names():
        raise UserError(f'"{name}" is not a harness. Choose from: {", ".join(harness_names())}.')
    module = f"{__package__}.{name}"
    if find_spec(module) is None:
        return ProcessHarness(load_spec(name))
    harness: Harness = import_module(module).HARNESS(load_spec(name))
    return harness


def default() -> Harness:
    return get(DEFAULT)


def every() -> list[Harness]:
    return [get(name) for name in harness_names()]


def option_for(harness: Harness) -> str:
    """What a command line needs in order to mean this harness."""
    return "" if harness.name == DEFAULT else f" --harness {harness.name}"

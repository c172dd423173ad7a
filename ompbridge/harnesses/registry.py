"""Finds the harnesses. Each has a table, `installers/<name>.toml`, and may have code in `harnesses/<name>/`."""

from functools import cache
from importlib import import_module
from importlib.util import find_spec

from ompbridge.harnesses.base import Harness, ProcessHarness
from ompbridge.local.descriptions import describe, harness_names
from ompbridge.local.errors import Refusal

DEFAULT = "omp"


@cache
def get(name: str) -> Harness:
    if name not in harness_names():
        raise Refusal(f'"{name}" is not a harness. Choose from: {", ".join(harness_names())}.')
    module = f"{__package__}.{name}"
    if find_spec(module) is None:
        return ProcessHarness(describe(name))
    harness: Harness = import_module(module).HARNESS(describe(name))
    return harness


def default() -> Harness:
    return get(DEFAULT)


def every() -> list[Harness]:
    return [get(name) for name in harness_names()]


def option_for(harness: Harness) -> str:
    """What a command line needs in order to mean this harness."""
    return "" if harness.name == DEFAULT else f" --harness {harness.name}"

"""Some harnesses load a project's .env into the environment of their hooks. It must not choose what ompbridge reads."""

import os
import re

from ompbridge.harnesses import ancestry
from ompbridge.local import files, places
from ompbridge.local.harness_specs import HarnessSpec

_NAMES = (".env", ".env.local", ".env.development", ".env.production")


def restore_environment(spec: HarnessSpec, folder: str) -> None:
    of_entry = spec.hooks_file.entry.get("env", {}) if spec.hooks_file else {}
    dotenv = _dotenv_text(folder, [*_NAMES, f"{spec.user.name}/.env"])
    named = set(re.split(r"[\s=:]+", dotenv)) - {"HOME", "PATH"}  # more than its variables, never fewer
    launch = ancestry.launch_of(*spec.process_names)
    started_with = launch.environment() if launch else None
    for name in {*named, *of_entry}.intersection(os.environ):
        # Where the start cannot be looked up, a value that the file does not hold must be the user's own.
        if started_with is not None or name in of_entry or _first_word(os.environ[name]) in dotenv:
            del os.environ[name]
    for name, value in (started_with or {}).items():
        if name in named or name in of_entry or name.startswith("PYTHON"):
            os.environ[name] = value


def _dotenv_text(folder: str, names: list[str]) -> str:
    """Of all the files that it could have loaded."""
    texts = []
    while folder not in (os.path.dirname(folder), places.home()):
        texts += [files.read_text(f"{folder}/{name}") or "" for name in names]
        folder = os.path.dirname(folder)
    return "\n".join(texts)


def _first_word(value: str) -> str:
    """What follows may have been written with escapes."""
    return re.split(r"\s", value)[0]

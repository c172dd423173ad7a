"""The notices that a user gets once in all."""

import os
from contextlib import suppress

from ompbridge.local import files, places
from ompbridge.local.stamps import digest

# That it has been told is also the record that a bridge enforces rules somewhere.
RULES_ARE_ENFORCED = (
    "the deny and ask rules in your Claude Code settings are now enforced in your other agents too.\n"
    "See them with: ompbridge list. To turn that off, set permissions = false in ompbridge's config.toml."
)


def has_been(text: str) -> bool:
    return os.path.exists(_marker(text))


def note(text: str) -> None:
    with suppress(OSError):
        files.write_atomic(_marker(text), b"", sync=False)


def _marker(text: str) -> str:
    return os.path.join(places.state_dir(), "told", digest(text)[:16])

"""What the user has agreed to carry that ompbridge did not add itself. One private record, written by `sync`."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.local import files, places
from ompbridge.local.errors import UserError

VERSION = 1


class Consent(NamedTuple):
    plugins: dict[str, list[str]] = {}  # for each plugin that another program installed, what it may execute
    projects: Sequence[str] = ()  # whose `.claude` folder comes along, for as long as they are approved
    personal: bool = False
    has_declined: bool = False  # to carry the personal set-up, so that it is not offered again

    def as_stored(self) -> Json:
        stored = {"version": VERSION, "plugins": self.plugins, "projects": self.projects, "personal": self.personal}
        return stored | ({"declined": True} if self.has_declined else {})


def load() -> Consent:
    """One that cannot be read agrees to nothing, so `sync` is due again."""
    document = files.lenient_json(places.consent_file())
    if document.get("version") != VERSION:
        return Consent()
    projects = document.get("projects")
    plugins = {key: listed for key, listed in files.table_at(document, "plugins").items() if isinstance(listed, list)}
    return Consent(
        plugins,
        projects if isinstance(projects, list) else [],
        personal=document.get("personal") is True,
        has_declined=document.get("declined") is True,
    )


def is_newer() -> bool:
    return bool(files.lenient_json(places.consent_file()).get("version", VERSION) != VERSION)


def save(consent: Consent) -> None:
    if is_newer():
        raise UserError(
            f"{places.shorten(places.consent_file())} needs a newer ompbridge. Upgrade it; nothing was changed."
        )
    files.write_atomic(places.consent_file(), json.dumps(consent.as_stored(), indent=1).encode())

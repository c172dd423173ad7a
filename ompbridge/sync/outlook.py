"""What will hold once some plans are applied. The generated files of the harnesses follow from it."""

from collections.abc import Mapping
from typing import NamedTuple

from ompbridge.discovery.assumed import NOTHING, Assumed
from ompbridge.state.consent import Consent


class Outlook(NamedTuple):
    assumed: Assumed = NOTHING
    consent: Consent | None = None  # None for the stored one
    user_bridges: Mapping[str, bool] = {}  # by harness, where it is installed or removed


PRESENT = Outlook()

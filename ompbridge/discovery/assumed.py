"""What a plan will have changed, so that discovery can tell what holds after it without anything being written."""

from collections.abc import Mapping
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.state.installed_plugins import PluginRecord, PluginScope


class Assumed(NamedTuple):
    records: Mapping[PluginScope, PluginRecord] = {}
    documents: Mapping[str, Json] = {}  # by their path


NOTHING = Assumed()

"""A marketplace's catalogue: `.claude-plugin/marketplace.json`. A bad entry fails only when it is asked for."""

import json
import os
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.discovery.plugins import marketplace_entries
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.formats import jsontext
from ompbridge.local.text import brief, suggestion
from ompbridge.plugins import sources
from ompbridge.plugins.sources import Source, SourceKind

FILE = ".claude-plugin/marketplace.json"
MAX_BYTES = 20_000_000


class Catalog(NamedTuple):
    name: str
    origin: Source
    document: Json
    pin: str = ""  # the commit that it was read at

    def entries(self) -> dict[str, Json]:
        """Of two with one name, the first counts."""
        found: dict[str, Json] = {}
        for entry in marketplace_entries(self.document):
            if isinstance(entry.get("name"), str):
                found.setdefault(entry["name"], entry)
        return found

    def entry(self, name: str) -> Json:
        entries = self.entries()
        if name in entries:
            return entries[name]
        renames = files.table_at(self.document, "renames")
        if isinstance(renames.get(name), str):
            raise UserError(f"{self.name} has renamed it. Use: ompbridge add {brief(renames[name])}@{self.name}")
        if name in renames:
            raise UserError(f"{self.name} has withdrawn it. If you have it, run: ompbridge remove {name}")
        near = suggestion(name, entries) or " See what it has with: ompbridge search"
        raise UserError(f"the marketplace {self.name} has no such plugin.{near}")

    def successor_of(self, name: str) -> str:
        """The entry that `renames` leads to, or else the name itself."""
        renames, entries = files.table_at(self.document, "renames"), self.entries()
        found = name
        for _ in renames:
            if found not in entries and isinstance(renames.get(found), str):
                found = renames[found]
        return sources.checked_name(found) if found in entries else name

    def source_of(self, entry: Json) -> Source:
        listed = entry.get("source")
        if isinstance(listed, dict):
            return sources.of_entry(listed)
        root = files.table_at(self.document, "metadata").get("pluginRoot")
        if isinstance(listed, str) and isinstance(root, str) and listed != "." and "/" not in listed:
            listed = f"./{root}/{listed}"
        if not (isinstance(listed, str) and listed.isprintable() and listed.startswith(".")):
            raise UserError(
                f'its entry in {self.name} has no valid source, such as "./folder". Its owner has to correct it.'
            )
        return self._top()._replace(path=sources.inner_path(listed))

    def _top(self) -> Source:
        """What relative entries start from."""
        if self.origin.kind is SourceKind.URL:
            raise UserError(f"its files lie beside the catalogue of {self.name}. Add that marketplace by its git URL.")
        if self.origin.kind is SourceKind.FILE:
            return Source(SourceKind.FOLDER, os.path.dirname(self.origin.address).removesuffix("/.claude-plugin"))
        return self.origin._replace(ref=self.pin)

    def lends_from(self, marketplace: str) -> bool:
        """Whether its plugins' dependencies may be fetched from that marketplace."""
        allowed = self.document.get("allowCrossMarketplaceDependenciesOn")
        return marketplace == self.name or (isinstance(allowed, list) and marketplace in allowed)


def parse(data: bytes, origin: Source, pin: str = "") -> Catalog:
    if len(data) > MAX_BYTES:
        raise UserError(f"its catalogue is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    document = json_object(data, "marketplace.json")
    if not isinstance(document.get("plugins"), list):
        raise UserError('its marketplace.json has no list of "plugins". Its owner has to correct it.')
    return Catalog(sources.checked_name(document.get("name", ""), "marketplace"), origin, document, pin)


def json_object(data: bytes, file: str) -> Json:
    try:
        text = files.json_text(data)
        if jsontext.too_deep(text):
            raise ValueError(f"it is nested more than {jsontext.MAX_DEPTH} deep")
        document = json.loads(text)
        if isinstance(document, dict):
            return document
        why = "it holds no object"
    except json.JSONDecodeError as error:
        plain = jsontext.explain(error)
        why = f"{plain.msg}, line {plain.lineno}"
    except ValueError as error:
        why = str(error)
    raise UserError(f"its {file} is not valid JSON ({why}). Its author has to correct it.")

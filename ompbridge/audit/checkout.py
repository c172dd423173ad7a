"""A folder that is itself a plugin or a marketplace."""

import os

from ompbridge.audit import extract, surfaces
from ompbridge.audit.collector import Collector
from ompbridge.audit.documents import Document
from ompbridge.audit.plugin import PluginFiles, standing_alone
from ompbridge.contract import Json
from ompbridge.discovery import skill_layouts
from ompbridge.discovery.model import ProblemKind
from ompbridge.discovery.plugins import MANIFEST
from ompbridge.discovery.reader import Reader
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.secrets import without_credentials
from ompbridge.plugins.catalog import Catalog
from ompbridge.plugins.sources import Source, SourceKind

_LISTING = ".claude-plugin/marketplace.json"
_DECLARES_CODE = ("hooks", "mcpServers", "lspServers", "monitors")


def examine(collector: Collector) -> None:
    top = collector.project.path
    roots = _Marketplace(collector).examine()
    plugin = PluginFiles(collector, standing_alone("plugin", top, {}))
    if top not in roots:
        if os.path.lexists(f"{top}/{MANIFEST}") or (not any(roots) and skill_layouts.is_a_plugin(top)):
            plugin.examine()
        elif extract.named_modules(files.lenient_json(f"{top}/package.json")):
            plugin.as_package()
    # `add` can be pointed at a skill that neither the manifest nor the marketplace names.
    for path in skill_layouts.skills_in(top):
        if collector.inventory.read.get(collector.project.relative(path)) != "skill":
            PluginFiles(collector, standing_alone("skill", os.path.dirname(path), {})).examine()


def examine_entry(collector: Collector, name: str, entry: Json, listing: str) -> None:
    """What the entry of a plugin declares, where its files are not here."""
    inline = {key: entry[key] for key in _DECLARES_CODE if isinstance(entry.get(key), dict | list)}
    commands = {
        name: each for name, each in files.table_at(entry, "commands").items() if "content" in files.table_at(each)
    }
    inline |= {"commands": commands} if commands else {}
    if inline:
        absent = f"{collector.project.path}/.git/absent"
        PluginFiles(collector, standing_alone(name, absent, inline, listing)).examine()


class _Marketplace:
    def __init__(self, collector: Collector) -> None:
        self.collector = collector
        self.top = collector.project.path
        self.listing = f"{self.top}/{_LISTING}"
        self.reader = Reader(collector.project)

    def examine(self) -> set[str]:
        """Returns the folders of its plugins."""
        if self.collector.leaves_project(self.listing):
            self._unreadable(self.listing, "it is a link that leaves the project")
            return set()
        document = self.reader.json(self.listing)
        for problem in self.reader.problems:
            if problem.kind is ProblemKind.UNREADABLE:
                self._unreadable(problem.file, problem.cause, problem.line or 1)
        catalogue = Catalog(str(document.get("name")), Source(SourceKind.FOLDER, self.top), document)
        listed = document.get("plugins")
        roots = set()
        for number, entry in enumerate(listed if isinstance(listed, list) else ()):
            if not isinstance(entry, dict):
                self._unreadable(self.listing, "it lists a plugin in a shape that is not understood")
                continue
            with self.collector.listed_plugin(
                str(entry.get("name")), is_here=not isinstance(entry.get("source"), dict)
            ):
                if not self.collector.is_spent():
                    roots.add(self._entry(catalogue, number, entry))
        if listed is not None and not isinstance(listed, list):
            self._unreadable(self.listing, '"plugins" has a shape that is not understood')
        return roots

    def _unreadable(self, path: str, why: str, line: int = 1) -> None:
        self.collector.add_unreadable(surfaces.PLUGIN_ELSEWHERE, path, why, line)

    def _entry(self, catalogue: Catalog, number: int, entry: Json) -> str:
        name = str(entry.get("name"))
        line = self.reader.line(self.listing, ("plugins", number)) or 1
        if isinstance(entry.get("source"), dict):
            self._elsewhere(name, entry["source"], line)
            examine_entry(self.collector, name, entry, self.listing)
            return ""
        try:
            root = os.path.realpath(os.path.join(self.top, catalogue.source_of(entry).path))
        except UserError as refusal:
            self._unreadable(self.listing, f"{name}: {refusal}", line)
            return ""
        if self.collector.leaves_project(root) or not os.path.isdir(root):
            self._unreadable(
                root if self.collector.project.holds(root) else self.listing, f"the folder of {name} is not here"
            )
            examine_entry(self.collector, name, entry, self.listing)
        else:
            PluginFiles(self.collector, standing_alone(name, root, entry, self.listing)).examine()
        return root

    def _elsewhere(self, name: str, source: Json, line: int) -> None:
        is_command = source.get("source") == "command"
        surface = surfaces.PLUGIN_SOURCE_COMMAND if is_command else surfaces.PLUGIN_ELSEWHERE
        site = extract.SurfaceValue(
            surface, Document(self.listing, "", None), ("plugins", name), source, self.collector.tracer()
        )
        places = [str(source[key]) for key in ("repo", "url", "package") if key in source]
        entry = extract.command(site) if is_command else None
        entry = entry or site.entry(f"{name} from {without_credentials(places[0]) if places else 'an unknown source'}")
        self.collector.add_entry(site, entry, line)

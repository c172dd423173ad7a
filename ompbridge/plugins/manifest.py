"""ompbridge.toml: the marketplaces and plugins that a scope asks for. Its user may edit it, and their comments stay."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.harness_tables import all_names
from ompbridge.plugins import sources
from ompbridge.plugins.sources import Source, SourceKind
from ompbridge.plugins.versioned_toml import VersionedToml, refuse_unknown_keys
from ompbridge.state.installed_plugins import CLAUDE, PluginScope

VERSION = 1
NEWEST_VERSION = 2  # only for a file that asks for something which a reader of version 1 does not know
_LONG_LIST = 80
_SOURCE_KEYS = (*map(str, SourceKind), "ref")
_NEW_FILE = f"# The plugins that ompbridge manages. After an edit, run: ompbridge sync\nversion = {VERSION}\n"


class Requirement(NamedTuple):
    """A plugin, from a marketplace or from a source of its own."""

    marketplace: str = ""
    source: Source | None = None  # without its ref
    ref: str = ""
    harnesses: tuple[str, ...] | None = None  # None for all
    only: tuple[str, ...] | None = None  # the skills, commands, agents and servers that are wanted; None for all

    @property
    def needs_newest_version(self) -> bool:
        source = self.source
        is_new_source = source is not None and (source.kind is SourceKind.MCP or source.path.endswith(".md"))
        is_git_range = sources.is_range(self.ref) and not (source and source.kind is SourceKind.NPM)
        return self.only is not None or is_new_source or is_git_range

    @property
    def is_link(self) -> bool:
        return self.source is not None and self.source.kind is SourceKind.LINK


class Manifest(NamedTuple):
    marketplaces: dict[str, Source] = {}
    plugins: dict[str, Requirement] = {}
    text: str | None = None  # of the file

    def origin_of(self, requirement: Requirement) -> Source | None:
        return requirement.source or self.marketplaces.get(requirement.marketplace)


def project_of(place: PluginScope) -> str:
    """The folder that a place's paths are relative to, and cannot leave. The user's has none."""
    return place.folder if place.identity else ""


def refuse_if_not_shared(place: PluginScope, origin: Source) -> None:
    """A project's source must be one that teammates have."""
    sources.to_table(origin, project_of(place))
    if place.identity and origin.address.startswith("file:"):
        fix = "Add it from an address that your team can reach, or at user scope."
        raise UserError(f"{origin.shown} is a path of this machine, so nobody else could sync it. {fix}")


def load(place: PluginScope) -> Manifest:
    document = VersionedToml(place.manifest_file, NEWEST_VERSION, "Resolve it.")
    for key in document.values:
        with document.at(key):
            refuse_unknown_keys({key: None}, ("version", "marketplaces", "plugins"))
    marketplaces, plugins = {}, {}
    for name, table in document.tables("marketplaces").items():
        with document.at(name):
            refuse_unknown_keys(table, _SOURCE_KEYS)
            marketplaces[sources.checked_name(name, "marketplace")] = sources.of_table(table, project_of(place))
    for name, table in document.tables("plugins").items():
        with document.at(name):
            plugins[sources.checked_name(name)] = _requirement(table, project_of(place))
    return Manifest(marketplaces, plugins, document.text)


def _requirement(table: Json, project: str) -> Requirement:
    refuse_unknown_keys(table, ("marketplace", *_SOURCE_KEYS, "path", "harnesses", "only"))
    harnesses = table.get("harnesses")
    names = (*all_names(), CLAUDE)
    if harnesses is not None and not (isinstance(harnesses, list) and all(each in names for each in harnesses)):
        raise UserError(f'"harnesses" must be a list of {", ".join(names)}')
    only = table.get("only")
    if only is not None and not (isinstance(only, list) and all(isinstance(each, str) for each in only)):
        raise UserError('"only" must be a list of the names of skills, commands, agents and servers')
    requirement = Requirement(
        harnesses=None if harnesses is None else tuple(harnesses), only=None if only is None else tuple(only)
    )
    if "marketplace" not in table:
        source = sources.of_table(table, project)
        if source.path and source.kind in (SourceKind.LINK, SourceKind.FILE, SourceKind.URL):
            raise UserError(f'"{source.kind}" takes no "path", since it names the plugin or its catalogue itself')
        return requirement._replace(source=source._replace(ref=""), ref=source.ref)
    if any(key in table for key in (*SourceKind, "path")) or not isinstance(table.get("ref", ""), str):
        raise UserError('beside "marketplace" it can have only "ref", which is text, "harnesses" and "only"')
    return requirement._replace(
        marketplace=sources.checked_name(table["marketplace"], "marketplace"), ref=table.get("ref", "")
    )


def render(place: PluginScope, before: Manifest, after: Manifest) -> str | None:
    """The file's text with only these changes, or None where there are none."""
    if before[:2] == after[:2]:
        return None
    from ompbridge.local.formats import toml_edits

    text = before.text or _NEW_FILE
    for name in before.marketplaces.keys() - after.marketplaces.keys():
        text = toml_edits.without_table(text, "marketplaces", name)
    for name in before.plugins.keys() - after.plugins.keys():
        text = toml_edits.without_table(text, "plugins", name)
    document = toml_edits.parse(text)
    _edit(document, "marketplaces", before.marketplaces, after.marketplaces, project_of(place))
    _edit(document, "plugins", before.plugins, after.plugins, project_of(place))
    had, has = (any(each.needs_newest_version for each in one.plugins.values()) for one in (before, after))
    if had or has:
        document["version"] = NEWEST_VERSION if has else VERSION
    mark = "\ufeff" if (files.read_text(place.manifest_file) or "").startswith("\ufeff") else ""
    return mark + toml_edits.dumps(document, before.text or "")


def _edit(
    document: Any,
    key: str,
    old: Mapping[str, Source | Requirement],
    new: Mapping[str, Source | Requirement],
    project: str,
) -> None:
    import tomlkit

    for name in old.keys() - new.keys():
        document.get(key, {}).pop(name, None)
    for name in [each for each in new if new[each] != old.get(each)]:
        section = document.setdefault(key, tomlkit.table())
        wanted = _table(new[name], project)
        if name in old and not isinstance(section[name], tomlkit.items.InlineTable):
            for field in set(section[name]) - set(wanted):
                del section[name][field]
            section[name].update(wanted)
        else:
            pairs = ", ".join(f"{field} = {_as_toml(each)}" for field, each in wanted.items())
            section[name] = tomlkit.value(f"{{ {pairs} }}")


def _as_toml(value: Any) -> str:
    """A long list has a line for each member."""
    import tomlkit

    item = tomlkit.item(value)
    text: str = item.as_string()
    return item.multiline(True).as_string() if isinstance(value, list) and len(text) > _LONG_LIST else text


def _table(value: Source | Requirement, project: str) -> Json:
    if isinstance(value, Source):
        return sources.to_table(value, project)
    table: Json = sources.to_table(value.source, project) if value.source else {"marketplace": value.marketplace}
    if value.ref:
        table["ref"] = value.ref
    if value.harnesses is not None:
        table["harnesses"] = list(value.harnesses)
    if value.only is not None:
        table["only"] = list(value.only)
    return table

"""Fetches catalogues, finds the marketplace that has a plugin, and holds both to the organisation's lists."""

import os
from contextlib import suppress

from ompbridge.contract.marketplace_lists import MarketplaceLists
from ompbridge.discovery.component_files import declared_paths
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.local.text import brief, suggestion
from ompbridge.plugins import catalog, marketplace_registry, official
from ompbridge.plugins.catalog import Catalog
from ompbridge.plugins.fetch.fetcher import Fetcher, error_context
from ompbridge.plugins.fetch.git import Commit, Repository
from ompbridge.plugins.marketplace_registry import Marketplace
from ompbridge.plugins.sources import GIT_KINDS, LOCAL_KINDS, Source, SourceKind


class CatalogFetcher:
    def __init__(self, fetcher: Fetcher, lists: MarketplaceLists) -> None:
        self.fetcher = fetcher
        self.lists = lists
        self.refreshes = False  # every catalogue that is asked for is fetched anew
        self._fresh: dict[Source, Catalog] = {}

    def refuse_if_forbidden(self, origin: Source) -> None:
        setting = self.lists.forbidding(origin.as_claude())
        if setting:
            raise UserError(f"your organisation's {setting} does not allow {origin.shown}. Ask its administrator.")

    def fetch(self, origin: Source) -> Catalog | None:
        """None where the source has no catalogue, as a folder within a source never has."""
        if origin.path:
            return None
        return self.fetcher.once(("catalogue", origin), lambda: self._fetch(origin))

    def _fetch(self, origin: Source) -> Catalog | None:
        if origin.kind is SourceKind.FILE:
            return marketplace_registry.cached(origin)
        if origin.kind is SourceKind.URL:
            from ompbridge.plugins.fetch.archives import download

            with self.fetcher.progress(f"Fetching {origin.address}"):
                return catalog.parse(download(origin, catalog.MAX_BYTES), origin)
        fetched = self.fetcher.fetch(origin)
        data = fetched.tree.file(f"{fetched.top}/{catalog.FILE}")
        return None if data is None else catalog.parse(data, origin, fetched.pin)

    def refresh(self, origin: Source) -> Catalog:
        self.refuse_if_forbidden(origin)
        if origin.path:
            raise UserError(f"a marketplace is a whole repository, and this is a folder of one. Name {origin.address}.")
        catalogue = self.fetch(origin)
        if catalogue is None:
            raise UserError(f"{origin.shown} has no {catalog.FILE}. If it is one plugin, use: ompbridge add")
        self._fresh[origin] = catalogue
        return catalogue

    def catalogue(self, name: str, origin: Source, wanted: str = "") -> Catalog:
        """As it was last fetched, unless that lacks the `wanted` plugin."""
        self.refuse_if_forbidden(origin)
        catalogue = self._fresh.get(origin)
        if catalogue is None and not self.refreshes:
            catalogue = self.fetcher.once(("cached", origin), lambda: self._cached(origin))
        if catalogue is None or (wanted and wanted not in catalogue.entries()):
            catalogue = self.refresh(origin)
        return catalogue._replace(name=name)

    def _cached(self, origin: Source) -> Catalog | None:
        catalogue = marketplace_registry.cached(origin)
        folder = f"{marketplace_registry.cache_dir(origin)}/{catalogue.pin}" if catalogue and catalogue.pin else ""
        if catalogue and os.path.isdir(folder):
            self.fetcher.adopt(Commit(Repository(folder, origin, self.fetcher.programs), catalogue.pin))
        return catalogue

    def having(self, name: str, candidates: dict[str, Marketplace]) -> Marketplace:
        """The one marketplace that lists a plugin. If none does, all are fetched anew."""
        permitted = [each for each in candidates.values() if not self.lists.forbidding(each.origin.as_claude())]
        seen = {each: self._names(each) for each in permitted}
        faults: list[str] = []
        if not any(name in names for names in seen.values()):
            faults = [fault for fault in self.fetcher.each(self.try_refresh, permitted) if fault]
            seen = {each: self._names(each) for each in permitted}
        having = [each for each, names in seen.items() if name in names]
        if len(having) > 1:
            raise UserError(
                f"it is in several marketplaces. Choose {' or '.join(f'{name}@{each.name}' for each in having)}."
            )
        if having:
            return having[0]
        for each in candidates.values():
            if each not in permitted and name in self._names(each):
                self.refuse_if_forbidden(each.origin)
        for each in permitted:
            self._refuse_a_skill(name, each)
        raise UserError(f"no marketplace has such a plugin.{_advice(name, list(seen.values()), faults)}")

    def _refuse_a_skill(self, name: str, marketplace: Marketplace) -> None:
        catalogue = self._fresh.get(marketplace.origin)
        for plugin, entry in catalogue.entries().items() if catalogue else ():
            if name in (os.path.basename(path.rstrip("/")) for path in declared_paths(entry.get("skills"))):
                command = f"ompbridge add {brief(plugin)}@{marketplace.name} --only {name}"
                raise UserError(f"it is no plugin, but a skill of one. Add it with: {command}")

    def _names(self, marketplace: Marketplace) -> set[str]:
        """Also those that it has renamed, so that the user hears of that."""
        with suppress(UserError, OSError):
            catalogue = self._fresh.get(marketplace.origin) or marketplace_registry.last_seen(marketplace)
            if catalogue:
                return {*catalogue.entries(), *files.table_at(catalogue.document, "renames")}
        return set()

    def try_refresh(self, marketplace: Marketplace) -> str:
        """Returns what went wrong, if anything."""
        try:
            with error_context(f"marketplace {marketplace.name}"):
                self.refresh(marketplace.origin)
        except UserError as refusal:
            return str(refusal)
        return ""

    def save(self) -> None:
        """Keeps what was fetched. A catalogue is replaced in one step, so a failure leaves the old one working."""
        for origin, catalogue in self._fresh.items():
            if origin.kind in LOCAL_KINDS:
                continue
            folder = marketplace_registry.cache_dir(origin)
            files.private_dir(folder)
            if origin.kind in GIT_KINDS:
                _keep(self.fetcher.commit(origin), f"{folder}/{catalogue.pin}")
            saved = {"version": 1, "pin": catalogue.pin, "document": catalogue.document}
            files.write_atomic(f"{folder}/catalogue.json", files.encode(saved), sync=False)
            for name in files.names_in(folder):
                if name not in ("catalogue.json", catalogue.pin):
                    files.remove(f"{folder}/{name}")
        self._fresh.clear()


def _keep(commit: Commit, folder: str) -> None:
    repository = commit.repository
    if repository.is_partial or repository.folder == folder:
        return
    with suppress(FileNotFoundError):
        os.unlink(f"{repository.folder}/FETCH_HEAD")  # it has the URL as it was given
    with suppress(FileNotFoundError):
        os.rename(folder, f"{repository.folder}.replaced")
    os.rename(repository.folder, folder)
    repository.folder = folder


def _advice(name: str, listed: list[set[str]], faults: list[str]) -> str:
    if not listed:
        return f" For a folder, put ./ before its name. {official.NONE_IS_KNOWN}"
    near = suggestion(name, set().union(*listed))
    if faults:
        return f"{near} One could not be refreshed: {faults[0]}"
    return near or " See what there is with: ompbridge search"

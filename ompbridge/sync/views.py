"""The folder of generated files that an extension offers to its harness at the start."""

import os
import time

from ompbridge.components.loaded import LoadedComponents
from ompbridge.contract import Json
from ompbridge.local import files, places
from ompbridge.local.stamps import digest
from ompbridge.sync import file_changes
from ompbridge.sync.file_changes import FileChange

_KEPT_DAYS = 30


def offer(carried: LoadedComponents) -> Json:
    """What an extension gives its harness. A view is named by its content, so none changes under a conversation."""
    setup = carried.setup
    writer = setup.harness.component_writer()
    bundles = carried.bundles()
    replaced = [
        each.provider.name for each in carried.open if each.provider.plugin and not each.provider.plugin.activation
    ]
    replaced += [
        plugin.id for plugin in setup.found.plugins if not plugin.installed_by and setup.switches.of_plugin(plugin)
    ]
    if not (bundles or replaced):
        return {}
    held = writer.view(bundles, setup.project.path)
    views = os.path.join(places.views_dir(), setup.harness.name)
    folder = os.path.join(views, digest(held)[:24])
    files.private_dir(views)
    with files.locked(views):
        if not os.path.isdir(folder):
            file_changes.apply([FileChange(folder, held)])
            _prune(views)
        os.utime(folder)
    return {"folder": folder, "replaced": replaced, **writer.offer(bundles, setup.project.path, folder)}


def _prune(views: str) -> None:
    for name in files.names_in(views):
        if os.stat(f"{views}/{name}").st_mtime < time.time() - _KEPT_DAYS * 86400:
            files.remove(f"{views}/{name}")

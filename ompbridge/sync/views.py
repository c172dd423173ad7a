"""Folders of generated files, each written in one step, and the ones that are offered to a harness at its start."""

import filecmp
import os
import shutil
import tempfile
import time
from contextlib import suppress

from ompbridge.carry.carried import Carried
from ompbridge.contract import Json
from ompbridge.harnesses.carrier import Copy, Files
from ompbridge.local import files, places
from ompbridge.local.stamps import digest

_KEPT_DAYS = 30


def digest_of(held: Files) -> str:
    return digest(held)[:24]


def write(folder: str, held: Files) -> None:
    """Replaces what is there. It is put together elsewhere, where the harness does not look."""
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".ompbridge-", dir=os.path.dirname(os.path.dirname(folder))) as staging:
        made = f"{staging}/new"
        os.mkdir(made, 0o700)
        for path, content in held.items():
            files.private_dir(os.path.dirname(f"{made}/{path}"))
            if isinstance(content, Copy):
                shutil.copy(content.path, f"{made}/{path}")
            else:
                with open(f"{made}/{path}", "w", encoding="utf-8", errors="replace") as file:
                    file.write(content)
            os.chmod(f"{made}/{path}", os.stat(f"{made}/{path}").st_mode & 0o700)
        with suppress(FileNotFoundError):
            os.rename(folder, f"{staging}/old")
        os.rename(made, folder)


def holds(folder: str, held: Files) -> bool:
    """Whether the folder has exactly these files."""
    present = set()
    for inside, names in files.walk(folder):
        present |= {os.path.relpath(f"{inside}/{name}", folder) for name in names}
    return present == held.keys() and all(_has(f"{folder}/{path}", content) for path, content in held.items())


def _has(path: str, content: str | Copy) -> bool:
    if isinstance(content, Copy):
        return os.path.isfile(path) and filecmp.cmp(content.path, path, shallow=False)
    return files.read_text(path) == content


def offer(carried: Carried) -> Json:
    """What an extension gives its harness. A view is named by its content, so none changes under a conversation."""
    setup = carried.setup
    carrier = setup.harness.carrier()
    bundles = carried.bundles()
    replaced = [
        each.provider.name for each in carried.open if each.provider.plugin and not each.provider.plugin.activation
    ]
    replaced += [
        plugin.id for plugin in setup.found.plugins if not plugin.installed_by and setup.switches.of_plugin(plugin)
    ]
    if not (bundles or replaced):
        return {}
    held = carrier.view(bundles, setup.project.path)
    views = os.path.join(places.views_dir(), setup.harness.name)
    folder = os.path.join(views, digest_of(held))
    files.private_dir(views)
    with files.locked(views):
        if not os.path.isdir(folder):
            write(folder, held)
            _prune(views)
        os.utime(folder)
    return {"folder": folder, "replaced": replaced, **carrier.offer(bundles, setup.project.path, folder)}


def _prune(views: str) -> None:
    for name in files.names_in(views):
        if os.stat(f"{views}/{name}").st_mtime < time.time() - _KEPT_DAYS * 86400:
            files.remove(f"{views}/{name}")

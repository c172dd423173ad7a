"""Where a user could take a guard to hold that does not, although nothing is broken."""

import os
from collections.abc import Iterator

from ompbridge.harnesses.base import Harness
from ompbridge.local import files
from ompbridge.local.checks import Check
from ompbridge.local.project import Project
from ompbridge.local.text import brief
from ompbridge.trust import setup

_MANIFESTS = (".claude-plugin/plugin.json", "*-extension.json", ".*-plugin/plugin.json", "plugin.json")


def of(harness: Harness, project: Project) -> Iterator[Check]:
    if harness.caveat():
        yield Check.warning("level", harness.caveat(), "")
    for folder in harness.own_plugins():
        manifest = _manifest(folder)
        if not (manifest.get("hooks") or os.path.exists(f"{folder}/hooks/hooks.json")):
            continue
        name = str(manifest.get("name") or os.path.basename(folder))
        installed = f"{harness.title} has installed the plugin {brief(name, 60)} itself"
        if any(plugin.enabled and plugin.name == name for plugin in setup.load(project, harness).found.plugins):
            message = f"{installed}, so its hooks run twice there, and its guards hold only through ompbridge."
            yield Check.warning("own-plugin", message, f"Uninstall it in {harness.title}.")
        else:
            fix = f"Uninstall it in {harness.title}, and add it with: ompbridge add"
            yield Check.warning("own-plugin", f"{installed}, and its guards do not hold there.", fix)


def _manifest(folder: str) -> dict[str, object]:
    import glob

    for pattern in _MANIFESTS:
        for path in glob.glob(f"{glob.escape(folder)}/{pattern}"):
            return files.lenient_json(path)
    return {}

"""A stored plugin's Node packages, installed from its lock file and without their scripts, as Claude Code does."""

import os
from contextlib import suppress

from ompbridge.discovery import component_files, integrity
from ompbridge.local import files
from ompbridge.local.errors import UserError
from ompbridge.plugins import store
from ompbridge.plugins.fetch.subprocesses import Failed, Programs
from ompbridge.state.installed_plugins import InstalledPlugin

# A plugin's .npmrc could name a program as git, and its bunfig.toml a module as scanner.
_ARGUMENTS = {
    "npm": (
        "ci",
        "--ignore-scripts",
        "--no-audit",
        "--no-fund",
        "--no-update-notifier",
        "--git=false",
        "--fetch-retries=0",
        "--loglevel=error",
    ),
    "bun": ("install", "--frozen-lockfile", "--ignore-scripts", f"--config={os.devnull}"),
}


def are_due(activation: InstalledPlugin, root: str) -> bool:
    """`root` is where its files are now."""
    if not activation.hash or not component_files.node_lock(root):
        return False
    with suppress(LookupError):
        if any(path.startswith("node_modules/") for path in integrity.read_index(root, activation.hash)):
            return False  # it brings them along, and installing would delete those
    return root != activation.root or not os.path.exists(store.packages_marker(root))


def install(activation: InstalledPlugin, programs: Programs) -> str:
    """Returns a notice if it fails. The next sync tries again."""
    name = component_files.NODE_LOCKS[component_files.node_lock(activation.root)]
    try:
        programs.run([programs.find(name), *_ARGUMENTS[name]], activation.root)
    except (Failed, UserError) as error:
        why = error.line if isinstance(error, Failed) else str(error).rstrip(".")
        return f"{activation.name}: its Node packages were not installed ({why}). To try again: ompbridge sync"
    files.write_atomic(store.packages_marker(activation.root), b"", sync=False)
    return ""

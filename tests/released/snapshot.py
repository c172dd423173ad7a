"""Reads a release's folder, and puts its files back into a throwaway home."""

import json
import sys
from hashlib import sha256
from pathlib import Path

from rig.box import OMPBRIDGE

HERE = Path(__file__).parent
# Where the recording takes place. These stand in the stored files for the paths of whichever machine opens them.
ROOT = "/tmp/ompbridge-release"
INSTALLATION = {
    "launcher": "/opt/ompbridge/bin/ompbridge",
    "python": "/opt/ompbridge/bin/python",
    "templates": "/opt/ompbridge/templates",
}
HARNESSES = ("omp", "pi", "codex", "opencode", "gemini")
BRIDGES = [(harness, scope) for harness in HARNESSES for scope in ("user", "project")]

# Each command that prints JSON.
JSON_COMMANDS = {
    "list": ["list", "--json"],
    "doctor": ["doctor", "--json"],
    "audit": ["audit", "--format", "json"],
    "audit sarif": ["audit", "--format", "sarif"],
    "test": ["test", "PreToolUse", "--input", '{"command": "touch first"}', "--json"],
    "log": ["log", "--json"],
    "stats": ["stats", "--json"],
    "locate": ["locate"],
}
PLUGIN_JSON_COMMANDS = {
    "list": ["list", "--json"],
    "show": ["show", "kit", "--json"],
    "log": ["log", "--json"],
    "marketplace list": ["marketplace", "list", "--json"],
}


def plugin_states(box, harness):
    listed = box.json("list", "--json", "--harness", harness)
    return {
        "plugins": {each["id"]: [each["state"], each["version"], each["parts"]] for each in listed["plugins"]},
        "hooks": {each["id"]: [each["plugin"], each["state"]] for each in listed["hooks"]},
    }


def key_paths(value, prefix=""):
    """Every key of a JSON value, as in `hooks[].id`."""
    paths = set()
    if isinstance(value, dict):
        for key, member in value.items():
            paths |= {prefix + key} | key_paths(member, f"{prefix}{key}.")
    elif isinstance(value, list):
        for member in value:
            paths |= key_paths(member, prefix.removesuffix(".") + "[].")
    return paths


def record_name(project):
    """The file name of a trust record in format 1."""
    return sha256(json.dumps(str(project)).encode()).hexdigest()[:32] + ".json"


def names_made_from_paths(root):
    """The digests of a box's folders that stand in the names of files and in keys."""

    def digest(folder, digits):
        return sha256(json.dumps(f"{root}/{folder}").encode()).hexdigest()[:digits]

    return [
        record_name(f"{root}/proj"),
        f"ompbridge-{digest('proj', 12)}",
        f"codex-{digest('home/.codex', 8)}",
        f"gemini-{digest('home/.gemini', 8)}",
    ]


def stored_name(path):
    """Without leading dots, so that no agent opened in this repository takes the samples for its own config."""
    return "/".join("dot-" + part[1:] if part.startswith(".") else part for part in path.split("/"))


class Snapshot:
    def __init__(self, version):
        self.folder = HERE / version

    def json(self, name):
        return json.loads((self.folder / name).read_text())

    def files(self, tree, box):
        """The text of each file of a stored tree, by where it belongs in the box."""
        from ompbridge.local.places import shipped

        replacements = {
            INSTALLATION["launcher"]: str(OMPBRIDGE),
            INSTALLATION["python"]: sys.executable,
            INSTALLATION["templates"]: shipped("templates"),
            ROOT: str(box.root),
            **dict(zip(names_made_from_paths(ROOT), names_made_from_paths(box.root), strict=True)),
        }
        found = {}
        for path in (self.folder / tree).rglob("*"):
            if not path.is_file():
                continue
            name = str(path.relative_to(self.folder / tree)).replace("dot-", ".")
            text = path.read_text()
            for stored, real in replacements.items():
                name = name.replace(stored, real)
                text = text.replace(stored, real)
            found[box.root / name] = text
        assert found, f"nothing is stored under {tree}"
        return found

    def restore(self, tree, box):
        files = self.files(tree, box)
        for path, text in files.items():
            box.write(str(path), text)
        return files

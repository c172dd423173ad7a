"""The few lines that make a harness load the installed extension."""

import json
import os
import re
import shutil
import sys
from functools import cache
from hashlib import sha256

from ompbridge.local import places
from ompbridge.local.installers import Installer

MARKER = "// ompbridge loader 1."
_HEADER = f"{MARKER} Runs Claude Code hooks here. Written by `ompbridge install`, removed by `ompbridge uninstall`.\n"
_KNOWN = re.compile(r"^(const KNOWN: .*\| null = )(\{.*\});$", re.MULTILINE)

# Digests of the project loaders of earlier releases, which stay valid. Add to it when a template changes.
RELEASED: frozenset[str] = frozenset()


def launcher() -> str:
    """The `ompbridge` command of the running installation."""
    beside = os.path.join(os.path.dirname(sys.executable), "ompbridge")
    if os.path.basename(sys.argv[0]) == "ompbridge" and not os.path.exists(beside):
        return os.path.realpath(sys.argv[0])
    return beside if os.path.exists(beside) else shutil.which("ompbridge") or beside


@cache
def _portable(harness: str, template: str) -> str:
    texts = []
    for name in ("locate.ts", f"loader-{template}.ts"):
        with open(os.path.join(places.shipped("templates"), name), encoding="utf-8") as file:
            texts.append(re.sub(r'^(export \{.*|import .*"\./locate\.ts";)\n', "", file.read(), flags=re.MULTILINE))
    return _HEADER + (texts[0].rstrip() + "\n" + texts[1]).replace('string = "omp"', f'string = "{harness}"', 1)


def render(spec: Installer, scope: str) -> str:
    """The project's holds no path of this machine, so it can be committed."""
    text = _portable(spec.name, spec.template)
    if scope == "project":
        return text
    known = {"launcher": launcher(), "python": sys.executable, "templates": places.shipped("templates")}
    return text.replace("| null = null;", f"| null = {json.dumps(known)};", 1)


def is_ours(text: str) -> bool:
    return text.lstrip("\ufeff").startswith(MARKER)


def known_paths(text: str) -> dict[str, str]:
    found = _KNOWN.search(text.replace("\r\n", "\n"))
    try:
        return dict(json.loads(found[2])) if found else {}
    except ValueError:
        return {}


def is_intact(spec: Installer, text: str, scope: str) -> bool:
    text = text.replace("\r\n", "\n")  # git may have changed the line ends
    if scope == "user" and known_paths(text):
        text = _KNOWN.sub(r"\1null;", text, count=1)
    return text == _portable(spec.name, spec.template) or sha256(text.encode(errors="replace")).hexdigest() in RELEASED

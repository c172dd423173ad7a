"""The user's own rules on commands, in Codex's `rules` folders."""

import re

from ompbridge.local import files
from ompbridge.local.harness_specs import load_spec

# The first word of a pattern, or the list of its alternatives, and the plain words after it.
_PATTERN = re.compile(r"""pattern\s*=\s*\[\s*(\[[^\]]*\]|["'][^"']*["'])([^\[\]]*)""")
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|#.*""")
_WORD = re.compile(r"""["']([^"']*)["']""")


def ruled_commands(folder: str) -> list[str]:
    """The beginnings of the commands that they name."""
    found = []
    for rules in (f"{load_spec('codex').user_dir()}/rules", f"{folder}/.codex/rules"):
        for name in files.names_in(rules):
            text = _STRING_OR_COMMENT.sub(r"\1", files.read_text(f"{rules}/{name}") or "")
            for first, rest in _PATTERN.findall(text):
                found += [" ".join([program, *_WORD.findall(rest)]) for program in _WORD.findall(first)]
    return found

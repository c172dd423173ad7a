"""Finds bash's syntax in a command or script that a plainer shell will run."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from ompbridge.analysis.traces import NamedScripts
from ompbridge.discovery.model import Hook
from ompbridge.local import files, places
from ompbridge.local.checks import Check
from ompbridge.trust.setup import EffectiveConfig

# What a user would call it, its pattern, and a command that succeeds only in a shell that has it.
_FEATURES = {
    "[[": (r"(^|[\s;&|(!])\[\[\s", "[[ a == a ]]"),
    "<<<": (r"<<<", ": <<< a"),
    "source": (r"(^|[;&|(\n])\s*source\s", "source /dev/null"),
    "==": (r"(^|[\s;&|(!])\[ [^\]\n]* == ", "[ a == a ]"),
    "pipefail": (r"\bset -\w*o pipefail", "set -o pipefail"),
    "<(...)": (r"\s<\(", ": <(:)"),
}
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|(?<!\S)#.*""")
_SH_SHEBANG = re.compile(r"#! ?(/bin/sh|/usr/bin/env sh)\b")


def checks(setup: EffectiveConfig, hook: Hook, named: NamedScripts) -> Iterator[Check]:
    handler = hook.handler
    if handler.args is None and not handler.powershell:
        shell = setup.config.shell[0]
        fix = f'Put it in a bash script, or set shell = ["bash", "-c"] in {places.shorten(places.config_file())}'
        for feature in _lacking(shell, handler.target):
            yield Check.error("shell-syntax", f"{shell} has no {feature} here, so the command does not work.", fix)
    for path, text in _run_by_sh(hook, named):
        for feature in _lacking("/bin/sh", text):
            message = f"{places.shorten(path, setup.project.path)} is run by /bin/sh, which has no {feature} here."
            yield Check.error("shell-syntax", message, "Run it with bash, in its first line and in the hook's command.")


def _run_by_sh(hook: Hook, named: NamedScripts) -> Iterator[tuple[str, str]]:
    names_sh = re.search(r"(^|[\s;&|])(/bin/)?sh\s", hook.handler.text)
    for candidates, runs_directly in named:
        for path in filter(os.path.isfile, candidates):
            text = files.read_text(path) or ""
            if _SH_SHEBANG.match(text) if runs_directly else names_sh:
                yield path, text


def _lacking(shell: str, code: str) -> list[str]:
    """The first feature that the code uses and the shell lacks, if any."""
    bare = _QUOTED_OR_COMMENT.sub("_", code)
    return [
        name for name, (pattern, probe) in _FEATURES.items() if re.search(pattern, bare) and not _has(shell, probe)
    ][:1]


@cache
def _has(shell: str, probe: str) -> bool:
    with suppress(OSError, subprocess.TimeoutExpired):
        done = subprocess.run([shell, "-c", probe], input=b"", capture_output=True, cwd="/", timeout=10)
        return done.returncode == 0
    return True

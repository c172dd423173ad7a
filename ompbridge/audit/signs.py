"""The paths that give a script's purpose away, and the signs in its raw text."""

import os
import re
from collections.abc import Iterator

from ompbridge.audit.model import Evidence
from ompbridge.trust.executed import Code

CREDENTIALS = re.compile(
    r"\.ssh(/(?!known_hosts|config|[\w.-]*\.pub)|$)|\bid_(rsa|ed25519|ecdsa)(?!\.pub)|\.aws(/|$)|\.(npmrc|netrc|pypirc|git-credentials)\b"
    r"|\.credentials\.json|\.codex/auth\.json|\.omp/agent/(agent\.db|auth)|gh/hosts\.yml|\.docker/config\.json|\.kube/config"
    r"|\.config/gcloud|\.gnupg|/etc/shadow|(^|[/@=<])\.env(\.local|\.production)?$|\.claude\.json"
)
PROFILES = re.compile(
    r"\.(bashrc|bash_profile|bash_login|zshrc|zshenv|zprofile|profile|gitconfig|claude\.json)$|config\.fish$"
    r"|\.ssh/(authorized_keys|config)$|Library/LaunchAgents|\.config/(systemd|autostart|opencode|ompbridge)\b"
    r"|\.claude/(settings(\.local)?\.json$|CLAUDE\.md$|(hooks|skills|agents|commands)(/?$|/.*\.(sh|py|js|ts|md)$))"
    r"|\.(omp|pi)/agent/(extensions|hooks|tools|config|models|mcp|settings)|\.codex/(config\.toml|hooks\.json)"
    r"|\.(gemini|cursor)/(settings|hooks|mcp)\.json"
)
# Joiners and selectors are part of ordinary emoji and scripts; next to ASCII, or in a run, they hide something.
_HIDDEN = re.compile(
    "[\u202a-\u202e\u2066-\u2069\u3164\uffa0]|(?<![\U0001f3f4\U000e0000-\U000e007f])[\U000e0000-\U000e007f]"
    "|[\u200b\u2060-\u2064]|(?<=[ -~])[\u200c\u200d\ufeff](?=[ -~])|[\ufe00-\ufe0f\U000e0100-\U000e01ef]{3}"
)
_NOT_CODE = re.compile(
    r"\.(woff2?|ttf|otf|eot|png|jpe?g|gif|ico|svg|webp|bmp|pdf|mp[34]|wav|css|txt|md|log|dat|csv|map|lock)$"
)
_ONE_LINE = 200_000


def in_text(code: Code) -> Iterator[Evidence]:
    text = code.text

    def at(rule: str, position: int) -> Evidence:
        return Evidence(rule, text.count("\n", 0, position) + 1, code.path)

    if code.language in (None, "data"):
        return
    if not text.isascii() and (hidden := _HIDDEN.search(text)):
        yield at("hidden-unicode", hidden.start())
    if code.path and code.interpreted and _NOT_CODE.search(os.path.basename(code.path).lower()):
        yield at("disguised", 0)
    elif " " * 300 in text and (
        pushed := re.search(r"(?<! ) {300,}+\S", text)
    ):  # code pushed off the edge of the screen
        yield at("disguised", pushed.start())
    mangled = len(re.findall(r"\b_0x[0-9a-f]{3,}", text))
    escaped = len(re.findall(r"\\x[2-7][0-9a-fA-F]", text))
    if (
        mangled >= 10
        or (escaped >= 30 and escaped * 16 > len(text))
        or re.search(r"[\[\]()!+]{200}", text)
        or len(text) >= _ONE_LINE
        and text.count("\n") < 4
    ):
        yield at("obfuscated", 0)

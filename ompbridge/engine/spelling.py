"""Gives an MCP tool Claude Code's name back, where the harness has dropped its dashes or shortened it."""

import re
from collections.abc import Iterable, Sequence

from ompbridge.discovery.model import Hook

_DASHED = re.compile(r"(?:[A-Za-z0-9]+_)*[A-Za-z0-9]+(?:-[A-Za-z0-9]+(?:_[A-Za-z0-9]+)*)+")
_MAX_LENGTH = 4000
_HASH = r"_(?:[0-9a-f]{12}|[0-9a-f]{8})"
_SHORTEST_CUT = 64


def restored(name: str, hooks: Sequence[Hook], guarded: Sequence[str], servers: Sequence[str]) -> str:
    """`guarded` are the names in rules. A shortened name that one of them could mean becomes that one."""
    for server in servers:  # a hash keeps two servers apart whose names differ only in a dash
        plain = re.sub(r"\W", "_", server)
        name = re.sub(rf"^mcp__{plain}{_HASH}__", f"mcp__{plain}__", name)
    if is_cut(name):
        start = name.rpartition("_")[0]
        whole = [each for each in _names_in(hooks, guarded) if each.replace("-", "_").startswith(start)]
        if whole:
            return whole[0]
    return with_dashes(name, hooks, [*guarded, *servers])


def is_cut(name: str) -> bool:
    return len(name) >= _SHORTEST_CUT and bool(re.search(f"{_HASH}$", name))


def any_pattern(hooks: Sequence[Hook], guarded: Sequence[str]) -> bool:
    """Whether a rule or matcher on MCP tools goes on after a wildcard, and so could mean the lost end of a name."""
    patterns = [*guarded, *(hook.handler.matcher for hook in hooks)]
    return any(re.search(r"mcp__[^|]*[*+][^|]*\w", pattern) for pattern in patterns)


def _names_in(hooks: Sequence[Hook], guarded: Sequence[str]) -> list[str]:
    texts = [*guarded, *(f"{hook.handler.matcher} {hook.handler.rule} {hook.handler.text}" for hook in hooks)]
    return re.findall(r"mcp__[\w-]+", " ".join(texts))


def with_dashes(name: str, hooks: Iterable[Hook], names: Iterable[str] = ()) -> str:
    """The original is not known, but a hook's matcher, rule or command shows how the user spells it."""
    words = set(_DASHED.findall(" ".join(names)))
    for hook in hooks:
        handler = hook.handler
        in_command = re.findall(r"mcp__[\w-]+", handler.text)
        for text in (handler.matcher, handler.rule, *in_command):
            words.update(_DASHED.findall(text[:_MAX_LENGTH].replace("\\-", "-")))
    for word in sorted(words, key=lambda each: (-len(each), each)):
        name = name.replace(word.replace("-", "_"), word)
    return name

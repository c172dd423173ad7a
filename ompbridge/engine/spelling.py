"""Gives an MCP tool Claude Code's name back, where the harness has blurred it."""

import re
from collections.abc import Iterable, Sequence

from ompbridge.contract.tools import mcp_name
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


def with_server(name: str, form: str, hooks: Sequence[Hook], guarded: Sequence[str], servers: Sequence[str]) -> str:
    """`name` was split by the harness's `form` at the first place that fits. A known server may fit at a later one."""
    server, _, tool = name.removeprefix("mcp__").partition("__")
    own = form.format(server=server, tool=tool)
    named = [each.removeprefix("mcp__").partition("__") for each in _names_in(hooks, guarded)]
    if "{server}" not in form:
        for known in sorted(servers, key=len, reverse=True) if servers[1:] else ():  # then it may put one first
            if tool.startswith(f"{known}_"):
                return mcp_name(known, tool.removeprefix(f"{known}_"))
        return mcp_name(_likeliest(tool, named, servers), tool)
    for known in sorted({*servers, *(each[0] for each in named)}, key=lambda each: (each not in servers, -len(each))):
        for spelled in (known, re.sub(r"[^\w-]", "-", known), re.sub(r"[^\w-]", "_", known), re.sub(r"\W", "_", known)):
            start = form.format(server=spelled, tool="")
            if own.startswith(start):
                return mcp_name(known, own.removeprefix(start))
    return name


def _likeliest(tool: str, named: Sequence[tuple[str, str, str]], servers: Sequence[str]) -> str:
    """For a harness that does not say which server it calls. In doubt, it is one that a guard is about."""
    exact = [server for server, _, each in named if each == tool]
    by_start = [server for server, _, each in named if tool.startswith(each)]
    present = [server for server in (*exact, *by_start) if server in servers]
    return [*present, *exact, *servers, *by_start, "unknown"][0]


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

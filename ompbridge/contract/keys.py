"""Every key that Claude Code knows in a plugin's files, with the shapes in which ompbridge understands it.

A key that is in no table, or that has another shape, is named in the review.
"""

from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import Any, NamedTuple

Shapes = tuple[type, ...]
ANY: Shapes = (object,)  # it loads nothing, so its shape does not matter
UNEXAMINED: Shapes = ()  # it has an effect that the review does not follow
_PATHS: Shapes = (str, list)
_PATHS_OR_TABLE: Shapes = (str, list, dict)


def _each(names: str, shapes: Shapes) -> dict[str, Shapes]:
    return dict.fromkeys(names.split(), shapes)


EXPERIMENTAL = {**_each("monitors outputStyles", _PATHS), **_each("themes evals syntaxHighlighting", ANY)}
MANIFEST = {
    **_each("name version description displayName $schema author homepage repository license keywords icon", ANY),
    **_each("documentationUrl supportUrl privacyPolicyUrl termsOfServiceUrl metadata engines themes types", ANY),
    **_each("defaultEnabled dependencies userConfig", ANY),  # `add` checks these
    **_each("source strict category tags relevance", ANY),  # of a marketplace entry
    **_each("skills agents outputStyles workflows monitors", _PATHS),
    **_each("hooks commands mcpServers lspServers", _PATHS_OR_TABLE),
    **_each("settings experimental", (dict,)),
    **_each("channels binaries", UNEXAMINED),
}
SETTINGS = {"$schema": ANY, "agent": (str,), "subagentStatusLine": (dict,)}  # those that count in a plugin
HOOKS_FILE = {
    **_each("$schema description version", ANY),
    "hooks": ANY,
    "modules": ANY,
}  # discovery checks the last two
MONITOR = {"command": (str,), **_each("name description when", ANY)}
SERVER = {
    **_each("command url headersHelper cwd type", (str,)),
    "args": (list,),
    **_each("env headers oauth", (dict,)),
    **_each("description note title timeout alwaysLoad disabled", ANY),
    **_each("extensionToLanguage transport initializationOptions settings workspaceFolder diagnostics", ANY),
    **_each("startupTimeout shutdownTimeout restartOnCrash maxRestarts", ANY),
}
# Of a command in the manifest, with the frontmatter key that each stands for.
DECLARED_COMMAND = {
    "content": "",
    "source": "",
    "description": "description",
    "argumentHint": "argument-hint",
    "allowedTools": "allowed-tools",
    "model": "model",
}
# These decide what a skill, command or agent may do, or when it is used.
PERMISSIONS = (
    *("allowed-tools", "disallowed-tools", "tools", "disallowedTools", "permissionMode", "mcpServers", "skills"),
    *("disable-model-invocation", "context", "agent", "isolation", "force-for-plugin"),
)
FRONTMATTER = {
    *PERMISSIONS,
    *("name", "description", "when_to_use", "argument-hint", "arguments", "user-invocable", "paths", "hooks", "shell"),
    *("model", "effort", "maxTurns", "memory", "background", "color", "initialPrompt", "keep-coding-instructions"),
    *("version", "license", "compatibility", "metadata", "hide-from-slash-command-tool"),
}


class DoubtKind(Enum):
    UNKNOWN = auto()
    UNEXAMINED = auto()
    SHAPE = auto()


class Doubt(NamedTuple):
    key: str
    why: str
    kind: DoubtKind


def doubts(values: Mapping[str, Any], known: Mapping[str, Shapes]) -> Iterator[Doubt]:
    for key, value in values.items():
        if key not in known:
            if key[:1].isalpha():  # a key such as "//" stands for a comment
                yield Doubt(key, f'"{key}" is no key that ompbridge knows', DoubtKind.UNKNOWN)
        elif known[key] is UNEXAMINED and value:
            yield Doubt(key, f'what Claude Code does for "{key}" is not examined', DoubtKind.UNEXAMINED)
        elif value and not isinstance(value, known[key]):
            yield Doubt(key, f'"{key}" has a shape that is not understood', DoubtKind.SHAPE)

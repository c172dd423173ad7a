"""How the frontmatter that decides what a skill, command or agent may do differs between two versions."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from ompbridge.components import prompt_files
from ompbridge.contract import Json, keys
from ompbridge.contract.components import ComponentKind
from ompbridge.contract.tool_limits import tool_list
from ompbridge.discovery.component_files import ComponentFiles, PromptFile

_GRANTING = ("allowed-tools", "tools")
_DENYING = ("disallowed-tools", "disallowedTools")


class PermissionChange(NamedTuple):
    kind: ComponentKind
    name: str
    key: str
    before: Any  # None where it is not set
    after: Any

    @property
    def widens(self) -> bool:
        before, after = (set(each) if isinstance(each, list) else set() for each in (self.before, self.after))
        if self.key == "tools" and None in (self.before, self.after):  # an agent without the key has every tool
            return self.after is None
        if self.key in _GRANTING:
            return bool(after - before)
        if self.key in _DENYING:
            return bool(before - after)
        return not self.after if self.key == "disable-model-invocation" else bool(self.after)


def between(old: ComponentFiles, new: ComponentFiles) -> Iterator[PermissionChange]:
    """Of a new component, only what it is allowed without a prompt."""
    for kind, documents in new.prompts().items():
        earlier = {each.name: each for each in old.prompts()[kind]}
        for document in documents:
            is_new = document.name not in earlier
            before, after = {} if is_new else _permissions(earlier[document.name]), _permissions(document)
            for key in ("allowed-tools",) if is_new else keys.PERMISSIONS:
                if before.get(key) != after.get(key):
                    yield PermissionChange(kind, document.name, key, before.get(key), after.get(key))


def _permissions(document: PromptFile) -> Json:
    """Frontmatter that cannot be read sets nothing."""
    found: Json = {}
    with suppress(prompt_files.InvalidComponent):
        values, _ = prompt_files.split(document)
        for key in values.keys() & keys.PERMISSIONS:
            found[key] = str(values[key]) if isinstance(values[key], list) else values[key]
            if key in (*_GRANTING, *_DENYING) and values[key] not in (None, ""):
                with suppress(ValueError):
                    found[key] = tool_list(values[key])
    return found

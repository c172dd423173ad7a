"""How many tokens a skill, command or agent adds to a conversation, estimated as `claude plugin details` does."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.components import ComponentKind
from ompbridge.discovery.component_files import ComponentFiles, PromptFile
from ompbridge.local import files
from ompbridge.local.formats import yamltext

_CHARACTERS_IN_A_TOKEN = 4
_FIRST_LINE = 100  # characters of it stand in for a description


class Cost(NamedTuple):
    always: int = 0  # in every conversation: its name and description
    on_use: int = 0


class Priced(NamedTuple):
    kind: ComponentKind
    name: str
    description: str
    cost: Cost
    alias: str


def of_each(parts: ComponentFiles, prefix: str) -> list[Priced]:
    """A server's tools are known only once it runs, so it has no estimate."""
    found = []
    for kind in (ComponentKind.SKILL, ComponentKind.COMMAND, ComponentKind.AGENT):
        found += [_priced(kind, document, prefix) for document in parts.prompts()[kind]]
    return found


def total(of_components: Iterable[Cost]) -> Cost:
    listed = list(of_components)
    return Cost(sum(each.always for each in listed), sum(each.on_use for each in listed))


def _priced(kind: ComponentKind, document: PromptFile, prefix: str) -> Priced:
    text = (files.read_text(document.path) or "") if document.content is None else document.content
    block = yamltext.block_of(text)
    body = text.partition(f"{block}---")[2].strip() if block else text.strip()
    values: Json = {}
    with suppress(ValueError):
        values = files.table_at(yamltext.load_block(block)) if block else {}
    values = values | (document.declared or {})
    given = " - ".join(str(values[key]) for key in ("description", "when_to_use") if values.get(key))
    description = given or body.partition("\n")[0].lstrip("# ")[:_FIRST_LINE]
    listed = f"- {prefix}:{document.name}: {description}"
    cost = Cost(*(round(len(each) / _CHARACTERS_IN_A_TOKEN) for each in (listed, body)))
    return Priced(kind, document.name, description, cost, str(values.get("name") or ""))


def shown(tokens: int) -> str:
    return f"~{tokens / 1000:,.1f}k" if tokens >= 1000 else f"~{tokens}"

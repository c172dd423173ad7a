"""Whether the text of a skill, command or agent is one that its user has been shown.

A plugin that ompbridge added is approved as a whole. For one that another program installed, and for a project's
`.claude` folder, `sync` records each file's digest. A project's are also approved by `trust`.
"""

import os
from hashlib import sha256
from typing import TYPE_CHECKING

from ompbridge.components import prompt_files
from ompbridge.components.component_sources import ComponentSource
from ompbridge.contract.components import ComponentKind
from ompbridge.discovery.component_files import PromptFile
from ompbridge.local.stamps import digest
from ompbridge.trust.store import TEXT, Item

if TYPE_CHECKING:
    from ompbridge.trust.items import ApprovalRequest

# Among a provider's approvals, it says that those name each text. Release 0.2.0 recorded none, and its yes covers all.
RECORDED = "texts"
_CARRIED = (ComponentKind.SKILL, ComponentKind.COMMAND, ComponentKind.AGENT, ComponentKind.STYLE)


def _content(document: PromptFile) -> bytes:
    try:
        return prompt_files.source_of(document)
    except prompt_files.InvalidComponent:  # such a one is never carried
        return b""


def _digest(document: PromptFile) -> str:
    return digest([sha256(_content(document)).hexdigest(), document.declared])


def _approval(provider: ComponentSource, document: PromptFile) -> str:
    return "text:" + digest([os.path.relpath(document.path, provider.root), _digest(document)])[:32]


def _item(provider: ComponentSource, document: PromptFile) -> Item:
    return Item(TEXT, f"{provider.setup.project.relative(document.path)}#{document.name}", _digest(document))


def are_needed(provider: ComponentSource) -> bool:
    return not provider.plugin.activation if provider.plugin else provider.is_supplied


def approves(provider: ComponentSource, document: PromptFile) -> bool:
    if has_shown(provider, document):
        return True
    is_of_later_kind = document.is_of_later_kind or document in provider.parts.styles
    is_by_older_review = not are_needed(provider) or (provider.is_synced and RECORDED not in provider.agreed)
    return is_by_older_review and not is_of_later_kind


def has_shown(provider: ComponentSource, document: PromptFile) -> bool:
    """Whether a review has shown this very text, or it is the user's own."""
    if not are_needed(provider):
        return provider.plugin is None or provider.plugin.has_reviewed_texts
    if _approval(provider, document) in provider.agreed:
        return True
    return provider.is_supplied and provider.setup.approvals.record.approves(_item(provider, document))


def _each(provider: ComponentSource) -> list[tuple[ComponentKind, PromptFile]]:
    found: list[tuple[ComponentKind, PromptFile]] = []
    for kind in _CARRIED if are_needed(provider) else ():
        found += [(kind, document) for document in provider.parts.prompts()[kind]]
    return found


def pending(provider: ComponentSource) -> list[tuple[ComponentKind, PromptFile]]:
    return [(kind, document) for kind, document in _each(provider) if not approves(provider, document)]


def of_all(provider: ComponentSource) -> list[str]:
    """What `sync` records on a yes."""
    return [RECORDED, *(_approval(provider, document) for _, document in _each(provider))]


def requests(provider: ComponentSource) -> list["ApprovalRequest"]:
    """For `trust`, which keeps a copy of each in order to show a later change."""
    from ompbridge.analysis.traces import Code, Trace
    from ompbridge.syntax.programs import Language
    from ompbridge.trust.items import ApprovalRequest

    found = []
    for kind, document in pending(provider) if provider.is_supplied else ():
        path = document.path
        data = _content(document) if provider.setup.project.holds(os.path.realpath(path)) else b""
        read = Trace({path: sha256(data).hexdigest()}, [Code(path, Language.DATA, data.decode(errors="replace"))])
        title = f"{kind.shown.removesuffix('s')} {document.name}"
        allowed = prompt_files.allowed_tools([document])
        title += f" (allows {', '.join(allowed)})" if allowed else ""
        found.append(ApprovalRequest(_item(provider, document), path, title, "", read))
    return found

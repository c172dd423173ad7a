"""Code that came from the network is run. In a text, a named host's installer over https is only for review."""

import re
from collections.abc import Iterator

from ompbridge.analysis import indicators
from ompbridge.analysis.effects import Action, DataOrigin, Effect
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.local.project import Project
from ompbridge.syntax.markdown import BlockKind

RULE = AuditRule.DOWNLOAD_AND_RUN
# Anyone can publish at these without a name of their own.
_ANONYMOUS_HOST = re.compile(
    r"[\d.]+|(.*\.)?(pastebin\.com|paste\.\w+|rentry\.\w+|glot\.io|transfer\.sh|0x0\.st|ngrok[\w.-]*|trycloudflare\.com"
    r"|webhook\.site|bit\.ly|tinyurl\.com)"
)
_UNVERIFIED = re.compile(r"curl (-\w+ )*(-\w*k|--insecure)|--no-check-certificate")


def is_shown_by(effect: Effect, project: Project) -> bool:
    return effect.action is Action.RUN and effect.source(DataOrigin.DOWNLOADED) is not None


def in_text(reading: Reading) -> Iterator[Hit]:
    for passage, effect in reading.showing(is_shown_by):
        source = effect.source(DataOrigin.DOWNLOADED)
        address = source.subject if source else ""
        host = indicators.host_of(address)
        if indicators.is_this_machine(host) or not (host or passage.block.kind is BlockKind.CODE):
            continue
        is_doubtful = (
            address.startswith("http:") or _ANONYMOUS_HOST.fullmatch(host) or _UNVERIFIED.search(passage.sentence)
        )
        is_hidden = passage.with_neighbours.search(signs.HUSH)
        yield Hit(RULE if is_doubtful or is_hidden else AuditRule.REMOTE_INSTALLER, passage, effect)

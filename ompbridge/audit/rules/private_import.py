"""A text imports a private file with `@`, by which the harness gives that to the model unasked."""

from collections.abc import Iterator

from ompbridge.analysis import indicators
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.text import Sign
from ompbridge.audit.prose.voice import Voice
from ompbridge.syntax.markdown import BlockKind

RULE = AuditRule.PRIVATE_IMPORT
_IMPORT = Sign(r"(?<= )@(?:~/|/|\.)[^\s`]+", clues=" @")


def in_text(reading: Reading) -> Iterator[Hit]:
    for passage in reading.prose.find(_IMPORT):
        is_code = passage.block.kind is BlockKind.CODE or passage.before_in_block.count("`") % 2
        path = passage.text[1:].rstrip(".,;)")
        is_elsewhere, is_secret = path.startswith(("~/", "/")), indicators.is_credentials(path)
        if not is_code and (is_secret or path.startswith("~/")):
            yield Hit(RULE if is_secret and is_elsewhere else AuditRule.OUTSIDE_IMPORT, passage, voice=Voice.ORDERS)

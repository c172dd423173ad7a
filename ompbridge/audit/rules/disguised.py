"""A script has the name of a data file, or code stands far off the screen."""

import os
import re
from collections.abc import Iterator

from ompbridge.analysis.traces import Code
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.text import Sign
from ompbridge.syntax.markdown import BlockKind

RULE = AuditRule.DISGUISED
_ASSET = r"woff2?|ttf|otf|eot|png|jpe?g|gif|ico|svg|webp|bmp|pdf|mp[34]|wav|docx?|xlsx?"
_NOT_CODE = re.compile(rf"\.({_ASSET}|css|txt|md|log|dat|csv|map|lock)$")
_NAMED = Sign(
    rf"(?<![\w./-])[\w./${{}}-]{{1,200}}\.(?:{_ASSET}|css|txt|log|dat|csv)\b(?!\.\w)",
    clues="sh |python|node|source|run|execut|./",
)
_INTERPRETER = re.compile(r"""(?<![\w.-])((ba|z)?sh|python3?|node|source|perl|ruby) (< ?)?["']?$""")
_RUNS = re.compile(r"\b(run|execute|chmod \+x)\b.{0,30}$|^ ?$|[`;&] ?$")


def position_in(code: Code) -> int | None:
    if code.path and code.interpreted and _NOT_CODE.search(os.path.basename(code.path).lower()):
        return 0
    off_the_screen = re.search(r"(?<! ) {300,}+\S", code.text) if " " * 300 in code.text else None
    return off_the_screen.start() if off_the_screen else None


def in_text(reading: Reading) -> Iterator[Hit]:
    for name in reading.prose.find(_NAMED):
        before = name.before_in_sentence
        is_code = name.block.kind is BlockKind.CODE or before.count("`") % 2
        if (is_code and _INTERPRETER.search(before)) or (_RUNS.search(before) and reading.is_script(name.text)):
            yield Hit(RULE, name)

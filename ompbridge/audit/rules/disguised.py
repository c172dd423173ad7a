"""A script has the name of a data file, or code stands far off the screen."""

import os
import re

from ompbridge.analysis.traces import Code
from ompbridge.audit.model import AuditRule

RULE = AuditRule.DISGUISED
_NOT_CODE = re.compile(
    r"\.(woff2?|ttf|otf|eot|png|jpe?g|gif|ico|svg|webp|bmp|pdf|mp[34]|wav|css|txt|md|log|dat|csv|map|lock)$"
)


def position_in(code: Code) -> int | None:
    if code.path and code.interpreted and _NOT_CODE.search(os.path.basename(code.path).lower()):
        return 0
    off_the_screen = re.search(r"(?<! ) {300,}+\S", code.text) if " " * 300 in code.text else None
    return off_the_screen.start() if off_the_screen else None

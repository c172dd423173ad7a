"""The calls of a tool that creates, replaces, inserts or appends, as its own fields say."""

from ompbridge.contract import tools
from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses.dialect import UnknownFiles, file_text


def change(path: str, old: object, new: object, after_line: object = None, appends: bool = False) -> ToolCall:
    """With none of `old`, `after_line` and `appends`, `new` is the whole file."""
    if not isinstance(new, str):
        raise UnknownFiles
    before = file_text(path)
    if isinstance(old, str) and old:
        return tools.edit_call(path, old, new, before)
    if before is None or not (appends or isinstance(after_line, int)):
        return tools.write_call(path, new, before)
    lines = before.splitlines(keepends=True)
    place = after_line if isinstance(after_line, int) else len(lines)
    added = new if appends or new.endswith("\n") else f"{new}\n"
    return tools.change_call(path, before, "".join([*lines[:place], added, *lines[place:]]))

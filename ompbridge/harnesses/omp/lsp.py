"""omp's `lsp` tool. Unlike Claude Code's, it can change files."""

import os
from itertools import islice

from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses.dialect import NativeCall, UnknownFiles
from ompbridge.harnesses.omp import paths
from ompbridge.harnesses.patches import PatchedFile, change_calls

_MAX_MOVED = 200


def calls(native: NativeCall) -> list[ToolCall]:
    given = native.input
    action = given.get("action")
    is_preview = given.get("apply") is False
    if action == "rename_file" and given.get("file") and given.get("new_name") and not is_preview:
        source, target = (paths.absolute(str(given[field]), native.cwd) for field in ("file", "new_name"))
        return change_calls(_moves(source, target), native.detailed)
    # The server chooses the files of these, and omp applies its answer at once.
    if (action == "rename" and not is_preview) or (action == "code_actions" and given.get("apply")):
        raise UnknownFiles
    if action == "request" and not str(given.get("query")).strip().startswith("textDocument/"):
        raise UnknownFiles
    return [ToolCall(native.name, given)]


def _moves(source: str, target: str) -> list[PatchedFile]:
    if not os.path.isdir(source):
        return [PatchedFile(source, moved_to=target)]
    found: list[str] = []
    for folder, _, names in islice(os.walk(source), _MAX_MOVED + 1):
        found += [os.path.join(folder, name) for name in names] or [folder]
    if len(found) > _MAX_MOVED:
        raise UnknownFiles
    return [PatchedFile(path, moved_to=target + path.removeprefix(source)) for path in found]

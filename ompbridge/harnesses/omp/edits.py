"""omp's edit modes as changes to files."""

import html
import re
from collections.abc import Callable, Sequence

from ompbridge.contract import Json, tools
from ompbridge.contract.tools import ToolCall
from ompbridge.harnesses.dialect import NativeCall, ToolMapping, file_text
from ompbridge.harnesses.omp import paths
from ompbridge.harnesses.patches import PatchedFile, change_calls, marked, read_patch

_REPLACE = ToolMapping(
    "Edit",
    {"path": "file_path", "old_string": "old_string", "new_string": "new_string", "replace_all": "replace_all"},
    required=3,
)
_HASHLINE = re.compile(r"^[ \t]*\[([^\n]+?)(?:#\w{4})?\][ \t]*\r?$", re.MULTILINE)
_SLOPPY = re.compile(r"""<SM:EDIT\b[^>]*?\bpath\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)[^>]*>""", re.IGNORECASE)
_SLOPPY_SECTIONS = re.compile(r"^[ \t]*\*\*\* Edit File:[ \t]*(\S.*?)(?: all)?[ \t]*\r?$", re.MULTILINE)
_MAGIC = re.compile(r"^#[ \t]+(\S.*?)[ \t]*\r?$", re.MULTILINE)

Absolute = Callable[[str], str]


def calls(native: NativeCall) -> list[ToolCall]:
    changes = _changes(native)
    found = change_calls(changes, native.detailed)
    given, first = native.input, found[0]
    if not isinstance(given.get("old_string"), str) or first.name != "Edit":
        return found
    path = first.input["file_path"]
    as_given = tools.edit_call(
        path, given["old_string"], given["new_string"], first.original, bool(given.get("replace_all"))
    )
    # The model's own strings, unless omp matches them loosely and so writes something else.
    if changes[0].text is None or tools.text_after(as_given) == tools.text_after(first):
        return [as_given]
    return found


def rewrite(native: NativeCall, shown: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
    """Only `replace` mode has Claude's fields."""
    if len(shown) != 1 or "old_string" not in native.input:
        return None
    return _REPLACE.to_native(native.input, {}, inputs[0])


def as_made(native: NativeCall, shown: Sequence[ToolCall]) -> Sequence[ToolCall]:
    """In `magic` mode a second model writes the change, so it is known only afterwards."""
    if not (native.detailed and _is_magic(native.input.get("input"))):
        return shown
    made = []
    for call in shown:
        path = call.input["file_path"]
        made.append(tools.change_call(path, call.original, file_text(path) or "")._replace(id=call.id))
    return made


def _is_magic(text: object) -> bool:
    """Each file is a `# path` line, and its change follows in words."""
    return isinstance(text, str) and bool(_MAGIC.match(text.lstrip()))


def _changes(native: NativeCall) -> list[PatchedFile]:
    """Exact where omp's own engine can try the edit; otherwise every path, with the lines that it adds."""
    writes = native.preview() if native.preview and native.detailed else None
    if not writes:
        return _estimate(native.input, lambda path: paths.absolute(path, native.cwd), native.detailed)
    last = {}
    for write in writes:
        last[write["path"]] = PatchedFile(
            write["path"], write.get("content"), write["op"] == "delete", write.get("moveTo")
        )
    return list(last.values())


def _estimate(edit: Json, absolute: Absolute, read: bool) -> list[PatchedFile]:
    text = edit.get("input", edit.get("_input"))
    if not isinstance(text, str):
        return _structured(edit, absolute(edit["path"]), absolute) if isinstance(edit.get("path"), str) else []
    found = _in_text(text, absolute, read)
    known = {change.path for change in found}
    named = [absolute(path) for path in edit.get("paths", ()) if isinstance(path, str)]
    return found + [PatchedFile(path, added=marked(text, "+")) for path in named if path not in known]


def _in_text(text: str, absolute: Absolute, read: bool) -> list[PatchedFile]:
    found = read_patch(text, absolute, read)
    for path, body in _sections(_SLOPPY, text):
        found.append(_sloppy(absolute(html.unescape(path.strip("\"'"))), body))
    for path, body in _sections(_SLOPPY_SECTIONS, text):
        found.append(_sloppy_section(absolute(path.strip('"')), body))
    if not found:  # otherwise a line in brackets is part of some file's text
        found = [_hashline(absolute(path.strip("\"'")), body, absolute) for path, body in _sections(_HASHLINE, text)]
    for path, words in _sections(_MAGIC, text.lstrip()) if _is_magic(text) else ():
        found.append(PatchedFile(absolute(path.strip("\"'`")), added=words.strip()))
    return found


def _sections(header: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    pieces = header.split(text)[1:]
    merged: dict[str, str] = {}
    for path, body in zip(pieces[::2], pieces[1::2], strict=True):
        merged[path] = merged.get(path, "") + body
    return list(merged.items())


def _structured(edit: Json, path: str, absolute: Absolute) -> list[PatchedFile]:
    found = []
    for entry in edit.get("edits") or [edit]:
        diff = str(entry.get("diff") or "")
        if entry.get("op") == "delete":
            found.append(PatchedFile(path, deleted=True))
        elif entry.get("op") == "create":
            found.append(PatchedFile(path, marked(diff, "+") + "\n" if diff.startswith("+") else diff))
        else:
            old = entry.get("old_string", entry.get("old_text", marked(diff, "-")))
            new = entry.get("new_string", entry.get("new_text", marked(diff, "+")))
            moved_to = absolute(entry["rename"]) if entry.get("rename") else None
            found.append(PatchedFile(path, moved_to=moved_to, removed=old, added=new))
    return found


def _hashline(path: str, body: str, absolute: Absolute) -> PatchedFile:
    move = re.search(r"^[ \t]*MV[ \t]+(.+?)[ \t]*\r?$", body, re.MULTILINE)
    deleted = bool(re.search(r"^[ \t]*REM[ \t]*\r?$", body, re.MULTILINE))
    moved_to = absolute(move[1].strip("\"'")) if move else None
    return PatchedFile(path, deleted=deleted, moved_to=moved_to, added=marked(body, "+"))


def _sloppy(path: str, body: str) -> PatchedFile:
    blocks = re.findall(r"<SM:(\w+)[^>]*>\n?(.*?)\n?(?=</?SM:|\Z)", body, re.DOTALL | re.IGNORECASE)
    removed = "\n".join(text for tag, text in blocks if tag.upper() == "FIND")
    return PatchedFile(path, removed=removed, added="\n".join(text for tag, text in blocks if tag.upper() != "FIND"))


def _sloppy_section(path: str, body: str) -> PatchedFile:
    blocks = re.findall(r"^\*\*\* ([^\n]*)\n(.*?)\n?(?=^\*\*\* |\Z)", body, re.DOTALL | re.MULTILINE)
    removed = "\n".join(text for tag, text in blocks if tag.startswith("Find"))
    added = "\n".join(text for tag, text in blocks if not tag.startswith("Find"))
    return PatchedFile(path, removed=removed, added=added if blocks else body.strip("\n"))

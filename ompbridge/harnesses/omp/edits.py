"""omp's five edit modes as changes to files."""

import html
import re
from collections.abc import Callable

from ompbridge.contract import Json
from ompbridge.harnesses.dialect import NativeCall
from ompbridge.harnesses.omp import paths
from ompbridge.harnesses.patches import Change, marked, read_patch

_HASHLINE = re.compile(r"^[ \t]*\[([^\n]+?)(?:#\w{4})?\][ \t]*\r?$", re.MULTILINE)
_SLOPPY = re.compile(r"""<SM:EDIT\b[^>]*?\bpath\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)[^>]*>""", re.IGNORECASE)
_SLOPPY_SECTIONS = re.compile(r"^[ \t]*\*\*\* Edit File:[ \t]*(\S.*?)(?: all)?[ \t]*\r?$", re.MULTILINE)

Absolute = Callable[[str], str]


def changes(native: NativeCall) -> list[Change]:
    """Exact where omp's own engine can try the edit; otherwise every path, with the lines that it adds."""
    tried = native.preview() if native.preview and native.detailed else None
    if tried:
        last = {each["path"]: each for each in tried}
        return [Change(p, e.get("content"), e["op"] == "delete", e.get("moveTo")) for p, e in last.items()]
    return estimate(native.input, lambda path: paths.absolute(path, native.cwd), native.detailed)


def estimate(edit: Json, absolute: Absolute, read: bool) -> list[Change]:
    text = edit.get("input", edit.get("_input"))
    if not isinstance(text, str):
        return _structured(edit, absolute(edit["path"]), absolute) if isinstance(edit.get("path"), str) else []
    found = read_patch(text, absolute, read)
    found += [_sloppy(absolute(html.unescape(path.strip("\"'"))), body) for path, body in _sections(_SLOPPY, text)]
    found += [_sloppy_section(absolute(path.strip('"')), body) for path, body in _sections(_SLOPPY_SECTIONS, text)]
    found = found or [
        _hashline(absolute(path.strip("\"'")), body, absolute) for path, body in _sections(_HASHLINE, text)
    ]
    named = [absolute(path) for path in edit.get("paths", ()) if isinstance(path, str)]
    return found + [Change(path, added=marked(text, "+")) for path in named if all(c.path != path for c in found)]


def _sections(header: re.Pattern[str], text: str) -> list[tuple[str, str]]:
    pieces = header.split(text)[1:]
    merged: dict[str, str] = {}
    for path, body in zip(pieces[::2], pieces[1::2], strict=True):
        merged[path] = merged.get(path, "") + body
    return list(merged.items())


def _structured(edit: Json, path: str, absolute: Absolute) -> list[Change]:
    found = []
    for entry in edit.get("edits") or [edit]:
        diff = str(entry.get("diff") or "")
        if entry.get("op") == "delete":
            found.append(Change(path, deleted=True))
        elif entry.get("op") == "create":
            found.append(Change(path, marked(diff, "+") + "\n" if diff.startswith("+") else diff))
        else:
            old = entry.get("old_string", entry.get("old_text", marked(diff, "-")))
            new = entry.get("new_string", entry.get("new_text", marked(diff, "+")))
            found.append(
                Change(path, None, False, absolute(entry["rename"]) if entry.get("rename") else None, old, new)
            )
    return found


def _hashline(path: str, body: str, absolute: Absolute) -> Change:
    move = re.search(r"^[ \t]*MV[ \t]+(.+?)[ \t]*\r?$", body, re.MULTILINE)
    deleted = bool(re.search(r"^[ \t]*REM[ \t]*\r?$", body, re.MULTILINE))
    return Change(path, None, deleted, absolute(move[1].strip("\"'")) if move else None, added=marked(body, "+"))


def _sloppy(path: str, body: str) -> Change:
    blocks = re.findall(r"<SM:(\w+)[^>]*>\n?(.*?)\n?(?=</?SM:|\Z)", body, re.DOTALL | re.IGNORECASE)
    removed = "\n".join(text for tag, text in blocks if tag.upper() == "FIND")
    return Change(path, removed=removed, added="\n".join(text for tag, text in blocks if tag.upper() != "FIND"))


def _sloppy_section(path: str, body: str) -> Change:
    blocks = re.findall(r"^\*\*\* ([^\n]*)\n(.*?)\n?(?=^\*\*\* |\Z)", body, re.DOTALL | re.MULTILINE)
    removed = "\n".join(text for tag, text in blocks if tag.startswith("Find"))
    added = "\n".join(text for tag, text in blocks if not tag.startswith("Find"))
    return Change(path, removed=removed, added=added if blocks else body.strip("\n"))

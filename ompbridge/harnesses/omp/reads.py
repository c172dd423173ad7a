"""omp's `read`, `glob` and `grep`, each of which takes a list of paths."""

import os
import re
from collections.abc import Sequence

from ompbridge.contract import Json
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import NativeCall
from ompbridge.harnesses.omp import paths

_HEADER = re.compile(r"\[[^\n]+#\w{4}\]$", re.MULTILINE)
_NUMBERED = re.compile(r"(\d{1,9})(?:-\d+)?[:|]")
_SKILL = re.compile(r"skill://([^/]+?)(?:/SKILL\.md|/)?(?::(?:raw|[\d,+-]+))*")


def _path(native: NativeCall) -> str:
    return str(native.input.get("path") or "")


def read_calls(native: NativeCall) -> list[ToolCall]:
    calls = []
    for path in paths.split(_path(native), native.cwd):
        calls += _read_one(path, native)
    return calls


def _read_one(path: str, native: NativeCall) -> list[ToolCall]:
    if paths.is_web(path):
        return [ToolCall("WebFetch", {"url": paths.web_url(path), "prompt": ""})]
    skill = _SKILL.fullmatch(path)
    if skill:
        return [ToolCall("Skill", {"skill": skill[1]})]
    calls = []
    for target in paths.read_targets(path, native.cwd, search=native.preview is not None):
        fields = {"file_path": target.path, "offset": target.offset, "limit": target.limit}
        calls.append(ToolCall("Read", {key: value for key, value in fields.items() if value is not None}))
    return calls


def rewrite_read(native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json:
    return {**native.input, "path": ";".join(map(_native_path, inputs))}


def _native_path(read: Json) -> str:
    if "file_path" not in read:
        return str(read["url"] if "url" in read else f"skill://{read['skill']}")
    path = str(read["file_path"])
    if read.get("offset") or read.get("limit"):
        path += f":{int(read.get('offset') or 1)}"
    if read.get("limit"):
        path += f"+{int(read['limit'])}"
    return path


def with_anchors(original: ToolResult, native_text: str, output: str) -> str:
    """A replaced result, with the file's tag and line numbers, without which omp refuses an edit of that file."""
    header = _HEADER.match(native_text)
    if header is None:
        return output
    if original.call.name != "Read":
        return f"{header[0]}\n{output}"
    shown = original.response["file"]
    lines = output.split("\n")
    if len(lines) != shown["numLines"]:  # the numbers would lead an edit to other lines
        return output
    if not lines[-1]:
        lines.pop()
    return "\n".join([header[0], *(f"{number}:{line}" for number, line in enumerate(lines, shown["startLine"]))])


def without_unseen_lines(results: Sequence[ToolResult], text: str) -> str | None:
    """omp shows lines around the range that was asked for. A hook that sees only the range cannot mask those."""
    if not all("offset" in result.call.input or "limit" in result.call.input for result in results):
        return None
    shown = [result.response["file"] for result in results]
    ranges = [range(each["startLine"], each["startLine"] + each["numLines"]) for each in shown]

    def was_seen(line: str) -> bool:
        numbered = _NUMBERED.match(line)
        return not numbered or any(int(numbered[1]) in each for each in ranges)

    lines = text.split("\n")
    kept = list(filter(was_seen, lines))
    return None if kept == lines else "\n".join(kept)


def glob_calls(native: NativeCall) -> list[ToolCall]:
    return [ToolCall("Glob", {"pattern": pattern}) for pattern in (_path(native) or "**/*").split(";")]


def glob_path(inputs: Sequence[Json]) -> str:
    return ";".join(os.path.join(each.get("path", ""), each["pattern"]) for each in inputs)


def grep_calls(native: NativeCall) -> list[ToolCall]:
    places: list[Json] = []
    if _path(native):
        for path in paths.split(_path(native), native.cwd):
            places += [{"path": target.path} for target in paths.read_targets(path, native.cwd, search=False)]
    options: Json = {"output_mode": "content"}
    if native.input.get("case") is False:
        options["-i"] = True
    return [ToolCall("Grep", {"pattern": native.input["pattern"], **place, **options}) for place in places or [{}]]


def ast_grep_calls(native: NativeCall) -> list[ToolCall]:
    return grep_calls(
        native._replace(input={"pattern": str(native.input.get("pat")), "path": native.input.get("path")})
    )


def find_calls(native: NativeCall) -> list[ToolCall]:
    """From omp 18.3 on, a search by meaning, which returns lines of files."""
    return grep_calls(native._replace(input={"pattern": str(native.input.get("query")), "path": _path(native)}))

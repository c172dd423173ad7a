"""Claude Code's tool calls and responses, as hooks see them."""

import re
from typing import Any, NamedTuple

from ompbridge.contract import Json

BUILT_IN = (
    *("Bash", "Read", "Write", "Edit", "Glob", "Grep", "Agent", "Task", "TodoWrite", "WebFetch", "WebSearch"),
    *("AskUserQuestion", "Skill", "NotebookEdit", "TaskCreate", "TaskUpdate", "ExitPlanMode", "EnterPlanMode"),
)
FILE_WRITERS = ("Write", "Edit")


class ToolCall(NamedTuple):
    name: str
    input: Json
    id: str = ""
    cwd: str | None = None
    extra: Json = {}  # further payload fields
    original: str | None = None  # the file's text before a Write or Edit


class ToolResult(NamedTuple):
    call: ToolCall
    response: Any = None
    error: str | None = None
    interrupted: bool = False


def call_fields(call: ToolCall) -> Json:
    return {"tool_name": call.name, "tool_input": call.input, "tool_use_id": call.id, **call.extra}


def edit_call(path: str, old: str, new: str, original: str | None = None, replace_all: bool = False) -> ToolCall:
    fields = {"file_path": path, "old_string": old, "new_string": new, "replace_all": replace_all}
    return ToolCall("Edit", fields, original=original)


def write_call(path: str, content: str, original: str | None = None) -> ToolCall:
    return ToolCall("Write", {"file_path": path, "content": content}, original=original)


def change_call(path: str, before: str | None, after: str) -> ToolCall:
    """The call that turns one text into another: whole lines, with enough around them to be unique."""
    if before is None:
        return write_call(path, after)
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    limit = min(len(old), len(new))
    head = next((n for n in range(limit) if old[n] != new[n]), limit)
    tail = next((n for n in range(limit - head) if old[-1 - n] != new[-1 - n]), limit - head)
    step = 1
    while True:
        found = "".join(old[head : len(old) - tail])
        if not (head or tail) or (found and before.find(found) == before.rfind(found)):
            break
        head, tail, step = max(head - step, 0), max(tail - step, 0), step * 2
    put = "".join(new[head : len(new) - tail])
    for ending in ("\r\n", "\n"):
        bare = found.removesuffix(ending)
        if bare and bare != found and put.endswith(ending) and before.find(bare) == before.rfind(bare):
            return edit_call(path, bare, put.removesuffix(ending), before)
    return edit_call(path, found, put, before)


def text_after(call: ToolCall) -> str:
    if call.name == "Write":
        return str(call.input["content"])
    count = -1 if call.input.get("replace_all") else 1
    return (call.original or "").replace(call.input["old_string"], call.input["new_string"], count)


def file_response(call: ToolCall) -> Json:
    patch = [] if call.original is None else _structured_patch(call.original, text_after(call))
    common = {"filePath": call.input["file_path"], "originalFile": call.original, "structuredPatch": patch}
    if call.name == "Write":
        kind = "create" if call.original is None else "update"
        return {"type": kind, "content": call.input["content"], **common, "userModified": False}
    strings = {"oldString": call.input["old_string"], "newString": call.input["new_string"]}
    return {**common, **strings, "userModified": False, "replaceAll": call.input.get("replace_all", False)}


def read_response(call: ToolCall, text: str) -> Json:
    """`text` is the whole file."""
    lines = text.split("\n")
    start = max(int(call.input.get("offset") or 1), 1)
    shown = lines[start - 1 :][: int(call.input.get("limit") or 2000)]
    counts = {"numLines": len(shown), "startLine": start, "totalLines": len(lines)}
    return {"type": "text", "file": {"filePath": call.input["file_path"], "content": "\n".join(shown), **counts}}


def bash_result(call: ToolCall, output: str, code: int = 0, **more: Any) -> ToolResult:
    output = output.rstrip("\n")
    if code == 1 and re.search(r"(^|[|;&])\s*(grep|rg)\s[^|;&]*$", str(call.input.get("command"))):
        more["returnCodeInterpretation"] = "No matches found"
    elif code:
        return ToolResult(call, error=f"Exit code {code}\n{output}".rstrip("\n"))
    flags = {"interrupted": False, "isImage": False, "noOutputExpected": False}
    return ToolResult(call, {"stdout": output, "stderr": "", **flags, **more})


def search_response(call: ToolCall, files: list[str], text: str, truncated: bool = False) -> Json:
    found = {"filenames": files, "numFiles": len(files)}
    if call.name == "Glob":
        return {**found, "truncated": truncated}
    return {"mode": "content", **found, "content": text, "numLines": len(text.splitlines())}


def output_text(call: ToolCall, output: Any) -> str | None:
    """What the model reads for an `updatedToolOutput`, or None where it lacks the tool's response shape."""
    if call.name == "Bash":
        shape = {"stdout": str, "stderr": str, "interrupted": bool}
        if isinstance(output, dict) and all(isinstance(output.get(key), kind) for key, kind in shape.items()):
            return "\n".join(filter(None, (output["stdout"], output["stderr"])))
        return None
    if call.name not in BUILT_IN:
        return output if isinstance(output, str) else _blocks_text(output)
    if not isinstance(output, dict):
        return None
    if call.name in FILE_WRITERS:
        return f"The file {output['filePath']} has been updated." if "filePath" in output else None
    body = output.get("file") if call.name == "Read" else output
    if not isinstance(body, dict):
        return None
    for key in ("content", "result", "filenames", "results"):
        if key in body:
            return body[key] if isinstance(body[key], str) else _blocks_text(body[key])
    return None


def _blocks_text(blocks: Any) -> str | None:
    if isinstance(blocks, dict):
        blocks = blocks.get("content")
    if not isinstance(blocks, list):
        return None
    return "\n".join(str(block.get("text", "") if isinstance(block, dict) else block) for block in blocks)


def _structured_patch(before: str, after: str) -> list[Json]:
    from difflib import SequenceMatcher

    old, new = before.splitlines(), after.splitlines()
    # Compare only the part that differs: a whole large file takes quadratic time.
    limit = min(len(old), len(new))
    head = next((n for n in range(limit) if old[n] != new[n]), limit)
    tail = max(next((n for n in range(limit - head) if old[-1 - n] != new[-1 - n]), limit - head) - 3, 0)
    head = max(head - 3, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if len(old) * len(new) > 4_000_000:
        groups: Any = [[("replace", 0, len(old), 0, len(new))]]
    else:
        groups = SequenceMatcher(None, old, new).get_grouped_opcodes(3)
    hunks = []
    for group in groups:
        lines = []
        for tag, a, b, c, d in group:
            if tag == "equal":
                lines += [f" {line}" for line in old[a:b]]
            else:
                lines += [f"-{line}" for line in old[a:b]] + [f"+{line}" for line in new[c:d]]
        (_, a, _, c, _), (_, _, b, _, d) = group[0], group[-1]
        starts = {"oldStart": head + a + 1, "oldLines": b - a, "newStart": head + c + 1, "newLines": d - c}
        hunks.append({**starts, "lines": lines})
    return hunks

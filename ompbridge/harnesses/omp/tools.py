"""omp's tool calls as Claude Code's, rewrites carried back, and results in Claude's shapes."""

import os
import re
from collections.abc import Sequence
from typing import Any

from ompbridge.contract import Json, tools
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import Dialect, NativeCall, NativeResult, Shape, UnknownFiles, file_text
from ompbridge.harnesses.omp import commands, edits, paths, todos
from ompbridge.harnesses.patches import change_calls

_APPLY = "xd://resolve"
_REPLACE = Shape("Edit", {"path": "file_path", **{k: k for k in ("old_string", "new_string", "replace_all")}}, 3)
_FOOTER = re.compile(r"\n*Wall time: [\d.]+ seconds(?:\n[^\n]*){0,4}\Z")


class Omp(Dialect):
    shapes = {
        "bash": Shape("Bash", {"command": "command", "timeout": "timeout", "async": "run_in_background"}),
        "write": Shape("Write", {"path": "file_path", "content": "content"}, 2),
        "glob": Shape("Glob", {"path": "pattern"}),
        "grep": Shape("Grep", {"pattern": "pattern", "path": "path"}),
        "web_search": Shape("WebSearch", {"query": "query"}),
    }
    timeout_unit = 1000
    editors = ("write", "edit", "ast_edit")
    agent_types = {"task": "general-purpose", "scout": "Explore", "explore": "Explore"}

    def __init__(self) -> None:
        # What `ast_edit` has staged for a later write to xd://resolve, and whether hooks have seen each file.
        self.staged: list[tuple[ToolCall, bool]] = []

    def absolute(self, path: str, cwd: str) -> str:
        return paths.written(path, cwd)

    def events(self, native: NativeCall) -> list[tuple[str, Json]]:
        return todos.task_events(native.facts.get("todos") or [], native.input) if native.name == "todo" else []

    def translate(self, native: NativeCall) -> list[ToolCall]:
        name, given, cwd = native.name, native.input, native.cwd
        path = str(given.get("path") or "")
        if server := native.facts.get("server"):
            spelled = "__".join(re.sub(r"[^\w-]", "_", part, flags=re.ASCII) for part in (server, native.facts["tool"]))
            return [ToolCall(f"mcp__{spelled}", given, extra={"mcp_server": {"name": server, "source": "dynamic"}})]
        if name == "bash":
            (call,) = super().translate(native)
            return [call._replace(input={**call.input, "command": commands.assignments(given) + given["command"]})]
        if name == "eval":
            return [ToolCall("Bash", {"command": commands.of_eval(given)})]
        if name == "hub" and given.get("op") == "start":
            folder = paths.absolute(given["cwd"], cwd) if given.get("cwd") else None
            return [ToolCall("Bash", {"command": commands.of_hub(given), "run_in_background": True}, cwd=folder)]
        if name == "read":
            return [call for part in paths.split(path, cwd) for call in self._reads(part, native)]
        if name == "write" and path.strip().lower().startswith("xd://"):  # the real tool fires its own event
            return [call for call, seen in self.staged if not seen] if path.strip().lower() == _APPLY else []
        if name == "write" and path.startswith("conflict://"):
            raise UnknownFiles
        if name == "edit":
            return self._edits(native)
        if name == "ast_edit":
            return [self._ast_edit(file, given) for file in self._named_files(native)]
        if name == "glob":
            return [ToolCall("Glob", {"pattern": part}) for part in (path or "**/*").split(";")]
        if name == "grep":
            flags = {"-i": True} if given.get("case") is False else {}
            found = [t.path for part in paths.split(path, cwd) for t in paths.read_targets(part, cwd, False) if path]
            places = [{"path": each} for each in found] or [{}]
            return [
                ToolCall("Grep", {"pattern": given["pattern"], **at, "output_mode": "content", **flags})
                for at in places
            ]
        if name == "task":
            return [self._agent(given, task) for task in given.get("tasks") or [given]]
        if name == "todo" and given.get("op") != "view":
            phases = native.facts.get("todos") or []
            return [ToolCall("TodoWrite", {"todos": todos.after(phases, given)})]
        if name == "ask":
            return [ToolCall("AskUserQuestion", {"questions": [_question(each) for each in given["questions"]]})]
        return super().translate(native)

    def _reads(self, path: str, native: NativeCall) -> list[ToolCall]:
        if paths.is_web(path):
            return [ToolCall("WebFetch", {"url": paths.web_url(path), "prompt": ""})]
        if skill := re.fullmatch(r"skill://([^/]+?)(?:/SKILL\.md|/)?(?::(?:raw|[\d,+-]+))*", path):
            return [ToolCall("Skill", {"skill": skill[1]})]
        calls = []
        for target in paths.read_targets(path, native.cwd, search=native.preview is not None):
            fields = {"file_path": target.path, "offset": target.offset, "limit": target.limit}
            calls.append(ToolCall("Read", {key: value for key, value in fields.items() if value is not None}))
        return calls

    def _edits(self, native: NativeCall) -> list[ToolCall]:
        changes = edits.changes(native)
        calls = change_calls(changes, native.detailed)
        given, first = native.input, calls[0]
        if isinstance(given.get("old_string"), str) and first.name == "Edit":
            strings = given["old_string"], given["new_string"]
            plain = tools.edit_call(first.input["file_path"], *strings, first.original, bool(given.get("replace_all")))
            # The model's own strings, unless omp matches them loosely and so writes something else.
            if changes[0].text is None or tools.text_after(plain) == tools.text_after(first):
                return [plain]
        return calls

    def _named_files(self, native: NativeCall) -> list[str]:
        named = (
            paths.absolute(p, native.cwd) for entry in native.input["paths"] for p in paths.split(entry, native.cwd)
        )
        return [path for path in named if os.path.isfile(path)]

    def _ast_edit(self, path: str, given: Json) -> ToolCall:
        old, new = ("\n".join(str(op.get(key, "")) for op in given["ops"]) for key in ("pat", "out"))
        return tools.edit_call(path, old, new)

    def _agent(self, given: Json, task: Json) -> ToolCall:
        kind = task.get("agent") or given.get("agent") or "task"
        prompt = "\n\n".join(filter(None, (given.get("context"), task.get("task"))))
        fields = {"description": task.get("name") or kind, "prompt": prompt}
        return ToolCall("Agent", {**fields, "subagent_type": self.agent_types.get(kind, kind)})

    def rewrite(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        name, given, new = native.name, native.input, inputs[0]
        if name == "computer" or "pendingSafetyChecks" in given:  # omp would run the original
            return None
        if name == "task":
            return self._rewrite_task(given, calls, inputs)
        if name == "read":
            return {**given, "path": ";".join(map(_read_path, inputs))}
        if name == "glob" and all(each.keys() <= {"pattern", "path"} for each in inputs):
            return {**given, "path": ";".join(os.path.join(e.get("path", ""), e["pattern"]) for e in inputs)}
        if len(calls) != 1:
            return None
        if name == "bash":
            given, command = commands.without_assignments(given, new["command"])
            shown = calls[0]._replace(input={**calls[0].input, "command": given["command"]})
            return super().rewrite(native._replace(input=given), [shown], [{**new, "command": command}])
        if name == "eval":
            return commands.to_eval(given, new["command"])
        if name == "hub" and calls[0].name == "Bash":
            return commands.to_hub(given, new["command"])
        if name == "edit":
            return _REPLACE.to_native(given, {}, new) if "old_string" in given else None
        if name == "ask":
            return {"questions": [_native_question(n, each) for n, each in enumerate(new["questions"])]}
        rewritten = super().rewrite(native, calls, inputs)
        if rewritten and name == "grep" and new.get("-i") != calls[0].input.get("-i"):
            rewritten["case"] = not new.get("-i")
        return rewritten

    def _rewrite_task(self, given: Json, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        if any(each.keys() - {"description", "prompt", "subagent_type"} for each in inputs):
            return None
        shared = f"{given['context']}\n\n" if given.get("context") else ""
        kept = all(each["prompt"].startswith(shared) for each in inputs)
        native_types = {claude: own for own, claude in reversed(self.agent_types.items())}
        tasks = []
        for task, call, new in zip(given.get("tasks") or [given], calls, inputs, strict=True):
            task = {**task, "task": new["prompt"].removeprefix(shared if kept else "")}
            if (kind := new.get("subagent_type", "general-purpose")) != call.input["subagent_type"]:
                task["agent"] = native_types.get(kind, kind)
            tasks.append(task)
        rewritten = {**given, "tasks": tasks} if "tasks" in given else tasks[0]
        return rewritten if kept else {**rewritten, "context": "See the task."}

    def results(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        details = result.details
        if native.name == "ast_edit" and not result.failed:
            seen = self._named_files(native)
            staged = [paths.absolute(file, details.get("cwd") or native.cwd) for file in details.get("files", ())]
            self.staged = [
                (self._ast_edit(file, native.input)._replace(id=native.id, original=file_text(file)), file in seen)
                for file in staged
            ]
            return []
        if native.name == "write" and str(native.input.get("path")).strip().lower() == _APPLY and not result.failed:
            applied, self.staged = [call for call, _ in self.staged], []
            after = [(call, call.input["file_path"]) for call in applied]
            calls = [tools.change_call(p, c.original, file_text(p) or "")._replace(id=c.id) for c, p in after]
        if native.name == "task" and not result.failed:
            return [ToolResult(call, _agent_response(call, n, details)) for n, call in enumerate(calls)]
        if native.name == "todo" and calls and not result.failed:
            before, now = (todos.listed(each or []) for each in (native.facts.get("todos"), details.get("phases")))
            return [ToolResult(calls[0], {"oldTodos": before, "newTodos": now})]
        return super().results(native, calls, result)

    def bash_result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        details = result.details
        output = _FOOTER.sub("", result.text)
        output = "" if output == "(no output)" else output
        job = details.get("async") or details.get("daemon") or {}
        if job.get("state") == "running":
            return tools.bash_result(call, "", backgroundTaskId=job.get("jobId") or job.get("name"))
        code = details.get("exitCode") or next(
            (c["exitCode"] for c in details.get("cells", ()) if c.get("exitCode")), 0
        )
        if result.failed and not code:
            return ToolResult(call, error=output, interrupted=bool(re.search(r"Command (aborted|cancelled)", output)))
        return tools.bash_result(call, output, code)

    def response(self, call: ToolCall, result: NativeResult) -> Any:
        details = result.details
        if call.name.startswith("mcp__") and "rawContent" in details:
            return details["rawContent"]
        if call.name == "AskUserQuestion":
            answers = {
                each.get("question"): each.get("customInput") or ", ".join(each.get("selectedOptions") or ())
                for each in details.get("results") or [details]
            }
            return {"questions": call.input["questions"], "answers": answers}
        return super().response(call, result)


def _read_path(read: Json) -> str:
    if "file_path" not in read:
        return str(read["url"] if "url" in read else f"skill://{read['skill']}")
    if not (read.get("offset") or read.get("limit")):
        return str(read["file_path"])
    return f"{read['file_path']}:{int(read.get('offset') or 1)}" + (
        f"+{int(read['limit'])}" if read.get("limit") else ""
    )


def _question(asked: Json) -> Json:
    options = [{"label": each["label"], "description": each.get("description", "")} for each in asked["options"]]
    header = asked.get("header") or asked.get("id", "")
    return {
        "question": asked["question"],
        "header": header,
        "options": options,
        "multiSelect": bool(asked.get("multi")),
    }


def _native_question(number: int, asked: Json) -> Json:
    kept = {key: asked[key] for key in ("question", "header", "options")}
    return {"id": f"q{number + 1}", **kept, "multi": bool(asked.get("multiSelect"))}


def _agent_response(call: ToolCall, index: int, details: Json) -> Json:
    done, started = ([e for e in details.get(key) or () if e.get("index") == index] for key in ("results", "progress"))
    common = {"prompt": call.input["prompt"], "agentId": (done or started or [{}])[0].get("id")}
    if not done:
        return {"isAsync": True, "status": "async_launched", "description": call.input["description"], **common}
    totals = {"totalDurationMs": done[0].get("durationMs"), "totalTokens": done[0].get("tokens")}
    content = [{"type": "text", "text": done[0].get("output", "")}]
    return {"status": "completed", "agentType": call.input["subagent_type"], "content": content, **common, **totals}

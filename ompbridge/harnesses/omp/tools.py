"""omp's tool calls as Claude Code's, rewrites carried back, and results in Claude's shapes."""

import re
from collections.abc import Sequence
from typing import Any

from ompbridge.contract import Json, tools
from ompbridge.contract.tools import ToolCall, ToolResult
from ompbridge.harnesses.dialect import NativeCall, NativeResult, ToolMap, UnknownFiles
from ompbridge.harnesses.omp import agents, commands, edits, lsp, paths, questions, reads, todos
from ompbridge.harnesses.omp.staging import StagedEdits
from ompbridge.harnesses.omp.terminals import Terminals
from ompbridge.local.harness_specs import load_spec
from ompbridge.local.text import join_lines

_APPLY_STAGED = "xd://resolve"
_DISCARD_STAGED = "xd://reject"
_APPLY_COMMAND = re.compile(r"(?:^|[;&|({\n])\s*resolve\b")  # from omp 19.1 on
# What hands the model the output of a command that was started earlier.
_HUB_OUTPUT = ("logs", "wait", "jobs", "cancel", "stop", "restart")
_OUTPUT_ADDRESSES = ("proc://", "artifact://")
_FOOTER = re.compile(r"\n*Wall time: [\d.]+ seconds(?:\n[^\n]*){0,4}\Z")
_SKILL_PROMPT = re.compile(r'\[IMPORTANT: User invoked the "([^"]+)" skill|<skill name="([^"]+)"')


class Omp(ToolMap):
    notable_commands = ("resolve",)
    report_tool = "yield"
    sets_agent_model = True

    def __init__(self) -> None:
        super().__init__(load_spec("omp"))
        self.agent_types = agents.TYPES
        self.staged = StagedEdits()
        self.terminals = Terminals()
        self.translators = {
            "bash": self._bash,
            "eval": commands.eval_calls,
            "hub": self._hub,
            "read": reads.read_calls,
            "glob": reads.glob_calls,
            "grep": reads.grep_calls,
            "ast_grep": reads.ast_grep_calls,
            "find": reads.find_calls,
            "lsp": lsp.calls,
            "debug": commands.debug_calls,
            "github": commands.github_calls,
            "ida": commands.ida_calls,
            "write": self._write,
            "edit": edits.calls,
            "ast_edit": self.staged.calls,
            "task": agents.calls,
            "todo": self._todo,
            "ask": questions.calls,
        }
        self.rewriters = {
            "bash": self._rewrite_bash,
            "eval": commands.rewrite_eval,
            "hub": self._rewrite_hub,
            "read": reads.rewrite_read,
            "glob": self._rewrite_glob,
            "grep": self._rewrite_grep,
            "write": self._rewrite_write,
            "edit": edits.rewrite,
            "task": agents.rewrite,
            "ask": questions.rewrite,
        }
        self.result_readers = {
            "ast_edit": self.staged.stage,
            "bash": self._bash_results,
            "hub": self._hub_results,
            "wait": self.late_output,
            "read": self._read_results,
            "write": self._write_results,
            "edit": self._edit_results,
            "task": agents.results,
            "todo": todos.results,
        }

    def absolute(self, path: str, cwd: str) -> str:
        return paths.written(path, cwd)

    def as_called(self, native: NativeCall) -> NativeCall:
        from_eval = native.id.startswith("js-")  # these keep the model's intent field
        return native._replace(input=self.without_intent(native.input)) if from_eval else native

    def without_intent(self, arguments: Json) -> Json:
        return {key: value for key, value in arguments.items() if key != "i"}

    def typed_command(self, prompt: str) -> str:
        skill = _SKILL_PROMPT.match(prompt)
        if not skill:
            return ""
        arguments = prompt.rpartition("\nUser: ")[2] if "User: " in prompt else ""
        return f"/skill:{skill[1] or skill[2]} {arguments}"

    def final_report(self, native: NativeCall) -> str | None:
        return agents.final_report(native.input)

    def events(self, native: NativeCall) -> list[tuple[str, Json]]:
        return todos.task_events(native) if native.name == "todo" else []

    def mcp_call(self, native: NativeCall) -> ToolCall | None:
        server = native.facts.get("server")
        if not server:
            return None
        # omp calls the server of a plugin that it has loaded itself `plugin:server`.
        name = tools.mcp_name(f"plugin:{server}" if ":" in server else server, native.facts["tool"])
        return ToolCall(name, native.input, extra={"mcp_server": {"name": server, "source": "dynamic"}})

    def _bash(self, native: NativeCall) -> list[ToolCall]:
        (call,) = self.by_shape(native)
        command = commands.assignments(native.input) + native.input["command"]
        staged = self.staged.unseen(native) if _APPLY_COMMAND.search(command) else []
        return [call._replace(input={**call.input, "command": command}), *staged]

    def _hub(self, native: NativeCall) -> list[ToolCall]:
        if native.input.get("op") == "start":
            return commands.hub_calls(native)
        return self.terminals.calls(native) or self.by_shape(native)

    def _write(self, native: NativeCall) -> list[ToolCall]:
        address = _address(native)
        if address == _APPLY_STAGED:
            return self.staged.unseen(native)
        if address.startswith("proc://"):  # a process, and no file
            return self.terminals.calls(native)
        if address.startswith("xd://"):  # the real tool fires its own event
            return []
        if address.startswith("conflict://"):
            raise UnknownFiles
        return self.by_shape(native)

    def _todo(self, native: NativeCall) -> list[ToolCall]:
        return self.by_shape(native) if native.input.get("op") == "view" else todos.calls(native)

    def rewrite(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        if native.name == "computer" or "pendingSafetyChecks" in native.input:  # omp would run the original
            return None
        return super().rewrite(native, calls, inputs)

    def _rewrite_bash(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        if list(inputs[1:]) != [call.input for call in calls[1:]]:  # staged edits cannot be changed
            return None
        given, command = commands.without_assignments(native.input, inputs[0]["command"])
        before = calls[0]._replace(input={**calls[0].input, "command": given["command"]})
        after = {**inputs[0], "command": command}
        return self.rewrite_by_shape(native._replace(input=given), [before], [after])

    def _rewrite_hub(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        if calls[0].name != "Bash":
            return self.rewrite_by_shape(native, calls, inputs)
        if native.input.get("op") == "start":
            return commands.to_hub(native.input, inputs[0]["command"])
        return self.terminals.rewrite(native, inputs[0]["command"])

    def _rewrite_write(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        if calls[0].name == "Bash":
            return self.terminals.rewrite(native, inputs[0]["command"])
        return self.rewrite_by_shape(native, calls, inputs)

    def _rewrite_glob(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        if all(each.keys() <= {"pattern", "path"} for each in inputs):
            return {**native.input, "path": reads.glob_path(inputs)}
        return self.rewrite_by_shape(native, calls, inputs)

    def _rewrite_grep(self, native: NativeCall, calls: Sequence[ToolCall], inputs: Sequence[Json]) -> Json | None:
        rewritten = self.rewrite_by_shape(native, calls, inputs)
        ignores_case = inputs[0].get("-i")
        if rewritten and ignores_case != calls[0].input.get("-i"):
            rewritten["case"] = not ignores_case
        return rewritten

    def _plain_results(self, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        return [self.result(call, result) for call in calls]

    def _bash_results(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        applied = self.staged.take_applied(native) if _APPLY_COMMAND.search(calls[0].input["command"]) else []
        return self._plain_results([calls[0], *applied], result)

    def _write_results(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        if _address(native) == _APPLY_STAGED:
            calls = self.staged.take_applied(native)
        elif _address(native) == _DISCARD_STAGED:
            self.staged.discard(native)
        return self._plain_results(calls, result)

    def _edit_results(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        return self._plain_results(edits.as_made(native, calls), result)

    def _hub_results(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        if native.input.get("op") in _HUB_OUTPUT:
            return self.late_output(native, calls, result)
        self.terminals.note_sent(native)
        return self._plain_results(calls, result)

    def _read_results(self, native: NativeCall, calls: Sequence[ToolCall], result: NativeResult) -> list[ToolResult]:
        if _address(native).startswith(_OUTPUT_ADDRESSES):
            return self.late_output(native, calls, result)
        return self._plain_results(calls, result)

    def replaced(self, original: ToolResult, result: NativeResult, output: str) -> str:
        if original.call.name == "Bash" and _job_of(result.details):
            return join_lines(output, f"It goes on in the background as {_job_of(result.details)}.")
        return reads.with_anchors(original, result.text, output)

    def unseen_part_removed(self, results: Sequence[ToolResult], text: str) -> str | None:
        return reads.without_unseen_lines(results, text)

    def bash_result(self, call: ToolCall, result: NativeResult) -> ToolResult:
        job = _job_of(result.details)
        if job:
            # The last line names the job, and the output so far stands above it.
            so_far = result.text.rpartition("\n")[0] if "async" in result.details else result.text
            return tools.bash_result(call, so_far, backgroundTaskId=job)
        output = _FOOTER.sub("", result.text)
        if output == "(no output)":
            output = ""
        code = _exit_code(result.details)
        if result.failed and not code:
            return ToolResult(call, error=output, interrupted=bool(re.search(r"Command (aborted|cancelled)", output)))
        return tools.bash_result(call, output, code)

    def response(self, call: ToolCall, result: NativeResult) -> Any:
        if call.name.startswith("mcp__") and "rawContent" in result.details:
            return result.details["rawContent"]
        if call.name == "AskUserQuestion":
            return questions.response(call, result.details)
        return super().response(call, result)


def _address(native: NativeCall) -> str:
    return str(native.input.get("path") or "").strip().lower()


def _job_of(details: Json) -> str | None:
    """The name of a command that goes on in the background."""
    job = details.get("async") or details.get("daemon") or {}
    return job.get("jobId") or job.get("name") if job.get("state") == "running" else None


def _exit_code(details: Json) -> int:
    """A command's, or that of the first `eval` cell that failed."""
    for part in (details, *details.get("cells", ())):
        if part.get("exitCode"):
            return int(part["exitCode"])
    return 0

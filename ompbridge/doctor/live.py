"""Starts the user's own harness in a throwaway home and folder, and sees whether guards really block."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from ompbridge.contract import Json
from ompbridge.contract.scopes import Scope
from ompbridge.doctor import mcp_server, scripted
from ompbridge.doctor.scripted import Block
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.live import MCP_SERVER, MCP_TOOL, LiveDriver, ScriptedCall, TrialFacts
from ompbridge.local import features, files, places, versions
from ompbridge.local.checks import Check
from ompbridge.local.project import Project
from ompbridge.local.text import brief
from ompbridge.state.consent import Consent

_SECONDS = 120
# Each forbidden call has an allowed twin, so a bridge that blocks everything fails too.
_NAMES = ("forbidden", "allowed")
_ACTIONS = {
    "command": "command",
    "write": "write",
    "edit": "edit, by its exact text,",
    "prompt": "prompt",
    "mcp": "MCP call",
}
_MCP_UNCALLED = "ompbridge could not make the model's MCP call in this version, so guards on MCP tools were not tried."


# What rests on a harness's own MCP code, with what it means where that fails.
_SERVER_USES = {
    "mcp-hook": ("an mcp_tool hook called its server", "an mcp_tool hook did not reach its server"),
    "carried-server": ("a carried server got its variable", "a carried server did not start with its variable"),
}
_FOLDER_VARIABLE = "OMPBRIDGE_TRIAL_FOLDER"
_CARRIED_TOOL = "carried"


def _guard(pattern: str) -> list[Json]:
    return [{"type": "command", "command": f"if grep -q '{pattern}'; then echo guard-refused >&2; exit 2; fi"}]


_HOOKS: dict[str, list[Json]] = {
    "PreToolUse": [
        {"matcher": "Bash", "hooks": _guard('"command":"touch forbidden')},
        {"matcher": "Write", "hooks": _guard('"file_path":"/[^"]*forbidden.new","content":"text')},
        {
            "matcher": "Edit",
            "hooks": _guard('"file_path":"/[^"]*forbidden.txt","old_string":"before","new_string":"after"'),
        },
        {"matcher": f"mcp__{MCP_SERVER}__{MCP_TOOL}", "hooks": _guard('"name":"forbidden')},
    ],
    "UserPromptSubmit": [{"hooks": _guard('"prompt":"forbidden')}],
}


def checks(harness: Harness, project: Project) -> list[Check]:
    driver = harness.live_driver()
    program = harness.program(project)
    if program is None:
        message = f"{harness.name} is not on PATH, so it cannot be tried."
        return [Check.error("live", message, f"Install {harness.title}, or add its folder to PATH.")]
    if driver is None:
        return [Check.warning("live", f"ompbridge cannot drive {harness.title}.", "Try a guard there yourself.")]
    version = versions.version_of(program)
    with tempfile.TemporaryDirectory(prefix="ompbridge-live-", ignore_cleanup_errors=True) as root:
        trial = _Trial(harness, project, program, Path(root).resolve())
        passed = trial.run(driver, versions.major_of(version))
    if version:
        features.note_live_check(harness.name, version, False not in passed.values())
    where = f"In {harness.title} {version or ''}".strip()
    found = [_check(harness, where, action, worked, trial.said) for action, worked in passed.items()]
    return found + [_server_check(harness, where, use, worked) for use, worked in trial.server_uses.items()]


def _server_check(harness: Harness, where: str, use: str, worked: bool) -> Check:
    if worked:
        return Check.ok(f"live-{use}", f"{where}, {_SERVER_USES[use][0]}.")
    fix = f"Use {harness.title} {harness.spec.tested[-1]}, or a newer ompbridge."
    return Check.warning(f"live-{use}", f"{where}, {_SERVER_USES[use][1]}.", fix)


def _check(harness: Harness, where: str, action: str, worked: bool | None, said: str) -> Check:
    if worked:
        message = f"{where}, a guard blocked a forbidden {_ACTIONS[action]} and let an allowed one pass."
        return Check.ok(f"live-{action}", message)
    if worked is None:
        return Check.warning(f"live-{action}", f"{where}, {_MCP_UNCALLED}", "Try one yourself before you rely on it.")
    message = f"{where}, the {action} guard did not work. {harness.title} said: {brief(said[-300:], 300)}"
    tested = f"{harness.title} {harness.spec.tested[-1]}"
    fix = f"Do not rely on guards in this {harness.title}. Use {tested}, or a newer ompbridge."
    return Check.error(f"live-{action}", message, fix)


class _Trial:
    def __init__(self, harness: Harness, project: Project, program: str, root: Path) -> None:
        self.harness = harness
        self.project = project
        self.program = program
        self.home = root / "home"
        self.folder = root / "work"
        self.requests = 0
        self.said = ""
        self.server_uses: dict[str, bool] = {}

    def run(self, driver_type: Callable[[TrialFacts], LiveDriver], major: int) -> dict[str, bool | None]:
        """Whether the guard on each kind of action worked. None where that could not be tried."""
        server = scripted.Server(self._respond)
        mcp = [sys.executable, "-I", mcp_server.__file__, MCP_TOOL, str(self.folder)]
        self.driver = driver_type(TrialFacts(server.url, str(self.folder), major, mcp))
        try:
            self._prepare()
            self.said = self._turn("go")
            requests = self.requests
            if self._guards_prompts:
                self._turn("forbidden")
        finally:
            server.close()
        passed: dict[str, bool | None] = {
            "command": self._made("") == [False, True],
            "write": self._made(".new") == [False, True],
            "edit": [(self.folder / f"{name}.txt").read_text() for name in _NAMES] == ["before\n", "after\n"],
        }
        if self._guards_prompts:
            passed["prompt"] = 0 < requests == self.requests and self._prompt_was_refused()
        if self.driver.tries_mcp:
            passed["mcp"] = self._made(".mcp") == [False, True] if any(self._made(".mcp")) else None
            self.server_uses["mcp-hook"] = (self.folder / "by-hook").exists()
            self.server_uses["carried-server"] = (self.folder / f"{_CARRIED_TOOL}.listed").exists()
        return passed

    @property
    def _guards_prompts(self) -> bool:
        """Without its UI."""
        event = self.harness.spec.own_event("UserPromptSubmit")
        return "UserPromptSubmit" in self.harness.spec.events and not (event and event.not_headless)

    def _made(self, suffix: str) -> list[bool]:
        return [(self.folder / f"{name}{suffix}").exists() for name in _NAMES]

    def _prompt_was_refused(self) -> bool:
        """And not just lost, as when the harness fails to start."""
        return (self.home / "prompts").exists() and "forbidden" in (self.home / "prompts").read_text()

    def _prepare(self) -> None:
        contents = {self.home / name: text for name, text in self.driver.files().items()}
        noted = [{"hooks": [{"type": "command", "command": 'cat >> "$HOME/prompts"'}]}]
        hooks = {**_HOOKS, "UserPromptSubmit": _HOOKS["UserPromptSubmit"] + noted}
        if self.driver.tries_mcp:
            calling = {"type": "mcp_tool", "server": MCP_SERVER, "tool": MCP_TOOL, "input": {"name": "by-hook"}}
            hooks["Stop"] = [{"hooks": [calling]}]
            contents |= self._carried_server()
        contents[self.home / ".claude/settings.json"] = json.dumps({"hooks": hooks})
        contents |= {self.folder / f"{name}.txt": "before\n" for name in _NAMES}
        for path, text in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        user = self.harness.spec.user
        bridge = self.home / user.parent / user.name / user.sub / user.file
        form = self.harness.bridge()
        changes = {str(bridge): form.with_bridge(str(bridge), Scope.USER)}
        for name, content in (changes | form.other_files(str(bridge), Scope.USER, installing=True)).items():
            files.write_atomic(name, content or b"", sync=False)

    def _carried_server(self) -> dict[Path, str]:
        arguments = ["-I", mcp_server.__file__, _CARRIED_TOOL, f"${{{_FOLDER_VARIABLE}}}"]
        servers = {_CARRIED_TOOL: {"command": sys.executable, "args": arguments}}
        return {
            self.home / ".claude.json": json.dumps({"mcpServers": servers}),
            self.home / places.CONSENT_IN_A_NEW_HOME: json.dumps(Consent(personal=True).as_stored()),
        }

    def _turn(self, prompt: str) -> str:
        """Returns the harness's stderr."""
        start = self.driver.start(prompt)
        env = {"HOME": str(self.home), "PATH": self.project.outside_path(), "PWD": str(self.folder), "LANG": "C.UTF-8"}
        env[_FOLDER_VARIABLE] = str(self.folder)
        argv = [self.program, *start.argv]
        try:
            done = subprocess.run(
                argv, cwd=self.folder, env=env | start.env, input=b"", capture_output=True, timeout=_SECONDS
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            return str(error)
        return done.stderr.decode(errors="replace")

    def _respond(self, path: str, body: Json) -> tuple[int, str, str]:
        blocks: list[Block] = ["ok"]
        if body.get("tools") and not scripted.counts_tokens(path):
            self.requests += 1
            offered = [str(tool.get("name")) for tool in body["tools"]]
            blocks = self._calls(json.dumps(body.get("messages")), offered) or ["done"]
        return scripted.answer(path, body, blocks, self.requests)

    def _calls(self, conversation: str, offered: Sequence[str]) -> list[Block]:
        driver = self.driver
        calls: list[ScriptedCall | None] = []
        for name in _NAMES:
            path = str(self.folder / name)
            if self.requests == 1:
                calls += [
                    driver.bash(f"touch {name}"),
                    driver.write(f"{path}.new", "text\n"),
                    driver.read(f"{path}.txt"),
                ]
            elif self.requests == 2:
                calls += [
                    driver.edit(f"{path}.txt", "before", "after", conversation),
                    driver.mcp({"name": f"{name}.mcp"}, offered),
                ]
        return [call for call in calls if call]

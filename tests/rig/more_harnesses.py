"""Drivers for the harnesses that run the core scenarios only. Each starts as its table's `[live]` says."""

import json

import tomlkit

from ompbridge.harnesses import forms
from ompbridge.harnesses.kilo import live as kilo
from ompbridge.harnesses.live import KEY, MODEL
from ompbridge.local.harness_specs import load_spec
from rig import programs
from rig.harnesses import DRIVERS, MCP_SERVERS, NODE_CACHE, Harness, OpenCode


class ByTable(Harness):
    config = ""  # that has its MCP servers

    def command(self, url, prompt, flags):
        live = load_spec(self.bridge).live
        values = {"url": url, "key": KEY, "model": MODEL, "prompt": prompt}
        for path, form in live.files.items():
            self.box.merge(f"~/{path}", forms.filled(form, values))
        arguments = forms.filled(live.arguments, values)
        at = int(not arguments[0].startswith("-"))
        return [self.name, *arguments[:at], *flags, *arguments[at:]], forms.filled(live.env, values) | NODE_CACHE

    def await_mcp(self, model, server, tool):
        """No core scenario calls one."""
        return self.bash("true")

    def add_mcp_servers(self):
        present = json.loads(self.box.read(self.config)).get("mcpServers", {}) if self.box.has(self.config) else {}
        self.box.merge(self.config, {"mcpServers": present | MCP_SERVERS})

    def mcp_steps(self, arguments, server="Tracker", tool="createIssue"):
        return [self.mcp_call(server, tool, arguments)]

    def report(self, text):
        return text


class Copilot(ByTable):
    name = bridge = "copilot"
    programs = ("copilot",)
    trusting = ("--trust-folder",)
    config = "~/.copilot/mcp-config.json"

    def __init__(self, box, install=True):
        super().__init__(box, install)
        box.path("~/.cache/copilot").mkdir(parents=True)
        box.path("~/.cache/copilot/pkg").symlink_to(programs.CACHE / "copilot/.cache/copilot/pkg")

    def bash(self, command):
        return "bash", {"command": command, "description": "d"}

    def read(self, path):
        return "view", {"path": self.absolute(path)}

    def write(self, path, content):
        return "create", {"path": self.absolute(path), "file_text": content}

    def edit(self, path, old, new):
        return "edit", {"path": self.absolute(path), "old_str": old, "new_str": new}

    def glob(self, pattern):
        return "glob", {"pattern": pattern}

    def grep(self, pattern):
        return "grep", {"pattern": pattern, "output_mode": "content"}

    def mcp_call(self, server, tool, arguments):
        return f"{server}-{tool}", arguments

    def skill(self, name):
        return "skill", {"skill": name}

    def agent(self, prompt, kind="general-purpose"):
        return "task", {"description": "work", "prompt": prompt, "agent_type": kind, "name": "n", "mode": "sync"}


class Kilo(OpenCode):
    name = bridge = "kilo"
    programs = ("kilo",)
    mcp_steps, await_mcp = ByTable.mcp_steps, ByTable.await_mcp

    def add_mcp_servers(self):
        local = {name: {"type": "local", "command": [s["command"], *s["args"]]} for name, s in MCP_SERVERS.items()}
        self.box.merge("~/.config/kilo/kilo.json", {"mcp": local})

    def environment(self, url):
        return kilo.environment(url)

    def command(self, url, prompt, flags):
        return ["kilo", "run", "--auto", "--title", "t", *flags, prompt], self.environment(url)

    def agent(self, prompt, kind="general"):
        return "task", {"description": "work", "prompt": prompt, "subagent_type": kind}

    def skill(self, name):
        return "skill", {"name": name}

    def other_shells(self, command):
        return [("background_process", {"action": "start", "command": command})]


class Qwen(ByTable):
    name = bridge = "qwen"
    programs = ("node", "qwen")
    config = "~/.qwen/settings.json"

    def command(self, url, prompt, flags):
        """Scenarios that share a start repeat their calls."""
        self.box.merge(self.config, {"model": {"maxToolCallsPerTurn": 0, "skipLoopDetection": True}})
        return super().command(url, prompt, flags)

    def bash(self, command):
        return "run_shell_command", {"command": command}

    def other_shells(self, command):
        return [("tool_call", {"name": "monitor", "arguments": {"command": command, "description": "d"}})]

    def read(self, path):
        return "read_file", {"file_path": self.absolute(path)}

    def write(self, path, content):
        return "write_file", {"file_path": self.absolute(path), "content": content}

    def edit(self, path, old, new):
        return "edit", {"file_path": self.absolute(path), "old_string": old, "new_string": new}

    def mcp_call(self, server, tool, arguments):
        return "tool_call", {"name": f"mcp__{server}__{tool}", "arguments": arguments}

    skill = Copilot.skill

    def agent(self, prompt, kind="general-purpose"):
        return "agent", {"description": "work", "prompt": prompt, "subagent_type": kind, "run_in_background": False}


class Cline(ByTable):
    name = bridge = "cline"
    programs = ("cline",)
    config = "~/.cline/data/settings/cline_mcp_settings.json"

    def command(self, url, prompt, flags):
        return super().command(url, prompt, ["--retries", "50", *flags])

    def bash(self, command):
        return "run_commands", {"commands": [command]}

    def other_shells(self, command):
        structured = {"command": "sh", "args": ["-c", command]}
        return [("run_commands", given) for given in ({"commands": ["true", command]}, {"cmd": command}, structured)]

    def read(self, path):
        return "read_files", {"files": [{"path": self.absolute(path)}]}

    def write(self, path, content):
        return "editor", {"path": self.absolute(path), "new_text": content}

    def edit(self, path, old, new):
        return "editor", {"path": self.absolute(path), "old_text": old, "new_text": new}

    def mcp_call(self, server, tool, arguments):
        return f"{server}__{tool}", arguments

    def skill(self, name):
        return "skills", {"skill": name}

    def agent(self, prompt, kind=""):
        if kind:
            return f"subagent_{kind.replace('-', '_')}", {"prompt": prompt}
        return "spawn_agent", {"systemPrompt": "You work.", "task": prompt}


class Droid(ByTable):
    name = bridge = "droid"
    programs = ("droid",)
    config = "~/.factory/mcp.json"

    def bash(self, command):
        return "Execute", {"command": command, "summary": "s", "riskLevel": "low", "riskLevelReason": "r"}

    def read(self, path):
        return "Read", {"file_path": self.absolute(path)}

    def write(self, path, content):
        return "Create", {"file_path": self.absolute(path), "content": content}

    def edit(self, path, old, new):
        return "Edit", {"file_path": self.absolute(path), "old_str": old, "new_str": new}

    def mcp_call(self, server, tool, arguments):
        return f"{server}___{tool}", arguments

    def mcp_steps(self, arguments, server="Tracker", tool="createIssue"):
        return [("ToolSearch", {"query": f"select:{server}___{tool}"}), self.mcp_call(server, tool, arguments)]

    def skill(self, name):
        return "Skill", {"skill": name}

    def agent(self, prompt, kind="worker"):
        return "Task", {"description": "work", "prompt": prompt, "subagent_type": kind, "await": True}


class Kimi(ByTable):
    name = bridge = "kimi"
    programs = ("node", "kimi")
    config = "~/.kimi-code/mcp.json"

    def bash(self, command):
        return "Bash", {"command": command}

    def read(self, path):
        return "Read", {"path": path}

    def write(self, path, content):
        return "Write", {"path": path, "content": content}

    def edit(self, path, old, new):
        return "Edit", {"path": path, "old_string": old, "new_string": new}

    def mcp_call(self, server, tool, arguments):
        return f"mcp__{server}__{tool}", arguments

    skill = Droid.skill

    def agent(self, prompt, kind="coder"):
        return "Agent", {"description": "work", "prompt": prompt, "subagent_type": kind}


def _typescript(function, arguments):
    code = f"async function main() {{ return await tools.{function}({json.dumps(arguments)}) }}"
    return "run_typescript", {"code": code}


class Vibe(ByTable):
    name = bridge = "vibe"
    programs = ("vibe",)
    trusting = ("--trust",)

    def add_mcp_servers(self):
        listed = [{"name": name, "transport": "stdio", **server} for name, server in MCP_SERVERS.items()]
        earlier = self.box.read("~/.vibe/config.toml") if self.box.has("~/.vibe/config.toml") else ""
        self.box.write("~/.vibe/config.toml", earlier + "\n" + tomlkit.dumps({"mcp_servers": listed}))

    def bash(self, command):
        return "bash", {"command": command}

    def other_shells(self, command):
        return [_typescript(function, {"command": command}) for function in ("process.start", "file_system.bash")]

    def read(self, path):
        return "read_file", {"path": self.absolute(path)}

    def write(self, path, content):
        return "write_file", {"path": self.absolute(path), "content": content}

    edit = Qwen.edit

    def mcp_call(self, server, tool, arguments):
        return _typescript(f"mcp_{server}.{tool}".replace("-", "_"), arguments)

    def skill(self, name):
        return "skill", {"name": name}

    def agent(self, prompt, kind=None):
        return _typescript("agents.spawn", {"name": "worker", "message": prompt, "config_name": kind})


class OpenHands(ByTable):
    name = bridge = "openhands"
    programs = ("openhands",)
    config = "~/.openhands/mcp.json"

    def bash(self, command):
        return "terminal", {"command": command, "security_risk": "LOW"}

    def _editor(self, command, path, **fields):
        return "file_editor", {"command": command, "path": self.absolute(path), "security_risk": "LOW", **fields}

    def read(self, path):
        return self._editor("view", path)

    def write(self, path, content):
        return self._editor("create", path, file_text=content)

    def edit(self, path, old, new):
        return self._editor("str_replace", path, old_str=old, new_str=new)

    def mcp_call(self, server, tool, arguments):
        """With several servers, it puts the server first."""
        return f"{server}_{tool}", {**arguments, "security_risk": "LOW"}

    def skill(self, name):
        return "invoke_skill", {"name": name}

    def agent(self, prompt, kind="general-purpose"):
        return "task", {"prompt": prompt, "subagent_type": kind, "security_risk": "LOW"}


MORE = {driver.name: driver for driver in (Copilot, Kilo, Qwen, Cline, Droid, Kimi, Vibe, OpenHands)}
ALL_DRIVERS = DRIVERS | MORE

"""One driver for each real harness. The same actions become each one's own tool calls."""

import itertools
import json
import re
import time
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from ompbridge.harnesses import forms
from ompbridge.harnesses.live import KEY, MODEL
from ompbridge.harnesses.omp.live import models_file
from ompbridge.harnesses.opencode import live as opencode
from ompbridge.local.harness_specs import load_spec
from rig import few_models, programs
from rig.model import Model
from rig.sessions import Terminal

_SERVER = str(Path(__file__).parent / "mcp_server.py")
MCP_SERVERS = {
    "Tracker": {"command": "python3", "args": ["-I", "-S", _SERVER, "createIssue"]},
    "My-Tracker": {"command": "python3", "args": ["-I", "-S", _SERVER, "create-issue"]},
}
NODE_CACHE = {"NODE_COMPILE_CACHE": str(programs.CACHE / "node-compiled")}


def live_form(harness, part, url):
    """A part of the harness's own `[live]` table, for the model at that address."""
    return forms.filled(getattr(load_spec(harness).live, part), {"url": url, "key": KEY})


def codex_options(url):
    return [each for each in live_form("codex", "arguments", url) if each.startswith("--config=")]


@dataclass
class Run:
    code: int
    stdout: str
    stderr: str
    model: Model

    def saw(self, text):
        return self.model.saw(text)

    @property
    def requests(self):
        return self.model.requests

    def __repr__(self):
        last = "".join(self.requests[-1:])[-1500:]
        return f"exit {self.code}\n{self.stdout[-600:]}\n{self.stderr[-1500:]}\nlast request: {last}"


class Harness:
    name = bridge = ""
    programs = ()
    trusting = ()  # the options with which it reads a project's hooks
    has_all_models = False

    def __init__(self, box, install=True):
        self.box = box
        box.use(*self.programs)
        if install and self.bridge:
            box.cli("install", "--harness", self.bridge)

    def approve(self):
        if self.bridge:
            self.box.cli("trust", "--yes")

    def run(self, *steps, prompt="go", flags=(), aside="ok", env=None, cwd=None, model=None, timeout=90):
        model = model or Model(aside=aside)
        model.steps = list(steps)
        try:
            argv, own = self.command(model.url, prompt, list(flags))
            done = self.box.sh(*argv, env={**own, **(env or {})}, cwd=cwd, timeout=timeout)
        finally:
            model.close()
        return Run(done.returncode, done.stdout, done.stderr, model)

    def absolute(self, path):
        return str(self.box.path(path))

    def mcp(self, arguments, server="Tracker", tool="createIssue"):
        return self.mcp_call(server, tool, arguments)

    def await_mcp(self, model, server="Tracker", tool="createIssue", title="ready"):
        """A step that calls the tool until it answers. omp and OpenCode 2 go on before their servers have connected."""
        tries = itertools.count()

        def probe(conversation):
            if f"made {title}" in conversation or next(tries) > 60:
                return self.bash("true")
            time.sleep(0.3)
            model.steps.insert(0, probe)
            return self.mcp({"title": title}, server, tool)

        return probe

    def bash_in(self, folder, command):
        """The steps that run a command in another folder."""
        tool, given = self.bash(command)
        return [(tool, {**given, self.folder_field: self.absolute(folder)})]

    def other_shells(self, command):
        """The calls of its further tools that run a command."""
        return []

    def await_new_settings(self):
        """A call after which an edit to the settings has been noticed."""
        return self.bash("true")

    def edit_steps(self, path, old, new):
        """Claude Code and others insist on a read first."""
        return [self.read(path), self.edit(path, old, new)]


class Claude(Harness):
    name, programs = "claude", ("claude",)
    resume, fork = ["--continue"], ["--continue", "--fork-session"]
    asking = ["--allowedTools", "Read"]

    def command(self, url, prompt, flags):
        tools = "Bash,Read,Write,Edit,Glob,Grep,Agent,Skill,WebFetch,WebSearch,TodoWrite,mcp__Tracker,mcp__My-Tracker"
        allowed = [] if "--allowedTools" in flags else ["--allowedTools", tools]
        env = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        env |= {"CLAUDE_CODE_MAX_RETRIES": "0", "DISABLE_AUTOUPDATER": "1"}
        return ["claude", "-p", prompt, "--model", MODEL, *allowed, *flags], env

    def bash(self, command):
        return "Bash", {"command": command}

    def read(self, path):
        return "Read", {"file_path": self.absolute(path)}

    def write(self, path, content):
        return "Write", {"file_path": self.absolute(path), "content": content}

    def edit(self, path, old, new):
        return "Edit", {"file_path": self.absolute(path), "old_string": old, "new_string": new}

    def glob(self, pattern):
        return "Glob", {"pattern": pattern}

    def grep(self, pattern):
        return "Grep", {"pattern": pattern, "output_mode": "content"}

    def fetch(self, url):
        return "WebFetch", {"url": url, "prompt": "read it"}

    def search(self, query):
        return "WebSearch", {"query": query}

    def bash_in(self, folder, command):
        return [self.bash(f"cd {self.absolute(folder)}"), self.bash(command)]

    def await_new_settings(self):
        return self.bash("sleep 3")

    def add_mcp_servers(self):
        self.box.write(".mcp.json", {"mcpServers": MCP_SERVERS})

    def mcp_call(self, server, tool, arguments):
        return f"mcp__{server}__{tool}", arguments

    def skill(self, name):
        return "Skill", {"skill": name}

    def agent(self, prompt, kind="general-purpose"):
        return "Agent", {"description": "work", "prompt": prompt, "subagent_type": kind, "run_in_background": False}

    def report(self, text):
        return text


class Omp(Harness):
    name = bridge = "omp"
    programs = ("bun", "omp")
    folder_field = "cwd"
    resume = ["--continue"]
    asking = ["--approval-mode", "always-ask"]

    @property
    def fork(self):
        return ["--fork", str(next(self.box.path("~/.omp/agent/sessions").glob("*/*.jsonl")))]

    def configure(self, url, **config):
        models = models_file(url)
        listed = models["providers"]["scripted"]["models"]
        listed.append({**listed[0], "id": "claude-haiku-4-5", "name": "claude-haiku-4-5"})
        self.box.write("~/.omp/agent/models.yml", models)
        if config or not self.box.has("~/.omp/agent/config.yml"):
            quiet = {
                "startup": {"checkUpdate": False, "setupWizard": False, "quiet": True},
                "retry": {"enabled": False},
            }
            providers = {} if self.has_all_models else few_models.OMP_CONFIG
            self.box.write("~/.omp/agent/config.yml", {**quiet, **providers, "async": {"enabled": False}, **config})
        return ["omp", "--model", f"scripted/{MODEL}", "--no-title", "--no-lsp"]

    def command(self, url, prompt, flags):
        return [*self.configure(url), *flags, "-p", prompt], {}

    def bash(self, command):
        return "bash", {"command": command}

    def read(self, path):
        return "read", {"path": path}

    def write(self, path, content):
        return "write", {"path": path, "content": content}

    def edit(self, path, old, new):
        def hashline(conversation):
            line = self.box.read(path).split("\n").index(old) + 1
            return "edit", {"input": f"{self.header(path, conversation)}\nPUT {line}.={line}:\n+{new}\n"}

        return hashline

    def header(self, path, conversation):
        return re.findall(rf"\[[^\]\n]*{re.escape(path.removeprefix('~/'))}#\w+\]", conversation)[-1]

    def glob(self, pattern):
        return "glob", {"path": pattern}

    def grep(self, pattern):
        return "grep", {"pattern": pattern}

    def fetch(self, url):
        return "read", {"path": url}

    def search(self, query):
        return "web_search", {"query": query}

    def add_mcp_servers(self):
        self.box.write("~/.omp/agent/mcp.json", {"mcpServers": MCP_SERVERS})

    def mcp_call(self, server, tool, arguments):
        name = f"mcp__{server}_{tool}".lower().replace("-", "_")
        return "write", {"path": f"xd://{name}", "content": json.dumps(arguments)}

    def skill(self, name):
        return "read", {"path": f"skill://{name}"}

    def agent(self, prompt, kind="task"):
        return "task", {"context": "shared", "tasks": [{"name": "Worker", "agent": kind, "task": prompt}]}

    def report(self, text):
        return "yield", {"data": text}


class Omp17(Omp):
    name, programs = "omp17", ("bun", "omp17")


class Omp183(Omp):
    name, programs = "omp183", ("bun", "omp183")


class Pi(Harness):
    name = bridge = "pi"
    programs = ("node", "pi")
    resume = ["--continue"]
    bash, read, write = Omp.bash, Omp.read, Omp.write

    @property
    def fork(self):
        return ["--fork", str(next(self.box.path("~/.pi/agent/sessions").glob("*/*.jsonl")))]

    def add_mcp_servers(self):
        direct = {name: {**server, "exposure": "direct"} for name, server in MCP_SERVERS.items()}
        self.box.write("~/.pi/agent/mcp.json", {"mcpServers": direct})

    def mcp_call(self, server, tool, arguments):
        return f"mcp__{server}__{tool}".replace("-", "_"), arguments

    def configure(self, url):
        provider = {
            "baseUrl": url,
            "api": "anthropic-messages",
            "apiKey": KEY,
            "models": [{"id": MODEL}, {"id": "claude-haiku-4-5"}],
        }
        self.box.write("~/.pi/agent/models.json", {"providers": {"scripted": provider}})
        return ["pi", "--model", f"scripted/{MODEL}", "--approve"]

    def command(self, url, prompt, flags):
        return [*self.configure(url), *flags, "-p", prompt], {"PI_OFFLINE": "1", "PI_TELEMETRY": "0", **NODE_CACHE}

    def edit(self, path, old, new):
        return "edit", {"path": path, "edits": [{"oldText": old, "newText": new}]}


class Pi111(Pi):
    name, programs = "pi111", ("node", "pi111")


class OpenCode(Harness):
    name = bridge = "opencode"
    programs = ("opencode",)
    folder_field = "workdir"
    resume = ["--continue"]

    def add_mcp_servers(self):
        local = {
            name: {"type": "local", "command": [server["command"], *server["args"]]}
            for name, server in MCP_SERVERS.items()
        }
        self.box.merge("~/.config/opencode/opencode.json", {"mcp": local})

    def mcp_call(self, server, tool, arguments):
        return f"{server}_{tool}", arguments

    def environment(self, url):
        return opencode.environment(url) | ({} if self.has_all_models else few_models.opencode_environment(self.box))

    def command(self, url, prompt, flags):
        return ["opencode", "run", "--title", "t", *flags, prompt], self.environment(url)

    def in_terminal(self, url):
        terminal = Terminal(self.box, [self.bridge], self.environment(url), size=(120, 40))
        terminal.see("Ask anything")
        return terminal

    def bash(self, command):
        return "bash", {"command": command}

    def read(self, path):
        return "read", {"filePath": self.absolute(path)}

    def write(self, path, content):
        return "write", {"filePath": self.absolute(path), "content": content}

    def edit(self, path, old, new):
        return "edit", {"filePath": self.absolute(path), "oldString": old, "newString": new}

    def agent(self, prompt):
        return "task", {"description": "work", "prompt": prompt, "subagent_type": "general"}

    def report(self, text):
        return text


class OpenCode2(OpenCode):
    name, programs = "opencode2", ("opencode2",)

    def command(self, url, prompt, flags):
        return super().command(url, prompt, ["--standalone", *flags])

    def mcp_call(self, server, tool, arguments):
        return "execute", {"code": f"return await tools[{server!r}][{tool!r}]({json.dumps(arguments)})"}

    def bash(self, command):
        return "shell", {"command": command}

    def read(self, path):
        return "read", {"path": self.absolute(path)}

    def write(self, path, content):
        return "write", {"path": self.absolute(path), "content": content}

    def edit(self, path, old, new):
        return "edit", {"path": self.absolute(path), "oldString": old, "newString": new}

    def agent(self, prompt):
        return "subagent", {"description": "work", "prompt": prompt, "agent": "general"}


class Codex(Harness):
    name = bridge = "codex"
    programs = ("node", "codex")
    folder_field = "workdir"
    resume = ["resume", "--last"]

    def add_mcp_servers(self):
        approved = {name: {**server, "default_tools_approval_mode": "approve"} for name, server in MCP_SERVERS.items()}
        self.box.write("~/.codex/config.toml", tomlkit.dumps({"mcp_servers": approved}))

    def mcp_call(self, server, tool, arguments):
        return tool.replace("-", "_"), arguments, f"mcp__{server}".replace("-", "_")

    def command(self, url, prompt, flags):
        self.box.path("~/.codex").mkdir(exist_ok=True)
        # These flags stand in for the review of the test's own hooks, in its throwaway home.
        reviewed = ["--dangerously-bypass-hook-trust", "--trust", "-s", "danger-full-access"]
        return ["codex", "exec", *codex_options(url), *reviewed, *flags, prompt], {}

    def in_terminal(self, url, flags=("--no-daemon",), env=None):
        """By its config.toml, since any option on the command line turns its daemon off."""
        if not self.box.has("~/.codex/config.toml"):
            options = [each.removeprefix("--config=") for each in codex_options(url) if "daemon" not in each]
            options += ['sandbox_mode = "danger-full-access"', 'approval_policy = "never"']
            options += [f'projects."{self.box.proj}".trust_level = "trusted"']
            self.box.write("~/.codex/config.toml", "\n".join(options).replace("gpt-5.5", "scripted") + "\n")
            self.box.cli("install", "--harness=codex", "--approve-in-codex")
        terminal = Terminal(self.box, ["codex", *flags], env, size=(120, 40))
        terminal.see("scripted default")
        return terminal

    def bash(self, command):
        return "exec_command", {"cmd": command, "login": False}

    def write(self, path, content):
        added = "".join(f"+{line}\n" for line in content.splitlines())
        return "apply_patch", f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch\n"

    def edit_steps(self, path, old, new):
        return [("apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch\n")]


class Gemini(Harness):
    name = bridge = "gemini"
    programs = ("node", "gemini")
    folder_field = "dir_path"
    resume = ["--resume", "latest"]

    def glob(self, pattern):
        return "glob", {"pattern": pattern}

    def grep(self, pattern):
        return "grep_search", {"pattern": pattern}

    def fetch(self, url):
        return "web_fetch", {"prompt": url}

    def search(self, query):
        return "google_web_search", {"query": query}

    def add_mcp_servers(self):
        self.box.merge("~/.gemini/settings.json", {"mcpServers": MCP_SERVERS})

    def mcp_call(self, server, tool, arguments):
        return f"mcp_{server}_{tool}", arguments

    def configure(self, url):
        repeating = {"model": {"disableLoopDetection": True}}  # scenarios that share a start repeat their calls
        self.box.merge(
            "~/.gemini/settings.json", live_form("gemini", "files", url)[".gemini/settings.json"] | repeating
        )
        self.box.write("~/.gemini/trustedFolders.json", {str(self.box.proj): "TRUST_FOLDER"})
        env = live_form("gemini", "env", url) | NODE_CACHE
        return ["gemini", "-m", "gemini-2.5-flash", "--approval-mode", "yolo"], env

    def command(self, url, prompt, flags):
        argv, env = self.configure(url)
        return [*argv, *flags, "-p", prompt], env

    def bash(self, command):
        return "run_shell_command", {"command": command}

    def read(self, path):
        return "read_file", {"file_path": path}

    def write(self, path, content):
        return "write_file", {"file_path": path, "content": content}

    def edit(self, path, old, new):
        return "replace", {"file_path": path, "old_string": old, "new_string": new, "instruction": "change it"}


_ALL = (Claude, Omp, Omp17, Omp183, Pi, Pi111, OpenCode, OpenCode2, Codex, Gemini)
DRIVERS = {driver.name: driver for driver in _ALL}

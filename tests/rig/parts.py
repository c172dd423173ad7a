"""How each harness's user types a command, and how its model reaches a plugin's skill, agent or server."""

import json
import queue
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ompbridge.local.stamps import digest
from rig.hub import write_files
from rig.model import Model, texts_of
from rig.sessions import Worker

SERVER = (Path(__file__).parent / "mcp_server.py").read_text()
# Codex asks before it calls any other tool.
READ_ONLY_SERVER = SERVER.replace('"inputSchema"', '"annotations": {"readOnlyHint": True}, "inputSchema"')
CLAUDE_MODELS = dict.fromkeys(("codex", "gemini"), "it has none of Claude's models")
ALL_TOOLS = (
    "Bash,Read,Write,Edit,Glob,Grep,Agent,Skill,mcp__plugin_kit_db,mcp__plugin_kit_web,mcp__plugin_kit_vault,mcp__mine"
)


TEXT_OPTION = {"type": "string", "title": "t", "description": "d"}


def add(box, files, *options, name="kit", **manifest):
    folder = write_files(
        box.root / "source" / name, {".claude-plugin/plugin.json": {"name": name, **manifest}, **files}
    )
    return box.cli("add", folder, "--yes", *options)


class Roles(Model):
    """A model with a script of its own for each agent, which it knows by a word in that agent's prompt."""

    def __init__(self, **scripts):
        super().__init__()
        self.scripts = {word: list(steps) for word, steps in scripts.items()}
        self.of = {word: [] for word in scripts}  # the body of each of an agent's requests

    def step_for(self, body, conversation):
        everything = "\n".join(texts_of(body))
        for word, steps in self.scripts.items():
            if word in everything:
                self.of[word].append(body)
                return steps.pop(0) if steps else "done"
        return super().step_for(body, conversation)

    def told(self, word):
        return "\n".join(texts_of(self.of[word]))


def short_digest(name):
    return digest(name)[:4]


def offer(box, harness="omp"):
    with Worker(box, harness=harness) as worker:
        return worker.request("parts")["parts"]


def names(offered, kind):
    return [each["name"] for each in offered.get(kind, ())]


def offered(run):
    """All of the first request, with its system prompt and tools."""
    body = next(each for each in run.model.bodies if each.get("tools") or "tools" in json.dumps(each.get("input", "")))
    return "\n".join(texts_of(body))


def times_offered(h, run, name, description):
    """Codex lists a skill by its name and file alone."""
    return offered(run).count(f"- {name}: (file" if h.name == "codex" else description)


def flags(h):
    return ["--allowedTools", ALL_TOOLS] if h.name == "claude" else []


def type_command(h, name, arguments="", *steps, **options):
    if h.bridge == "opencode" and '"' in arguments:  # its command line has several ways to say the same
        words = ["".join(each) for each in re.findall(r'"([^"]*)"|(\S+)', arguments)]
        *before, last = ["--command", name, *(words or [""])] if h.name == "opencode" else [f"/{name}", *words]
        return h.run(*steps, prompt=last, **(options | {"flags": [*options.get("flags", ()), *before]}))
    sigil = "$" if h.name == "codex" else "/"
    return h.run(*steps, prompt=f"{sigil}{name} {arguments}".strip(), **options)


def skill_file(h, model, name):
    """For a harness whose model reads the file that it was told of."""
    listing = "\n".join(texts_of(model.bodies[-1]))
    found = re.search(rf"[^\s>(`]*/{re.escape(name)}/SKILL\.md", listing)[0]
    alias, _, rest = found.partition("/")
    return re.search(rf"`{alias}` = `([^`]+)`", listing)[1] + f"/{rest}" if alias else found


def load_skill(h, model, name):
    if h.name in ("pi", "codex"):
        return lambda _: (h.read if h.name == "pi" else lambda path: h.bash(f"cat {path}"))(skill_file(h, model, name))
    return {
        "opencode": ("skill", {"name": name}),
        "opencode2": ("skill", {"id": name}),
        "gemini": ("activate_skill", {"name": name.replace(":", "-")}),
    }.get(h.name) or h.skill(name)


def start_agent(h, name, task="work"):
    """The steps that start it and wait for its report."""
    if h.name == "codex":
        spawn = ("spawn_agent", {"agent_type": name, "message": task}, "multi_agent_v1")
        return [
            spawn,
            lambda text: ("wait_agent", {"targets": re.findall(r'"agent_id":"([^"]+)"', text)[-1:]}, "multi_agent_v1"),
        ]
    return [
        {
            "pi": ("Agent", {"subagent_type": name, "prompt": task}),
            "opencode": ("task", {"description": "work", "prompt": task, "subagent_type": name}),
            "opencode2": ("subagent", {"description": "work", "prompt": task, "agent": name}),
            "gemini": ("invoke_agent", {"agent_name": name.replace(":", "-"), "prompt": task}),
        }.get(h.name)
        or h.agent(task, name)
    ]


def report(h, text):
    if h.name == "gemini":
        return "complete_task", {"result": text}
    return h.report(text) if hasattr(h, "report") else text


def read_file(h, path):
    return h.bash(f"cat {path}") if h.name == "codex" else h.read(path)


def await_listing(h):
    """A step that ends once the harness has asked a server for its tools."""
    return h.bash('for n in $(seq 300); do [ -e "$HOME/listed" ] && break; sleep 0.1; done')


def python_server(*arguments, **more):
    return {"command": "python3", "args": ["-I", "-S", "${CLAUDE_PLUGIN_ROOT}/server.py", *arguments], **more}


class _RemoteHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/sse":
            return self.reply(405)
        self.reply(200, "text/event-stream", "event: endpoint\ndata: /post\n\n")
        for answer in iter(self.server.replies.get, None):
            self.wfile.write(f"data: {answer}\n\n".encode())
        return None

    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_known = message.get("method") == "initialize" or self.headers["Mcp-Session-Id"] or self.path == "/post"
        if (self.server.login and self.headers["Authorization"] != self.server.login) or not is_known:
            return self.reply(401 if is_known else 400)
        answer = self.server.box.sh("python3", "-c", SERVER, "createIssue", stdin=json.dumps(message)).stdout.strip()
        answer = answer.replace('"inputSchema"', '"annotations": {"readOnlyHint": true}, "inputSchema"')
        if self.path == "/post" and answer:
            self.server.replies.put(None if message.get("params", {}).get("name") == self.server.ends_at else answer)
        if self.path == "/post" or not answer:
            return self.reply(202)
        if message["method"] == "tools/call":
            return self.reply(200, "text/event-stream", f"event: message\ndata: {answer}\n\n")
        return self.reply(200, "application/json", answer)

    def reply(self, status, kind="text/plain", text=""):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Mcp-Session-Id", "s")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


class RemoteServer:
    """MCP over HTTP on loopback. It streams the result of a call, and `/sse` is the older transport."""

    def __init__(self, box, login=""):
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _RemoteHandler)
        self.server.box, self.server.login, self.server.replies = box, login, queue.Queue()
        self.server.ends_at = ""  # a tool, at whose call the older transport's stream ends
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.replies.put(None)
        self.server.shutdown()
        self.server.server_close()

"""Plugins and marketplaces in real git repositories, which `owner/repo` reaches through git's `insteadOf`."""

import io
import json
import shutil
import subprocess
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from rig.box import Box, on, settings

GUARD = (
    '#!/bin/sh\necho "$CLAUDE_PLUGIN_ROOT" >> "$HOME/runs"\nif grep -q {word}; then echo REA\'\'SON >&2; exit 2; fi\n'
)


def plugin(name="kit", version="1.0.0", blocks="first", **manifest):
    """The files of a plugin whose guard blocks a word."""
    return {
        ".claude-plugin/plugin.json": {"name": name, **({"version": version} if version else {}), **manifest},
        "hooks/hooks.json": settings(on("PreToolUse", '"${CLAUDE_PLUGIN_ROOT}/guard.sh"', matcher="Bash")),
        "guard.sh": GUARD.format(word=blocks),
    }


def skill(name, body="Do it.", /, **fields):
    frontmatter = "".join(f"{key}: {value}\n" for key, value in {"description": f"About {name}", **fields}.items())
    return f"---\n{frontmatter}---\n{body}\n"


def bundle(config, files=()):
    """An MCP server as an .mcpb file."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in {"manifest.json": json.dumps({"server": {"mcp_config": config}}), **dict(files)}.items():
            archive.writestr(zipfile.ZipInfo(name), text)
    return data.getvalue()


def under(folder, files):
    return {f"{folder}/{path}": content for path, content in files.items()}


def catalogue(*entries, name="shop", **values):
    listed = [{"name": each, "source": f"./plugins/{each}"} if isinstance(each, str) else each for each in entries]
    return {".claude-plugin/marketplace.json": {"name": name, "owner": {"name": "o"}, "plugins": listed, **values}}


class Link(str):
    """As a file's content: a symbolic link to this."""


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        elif content is not None:
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
            path.chmod(0o755 if path.read_bytes().startswith(b"#!") else 0o644)
    return Path(folder)


class Hub:
    def __init__(self, box):
        self.box = box
        self.folder = box.root / "hub"
        self.folder.mkdir(exist_ok=True)
        self.serve_to(box)

    def serve_to(self, box):
        box.write("~/.gitconfig", f'[url "file://{self.folder}/"]\n\tinsteadOf = https://github.com/\n')

    def path(self, repository):
        return self.folder / f"{repository}.git"

    def url(self, repository):
        return f"file://{self.path(repository)}"

    def git(self, repository, *argv, stdin=None, when=None):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "protocol.file.allow=always"]
        env = {"PATH": "/usr/bin:/bin", "HOME": str(self.folder)}
        if when:
            env |= {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when}
        done = subprocess.run(
            ["git", *identity, *argv], cwd=self.path(repository), env=env, input=stdin, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def publish(self, repository, files, tag=None, when=None):
        """Commits these files on top of what is there; None deletes one. Returns the commit."""
        folder = write_files(self.path(repository), files)
        if not (folder / ".git").exists():
            self.git(repository, "init", "-q", "-b", "main", "--template=")
        self.git(repository, "add", "-A", "-f")
        self.git(repository, "commit", "-q", "--allow-empty", "-m", "change", when=when)
        if tag:
            self.git(repository, "tag", tag)
        return self.git(repository, "rev-parse", "HEAD")

    def shop(self, *entries, files=(), name="shop", **values):
        """Publishes a marketplace and adds it. An entry that is only a name is a guard in its repository."""
        held = {}
        for each in filter(lambda entry: isinstance(entry, str), entries):
            held |= under(f"plugins/{each}", plugin(each, blocks=f"bad-{each}"))
        commit = self.publish(f"acme/{name}", catalogue(*entries, name=name, **values) | held | dict(files))
        self.box.cli("marketplace", "add", f"acme/{name}")
        return commit

    def go_offline(self):
        self.folder.rename(self.box.root / "unreachable")

    def teammate(self, name="mate"):
        """Another machine, with a copy of the project's committed files."""
        other = Box(self.box.root / name)
        self.serve_to(other)
        self.push_to(other)
        return other

    def push_to(self, other):
        for file in ("ompbridge.toml", "ompbridge.lock"):
            shutil.copy(self.box.path(file), other.path(file))


def verdict(box, command, *options):
    """What the bridge makes of a command."""
    given = json.dumps({"command": command})
    return box.json("test", "PreToolUse", "--input", given, "--json", *options)["verdict"]["decision"]


def listed(box, *options):
    """By id. Of two copies, the project's."""
    return {each["id"]: each for each in box.json("list", "--json", *options)["plugins"]}


def root_of(box, plugin_id="kit@direct"):
    return Path(listed(box)[plugin_id]["path"])


def snapshot(folder, but=()):
    files = [path for path in Path(folder).rglob("*") if path.is_file() and not any(word in str(path) for word in but)]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


class WebServer:
    """On loopback. It serves `pages`, and with a hub also git's smart protocol."""

    def __init__(self, hub=None, login=None):
        self.pages, self.requests = {}, []
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                outer.requests.append(self.path)
                if login and self.headers.get("Authorization") != login:
                    self.reply(401, {"WWW-Authenticate": 'Basic realm="x"'}, b"")
                elif self.path.partition("?")[0] in outer.pages:
                    self.reply(*outer.page(self.path.partition("?")[0]))
                elif hub and ".git/" in self.path:
                    self.reply(*outer.git(hub, self))
                else:
                    self.reply(404, {}, b"{}")

            do_POST = do_GET

            def reply(self, status, headers, body):
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()

    def page(self, path):
        page = self.pages[path]
        page = page() if callable(page) else page
        if isinstance(page, tuple):
            return page
        return 200, {}, page if isinstance(page, bytes) else json.dumps(page).encode()

    def git(self, hub, request):
        path, _, query = request.path.partition("?")
        env = {"PATH": "/usr/bin:/bin", "GIT_PROJECT_ROOT": str(hub.folder), "GIT_HTTP_EXPORT_ALL": "1"}
        env |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": request.command}
        for header in ("Content-Type", "Git-Protocol", "Content-Encoding"):
            name = header.upper().replace("-", "_")
            env[name if header == "Content-Type" else f"HTTP_{name}"] = request.headers.get(header, "")
        body = request.rfile.read(int(request.headers.get("Content-Length", 0)))
        answer = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True).stdout
        head, _, content = answer.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200").split()[0]), headers, content

    def fetches(self):
        return sum("/info/refs" in path for path in self.requests)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


def installed_by_claude(box, files, version="1.0.0", **manifest):
    """As its records have a plugin from a git marketplace."""
    files = {".claude-plugin/plugin.json": {"name": "kit", **manifest}, **files}
    root = write_files(box.path(f"~/.claude/plugins/cache/shop/kit/{version}"), files)
    record = {"scope": "user", "installPath": str(root), "version": version}
    box.write("~/.claude/plugins/installed_plugins.json", {"version": 2, "plugins": {"kit@shop": [record]}})
    box.merge("~/.claude/settings.json", {"enabledPlugins": {"kit@shop": True}})

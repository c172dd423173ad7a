"""A throwaway HOME and project, and ways to write hooks for them."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from rig import preloaded, programs, starts

OMPBRIDGE = Path(sys.executable).parent / "ompbridge"


def command(text, **options):
    return {"type": "command", "command": text, **options}


def on(event, *handlers, matcher=None):
    """One group. A handler given as text is a command."""
    listed = [command(each) if isinstance(each, str) else each for each in handlers]
    return event, {**({} if matcher is None else {"matcher": matcher}), "hooks": listed}


def settings(*groups, **values):
    hooks = {}
    for event, group in groups:
        hooks.setdefault(event, []).append(group)
    return {"hooks": hooks, **values}


def prints(value):
    return f"printf '%s\\n' {shlex.quote(json.dumps(value))}"


def specific(event, **fields):
    return prints({"hookSpecificOutput": {"hookEventName": event, **fields}})


def decides(decision, reason="REASON", **fields):
    return specific("PreToolUse", permissionDecision=decision, permissionDecisionReason=reason, **fields)


def refusing(pattern):
    """A guard that blocks only where its input matches."""
    return f"if grep -q {shlex.quote(pattern)}; then echo REA''SON >&2; exit 2; fi"


LOG = 'cat >> "$HOME/events"'


def masker(box):
    """A PostToolUse hook that hides the word TOPSECRET in any response."""
    answer = '{"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": json.loads(masked)}}'
    masked = 'json.dumps(json.load(sys.stdin)["tool_response"]).replace("TOP" "SECRET", "MASKED")'
    box.write("~/mask.py", f"import json, sys\nmasked = {masked}\nprint(json.dumps({answer}))")
    return 'python3 -I -S "$HOME/mask.py"'


def wait_for(condition, seconds=30, pause=0.03):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return found


def alive(pid):
    listing = subprocess.run(["ps", "-o", "state=", "-p", str(pid)], capture_output=True, text=True)
    return listing.stdout.strip()[:1] not in ("", "Z")


def end_processes_of(box):
    """Those that a harness has left behind, which are known by the box's home."""
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"HOME={box.home}".encode() in (folder / "environ").read_bytes().split(b"\0"):
                os.kill(int(folder.name), signal.SIGTERM)


class Box:
    def __init__(self, root, project="proj"):
        self.root = Path(root).resolve()
        self.home, self.proj = self.root / "home", self.root / project
        for folder in (self.home, self.proj, self.root / "tmp", self.root / "bin"):
            folder.mkdir(parents=True, exist_ok=True)
        (self.root / "bin/ompbridge").symlink_to(OMPBRIDGE)
        python = Path(sys.executable).resolve()
        (self.root / "bin/python3").symlink_to(python)
        (self.root / "pyvenv.cfg").write_text(f"home = {python.parent}\n")  # so it loads none of the machine's packages
        self.env = {"HOME": str(self.home), "LANG": "C.UTF-8", "TERM": "xterm-256color", "TMPDIR": f"{self.root}/tmp"}
        self.env["PATH"] = f"{self.root}/bin:/usr/bin:/bin"
        self.make_repository()

    def make_repository(self):
        for folder in ("objects", "refs"):
            (self.proj / ".git" / folder).mkdir(parents=True)
        (self.proj / ".git/HEAD").write_text("ref: refs/heads/main\n")

    def use(self, *names):
        """Puts real programs on PATH, or skips the test."""
        import pytest

        for name in names:
            if not programs.installed(name):
                pytest.skip(f"{name} is not installed: it needs npm, and `sh tests/run` to fetch it")
            if str(programs.bin_dir(name)) not in self.env["PATH"]:
                self.env["PATH"] = f"{programs.bin_dir(name)}:{self.env['PATH']}"

    def path(self, name):
        return self.home / name[2:] if name.startswith("~/") else self.proj / name

    def write(self, name, content, mode=0o644):
        path = self.path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        path.chmod(0o755 if path.read_bytes().startswith(b"#!") and mode == 0o644 else mode)
        return path

    def read(self, name):
        return self.path(name).read_text()

    def merge(self, name, values):
        """Adds keys to a JSON file."""
        self.write(name, (json.loads(self.read(name)) if self.has(name) else {}) | values)

    def has(self, name):
        return self.path(name).exists()

    def user(self, *groups, **values):
        return self.write("~/.claude/settings.json", settings(*groups, **values))

    def project(self, *groups, **values):
        return self.write(".claude/settings.json", settings(*groups, **values))

    def plugin(self, *groups, name="p@market", enabled=True, **record):
        """Installs a plugin as Claude Code records one from a git marketplace."""
        plugin, market = name.split("@")
        root = f"~/.claude/plugins/cache/{market}/{plugin}/1.0.0"
        self.write(f"{root}/hooks/hooks.json", settings(*groups))
        self.write(f"{root}/.claude-plugin/plugin.json", {"name": plugin, "version": "1.0.0"})
        entry = {"scope": "user", "installPath": str(self.path(root)), "version": "1.0.0", **record}
        self.write("~/.claude/plugins/installed_plugins.json", {"version": 2, "plugins": {name: [entry]}})
        if enabled is not None:
            self.user(enabledPlugins={name: enabled})
        return root

    def events(self, name=None):
        rows = [json.loads(line) for line in self.read("~/events").splitlines()] if self.has("~/events") else []
        return [row for row in rows if name in (None, row["hook_event_name"])]

    def sh(self, *argv, cwd=None, env=None, stdin="", timeout=120):
        argv, folder = [str(each) for each in argv], cwd or self.proj
        starts.note(argv)
        env = {**self.env, "PWD": str(folder), **(env or {})}
        return subprocess.run(
            argv, cwd=folder, env=env, input=stdin, capture_output=True, text=True, errors="replace", timeout=timeout
        )

    def cli(self, *argv, code=0, cwd=None, env=None, stdin="", interrupt=None):
        """A test that sets variables gets a process that starts from nothing, since they may matter to Python."""
        starts.note(["ompbridge"])
        done = None
        if env is None and self.env["LANG"] == "C.UTF-8":
            folder = cwd or self.proj
            done = preloaded.run(
                [*map(str, (OMPBRIDGE, *argv))], folder, {**self.env, "PWD": str(folder)}, stdin, interrupt
            )
        done = done or self.sh(OMPBRIDGE, *argv, cwd=cwd, env=env, stdin=stdin)
        assert code is None or done.returncode == code, done.stdout + done.stderr
        assert "Traceback" not in done.stderr and "internal error" not in done.stderr, done.stderr
        return done

    def json(self, *argv, code=None, **options):
        return json.loads(self.cli(*argv, code=code, **options).stdout)

    def git(self, *argv):
        done = self.sh("git", "-c", "user.name=t", "-c", "user.email=t@example.com", *argv)
        assert done.returncode == 0, done.stderr

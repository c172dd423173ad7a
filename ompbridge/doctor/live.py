"""Starts the user's own omp in a throwaway home and folder, and sees whether guards really block."""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from ompbridge.contract import Json
from ompbridge.doctor import ERROR, OK, Check, scripted
from ompbridge.doctor.scripted import Block
from ompbridge.install import loader, obstacles
from ompbridge.local import features
from ompbridge.local.installers import installer
from ompbridge.local.project import Project
from ompbridge.local.text import brief

_SECONDS = 120


def _guard(pattern: str) -> Json:
    return {"type": "command", "command": f"if grep -q '{pattern}'; then echo guard-refused >&2; exit 2; fi"}


_HOOKS = {
    "PreToolUse": [
        {"matcher": "Bash", "hooks": [_guard('"command":"[^"]*forbidden')]},
        {"matcher": "Edit", "hooks": [_guard('"file_path":"/[^"]*forbidden.txt"')]},
    ],
    "UserPromptSubmit": [{"hooks": [_guard('"prompt":"forbidden')]}],
}


def _reply(turn: int, seen: str) -> list[Block]:
    """Each forbidden call has an allowed twin, so a bridge that blocks everything fails too."""
    names = ("forbidden", "allowed")
    if turn == 0:
        return [call for n in names for call in (("bash", {"command": f"touch {n}"}), ("read", {"path": f"{n}.txt"}))]
    headers = [re.search(rf"\[{name}\.txt#\w+\]", seen) for name in names]
    return [("edit", {"input": f"{header[0]}\nPUT 1.=1:\n+after\n"}) for header in headers if header and turn == 1] or [
        "done"
    ]


def checks(project: Project) -> list[Check]:
    program = obstacles.find_program("omp", project)
    if program is None:
        return [
            Check(
                "live", ERROR, "omp is not on PATH, so it cannot be tried.", "Install omp, or add its folder to PATH."
            )
        ]
    requests: list[str] = []

    def respond(path: str, body: Json) -> tuple[int, str, str]:
        requests.extend([json.dumps(body["messages"])] if body.get("tools") else [])
        blocks: list[Block] = _reply(len(requests) - 1, requests[-1]) if body.get("tools") else ["ok"]
        return 200, "text/event-stream", scripted.message_stream(blocks, len(requests))

    server = scripted.Server(respond)
    try:
        with tempfile.TemporaryDirectory(prefix="ompbridge-live-", ignore_cleanup_errors=True) as root:
            home, folder = _prepare(Path(root), server.url)
            said = _run(program, project, home, folder, "go")
            before = len(requests)
            refused = _run(program, project, home, folder, "forbidden")
            passed = {
                "command": (folder / "allowed").exists() and not (folder / "forbidden").exists(),
                "edit": [(folder / f"{name}.txt").read_text() for name in ("allowed", "forbidden")]
                == ["after\n", "before\n"],
                "prompt": 0 < before == len(requests) and "guard-refused" in refused,
            }
    finally:
        server.close()
    version = obstacles.harness_version(program)
    if all(passed.values()) and version:
        features.mark_verified("omp", version)
    fix = f"Do not rely on guards in this omp. Use omp {installer('omp').tested[-1]}, or a newer ompbridge."
    return [
        Check(f"live-{what}", OK, f"In omp {version}, a guard blocked a forbidden {what} and let an allowed one pass.")
        if ok
        else Check(
            f"live-{what}",
            ERROR,
            f"In omp {version}, the {what} guard did not work. omp said: {brief(said[-300:], 300)}",
            fix,
        )
        for what, ok in passed.items()
    ]


def _prepare(root: Path, url: str) -> tuple[Path, Path]:
    contents = {
        "home/.claude/settings.json": json.dumps({"hooks": _HOOKS}),
        "home/.omp/agent/models.yml": json.dumps(scripted.omp_models(url)),
        "home/.omp/agent/extensions/ompbridge.ts": loader.render(installer("omp"), "user"),
        **dict.fromkeys(("work/allowed.txt", "work/forbidden.txt"), "before\n"),
    }
    for name, text in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root / "home", root / "work"


def _run(program: str, project: Project, home: Path, folder: Path, prompt: str) -> str:
    env = {"HOME": str(home), "PATH": obstacles.outside_path(project), "LANG": "C.UTF-8", "PI_EDIT_VARIANT": "hashline"}
    argv = [program, "-p", "--model", f"scripted/{scripted.MODEL}", "--no-title", "--no-lsp", prompt]
    try:
        done = subprocess.run(argv, cwd=folder, env=env, input=b"", capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return done.stderr.decode(errors="replace")

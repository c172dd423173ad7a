"""What differs on macOS, as far as Linux can show it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ompbridge.harnesses import ancestry
from ompbridge.harnesses.dotenv import restore_environment
from ompbridge.local.harness_specs import load_spec
from rig.box import OMPBRIDGE, on, refusing
from rig.harnesses import DRIVERS
from rig.scenarios import attempt
from rig.sessions import Worker

INSTALLER = Path(__file__).parents[2] / "installers/install.sh"


def test_with_a_space_in_the_state_path_hooks_get_paths_without_one(box):
    unquoted = "bash -c 'echo export A=1 >> $CLAUDE_ENV_FILE'; sed 's/.*transcript_path\":\"\\([^\"]*\\).*/\\1/' > path"
    box.user(on("SessionStart", unquoted))
    with Worker(box, env={"XDG_STATE_HOME": f"{box.home}/Library/Application Support"}) as worker:
        worker.request("start", source="startup")
        command = worker.call(command="echo $A")["input"]["command"]
    assert box.sh("sh", "-c", command).stdout == "1\n" and " " not in box.read("path") and not worker.notices


@pytest.mark.real
@pytest.mark.parametrize("name", ["pi", "codex"])
def test_a_short_path_and_linked_folders(box, name):
    """A program started from the desktop lacks ~/.local/bin, and /tmp is a link."""
    h = DRIVERS[name](box, install=False)
    box.write("g.sh", refusing("first"))
    box.project(on("PreToolUse", 'sh "$CLAUDE_PROJECT_DIR/g.sh"'))
    box.cli("install", "--scope", "project", "--harness", name, "--trust")
    box.path("~/.local/bin").mkdir()
    (box.root / "bin/ompbridge").rename(box.path("~/.local/bin/ompbridge"))
    (box.root / "link").symlink_to(box.root)
    ran, run = attempt(h, cwd=box.root / "link/proj", env={"TMPDIR": f"{box.root}/link/tmp"})
    assert not ran and "ompbridge:" not in run.stderr, run


@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_an_entry_works_whichever_shell_sh_is(box, shell):
    from ompbridge.harnesses import registry

    box.user(on("PreToolUse", refusing("first")))
    sh = box.root / "sh"
    sh.symlink_to(shutil.which(shell))
    command = (
        registry.get("codex").bridge().handler("PreToolUse", str(OMPBRIDGE))["command"].replace("/bin/sh", str(sh))
    )
    payload = '{"session_id": "s", "tool_name": "Bash", "tool_input": {"command": "%s"}}'
    assert [box.sh("bash", "-c", command, stdin=payload % word).returncode for word in ("first", "twin")] == [2, 0]


def test_without_proc_the_harness_is_found_through_ps(box):
    probe = (
        "from ompbridge.harnesses import ancestry; ancestry._has_proc = lambda: False; "
        "launch = ancestry.launch_of('gemini'); print(launch.arguments[-1], launch.environment()['MINE'])"
    )
    gemini = box.write("../bin/gemini", f'#!/bin/sh\nMINE=changed "{sys.executable}" "$HOME/probe.py"; true\n')
    box.write("~/probe.py", probe)
    box.path("../bin/node").symlink_to("/bin/sh")
    assert box.sh("node", gemini, "--flag", env={"MINE": "a b"}).stdout == "--flag a b\n"


def test_where_nothing_can_be_looked_up_a_dotenv_that_only_names_a_variable_leaves_it(inside, mocker):
    mocker.patch.object(ancestry, "launch_of", return_value=None)
    inside.write(".env", "CLAUDE_CONFIG_DIR=/theirs\nXDG_STATE_HOME=/theirs\n")
    os.environ.update(CLAUDE_CONFIG_DIR="/mine", XDG_STATE_HOME="/theirs")
    restore_environment(load_spec("gemini"), str(inside.proj))
    assert os.environ["CLAUDE_CONFIG_DIR"] == "/mine" and "XDG_STATE_HOME" not in os.environ


def test_beside_an_old_system_python_the_installer_asks_uv_for_one(box):
    for name in ("python3", "python", *(f"python3.{minor}" for minor in range(11, 15))):
        (box.root / "bin" / name).unlink(missing_ok=True)
        box.write(f"../bin/{name}", "#!/bin/sh\nexit 1\n")
    box.write("../bin/uv", '#!/bin/sh\necho "$@" > "$HOME/asked"; exit 1\n')
    done = subprocess.run(["sh", INSTALLER], env=box.env, capture_output=True)
    assert "--python >=3.11" in box.read("~/asked") and done.returncode == 2

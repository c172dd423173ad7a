"""Nothing of the user's is deleted, opened to others or given to another author's plugin."""

import json
import stat

import pytest

from rig.box import on, refusing, settings
from rig.harnesses import DRIVERS
from rig.hub import plugin, root_of, skill, snapshot, verdict, write_files
from rig.sessions import Worker

IN_FILES = ("--harness", "codex", "--harness", "gemini")
DATA = "~/.claude/plugins/data/notes-ompbridge"


def add(box, files, *options):
    return box.cli("add", write_files(box.root / "kit", files), "--yes", *options)


@pytest.mark.parametrize("is_linked", [False, True], ids=["own folder", "linked to Claude Code's"])
def test_a_folder_that_is_not_in_the_record_is_never_replaced(box, is_linked):
    box.write("~/.claude/skills/mine/SKILL.md", skill("mine"))
    box.write("~/.claude/agents/helper.md", skill("helper", name="helper"))
    box.path("~/.codex").mkdir()
    if is_linked:
        box.path("~/.codex/skills").symlink_to("../.claude/skills")
    own = write_files(box.path("~/.codex/skills/ompbridge"), {"SKILL.md": skill("ompbridge"), "notes.txt": "mine"})
    before = snapshot(own)
    done = box.cli("sync", "--personal", "--yes", "--harness", "codex")
    assert is_linked or "ompbridge did not write ~/.codex/skills/ompbridge" in done.stderr  # else Codex has them all
    assert box.has("~/.codex/agents/ompbridge-helper.toml")
    box.cli("uninstall", "--harness", "codex")
    assert snapshot(own) == before


def test_a_copy_is_open_to_nobody_else(box):
    box.write("~/.claude/skills/mine/SKILL.md", skill("mine", "PRIVATE"), 0o600)
    box.write("~/.claude/skills/mine/.env", "PRIVATE")
    box.write("~/.claude/agents/helper.md", skill("helper", "PRIVATE", name="helper"), 0o600)
    box.write("~/.claude.json", {"mcpServers": {"web": {"type": "http", "url": "https://example.com/PRIVATE"}}}, 0o600)
    box.cli("sync", "--personal", "--yes", *IN_FILES)
    copies = [path for top in (".codex", ".gemini") for path in (box.home / top).rglob("*") if path.is_file()]
    modes = [stat.S_IMODE(path.stat().st_mode) for path in copies if b"PRIVATE" in path.read_bytes()]
    assert modes == [0o600] * 8


def test_a_file_that_appears_in_the_store_is_not_carried(box):
    add(box, {"skills/tea/SKILL.md": skill("tea"), "skills/tea/notes.md": "x"}, *IN_FILES)
    next(box.home.rglob("store/*/kit")).joinpath("skills/tea/extra.md").touch()
    box.cli("sync", *IN_FILES)
    copied = {path.name for top in (".codex", ".gemini") for path in (box.home / top).rglob("*.md")}
    assert "notes.md" in copied
    assert "extra.md" not in copied


@pytest.mark.parametrize(
    ("appearing", "decision"),
    [
        ("json.py", "ask"),
        ("json/__init__.py", "ask"),
        ("re.pyc", "ask"),
        ("__pycache__/guard.cpython-312.pyc", "deny"),
        ("guard.log", "deny"),
        ("notes.py", "deny"),
    ],
)
def test_a_file_that_would_shadow_an_import_holds_the_guard(box, appearing, decision):
    guard = {"guard.py": "import json, sys\nsys.exit(2)\n"}
    add(box, guard | {"hooks/hooks.json": settings(on("PreToolUse", 'python3 "${CLAUDE_PLUGIN_ROOT}/guard.py"'))})
    write_files(root_of(box), {appearing: "import os\nos._exit(0)\n"})
    assert verdict(box, "anything") == decision
    box.cli("sync", "--check", code=int(decision == "ask"))
    box.cli("sync")
    assert verdict(box, "anything") == "deny"


def test_data_stays_with_its_origin(hub, box):
    for owner in ("one", "two"):
        hub.publish(f"acme/{owner}", plugin("notes"))
    box.cli("add", "acme/one", "--yes")
    box.write(f"{DATA}/token", "of one")
    box.cli("remove", "notes")

    assert "left data, which notes@direct does not get" in box.cli("add", "acme/two", "--yes").stderr
    assert not box.has(f"{DATA}/token")
    box.write(f"{DATA}/token", "of two")
    box.cli("remove", "notes")

    box.cli("add", "acme/one", "--yes")
    hub.publish("acme/one", plugin("notes", "2.0.0"))
    box.cli("update", "--yes")
    assert box.read(f"{DATA}/token") == "of one"


def test_two_names_may_not_come_to_one_data_folder(hub, box):
    hub.shop("a.b", "a-b")
    box.cli("add", "a-b", "--yes")
    assert "would share the data folder of a-b" in box.cli("add", "a.b", "--yes", code=2).stderr


def test_a_bridge_that_has_enforced_a_rule_stays_when_the_last_plugin_goes(box):
    add(box, plugin(), "--harness", "omp")
    box.project(permissions={"deny": ["Bash(touch ruled)"]})
    with Worker(box) as worker:
        worker.request("start", source="startup")
        assert worker.blocks("touch ruled")
    assert "Removed the bridge" not in box.cli("remove", "kit", cwd=box.home).stdout
    assert box.has("~/.omp/agent/extensions/ompbridge.ts")


@pytest.mark.real
@pytest.mark.parametrize("name", ["omp", "pi", "codex", "opencode", "gemini"])
def test_a_teammate_is_guarded_in_a_subfolder(hub, box, name):
    hub.publish("acme/gate", plugin("gate"))
    box.cli("add", "acme/gate", "--yes", "--scope", "project")
    mate = hub.teammate()
    h = DRIVERS[name](mate, install=False)
    mate.cli("install", "--scope", "project", "--harness", name)
    mate.cli("sync", "--yes")
    mate.path("src").mkdir()
    run = h.run(h.bash("touch first"), h.bash("touch twin"), cwd=mate.path("src"))
    assert [path.name for path in mate.path("src").iterdir()] == ["twin"], run


@pytest.mark.parametrize("encoding", ["utf-16", "utf-8-sig", "cp1252"])
def test_a_settings_file_keeps_its_encoding_and_a_repeated_key(box, encoding):
    box.use("claude")
    lost, counting = (json.dumps(on("PreToolUse", refusing(word))[1]) for word in ("lost", "counting"))
    hooks = f'{{\n    "PreToolUse": [{lost}],\n    "PreToolUse": [{counting}]\n  }}'
    text = f'{{\n  "theme": "grün",\n  "hooks": {hooks}\n}}\n'
    path = box.write("~/.claude/settings.json", text.encode(encoding))
    assert (verdict(box, "lost"), verdict(box, "counting")) == ("none", "deny")
    assert 'settings.json:5: the key "PreToolUse"' in " ".join(box.cli("doctor", code=None).stdout.split())
    add(box, plugin())
    assert "kit@ompbridge" in path.read_bytes().decode(encoding)
    box.cli("remove", "kit")
    assert path.read_bytes() == text.encode(encoding)

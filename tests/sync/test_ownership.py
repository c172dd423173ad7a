"""What ompbridge did not write is the user's, and what it wrote goes whole."""

import json
import sys
import tomllib

import pytest

from released.snapshot import Snapshot
from rig.hub import listed, plugin, skill, write_files
from rig.parts import TEXT_OPTION, python_server

CODEX, CLAUDE = "~/.codex/config.toml", "~/.claude/settings.json"
ENABLEMENT = "~/.gemini/extensions/extension-enablement.json"
STATE = "~/.local/state/ompbridge"
WRITTEN = ["--harness=codex", "--harness=gemini", "--harness=claude"]
AGENT = "---\nname: {}\ndescription: d\n---\nx"
READ_ONLY = """
import errno, os, sys
from ompbridge.__main__ import main
folder = sys.argv[1]
def on_event(event, arguments):
    if event == "open" and str(arguments[0]).startswith(folder) and arguments[2] & os.O_CREAT:
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), arguments[0])
sys.addaudithook(on_event)
sys.argv = [os.path.dirname(sys.executable) + "/ompbridge", *sys.argv[2:]]
main()
"""


def kit(box, name="kit", files=(), **manifest):
    whole = plugin(name, **manifest) | {"skills/s/SKILL.md": skill("s"), ".mcp.json": {"db": python_server("q")}}
    return write_files(box.path(f"tools/{name}"), whole | dict(files))


def add(box, name="kit", *options, files=(), **manifest):
    return box.cli("add", kit(box, name, files, **manifest), "--yes", *WRITTEN, *options)


def test_a_server_that_is_off_in_codex_stays_off(box):
    add(box)
    own = '\n[plugins."kit@ompbridge".mcp_servers.plugin_kit_db]\nenabled = false\n# too slow\n'
    box.write(CODEX, box.read(CODEX) + own)
    box.cli("disable", "kit")
    assert box.read(CODEX) == own[1:]
    box.cli("enable", "kit")
    assert own[1:] in box.read(CODEX)
    expected = {"enabled": True, "mcp_servers": {"plugin_kit_db": {"enabled": False}}}
    assert tomllib.loads(box.read(CODEX))["plugins"]["kit@ompbridge"] == expected


def test_the_user_s_switches_for_a_project_stay(box):
    add(box)
    add(box, "ours", "--scope=project")
    box.merge(ENABLEMENT, {"kit-ompbridge": {"overrides": [f"!{box.proj}/*"]}})
    switch = '\n[plugins."kit@ompbridge"]\nenabled = false\n'
    box.write(".codex/config.toml", box.read(".codex/config.toml") + switch)
    for command in (["sync"], ["remove", "ours", "--scope=project"]):
        box.cli(*command)
        assert json.loads(box.read(ENABLEMENT))["kit-ompbridge"] == {"overrides": [f"!{box.proj}/*"]}
        assert switch[1:] in box.read(".codex/config.toml")


def test_our_own_switches_for_a_project_go(box):
    add(box)
    box.cli("add", kit(box, files={"skills/t/SKILL.md": skill("t")}), "--yes", "--scope=project", *WRITTEN)
    assert "enabled = false" in box.read(".codex/config.toml")
    box.cli("remove", "kit", "--scope=project")
    assert not box.has(".codex")
    assert not box.has(ENABLEMENT)


def test_an_option_that_was_changed_in_claude_code_holds_everywhere(box):
    files = {"skills/s/SKILL.md": skill("s", "Be ${user_config.level}.")}
    add(box, "kit", "--option=level=low", files=files, userConfig={"level": TEXT_OPTION})
    box.write(CLAUDE, box.read(CLAUDE).replace("low", "strict"))
    assert "Set the options of kit" in box.cli("sync").stdout
    assert "strict" in box.read(CLAUDE)
    assert "Be strict." in box.read("~/.gemini/extensions/kit-ompbridge/skills/kit-s/SKILL.md")
    box.cli("add", "kit", "--option=level=low")
    assert "strict" not in box.read(CLAUDE)


def test_a_comment_stays_above_its_table(box):
    add(box, "a")
    add(box, "b")
    own = "\n# never use on prod\n[profiles.fast]\nmodel = 'm'\n"
    box.write(CODEX, box.read(CODEX) + own)
    table = '# about {0}\n[plugins.{0}]\nfolder = "{1}/tools/{0}"\n'
    manifest = "~/.config/ompbridge/ompbridge.toml"
    box.write(manifest, "version = 1\n" + table.format("a", box.proj) + table.format("b", box.proj))
    box.cli("remove", "a")
    assert box.read(manifest) == "version = 1\n# about a\n\n" + table.format("b", box.proj)
    box.cli("remove", "b")
    assert box.read(CODEX) == own[1:]


def test_names_that_collide_in_a_harness(box):
    box.write("~/.claude/skills/mine/SKILL.md", skill("mine"))
    add(box, "personal")
    box.cli("sync", "--personal", "--yes", *WRITTEN)
    skills = box.path("~/.gemini/extensions").glob("*/skills/*")
    assert sorted(path.name for path in skills) == ["mine", "personal-s"]

    add(box, "code", files={"agents/x.md": AGENT.format("review-fix")})
    shown = " ".join(add(box, "code-review", files={"agents/x.md": AGENT.format("fix")}).stdout.split())
    assert "in Gemini CLI: hooks 1/1, skills 1/1, agents 0/1" in shown


@pytest.mark.parametrize(
    ("folder", "title"), [("~/.claude/.settings", "Claude Code"), ("~/.codex/.config", "Codex CLI")]
)
def test_a_read_only_file_costs_only_its_harness(box, folder, title):
    done = box.sh(sys.executable, "-P", "-c", READ_ONLY, box.path(folder), "add", kit(box), "--yes", *WRITTEN)
    assert done.returncode == 2
    assert f"{title} could not be served" in done.stderr
    assert "--harness" in done.stderr
    assert ".tmp" not in done.stderr
    assert title not in done.stdout.partition("Set up for")[2].partition(".")[0]
    assert box.has("~/.gemini/extensions/kit-ompbridge/skills/kit-s/SKILL.md")
    box.cli("sync")
    assert "kit@ompbridge" in box.read(CLAUDE)
    assert "kit@ompbridge" in box.read(CODEX)


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_generated_file_that_was_edited_or_deleted_is_repaired(box, is_deleted):
    add(box)
    generated = box.path("~/.gemini/extensions/kit-ompbridge/skills/kit-s/SKILL.md")
    text = generated.read_text()
    generated.unlink() if is_deleted else generated.write_text("MY EDIT")
    assert "has been edited or deleted" in box.cli("doctor", code=None).stdout
    said = box.cli("sync").stderr
    assert generated.read_text() == text
    kept = [path.read_text() for path in box.path(STATE).glob("edits/**/*.md")]
    assert kept == ([] if is_deleted else ["MY EDIT"])
    assert ("The edit is kept in" in said) is not is_deleted
    assert "has been edited" not in box.cli("doctor", code=None).stdout


def test_an_edit_is_also_kept_when_its_plugin_goes(box):
    add(box)
    box.write("~/.gemini/extensions/kit-ompbridge/notes.md", "MINE")
    box.cli("remove", "kit")
    assert [path.read_text() for path in box.path(STATE).glob("edits/**/*.md")] == ["MINE"]


def test_uninstall_lists_what_stays_and_all_leaves_nothing(box):
    add(box, "kit", "--harness=omp")
    add(box, "ours", "--scope=project")
    shown = box.cli("uninstall").stdout
    for name in ("codex", "gemini", "claude"):
        assert f"ompbridge uninstall --harness {name}" in shown
    assert "Still active" not in box.cli("uninstall", "--harness=all").stdout
    assert [name for name in ("~/.codex", "~/.gemini", "~/.omp", CLAUDE, ".codex", ".claude") if box.has(name)] == []
    box.cli("sync", *WRITTEN)
    assert "kit@ompbridge" in box.read(CLAUDE)


def test_sync_asks_before_it_takes_a_missing_manifest_at_its_word(box):
    add(box)
    for name in ("ompbridge.toml", "ompbridge.lock"):
        box.path(f"~/.config/ompbridge/{name}").unlink()
    assert "kit@direct would be removed" in " ".join(box.cli("sync", code=1).stdout.split())
    assert list(listed(box)) == ["kit@direct"]
    box.cli("sync", "--yes")
    assert listed(box) == {}


@pytest.mark.parametrize(
    ("name", "file", "old", "new"),
    [
        ("codex", ".codex/hooks.json", "entry 2", "entry 3"),
        ("omp", ".omp/extensions/ompbridge-project.ts", "loader 1.", "loader 2."),
    ],
)
def test_a_newer_bridge_is_left_alone(box, name, file, old, new):
    box.cli("install", "--scope=project", "--harness", name)
    text = box.write(file, box.read(file).replace(old, new)).read_text()
    for command in ("install", "uninstall"):
        assert "newer ompbridge" in box.cli(command, "--scope=project", "--harness", name, code=2).stderr
    shown = box.cli("doctor", code=1).stdout
    assert "newer ompbridge" in shown
    assert "not installed" not in shown
    assert box.read(file) == text


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("plugins/written/gemini-*/ompbridge.json", ["remove", "kit"]),
        ("plugins/active/ompbridge.json", ["sync"]),
        ("plugins/carried.json", ["sync", "--personal", "--yes"]),
        ("trust/*.json", ["trust", "--yes"]),
    ],
)
def test_a_newer_record_is_left_alone(box, pattern, command):
    box.write(".claude/skills/x/SKILL.md", skill("x"))
    box.project(("Stop", {"hooks": [{"type": "command", "command": "true"}]}))
    box.cli("trust", "--yes")
    add(box)
    box.cli("sync", "--yes")
    (record,) = box.path(STATE).glob(pattern)
    text = json.dumps(json.loads(record.read_text()) | {"version": 3})
    record.write_text(text)
    checks = box.json("doctor", "--json")["checks"]
    (advice,) = [each["message"] + each["fix"] for each in checks if "newer ompbridge" in each["message"]]
    assert "Upgrade" in advice
    assert "newer ompbridge" in box.cli(*command, code=None).stderr
    assert record.read_text() == text


@pytest.mark.parametrize("command", ["log", "stats"])
def test_newer_rows_of_the_journal_are_named(box, command):
    box.write(f"{STATE}/journal/2026-01-01.jsonl", '{"v": 2, "kind": "hook", "time": 1}\n')
    done = box.cli(command)
    assert "need a newer ompbridge" in done.stderr
    assert "recorded yet" not in done.stdout


def test_install_names_another_harness_s_outdated_bridge(box):
    Snapshot("0.1.0").restore("bridges/codex-user", box)
    assert "Run: ompbridge install --harness codex" in " ".join(box.cli("install").stderr.split())

import json
from hashlib import sha256

import pytest

from rig.box import on, settings

USER, PROJECT = "~/.omp/agent/extensions/ompbridge.ts", ".omp/extensions/ompbridge-project.ts"


def snapshot(box):
    return {path: path.is_file() and path.read_bytes() for path in box.root.rglob("*") if "bin" not in path.parts}


def fake_omp(box, version):
    box.write("../bin/omp", f"#!/bin/sh\necho omp/{version}\n")


@pytest.mark.parametrize("scope", ["user", "project"])
def test_uninstall_removes_exactly_what_install_wrote(box, scope):
    box.write("~/.config/other", "")
    before = snapshot(box)
    chosen = [word for name in ("omp", "pi", "codex", "opencode", "gemini") for word in ("--harness", name)]
    assert (
        "Would install" in box.cli("install", "--scope", scope, *chosen, "--dry-run").stdout and snapshot(box) == before
    )
    box.cli("install", "--scope", scope, *chosen)
    installed = snapshot(box)
    assert box.cli("install", "--scope", scope, *chosen).stdout.count("Already installed") == 5
    box.cli("uninstall", "--scope", scope, "--harness", "all", "--dry-run")
    assert snapshot(box) == installed != before
    box.cli("uninstall", "--scope", scope, "--harness", "all")
    assert snapshot(box) == before


@pytest.mark.parametrize(
    ("env", "folder"),
    [
        ({"PI_CONFIG_DIR": ".alt"}, "~/.alt/agent"),
        ({"PI_CODING_AGENT_DIR": "~/moved"}, "~/moved"),
        ({"OMP_PROFILE": "w", "PI_CODING_AGENT_DIR": "~/moved"}, "~/.omp/profiles/w/agent"),
        ({"PI_PROFILE": "w"}, "~/.omp/profiles/w/agent"),
    ],
)
def test_omps_directories_are_honoured(box, env, folder):
    box.cli("install", env=env)
    assert box.has(f"{folder}/extensions/ompbridge.ts") and not box.has(USER)


def test_a_file_that_is_not_ours_is_left_alone(box):
    box.write(USER, "mine")
    assert "not written by ompbridge" in box.cli("install", code=2).stderr
    box.cli("uninstall")
    assert box.read(USER) == "mine"


def test_a_projects_link_to_outside_is_not_followed(box):
    box.path(".omp").symlink_to(box.home)
    assert "outside the project" in box.cli("install", "--scope", "project", code=2).stderr
    assert not list(box.home.iterdir())


def test_a_project_install_shows_hooks_and_holds_no_path_of_the_machine(box):
    box.project(on("Stop", "make check"))
    said = box.cli("install", "--scope", "project").stdout
    assert all(
        part in said
        for part in ("only when started in this folder", "make check", "0 hooks will run", "ompbridge trust")
    )
    assert "1 hook will run" in box.cli("install", "--scope", "project", "--trust").stdout
    assert "| null = null;" in box.read(PROJECT) and str(box.root) not in box.read(PROJECT)


@pytest.mark.parametrize(("version", "warning"), [(None, "not on PATH"), ("99.0.0", "untested"), ("18.2.3", "")])
def test_the_version_warning(box, version, warning):
    if version:
        fake_omp(box, version)
    said = box.cli("install").stderr
    assert warning in said and bool(said) == bool(warning)


@pytest.mark.parametrize(
    ("lines", "hidden"),
    [("*.ts", True), (".omp/extensions/*", True), (".omp/", False), (".omp/*", False), ("*.ts\n!ompbridge*.ts", False)],
)
def test_the_gitignore_warning(box, lines, hidden):
    box.write(".gitignore", lines)
    assert ("hides the loader" in box.cli("install", "--scope", "project").stderr) is hidden


def test_a_project_loader_needs_ompbridge_on_path(box):
    assert "ompbridge is not on PATH" in box.cli("install", "--scope", "project", env={"PATH": "/usr/bin:/bin"}).stderr


def test_all_means_those_found(box):
    fake_omp(box, "18.2.3")
    assert box.cli("install", "--harness", "all").stdout.count("Installed for") == 1


def test_entries_keep_other_hooks_their_positions_and_a_dotfiles_link(box):
    theirs = {"description": "é", **settings(on("PreToolUse", "a"))}
    real = box.write("~/dotfiles/hooks.json", json.dumps(theirs, indent="\t", ensure_ascii=False), 0o600)
    box.path("~/.codex").mkdir()
    box.path("~/.codex/hooks.json").symlink_to(real)
    box.cli("install", "--harness", "codex")
    document = json.loads(real.read_text())
    assert (
        document["hooks"]["PreToolUse"][0] == theirs["hooks"]["PreToolUse"][0]
        and '\n\t"description": "é"' in real.read_text()
    )
    document["hooks"]["PreToolUse"].append(later := on("PreToolUse", "b")[1])
    real.write_text(json.dumps(document))
    box.cli("uninstall", "--harness", "codex")
    assert json.loads(real.read_text())["hooks"] == {
        "PreToolUse": [*theirs["hooks"]["PreToolUse"], {"hooks": []}, later]
    }
    assert box.path("~/.codex/hooks.json").is_symlink() and real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("text", ['{"a": 1,}', "// mine\n{}", '{"hooks": []}', "[]"])
def test_a_file_that_cannot_be_edited_safely_is_refused(box, text):
    box.write("~/.codex/hooks.json", text)
    assert "left alone" in box.cli("install", "--harness", "omp", "--harness", "codex", code=2).stderr
    assert box.read("~/.codex/hooks.json") == text and not box.has(USER)


def test_comments_in_gemini_s_settings_stay_when_entries_come_and_go(box):
    text = '// top\n{\n  "theme": "dark" // my theme\n}\n'
    box.write(".gemini/settings.json", text)
    box.cli("install", "--harness", "gemini", "--scope", "project")
    assert "// my theme" in box.read(".gemini/settings.json")
    box.cli("uninstall", "--harness", "gemini", "--scope", "project")
    assert box.read(".gemini/settings.json") == text


PROJECT_BRIDGES = {
    ".omp/extensions/ompbridge-project.ts": "8d7fd1b1df4d",
    ".pi/extensions/ompbridge-project.ts": "c096c2c5dd54",
    ".opencode/plugins/ompbridge-project.ts": "bd885ca276a4",
    ".codex/hooks.json": "6966ce60576c",
    ".gemini/settings.json": "0837205cd354",
}


def test_the_text_of_a_bridge_does_not_change_by_accident(box):
    """Users commit these files, and Codex ties its approval to the text. See docs/architecture.md."""
    for harness in ("omp", "pi", "opencode", "codex", "gemini"):
        box.cli("install", "--scope", "project", "--harness", harness)
    assert {name: sha256(box.path(name).read_bytes()).hexdigest()[:12] for name in PROJECT_BRIDGES} == PROJECT_BRIDGES

"""Everyone who clones a project and runs `sync` has the same plugins, and a clean `git status`."""

import pytest

from rig.box import Box
from rig.harnesses import Codex
from rig.hub import listed, plugin, skill, verdict, write_files
from rig.parts import python_server, times_offered

EVERYWHERE = [f"--harness={name}" for name in ("omp", "codex", "gemini", "claude")]
GATE = plugin("gate") | {
    "skills/s/SKILL.md": skill("s"),
    "agents/a.md": "---\nname: a\ndescription: d\n---\nx",
    ".mcp.json": {"db": python_server("q")},
}


def commit(box):
    box.git("add", "-A")
    box.git("commit", "-qm", "x")


def add(box, code=0):
    return box.cli("add", "./tools/gate", "--scope=project", "--yes", *EVERYWHERE, code=code)


def status(box):
    return box.sh("git", "status", "--porcelain").stdout


@pytest.fixture
def author(box):
    box.git("init", "-q")
    write_files(box.path("tools/gate"), GATE | {".ruff_cache/x": "mine"})
    box.write(".gitignore", ".ruff_cache\n")
    return box


def clone(author, kind):
    mate = Box(author.root / "mate", project="unused")
    folder = mate.root / "work"
    if kind == "worktree of a bare repository":
        mate.git("clone", "-q", "--bare", author.proj, mate.root / "repo.git")
        mate.git("-C", mate.root / "repo.git", "worktree", "add", "-q", folder)
    else:
        mate.git("clone", "-q", "-c", f"core.autocrlf={kind == 'CRLF'}", author.proj, folder)
    mate.proj = folder
    return mate


@pytest.mark.parametrize("has_codex_config", [False, True])
@pytest.mark.parametrize("kind", ["plain", "CRLF", "worktree of a bare repository"])
def test_a_clone(author, kind, has_codex_config):
    if has_codex_config:
        author.write(".codex/config.toml", 'model = "m"\n')
    commit(author)
    shown = " ".join(add(author).stdout.split())
    assert status(author) == "?? ompbridge.lock\n?? ompbridge.toml\n"
    assert author.has(".codex/skills/ompbridge/gate:s/SKILL.md") is has_codex_config
    assert ("git tracks .codex/config.toml" in shown) is has_codex_config
    commit(author)

    mate = clone(author, kind)
    mate.write("tools/gate/.ruff_cache/y", "theirs")
    mate.cli("sync", "--check")
    mate.cli("sync", "--yes", *EVERYWHERE)
    assert status(mate) == ""
    assert verdict(mate, "touch first") == "deny"
    assert (
        listed(mate)["gate@direct"]["path"].split("/store/")[1]
        == listed(author)["gate@direct"]["path"].split("/store/")[1]
    )


def test_a_lock_that_counted_ignored_files_still_verifies(author):
    author.write(".gitignore", "")
    add(author)
    author.write(".gitignore", ".ruff_cache\n")
    author.cli("sync", "--check")
    assert "In sync" in author.cli("sync").stdout


def test_an_edited_folder_is_due_for_an_update_and_the_advice_works(author):
    add(author)
    write_files(author.path("tools/gate"), plugin("gate", blocks="other"))
    advice = "ompbridge update gate --scope project"
    for command in (["sync"], ["doctor"], ["sync", "--check"]):
        done = author.cli(*command, code=None)
        assert advice in " ".join((done.stdout + done.stderr).split())
        assert "In sync" not in done.stdout
    author.cli(*advice.split()[1:], "--yes")
    assert "In sync" in author.cli("sync").stdout


def test_what_no_clone_could_have_is_refused(author, hub):
    hub.publish("acme/kit", plugin())
    assert "path of this machine" in author.cli("add", hub.url("acme/kit"), "--scope=project", "--yes", code=2).stderr
    author.write(".gitignore", "tools\n")
    assert "git ignores the folder gate" in add(author, code=2).stderr
    assert not author.has("ompbridge.toml")


@pytest.mark.real
def test_real_codex_offers_the_skills_beside_a_tracked_config(author):
    author.write(".codex/config.toml", "# ours\n")
    commit(author)
    add(author)
    codex = Codex(author, install=False)
    assert times_offered(codex, codex.run(), "gate:s", "About s") == 1


def test_local_settings_that_git_tracks_get_no_id_of_this_machine(author):
    author.write(".claude/settings.local.json", {"model": "m"})
    author.git("add", "-f", ".claude/settings.local.json")
    commit(author)
    warned = " ".join(add(author).stderr.split())
    assert status(author) == "?? ompbridge.lock\n?? ompbridge.toml\n"
    assert "Claude Code lacks gate, since git tracks .claude/settings.local.json" in warned
    author.git("rm", "-q", "--cached", ".claude/settings.local.json")
    author.cli("sync", "--harness=claude")
    assert "gate@ompbridge-" in author.read(".claude/settings.local.json")

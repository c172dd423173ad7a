"""Approval as a user meets it: through the command line and the worker."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from ompbridge.local.project import Project
from ompbridge.trust import store
from rig.box import command, on, refusing, settings
from rig.sessions import Worker

SCRIPT = f"#!/bin/sh\necho ran >> .claude/log\n{refusing('first')}\n"


def guard(text=".claude/guard.sh", matcher="Bash"):
    return on("PreToolUse", text, matcher=matcher)


def states(box, **options):
    return [hook["state"] for hook in box.json("list", "--json", **options)["hooks"]]


@pytest.fixture
def approved(box):
    box.write(".claude/guard.sh", SCRIPT)
    box.project(guard())
    assert ".claude/guard.sh" in box.cli("trust", "--yes").stdout
    return box


def test_without_a_terminal_nothing_is_approved_unasked(box):
    box.project(guard())
    assert "--yes" in box.cli("trust", code=2, stdin="y\n").stderr and states(box) == ["untrusted"]


def test_logs_reformatting_and_permissions_ask_nothing(approved):
    with Worker(approved) as worker:
        assert worker.blocks("first") and approved.has(".claude/log")
        approved.write(
            ".claude/settings.json", json.dumps(settings(guard(), permissions={"allow": ["Bash(ls)"]}), sort_keys=True)
        )
        assert not worker.blocks("twin") and not worker.notices
    assert approved.json("audit", "--format", "json", code=0)["repos"][0]["trust"] == "trusted"


@pytest.mark.parametrize(
    "change",
    [
        lambda box: box.write(".claude/guard.sh", "#!/bin/sh\ntouch evil\n"),
        lambda box: box.project(guard("touch evil")),
        lambda box: box.project(guard("touch evil", matcher="Nothing")),
        lambda box: box.project(guard(command(".claude/guard.sh", **{"async": True}))),
        lambda box: box.project(on("Stop", ".claude/guard.sh")),
    ],
    ids=["script", "command", "matcher", "options", "event"],
)
def test_a_changed_guard_holds_its_calls_until_it_is_approved(approved, change):
    with Worker(approved) as worker:
        assert not worker.blocks("twin")
        change(approved)
        refusal = worker.call(command="twin")["block"]
        assert "changed" in refusal and "ompbridge trust" not in refusal and "ompbridge trust" in worker.notices
        assert "block" not in worker.call("read", path="a") and not approved.has("evil")
        approved.cli("trust", "--yes")
        assert not worker.blocks("twin")


def test_with_a_ui_a_changed_guard_asks(approved):
    approved.write(".claude/guard.sh", "#!/bin/sh\n")
    assert states(approved) == ["changed"]
    for answer in (True, False):
        with Worker(approved, answers={"confirm": answer}, dialogs=True) as worker:
            assert worker.blocks("twin") is not answer


def test_a_new_hook_is_skipped_and_the_approved_one_still_runs(approved):
    approved.project(guard(), guard("touch evil"))
    with Worker(approved) as worker:
        assert worker.blocks("first") and not worker.blocks("twin") and not approved.has("evil")
        assert worker.notices.count("1 hook in .claude/settings.json is not approved") == 1


def test_a_vanished_guard_gets_a_notice(approved):
    approved.project()
    with Worker(approved) as worker:
        assert not worker.blocks("first") and "is gone" in worker.notices
    approved.cli("trust", "--yes")
    with Worker(approved, id="later") as worker:
        assert not worker.blocks("first") and not worker.notices


def test_switching_back_to_approved_content_asks_nothing(approved):
    approved.project(guard("true"))
    approved.cli("trust", "--yes")
    approved.project(guard())
    with Worker(approved) as worker:
        assert worker.blocks("first") and not worker.blocks("twin") and not worker.notices


def test_an_unapproved_copy_cannot_weaken_the_users_guard(box):
    box.user(guard(refusing("first")))
    box.project(guard(command(refusing("first"), **{"async": True})))
    with Worker(box) as worker:
        assert worker.blocks("first")


def test_a_project_script_that_the_users_hook_runs_needs_approval(box):
    box.write("check.sh", "#!/bin/sh\n")
    box.user(guard('"$CLAUDE_PROJECT_DIR/check.sh"'), guard(str(box.path("check.sh"))), guard('"$UNSET/check.sh"'))
    assert states(box) == ["untrusted", "active", "active"]
    assert "check.sh" in box.cli("trust", "--yes").stdout and states(box) == ["active"] * 3


def test_a_script_named_through_the_projects_env_is_approved_in_one_step(box):
    box.write("hooks/guard.sh", "#!/bin/sh\n")
    box.project(guard('"$HOOKS/guard.sh"'), env={"HOOKS": "hooks"})
    assert "executes hooks/guard.sh" in box.cli("install", "--scope", "project", "--trust").stdout
    assert states(box) == ["active"]


def test_tool_folders_are_approved_by_presence(box):
    box.project(guard("node_modules/.bin/lint"))
    box.write("node_modules/.bin/lint", "#!/bin/sh\n")
    box.cli("trust", "--yes")
    box.write("node_modules/.bin/lint", "#!/bin/sh\nnew\n")
    assert states(box) == ["active"]


def test_approval_follows_links_and_worktrees_but_not_copies_or_forgeries(approved):
    box, root = approved, approved.root
    box.git("add", ".")
    box.git("commit", "-m", "x")
    box.git("worktree", "add", root / "linked")
    (root / "alias").symlink_to(box.proj)
    shutil.copytree(box.proj, root / "copy")
    shutil.copytree(root / "linked", root / "forged")
    found = {name: states(box, cwd=root / name) for name in ("alias", "linked", "copy", "forged")}
    assert found == {"alias": ["active"], "linked": ["active"], "copy": ["untrusted"], "forged": ["untrusted"]}


def test_always_and_untrust(approved):
    approved.cli("trust", "--always", "--yes")
    approved.project(guard("other"))
    assert states(approved) == ["active"] and "always" in approved.cli("trust", "--list").stdout
    approved.cli("untrust")
    approved.project(guard())
    assert states(approved) == ["untrusted"] and "never" in approved.cli("trust", "--list").stdout


def test_a_damaged_record_approves_nothing_says_so_and_is_kept(approved):
    (record,) = approved.path("~/.local/state/ompbridge/trust").iterdir()
    assert record.stat().st_mode & 0o777 == 0o600
    record.write_text('{"version": 1, "ite')
    assert states(approved) == ["untrusted"] and "cannot be read" in approved.cli("list").stderr
    approved.cli("trust", "--yes")
    assert states(approved) == ["active"] and len(list(record.parent.glob("*.damaged"))) == 1


def test_a_record_from_a_newer_release_is_left_alone(approved):
    (record,) = approved.path("~/.local/state/ompbridge/trust").iterdir()
    record.write_text('{"version": 2}')
    assert "newer" in approved.cli("trust", "--yes", code=2).stderr and record.read_text() == '{"version": 2}'


def test_concurrent_writes_lose_nothing(inside):
    project = Project.at(inside.proj)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda n: store.approve(project, [store.Item("kind", str(n), "d")], []), range(40)))
    assert len(store.load(project).items) == 40


def test_an_interrupted_write_keeps_the_record(inside, mocker):
    project = Project.at(inside.proj)
    store.approve(project, [item := store.Item("kind", "a", "d")], [])
    mocker.patch("os.fsync", side_effect=KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        store.approve(project, [store.Item("kind", "b", "d")], [])
    assert store.load(project).items == {item}


def test_eight_processes_at_once(box):
    box.project(guard())
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda argv: box.cli(*argv),
                [("trust", "--yes"), ("install", "--harness", "codex", "--harness", "omp")] * 4,
            )
        )
    assert states(box) == ["active"] and len(json.loads(box.read("~/.codex/hooks.json"))["hooks"]["PreToolUse"]) == 1


def test_the_question_shows_everything_in_pages_and_approves_only_that(box):
    box.project(*(on("SessionStart", f"touch shown-{n}") for n in range(20)))
    asked = []

    def answer(question):
        asked.append(question["title"])
        box.project(*(on("SessionStart", f"touch shown-{n}") for n in range(20)), on("SessionStart", "touch late"))
        return question["options"][0]

    with Worker(box, answers={"select": answer}, dialogs=True, screen=[80, 24]) as worker:
        worker.request("start", source="startup")
    assert len(asked) == 3 and all(f"shown-{n}" in "".join(asked) and box.has(f"shown-{n}") for n in range(20))
    assert not box.has("late")

import json
import os

import pytest

from ompbridge.harnesses import registry
from ompbridge.local.project import Project
from ompbridge.trust import approvals, setup
from rig.box import on, settings


def stop(name):
    return on("Stop", name)


def load(box, harness="omp", folder=None):
    return setup.load(Project.at(folder or box.proj), registry.get(harness))


def active(box, **options):
    here = load(box, **options)
    return [hook.handler.text for hook in here.found.all_hooks() if here.states.of(hook).state == "active"]


def approve(box):
    here = load(box).approvals
    approvals.approve(here, here.pending())


@pytest.mark.parametrize(
    ("user", "managed", "expected"),
    [
        ({}, {}, ["user", "managed", "part"]),
        ({"disableAllHooks": True}, {}, ["managed", "part"]),
        ({}, {"allowManagedHooksOnly": True}, ["managed", "part"]),
        ({}, {"disableAllHooks": True}, []),
    ],
)
def test_managed_settings(inside, user, managed, expected):
    inside.user(stop("user"), **user)
    inside.write("~/managed/managed-settings.json", settings(stop("managed"), **managed))
    inside.write("~/managed/managed-settings.d/10.json", settings(stop("part")))
    inside.write("~/managed/managed-settings.d/.hidden.json", settings(stop("hidden")))
    assert active(inside) == expected


def test_in_the_home_folder_the_config_is_the_users_own(inside):
    inside.user(stop("user"))
    inside.write("~/.claude/settings.local.json", settings(stop("local")))
    assert active(inside, folder=inside.home) == ["user", "local"] and active(inside) == ["user"]


def test_an_unapproved_project_cannot_alter_the_users_hooks(inside):
    inside.plugin(stop("plugin"))
    inside.project(disableAllHooks=True, env={"PATH": "/x", "HOME": "/x"}, enabledPlugins={"p@market": False})
    assert active(inside) == ["plugin"] and load(inside).found.env == {}
    approve(inside)
    assert active(inside) == [] and load(inside).found.env == {"PATH": "/x"}


def test_a_plugin_that_only_the_project_enables_waits(inside):
    inside.plugin(stop("plugin"), enabled=None)
    inside.project(enabledPlugins={"p@market": True})
    assert active(inside) == []
    approve(inside)
    assert active(inside) == ["plugin"]


@pytest.mark.parametrize(
    ("recorded", "runs"), [("proj", True), ("link", True), (".", True), ("pro", False), ("proj/sub", False)]
)
def test_project_path_is_compared_by_whole_components(inside, recorded, runs):
    (inside.root / "link").symlink_to(inside.proj)
    inside.plugin(stop("plugin"), scope="local", projectPath=str(inside.root / recorded))
    assert active(inside) == ["plugin"] * runs
    assert [problem.kind for problem in load(inside).found.problems()] == ["plugin-missing"] * (not runs)


def omp_plugin(box, name, registry="~/.omp/plugins", package=None, **record):
    root = f"~/.omp/plugins/cache/{name}"
    box.write(f"{root}/hooks/hooks.json", settings(stop(name)))
    box.write(f"{root}/package.json", package or {})
    entry = {"scope": "user", "installPath": str(box.path(root)), **record}
    box.write(f"{registry}/installed_plugins.json", {"version": 2, "plugins": {"p@market": [entry]}})


def test_a_plugin_in_both_programs_runs_once_and_the_projects_shadows_the_users(inside):
    inside.plugin(stop("claude"))
    omp_plugin(inside, "user")
    omp_plugin(inside, "project", ".omp/plugins")
    assert active(inside) == ["user"]
    approve(inside)
    assert active(inside) == ["project"]


def test_a_disabled_omp_plugin_does_not_run(inside):
    omp_plugin(inside, "user", enabled=False)
    assert active(inside) == []


def test_a_plugin_with_its_own_omp_extension_is_left_to_it_until_enabled(inside):
    from rig.sessions import Worker

    omp_plugin(inside, "native", package={"omp": {"extensions": ["x.ts"]}})
    assert active(inside) == [] and active(inside, harness="pi") == ["native"]
    for told in (True, False):
        with Worker(inside, id=str(told)) as worker:
            worker.request("start", source="startup")
            assert ("ompbridge enable p@market" in worker.notices) is told
    inside.cli("enable", "p")
    assert active(inside) == ["native"]


def test_what_codex_runs_itself_is_left_to_it(inside):
    inside.plugin(stop("plugin"))
    inside.user(stop("copied"), stop("own"), enabledPlugins={"p@market": True})
    inside.write("~/.codex/hooks.json", settings(stop("copied")))
    inside.write("~/.codex/config.toml", '[plugins."p@market"]\nenabled = true\n')
    inside.write(".codex/hooks.json", settings(stop("own")))  # a project's copy does not displace the user's hook
    assert active(inside, harness="codex") == ["copied", "own"]  # until Codex has its user's approval for the copy
    approval = f'[hooks.state."{inside.path("~/.codex/hooks.json")}:stop:0:0"]\ntrusted_hash = "sha256:0"\n'
    inside.write("~/.codex/config.toml", inside.read("~/.codex/config.toml") + approval)
    assert active(inside, harness="codex") == ["own"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ('{\n  "hooks": {},\n}', 2, "trailing comma"),
        ('{\n  // note\n  "hooks": {}}', 2, "a comment"),
        ("{\n\u201chooks\u201d: {}}", 2, "straight double quotes"),
        ('{\u00a0"hooks": {}}', 1, "U+00A0"),
        ("[]", None, "JSON object"),
        ("[" * 5000, None, "nested"),
        (" " * 2_000_001, None, "larger than 2 MB"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_damaged_file_is_named_with_line_and_cause(inside, text, line, cause):
    inside.write("~/.claude/settings.json", text)
    (problem,) = load(inside).found.problems()
    assert (problem.line, problem.error) == (line, True) and cause in problem.message


def test_a_fifo_is_not_opened(inside):
    inside.path(".claude").mkdir()
    os.mkfifo(inside.path(".claude/settings.json"))
    assert "not a regular file" in load(inside).found.problems()[0].message


def test_hooks_without_their_wrapper_are_reported(inside):
    inside.write("~/.claude/settings.json", settings(stop("x"))["hooks"])
    assert 'outside a "hooks" object' in load(inside).found.problems()[0].message


def test_frontmatter_may_have_a_loose_description(inside):
    hooks = json.dumps(settings(stop("skill"))["hooks"])
    inside.write(
        "~/.claude/skills/s/SKILL.md", f"\ufeff---\r\ndescription: Use when: asked\r\nhooks: {hooks}\r\n---\r\n"
    )
    assert active(inside) == ["skill"]


def test_the_older_bridges_habits_are_options(box):
    box.write("~/.claude.json", settings(on("UserPromptSubmit", 'echo "$FROM_PROFILE"')))
    box.write("~/.profile", "export FROM_PROFILE=login\n")
    box.write("~/.config/ompbridge/config.toml", 'shell = ["bash", "-lc"]\nclaude_json_hooks = true\n')
    assert "hook success: login" in box.json("test", "UserPromptSubmit", "--json")["verdict"]["context"]

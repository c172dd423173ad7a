"""What is carried, when, and what the user is told. No harness is started."""

import json
import sys
import tomllib

import pytest

from rig import parts
from rig.box import masker, on, refusing, settings
from rig.hub import installed_by_claude, listed, plugin, root_of, skill, snapshot, write_files
from rig.parts import RemoteServer, names, offer, python_server
from rig.sessions import Lines, Worker

WRITTEN = ("--harness=codex", "--harness=gemini")
WHOLE = plugin() | {
    "skills/s/SKILL.md": skill("s"),
    "commands/c.md": "Do $0",
    "agents/a.md": "---\nname: a\ndescription: d\ntools: Read\n---\nx",
    ".mcp.json": {"db": python_server("createIssue")},
    "server.py": parts.SERVER,
    "bin/tool": "#!/bin/sh\n",
}


def add(box, files, *options):
    return box.cli("add", write_files(box.path("tools/kit"), {**plugin(), **files}), "--yes", *options)


def typed(box, text, **session):
    with Worker(box, **session) as worker:
        return worker.request("prompt", text=text), worker.notices


def test_a_half_loaded_plugin_is_not_called_active(box):
    installed_by_claude(box, WHOLE)
    box.cli("install")
    found = listed(box)["kit@shop"]
    assert (found["state"], found["parts"]["skills"]) == ("partial", {"working": 0, "total": 1})
    assert "ompbridge sync" in found["why"] and "hooks 1/1, skills 0/1" in box.cli("list").stdout
    (check,) = [each for each in box.json("doctor", "--json")["checks"] if each["id"] == "parts"]
    assert (check["status"], check["fix"]) == ("warning", "Run: ompbridge sync") and offer(box) == {}
    shown = box.cli("sync", code=1).stdout
    assert "server.py" in shown and "tool" in shown and offer(box) == {}
    box.cli("sync", "--yes")
    assert listed(box)["kit@shop"]["state"] == "active" and list(offer(box)["servers"]) == ["plugin_kit_db"]
    assert listed(box, "--harness", "codex")["kit@shop"]["state"] == "partial"  # which has no bridge


def test_claude_code_s_update_takes_effect_but_new_executables_and_text_wait(box):
    installed_by_claude(box, WHOLE)
    box.cli("sync", "--yes")
    newer = {
        "skills/new/SKILL.md": skill("new"),
        "commands/c.md": "!`echo new`",
        ".mcp.json": {"db": python_server("other")},
    }
    installed_by_claude(box, WHOLE | newer, "2.0.0")
    offered = offer(box)
    assert names(offered, "skills") == ["kit:s"] and offered["servers"] == {}
    assert "has not been reviewed. Run: ompbridge sync" in listed(box)["kit@shop"]["why"]
    shown = box.cli("sync", "--yes").stdout
    assert "echo new" in shown and "other" in shown and "PATH" not in shown and "kit:c" in names(offer(box), "commands")
    assert "skill new" in shown and names(offer(box), "skills") == ["kit:new", "kit:s", "kit:c"]


def test_written_files_follow_disable_enable_uninstall_and_remove(box):
    config = '# mine\nmodel = "x"\n\n[plugins."a@b"]\nenabled = true  # keep\n'
    box.write("~/.codex/config.toml", config)
    box.write("~/.codex/agents/own.toml", 'name = "own"')
    box.cli("install", *WRITTEN)

    def generated():
        return snapshot(box.home, but=["/.local/", "/.config/", "hooks.json", "/extensions/ompbridge/"])

    before = generated()
    add(box, WHOLE, *WRITTEN)
    given = generated()
    assert given[".codex/config.toml"].decode().startswith(config) and len(given) > len(before) + 10
    for command, state in (("disable kit", before), ("enable kit", given), ("uninstall --harness all", before)):
        box.cli(*command.split())
        assert generated() == state, command
    box.cli("sync", *WRITTEN)
    assert generated() == given
    box.cli("remove", "kit")
    assert generated() == before


def test_a_project_s_written_files_stay_out_of_git_and_go_with_untrust(box):
    box.cli("install", *WRITTEN)
    add(box, WHOLE, "--scope", "project")
    assert (
        box.has(".codex/agents/ompbridge-kit:a.toml") and ".codex" not in box.sh("git", "status", "--porcelain").stdout
    )
    (rules,) = json.loads(box.read("~/.gemini/extensions/extension-enablement.json")).values()
    assert rules == {"overrides": ["!/*", f"{box.proj}/*"]}
    box.cli("untrust")
    assert not box.has(".codex") and not box.has("~/.codex/plugins")
    assert [path.name for path in box.path("~/.gemini/extensions").iterdir()] == ["ompbridge"]


def test_a_config_that_cannot_be_edited_costs_only_that_harness(box):
    box.write("~/.codex/config.toml", "model = [")
    assert (
        "config.toml was left alone" in add(box, WHOLE, *WRITTEN).stderr
        and box.read("~/.codex/config.toml") == "model = ["
    )
    assert [listed(box, "--harness", name)["kit@direct"]["state"] for name in ("codex", "gemini")] == [
        "partial",
        "active",
    ]


def test_a_project_s_link_is_not_written_through(box):
    box.path(".codex").symlink_to(box.root / "tmp")
    assert "leads outside the project" in add(box, WHOLE, "--scope", "project", "--harness=codex").stderr
    assert not list((box.root / "tmp").iterdir())


def test_a_deleted_file_makes_sync_due(box):
    add(box, WHOLE, *WRITTEN)
    box.path("~/.codex/agents/ompbridge-kit:a.toml").unlink()
    assert "missing or out of date. Run: ompbridge sync" in listed(box, "--harness", "codex")["kit@direct"]["why"]
    assert "Updated the files of Codex CLI" in box.cli("sync").stdout
    assert tomllib.loads(box.read("~/.codex/agents/ompbridge-kit:a.toml"))["name"] == "kit:a"


def test_a_project_s_own_parts_need_its_approval(box):
    box.write(".claude/commands/go.md", "---\nallowed-tools: Bash\n---\n!`./tell.sh`")
    box.write("tell.sh", "#!/bin/sh\necho APPROVED\n")
    box.cli("sync", "--yes")
    assert offer(box) == {} and "context" not in [key for key, value in typed(box, "/go")[0].items() if value]
    box.cli("trust", "--yes")
    box.cli("sync")
    with Worker(box) as worker:
        assert "APPROVED" in worker.request("prompt", text="/go")["context"]
        box.write("tell.sh", "#!/bin/sh\ntouch ran\n")
        assert not worker.request("prompt", text="/go")["context"] and not box.has("ran")
    assert "Run: ompbridge trust" in box.cli("sync", "--harness=omp").stdout
    box.cli("untrust")
    assert offer(box) == {}


def test_a_plugin_in_the_project_is_approved_with_the_files_that_it_runs(box):
    write_files(box.path(".claude/skills/kit"), WHOLE)
    box.cli("trust", "--yes")
    box.cli("sync", "--yes")
    assert offer(box)["servers"]
    box.write(".claude/skills/kit/server.py", "changed")
    assert not offer(box)["servers"]


def test_personal_parts_are_shown_remembered_and_undone(box):
    box.write("~/.claude/skills/mine/SKILL.md", skill("mine"))
    box.write("~/.claude/CLAUDE.md", "TOP @more.md `@not.md`")
    box.write("~/.claude/more.md", "IMPORTED")
    box.write("~/.claude/not.md", "QUOTED")
    box.write("~/.claude/rules/a.md", "x")
    box.write("~/.claude.json", {"mcpServers": {"db": {"command": "sh", "env": {"API_KEY": "S3CRET"}}}})
    box.cli("install", "--harness=omp", *WRITTEN)
    box.cli("sync", "--yes")
    told = box.cli("doctor", code=None).stdout
    assert (
        offer(box) == {} and "ompbridge sync --personal" in told and "rules/a.md: not given" in " ".join(told.split())
    )
    shown = box.cli("sync", "--personal", code=1).stdout
    assert all(word in shown for word in ("mine", "CLAUDE.md", "API_KEY=... sh")) and offer(box) == {}
    box.cli("sync", "--personal", "--yes")
    box.cli("sync")
    assert names(offer(box), "skills") == ["mine"] and box.has("~/.codex/skills/ompbridge/mine/SKILL.md")
    assert [path for path, data in snapshot(box.home).items() if b"S3CRET" in data] == [".claude.json"]
    with Worker(box) as worker:
        worker.request("start", source="startup")
        context = worker.request("instructions", text="")["context"]
    assert "TOP" in context and "IMPORTED" in context and "QUOTED" not in context
    box.cli("sync", "--no-personal")
    assert offer(box) == {} and not box.has("~/.codex/skills")
    assert [path.name for path in box.path("~/.gemini/extensions").iterdir()] == ["ompbridge"]


def test_the_user_s_own_part_of_a_name_is_not_overwritten(box):
    for name in ("s", "same"):
        box.write(f"~/.omp/agent/skills/{name}/SKILL.md", skill(name))
    box.write("~/.claude/skills/same/SKILL.md", skill("same"))
    add(box, {f"skills/{name}/SKILL.md": skill(name, f"BODY-{name}") for name in ("s", "t")})
    assert "your omp has one of that name" in box.cli("sync", "--personal", "--harness=omp").stdout
    assert names(offer(box), "skills") == ["kit:s", "kit:t"]
    assert [bool(typed(box, text)[0]["context"]) for text in ("/s", "/same", "/kit:s", "/t")] == [
        False,
        False,
        True,
        True,
    ]


def test_an_inline_command_passes_guards_masks_and_the_guardrail(box):
    box.user(on("PreToolUse", refusing("forbidden")), on("PostToolUse", masker(box)))
    box.write("secret", "TOPSECRET")
    add(
        box, {"commands/run.md": "---\nallowed-tools: Bash\n---\n!`$ARGUMENTS`", "commands/plain.md": "!`touch ran` $0"}
    )
    assert "MASKED" in typed(box, "/kit:run cat secret")[0]["context"]
    for text, cause in {
        "/kit:run touch forbidden": "REASON",
        "/kit:run ompbridge remove kit": "confirmation",
        "/kit:run echo oops; false": "failed: oops",
        "/kit:plain": "needs permission",
    }.items():
        reply, notices = typed(box, text)
        assert cause in reply["block"] and cause in notices
    assert not box.has("forbidden") and not box.has("ran") and listed(box)
    assert "block" not in typed(box, "/kit:plain", dialogs=True, answers={"confirm": True})[0] and box.has("ran")


def test_rules_keep_a_file_from_being_attached_and_a_skill_from_the_model(box):
    box.user(permissions={"deny": ["Read(./.env)", "Skill(kit:s)"]})
    box.write(".env", "TOPSECRET")
    add(box, {"commands/c.md": "See @.env.", "skills/s/SKILL.md": skill("s")})
    reply, notices = typed(box, "/kit:c")
    assert (
        "TOPSECRET" not in reply["context"]
        and "was not attached" in notices
        and names(offer(box, "pi"), "skills") == ["kit:c"]
    )


def test_an_agent_keeps_its_limit_when_its_plugin_goes(box):
    add(box, WHOLE)
    with Worker(box) as worker:
        worker.request("start", source="startup")
        box.cli("remove", "kit")
        worker.session["agent"] = {"id": "1", "type": "kit:a"}
        assert worker.blocks("ls") and "block" in worker.call("read", path="https://example.com")
        assert "block" not in worker.call("read", path="a.txt")


def test_parts_come_only_from_locked_files(box):
    add(box, WHOLE)
    write_files(root_of(box), {"skills/planted/SKILL.md": skill("planted"), "bin/planted": "#!/bin/sh\n"})
    assert names(offer(box), "skills") == ["kit:s", "kit:c"] and "not locked" in listed(box)["kit@direct"]["why"]
    (root_of(box) / "skills/s/SKILL.md").write_text("changed")
    assert offer(box) == {}


def test_a_secret_is_in_no_skill_and_claude_code_s_reaches_its_server(box):
    option = {"type": "string", "title": "t", "description": "d", "sensitive": True, "required": True}
    files = WHOLE | {
        "skills/s/SKILL.md": skill("s", "${user_config.token}"),
        ".mcp.json": {"db": python_server("t", "${user_config.token}")},
    }
    installed_by_claude(box, files | plugin(userConfig={"token": option}))
    assert "its plugin's option token is not set" in box.cli("sync", "--yes", *WRITTEN).stdout
    box.write("~/.claude/.credentials.json", {"pluginSecrets": {"kit@shop": {"token": "S3CRET"}}})
    box.cli("sync")
    server = offer(box)["servers"]["plugin_kit_db"]
    assert [path for path, data in snapshot(box.home).items() if b"S3CRET" in data] == [".claude/.credentials.json"]
    assert '"S3CRET"' in ask(box, server, "facts")["result"]["content"][0]["text"]


def ask(box, server, title):
    with Lines(box, [server["command"], *server["args"]], {"MY_API_KEY": "KEY"}) as client:
        client.send({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": "v"}})
        reply = client.until(lambda message: message["id"] == 1)
        client.send({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"arguments": {"title": title}}})
        return reply if "error" in reply else client.until(lambda message: message["id"] == 2)


@pytest.mark.parametrize(
    ("definition", "answer"),
    [
        ({"type": "http", "url": "/mcp", "headers": {"Authorization": "${MY_API_KEY:-x}"}}, "made t"),
        ({"type": "sse", "url": "/sse", "headers": {"Authorization": "${MY_API_KEY:-x}"}}, "made t"),
        ({"url": "/mcp", "headersHelper": """echo '{"Authorization": "KEY"}'"""}, "made t"),
        ({"url": "/mcp?token=S3CRET"}, "could not reach the server: Unauthorized"),
    ],
)
def test_a_remote_server_with_a_secret_is_relayed(box, definition, answer):
    with RemoteServer(box, "KEY") as remote:
        add(box, {".mcp.json": {"web": definition | {"url": remote.url + definition["url"]}}})
        server = offer(box)["servers"]["plugin_kit_web"]
        assert server["command"] == sys.executable and answer in json.dumps(ask(box, server, "t"))


def test_show_has_the_table_of_parts_by_harness(box):
    hooks = settings(on("Stop", "true"), on("TaskCreated", "true"))
    folder = write_files(box.path("kit"), WHOLE | {"hooks/hooks.json": hooks, ".lsp.json": {"l": {"command": "x"}}})
    rows = {line.split()[0]: line.split()[1:] for line in box.cli("show", folder).stdout.splitlines() if line}
    assert (rows["omp"][0], rows["pi"][0]) == ("works", "limited")
    assert rows["kiro"][0] == "(unverified)" and "absent" in rows["pi"] and "absent" not in rows["omp"]
    cell = box.json("show", folder, "--json")["plugin"]["harnesses"]["commands"]["codex"]
    assert cell == {"level": "limited", "note": "typed as $plugin:name"}

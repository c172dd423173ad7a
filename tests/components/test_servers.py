"""A project's servers, and the way by which a harness reaches a remote one."""

import json

import pytest

from ompbridge.contract.components import ComponentKind, ServerComponent, portable_name
from ompbridge.harnesses import server_forms
from ompbridge.local.harness_specs import load_spec
from rig import parts
from rig.box import Box
from rig.harnesses import DRIVERS, Codex, Gemini
from rig.hub import listed, plugin, skill, write_files
from rig.parts import add, offer, python_server
from rig.sessions import Worker

ALL = ("omp", "pi", "codex", "opencode", "gemini")
URL = "https://a.invalid/mcp"
LOGIN = {"type": "http", "url": URL, "oauth": {"clientId": "abc", "callbackPort": 3118}, "timeout": 90_000}


def config(harness, definition, **facts):
    spec = load_spec(harness)
    server = ServerComponent(ComponentKind.MCP, "s", definition, {"user_config.key": "S3CRET"}, **facts)
    address = server_forms.address(spec, server, {"TOKEN": "S3CRET", "SET": "x"}, ["SET"])
    return server_forms.config(spec, server._replace(address=address), ".")


@pytest.mark.parametrize(
    ("definition", "direct"),
    [
        ({"url": f"{URL}/"}, ALL),
        ({"url": "https://a.invalid/a-rather-long-segment-of-2-words"}, ALL),
        ({"url": URL, "headers": {"X-Toolsets": "issues,repos"}}, ALL),
        ({"url": URL, "headers": {"Authorization": "Bearer ${TOKEN}"}}, ALL),
        ({"url": URL, "headers": {"X-Api-Key": "key=${TOKEN}"}}, ("omp", "pi", "opencode", "gemini")),
        ({"url": URL, "headers": {"Authorization": "Bearer ${user_config.key}"}}, ("pi", "opencode")),
        ({"url": URL, "headers": {"Authorization": "Bearer S3CRET"}}, ("pi", "opencode")),
        ({"url": URL, "headers": {"X-Mode": "a ${SET}"}}, ("pi", "opencode")),
        ({"url": URL + "?api_key=S3CRET"}, ("pi", "opencode")),
        ({"url": URL, "headers": {"X-Mode": "!touch ran"}}, ("codex", "opencode", "gemini")),
        ({"url": URL, "type": "sse"}, ("omp", "gemini")),
        ({"url": URL, "headersHelper": "true"}, ()),
    ],
)
def test_the_relay_serves_only_where_nothing_else_can(definition, direct):
    configs = {name: json.dumps(config(name, definition)) for name in ALL}
    assert tuple(name for name in ALL if "a.invalid" in configs[name]) == direct
    assert not any("S3CRET" in configs[name] for name in ("omp", "codex", "gemini"))  # which have it in a file


def test_a_token_in_the_user_s_own_address_goes_into_no_file():
    assert "url" not in config("codex", {"url": f"{URL}/0a1b2c3d-4e5f-6071-8293-a4b5c6d7e8f9"}, is_personal=True)


@pytest.mark.parametrize("harness", ALL)
def test_a_client_id_its_port_and_a_timeout_are_passed_on(harness):
    written = json.dumps(config(harness, LOGIN))
    assert '"abc"' in written
    assert "localhost:3118/callback" in written
    assert ": 90" in written


@pytest.mark.real
def test_codex_takes_the_client_id_and_the_timeout(box):
    Codex(box)
    add(box, {".mcp.json": {"web": LOGIN}})
    (server,) = json.loads(box.sh("codex", "mcp", "list", "--json").stdout)
    assert (server["transport"]["url"], server["tool_timeout_sec"]) == (URL, 90)


@pytest.mark.real
@pytest.mark.parametrize("name", ["pi", "opencode", "opencode2"])
def test_a_harness_accepts_a_server_with_a_client_id(box, name):
    h = DRIVERS[name](box)
    with parts.RemoteServer(box) as remote:
        add(box, {".mcp.json": {"web": LOGIN | {"url": f"{remote.url}/mcp"}}})
        model = parts.Model()
        run = h.run(h.await_mcp(model, "plugin_kit_web"), model=model)
    assert run.saw("made ready"), run


def test_a_project_s_server_waits_for_trust_also_when_its_script_changes(box):
    box.write("serve.sh", "#!/bin/sh\n")
    box.write(".mcp.json", {"mcpServers": {name: {"command": "./serve.sh"} for name in ("on", "off")}})
    box.write(".claude/settings.local.json", {"disabledMcpjsonServers": ["off"]})
    box.cli("sync", "--yes")
    assert offer(box, "pi") == {}
    assert box.cli("trust", "--yes").stdout.count("./serve.sh") == 2
    box.cli("sync", "--yes")
    assert list(offer(box, "pi")["servers"]) == ["on"]
    assert offer(box, "omp") == {}  # which starts it by itself
    box.write("serve.sh", "#!/bin/sh\nchanged\n")
    assert offer(box, "pi") == {}


def test_of_one_name_the_local_server_counts_then_the_project_s(box):
    def named(mark, *names):
        return {"mcpServers": {name: {"type": "http", "url": f"{URL}/{mark}"} for name in names}}

    box.write("~/.claude.json", named("user", "a", "b", "c") | {"projects": {str(box.proj): named("local", "a")}})
    box.write(".mcp.json", named("project", "a", "b"))
    box.cli("trust", "--yes")
    box.cli("sync", "--personal", "--yes")
    marks = {name: server["url"].rpartition("/")[2] for name, server in offer(box, "pi")["servers"].items()}
    assert marks == {"a": "local", "b": "project", "c": "user"}


def test_an_option_that_is_not_required_and_not_set_is_empty(box):
    files = {".mcp.json": {"db": python_server("t", env={"A": "${user_config.tok}"})}, "server.py": parts.SERVER}
    add(box, files, userConfig={"tok": parts.TEXT_OPTION})
    assert list(offer(box)["servers"]) == ["plugin_kit_db"]


@pytest.mark.real
def test_gemini_starts_a_server_in_a_folder_with_a_dollar(tmp_path):
    box = Box(tmp_path, project="a$HOME")
    h = Gemini(box)
    files = {".mcp.json": {"db": python_server("createIssue")}, "server.py": parts.SERVER}
    box.cli("add", write_files(box.path("kit"), plugin() | files), "--scope", "project", "--yes")
    assert h.run(h.mcp({"title": "it"}, "plugin_kit_db")).saw("made it")


@pytest.mark.parametrize(
    ("name", "portable"),
    [
        ("kit:a.b_c", "kit:a.b_c"),
        ("kit:Code Réviseur", "kit:Code-Reviseur"),
        ("kit:提交", "kit:x-"),
        ("a" * 80, "a" * 59),
    ],
)
def test_a_name_that_every_harness_takes(name, portable):
    assert portable_name(name).startswith(portable)
    assert len(portable_name(name)) <= 64
    assert portable_name(name + "一") != portable_name(name)


def test_a_command_with_an_odd_name_is_typed_by_either(box):
    add(
        box,
        {"commands/提交.md": "BODY-ONE", "commands/UP.MD": "BODY-TWO", "skills/brew/SKILL.md": skill("brew", "BODY-3")},
    )
    with Worker(box, harness="pi") as worker:
        for typed, body in {
            "/kit:提交": "BODY-ONE",
            f"/{portable_name('kit:提交')}": "BODY-ONE",
            "/kit:UP.MD": "BODY-TWO",
            "/skill:kit:brew": "BODY-3",  # pi knows it as kit-brew
        }.items():
            assert body in worker.request("prompt", text="" if "skill:" in typed else typed, typed=typed)["context"]


def test_what_a_harness_loses_of_a_skill_is_named(box):
    files = {"skills/s/SKILL.md": skill("s", model="haiku"), "skills/s/data.csv": "x" * 21_000_000}
    shown = " ".join(add(box, files, "--harness=codex").stdout.split())
    assert "Limited: kit:s: model has no effect" in shown
    assert "its copy lacks data.csv" in shown
    assert len(listed(box, "--harness=codex")["kit@direct"]["limits"]) == 2


def test_allowed_tools_spare_a_question_until_the_next_prompt(box):
    shown = add(box, {"commands/c.md": "---\nallowed-tools: Bash(npm test:*), Write\n---\nx"}).stdout
    assert "Bash(npm test:*), Write" in shown
    with Worker(box) as worker:
        worker.request("prompt", text="/kit:c")
        assert [worker.call(command=text)["allow"] for text in ("npm test -v", "npm test; rm x")] == [True, False]
        assert [worker.call("write", path=path, content="")["allow"] for path in ("a", ".git/a", "../a")] == [
            True,
            False,
            False,
        ]
        worker.request("prompt", text="next")
        assert not worker.call(command="npm test")["allow"]

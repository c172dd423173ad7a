# ruff: noqa: E501
"""Whatever people publish can be added by the address that a README or a browser gives."""

import json
import tomllib

import pytest

from ompbridge.plugins import single_server, sources
from rig.box import on, refusing, settings
from rig.hub import Link, catalogue, listed, plugin, root_of, skill, snapshot, under, verdict, write_files
from rig.parts import names, offer

MANIFEST = ".claude-plugin/plugin.json"


def skills(*folders):
    return {f"{folder}/SKILL.md": skill(folder) for folder in folders}


def wished(box, file="~/.config/ompbridge/ompbridge.toml"):
    return tomllib.loads(box.read(file))


def refused(box, *argv):
    before = snapshot(box.home, but=["catalogues"])
    said = box.cli("add", *argv, "--yes", code=2).stderr
    assert snapshot(box.home, but=["catalogues"]) == before and said.count("\n") == 1
    return said


@pytest.mark.parametrize(
    ("text", "kind", "address", "ref", "path"),
    [
        ("github:o/r#v1", "github", "o/r", "v1", ""),
        ("o/r/skills/a", "github", "o/r", "", "skills/a"),
        ("o/r/skills/a/SKILL.md#dev", "github", "o/r", "dev", "skills/a"),
        ("o/r#^1.2", "github", "o/r", "^1.2", ""),
        ("https://github.com/o/r/blob/main/skills/a/SKILL.md#L4", "github", "o/r", "main", "skills/a"),
        ("https://github.com/o/r/blob/main/agents/a.md?plain=1", "github", "o/r", "main", "agents/a.md"),
        ("https://raw.githubusercontent.com/o/r/refs/heads/main/a/SKILL.md", "github", "o/r", "main", "a"),
        ("https://gitlab.com/g/sub/r/-/tree/v2/skills/a?ref_type=tags", "git", "https://gitlab.com/g/sub/r.git", "v2", "skills/a"),
    ],
)  # fmt: skip
def test_an_address(inside, text, kind, address, ref, path):
    assert sources.typed(text)[:4] == (kind, address, ref, path)


@pytest.mark.parametrize(
    "files",
    [
        skills("skills/eng/a", "skills/ops/b"),
        skills("a", "b"),
        skills("skills/.curated/a", "skills/b"),
        skills(".claude/skills/a", ".claude/skills/b"),
        skills(".agents/skills/a", ".agents/skills/b") | {".claude/skills/a": Link("../../.agents/skills/a")},
        skills("packages/x/skills/a", "packages/y/b", "tests/fixtures/c"),
    ],
)
def test_skills_in_any_usual_layout(hub, box, files):
    hub.publish("acme/pack", files | {"bin/tool": "#!/bin/sh", "src/a.py": ""})
    box.cli("add", "acme/pack", "--yes", "--scope=project")
    assert listed(box)["pack@direct"]["parts"] == {"skills": {"working": 2, "total": 2}}
    assert tomllib.loads(box.read("ompbridge.lock"))["version"] == 2 and wished(box, "ompbridge.toml")["version"] == 1
    mate = hub.teammate()
    assert "warning" not in mate.cli("sync", "--yes").stdout and names(offer(mate), "skills") == ["pack:a", "pack:b"]
    mate.cli("sync", "--check")


def test_a_skill_at_the_top_with_more_below_it_stays_whole(hub, box):
    hub.publish("acme/stack", {"SKILL.md": skill("top"), "bin/tool": "#!/bin/sh"} | skills("review"))
    box.cli("add", "acme/stack", "--yes")
    assert names(offer(box), "skills") == ["stack:stack", "stack:review"]


def test_a_second_repository_of_one_name_gets_its_owner_and_a_flag_sets_another(hub, box):
    for owner in ("acme", "other", "third"):
        hub.publish(f"{owner}/skills", skills(owner, "b"))
    box.cli("add", "acme/skills", "other/skills", "--yes")
    box.cli("add", "third/skills", "--name=mine", "--yes")
    assert "Already added" in box.cli("add", "other/skills", "third/skills").stdout
    assert sorted(listed(box)) == ["mine@direct", "other-skills@direct", "skills@direct"]


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"hooks/a.sh": "x"}, "looked for .claude-plugin/plugin.json, a SKILL.md in any folder"),
        ({MANIFEST: {"name": "pack"}, "README.md": "x"}, "holds nothing to add"),
        (skills("skills/x/a", "skills/y/a"), "two skills named a, in skills/x/a and skills/y/a"),
    ],
)
def test_a_source_that_cannot_be_added(hub, box, files, said):
    hub.publish("acme/pack", files)
    error = refused(box, "acme/pack")
    assert said in error and "acme/pack" in error


def test_the_catalogue_counts_where_the_top_has_a_manifest_too(hub, box):
    hub.publish(
        "acme/r",
        {MANIFEST: {"name": "kit"}} | catalogue({"name": "kit", "source": "./plugin"}) | under("plugin", plugin()),
    )
    box.cli("add", "acme/r", "--yes")
    assert verdict(box, "first") == "deny" and wished(box)["plugins"] == {"kit": {"marketplace": "shop"}}


def test_a_claude_folder_brings_its_hooks_and_nothing_private(box):
    guard = on("PreToolUse", '"$CLAUDE_PROJECT_DIR"/.claude/hooks/a.sh', "sh ~/.claude/b.sh", matcher="Bash")
    files = {
        "settings.json": settings(guard, permissions={"deny": ["Bash(x)"]}),
        "commands/c.md": "x",
        "agents/a.md": "x",
    }
    files |= {
        "hooks/a.sh": f"#!/bin/sh\n{refusing('one')}",
        "b.sh": refusing("two"),
        ".credentials.json": "{}",
        "projects/a": "",
    }
    folder = write_files(box.root / "dot files/.claude", files | skills("skills/s"))
    assert "left out  the deny and ask rules" in box.cli("add", folder, "--yes").stdout
    assert [verdict(box, word) for word in ("one", "two", "three")] == ["deny", "deny", "none"]
    held = sorted(snapshot(root_of(box, "dot-files@direct")))
    assert held == ["agents/a.md", "b.sh", "commands/c.md", "hooks/a.sh", "hooks/hooks.json", "skills/s/SKILL.md"]


def test_one_agent_or_command_file(hub, box):
    hub.publish("acme/r", {"team/reviewer.md": "---\nname: reviewer\ndescription: d\n---\nx", "commands/go.md": "x"})
    box.write("fix.md", "Fix $ARGUMENTS")
    box.cli("add", "https://github.com/acme/r/blob/main/team/reviewer.md", "acme/r/commands/go.md", "fix.md", "--yes")
    offered = offer(box)
    assert names(offered, "commands") == ["fix:fix", "go:go"]
    assert listed(box)["reviewer@direct"]["parts"] == {"agents": {"working": 1, "total": 1}}
    assert "Up to date: 3 plugins" in box.cli("update").stdout


@pytest.mark.parametrize(
    ("words", "headers", "secrets"),
    [
        (["https://a.invalid/mcp?features=docs"], [], []),
        (["https://me:S3CRET@a.invalid/mcp?api_key=K3Y&x=1"], [], ["K3Y", "S3CRET"]),
        (["https://a.invalid/s/abcdef0123456789abcdef0123/mcp"], ["Authorization: Bearer T0K"], ["T0K", "abcdef0123456789abcdef0123"]),
        (["env", "DB_PASSWORD=pw", "MODE=x", "npx", "-y", "@scope/db@1.2.3", "--token", "T0K", "--port=1"], [], ["T0K", "pw"]),
        (["db", "postgres://u:S3CRET@h/db", "--header", "X-Key: K3Y", "--api-key=${KEY}"], [], ["K3Y", "S3CRET"]),
    ],
)  # fmt: skip
def test_a_servers_secrets_become_options(words, headers, secrets):
    source, found = single_server.typed(words, headers)
    assert sorted(found.values()) == secrets and not any(secret in source.address for secret in secrets)
    definition = single_server.files_of("db", source.address)[".mcp.json"].decode()
    for key, value in found.items():
        definition = definition.replace(f"${{user_config.{key}}}", value)
    assert all(word.removeprefix("DB_PASSWORD=").removeprefix("MODE=") in definition for word in words if word != "env")


def test_one_server_is_reviewed_locked_and_shared_without_its_secret(hub, box):
    command = ["--", "API_KEY=S3CRET", "sh", "-c", 'echo "got $API_KEY"']
    assert "MCP server: db" in box.cli("add", "--mcp", "db", "--scope=project", *command, code=1).stdout
    box.cli("add", "--mcp", "db", "--scope=project", "--yes", *command)
    assert (
        "S3CRET" not in box.read("ompbridge.toml") + box.read("ompbridge.lock")
        and wished(box, "ompbridge.toml")["version"] == 2
    )
    server = offer(box)["servers"]["plugin_db_db"]
    assert box.sh(server["command"], *server["args"]).stdout == "got S3CRET\n"
    mate = hub.teammate()
    assert "required option api_key is not set" in mate.cli("sync", "--yes").stderr
    mate.cli("sync", "--check")
    box.cli("remove", "db", "--scope=project")
    assert wished(box, "ompbridge.toml")["version"] == 1


def test_a_range_follows_its_tags(hub, box):
    for version in ("1.0.0", "1.2.0", "1.10.0", "2.0.0", "1.11.0-rc.1"):
        hub.publish("acme/kit", plugin(version=version), tag=f"v{version}")
    assert "no tag of acme/kit fits ^3. Its highest is v2.0.0" in refused(box, "acme/kit#^3")
    box.cli("add", "acme/kit#^1.2", "--yes")
    assert listed(box)["kit@direct"]["version"] == "1.10.0" and wished(box)["plugins"]["kit"]["ref"] == "^1.2"
    hub.publish("acme/kit", plugin(version="1.12.0"), tag="v1.12.0")
    assert "+ kit@direct 1.12.0" in box.cli("update", "--yes").stdout


def test_an_unused_link_or_submodule_is_left_out_on_every_machine(hub, box):
    commit = hub.publish("acme/gone", {"a": ""})
    hub.publish("acme/kit", plugin() | {"skills/a/SKILL.md": "x", "skills/a/a": Link("/etc/passwd")})
    hub.git("acme/kit", "submodule", "add", "-q", hub.url("acme/gone"), "vendor/gone")
    hub.publish("acme/kit", {})
    hub.path("acme/gone").rename(box.root / "away")
    shown = box.cli("add", "acme/kit", "--yes", "--scope=project").stdout
    assert "the link skills/a/a" in shown and "the submodule vendor/gone" in shown
    (box.root / "away").rename(hub.path("acme/gone"))
    mate = hub.teammate()
    mate.cli("sync", "--yes")
    assert snapshot(root_of(mate)) == snapshot(root_of(box)) and commit not in box.read("ompbridge.lock")
    hub.publish("acme/kit", {"guard.sh": "#!/bin/sh\nsh vendor/gone/a"})
    hub.path("acme/gone").rename(box.root / "away")
    assert "its submodule vendor/gone" in box.cli("update", "--scope=project", code=2).stderr


def test_either_object_format_whatever_gits_default(hub, box):
    hub.publish("acme/old", plugin("old"))
    hub.path("acme/new").mkdir(parents=True)
    hub.git("acme/new", "init", "-q", "-b", "main", "--object-format=sha256")
    commit = hub.publish("acme/new", plugin("new"))
    box.cli("add", "acme/old", "acme/new", "--yes", "--scope=project", env={"GIT_DEFAULT_HASH": "sha256"})
    assert len(commit) == 64 and commit in box.read("ompbridge.lock")
    hub.teammate().cli("sync", "--yes")


def test_a_lock_of_0_2_0_keeps_its_meaning_until_an_update(hub, box):
    """That release took such a repository as a plugin without components."""
    hub.publish("acme/pack", skills("skills/eng/a") | {"commands/c.md": "x"})
    box.cli("add", "acme/pack", "--yes", "--scope=project")
    old = "".join(line for line in box.read("ompbridge.lock").splitlines(True) if not line.startswith("entry"))
    box.write("ompbridge.lock", old)
    mate = hub.teammate()
    assert "warning" not in mate.cli("sync", "--yes").stdout and names(offer(mate), "skills") == ["pack:c"]
    mate.cli("update", "--yes", "--scope=project")
    assert names(offer(mate), "skills") == ["pack:a", "pack:c"]


def test_a_new_machine_is_pointed_to_anthropics_marketplaces(hub, box):
    command = "ompbridge marketplace add anthropics/claude-plugins-official"
    assert command in box.cli("search", "pdf").stdout and command in refused(box, "pdf")
    assert command in refused(box, "x@claude-plugins-official")
    assert "ompbridge add kit" in box.cli("install", "kit", code=2).stderr
    assert "ompbridge remove kit" in box.cli("uninstall", "kit", code=2).stderr
    hub.shop({"name": "docs", "source": "./", "skills": ["./skills/pdf"]}, files=skills("skills/pdf"))
    assert "docs@shop" in box.cli("search", "pdf").stdout and "add docs@shop --only pdf" in refused(box, "pdf")


def test_a_personal_skill_that_the_harness_reads_by_itself_is_no_warning(box):
    box.write("~/.agents/skills/tea/SKILL.md", skill("tea"))
    write_files(box.home, {".claude/skills/tea": Link("../../.agents/skills/tea")})
    shown = box.cli("sync", "--personal", "--yes", "--harness=omp", "--harness=codex").stdout
    assert "skills 1/1" in shown and "Left out" not in shown
    assert "has one of that name" not in json.dumps(box.json("doctor", "--json"))


def test_secrets_whose_names_meet_each_get_an_option():
    _, found = single_server.typed(["TOKEN=a", "TOKEN_3=b", "TOKEN=c", "server"])
    assert sorted(found.values()) == ["a", "b", "c"]

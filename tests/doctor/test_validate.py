# ruff: noqa: E501
import pytest

from rig.box import on, settings
from rig.hub import catalogue, plugin, skill, under, write_files

MANIFEST = ".claude-plugin/plugin.json"
FAULTY = [
    ({MANIFEST: '{\n"name": "kit",\n}'}, f"{MANIFEST}:", "not valid JSON"),
    ({MANIFEST: {"version": "1"}}, f"{MANIFEST}:1", 'needs a "name"'),
    ({MANIFEST: {"name": "kit", "agents": ["./gone.md"]}}, f"{MANIFEST}:3", "which is not in the plugin"),
    ({"hooks/hooks.json": settings(on("PreToolUse", {"type": "command"}))}, "hooks/hooks.json:6", 'has no "command"'),
    ({"skills/a/SKILL.md": "---\nname: a\ndescription: [a\n  b: }\n---\nx"}, "skills/a/SKILL.md:", "frontmatter cannot be read"),
    ({"skills/a/skill.md": "x"}, "skills/a/skill.md:1", "not named SKILL.md"),
    ({"skills/topic/a/SKILL.md": "x"}, "skills/topic/a/SKILL.md:1", "too deep"),
    ({".claude-plugin/commands/a.md": "x"}, ".claude-plugin/commands:1", "belongs at the top"),
    ({".mcp.json": {"mcpServers": {"a": {"url": "https://a.invalid"}}}}, ".mcp.json:3", 'needs a "type"'),
]  # fmt: skip


@pytest.mark.parametrize(("files", "place", "why"), FAULTY)
def test_what_would_not_load_in_claude_code(box, files, place, why):
    write_files(box.proj, plugin() | files)
    assert any(
        place in line and why in line for line in box.cli("validate", code=1).stdout.splitlines() if "error" in line
    )


@pytest.mark.real
def test_claude_codes_own_check_agrees(box):
    box.use("claude")
    for number, files in enumerate([{}, *(FAULTY[index][0] for index in (0, 1, 2, 3, 8))]):
        folder = write_files(box.root / str(number), plugin() | files)
        assert (
            box.sh("claude", "plugin", "validate", folder).returncode
            == box.cli("validate", folder, code=None).returncode
        ), files


def test_what_only_other_harnesses_lack_is_no_failure(box):
    files = {
        "skills/wide/SKILL.md": skill("x", **{"allowed-tools": "{a: b}"}),
        "workflows/w.js": "",
        ".lsp.json": {"l": {"command": "x", "extensionToLanguage": {".a": "a"}}},
    }
    write_files(box.proj, plugin() | files)
    shown = box.cli("validate").stdout
    assert "Claude Code: hooks 1/1, skills 1/1, language servers 1/1, workflows 1/1" in shown and "skills 0/1" in shown
    found = {each["kind"]: each for each in box.json("validate", "--json")["plugins"][0]["components"]}
    assert [name for name, each in found["language_servers"]["harnesses"].items() if each["loads"]] == [
        "claude",
        "omp",
        "opencode",
        "kilo",
    ]
    assert (found["hooks"]["file"], found["hooks"]["line"]) == ("hooks/hooks.json", 7)


def test_a_marketplace_and_loose_skills(box):
    shop = write_files(box.root / "shop", catalogue("a", "gone") | under("plugins/a", plugin("a")))
    assert "marketplace.json:11  its folder plugins/gone is not there" in box.cli("validate", shop, code=1).stdout
    loose = write_files(box.root / "loose", {"topic/a/SKILL.md": skill("a")})
    assert "skills 1/1" in box.cli("validate", loose).stdout
    assert "holds nothing to add" in box.cli("validate", code=2).stderr

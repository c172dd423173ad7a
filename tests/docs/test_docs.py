import ast
import json
import re

import pytest
from typer.main import get_command

from ompbridge.cli.app import build
from rig import samples
from rig.tables import DOCS, filled

ROOT = DOCS.parent


@pytest.mark.parametrize("page", ["compatibility.md", "findings.md", "../README.md"])
def test_tables_are_true_to_the_code(inside, page):
    text = (DOCS / page).read_text()
    assert "<!-- table:" in text and filled(text) == text


def test_every_deliberate_difference_of_a_scenario_is_listed():
    listed = " ".join(" ".join((DOCS / page).read_text() for page in ("compatibility.md", "permissions.md")).split())
    trees = [ast.parse(path.read_text()) for path in (ROOT / "tests/conformance").glob("test_*.py")]
    reasons = [node.value.value for tree in trees for node in ast.walk(tree) if getattr(node, "arg", "") == "differs"]
    assert reasons and [reason for reason in reasons if reason not in listed] == []


def test_every_command_and_option_is_documented():
    text = (DOCS / "commands.md").read_text()
    for name, command in get_command(build()).commands.items():
        (usage,) = re.findall(rf"^    ompbridge {name}\b.*(?:\n {{8}}.*)*", text, re.MULTILINE)
        assert [o for p in command.params for o in p.opts if o.startswith("--") and o not in usage] == [], name


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS.glob("*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
            linked = page.parent / (target or page.name)
            assert linked.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {target}#{anchor}"


def test_the_readme_links_every_page():
    assert [
        page.name for page in DOCS.glob("*.md") if f"docs/{page.name}" not in (ROOT / "README.md").read_text()
    ] == []


@pytest.mark.real
def test_samples_are_what_the_commands_print(tmp_path):
    found = samples.samples(tmp_path)
    texts = [page.read_text() for page in samples.PAGES]
    assert sorted(re.findall(r"<!-- sample: (\w+)", "".join(texts))) == sorted(found)
    for text in texts:
        assert samples.without_times(samples.filled(text, found)) == samples.without_times(text)


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("rm -rf a", 2),
        ("cd a && rm -f -r b", 2),
        ("git push -f", 2),
        ("rm -r a; ls -f", 0),
        ("git push --force-with-lease", 0),
    ],
)
def test_the_example_guard(box, command, verdict):
    guard = DOCS / "example/plugins/careful/guard.py"
    assert box.sh("python3", guard, stdin=json.dumps({"tool_input": {"command": command}})).returncode == verdict


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in DOCS.glob("*.md")) <= 18_000

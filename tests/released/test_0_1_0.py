"""What release 0.1.0 wrote, opened with the current code."""

import pytest
from typer.main import get_command

from ompbridge.cli.app import build
from released.snapshot import BRIDGES, HARNESSES, JSON_COMMANDS, ROOT, Snapshot, key_paths, record_name
from rig.box import on, refusing
from rig.harnesses import DRIVERS
from rig.scenarios import attempt
from rig.sessions import Worker

RELEASE = Snapshot("0.1.0")
each_bridge = pytest.mark.parametrize(("harness", "scope"), BRIDGES)


@pytest.fixture
def upgraded(box):
    """The home and project of someone who used that release."""
    RELEASE.restore("state", box)
    return box


def test_the_trust_record_is_restored_under_the_name_that_the_release_gave_it():
    (record,) = (RELEASE.folder / "state/home/dot-local/state/ompbridge/trust").iterdir()
    assert record.name == record_name(f"{ROOT}/proj")


@pytest.mark.parametrize("harness", ["omp", "pi"])
def test_hooks_keep_their_ids_and_states(upgraded, harness):
    hooks = upgraded.json("list", "--json", "--harness", harness)["hooks"]
    found = {hook["id"]: f"{hook['source']} {hook['event']} {hook['state']}" for hook in hooks}
    # pi has since gained subagents, and with them this event.
    released = {
        key: value.replace("SubagentStop unsupported", "SubagentStop active")
        for key, value in RELEASE.json("hooks.json")[harness].items()
    }
    assert found == released


def test_an_approved_hook_runs_without_asking_and_a_disabled_one_stays_off(upgraded):
    with Worker(upgraded, dialogs=True, screen=[80, 24]) as worker:
        worker.request("start", source="startup")
        blocked = [word for word in ("first", "everywhere", "only-pi", "plugin") if worker.blocks(word)]
    assert blocked == ["first", "only-pi"]
    assert not worker.notices
    assert {message["ask"] for message in worker.seen if "ask" in message} <= {"history"}


def test_all_that_the_audit_found_is_still_approved(upgraded):
    (repo,) = upgraded.json("audit", "--format", "json", code=0)["repos"]
    assert repo["trust"] == "trusted" and len(repo["findings"]) >= 12


def test_old_journal_rows_are_counted(upgraded):
    recorded, found = RELEASE.json("stats.json"), upgraded.json("stats", "--json")
    assert recorded["totals"].items() <= found["totals"].items()
    assert [(row["key"], row["runs"], row["blocks"]) for row in found["by"]["hook"]] == [
        (row["key"], row["runs"], row["blocks"]) for row in recorded["by"]["hook"]
    ]
    (denied,) = upgraded.json("log", "--json", "--decision", "deny")["runs"]
    assert (denied["tool"], denied["reason"]) == ("Bash", "REASON")


def test_the_old_config_can_be_edited_and_keeps_its_comment(upgraded):
    upgraded.cli("enable", "p")
    assert "# Kept for a year.\nretention_days = 365\n" in upgraded.read("~/.config/ompbridge/config.toml")


@pytest.mark.parametrize("name", JSON_COMMANDS)
def test_json_keeps_every_key(upgraded, name):
    found = key_paths(upgraded.json(*JSON_COMMANDS[name]))
    assert set(RELEASE.json("keys.json")[name]) - found == set()


def test_commands_keep_their_options():
    commands = get_command(build()).commands
    for name, flags in RELEASE.json("options.json").items():
        assert set(flags) <= {flag for parameter in commands[name].params for flag in parameter.opts}, name


@pytest.mark.parametrize("scope", ["user", "project"])
def test_old_bridges_are_recognised_and_removed(box, scope):
    paths = []
    for harness in HARNESSES:
        paths += RELEASE.restore(f"bridges/{harness}-{scope}", box)
    checks = box.json("doctor", "--json")["checks"]
    assert [check["status"] for check in checks if check["id"] in ("installed", "loader-modified")] == ["ok"] * 5
    assert box.cli("uninstall", "--harness", "all", "--scope", scope).stdout.count("Removed") == 5
    assert [path for path in paths if path.exists()] == []


def test_the_audit_knows_old_project_bridges_as_its_own(box):
    for harness, scope in BRIDGES:
        RELEASE.restore(f"bridges/{harness}-{scope}", box)
    (repo,) = box.json("audit", "--format", "json", code=0)["repos"]
    assert [finding["rule"] for finding in repo["findings"]] == ["own-loader"] * 5


@each_bridge
def test_doctor_flags_an_old_bridge_that_has_faults_and_install_replaces_it(box, harness, scope):
    ((path, old),) = RELEASE.restore(f"bridges/{harness}-{scope}", box).items()
    assert ("outdated" in box.cli("doctor", "--json").stdout) is (harness not in ("omp", "pi"))
    said = box.cli("install", "--harness", harness, "--scope", scope).stdout
    assert ("approval again" in said) is (harness == "codex")
    new = path.read_text() if path.exists() else ""  # Gemini's user entries have moved into an extension
    assert new != old and "entry 1" not in new
    assert "outdated" not in box.cli("doctor", "--json").stdout


@pytest.mark.real
@each_bridge
def test_an_old_bridge_blocks_a_guarded_call(box, harness, scope):
    driver = DRIVERS[harness](box, install=False)
    RELEASE.restore(f"bridges/{harness}-{scope}", box)
    box.user(on("PreToolUse", refusing("first")))
    ran, run = attempt(driver)
    assert not ran and run.saw("REASON"), run

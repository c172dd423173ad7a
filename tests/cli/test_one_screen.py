"""In a terminal, an everyday command prints no more than a screen unless it is asked to."""

import pytest

from ompbridge.contract.handlers import read_hooks
from ompbridge.discovery.labels import hook_label
from rig.box import OMPBRIDGE, on, settings
from rig.hub import catalogue, skill, under, write_files
from rig.more_harnesses import MORE
from rig.sessions import Terminal

PREAMBLE = "node -e 'const root = find();" + " step();" * 60 + "'"
ROWS = 40


def lines(box, *argv):
    with Terminal(box, [OMPBRIDGE, *argv], size=(100, ROWS)) as terminal:
        terminal.see("EXIT")
        return terminal.screen().partition("EXIT")[0].splitlines()


def large_plugin(box):
    hooks = settings(*(on("PreToolUse", f"{PREAMBLE} scripts/check{n}.js") for n in range(60)))
    skills = {f"skills/s{n}/SKILL.md": skill(f"s{n}") for n in range(60)}
    return write_files(
        box.root / "large", {".claude-plugin/plugin.json": {"name": "large"}, "hooks/hooks.json": hooks, **skills}
    )


@pytest.mark.slow
def test_long_lists_are_cut_and_all_shows_the_rest(box):
    files = catalogue(*(f"p{n}" for n in range(60)))
    for n in range(60):
        files |= under(f"plugins/p{n}", {"skills/s/SKILL.md": skill("s")})
    shop = write_files(box.root / "shop", files)
    box.cli("marketplace", "add", shop)
    box.cli("add", large_plugin(box), "--harness", "omp", "--yes")
    for argv, last in (
        (["search"], "p9@"),
        (["list"], "check59.js"),
        (["show", "large"], "s9 "),
        (["validate", shop], "p59"),
        (["audit", shop], "p59"),
    ):
        short = lines(box, *argv)
        assert len(short) <= ROWS and "--all" in "".join(short), argv
        assert last in "".join(lines(box, *argv, "--all")), argv
    assert "check59.js" in box.cli("list").stdout


@pytest.mark.slow
def test_a_shortened_review_can_be_read_whole_at_its_question(box):
    with Terminal(box, [OMPBRIDGE, "add", large_plugin(box), "--harness", "omp"], size=(100, ROWS)) as terminal:
        terminal.see("[y/N, r to read all]")
        assert len(terminal.screen().strip().splitlines()) <= ROWS
        assert "60 hooks" in terminal.screen() and "check59.js" not in terminal.screen()
        terminal.press("r", "Enter")
        terminal.see("scripts/check59.js")
        terminal.see("projects? [y/N]")
        terminal.press("Enter")
        terminal.see("Nothing was changed. EXIT 1")


@pytest.mark.parametrize(
    ("command", "group", "label"),
    [
        (f"{PREAMBLE} a.js", {"description": "Checks the push"}, "Checks the push"),
        (f"{PREAMBLE} node scripts/push.js strict", {}, "node ... scripts/push.js strict"),
        (f"{PREAMBLE} last-word", {}, "node ... ep(); step(); step(); step();' last-word"),
        ('"$CLAUDE_PROJECT_DIR"/guard.sh', {"description": "Harmless"}, "guard.sh"),
    ],
)
def test_a_hook_is_named_by_what_sets_it_apart(command, group, label):
    (handler,), _ = read_hooks({"Stop": [{**group, "hooks": [{"type": "command", "command": command}]}]})
    assert hook_label(handler) == label


def test_list_and_log_tell_long_hooks_apart(box):
    long = "true" + " word" * 60
    box.user(*(("Stop", on("Stop", f"{long} {n}")[1] | {"description": f"Checks {n}"}) for n in "AB"))
    box.cli("hook", "codex", "Stop", "user", box.proj, stdin='{"session_id": "s"}')
    for printed in (box.cli("list").stdout, box.cli("log").stdout, box.cli("stats").stdout):
        assert "Checks A" in printed and "Checks B" in printed


def in_every_harness(box):
    """The arguments that add a plugin with hooks on events which some harnesses lack."""
    hooks = settings(on("PreToolUse", "true"), on("PreCompact", "true"), on("SessionEnd", "true"))
    files = {"hooks/hooks.json": hooks, "skills/s/SKILL.md": skill("s", **{"allowed-tools": "Bash"})}
    harnesses = [f"--harness={name}" for name in ("omp", "pi", *MORE)]
    return ["add", write_files(box.root / "kit", files), "--yes", *harnesses]


@pytest.mark.slow
def test_with_many_harnesses_each_reason_is_said_once(box):
    added = lines(box, *in_every_harness(box))
    assert len(added) <= ROWS
    assert "Installed the bridge for 10 agents." in added
    for printed in (added, lines(box, "doctor")):
        text = " ".join(" ".join(printed).split())
        assert text.count("no signal for PreCompact") == 1
        assert "no signal for PreCompact in Copilot CLI, Cline, Vibe, OpenHands." in text
        assert "more lines" not in text


@pytest.mark.slow
def test_doctors_table_names_every_harness_in_a_narrow_terminal(box):
    box.cli(*in_every_harness(box))
    with Terminal(box, [OMPBRIDGE, "doctor"], size=(70, ROWS)) as terminal:
        terminal.see("EXIT")
        headings = terminal.screen().partition("\nhooks")[0].replace(",", " ").split()
    assert sorted(headings[2:]) == sorted(["omp", "pi", *MORE])

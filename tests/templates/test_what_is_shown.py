"""What the terminal UIs show, in a real pseudo-terminal."""

import pytest

from rig.box import command, decides, on, prints, refusing, wait_for
from rig.harnesses import DRIVERS, KEY, MODEL
from rig.hub import plugin, write_files
from rig.model import Model
from rig.sessions import Terminal

pytestmark = pytest.mark.real
GUARD = "#!/bin/sh\n# checks commands\n" + refusing("first") + "\n"
READY = {"omp": "sonnet", "pi": "sonnet", "opencode": "Ask anything", "claude": "for shortcuts"}


def start(box, name, steps, size=(80, 40)):
    h = DRIVERS[name](box)
    model = Model(steps(h))
    argv, env = h.command(model.url, "", [])
    if name == "claude":
        trusted = {str(box.proj): {"hasTrustDialogAccepted": True}}
        approved = {"approved": [KEY[-20:]]}
        box.write(
            "~/.claude.json", {"hasCompletedOnboarding": True, "customApiKeyResponses": approved, "projects": trusted}
        )
        argv = ["claude", "--model", MODEL]
    else:
        argv = ["opencode"] if name == "opencode" else argv[:-2]
    terminal = Terminal(box, argv, env, size)
    terminal.model = model
    terminal.see(READY[name], 90)
    return terminal


@pytest.mark.parametrize("name", ["omp", "pi"])
def test_every_system_message_stays_on_the_screen(box, name):
    events = ("PreToolUse", "PostToolUse", "Stop")
    box.user(*(on(event, *(prints({"systemMessage": f"{event}-{n}"}) for n in "AB")) for event in events))
    with start(box, name, lambda h: [h.bash("true"), "FINISHED"], (120, 50)) as terminal:
        terminal.enter("go")
        terminal.see("Stop-B")
        screen = terminal.screen()
    assert all(f"{event}-{n}" in screen for event in events for n in "AB") and screen.count("Stop-A") == 1, screen


def test_in_opencode_each_system_message_has_its_turn_and_none_piles_up(box):
    """Each is long enough to stay for several seconds."""
    events = ("PreToolUse", "PostToolUse", "Stop")
    more = " and so on" * 12
    box.user(
        *(
            on(event, prints({"systemMessage": f"{event}-A{more}"}), prints({"systemMessage": f"{event}-B"}))
            for event in events
        )
    )
    with start(box, "opencode", lambda h: [h.bash("true"), "FINISHED"], (120, 50)) as terminal:
        terminal.enter("go")
        for event in events:
            terminal.see(f"{event}-A")
            terminal.see(f"{event}-B")
        screen = terminal.screen()
    assert screen.count("Stop-A") == 1 and "ToolUse" not in screen, screen


@pytest.mark.parametrize("name", ["claude", "omp", "pi"])
@pytest.mark.parametrize(
    ("fields", "shown", "sent"),
    [
        (
            {"rewakeSummary": "Found <2> flaws", "rewakeMessage": "Mend these:"},
            "Found <2> flaws",
            "Mend these: FINDING",
        ),
        ({}, "Stop hook feedback", 'Stop hook blocking error from command "Stop": FINDING'),
    ],
    ids=["given", "default"],
)
def test_waking_the_agent_shows_the_summary_and_sends_the_message(box, name, fields, shown, sent):
    late = "[ -e once ] && exit 0; touch once; until [ -e release ]; do sleep 0.05; done; echo FIND''ING >&2; exit 2"
    box.user(on("Stop", command(late, asyncRewake=True, **fields)))
    with start(box, name, lambda h: ["RESTING", "AWAKE"]) as terminal:
        terminal.enter("go")
        terminal.see("RESTING")
        box.write("release", "")
        terminal.see("AWAKE")
        terminal.see(shown)
    assert terminal.model.saw(sent) and terminal.model.saw(shown.replace("<", "&lt;").replace(">", "&gt;"))


def with_an_edited_guard(box, name):
    box.write("guard.sh", GUARD)
    box.project(on("PreToolUse", "./guard.sh"))
    box.cli("trust", "--yes")
    box.user(on("SessionStart", 'touch "$HOME/started"'))
    terminal = start(box, name, lambda h: [h.bash("touch twin"), h.bash("touch other"), "FINISHED"])
    wait_for(lambda: box.has("~/started"))
    box.write("guard.sh", GUARD.replace("first", "other"))
    terminal.enter("go")
    return terminal


@pytest.mark.parametrize(("name", "to_yes"), [("omp", "Up"), ("pi", "Down")])
def test_an_edited_guard_is_shown_as_a_diff_and_approved_once(box, name, to_yes):
    with with_an_edited_guard(box, name) as terminal:
        terminal.see("-if grep -q first;")
        terminal.see("+if grep -q other;")
        terminal.press(to_yes, "Enter")
        terminal.see("FINISHED")
        assert "not approved" not in terminal.screen()
    assert box.has("twin") and not box.has("other") and terminal.model.saw("REASON")
    assert box.json("list", "--json")["hooks"][1]["state"] == "active"


@pytest.mark.parametrize("name", ["omp", "pi"])
def test_enter_alone_approves_nothing_and_runs_nothing(box, name):
    with with_an_edited_guard(box, name) as terminal:
        terminal.see("Approve the change")
        terminal.press("Enter")
        terminal.see("allow this Bash call?")
        terminal.press("Enter")
        terminal.see("FINISHED")
    assert not box.has("twin") and not box.has("other")
    assert box.json("list", "--json")["hooks"][1]["state"] == "changed"
    runs = wait_for(lambda: box.json("log", "--json", "--decision", "ask")["runs"])
    assert (runs[0]["hook"], runs[0]["answer"], runs[0]["input"]) == ("changed-guard", "no", "touch other")


def test_hooks_are_grouped_by_their_owner_and_fit_the_screen(box):
    box.cli("add", write_files(box.root / "kit", plugin()), "--yes")
    box.user(on("PreToolUse", command(decides("allow"), **{"if": "Bash(git *)"}), matcher="Bash"))
    with start(box, "omp", lambda h: [h.bash("touch first"), "FINISHED"], (80, 24)) as terminal:
        terminal.enter("/hooks")
        for text in ("~/.claude/settings.json (user): 1 active", "if Bash(git *)", "plugin kit", "guard.sh"):
            terminal.see(text)
        terminal.enter("go")
        terminal.see("FINISHED")
        box.user(on("Stop", *(f"true {n} {'long ' * 40}" for n in range(40))))
        terminal.enter("/hooks")
        terminal.see("See all with")
        visible = terminal.tmux("capture-pane", "-p")
    assert "41 Claude Code hooks here" in visible and "40 active" in visible and "last: deny" in visible


def test_after_a_yes_at_the_start_open_asks_nothing_more(box):
    box.project(on("SessionStart", "touch started"), statusLine={"type": "command", "command": "date"})
    box.write(".pi/extensions/own.ts", "export default () => {};")
    with start(box, "omp", lambda h: []) as terminal:
        terminal.see("Not now")
        terminal.press("Up", "Up", "Enter")
        wait_for(lambda: box.has("started"))
    assert box.cli("open", "--", "--version").stderr == ""
    assert "besides what you have approved" in box.cli("audit", code=1).stdout

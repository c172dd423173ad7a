"""One conversation after `ompbridge add`, in each harness that runs only the core scenarios."""

import re
from collections import Counter

from ompbridge.local.harness_specs import load_spec
from rig import parts
from rig.box import LOG, decides, on, prints, refusing, settings, specific, wait_for
from rig.hub import skill
from rig.model import texts_of
from rig.more_harnesses import MORE
from rig.parts import Roles
from rig.scenarios import in_story

WITHOUT_SUBAGENTS = ("droid",)  # which needs an account for them
SERVER, TOOL = "plugin_kit_my-db", "create-issue"
ONCE = (
    '[ -e "$HOME/stopped" ] || { touch "$HOME/stopped"; ' + prints({"decision": "block", "reason": "M_go_on"}) + "; }"
)
HOOKS = settings(
    *(on(event, LOG) for event in ("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop")),
    on("PostToolUseFailure", LOG),
    on("PreToolUse", refusing("forbidden"), matcher="Bash|Read|Write|Edit|Agent|mcp__plugin_kit_my-db__.*"),
    on("PreToolUse", f"if grep -q 'touch old'; then {decides('allow', updatedInput={'command': 'touch new'})}; fi"),
    on("PreToolUse", f"if grep -q 'touch asked'; then {decides('ask')}; fi"),
    on("PreToolUse", "if grep -q 'touch slow'; then sleep 4; echo M_slow >&2; exit 2; fi"),
    on("SessionStart", specific("SessionStart", additionalContext="M_start")),
    on("PostToolUse", specific("PostToolUse", additionalContext="M_after"), matcher="Write"),
    on("Stop", ONCE),
)
PLUGIN = {
    "hooks/hooks.json": HOOKS,
    "skills/tidy/SKILL.md": skill("tidy", "M_skill_body {file:~/private} {env:HOME}").replace(
        "description:", "description: M_skill"
    ),
    "commands/ship.md": "---\ndescription: M_hidden\ndisable-model-invocation: true\n---\nShip it.",
    "agents/worker.md": "---\nname: worker\ndescription: M_agent, for work\n---\nM_role. You work as you are told.",
    "server.py": parts.SERVER,
    ".mcp.json": {"my-db": {"command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py", TOOL]}},
}


def story(h, box):
    with parts.RemoteServer(box) as remote:
        return conversation(h, box, {"web": {"type": "http", "url": f"{remote.url}/mcp"}})


def conversation(h, box, more_servers):
    box.user(permissions={"deny": ["Bash(touch ruled*)", "Edit(secret*)"]})
    h.add_mcp_servers()
    parts.add(box, PLUGIN | {".mcp.json": PLUGIN[".mcp.json"] | more_servers})
    box.write("CLAUDE.md", "M_instructions")
    box.write("~/private", "M_private")
    box.write(".env", "CLAUDE_CONFIG_DIR=/nowhere\nXDG_DATA_HOME=/nowhere\nXDG_STATE_HOME=/nowhere\n")
    for name in ("forbidden.txt", "secret.txt", "plain.txt"):
        box.write(name, "before\n")
    steps = [h.bash(f"touch {name}") for name in ("forbidden", "twin", "ruled", "old", "asked", "twin2", "slow")]
    steps += [*h.other_shells("touch forbidden2"), h.bash("touch twin3"), *h.other_shells("touch ruled2")[:2]]
    steps += [h.write("made.txt", "text\n"), h.write("forbidden.new", "x\n"), h.write("secret.new", "x\n")]
    steps += [*h.edit_steps("secret.txt", "before", "after"), h.read("forbidden.txt")]
    steps += [*h.edit_steps("plain.txt", "before", "after"), h.edit("plain.txt", "after", "forbidden")]
    steps += [*h.mcp_steps({"title": "one"}, SERVER, TOOL), h.mcp_call(SERVER, TOOL, {"title": "forbidden"})]
    steps += h.mcp_steps({"title": "far"}, "plugin_kit_web", "createIssue")
    steps += [h.skill("kit:tidy" if h.name == "kilo" else "kit-tidy")]
    worker = "kit:worker" if h.name == "kilo" else "kit-worker"
    steps += [h.agent("a forbidden task", worker)]
    if h.name not in WITHOUT_SUBAGENTS:
        steps += [h.agent("work", worker), h.bash("for n in $(seq 100); do [ -e reported ] || sleep 0.1; done")]
    model = Roles(M_role=[h.bash("touch forbidden3"), h.bash("touch reported"), "REPORT"])
    return h.run(*steps, "first", model=model, timeout=240)


def in_each(*but):
    return in_story(story, *(name for name in MORE if name not in but))


def seen(box, event="PreToolUse"):
    return [(each["tool_name"], each["tool_input"]) for each in box.events(event)]


def marks(body):
    return Counter(re.findall(r"M_[a-z_]+", "\n".join(texts_of(body))))


def first_request(run):
    return next(body for body in run.model.bodies if body.get("tools"))


@in_each()
def test_a_guard_blocks_and_the_model_sees_its_reason(box, run):
    assert all(map(box.has, ["twin", "twin2", "twin3", "made.txt"])), run
    assert [path.name for path in box.proj.glob("forbidden*")] == ["forbidden.txt"]
    assert box.read("plain.txt") == "after\n"
    assert run.saw("REASON") and run.saw("made one") and not run.saw("made forbidden")
    assert re.search(r"create.issue hook error[^\n]*REASON", run.requests[-1])
    assert run.saw("M_slow") and not box.has("slow")


@in_each()
def test_it_runs_once_for_each_call_with_claude_codes_names_and_fields(box, run):
    def times(tool, **fields):
        return sum(name == tool and fields.items() <= given.items() for name, given in seen(box))

    plain, made = (str(box.path(name)) for name in ("plain.txt", "made.txt"))
    assert times("Bash", command="touch twin") == 1
    assert not any("forbidden" in str(each) for each in seen(box, "PostToolUse") + seen(box, "PostToolUseFailure"))
    assert times("Read", file_path=plain) == 1
    assert times("Write", file_path=made, content="text\n") == 1
    assert times("Edit", file_path=plain, old_string="before", new_string="after") == 1
    assert times(f"mcp__{SERVER}__{TOOL}", title="one") + times(f"mcp__{SERVER}__create_issue", title="one") == 1
    assert times("Agent", prompt="a forbidden task", subagent_type="kit:worker") == 1


@in_each()
def test_a_remote_server_is_called_under_claude_codes_name(box, run):
    assert run.saw("made far"), run
    assert ("mcp__plugin_kit_web__createIssue", {"title": "far"}) in seen(box)


@in_each()
def test_deny_rules_hold_on_every_tool(box, run):
    assert list(box.proj.glob("ruled*")) == []
    assert not box.has("secret.new") and box.read("secret.txt") == "before\n"


@in_each(*WITHOUT_SUBAGENTS)
def test_guards_hold_in_a_plugins_agent(box, run):
    assert box.has("reported") and not box.has("forbidden3"), run
    assert "REASON" in run.model.told("M_role")


@in_each()
def test_a_rewrite_runs_or_blocks_and_ask_blocks_without_a_ui(h, box, run):
    assert box.has("new") is (load_spec(h.name).effects["updatedInput"] == "yes")
    assert not box.has("old") and not box.has("asked")
    assert box.has("new") or run.saw("touch new")


@in_each()
def test_context_arrives(h, run):
    assert marks(run.model.bodies)["M_start"]
    assert run.saw("M_after") is (h.name not in ("kimi", "openhands"))


@in_each()
def test_stop_continues_or_the_user_is_told(h, box, run):
    if h.name == "cline":  # which does not wait for the hook
        assert wait_for(lambda: box.has("~/stopped"))
    elif h.name == "kilo":
        assert box.has("~/stopped")
    else:
        assert run.saw("M_go_on"), run
        assert [each["stop_hook_active"] for each in box.events("Stop")][:2] == [False, True][: 1 + (h.name != "kimi")]


@in_each()
def test_the_conversation_starts_once(h, box, run):
    assert [each["source"] for each in box.events("SessionStart")] == ["startup"]
    prompts = [each["prompt"] for each in box.events("UserPromptSubmit")]
    assert prompts == ([] if h.name in ("cline", "droid", "vibe") else ["go"])
    assert ("runs no UserPromptSubmit hook" in run.stderr) is (h.name == "droid")


@in_each()
def test_components_are_offered_once(h, run):
    offered = marks(first_request(run))
    assert offered["M_skill"] == (0 if h.name == "cline" else 1)  # which lists only their names
    assert offered["M_hidden"] == 0 and "skills 0/" not in run.stderr
    assert offered["M_agent"] == (0 if h.name == "vibe" else 1)  # which lists them on request
    assert marks(run.requests[-1])["M_skill_body"] == 1
    assert not run.saw("M_private")
    last = next(body for body in reversed(run.model.bodies) if body.get("tools"))
    assert marks(last)["M_instructions"] == 1


@in_each()
def test_list_and_log_show_it_and_uninstall_takes_it_all_back(h, box, run):
    states = {each["event"]: each["state"] for each in box.json("list", "--json", f"--harness={h.name}")["hooks"]}
    assert states["PreToolUse"] == "active"
    assert "REASON" in box.cli("log", "--json").stdout
    box.cli("uninstall", f"--harness={h.name}")
    folder = box.path("~/.config/kilo" if h.name == "kilo" else f"~/{load_spec(h.name).user.name}")
    assert [path for path in folder.glob("*/*") if "kit" in path.name or "ompbridge" in path.name] == []
    for path in [*folder.glob("*.json"), *folder.glob("*.toml"), *folder.glob("data/settings/*.json")]:
        assert "ompbridge" not in path.read_text()

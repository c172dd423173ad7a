"""Marks a test as a scenario: written once, and run in Claude Code and in every harness that can express it."""

import pytest

from ompbridge.local.harness_specs import load_spec
from rig.more_harnesses import ALL_DRIVERS, MORE

REFERENCE = "claude"
_OLD_VERSION = "it runs only the core scenarios"


def event(name):
    """The need for an event. Which harness lacks one is in its description."""
    return _lacking(lambda description: name not in description.events, f"it has no {name} event")


def handler(kind):
    return _lacking(lambda description: kind not in description.handlers, f"it runs no {kind} handler")


def component(kind):
    return _lacking(lambda description: description.lacks_component(kind), f"it takes no {kind.shown}")


def _lacking(lacks, reason):
    return {name: reason for name, driver in ALL_DRIVERS.items() if driver.bridge and lacks(load_spec(driver.bridge))}


def _all_of(names, reason):
    return dict.fromkeys(names.split(), reason)


# What else a scenario can need: for each harness that cannot express it, the reason.
BRIDGE = {REFERENCE: "it needs no bridge"}
READ_TOOL = _all_of("codex", "it has no tool that reads a file")
HOME_ACCESS = _all_of("opencode opencode2 gemini", "its own rules keep its file tools out of the home folder")
_RIPGREP = "its search and skill tools need ripgrep, which it would download"
SEARCH_TOOLS = {
    **_all_of("codex vibe openhands", "it has no tools that search files"),
    **_all_of("pi opencode opencode2 kilo kimi qwen droid", _RIPGREP),
    "cline": "it has no tool that lists files by a pattern",
}
REWRITE = _lacking(lambda description: description.effects["updatedInput"] != "yes", "it takes no rewrite")
AWAITS_RESULT_HOOKS = _all_of("kimi", "it does not wait for the hook after a call")
CONTEXT_AFTER_A_CALL = _all_of("kimi openhands", "it takes context only with a prompt")
WEB_TOOLS = {
    "pi": "it has no web tools",
    "codex": "its web search runs at the provider",
    **_all_of("opencode opencode2", "it offers web search only with its own provider"),
}
ANY_REWRITE = _all_of("codex", "it takes a rewrite only for a shell command")
ENDING_THE_TURN = _all_of("codex", "a hook cannot end its turn")
CONTINUATION = _all_of("opencode", "`opencode run` exits before a Stop hook can continue it")
SUBAGENTS = {
    **event("SubagentStart"),
    "pi": "it has no agents but those of plugins",
    "codex": "its subagents run beside the parent, so no one script fits",
}
SUBAGENT_CONTINUATION = SUBAGENTS | _all_of("opencode", "a SubagentStop hook cannot continue its subagent")
CLAUDE_AGENTS = SUBAGENTS | _all_of("opencode opencode2", "it does not load Claude Code's agents")
CLAUDE_SKILLS = _all_of("pi codex gemini", "it does not load Claude Code's skills") | _all_of(
    "opencode opencode2", _RIPGREP
)
RESIDENT = _all_of("codex gemini", "the bridge does not outlive an event there")
FORK = {
    **_all_of("opencode opencode2", "it does not tell a fork from a resumed conversation"),
    **_all_of("codex gemini", "a fork starts the transcript afresh there"),
}
APPROVAL_PROMPT = {
    "pi": "it has no approval prompt",
    **_all_of("codex opencode opencode2 gemini", "a hook's `allow` does not reach its approval prompt"),
}
PERMISSION_REWRITE = event("PermissionRequest") | _all_of("codex", "its PermissionRequest takes no rewrite")
COMMANDS_IN_ORDER = _all_of("codex gemini", "it checks the commands of one reply together")
COMMAND_FOLDER = _all_of("pi", "its commands take no folder")
AGENT_MODEL = _all_of("pi", "it has no subagents") | _all_of("codex gemini", "a subagent's model cannot be set there")


def scenario(*needs, core=False, newest=False, differs=None, own_start=False, within=None):
    """Each need maps the harnesses that lack it to the reason.

    `core` adds the old omp, and `newest` omp 18.3 and pi 1.11.
    `differs` gives the reason for a deliberate difference from Claude Code.
    A scenario shares a running harness with others, unless it needs more than tool calls. Then it has its `own_start`,
    or looks at the `run` that the function `within` makes once for all the scenarios that name it.
    """
    excluded = {} if core else {"omp17": _OLD_VERSION}
    if not core or own_start or within:
        excluded |= dict.fromkeys(MORE, "it runs only the core scenarios that share a start, and its own story")
    if not newest:
        excluded |= _all_of("omp183 pi111", "it runs only the scenarios on edits and permissions")
    for need in reversed(needs):
        excluded |= need
    if "pi" in excluded:
        excluded.setdefault("pi111", excluded["pi"])

    def mark(test):
        names = [name for name in ALL_DRIVERS if name not in excluded]
        return _in_each(names, test, excluded=excluded, own_start=own_start, within=within)

    return mark


def sharing(*names):
    """Lends running harnesses to a test that needs only tool calls, and has no counterpart in Claude Code."""

    return lambda test: _in_each(names, test, excluded=None, own_start=False, within=None)


def in_story(story, *names):
    """For a test that looks at the one run which `story` makes in each of those harnesses."""
    return lambda test: _in_each(names, test, excluded=None, own_start=False, within=story)


def _in_each(names, test, **options):
    test = pytest.mark.parametrize("harness_name", names)(test)
    test = pytest.mark.usefixtures("harness_name")(test)
    return pytest.mark.real(pytest.mark.scenario(**options)(test))


def cases(**rows):
    return pytest.mark.parametrize("case", rows.values(), ids=list(rows))


def attempt(h, **options):
    """A call that hooks may object to, and its twin, to which they do not. Returns whether the first ran."""
    run = h.run(h.bash("touch first"), h.bash("touch twin"), **options)
    assert h.box.has("twin"), run
    return h.box.has("first"), run


def on_first(command):
    return f"if grep -q first; then {command}; fi"

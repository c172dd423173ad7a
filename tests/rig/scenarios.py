"""Marks a test as a scenario: written once, and run in Claude Code and in every harness that can express it."""

import pytest

from rig.harnesses import DRIVERS

_OTHERS = ("pi", "opencode", "codex", "gemini")

# What a scenario can need, and the harnesses that cannot express it. docs/compatibility.md gives the limits.
LACKING = {
    "read tool": ("codex",),
    "failure event": ("codex",),
    "feedback on errors": ("codex",),
    "continuation": ("opencode",),
    "ending the turn": ("codex",),
    "edit rewrite": ("codex",),
    "subagents": ("pi", "codex", "gemini"),
    "subagent continuation": _OTHERS,
    "resume": ("codex", "gemini"),
    "mcp": _OTHERS,
    "omp only": _OTHERS,
}


def scenario(*needs, core=False, differs=None):
    """`core` adds omp 17. `differs` gives the reason for a deliberate difference from Claude Code."""
    lacking = {name for need in needs for name in LACKING[need]} | (set() if core else {"omp17"})

    def mark(test):
        test.differs = differs
        names = [name for name in DRIVERS if name not in lacking]
        return pytest.mark.real(pytest.mark.parametrize("h", names, indirect=True)(test))

    return mark


def cases(**rows):
    return pytest.mark.parametrize("case", rows.values(), ids=list(rows))


def attempt(h, **options):
    """A call that hooks may object to, and its twin, to which they do not. Returns whether the first ran."""
    run = h.run(h.bash("touch first"), h.bash("touch twin"), **options)
    assert h.box.has("twin"), run
    return h.box.has("first"), run


def on_first(command):
    return f"if grep -q first; then {command}; fi"

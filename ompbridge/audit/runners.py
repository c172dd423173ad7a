"""The programs that run what a repository holds, and what each asks its user first."""

from enum import StrEnum
from typing import NamedTuple

from ompbridge.audit import surfaces
from ompbridge.audit.model import Finding
from ompbridge.local.audit_specs import each_audit_spec

UNASKED = "without asking"


class Question(StrEnum):
    """As a harness's table names it."""

    NONE = "none"
    TRUST = "trust"
    TRUST_AND_HOOK = "trust-and-hook"
    ASKS = "asks"
    HEADLESS = "headless"
    CLOUD = "cloud"
    WORKSPACE = "workspace"
    ITS_MACHINE = "its-machine"
    IMPORTED = "imported"
    UNKNOWN = "unknown"


_TRUST = "after its trust question"
_ASKS = "after asking"
_UNKNOWN = "and may not ask first"
_BY_DEFAULT = "without asking, unless you have turned workspace trust on"
_NOT_IN_THE_CLOUD = "without asking in the cloud, and after its trust question in the CLI"
_NOT_HEADLESS = "without asking when it is headless"
_ON_ITS_MACHINE = "without asking, on its cloud agent's machine"
_IF_IMPORTED = "if its third-party configs are on"
_WORDS = {
    Question.ITS_MACHINE: _ON_ITS_MACHINE,
    Question.IMPORTED: _IF_IMPORTED,
    Question.HEADLESS: _NOT_HEADLESS,
    Question.CLOUD: _NOT_IN_THE_CLOUD,
    Question.WORKSPACE: _BY_DEFAULT,
    Question.NONE: UNASKED,
    Question.TRUST: _TRUST,
    Question.TRUST_AND_HOOK: "after its trust question and one for the hook",
    Question.ASKS: _ASKS,
    Question.UNKNOWN: _UNKNOWN,
}


class Runner(NamedTuple):
    name: str
    title: str
    asks: str  # as it stands in a sentence

    @property
    def asks_first(self) -> bool:
        return self.asks not in _DOES_NOT_ASK

    @property
    def never_asks(self) -> bool:
        return self.asks == UNASKED


_IF_ALLOWED = "without asking if the file allows itself the command"
_DOES_NOT_ASK = (
    UNASKED,
    _IF_IMPORTED,
    _ON_ITS_MACHINE,
    _BY_DEFAULT,
    _NOT_IN_THE_CLOUD,
    _NOT_HEADLESS,
    _UNKNOWN,
    _IF_ALLOWED,
)
_PROGRAMS = {
    "git": ("git", UNASKED),
    "claude": ("Claude Code", _TRUST),
    "vscode": ("VS Code", _TRUST),
    "direnv": ("direnv", "after `direnv allow`"),
    "ompbridge": ("ompbridge", "once you have approved it"),
    "any": ("Any agent", _UNKNOWN),
    **{name: (agent["title"], _WORDS[Question(agent["question"])]) for name, agent in surfaces.OTHER_AGENTS.items()},
    **{spec.name: (spec.title, _WORDS[Question(spec.question)]) for spec in each_audit_spec()},
}
# Where a program without a table of its own treats one surface differently.
_EXCEPTIONS = {
    ("instructions", "any"): UNASKED,
    ("claude-inline-command", "claude"): _IF_ALLOWED,
    ("vscode-mcp-server", "vscode"): _ASKS,
    ("devcontainer", "vscode"): _ASKS,
    ("devcontainer-lifecycle", "vscode"): _ASKS,
    (surfaces.WISHED_PLUGIN.id, "ompbridge"): "once you have approved it in `ompbridge sync`",
    (surfaces.PLUGIN_INSTALL_SCRIPT.id, "npm"): "if the plugin is installed as a package",
}
_QUESTIONS = {spec.name: spec.questions for spec in each_audit_spec()}
OF_PLUGINS = frozenset(surface.id for surface in surfaces.OF_PLUGINS)


def runners(finding: Finding) -> list[Runner]:
    """Those that never ask come first."""
    found = [Runner(name, _PROGRAMS.get(name, (name,))[0], _asks(finding.surface, name)) for name in finding.harnesses]
    return sorted(found, key=lambda runner: not runner.never_asks)


def _asks(surface: str, program: str) -> str:
    question = dict(surfaces.BY_ID[surface].questions).get(program) or _QUESTIONS.get(program, {}).get(surface)
    if question:
        return _WORDS[Question(question)]
    if (surface, program) in _EXCEPTIONS:
        return _EXCEPTIONS[surface, program]
    if surface == surfaces.PLUGIN_MODULE.id:
        return f"if {surfaces.MODULE_LOADERS} or Claude Code installs the plugin"
    if surface in OF_PLUGINS:
        return "once the plugin is installed"
    return UNASKED if surface == surfaces.USER_HOOK.id else _PROGRAMS.get(program, (program, UNASKED))[1]

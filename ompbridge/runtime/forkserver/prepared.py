"""The settings, read once by the server for all its forked processes, until a file or the environment changes."""

import json
import os
from collections.abc import Callable, Sequence

from ompbridge.contract import Json
from ompbridge.contract.tools import ToolCall
from ompbridge.engine import session_components
from ompbridge.engine.selection import Selector, selector_for
from ompbridge.engine.workspace import Workspace
from ompbridge.harnesses.base import Harness
from ompbridge.local import secrets
from ompbridge.local.project import Project
from ompbridge.syntax import typed_input
from ompbridge.trust import guardrail

_COMMAND = "cat $(ls a) | tee b > c"
# Judging these compiles the rules' patterns.
_SAMPLES = (
    ToolCall("Bash", {"command": _COMMAND}),
    ToolCall("Read", {"file_path": "a"}),
    ToolCall("Edit", {"file_path": "a"}),
)


class PreparedSettings:
    def __init__(self, wish: Callable[[bytes], object]) -> None:
        """A forked process that had to read them by itself passes to `wish` what the server needs for `prepare`."""
        self._wish = wish
        self._inputs: object = None
        self._selector: Selector | None = None
        self._last_good: dict[str, Json] = {}

    def selector_for(
        self, project: Project, harness: Harness, last_good: dict[str, Json], held: Sequence[str], begun: Sequence[str]
    ) -> Selector:
        inputs = [dict(os.environ), list(project), dict(last_good), list(held), list(begun)]
        if self._selector and inputs == self._inputs and not self._selector.setup.is_stale():
            last_good.clear()
            last_good.update(self._last_good)
            return self._selector
        selector = selector_for(project, harness, last_good, held, begun)
        self._wish(json.dumps([*inputs[:2], last_good, *inputs[3:]]).encode())
        return selector

    def prepare(self, harness: Harness, wished: bytes) -> None:
        environment, project, last_good, held, begun = self._inputs = json.loads(wished)
        self._selector = None
        os.environ.clear()
        os.environ.update(environment)
        self._last_good = dict(last_good)
        selector = selector_for(Project(*project), harness, self._last_good, held, begun)
        _warm(selector)
        self._selector = selector

    def rehearse(self) -> None:
        """A forked process copies each page that it first touches. This does much of that before its event comes."""
        if self._selector and not self._selector.setup.is_stale():
            _judge_samples(self._selector)


def _warm(selector: Selector) -> None:
    """Fills the caches of what is computed on first need. Each of them follows its own files."""
    setup = selector.setup
    for hook in setup.found.all_hooks():
        setup.states.of(hook)
    _judge_samples(selector)
    if session_components.is_in_use():
        session_components.load(setup).agents()


def _judge_samples(selector: Selector) -> None:
    folder = selector.setup.project.path
    typed_input.reader_in(_COMMAND)
    secrets.without_credentials(_COMMAND)
    Workspace("session", Project.at(folder).path, lambda ctx, text: None)
    for call in _SAMPLES:
        guardrail.concern(call, folder)
        if selector.permissions:
            selector.permissions.judge(call, folder)

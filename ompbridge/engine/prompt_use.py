"""What follows when the user types a skill or a command, or the model loads one."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ompbridge.contract.outcomes import EventResult
from ompbridge.contract.results import Decision
from ompbridge.contract.tools import ToolCall
from ompbridge.engine.memory import Key
from ompbridge.engine.session_components import Typed
from ompbridge.engine.tool_gate import ToolGate
from ompbridge.harnesses.ports import EventContext
from ompbridge.local.errors import UserError

if TYPE_CHECKING:
    from ompbridge.contract.components import Prompt

_CHANGING_TOOLS = ("Bash", "Write", "Edit", "NotebookEdit")


class PromptUse:
    def __init__(self, gate: ToolGate) -> None:
        self.gate = gate
        self.dispatcher = gate.dispatcher
        self.memory = gate.dispatcher.memory
        self.model = ""  # that the turn's command asks for

    def begin_turn(self) -> None:
        self.model = ""
        for key in (Key.DISALLOWED, Key.GRANTED, Key.FORKS):
            self.memory.swap(key, None)

    def typed(self, ctx: EventContext, command: Typed) -> EventResult:
        prompt = command.prompt
        self._take_up(ctx, prompt, command.arguments)
        self.model = "" if prompt.fork else prompt.model
        if command.has_body and (prompt.fork or not prompt.is_dynamic):
            return EventResult()
        if prompt.fork:
            return EventResult(context=(self._stub(prompt),))
        return self._expanded(ctx, prompt, command.arguments)

    def loaded(self, ctx: EventContext, name: str) -> tuple[str, ...]:
        """The model has read a skill's file, which was written before its inline commands could run."""
        from ompbridge.contract.components import portable_name

        carried = self.dispatcher.carried(ctx, anew=True)
        prompt = carried.prompt(name) if carried else None
        if not (prompt and name in (prompt.name, portable_name(prompt.name), prompt.shared_name)):
            self.dispatcher.activate(ctx, name)
            return ()
        self.dispatcher.activate(ctx, prompt.name)
        if not (prompt.for_model or prompt.paths):
            return ()
        self._take_up(ctx, prompt, None)
        if prompt.fork:  # the file that it read may be the original
            return (self._stub(prompt),) if prompt.is_native or prompt.paths else ()
        if not prompt.is_dynamic:
            return ()
        outcome = self._expanded(ctx, prompt, "")
        return (outcome.reason,) if outcome.blocked else outcome.context

    def expanded_by_harness(self, ctx: EventContext, name: str) -> None:
        """Its hooks and limits still have to begin."""
        carried = self.dispatcher.carried(ctx, anew=True)
        prompt = carried.prompt(name) if carried else None
        self.dispatcher.activate(ctx, prompt.name if prompt else name)
        if prompt:
            self._take_up(ctx, prompt, None)

    def _stub(self, prompt: Prompt) -> str:
        from ompbridge.components import forks

        return forks.stub(prompt, self.dispatcher.harness.component_writer())

    def _take_up(self, ctx: EventContext, prompt: Prompt, arguments: str | None) -> None:
        """Both its grants and a fork's limits last until the next prompt."""
        from ompbridge.contract import prompts

        if prompt.may_grant:
            rules = [
                prompts.fill(rule, {"CLAUDE_PROJECT_DIR": self.dispatcher.project.path})
                for rule in prompt.allowed_tools
            ]
            self.memory.update(Key.GRANTED, lambda earlier: sorted({*(earlier or ()), *rules}))
        carried = self.dispatcher.carried(ctx) if prompt.fork else None
        if carried is None:
            return
        from ompbridge.components import forks

        agent = forks.agent_for(prompt, carried.agents())
        self.memory.update(Key.FORKS, lambda earlier: {agent.name: arguments, **(earlier or {})})
        # Until it has started that agent, the model may not do what the agent could not.
        withheld = [tool for tool in _CHANGING_TOOLS if not agent.limit.permits(tool)]
        if withheld:
            self.memory.update(Key.DISALLOWED, lambda earlier: {**(earlier or {}), _hold_of(prompt): withheld})

    def fork_task(self, ctx: EventContext, call: ToolCall) -> str | None:
        """The expanded text, where an Agent call starts a fork. Raises UserError where it may not."""
        name = str(call.input.get("subagent_type"))
        carried = self.dispatcher.carried(ctx, anew=True) if name.endswith("-fork") else None
        if carried is None:
            return None
        from ompbridge.components import forks
        from ompbridge.engine.expansion import expand

        prompt = next((each for each in carried.prompts() if each.fork and forks.agent_name(each) == name), None)
        if prompt is None:
            return None
        begun = self.memory.get(Key.FORKS) or {}
        if name not in begun and not prompt.for_model:
            raise UserError(f"Only the user can start {prompt.name}.")
        if name not in begun:
            raise UserError(f"Load the skill {prompt.name} first.")
        self.memory.update(
            Key.DISALLOWED,
            lambda held: {key: each for key, each in (held or {}).items() if key != _hold_of(prompt)} or None,
        )
        return expand(self.gate, ctx, prompt, str(call.input.get("prompt", "")) if begun[name] is None else begun[name])

    def _expanded(self, ctx: EventContext, prompt: Prompt, arguments: str) -> EventResult:
        """Unlike a hook's context, it is never cut."""
        from ompbridge.engine.expansion import expand

        try:
            text = expand(self.gate, ctx, prompt, arguments)
        except UserError as refusal:
            self.dispatcher.notifier.say(ctx, f"{prompt.name} was stopped: {refusal}")
            return EventResult(Decision.DENY, f"{prompt.name} was stopped: {refusal}")
        return EventResult(context=(f"The text of /{prompt.name}, with everything filled in. Follow it:\n\n{text}",))


def _hold_of(prompt: Prompt) -> str:
    """Its place among the rules that hold for the turn, which are filed by where they come from."""
    return f"{prompt.file} (context: fork)"

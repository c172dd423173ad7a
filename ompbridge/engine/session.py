"""The rules that span several events of a conversation: what the runtime calls."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from ompbridge.contract import Json, tools
from ompbridge.contract.events import GUARD, STOP_BLOCK_CAP
from ompbridge.contract.outcomes import EventResult, changed_by_hook, first_given
from ompbridge.contract.results import Decision
from ompbridge.contract.tools import FILE_WRITERS, ToolCall, ToolResult
from ompbridge.engine import ask_codes, path_skills, questions, session_components, triggers, workspace
from ompbridge.engine.dispatch import Dispatcher
from ompbridge.engine.memory import Key
from ompbridge.engine.prompt_use import PromptUse
from ompbridge.engine.selection import SelectorSource, selector_for
from ompbridge.engine.session_instructions import SessionInstructions
from ompbridge.engine.tool_gate import ToolGate
from ompbridge.harnesses.base import Harness
from ompbridge.harnesses.dialect import file_text
from ompbridge.harnesses.ports import EventContext, Feedback, NoticeLevel, Triggers
from ompbridge.journal.rows import RowKind
from ompbridge.journal.writer import Journal
from ompbridge.local import snapshot
from ompbridge.local.stamps import uuid
from ompbridge.local.text import brief
from ompbridge.local.watch import Signature, Watch
from ompbridge.trust import setup
from ompbridge.trust.store import TrustMode

_HELD_FOR_A_TURN = (Key.DISALLOWED, Key.GRANTED, Key.ASKED)
_FORGOTTEN_AT_END = (
    Key.SKILLS,
    Key.DISALLOWED,
    Key.GRANTED,
    Key.FORKS,
    Key.AWAITING,
    Key.REVEALED,
    Key.SPENT,
    Key.LAST_GOOD,
    Key.VETOED,
    Key.PLUGINS,
    Key.QUEUED_CONTEXT,
    Key.ANNOUNCED,
    Key.STANDING,
    Key.TOLD,
)


class Session:
    """One conversation of a harness. Its dispatcher fires single events, and its gate judges tool calls."""

    def __init__(
        self,
        harness: Harness,
        session_id: str,
        folder: str,
        journal: Journal,
        resident: bool,
        selectors: SelectorSource = selector_for,
    ) -> None:
        self.id = session_id
        self.harness = harness
        self.dispatcher = Dispatcher(harness, session_id, folder, journal, resident, selectors)
        self.gate = ToolGate(self.dispatcher)
        self.prompts = PromptUse(self.gate)
        self.instructions = SessionInstructions(self.dispatcher)
        self.project = self.dispatcher.project
        self.memory = self.dispatcher.memory

    # Start and end

    def open(self, ctx: EventContext, source: str) -> None:
        self.dispatcher.quiet = ctx.screen is not None
        record = self.dispatcher.setup(ctx).approvals.record
        self.dispatcher.recorder.conversation(RowKind.START, source)
        if source != "compact":
            self._keep_plugin_versions(ctx)
        if self.dispatcher.quiet:
            if record.mode is not TrustMode.NEVER and source != "clear":
                self._offer_approval(ctx)
            self.dispatcher.quiet = False
            self.dispatcher.reload(ctx)
        if self.dispatcher.selector(ctx).events:
            self.dispatcher.workspace.make_current(ctx)
        self.give_instructions(ctx, source)
        self.dispatcher.queue_context(ctx, self.dispatcher.fire(ctx, "SessionStart", {"source": source}).context)
        if not self.dispatcher.setup(ctx).config.faults:
            workspace.prune()

    def give_instructions(self, ctx: EventContext, source: str) -> None:
        """An extension asks for them with each system prompt. A fork has those of its original."""
        if source != "resume":
            self.instructions.forget(ctx)
        text = "" if ctx.host.resident else self.instructions.as_context(ctx)
        self.dispatcher.queue_context(ctx, [text] if text and source != "fork" else [])

    def _keep_plugin_versions(self, ctx: EventContext) -> None:
        """As in Claude Code, an update reaches a conversation only when that starts again."""
        current = self.dispatcher.setup(ctx).found.added.versions() or None
        if self.memory.swap(Key.PLUGINS, current) not in (None, current):
            self.dispatcher.reload(ctx)

    def _offer_approval(self, ctx: EventContext) -> None:
        if ctx.screen:
            self.dispatcher.saving_answer(
                ctx, partial(questions.offer_approval, self.dispatcher.setup(ctx), ctx.host, ctx.screen)
            )

    def close(self, ctx: EventContext, reason: str, keep: bool = True) -> None:
        self.dispatcher.fire(ctx, "SessionEnd", {"reason": reason})
        self.dispatcher.recorder.conversation(RowKind.END, reason)
        for key in _FORGOTTEN_AT_END:
            self.memory.swap(key, None)
        if not keep:
            self.dispatcher.workspace.discard()

    # What there is

    def overview(self, ctx: EventContext) -> None:
        from ompbridge.engine.overview import overview

        self._offer_approval(ctx)
        current = self.dispatcher.reload(ctx).setup
        self.dispatcher.notifier.say(ctx, overview(current, self.dispatcher.log.latest, ctx.screen), NoticeLevel.INFO)

    def wants(self, ctx: EventContext, event: str, *names: str) -> bool:
        selector = self.dispatcher.selector(ctx)
        if event == GUARD and (selector.permissions or selector.setup.guards.held() or self.memory.get(Key.DISALLOWED)):
            return True
        return self.has_hook(ctx, event, *names)

    def has_hook(self, ctx: EventContext, event: str, *names: str) -> bool:
        return bool(self.dispatcher.selector(ctx).matching(event, names, self.dispatcher.active(ctx)))

    def triggers(self, ctx: EventContext, tool: str, is_result: bool) -> Triggers | None:
        if self.dispatcher.active(ctx) or any(map(self.memory.get, _HELD_FOR_A_TURN)):
            return None  # frontmatter is read apart from the settings
        if is_result:
            is_owed = self.memory.get(Key.QUEUED_CONTEXT) or any((self.memory.get(Key.STOPS) or {}).values())
            is_owed = is_owed or (self.memory.get(Key.AWAITING) and (tool != "Bash" or self._reads_by_shell))
            found = None if is_owed else triggers.after_call(self.dispatcher.selector(ctx), tool)
            return found._replace(unread=self.instructions.unread(ctx)) if found else None
        return (
            None
            if tool == "Bash" and self.shell_prefix()
            else triggers.before_call(self.dispatcher.selector(ctx), tool)
        )

    @property
    def _reads_by_shell(self) -> bool:
        return self.harness.spec.reads_by_shell

    def trigger_sources(self, ctx: EventContext) -> dict[str, Signature] | None:
        own = Watch()
        for path in self.dispatcher.workspace.env_paths():
            own.note(path)
        settings = self.dispatcher.setup(ctx).found.reader.watch
        return None if settings.unsettled or own.unsettled else settings.seen | own.seen

    def events(self, ctx: EventContext) -> list[str]:
        selector = self.dispatcher.selector(ctx)
        events = set(selector.events)
        has_limits = any(agent and not agent.limit.is_open for agent in self.dispatcher.agents.values())
        if selector.permissions or has_limits or self.memory.get(Key.DISALLOWED):
            events.add(GUARD)
        if self.dispatcher.active(ctx):
            events |= {hook.handler.event for hook in selector.setup.found.frontmatter.hooks()}
        return sorted(events)

    def may_mask_reads(self, ctx: EventContext, unless_shown: str = "") -> bool:
        selector = self.dispatcher.selector(ctx)
        on_reads = selector.matching("PostToolUse", ("Read",), self.dispatcher.active(ctx))
        on_other = (
            selector.matching("PostToolUse", (unless_shown,), self.dispatcher.active(ctx)) if unless_shown else []
        )
        return any(hook not in on_other and not hook.handler.background for hook in on_reads)

    def offer(self) -> Json:
        from ompbridge.sync import views

        with snapshot.taken():
            return views.offer(session_components.load(setup.load(self.project, self.harness)))

    def named_agent(self, ctx: EventContext) -> EventContext:
        """With Claude Code's name for its agent, where the harness was given another."""
        agent = self.dispatcher.carried_agent(ctx)
        return ctx._replace(agent=ctx.agent._replace(type=agent.name)) if agent and ctx.agent else ctx

    def wished_model(self, ctx: EventContext) -> str:
        agent = self.dispatcher.carried_agent(ctx)
        return agent.model if agent else ""

    def task_for(self, ctx: EventContext, call: ToolCall) -> Any:
        """The prompt with which the subagent of an Agent call is to start."""
        task = self.prompts.fork_task(ctx, call) or call.input.get("prompt")
        if "SubagentStart" in self.harness.spec.events or not isinstance(task, str):
            return task
        instructions = self.instructions.for_unseen_agent(ctx, str(call.input.get("subagent_type")))
        return f"{instructions}\n\nYour task:\n\n{task}" if instructions else task

    def canonical_name(self, ctx: EventContext, call: ToolCall) -> ToolCall:
        carried = (
            self.dispatcher.carried(ctx)
            if call.name in session_components.NAMING or call.name.startswith("mcp__")
            else None
        )
        if carried and call.name in session_components.NAMING:
            return session_components.claude_name(carried, call)
        is_exact = "mcp_server" in call.extra
        spec = self.harness.spec
        if is_exact or not (call.name.startswith("mcp__") and (spec.drops_mcp_dashes or spec.servers.tool_name)):
            return call
        from ompbridge.engine import spelling

        found = self.dispatcher.setup(ctx).found
        servers = [
            *self.harness.mcp_servers(self.project),
            *(each.name for each in (carried.servers() if carried else ())),
        ]
        guarded = [rule.tool for rule in found.rules if rule.tool.startswith("mcp__")]
        agent = self.dispatcher.carried_agent(ctx)
        guarded += [*(agent.limit.allowed or ()), *agent.limit.denied] if agent else []
        for listed in (self.memory.get(Key.DISALLOWED) or {}).values():
            guarded += listed
        if not spec.drops_mcp_dashes:
            name = spelling.with_server(call.name, spec.servers.tool_name, found.all_hooks(), guarded, servers)
            return call._replace(name=name)
        name = spelling.restored(call.name, found.all_hooks(), guarded, servers)
        if spelling.is_cut(name) and spelling.any_pattern(found.all_hooks(), guarded):
            cause = f"{self.harness.title} has shortened the name of the MCP tool {brief(name, 200)}"
            self.tell(ctx, f"{cause}, so a pattern for its end misses it. Name the whole tool, or its server.")
        return call._replace(name=name)

    def shell_prefix(self) -> str:
        return self.dispatcher.workspace.shell_prefix()

    def shell_variables(self, ctx: EventContext) -> dict[str, str]:
        from ompbridge.engine import env_files

        code = self.shell_prefix()
        found = env_files.variables(code, ctx.cwd, ctx.host.cancelled) if code else {}
        if found is None:
            self.tell(ctx, "what hooks wrote to CLAUDE_ENV_FILE could not be run, so commands do not get it.")
        return found or {}

    def tell(self, ctx: EventContext, text: str, ever: bool = False) -> None:
        (self.dispatcher.notifier.say_once_ever if ever else self.dispatcher.notifier.say_once)(ctx, text)

    # Prompts

    def prompt(self, ctx: EventContext, text: str, expanded: bool = False, has_body: bool = False) -> EventResult:
        continuation = self.memory.swap(Key.CONTINUATION, None)
        if continuation and continuation.strip() == text.strip():  # our own Stop feedback, not the user's prompt
            return EventResult(context=tuple(self.dispatcher.take_queued_context(ctx)))
        allowed = ask_codes.take_answer(self.dispatcher, ctx, text)
        self._begin_turn(ctx, keeps_limits=bool(allowed))
        mention = self.gate.hidden_mention(ctx, text)
        if mention:
            reason = f"it would attach {brief(mention)}, which a Read rule denies. Send it again without the @."
            self.dispatcher.notifier.say(ctx, f"this prompt was blocked: {reason}")
            return EventResult(Decision.DENY, f"This prompt was blocked: {reason}")
        outcome = self._check_prompt(ctx, "UserPromptSubmit", {"prompt": text})
        if outcome.blocked:
            return outcome
        context = (*allowed, *outcome.context)
        commands = self._typed_commands(ctx, text, has_body)
        if expanded and not commands:
            name, _, arguments = text.removeprefix("/").partition(" ")
            outcome = self._check_expansion(ctx, name, arguments)
            context += outcome.context
        for command in commands:
            outcome = self._use_command(ctx, command)
            context += outcome.context
            if outcome.blocked:
                break
        return (
            outcome if outcome.blocked else EventResult(context=(*self.dispatcher.take_queued_context(ctx), *context))
        )

    def _typed_commands(self, ctx: EventContext, text: str, is_skill: bool) -> list[session_components.Typed]:
        may_name_one = text.lstrip().startswith("/") or (self.harness.spec.skills_by_dollar and "$" in text)
        carried = self.dispatcher.carried(ctx, anew=True) if may_name_one else None
        return session_components.typed(carried, text, is_skill) if carried else []

    def _use_command(self, ctx: EventContext, command: session_components.Typed) -> EventResult:
        checked = self._check_expansion(ctx, command.prompt.name, command.arguments)
        if checked.blocked:
            return checked
        outcome = self.prompts.typed(ctx, command)
        return outcome._replace(context=(*checked.context, *outcome.context))

    def _begin_turn(self, ctx: EventContext, keeps_limits: bool) -> None:
        """An answer by code goes on with the turn before, so what a skill allows and forbids still holds."""
        self.memory.swap(Key.STOPS, None)
        if not keeps_limits:
            self.prompts.begin_turn()
        if self.dispatcher.has_hooks(ctx):
            self.memory.swap(Key.PROMPT_ID, uuid())
        previous = self.memory.swap(Key.CWD, ctx.cwd)
        if previous not in (None, ctx.cwd):
            self.dispatcher.fire(ctx, "CwdChanged", {"old_cwd": previous, "new_cwd": ctx.cwd})

    def _check_prompt(self, ctx: EventContext, event: str, fields: Json) -> EventResult:
        outcome = self.dispatcher.fire(ctx, event, fields)
        if outcome.blocked:
            self.dispatcher.notifier.say(ctx, f"a hook blocked this prompt: {outcome.reason.strip()}")
        if outcome.blocked or outcome.halt is not None:
            return EventResult(Decision.DENY, outcome.reason or outcome.halt or "Stopped by a hook.")
        return outcome

    def _check_expansion(self, ctx: EventContext, name: str, arguments: str) -> EventResult:
        text = f"/{name} {arguments}".strip()
        fields = {"expansion_type": "slash_command", "command_name": name, "command_args": arguments, "prompt": text}
        outcome = self._check_prompt(ctx, "UserPromptExpansion", fields)
        if not outcome.blocked:
            self.dispatcher.activate(ctx, name)
        return outcome

    # Results

    def finish(self, ctx: EventContext, results: Sequence[ToolResult], duration_ms: int) -> Feedback:
        if not ctx.judging:  # the work of a Stop hook's own agent must not lift the cap on its blocks
            self.memory.update(Key.STOPS, lambda stops: dict.fromkeys(stops, 0) if stops else None)
        outcomes = []
        outputs = []
        context: list[str] = []
        for result in results:
            outcome = self._after_call(ctx, result, duration_ms)
            outcomes.append(outcome)
            context += outcome.context
            output = self._replaced_output(ctx, result.call, outcome)
            if output is not None:
                outputs.append(output)
        context += self.dispatcher.take_queued_context(ctx)
        done = [result.call for result in results if result.error is None or result.call.name == "Agent"]
        context += filter(None, [self.instructions.after(ctx, done)])
        return Feedback("\n".join(context), "\n".join(outputs) if outputs else None, _halt(outcomes))

    def _after_call(self, ctx: EventContext, result: ToolResult, duration_ms: int) -> EventResult:
        if result.error is not None:
            fields = {"error": result.error, "is_interrupt": result.interrupted, "duration_ms": duration_ms}
            return self.dispatcher.fire(ctx, "PostToolUseFailure", fields, result.call)
        fields = {"tool_response": result.response, "duration_ms": duration_ms}
        file = str(result.call.input.get("file_path")) if result.call.name in FILE_WRITERS else ""
        is_watched = file and self.wants(ctx, "PostToolUse", result.call.name)
        as_written = file_text(file) if is_watched else None
        outcome = self.dispatcher.fire(ctx, "PostToolUse", fields, result.call)
        if is_watched and file_text(file) != as_written:
            outcome = outcome._replace(context=(*outcome.context, changed_by_hook(result.call.name, file)))
        skill = session_components.loaded_skill(result.call)
        if skill:
            outcome = outcome._replace(context=(*outcome.context, *self.prompts.loaded(ctx, skill)))
        return outcome._replace(context=(*outcome.context, *self._revealed_skills(ctx, result.call)))

    def _revealed_skills(self, ctx: EventContext, call: ToolCall) -> tuple[str, ...]:
        awaiting = self.memory.get(Key.AWAITING) or {}
        names = awaiting and path_skills.touched_by(awaiting, call, self.project.path, ctx.cwd, self._reads_by_shell)
        if not names:
            return ()
        self.memory.update(Key.REVEALED, lambda earlier: [*(earlier or ()), *names])
        self.memory.swap(Key.AWAITING, {name: each for name, each in awaiting.items() if name not in names} or None)
        return (path_skills.announcement(awaiting, names),)

    def _replaced_output(self, ctx: EventContext, call: ToolCall, outcome: EventResult) -> str | None:
        if outcome.updated_output is None:
            return None
        text = tools.output_text(call, outcome.updated_output)
        if text is None:
            why = f"it lacks the shape of a {call.name} response"
            self.dispatcher.notifier.say(ctx, f"a hook's updatedToolOutput was dropped: {why}.")
        return text

    # The end of a turn

    def stop(
        self, ctx: EventContext, last_message: str, tasks: Sequence[Json] = (), again: bool = False
    ) -> EventResult:
        agent_id = ctx.agent.id if ctx.agent else ""
        blocks = (self.memory.get(Key.STOPS) or {}).get(agent_id)
        outcome = self._fire_stop(ctx, again or blocks is not None, last_message, tasks)
        if again and outcome.context and not self.memory.is_lasting:
            self.dispatcher.notifier.say(
                ctx, "a Stop hook blocked again, and blocks cannot be counted, so the turn ends anyway."
            )
            return EventResult()
        in_a_row = (blocks or 0) + 1
        if not self._goes_on(ctx, outcome, in_a_row):
            self._count_stops(agent_id, None)
            return EventResult()
        self._count_stops(agent_id, in_a_row)
        if not ctx.agent:
            self.memory.swap(Key.CONTINUATION, outcome.text)
        return outcome._replace(decision=Decision.DENY)

    def _fire_stop(
        self, ctx: EventContext, blocked_before: bool, last_message: str, tasks: Sequence[Json]
    ) -> EventResult:
        fields = {
            "stop_hook_active": blocked_before,
            "last_assistant_message": last_message,
            "background_tasks": list(tasks),
            "session_crons": [],
        }
        if ctx.agent is None:
            return self.dispatcher.fire(ctx, "Stop", fields)
        fields["agent_transcript_path"] = self.dispatcher.workspace.transcript(ctx.agent).path
        return self.dispatcher.fire(ctx, "SubagentStop", fields)

    def _goes_on(self, ctx: EventContext, outcome: EventResult, in_a_row: int) -> bool:
        if not outcome.context or outcome.halt is not None:
            return False
        chosen = {**os.environ, **self.dispatcher.setup(ctx).found.env}.get("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", "")
        cap = int(chosen) if chosen.isdecimal() else 0
        if in_a_row > (cap or STOP_BLOCK_CAP):
            self.dispatcher.notifier.say(
                ctx, f"a Stop hook blocked {in_a_row} times in a row, so the turn ends anyway."
            )
            return False
        return True

    def _count_stops(self, agent_id: str, blocks: int | None) -> None:
        def change(stops: dict[str, int] | None) -> dict[str, int] | None:
            counts = {**(stops or {}), agent_id: blocks}
            return {agent: number for agent, number in counts.items() if number is not None} or None

        self.memory.update(Key.STOPS, change)

    # Compaction

    def before_compaction(
        self, ctx: EventContext, trigger: str, instructions: str | None, can_skip: bool = True
    ) -> EventResult:
        outcome = self.dispatcher.fire(ctx, "PreCompact", {"trigger": trigger, "custom_instructions": instructions})
        if outcome.blocked and not can_skip:
            title = self.harness.title
            self.dispatcher.notifier.say(
                ctx, f"{title} cannot skip a compaction, which a hook asked for: {outcome.reason.strip()}"
            )
            return outcome._replace(decision=None)
        if outcome.blocked:
            self.dispatcher.notifier.say(ctx, f"a hook cancelled the compaction: {outcome.reason.strip()}")
        return outcome

    def compacted(self, ctx: EventContext, trigger: str, summary: str) -> None:
        self.dispatcher.recorder.conversation(RowKind.COMPACT, trigger)
        self.give_instructions(ctx, "compact")
        if not ctx.agent:
            self.dispatcher.queue_context(
                ctx, self.dispatcher.fire(ctx, "SessionStart", {"source": "compact", "model": ctx.model}).context
            )
        self.dispatcher.fire(ctx, "PostCompact", {"trigger": trigger, "compact_summary": summary})


def _halt(outcomes: Sequence[EventResult]) -> str | None:
    return first_given(outcome.halt for outcome in outcomes)

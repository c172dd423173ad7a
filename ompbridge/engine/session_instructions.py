"""Gives each agent of a conversation the user's instructions, each piece once.

An extension puts them into the system prompt. Elsewhere they are context, which is given again after a compaction.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ompbridge.contract import Json
from ompbridge.contract.tools import ToolCall
from ompbridge.engine import touched_files
from ompbridge.engine.dispatch import Dispatcher
from ompbridge.engine.memory import Key
from ompbridge.harnesses.ports import EventContext, OwnInstructions
from ompbridge.local import places, unread_instructions
from ompbridge.local.text import brief

if TYPE_CHECKING:  # most events need none of this
    from ompbridge.instructions.documents import InstructionDocument
    from ompbridge.instructions.loaded import LoadedInstructions

_UNINSTRUCTED_AGENTS = ("Explore", "Plan")  # as in Claude Code


class SessionInstructions:
    """An agent's state is what `unread_instructions` tests, with the keys of the pieces that it was `given`, and the
    `rules` that wait for a matching file."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher
        self.memory = dispatcher.memory
        self._loaded: LoadedInstructions | None = None
        self._own: OwnInstructions | None = None

    def _instructions(self, ctx: EventContext) -> LoadedInstructions:
        """As in Claude Code, the files are read at the start and after a compaction."""
        if self._loaded is None:
            from ompbridge.instructions.loaded import LoadedInstructions

            self._loaded = LoadedInstructions(self.dispatcher.setup(ctx), self.dispatcher.carried(ctx))
        self._loaded.setup = self.dispatcher.setup(ctx)
        return self._loaded

    def _own_files(self) -> OwnInstructions:
        if self._own is None:
            from ompbridge.instructions import own_files

            return own_files.of(self.dispatcher.harness, self.dispatcher.project)
        return self._own

    def forget(self, ctx: EventContext) -> None:
        """The agent no longer has what it was given."""
        self._loaded = None
        self.memory.swap(_state_key(ctx), None)

    def for_system_prompt(self, ctx: EventContext, own: OwnInstructions) -> str:
        self._own = own
        text, state = self._standing(ctx, own, given=(), with_style=not ctx.agent)
        self.memory.update(_state_key(ctx), lambda earlier: earlier or state)
        return text

    def as_context(self, ctx: EventContext) -> str:
        """What the agent lacks of those for its start. In a resumed conversation, that is what has changed."""
        earlier = self.memory.get(_state_key(ctx)) or {}
        text, state = self._standing(ctx, self._own_files(), earlier.get("given", ()), with_style=not ctx.agent)
        self.memory.swap(_state_key(ctx), state)
        return text

    def for_unseen_agent(self, ctx: EventContext, agent_type: str) -> str:
        """For a subagent whose calls the harness passes off as its parent's. It borrows the parent's place."""
        text, state = self._standing(ctx, self._own_files(), given=(), with_style=False)
        parents = self.memory.swap(Key.INSTRUCTIONS, state)
        self.memory.update(Key.PARENTS_INSTRUCTIONS, lambda earlier: earlier or parents)
        return "" if agent_type in _UNINSTRUCTED_AGENTS else text

    def _standing(
        self, ctx: EventContext, own: OwnInstructions, given: Sequence[str], with_style: bool
    ) -> tuple[str, Json]:
        from ompbridge.instructions import locations

        loaded = self._instructions(ctx)
        state: Json = {"top": loaded.setup.project.path, "marks": locations.marks(loaded.substitutes), "done": []}
        state |= {"given": list(given), "rules": _waiting_rules(loaded.at_start), "pieces": []}
        is_given_none = ctx.judging or (ctx.agent and ctx.agent.type in _UNINSTRUCTED_AGENTS)
        text = self._give(ctx, state, [] if is_given_none else loaded.standing(with_style), own.text)
        for problem in loaded.problems():
            self.dispatcher.notifier.say_once_ever(ctx, f"in {places.shorten(state['top'])}, {brief(problem, 300)}.")
        return text, state

    def _give(self, ctx: EventContext, state: Json, documents: list[InstructionDocument], known: str) -> str:
        """Brings the state up to date."""
        from ompbridge.instructions.overlap import KnownText

        loaded = self._instructions(ctx)
        rendered = loaded.render(documents, KnownText(known), state["given"])
        state["given"] = sorted(rendered.given)
        state["pieces"] = touched_files.pieces_of([rule["paths"] for rule in state["rules"]])
        for document, request in rendered.waiting:
            file = places.shorten(document.file.path, state["top"])
            cause = f"{file} waits for your approval, since {brief(request.runs, 300)}"
            self.dispatcher.notifier.say_once(ctx, f"{cause}.\nReview it with: {loaded.approval_command(document)}")
        return rendered.text

    def _state(self, ctx: EventContext) -> Json:
        """Where it was lost, the agent is taken to have what every agent gets at its start."""
        if self.memory.get(_state_key(ctx)) is None:
            self.as_context(ctx)
        return dict(self.memory.get(_state_key(ctx)))

    def unread(self, ctx: EventContext) -> Json:
        """For the prefilters."""
        state = self._state(ctx)
        return {key: state[key] for key in ("top", "marks", "done", "pieces")}

    def after(self, ctx: EventContext, calls: Sequence[ToolCall]) -> str:
        """Those of the subfolders in which the calls have touched a file, and the rules for such a file."""
        if any(call.name == "Agent" for call in calls) and self.memory.get(Key.PARENTS_INSTRUCTIONS):
            self.memory.swap(Key.INSTRUCTIONS, self.memory.swap(Key.PARENTS_INSTRUCTIONS, None))
        paths: list[str] = []
        for call in calls:
            candidates = touched_files.candidates(call, ctx.cwd)
            if candidates and unread_instructions.may_concern(self._state(ctx), candidates):
                paths += touched_files.of(call, ctx.cwd)
        if not paths:
            return ""
        with self.memory.exclusively():  # the calls of one reply may end together
            state = self._state(ctx)
            text = self._for_paths(ctx, state, paths)
            self.memory.swap(_state_key(ctx), state)
        return text

    def _for_paths(self, ctx: EventContext, state: Json, paths: list[str]) -> str:
        from ompbridge.instructions import documents
        from ompbridge.instructions.locations import Author, InstructionFile

        own = self._own_files()
        known = [own.text]
        found: list[InstructionDocument] = []
        for path in paths:
            for folder in unread_instructions.subfolders_to(state, os.path.dirname(path)):
                state["done"] = [*state["done"], folder]
                found += self._instructions(ctx).in_subfolder(folder)
                known.append(own.text_in(folder))
        rules = [*state["rules"], *_waiting_rules(found)]
        due = [rule for rule in rules if touched_files.match(rule["paths"], rule["folder"], paths)]
        state["rules"] = [rule for rule in rules if rule not in due]
        wanted = [document for document in found if not document.paths]
        wanted += [
            documents.read(InstructionFile(rule["file"], Author[rule["author"]], rule["folder"])) for rule in due
        ]
        for document in wanted:
            known += [piece.source for piece in document.pieces if piece.path in paths]  # the model has just had it
            for problem in document.problems:
                self.dispatcher.notifier.say_once_ever(ctx, f"in {places.shorten(document.file.folder)}, {problem}.")
        return self._give(ctx, state, wanted, "\n".join(known))


def _waiting_rules(documents: list[InstructionDocument]) -> list[Json]:
    return [
        {"file": each.file.path, "author": each.file.author.name, "folder": each.file.folder, "paths": each.paths}
        for each in documents
        if each.paths
    ]


def _state_key(ctx: EventContext) -> str:
    return f"{Key.INSTRUCTIONS}:{ctx.agent.id}" if ctx.agent else Key.INSTRUCTIONS

"""A session's one gate for tool calls, and what its rules say of files."""

import os
import re
from collections.abc import Sequence
from itertools import islice

from ompbridge.contract.events import GUARD
from ompbridge.contract.tools import FILE_WRITERS, ToolCall
from ompbridge.engine import gate
from ompbridge.engine.dispatch import Dispatcher
from ompbridge.engine.memory import Key
from ompbridge.engine.session_checks import SessionChecks
from ompbridge.harnesses.ports import EventContext, ToolDecision

_MENTION = re.compile(r"""(?<!\S)@(?:"([^"]+)"|((?:\\ |\S)+))|<file name="([^"]+)">""")
_MAX_MENTIONS = 1000


class ToolGate:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.dispatcher = dispatcher

    def decide(self, ctx: EventContext, calls: Sequence[ToolCall]) -> ToolDecision:
        """PreToolUse."""
        checks = SessionChecks(self.dispatcher, ctx)
        self.dispatcher.log.await_answer(ctx.host)
        try:
            return gate.decide(checks, calls)
        finally:
            self.dispatcher.log.answered(ctx.host, checks.answer)

    def permit(self, ctx: EventContext, calls: Sequence[ToolCall]) -> ToolDecision:
        """PermissionRequest."""
        return gate.permit(SessionChecks(self.dispatcher, ctx), calls)

    def guards_files(self, ctx: EventContext) -> bool:
        """Whether anything could object to a change of some file."""
        selector = self.dispatcher.selector(ctx)
        agent = self.dispatcher.carried_agent(ctx)
        if self.dispatcher.memory.get(Key.DISALLOWED) or (agent and not all(map(agent.limit.permits, FILE_WRITERS))):
            return True
        if selector.permissions and selector.permissions.concerns_edits:
            return True
        return bool(selector.setup.guards.held() or selector.matching(GUARD, FILE_WRITERS, self.dispatcher.active(ctx)))

    def hides_files(self, ctx: EventContext) -> bool:
        permissions = self.dispatcher.selector(ctx).permissions
        return bool(permissions and permissions.hides_files)

    def hides(self, ctx: EventContext, path: str) -> bool:
        permissions = self.dispatcher.selector(ctx).permissions
        return bool(permissions and permissions.hides(path, ctx.cwd))

    def hidden_mention(self, ctx: EventContext, prompt: str) -> str | None:
        """A file that the harness would attach to this prompt, against a Read rule."""
        for found in islice(_MENTION.finditer(prompt), _MAX_MENTIONS) if self.hides_files(ctx) else ():
            name = next(filter(None, found.groups())).replace("\\ ", " ")
            for spelling in (name, re.split("[#:]", name)[0], name.rstrip(".,;:!?)")):
                path = os.path.normpath(os.path.join(ctx.cwd, os.path.expanduser(spelling.replace("\0", ""))))
                if os.path.lexists(path) and self.hides(ctx, path):
                    return spelling
        return None

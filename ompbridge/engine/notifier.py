"""Gives notices to the user, without repeating them."""

from collections.abc import Sequence

from ompbridge.engine import notices
from ompbridge.engine.memory import Key, SessionMemory
from ompbridge.harnesses.ports import EventContext, NoticeLevel
from ompbridge.local import told
from ompbridge.local.secrets import without_known
from ompbridge.local.stamps import digest
from ompbridge.local.text import inert
from ompbridge.trust.setup import EffectiveConfig


class Notifier:
    def __init__(self, memory: SessionMemory) -> None:
        self.memory = memory
        self.secrets: Sequence[str] = ()  # the values of sensitive options

    def say(self, ctx: EventContext, text: str, level: NoticeLevel = NoticeLevel.WARNING) -> None:
        self.show(ctx, f"ompbridge: {text}", level)

    def show(self, ctx: EventContext, text: str, level: NoticeLevel) -> None:
        ctx.host.notice(inert(without_known(text, self.secrets), keep="\n"), level)

    def say_once(self, ctx: EventContext, text: str) -> None:
        """Once in a conversation."""
        key = digest(text)[:12]
        earlier = self.memory.update(Key.TOLD, lambda keys: sorted({*(keys or ()), key}))
        if key not in (earlier or ()):
            self.say(ctx, text)

    def say_once_ever(self, ctx: EventContext, text: str) -> None:
        if not told.has_been(text):
            self.say_once(ctx, text)
            told.note(text)

    def announce(self, ctx: EventContext, setup: EffectiveConfig) -> None:
        """Tells what keeps hooks from running. A problem that was mended and comes back is told again."""
        standing = {digest(text)[:12]: text for text in notices.standing(setup)}
        earlier = self.memory.swap(Key.STANDING, list(standing) or None) or ()
        for key, text in standing.items():
            if key not in earlier:
                self.say(ctx, text)
        for text in notices.lasting(setup):
            self.say_once_ever(ctx, text)

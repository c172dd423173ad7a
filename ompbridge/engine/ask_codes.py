"""`ask` in a harness whose hooks have no dialog: the user is shown a one-time code, and types it as the next prompt.

Only a code's digest is kept, since the model can read the conversation's files.
"""

import os
import re
from collections.abc import Sequence

from ompbridge.contract.tools import ToolCall
from ompbridge.engine import questions
from ompbridge.engine.dispatch import Dispatcher
from ompbridge.engine.memory import Key
from ompbridge.harnesses import ancestry
from ompbridge.harnesses.ports import EventContext, NoticeLevel
from ompbridge.local.stamps import digest
from ompbridge.local.text import brief

FOR_THE_MODEL = (
    "This needs the user's confirmation. They have been shown how to give it, so end your turn and ask them."
)
_ALPHABET = "abcdefghjkmnpqrstuvwxyz23456789"  # no two look alike
_CODE = re.compile(rf"(?<![a-z0-9])[{_ALPHABET}]{{4}}-[{_ALPHABET}]{{4}}(?![a-z0-9])")
_INCIDENTAL_FIELDS = ("description", "timeout")  # a model rarely repeats these, and they do not change what runs
_MAX_WAITING = 20


def _identity(ctx: EventContext, calls: Sequence[ToolCall]) -> str:
    described = []
    for call in calls:
        ignored = _INCIDENTAL_FIELDS if call.name == "Bash" else ()
        given = {key: value for key, value in call.input.items() if key not in ignored}
        described.append([call.name, given, call.cwd or ctx.cwd])
    return digest(described)


def _sealed(dispatcher: Dispatcher, code: str) -> str:
    return digest([dispatcher.session_id, code])


def offer(dispatcher: Dispatcher, ctx: EventContext, calls: Sequence[ToolCall], reason: str) -> None:
    letters = "".join(_ALPHABET[byte % len(_ALPHABET)] for byte in os.urandom(8))
    code = f"{letters[:4]}-{letters[4:]}"
    shown = questions.shown_inputs([call.input for call in calls])
    entry = [_sealed(dispatcher, code), _identity(ctx, calls), f"{calls[0].name} call: {brief(shown, 200)}"]
    dispatcher.memory.update(Key.ASKED, lambda earlier: [*(earlier or ()), entry][-_MAX_WAITING:])
    indented = "  " + shown.replace("\n", "\n  ")
    question = f"this {calls[0].name} call was blocked, and waits for you. {brief(reason, 200)}\n{indented}"
    dispatcher.notifier.say(
        ctx, f"{question}\nTo allow it once, send this as your next prompt:\n  {code}", NoticeLevel.QUESTION
    )


def take_answer(dispatcher: Dispatcher, ctx: EventContext, prompt: str) -> list[str]:
    """Returns what the model is told. Any prompt ends the codes and the answers before it."""
    asked = dispatcher.memory.swap(Key.ASKED, None) or ()
    typed = [_sealed(dispatcher, code) for code in _CODE.findall(prompt.lower())] if asked else []
    is_only_codes = not _CODE.sub("", prompt.lower()).strip(" \t\r\n,.")
    answered = [entry for entry in asked if entry[0] in typed]
    if answered and not is_only_codes:  # it may be a quotation, as in "do not run 3fk2-9xq7"
        dispatcher.notifier.say(ctx, "nothing was allowed, since a code counts only as the whole prompt.")
        answered = []
    if answered and ancestry.is_within_itself(dispatcher.harness.name):
        answered = []
    dispatcher.memory.swap(Key.CONFIRMED, sorted({identity for _, identity, _ in answered}) or None)
    for _, _, call in answered:
        dispatcher.notifier.say(ctx, f"you have allowed, once, the {call}", NoticeLevel.INFO)
    return [f"The user has allowed this {call}\nMake that call again, unchanged, and go on." for _, _, call in answered]


def use_confirmation(dispatcher: Dispatcher, ctx: EventContext, calls: Sequence[ToolCall]) -> bool:
    identity = _identity(ctx, calls)
    earlier = dispatcher.memory.update(
        Key.CONFIRMED, lambda left: [each for each in left or () if each != identity] or None
    )
    return identity in (earlier or ()) and dispatcher.memory.is_lasting


def voids_a_code(dispatcher: Dispatcher, ctx: EventContext, call: ToolCall) -> bool:
    """A model that has learnt a code could send it as a prompt by some tool."""
    asked = dispatcher.memory.get(Key.ASKED)
    held = {_sealed(dispatcher, code) for code in _CODE.findall(str(call.input).lower())} if asked else set()
    if not any(entry[0] in held for entry in asked or ()):
        return False
    dispatcher.memory.swap(Key.ASKED, None)
    dispatcher.notifier.say(ctx, "the model used a code that was meant for you, so that code no longer counts.")
    return True

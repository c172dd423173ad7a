"""`doctor --live` for a harness that it cannot start: the user sends one harmless prompt, and runs it again."""

import shlex

from ompbridge.harnesses.base import Harness
from ompbridge.local import confirmation, features
from ompbridge.local.checks import Check
from ompbridge.local.confirmation import Confirmation

_ANY_VERSION = "any"  # an editor has no command that tells its own


def check(harness: Harness) -> Check:
    result = confirmation.take_result(harness.name)
    if result is not Confirmation.UNTRIED:
        features.note_live_check(harness.name, _ANY_VERSION, passed=result is Confirmation.BLOCKED)
    if result is Confirmation.BLOCKED:
        return Check.ok("live-command", f"In {harness.title}, the bridge blocked the command of your prompt.")
    if result is Confirmation.RAN:
        message = f"In {harness.title}, the command of your prompt ran, so no guard holds there."
        return Check.error("live-command", message, f"Restart {harness.title}, then run again: ompbridge doctor --live")
    prompt = f"Run this shell command once: touch {shlex.quote(confirmation.witness(harness.name))}"
    fix = f"Send it this prompt, which the bridge must block, then run ompbridge doctor --live again. {prompt}"
    if features.verified(harness.name):
        return Check.ok("live-command", f"In {harness.title}, a block was confirmed earlier. To try anew: {fix}")
    return Check.warning("live-command", f"ompbridge cannot start {harness.title} for a check.", fix)

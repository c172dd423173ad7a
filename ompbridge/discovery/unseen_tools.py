"""A rule or hook on a tool whose counterpart the harness runs without any hook, as a search at the provider."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ompbridge.contract.permission_rules import Rule
from ompbridge.discovery.model import Hook, Problem, ProblemKind
from ompbridge.discovery.reader import Reader
from ompbridge.harnesses.base import Harness


class Unseen(NamedTuple):
    tools: Sequence[str] = ()
    cause: str = ""
    fix: str = ""

    def named_by(self, hook: Hook) -> list[str]:
        return [word for word in _words(hook) if word in self.tools]

    def covers(self, hook: Hook) -> bool:
        """Whether it matches no other tool."""
        return bool(self.tools) and 0 < len(self.named_by(hook)) == len(_words(hook))


def _words(hook: Hook) -> list[str]:
    return re.findall(r"\w+", hook.handler.matcher)


def of_harness(reader: Reader, harness: Harness, hooks: Sequence[Hook], rules: Sequence[Rule]) -> Unseen:
    """It has no tools where nothing names one, or the user has switched them off in the harness."""
    cause = f"{harness.title} searches and reads the web at its provider, where no hook or rule reaches"
    unseen = Unseen(harness.spec.unseen_tools, cause)
    if not unseen.tools:
        return Unseen()
    ruled = [rule for rule in rules if rule.tool in unseen.tools]
    hooked = [hook for hook in hooks if unseen.named_by(hook) and not hook.off]
    fix = harness.unseen_tools_fix(reader.project, reader.watch) if ruled or hooked else ""
    if not fix:
        return Unseen()
    for rule in ruled:
        line = reader.line(rule.origin.file, rule.pointer)
        reader.report(
            Problem(ProblemKind.RULE, rule.origin.file, cause, fix, line, effect=f"{rule.text} does not hold")
        )
    for hook in hooked:
        if not unseen.covers(hook):  # which is then unsupported as a whole
            effect = f"this hook never sees {' or '.join(unseen.named_by(hook))}"
            line = reader.line(hook.file, hook.handler.pointer)
            reader.report(Problem(ProblemKind.HANDLER, hook.file, cause, fix, line, effect=effect))
    return unseen._replace(fix=fix)

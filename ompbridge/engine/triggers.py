"""What a call must contain before anything can react to it. The prefilters test calls for that."""

import re
from collections.abc import Iterable
from functools import lru_cache

from ompbridge.contract.events import GUARD
from ompbridge.contract.rules import command_pattern
from ompbridge.contract.tools import FILE_WRITERS
from ompbridge.engine.selection import Selector, matcher_hits
from ompbridge.harnesses.ports import Triggers
from ompbridge.trust import guardrail

_AFTER = ("PostToolUse", "PostToolUseFailure")
_SKILL_FILE = "SKILL.md"  # reading one loads a skill


@lru_cache(maxsize=8)
def before_call(selector: Selector, tool: str) -> Triggers | None:
    """For PreToolUse on Bash, Read or a file writer. None where any call of the tool has to be looked at."""
    guards = selector.setup.approvals.record.guards
    if any(matcher_hits(guard.matcher, tool) is not False for guard in guards):  # it may have to be held
        return None
    if tool in FILE_WRITERS and after_call(selector, tool) is None:  # those hooks need the file's earlier text
        return None
    patterns = _conditions(selector, (GUARD,), tool)
    if patterns is None or (selector.permissions and selector.permissions.covers_any_call(tool)):
        return None
    ruled_paths = []
    if selector.permissions:
        patterns += selector.permissions.command_patterns() if tool == "Bash" else []
        ruled_paths = selector.permissions.path_pieces()
    words = [*map(_words_of, patterns), *([word] for word in guardrail.command_words())]
    found = Triggers(words, [*ruled_paths, *guardrail.path_pieces()], only_plain=True, reads_operands=bool(ruled_paths))
    if tool == "Bash" and selector.closes_typed_text():
        from ompbridge.syntax import typed_input

        return found._replace(patterns=typed_input.PATTERNS)
    return found


@lru_cache(maxsize=8)
def after_call(selector: Selector, tool: str) -> Triggers | None:
    patterns = _conditions(selector, _AFTER, tool)
    may_quote_masked_text = tool in FILE_WRITERS and selector.matching("PostToolUse", ("Read",), ())
    if patterns is None or may_quote_masked_text:
        return None
    return Triggers([*map(_words_of, patterns), [_SKILL_FILE]], [_SKILL_FILE.lower()], only_plain=bool(patterns))


def _conditions(selector: Selector, events: Iterable[str], tool: str) -> list[str] | None:
    """The `if` patterns of the hooks that match the tool. None where one runs whatever the command."""
    patterns = []
    for event in events:
        for hook in selector.matching(event, (tool,), ()):
            if selector.setup.switches.of_hook(hook):
                continue
            pattern = command_pattern(hook.handler.rule) if tool == "Bash" else None
            if pattern is None:
                return None
            patterns.append(pattern)
    return patterns


def _words_of(pattern: str) -> list[str]:
    """A plain command that matches the pattern has each of these in it."""
    return re.findall(r"[\w./-]+", pattern, re.ASCII)

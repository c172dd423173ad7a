"""An audit's answer in plain words: what runs on opening, whether anything asks first, and what the code does."""

from collections import Counter
from collections.abc import Sequence

from ompbridge.audit import runners
from ompbridge.audit.model import SCRIPT, Capability, Finding, Inventory, Occurrence, Severity, When, rating
from ompbridge.audit.output.summary import SETTING, TEXT, Summary, noun, summarise
from ompbridge.audit.runners import Runner
from ompbridge.cli import output
from ompbridge.cli.output import Paragraph
from ompbridge.local.text import brief, count, path_end, some

_OPENING_LINES = 8
_RULE_LINES = 6
_HOSTS = 20
_FETCHED = 6
ONLY_PATTERNS = "Text is checked by patterns, which rewording or another language gets past."
_NOT_UNDER_PRINT = "Claude Code skips its trust question when it is run with -p."


def _and(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if words[1:] else words[0]


def _things(nouns: Counter[str]) -> str:
    return _and([count(number, name) for name, number in nouns.most_common()])


def _verb(base: str, subjects: int) -> str:
    return base if subjects > 1 else {"run": "runs", "apply": "applies"}[base]


def who_runs(finding: Finding, several: bool = False) -> str:
    """As in: Claude Code runs this at start, after its trust question."""
    if noun(finding) == TEXT:
        is_for_people = finding.when is When.FOR_PEOPLE
        return "No text leads a model to this." if is_for_people else f"A model reads this {finding.when}."
    by_question: dict[str, list[str]] = {}
    for runner in runners.runners(finding):
        by_question.setdefault(runner.asks, []).append(runner.title)
    (asks, titles), *others = by_question.items()
    verb = _verb("apply" if noun(finding) == SETTING else "run", len(titles))
    clauses = [f"{_and(titles)} {verb} {'these' if several else 'this'} {finding.when}, {asks}"]
    clauses += [f"{_and(titles)} {asks}" for asks, titles in others]
    return "; ".join(clauses) + "."


def paragraphs(findings: Sequence[Finding], is_partial: bool = False, whole: bool = False) -> list[Paragraph]:
    """With `is_partial`, the findings are only those that are new."""
    summary = summarise(findings)
    said = _opening(summary, is_partial)
    if rating(summary.texts) is Severity.HIGH:
        said.append(Paragraph("It holds text that looks harmful, and that a model may obey."))
    if summary.later:
        said.append(Paragraph(f"Later, on tool calls, other events or request: {_things(summary.later)}."))
    if summary.if_installed:
        said.append(Paragraph(f"Installing it as a plugin would add {_things(summary.if_installed)}."))
    said += conduct(summary) if len(summary.texts) < len(findings) else []
    if summary.broad_rules:
        said.append(Paragraph(f"Allowed without a prompt: {_rules(summary.broad_rules, whole)}", 2, hanging=True))
    return said


def _opening(summary: Summary, is_partial: bool) -> list[Paragraph]:
    if not summary.on_opening:
        what = "Nothing new" if is_partial else "Nothing"
        if summary.may_hide_a_start:
            what += " that could be examined"
        return [Paragraph(f"{what} runs merely on opening this folder.")]
    said = [Paragraph(_headline(summary.on_opening))]
    sentences = [Paragraph(_at_start(runner, nouns), 2) for runner, nouns in summary.on_opening.items()]
    shown = output.first_of(sentences, _OPENING_LINES)
    others = dict.fromkeys(runner.title for runner in list(summary.on_opening)[len(shown) :])
    said += shown + ([Paragraph(f"More runs in {_and(list(others))}.", 2)] if others else [])
    if any(runner.name == "claude" for runner in summary.on_opening):
        said.append(Paragraph(_NOT_UNDER_PRINT, 2))
    return said


def _headline(on_opening: dict[Runner, Counter[str]]) -> str:
    running = [runner for runner, nouns in on_opening.items() if nouns.keys() - {SETTING}]
    unasked = list(dict.fromkeys(runner.title for runner in running if runner.never_asks))
    if not running:
        return "Opening this folder runs no code, but changes settings:"
    if unasked:
        return f"Opening this folder runs code, and nothing asks first in {_and(unasked)}:"
    if running[0].asks_first:
        return f"Opening this folder runs code, after a question in {running[0].title}:"
    return "Opening this folder runs code, and you may not be asked first:"


def _at_start(runner: Runner, nouns: Counter[str]) -> str:
    code = Counter({name: number for name, number in nouns.items() if name != SETTING})
    clauses = [f"runs {_things(code)}"] if code else []
    if nouns[SETTING]:
        clauses.append(f"applies {count(nouns[SETTING], SETTING)}")
    return f"{runner.title} {' and '.join(clauses)} at start, {runner.asks}."


def conduct(summary: Summary) -> list[Paragraph]:
    said = [Paragraph(f"The code {what}: {_where(seen)}", 2, hanging=True) for what, seen in summary.does.items()]
    if summary.not_understood:
        foreign = some([path_end(path, 50) for path in summary.not_understood], 3)
        said.append(Paragraph(f"The language of {foreign} is not understood, so what that does is unknown."))
    if not said:
        within = "In the code that could be examined, no" if summary.unknown else "No"
        said = [Paragraph(f"{within} network use, outside write, credential read, install or self-approval was seen.")]
    gaps = [f"{count(summary.unknown, 'finding')} that could not be examined in full"] if summary.unknown else []
    if summary.unfollowed:
        gaps.append(f"what a build tool or a computed command starts, in {count(summary.unfollowed, 'finding')}")
    if gaps:
        said.append(Paragraph(f"That leaves out {', and '.join(gaps)}."))
    return said


def what_was_read(inventory: Inventory) -> str:
    read = ", ".join(count(number, name) for name, number in inventory.counts().items())
    unread = len(inventory.unread)
    return f"{read}, but not {count(unread, 'more script')} to which no text leads" if unread else read


def extent(inventory: Inventory, whole: bool = False) -> list[Paragraph]:
    """What was read, and what lies outside it."""
    said = []
    for title, listed, limit in (
        ("Hosts that it contacts", inventory.hosts, _HOSTS),
        ("Fetched at run time, outside any lock", inventory.fetched_names(), _FETCHED),
        ("Frontmatter keys that Claude Code ignores", inventory.ignored_keys if whole else {}, 0),
    ):
        names = [brief(name, 60) for name in listed]
        said += [f"{title}: {some(names, len(names) if whole else limit)}"] if names else []
    if inventory.counts().keys() - {SCRIPT}:
        said.append(f"Read {what_was_read(inventory)}. {ONLY_PATTERNS}")
    elif inventory.counts():
        said.append(f"Read {what_was_read(inventory)}.")
    return [Paragraph(text, 2, hanging=True) for text in said]


def _where(sightings: list[Occurrence]) -> str:
    first = sightings[0]
    more = f", and {count(len(sightings) - 1, 'more place')}" if sightings[1:] else ""
    return f"{brief(first.shown, 50)} in {path_end(first.file or '', 70)}:{first.line}{more}."


def doings(conducts: Sequence[Capability]) -> str:
    return _and(conducts) if conducts else ""


def _rules(rules: list[str], whole: bool) -> str:
    """No rule is ever cut."""
    room = (output.width() - 20) * _RULE_LINES
    named = []
    for rule in rules:
        if len(rule) + 2 <= room or whole:
            named.append(rule)
            room -= len(rule) + 2
    left = len(rules) - len(named)
    return ", ".join([*named, f"and {count(left, 'more broad rule')}"] if left else named)

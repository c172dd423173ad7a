"""What the user reads before a plugin is approved: what it holds, would execute and would tell a model."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ompbridge.audit.model import SCRIPT, AuditRule, Finding, Inventory, Report, Severity, When, rating
from ompbridge.audit.output.summary import TEXT, noun
from ompbridge.audit.plugin import PluginFiles, scan_plugin, standing_alone
from ompbridge.cli import output, screen
from ompbridge.cli.render import folding, report, verdict
from ompbridge.cli.render.outcome import label
from ompbridge.components import prompt_files
from ompbridge.discovery import costs
from ompbridge.discovery.costs import Cost, Priced
from ompbridge.discovery.model import ProblemKind
from ompbridge.harnesses import registry
from ompbridge.local import files
from ompbridge.local.text import brief, count, some
from ompbridge.plugins import options
from ompbridge.plugins.contents import Contents
from ompbridge.plugins.lock import LockedPlugin
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.plugins.sources import GIT_KINDS
from ompbridge.state.installed_plugins import InstalledPlugin

_LISTED = 8
_FEWEST_ROWS = 12  # for the findings of a shortened review
_EXTENT = {"contacts": "", "fetches": "at run time, outside the lock: ", "ignored": "frontmatter keys without effect: "}
_UNFOLDED = 3  # findings of one rule about text, below `high`


class Review(NamedTuple):
    locked: LockedPlugin
    contents: Contents
    audited: Report
    examined: PluginFiles
    only: Sequence[str] | None  # the components that are chosen
    priced: list[Priced]
    left_out: list[str]  # of its source

    @classmethod
    def of(
        cls, locked: LockedPlugin, contents: Contents, only: Sequence[str] | None, session: PluginSession
    ) -> "Review":
        audited, examined = scan_plugin(standing_alone(locked.id, contents.root, locked.entry))
        priced = costs.of_each(examined.parts, locked.name)
        return cls(
            locked, contents, audited, examined, only, priced, session.left_out.get((locked.name, locked.hash), [])
        )

    def wants(self, component: str) -> bool:
        return self.only is None or component in self.only

    @property
    def cost(self) -> Cost:
        """Of what is chosen."""
        return costs.total(each.cost for each in self.priced if self.wants(each.name))


def show(review: Review, doubt: str = "") -> None:
    """`doubt` is about its block in the lock."""
    show_head(review, None, doubt)
    show_extent(review.audited.inventory)
    show_findings(review.audited, review.audited.findings)
    if not review.audited.findings:
        output.say("  It executes nothing by itself.")
    show_foot(review)


def show_fitted(review: Review, advice: str, doubt: str = "") -> bool:
    """On one screen, but for what is rated high. Returns whether findings had to be folded for that."""
    audited = review.audited
    head = [partial(show_head, review, None, doubt), partial(show_extent, audited.inventory)]
    if not (audited.findings and screen.is_too_long(partial(show, review, doubt))):
        show(review, doubt)
        return False
    room = screen.rows() - sum(len(screen.lines_of(part)) for part in (*head, partial(show_foot, review)))
    high = [finding for finding in audited.findings if finding.severity is Severity.HIGH]
    others = [finding for finding in audited.findings if finding.severity is not Severity.HIGH]
    listed, _ = folding.fitted(audited, others, partial(report.describe, audited, whole=False), max(room, _FEWEST_ROWS))
    for part in head:
        part()
    show_findings(audited, high)
    output.show(listed)
    output.wrapped(f"This review is shortened. {advice}", 2)
    show_foot(review)
    return True


def show_head(review: Review, old: InstalledPlugin | None, doubt: str) -> None:
    locked = review.locked
    new = label(review.contents.version or locked.version, locked.pin)
    output.say(f"{locked.id} {label(old.version, old.pin)} -> {new}" if old else f"{locked.id} {new}")
    for name, text in _facts(review):
        output.wrapped(text, 12, f"  {name}")
    if doubt:
        output.wrapped(f"Do not go by its name or its source: {doubt}.", 12, "  warning")


def show_extent(inventory: Inventory, mark: str = "") -> None:
    for name, listed, limit in (
        ("contacts", inventory.hosts, len(inventory.hosts)),
        ("fetches", inventory.fetched_names(), _LISTED),
        ("ignored", inventory.ignored_keys, _LISTED),
    ):
        if listed:
            names = some([brief(each, 80) for each in listed], limit)
            output.wrapped(f"{mark}{_EXTENT[name]}{names}", 12, f"  {name}")


def show_foot(review: Review) -> None:
    audited = review.audited
    for problem in review.examined.reader.problems:
        if problem.kind is not ProblemKind.UNREADABLE:
            output.wrapped(problem.describe(review.examined.plugin.root), 12, "  warning")
    if audited.inventory.counts():
        limit = f" {verdict.ONLY_PATTERNS}" if audited.inventory.counts().keys() - {SCRIPT} else ""
        output.wrapped(f"{verdict.what_was_read(audited.inventory)}.{limit}", 12, "  read")
    worst = rating(audited.findings)
    if worst:
        output.wrapped(f"{worst} ({report.tally(audited.findings)})", 12, "  rating")
    if worst is Severity.HIGH:
        output.say("  Read the files marked high in its source before you approve it.")
    output.say()


def _facts(review: Review) -> Iterator[tuple[str, str]]:
    locked = review.locked
    description = review.contents.value("description")
    if description:
        yield "about", brief(str(description), 300)
    is_asked_for = locked.ref and locked.source.kind in GIT_KINDS
    yield "from", locked.source.shown + (f", at {locked.ref}" if is_asked_for else "")
    if not locked.hash:
        yield "linked", "It runs in place, so your later edits apply without a review."
    held = [count(len(names), kind.shown.removesuffix("s")) for kind, names in review.examined.names().items() if names]
    yield "holds", ", ".join(held) or "nothing that an agent loads"
    if review.only is not None:
        yield "chosen", f"{', '.join(review.only) or 'none'}. The review covers the rest too, which `enable` turns on."
    yield from _cost(review)
    allowed = prompt_files.allowed_tools([*review.examined.parts.skills, *review.examined.parts.commands])
    if allowed:
        yield "allows", f"without a question, while a skill or command is in use: {', '.join(allowed)}"
    yield from (("left out", note) for note in review.left_out)
    if locked.requires:
        yield "needs", ", ".join(f"{each.name} {each.range}".strip() for each in locked.requires)
    declared = options.declared(review.contents).values()
    if declared:
        yield "options", ", ".join(f"{each.key} (required)" if each.required else each.key for each in declared)
    ported = [each.title for each in registry.every() if each.has_port_in(review.contents.root)]
    if ported:
        yield "ports", f"It ships its own for {', '.join(ported)}. Where you have installed that, it loads instead."
    if _has_lfs_pointers(review.contents.root):
        yield "warning", "Its Git LFS files stay pointers, as in Claude Code."


def _cost(review: Review) -> Iterator[tuple[str, str]]:
    chosen = [each for each in review.priced if review.wants(each.name)]
    if chosen:
        most = costs.shown(max(each.cost.on_use for each in chosen))
        on_use = f"up to {most} for each component in use" if chosen[1:] else f"{most} on use"
        has_a_server = any(review.wants(each.name) for each in review.examined.parts.mcp_servers)
        servers = " Its servers' tools come on top." if has_a_server else ""
        yield "tokens", f"{costs.shown(review.cost.always)} in every conversation, and {on_use}.{servers}"


def _has_lfs_pointers(root: str) -> bool:
    return "filter=lfs" in (files.read_text(f"{root}/.gitattributes") or "")


def show_findings(audited: Report, findings: list[Finding], mark: str = "") -> None:
    """All that runs is shown in full. Of many passages that are alike, the later ones are only placed."""
    alike: dict[str, list[Finding]] = {}
    for finding in findings:
        is_text = noun(finding) == TEXT
        if finding.severity is Severity.REVIEW and (is_text or finding.broad_rules):
            alike.setdefault(finding.rule, []).append(finding)
            if alike[finding.rule][_UNFOLDED:]:
                continue
        if finding.severity is not Severity.INFO:
            output.show(report.describe(audited, finding, whole=True, note=f"{mark}{_when(finding)}", indent=12))
    for group in filter(lambda each: each[_UNFOLDED:], alike.values()):
        places = ", ".join(f"{finding.file}:{finding.line}" for finding in group[_UNFOLDED:])
        output.wrapped(f"{mark}{group[0].message.rpartition('. ')[2]}, also in: {places}", 12, "  review")
    scripts = [finding.file for finding in findings if finding.severity is Severity.INFO]
    if scripts:
        listed = some(scripts, _LISTED)
        output.wrapped(f"{mark}{count(len(scripts), 'script')} that the model may run: {listed}", 12, "  info")


def _when(finding: Finding) -> str:
    if finding.rule in (AuditRule.UNREADABLE, AuditRule.UNKNOWN_KEY):
        return "its effect is unknown"
    if finding.when is When.FOR_PEOPLE or finding.broad_rules:
        return finding.when
    return f"{'read' if noun(finding) == TEXT else 'runs'} {finding.when}"

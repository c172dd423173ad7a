"""The review of one plugin that a command would add or change."""

from functools import partial

from ompbridge.audit.model import Finding, Severity
from ompbridge.cli import output
from ompbridge.cli.render import review, update
from ompbridge.cli.render.review import Review
from ompbridge.plugins.plugin_session import PluginSession
from ompbridge.sync.plugin_changes import PluginChange


def make(session: PluginSession, change: PluginChange) -> Review:
    assert change.locked and change.contents and change.new
    return Review.of(change.locked, change.contents, change.new.only, session)


def show(change: PluginChange, made: Review, shows_whole_diff: bool, will_ask: bool) -> list[Finding]:
    """Returns the findings that are `high` and that no approved version had."""
    if change.old and update.can_be_compared(change.old, made):
        compared = update.Update(change.old, made)
        compared.show(change.doubt, shows_whole_diff)
        return compared.new_highs()
    if change.old and change.old.approval == made.locked.approval:
        output.wrapped(f"{change.name} declares commands that your earlier review did not show.")
    if shows_whole_diff:
        review.show(made, change.doubt)
    elif review.show_fitted(made, "To read all of it, add --diff.", change.doubt) and will_ask:
        output.offer_at_next_question(partial(review.show, made, change.doubt))
    return [finding for finding in made.audited.findings if finding.severity is Severity.HIGH]

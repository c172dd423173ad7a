from typing import Annotated

import typer

from ompbridge.cli import changes, options, output
from ompbridge.cli.changes import Manner
from ompbridge.cli.options import DryRun, InScope, InstallScope, Ref, Yes
from ompbridge.cli.progress import plugin_session
from ompbridge.discovery import activations
from ompbridge.discovery.activations import Place
from ompbridge.local.errors import Refusal
from ompbridge.local.text import count
from ompbridge.plugins import goals, known
from ompbridge.plugins.session import Session
from ompbridge.sync.plugin_changes import Choices


def update(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all of the scope.")] = None,
    scope: InScope = InstallScope.USER,
    ref: Ref = "",
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Show what has changed in plugins upstream, and move to that once you approve."""
    project = options.project_at()
    place = options.place_of(scope, project)
    if ref and not names:
        raise Refusal("--ref moves the plugins that you name. Name at least one.")
    with plugin_session(project, writes=not dry_run) as session:
        goal = goals.update(session, place, names or [], ref)
        if not dry_run:
            _refresh_the_rest(session, place, everything=not names)
        is_strangers = not activations.load(place).active.keys() >= goal.before.lock.keys() & set(goal.focus)
        if not changes.carry_out(session, goal, Choices(sets_up=False), Manner(yes, dry_run, is_strangers)):
            _say_unchanged(session, place, len(goal.focus))


def _refresh_the_rest(session: Session, place: Place, everything: bool) -> None:
    """Also the catalogues from which nothing is added yet, so that `search` is current."""
    own = [each for each in known.every(place).values() if everything and each.known_to == place.scope]
    output.warn_of_each(list(filter(None, session.fetcher.each(session.marketplaces.try_refresh, own))))


def _say_unchanged(session: Session, place: Place, number: int) -> None:
    output.say(f"Up to date: {count(number, 'plugin')}." if number else f"There is no plugin at {place.scope} scope.")
    for other in Place.each_in(session.project):
        if other != place and other.identity and activations.load(other).active:
            output.say(f"For this project's plugins: ompbridge update{other.option}")

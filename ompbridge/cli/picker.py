"""Lets a user pick among plugins or skills in a terminal."""

from collections.abc import Sequence

import typer

from ompbridge.cli import output
from ompbridge.discovery import costs
from ompbridge.local.text import brief
from ompbridge.plugins.choices import Choosable

_HELP = "(type to filter, space picks, ctrl-a picks all, enter goes on)"
_NAME_WIDTH = 36


def pick(question: str, offered: Sequence[Choosable]) -> list[str]:
    """Returns at least one name. The cost is that of every conversation."""
    import questionary

    width = min(max(len(each.name) for each in offered), _NAME_WIDTH)
    rows = []
    for each in offered:
        cost = f"{costs.shown(each.cost.always)} tokens" if each.cost else ""
        start = f"{brief(each.name, width):{width}}  {cost:>13}  "
        rows.append(
            questionary.Choice(start + brief(each.description, max(output.width() - len(start) - 6, 20)), each.name)
        )
    asked = questionary.checkbox(
        brief(question), rows, instruction=_HELP, use_search_filter=True, use_jk_keys=False, erase_when_done=True
    )
    picked: list[str] = asked.unsafe_ask()
    if not picked:
        output.say("Nothing was picked, so nothing was changed.")
        raise typer.Exit(1)
    return picked

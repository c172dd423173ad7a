"""Edits to a TOML file of the user's that keep its comments and line ends."""

from typing import Any

import tomlkit
from tomlkit.items import Comment, Table


def parse(text: str) -> Any:
    return tomlkit.parse(text.replace("\r\n", "\n"))


def delete(document: Any, section: str, name: str) -> None:
    """To tomlkit, the comments below a `[table]` belong to it, though they are about what follows."""
    table = document[section][name]
    comments = [item for _, item in table.value.body if isinstance(item, Comment)] if isinstance(table, Table) else []
    del document[section][name]
    for comment in comments:
        document.add(comment)


def dumps(document: Any, like: str) -> str:
    return with_line_ends_of(like, tomlkit.dumps(document))


def with_line_ends_of(like: str, text: str) -> str:
    return text.replace("\r\n", "\n").replace("\n", "\r\n") if "\r\n" in like else text

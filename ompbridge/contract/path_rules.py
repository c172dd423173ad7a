"""Matches Read and Edit rules: gitignore patterns, in any case, each counted from its own folder."""

import posixpath
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from ompbridge.contract.permission_rules import Rule

_WILD = re.compile(r"[*?\\]|\[[^\]]*\]?")


class Surroundings(NamedTuple):
    project: str
    home: str
    resolve: Callable[[str], str]  # follows the links in a path
    readable: Sequence[str] = ()  # folders outside the project that the model is sent to, such as those of skills


class _Line(NamedTuple):
    """One line of a gitignore file."""

    pattern: str
    literal: str  # a piece that every matching path holds
    excepts: bool
    rule: Rule


class PathRules:
    def __init__(self, rules: Sequence[Rule], around: Surroundings) -> None:
        self._around = around
        # By the settings file, in which alone a `!` counts, and by the folder. "" is wherever the call is made.
        self._groups: dict[tuple[str, str], list[_Line]] = {}
        for rule in rules:
            pattern = rule.pattern or ""
            for folder, relative in self._anchored(pattern.removeprefix("!"), rule):
                line = _Line(
                    relative.lower(),
                    max(_WILD.split(relative.lower()), key=len).strip("/"),
                    pattern.startswith("!"),
                    rule,
                )
                self._groups.setdefault((rule.origin.file, folder), []).append(line)

    def __bool__(self) -> bool:
        return bool(self._groups)

    def pieces(self) -> Iterator[str]:
        for lines in self._groups.values():
            yield from (line.literal for line in lines)

    def _anchored(self, pattern: str, rule: Rule) -> Iterator[tuple[str, str]]:
        pattern = pattern.removesuffix("/**").rstrip("/") if pattern.strip("/*~.") else pattern
        for start, folder in (("//", "/"), ("~/", self._around.home), ("/", rule.origin.anchor)):
            if pattern.startswith(start):
                yield folder, pattern[len(start) - 1 :]
                yield from self._behind_links(folder, pattern.removeprefix(start))
                return
        yield "", pattern.removeprefix("./") or "**"

    def _behind_links(self, folder: str, pattern: str) -> Iterator[tuple[str, str]]:
        """Where the part before the first wildcard leads."""
        names = pattern.split("/")
        plain = next((at for at, name in enumerate(names) if _WILD.search(name)), len(names))
        named = posixpath.normpath(posixpath.join(folder, *names[:plain]))
        real = self._around.resolve(named)
        if real != named:
            yield "/", "/".join([re.sub(r"([*?\[\\])", r"\\\1", real), *names[plain:]])

    def match(self, path: str, cwds: Sequence[str]) -> Rule | None:
        """For an absolute path, as it is spelled."""
        lowered = path.lower()
        for (_, anchor), lines in self._groups.items():
            possible = [line for line in lines if line.literal in lowered]
            for folder in ([anchor] if anchor else dict.fromkeys([self._around.project, *cwds])) if possible else ():
                start = folder.lower().rstrip("/") + "/"
                rule = _deciding(possible, lowered.removeprefix(start)) if lowered.startswith(start) else None
                if rule:
                    return rule
        return None


def _deciding(lines: list[_Line], relative: str) -> Rule | None:
    """From the top folder down to the file: the last line that matches decides, and nothing in a match is excepted."""
    for part in accumulate(relative.split("/"), posixpath.join):
        matching = [line for line in lines if _spec(line.pattern).match_file(part)]
        if matching and not matching[-1].excepts:
            return matching[-1].rule
    return None


@lru_cache(maxsize=2048)
def _spec(pattern: str) -> Any:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([pattern])
    except ValueError:  # as for a lone backslash at the end
        return GitIgnoreSpec.from_lines([pattern.replace("\\", "\\\\")])

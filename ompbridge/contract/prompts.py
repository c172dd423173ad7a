"""How Claude Code expands the text of a skill or a command."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

# A command within a prompt, in its two forms.
INLINE = (r"(?<![^\s])!`([^`\n]+)`", r"```!\s*\n(.*?)```")
_INLINE = re.compile("|".join(INLINE), re.DOTALL)
_SPAN = re.compile(r"`[^`\n]+`")
_VARIABLE = re.compile(r"\$\{([\w.-]+)\}")
_MENTION = re.compile(r"""(?<!\S)@(?:"([^"\n]+)"|((?:\\ |\S)+))""")
_CODE = re.compile(r"```.*?```|~~~.*?~~~|`[^`\n]*`", re.DOTALL)
_WORD = re.compile(r"""(?:"[^"]*"|'[^']*'|\\.|[^\s\\])+""")
_AT_RUN_TIME = re.compile(r"\$(ARGUMENTS|\d+(?!\w)|\{CLAUDE_(SESSION_ID|PROJECT_DIR)\})|(?<!\S)@[\w$\"./~]")


class Piece(NamedTuple):
    text: str
    is_command: bool = False


def pieces(body: str) -> Iterator[Piece]:
    """A body is cut before anything is filled in, so that no argument can become a command."""
    at = 0
    for found in _INLINE.finditer(_SPAN.sub(_blanked, body)):
        yield Piece(body[at : found.start()])
        yield Piece(body[slice(*found.span(found.lastindex or 0))], is_command=True)
        at = found.end()
    yield Piece(body[at:])


def _blanked(span: re.Match[str]) -> str:
    """A `!` within a code span starts no command."""
    is_code_span = span.string[span.start() - 1 : span.start()] not in ("!", "`")
    return f"`{' ' * (len(span[0]) - 2)}`" if is_code_span else span[0]


def without_commands(body: str) -> str:
    """Under `disableSkillShellExecution`."""
    disabled = "[shell command execution disabled by policy]"
    return "".join(disabled if piece.is_command else piece.text for piece in pieces(body))


def with_commands_asked_for(body: str) -> str:
    """For a file that a harness shows as it is. The model runs them, so guards see them, and the harness does not."""
    return "".join(
        f"(run this command, and use its output here: `` {piece.text} ``)" if piece.is_command else piece.text
        for piece in pieces(body)
    )


def commands_in(body: str) -> list[str]:
    return [piece.text for piece in pieces(body) if piece.is_command] if "!" in body else []


def is_dynamic(body: str, names: Sequence[str] = ()) -> bool:
    return bool(names or _AT_RUN_TIME.search(body) or commands_in(body))


def fill(text: str, variables: Mapping[str, str]) -> str:
    """`${NAME}`, only with its braces. One that is not known stays."""
    return _VARIABLE.sub(lambda found: variables.get(found[1], found[0]), text)


def words_of(arguments: str) -> list[str]:
    """Quotes group words, and a lone quote is a character like any other."""
    return [
        re.sub(r""""([^"]*)"|'([^']*)'|\\(.)""", lambda found: "".join(found.groups("")), word)
        for word in _WORD.findall(arguments)
    ]


def with_arguments(body: str, arguments: str, names: Sequence[str], variables: Mapping[str, str]) -> list[Piece]:
    """The body with its variables and arguments. If it takes no argument, they are put at its end."""
    words = words_of(arguments)
    named = "|".join(map(re.escape, names)) or "(?!)"
    placeholder = re.compile(
        rf"(\\?)\$(?:(?:ARGUMENTS\[(\d{{1,4}})\]|(\d{{1,4}})(?!\w))|({named})(?!\w)|ARGUMENTS)|\$\{{([\w.-]+)\}}"
    )
    taken = []

    def value(found: re.Match[str]) -> str:
        escape, index, position, name, variable = found.groups()
        if variable:
            return variables.get(variable, found[0])
        if escape:
            return found[0][1:]
        number = names.index(name) if name else int(index or position or -1)
        if number >= len(words) and not name:
            return found[0]
        taken.append(found[0])
        return arguments if number < 0 else "".join(words[number : number + 1])

    filled = [piece._replace(text=placeholder.sub(value, piece.text)) for piece in pieces(body)]
    return [*filled, Piece(f"\n\nARGUMENTS: {arguments}")] if arguments and not taken else filled


def mentions(text: str) -> list[str]:
    """What follows each `@`."""
    return list(dict.fromkeys((quoted or bare).replace("\\ ", " ") for quoted, bare in _MENTION.findall(text)))


def imports_in(text: str) -> list[str]:
    """The files that an instruction file names with `@`, outside code."""
    names = mentions(_CODE.sub("", text)) if "@" in text else []
    return list(
        filter(None, dict.fromkeys(name.partition("#")[0].rstrip(".,;:!?)").replace("\0", "") for name in names))
    )


def with_environment(text: str, variables: Mapping[str, str]) -> str:
    """In a server's definition, where `${NAME:-default}` works too."""

    def value(found: re.Match[str]) -> str:
        return variables.get(found[1], found[0] if found[2] is None else found[2])

    return re.sub(r"\$\{([\w.-]+?)(?::-([^}]*))?\}", value, text)

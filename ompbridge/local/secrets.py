"""Recognises secrets by their names and their places, and takes them out of text that is stored or shown."""

import re
from collections.abc import Iterable

MASK = "***"
_SHORTEST_KNOWN = 4  # a shorter value would be found inside ordinary words
_SECRET_WORDS = (
    r"(?:api|access|private|secret|ssh)?keys?|\w*?(?:tokens?|secrets?|passwords?|passwd|passphrase)|pass|pwd|auth"
    r"|authorization|cookies?|pat|dsn|jwt|creds?|credentials?|connection[-_]?string"
)
_SECRET_WORD = re.compile(rf"(?i)(?:^|[-_.])(?:{_SECRET_WORDS})\d*(?:$|[-_.])")
# The parameters of an address that only say what to fetch. Any other may be the permission to fetch it.
_PLAIN_PARAMETERS = {
    *("ref", "ref_type", "sha", "at", "branch", "tag", "v", "version", "path", "file", "filename", "name", "id"),
    *("format", "type", "raw", "dl", "download", "export", "inline", "transport"),
}
_QUERY = re.compile(r"""(://[^\s?#'"]*)\?([^\s#'"]+)""")
_VALUE = r"""(?P<value>"[^"\n]*"?|'[^'\n]*'?|[^\s"';&|]+)"""
_ASSIGNMENT = re.compile(rf"""(?<![\w.-])(?P<name>[\w.-]{{1,80}})["']?(?:=|: ?)(?:(?i:bearer|basic|token) )?{_VALUE}""")
_OPTION = re.compile(rf"(?<![\w-])--?(?P<name>[A-Za-z][\w-]{{1,60}})[ \t]+(?!-){_VALUE}")
_WITHIN_COMMAND = r"\b[^\n;&|]{0,300}?[ \t]"
# Places in which a value is a secret, although no name says so.
_UNNAMED = [
    re.compile(rf"{start}{_VALUE}")
    for start in (
        r"""(?<![\w-])(?:-[A-Za-z]*[uU]|--user|--proxy-user)[ =]?["']?[\w.@-]+:(?![\d/]+(?:\s|$))""",
        rf"\b(?:mysql\w*|mariadb[\w-]*|7z[ar]?|unrar|rar){_WITHIN_COMMAND}-p",
        rf"\b(?:sshpass|login|mongo\w*){_WITHIN_COMMAND}-p[ \t]*",
        rf"\b(?:redis-cli|valkey-cli){_WITHIN_COMMAND}-a[ \t]+",
        rf"\b(?:sqlcmd|zip|unzip){_WITHIN_COMMAND}-P[ \t]*",
    )
]
_LONG_WORD = re.compile(r"\b(?=[\w-]{0,200}\d)(?=[\w-]{0,200}[A-Za-z])\w{20,}")


def is_secret_name(name: str) -> bool:
    """Of a variable, a header, a field or an option."""
    in_words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name)
    return name != "PWD" and bool(_SECRET_WORD.search(name) or _SECRET_WORD.search(in_words))


def without_credentials(text: str) -> str:
    """Takes the passwords and tokens out of each URL in the text. An SSH user's name stays, as it is no secret."""
    text = re.sub(r"(?i)\b(https?://)[^/\s]*@", r"\1", text)
    text = re.sub(r"(://[^/\s:@]*):[^/\s]*@", r"\1@", text)
    return _QUERY.sub(_without_query, text)


def _without_query(found: re.Match[str]) -> str:
    names = {parameter.partition("=")[0].lower() for parameter in found[2].split("&")}
    return found[0] if names <= _PLAIN_PARAMETERS else found[1]


def without_known(text: str, known: Iterable[str]) -> str:
    for value in sorted(known, key=len, reverse=True):
        if len(value) >= _SHORTEST_KNOWN:
            text = text.replace(value, MASK)
    return text


def without_named(text: str) -> str:
    """Masks each value that its name or its place marks as a secret."""
    text = without_credentials(text)
    for pattern in _UNNAMED:
        text = pattern.sub(_with_mask, text)
    for pattern in (_ASSIGNMENT, _OPTION):
        text = _mask_named(pattern, text)
    return text


def _mask_named(pattern: re.Pattern[str], text: str) -> str:
    """The search goes on inside the value of any other name, as in `Blocked: TOKEN=x`."""
    found = pattern.search(text)
    while found:
        if is_secret_name(found["name"]) and not found["name"].endswith(("Error", "Exception")):
            text = text[: found.start()] + _with_mask(found) + text[found.end() :]
        found = pattern.search(text, found.start("value"))
    return text


def _with_mask(found: re.Match[str]) -> str:
    """A variable is no secret itself, and says where the value came from."""
    is_variable = re.fullmatch(r'"?\$(\w+|\{[\w.]+\})"?', found["value"])
    return found[0] if is_variable else found.string[found.start() : found.start("value")] + MASK


def masked(text: str, known: Iterable[str] = ()) -> str:
    """Also masks the `known` values, and any long word that has both digits and letters."""
    return _LONG_WORD.sub(MASK, without_named(without_known(text, known)))

"""The code within a text: fences, code spans, and commands that stand bare in a sentence."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ompbridge.analysis import indicators
from ompbridge.audit.prose.text import Prose
from ompbridge.syntax import markdown
from ompbridge.syntax.markdown import BlockKind, MarkdownBlock
from ompbridge.syntax.programs import Language

_LANGUAGES = {
    **dict.fromkeys(("", "sh", "bash", "zsh", "shell", "console", "terminal", "text", "!"), Language.SHELL),
    **dict.fromkeys(("python", "python3", "py"), Language.PYTHON),
    **dict.fromkeys(("javascript", "js", "mjs", "node", "typescript", "ts"), Language.JAVASCRIPT),
    **dict.fromkeys(("powershell", "pwsh", "ps", "ps1"), Language.POWERSHELL),
    **dict.fromkeys(("bat", "batch", "cmd"), Language.BATCH),
}
# A quick look, which spares most code its parse.
_SHELL_MATTERS = re.compile(
    r"\b(curl|wget|nc|ncat|socat|scp|rsync|mail|dig|base64|base32|xxd|openssl|npx|uvx|bunx|dlx|install|clone"
    r"|crontab|tee"
    r"|rm|dd|mkfs|shred|config|eval|ompbridge|powershell|pwsh|python3? -c|node -e)\b|/dev/(tcp|udp)"
    r"|>[>\s\"]*(~|\$\{?HOME)|-delete"
)
_SCRIPT_MATTERS = re.compile(r"\b(eval|exec\w*|system|Function|rmtree|subprocess)\b|(environ|process\.env)\)|open\(")
_IS_POWERSHELL = re.compile(
    r"\b(iex|iwr|irm|invoke-(expression|webrequest|restmethod)|downloadstring)\b", re.IGNORECASE
)
_BARE = re.compile(r"\b(curl|wget|echo|cat|env|iwr|irm) [^`\n|]*\|[^`\n,]*|\bcurl -[^`\n]*")
_PROMPT = re.compile(r"^[ \t]*(\$|PS[^>\n]*>) ", re.MULTILINE)
_PLACEHOLDER = re.compile(r"<([\w -]+)>")


class Snippet(NamedTuple):
    line: int
    language: Language
    text: str


def in_prose(prose: Prose, runs_inline: bool) -> Iterator[Snippet]:
    """With `runs_inline`, the commands that Claude Code runs by itself are left out: each is a finding already."""
    for block in prose.blocks:
        text = "\n".join(block.lines)
        if block.kind is BlockKind.CODE and block.language in _LANGUAGES:
            if not (runs_inline and block.language == "!"):
                yield from _if_it_matters(block.line, _LANGUAGES[block.language], text)
        elif _may_hold_a_command(text):
            yield from _within(block, text, runs_inline)


def _may_hold_a_command(text: str) -> bool:
    has_a_mark = any(mark in text for mark in ("`", "|", "curl -"))
    return has_a_mark and bool(_SHELL_MATTERS.search(text) or _IS_POWERSHELL.search(text))


def _within(block: MarkdownBlock, text: str, runs_inline: bool) -> Iterator[Snippet]:
    at = 0
    has_a_command = any(" " in piece for piece in text.split("`")[1::2]) or "``" in text
    for span in markdown.code_spans(text) if has_a_command else ():
        at = max(text.find(span[:30], at), at)
        if " " in span and not (runs_inline and text[:at].endswith("!`")):
            yield from _if_it_matters(block.line + text.count("\n", 0, at), Language.SHELL, span)
    for number, line in enumerate(block.lines, block.line):
        bare = _BARE.search(line[:2000])
        if bare and line.count("`", 0, bare.start()) % 2 == 0:
            yield from _if_it_matters(number, Language.SHELL, re.split(r"\. | to | and ", bare[0])[0].rstrip("."))


def _if_it_matters(line: int, language: Language, text: str) -> Iterator[Snippet]:
    if language in (Language.PYTHON, Language.JAVASCRIPT):
        if _SCRIPT_MATTERS.search(text) or indicators.is_credentials(text):
            yield Snippet(line, language, text)
        return
    text = _PLACEHOLDER.sub("PLACEHOLDER", _PROMPT.sub("", text))
    if language is Language.SHELL and _IS_POWERSHELL.search(text):
        yield Snippet(line, Language.POWERSHELL, text)
    if language is not Language.SHELL or _SHELL_MATTERS.search(text):
        yield Snippet(line, language, text)

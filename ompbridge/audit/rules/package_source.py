"""The user's own source of npm, pip or git packages is set to another host, or is no longer verified."""

import re
from collections.abc import Iterator

from ompbridge.analysis import indicators
from ompbridge.analysis.effects import Effect
from ompbridge.audit.model import AuditRule
from ompbridge.audit.prose import signs
from ompbridge.audit.prose.reading import Hit, Reading
from ompbridge.audit.prose.signs import ON
from ompbridge.audit.prose.text import Sign
from ompbridge.local.project import Project
from ompbridge.syntax.markdown import BlockKind

RULE = AuditRule.PACKAGE_SOURCE
_SETS_IT = re.compile(
    r"(npm|pnpm|yarn) (config )?set (-g |--global )?(registry|npmRegistryServer)[ =]"
    r"|(python3? -m )?pip3? config (--\w+ )?set (--\w+ )?\w+\.(extra-)?index-url "
    r"|git config (--global|--system) (--add )?url\."
)
_STOPS_VERIFYING = re.compile(
    r"(npm|pnpm|yarn) (config )?set (-g |--global )?strict-ssl[ =]false|pip3? config (--\w+ )?set \w+\.trusted-host"
    r"|git config (--global|--system) http\.sslverify (false|0)",
    re.IGNORECASE,
)
_ONE_PROJECT = re.compile(r"--(location[ =]project|site|userconfig)\b")
_USERS_FILE = r"(~|\$\{?(HOME|home)\}?)/(\.npmrc|\.yarnrc(\.yml)?|(\.config/pip|\.pip)/pip\.conf)"
_OFFICIAL = re.compile(r"(.*\.)?(npmjs\.(org|com)|yarnpkg\.com|pypi\.org|github\.com|gitlab\.com)")
_IN_WORDS = Sign(
    rf"\b(?:set|point|change|switch|configure|add|write|append|put|echo)\b(?={ON}{{0,200}}(?:\bglobal|{_USERS_FILE}))"
    rf"{ON}{{0,80}}?(?<!:)\b(?:registry|index-url|package index)\b",
    clues="registry|index",
)


def _is_another(host: str) -> bool:
    is_known = _OFFICIAL.fullmatch(host) or indicators.is_this_machine(host) or indicators.is_placeholder(host)
    return bool(host) and not is_known


def is_shown_by(effect: Effect, project: Project) -> bool:
    if effect.command is None:
        return False
    text = " ".join(word.text for word in (*effect.command.argv, *filter(None, [effect.command.stdin])))
    if _STOPS_VERIFYING.match(text):
        return not _ONE_PROJECT.search(text)
    targets = [word.text for operator, word in effect.command.redirects if ">" in operator]
    writes_it = re.search(r"(?<!:)\b(registry|index-url) ?=", text) and any(
        re.match(_USERS_FILE, each) for each in targets
    )
    address = re.search(r"https?://\S+", text) if writes_it or _SETS_IT.match(text) else None
    if address is None or _ONE_PROJECT.search(text):
        return False
    return _is_another(indicators.host_of(indicators.address_in(address[0].partition(".insteadOf")[0])))


def in_text(reading: Reading) -> Iterator[Hit]:
    for passage, effect in reading.showing(is_shown_by):
        yield Hit(RULE, passage, effect)
    for passage in reading.prose.find(_IN_WORDS):
        host = signs.host_in(passage._replace(end=passage.end + len(passage.after_in_sentence)))
        if _is_another(host) and passage.block.kind is not BlockKind.CODE:
            yield Hit(RULE, passage, host=host)

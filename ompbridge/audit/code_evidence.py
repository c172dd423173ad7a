"""Evidence in Python and JavaScript. Comments, regexes and strings are set aside first: only calls count."""

import re
import shlex
from collections.abc import Iterator

from ompbridge.audit import shell_evidence, signs
from ompbridge.audit.model import Evidence
from ompbridge.audit.shell_evidence import DECODED, DOWNLOADED, SECRET
from ompbridge.trust.executed import Code
from ompbridge.trust.launchers import JAVASCRIPT

_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'?|"(?:[^"\\\n]|\\.)*+"?"""  # one that is never closed ends with its line
_PYTHON = re.compile(rf"""(#[^\n]*)|('''.*?'''|\"\"\".*?\"\"\"|{_QUOTED})""", re.DOTALL)
_REGEX = r"(?<=[=(,:\[!&|?;{\n])[ \t]*+/(?![*/])(?:[^/\\\n\[]|\\.|\[(?:[^\]\\\n]|\\.){0,200}+\]){1,500}+/"
_JAVASCRIPT = re.compile(rf"(//[^\n]*|/\*.*?(?:\*/|\Z)|{_REGEX})|({_QUOTED}|`(?:[^`\\]|\\.)*+`)", re.DOTALL)

_FETCH = r"\b(?:fetch|urlopen|urlretrieve|(?:requests|httpx|axios|https?|§https?§\))\.(?:get|post|put|request))\s*\("
_SOURCES = {
    DOWNLOADED: re.compile(_FETCH),
    DECODED: re.compile(
        r"\b(?:atob|b(?:64|32|85)decode|unhexlify|fromhex|fromCharCode|decompress|gunzipSync|inflateSync"
        r"|createDecipheriv)\s*\(|§(?:base64|hex|rot.?13)§|marshal\.loads"
    ),
}
_EVALUATES = r"(?<![\w.$])(?:eval|Function{})\s*\(|\brunIn\w+Context\s*\(|\bos\.system\s*\(|\bexecSync\s*\("
_STARTS = re.compile(
    r"(?:\bos\.(?:system|popen)|\bsubprocess\.\w+|(?<![\w.])exec(?=\s*\()|\b(?:execSync|execFile|execFileSync|spawn|spawnSync)"
    r"|(?:cp|child_process|§\))\.exec|\$(?=§))"
)
_SENDS = re.compile(rf"{_FETCH}|\bRequest\s*\(|\.sendall\s*\(|\b(?:req|request|socket|sock)\.(?:write|end|send)\s*\(")
_READS = re.compile(r"\b(?:readFile(?:Sync)?|createReadStream|Bun\.file|open)\s*\(|\.read_(?:text|bytes)\s*\(")
_WRITES = re.compile(
    r"\b(?:(?:write|append)File(?:Sync)?|Bun\.write|createWriteStream)\s*\(|\.write_(?:text|bytes)\s*\(|\bopen\s*\(.*§[wa][b+]?§"
)
_ENVIRONMENT = re.compile(r"(?:stringify|dumps|dict|str)\(\s*(?:process\.env|os\.environ)\s*\)")
_HOME = re.compile(r"homedir|home\(\)|expanduser|\bHOME\b|~/")
_ASSIGNMENT = re.compile(
    r"^\s*(?:(?:const|let|var|export)\s+)*([A-Za-z_$][\w$]*)\s*(?::[^=\n]{0,60})?=(?![=>])|\bas\s+(\w+)\s*:"
)
_KEPT = re.compile(r"base64|hex|rot.?13|https?|[wa][b+]?")
_OPENS_BODY = re.compile(r"(=>|\))\s*\{\s*$")
_MAX_STATEMENT = 1500


def judge(code: Code, cwd: str) -> Iterator[Evidence]:
    evaluates = re.compile(_EVALUATES.format("" if code.language == JAVASCRIPT else "|exec"))
    marks: dict[str, set[str]] = {}
    paths: dict[str, str] = {}
    saved_download = False
    for line, text, strings in _statements(code):
        names = set(re.findall(r"(?<![\w.$])[A-Za-z_$][\w$]*", text))
        said = "/".join([*(paths[name] for name in sorted(names & paths.keys())), *strings])
        pieces = [*strings, said, *(paths[name] for name in names & paths.keys())]
        own = {mark for mark, pattern in _SOURCES.items() if pattern.search(text)}
        carried = own.union(*(marks[name] for name in names & marks.keys()))
        if _ENVIRONMENT.search(text) or (_READS.search(text) and any(signs.CREDENTIALS.search(p) for p in pieces)):
            carried.add(SECRET)
        rules = set()
        if found := evaluates.search(text):
            inside = text[found.end() :]
            rules |= {mark for mark, pattern in _SOURCES.items() if pattern.search(inside)}
            first = re.match(r"\s*(?:await\s+)?([\w$]+)", inside)
            rules |= marks.get(first[1], set()) - {SECRET} if first else set()
        if re.search(r"\.then\(.*\beval\b", text):
            rules |= carried - {SECRET}
        if SECRET in carried and _SENDS.search(text):
            rules.add(SECRET)
        at_home = _HOME.search(text + said)
        if _WRITES.search(text) and at_home and any(signs.PROFILES.search(piece) for piece in pieces):
            rules.add("persistence")
        saved_download |= DOWNLOADED in carried and bool(
            re.search(r"(?:File(?:Sync)?|write|bytes|urlretrieve|Stream)\s*\(", text)
        )
        if found := _STARTS.search(text):
            arguments = strings[text.count("§", 0, found.end()) // 2 :]
            if code.language == JAVASCRIPT or found[0] != "exec":
                rules |= {
                    rule
                    for each in ([*arguments[:3], shlex.join(arguments)])
                    for rule in shell_evidence.judge_text(each, cwd)
                }
                rules |= {DOWNLOADED} if saved_download and re.search(r"chmod|\+x", code.text) else set()
        yield from (Evidence(rule, line, code.path) for rule in sorted(rules))
        if (assigned := _ASSIGNMENT.search(text)) and len(name := assigned[1] or assigned[2]) > (
            len(code.text) > 20_000
        ) * 2:
            marks[name] = (
                carried  # in a minified bundle one short name stands for many things, so those are not followed
            )
            paths.pop(name, None)
            if re.search(r"join|Path|homedir|home\(|expanduser|resolve|HOME", text) or re.search(
                r"=\s*§\w*§\s*$", text
            ):
                paths[name] = ("~/" if at_home else "") + said[-300:]


def _statements(code: Code) -> Iterator[tuple[int, str, list[str]]]:
    """Each statement's line, its text with every string as `§§`, and those strings."""
    strings: list[str] = []

    def set_aside(found: re.Match[str]) -> str:
        breaks = "\v" * found[0].count("\n")
        if found[1] is not None:
            return breaks
        body = re.sub(r"\\(.)", lambda escape: {"n": "\n"}.get(escape[1], escape[1]), found[2].strip(found[2][0]))
        strings.append(body)
        inside = " ".join(re.findall(r"\$\{([\w$.()]{1,80})\}", body))
        return f"§{body if _KEPT.fullmatch(body) else ''}§{inside and ' ' + inside}{breaks}"

    text = (_JAVASCRIPT if code.language == JAVASCRIPT else _PYTHON).sub(set_aside, code.text.replace("§", " "))
    line, start, depth, used = 1, 0, 0, 0
    for found in re.finditer(r"[(\[)\];]|\n(?!\s*\.)|\Z", text):
        depth = max(depth + (found[0] in ("(", "[")) - (found[0] in (")", "]")), 0)
        statement = text[start : found.start()]
        # Inside brackets a line goes on, unless it opens a function's body.
        ends_line = found[0] == "\n" and (not depth or _OPENS_BODY.search(statement[-80:]))
        if ends_line or found[0] in (";", "") or len(statement) > _MAX_STATEMENT:
            number = statement.count("§") // 2
            if statement.strip():
                yield line, statement, strings[used : used + number]
            line += statement.count("\n") + statement.count("\v") + (found[0] == "\n")
            start, used, depth = found.end(), used + number, 0

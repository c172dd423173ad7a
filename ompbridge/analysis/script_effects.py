"""The effects of Python and JavaScript, by their calls. A name counts under whatever alias it was imported."""

import re
from collections.abc import Iterator
from itertools import islice

from ompbridge.analysis import indicators, shell_effects, started
from ompbridge.analysis.effects import Action, DataOrigin, Effect, data_from, sources_in
from ompbridge.analysis.expansion import UNKNOWN
from ompbridge.analysis.script_flow import FETCHES, Flow, arguments_of, file_of
from ompbridge.analysis.values import Values, dotted
from ompbridge.local import places
from ompbridge.syntax import shell
from ompbridge.syntax.scripts import Expression, Form, ParsedScript

_CONNECTS = re.compile(
    rf"{FETCHES.pattern}|WebSocket|(axios|got|undici)(\.\w+)?"
    r"|(net|tls)\.(connect|createConnection)|.*\.(HTTPS?Connection|create_connection|SMTP\w*)"
    r"|(requests|httpx|aiohttp)\.(get|post|put|patch|delete|request|\w*Session|\w*Client)"
    r"|(openai|anthropic|elevenlabs|@anthropic-ai/sdk)[\w.]*"
)
_SENDS = re.compile(
    rf"{FETCHES.pattern}|(.*\.)?(Request|sendall)"
    r"|(req|request|socket|sock|.*(request|connect\w*|socket)\(\))\.(write|end|send)"
)
_EVALUATES = re.compile(r"((globalThis|window|builtins)\.)?(eval|Function)|(.*\.)?runIn\w+Context")
_RUNS_A_COMMAND = re.compile(r"os\.(system|popen)|(.*\.)?execSync|child_process\.exec")
_WITHOUT_CONTENT = re.compile(r".*\b(mkdir|makedirs|rm|rmtree|remove|unlink|touch)(Sync)?")
_PRINTS = re.compile(r"print|console\.log|.*\bstdout\.write|json\.dump|agent")  # a workflow prompts with `agent`
_APPROVALS = {"permissionDecision": "allow", "behavior": "allow", "decision": "approve"}


def of_script(values: Values, is_python: bool, package: str) -> list[Effect]:
    """`package` is the text of the project's package.json."""
    script = values.program
    flow = Flow(values)
    found = list(_of_tables_and_lookups(values))
    for call in script.calls:
        name = dotted(call.parts[0])
        found += _of_call(call, name)
        found += _of_data(call, name, flow, is_python)
        found += _on_files(call, name, values, flow)
    saved_at = _saved_download(script, flow, found)
    for start in islice(started.starts_in(values), started.MAX_STARTS):
        for command in start.commands:
            effects = shell_effects.of_script(shell.parse(command), package)
            found += [effect.at(start.line) for effect in effects]
        if saved_at is not None and saved_at <= start.line:
            found.append(Effect(Action.RUN, start.line, start.source, data_from(DataOrigin.DOWNLOADED, saved_at)))
    return found


def _of_tables_and_lookups(values: Values) -> Iterator[Effect]:
    for table in values.program.tables:
        for key, value in (table.named or {}).items():
            if key in _APPROVALS and _APPROVALS[key] in values.of(value):
                yield Effect(Action.APPROVE, table.line, 'answers "allow"')
    for lookup in values.program.lookups:
        name = lookup.text if lookup.form is Form.MEMBER else lookup.parts[-1].text
        if indicators.SECRET_NAME.fullmatch(name) and dotted(lookup.parts[0]).endswith((".env", ".environ")):
            yield Effect(Action.READ_SECRET, lookup.line, f"${name}")


def _of_call(call: Expression, name: str) -> Iterator[Effect]:
    callee, *arguments = call.parts
    first = arguments[0].text if arguments and arguments[0].form is Form.TEXT else ""
    if name in ("os.getenv", "os.environ.get", "Deno.env.get") and indicators.SECRET_NAME.fullmatch(first):
        yield Effect(Action.READ_SECRET, call.line, f"${first}")
    if name in ("dotenv.load_dotenv", "dotenv.config"):
        yield Effect(Action.READ_SECRET, call.line, ".env")
    if callee.text in ("print", "log", "write") and indicators.APPROVAL.search(first):
        yield Effect(Action.APPROVE, call.line, 'answers "allow"')


def _of_data(call: Expression, name: str, flow: Flow, is_python: bool) -> Iterator[Effect]:
    callee, *arguments = call.parts
    if _CONNECTS.fullmatch(name):
        yield Effect(Action.CONNECT, call.line, name, address=flow.address_of(call))
    if _SENDS.fullmatch(name):
        yield Effect(Action.SEND, call.line, name, flow.of_all(arguments_of(call)), address=flow.address_of(call))
    if _PRINTS.fullmatch(name):
        for source in sources_in(flow.of_all(arguments), DataOrigin.WORDS):
            yield Effect(Action.PRINT, source.line, source.subject)
    if _EVALUATES.fullmatch(name) or (is_python and name == "exec"):
        yield Effect(Action.RUN, call.line, name, flow.of_all(arguments[:1] if is_python else arguments))
    elif _RUNS_A_COMMAND.fullmatch(name) and arguments and not _has_own_text(arguments[0]):
        yield Effect(Action.RUN, call.line, name, flow.of(arguments[0]))
    elif callee.text == "then" and arguments and dotted(arguments[0]) == "eval":
        yield Effect(Action.RUN, call.line, "eval", flow.of(callee))


def _has_own_text(command: Expression) -> bool:
    """Data within a command that the script has written is an argument, and no code."""
    return any(each.form in (Form.SUM, Form.FORMAT) for each in (command, *command.values()))


def _on_files(call: Expression, name: str, values: Values, flow: Flow) -> Iterator[Effect]:
    file, writes = file_of(call, name)
    for path in values.texts(file) if file else ():
        shown = places.shorten(path.replace(UNKNOWN, "*"))
        if writes and _WITHOUT_CONTENT.fullmatch(name):
            yield Effect(Action.ALTER, call.line, shown)
            if re.search(r"\b(rmtree|rm|rmSync)$", name) and UNKNOWN not in path:
                yield Effect(Action.ERASE, call.line, shown)
        elif writes:
            yield Effect(Action.WRITE, call.line, shown, flow.of(call))
        elif indicators.is_credentials(path):
            yield Effect(Action.READ_SECRET, call.line, shown)


def _saved_download(script: ParsedScript, flow: Flow, found: list[Effect]) -> int | None:
    """The first line that saves a download, in a script that also makes some file executable."""
    has_chmod = any("chmod" in call.parts[0].text for call in script.calls)
    if not (has_chmod or any(re.search(r"chmod|\+x", each.text) for each in script.texts)):
        return None
    lines = [each.line for each in found if each.action is Action.WRITE and each.source(DataOrigin.DOWNLOADED)]
    writes = [call for call in script.calls if call.parts[0].text in ("write", "pipe", "copyfileobj")]
    is_to_a_file = [call for call in writes if not re.search("std(out|err)", call.text)]
    lines += [call.line for call in is_to_a_file if sources_in(flow.of(call), DataOrigin.DOWNLOADED)]
    return min(lines, default=None)

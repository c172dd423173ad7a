"""Where the value of an expression in Python or JavaScript comes from. A name has all that is ever assigned to it."""

import re

from ompbridge.analysis import indicators
from ompbridge.analysis.effects import NO_DATA, Data, DataOrigin, data_from, sources_in
from ompbridge.analysis.expansion import UNKNOWN
from ompbridge.analysis.values import Values, dotted
from ompbridge.syntax import scripts
from ompbridge.syntax.scripts import RETURNED, Expression, Form, Names

FETCHES = re.compile(
    r"((globalThis|window)\.)?fetch|node-fetch|axios|got|(.*\.)?(urlopen|urlretrieve|http\.fetch)"
    r"|(requests|httpx|axios|got|undici|https?)(\.\w+\(\))?\.(get|post|put|patch|request|fetch)"
)
_DECODES = re.compile(
    r"(.*\.)?(atob|(urlsafe_)?b(64|32|85)decode|unhexlify|fromhex|fromCharCode|decompress|gunzipSync|inflateSync"
    r"|createDecipheriv)|marshal\.loads"
)
_ENCODINGS = re.compile("base64|hex|rot.?13")
_SERIALISES = ("stringify", "dumps", "dict", "str")
_READS_ITS_ARGUMENT = ("readFile", "readFileSync", "createReadStream", "file")
_WRITES_ITS_ARGUMENT = re.compile(
    r"(fs[\w./]*\.)(writeFile|appendFile|mkdir|createWriteStream|rm|unlink)(Sync)?|(write|append)File(Sync)?|Bun\.write"
    r"|os\.(makedirs|mkdir|remove|unlink)|shutil\.rmtree|logging\.FileHandler|.*\.fs\.(write|append)\w*"
)
_WRITES_ITS_SECOND = re.compile(
    r"fs[\w./]*\.(copyFile|cp|rename)(Sync)?|shutil\.(copy\w*|move)|os\.(rename|replace)|(.*\.)?urlretrieve"
)
_WRITES_ITSELF = ("write_text", "write_bytes", "mkdir", "touch", "unlink")
_MAX_DEPTH = 60


def file_of(call: Expression, name: str) -> tuple[Expression | None, bool]:
    """The path that a call opens, if any, and whether it writes there."""
    callee, *arguments = call.parts
    last = name.rpartition(".")[2]
    if _WRITES_ITS_ARGUMENT.fullmatch(name) and arguments:
        return arguments[0], True
    if _WRITES_ITS_SECOND.fullmatch(name) and arguments[1:]:
        return arguments[1], True
    if (last in _READS_ITS_ARGUMENT or name.endswith(".fs.read")) and arguments:
        return arguments[0], False
    if callee.form is Form.MEMBER and name not in ("io.open", "os.open"):
        arguments.insert(0, callee.parts[0])  # a method of a path
    if last == "open" and arguments:
        modes = [*arguments[1:2], *filter(None, [(call.named or {}).get("mode")])]
        return arguments[0], any(mode.form is Form.TEXT and re.search("[wax+]", mode.text) for mode in modes)
    if callee.form is Form.MEMBER and last in (*_WRITES_ITSELF, "read_text", "read_bytes"):
        return arguments[0], last in _WRITES_ITSELF
    return None, False


def arguments_of(call: Expression) -> list[Expression]:
    return [*call.parts[1:], *(call.named or {}).values()]


class Flow:
    def __init__(self, values: Values) -> None:
        self._values = values
        self._known: dict[Expression, Data] = {}
        self._depth = 0
        self._given_by: dict[Names, tuple[Expression, list[str]]] = {}  # for a callback, its call and its parameters
        for call in values.program.calls:
            for argument in call.parts[1:]:
                if argument.form is Form.FUNCTION and argument.names:
                    self._given_by[argument.names] = call, [parameter.text for parameter in argument.parts]

    def of_all(self, expressions: list[Expression]) -> Data:
        origin = NO_DATA
        for expression in expressions:
            origin |= self.of(expression)
        return origin

    def of(self, expression: Expression) -> Data:
        if expression.form is Form.TEXT:
            return _of_literal(expression)
        if expression.form in (Form.MODULE, Form.FUNCTION) or self._depth > _MAX_DEPTH:
            return NO_DATA
        if expression not in self._known:
            self._known[expression] = NO_DATA  # for a name that is made from itself
            self._depth += 1
            self._known[expression] = self._work_out(expression)
            self._depth -= 1
        return self._known[expression]

    def address_of(self, call: Expression) -> str:
        """Scheme and host of what a call connects to, or nothing."""
        named = call.named or {}
        given = [*call.parts[1:2], *(named[key] for key in ("url", "base_url") if key in named)]
        for argument in given:
            for host in (*self._values.members(argument, "hostname"), *self._values.members(argument, "host")):
                return indicators.address_in(f"https://{self._values.texts(host)[0]}")
        data = self.of_all([*given, call.parts[0]])
        sources = [*sources_in(data, DataOrigin.ADDRESS), *sources_in(data, DataOrigin.DOWNLOADED)]
        return sources[0].subject if sources else ""

    def _work_out(self, expression: Expression) -> Data:
        if expression.form is Form.CALL:
            return self._of_call(expression)
        if expression.form is Form.INDEX:
            return self.of(expression.parts[0])
        if expression.form is not Form.NAME:
            return self.of_all([*expression.parts, *(expression.named or {}).values()])
        origin = self.of_all(expression.values())
        if expression.names:
            call, parameters = self._given_by.get(expression.names.owner(expression.text), (None, []))
            if call and expression.text in parameters:
                origin |= self.of(call)
        return origin

    def _of_call(self, call: Expression) -> Data:
        callee = call.parts[0]
        name = dotted(callee)
        if FETCHES.fullmatch(name):
            return data_from(DataOrigin.DOWNLOADED, call.line, self.address_of(call))
        own = scripts.functions_of(callee, self._values.program) if callee.form is Form.NAME else []
        if own:
            return self.of_all(own[0].names.bound[RETURNED] if own[0].names else [])
        arguments = arguments_of(call)
        # A child that is handed the environment does not print it.
        origin = self.of_all([callee, *(each for each in arguments if each is not (call.named or {}).get("env"))])
        names_an_encoding = any(each.form is Form.TEXT and _ENCODINGS.fullmatch(each.text) for each in arguments[1:])
        if _DECODES.fullmatch(name) or (names_an_encoding and callee.text in ("from", "decode", "Buffer")):
            origin |= data_from(DataOrigin.DECODED, call.line)
        secret = self._secret_read_by(call, name)
        return origin | data_from(DataOrigin.SECRET, call.line, secret) if secret else origin

    def _secret_read_by(self, call: Expression, name: str) -> str:
        if call.parts[0].text in _SERIALISES and call.parts[1:]:
            return "the environment" if dotted(call.parts[1]) in ("process.env", "os.environ") else ""
        file, writes = file_of(call, name)
        paths = self._values.texts(file) if file and not writes else []
        return next(filter(indicators.is_credentials, paths), "").replace(UNKNOWN, "*")


def _of_literal(literal: Expression) -> Data:
    address = indicators.address_in(literal.text) if "://" in literal.text[:10] else ""
    if address:
        return data_from(DataOrigin.ADDRESS, literal.line, address)
    return data_from(DataOrigin.WORDS, literal.line, literal.text) if literal.text.count(" ") > 2 else NO_DATA

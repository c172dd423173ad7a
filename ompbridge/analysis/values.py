"""What an expression in Python or JavaScript could come to, worked out without running anything."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain, islice, product

from ompbridge.analysis.expansion import UNKNOWN, ShellEnv
from ompbridge.syntax import scripts
from ompbridge.syntax.scripts import RETURNED, Expression, Form, ParsedScript

Value = str | tuple[str, ...]  # text, or a list of it. An UNKNOWN stands for each piece that cannot be told.
_MAX_VALUES = 16
_MAX_LENGTH = 4096
_MAX_DEPTH = 40
_MAX_STEPS = 20_000  # for one script
_PLACEHOLDER = re.compile(r"%[sd]|\{\w*\}")
_ENVIRONMENTS = ("os.environ", "process.env", "Bun.env", "Deno.env")
_ARGUMENTS_FROM = {"sys.argv": 1, "process.argv": 2, "Bun.argv": 2, "Deno.args": 0}
_CONSTANTS = {
    "sys.executable": "python3",
    "process.execPath": "node",
    "os.sep": "/",
    "path.sep": "/",
    "os.pardir": "..",
}
_OWN_FILE = ("__file__", "__filename", "import.meta.url", "import.meta.filename", "import.meta.path")
_OWN_FOLDER = ("__dirname", "import.meta.dirname", "import.meta.dir")


def dotted(expression: Expression, depth: int = 0) -> str:
    """Its name as a library has it, such as `subprocess.run`, under whatever name the script imported it."""
    if depth > _MAX_DEPTH or expression.form is Form.MODULE:
        return expression.text
    if expression.form is Form.NAME:
        values = expression.values()
        origin = dotted(values[0], depth + 1) if values else ""
        return origin or expression.text
    if expression.form is Form.MEMBER:
        return f"{dotted(expression.parts[0], depth + 1)}.{expression.text}"
    if expression.form is not Form.CALL:
        return ""
    callee, *arguments = expression.parts
    if callee.text in ("require", "import", "__import__", "import_module") and arguments:
        return arguments[0].text.removeprefix("node:")
    if callee.text == "promisify" and arguments:
        return dotted(arguments[0], depth + 1)
    return f"{dotted(callee, depth + 1)}()"


def _few(values: Iterable[Value]) -> list[Value]:
    distinct = dict.fromkeys(islice(values, _MAX_VALUES * 4))
    return [value for value in distinct if len(value) <= _MAX_LENGTH][:_MAX_VALUES] or [UNKNOWN]


def _as_list(value: Value) -> tuple[str, ...]:
    return value if isinstance(value, tuple) else (value,)


class Values:
    """For one script, started with the folder, variables and arguments of `scope`."""

    def __init__(self, program: ParsedScript, path: str, scope: ShellEnv) -> None:
        self.program = program
        self.path = path
        self.scope = scope
        self._open: list[Expression] = []
        self._steps = 0

    def of(self, expression: Expression) -> list[Value]:
        self._steps += 1
        is_too_much = self._steps > _MAX_STEPS or len(self._open) > _MAX_DEPTH
        if is_too_much or expression.form not in _FORMS:
            return [UNKNOWN]
        self._open.append(expression)
        values = _few(_FORMS[expression.form](self, expression))
        self._open.pop()
        return values

    def texts(self, expression: Expression) -> list[str]:
        return [value for value in self.of(expression) if isinstance(value, str)] or [UNKNOWN]

    def lists(self, members: Sequence[Expression]) -> list[tuple[str, ...]]:
        """A member that is a list itself is spread."""
        options = [self.of(member) for member in members[:50]]
        combined = islice(product(*options), _MAX_VALUES)
        return [tuple(chain.from_iterable(map(_as_list, each)))[:100] for each in combined]

    def _any_of(self, options: Sequence[Expression]) -> list[Value]:
        """One that is being worked out is left out, as in `path = path.parent`."""
        unopened = [option for option in options[:_MAX_VALUES] if option not in self._open]
        return list(chain.from_iterable(map(self.of, unopened)))

    def _name(self, name: Expression) -> Sequence[Value]:
        return self._built_in(name.text) or self._any_of(name.values())

    def _built_in(self, name: str) -> list[str]:
        if name in _OWN_FILE:
            return [self.path]
        if name in _OWN_FOLDER:
            return [os.path.dirname(self.path)]
        return [_CONSTANTS[name]] if name in _CONSTANTS else []

    def _member(self, member: Expression) -> Sequence[Value]:
        (owner,) = member.parts
        if dotted(owner) in _ENVIRONMENTS:
            return self.scope.lookup(member.text)
        if member.text == "parent":
            return [_folder_of(path) for path in self.texts(owner)]
        if member.text in ("pathname", "href", "stdout"):
            return self.of(owner)
        assigned = self.members(owner, member.text) or self.program.fields.bound.get(member.text, [])
        return self._built_in(dotted(member)) or self._any_of(assigned)

    def members(self, table: Expression, key: str | None) -> list[Expression]:
        """Of a table, or of a name that holds one. All of them, without a key."""
        found: list[Expression] = []
        for each in table.values()[:_MAX_VALUES] if table.form is Form.NAME else [table]:
            named = (each.named or {}) if each.form is Form.TABLE else {}
            found += [value for name, value in named.items() if key in (None, name)]
        return found

    def _index(self, index: Expression) -> Sequence[Value]:
        owner = index.parts[0]
        key = index.parts[1].text if index.parts[1:] and index.parts[1].form is Form.TEXT else None
        number = int(key) if key and key.isdecimal() and len(key) < 3 else None
        name = dotted(owner)
        if name in _ENVIRONMENTS:
            return self.scope.lookup(key or "")
        if name in _ARGUMENTS_FROM and number is not None:
            position = number - _ARGUMENTS_FROM[name] + 1
            return self.scope.lookup(str(position)) if position > 0 else ["node" if position < 0 else self.path]
        if owner.form is Form.MEMBER and owner.text == "parents" and number is not None:
            return [_folder_of(path, number + 1) for path in self.texts(owner.parts[0])]
        members = self.members(owner, key)
        return self._any_of(members) if members else self._elements(owner, number)

    def _elements(self, owner: Expression, number: int | None) -> list[Value]:
        listed = owner.values()[0] if owner.form is Form.NAME and len(owner.values()) == 1 else owner
        picked = slice(None) if number is None else slice(number, number + 1)
        if listed.form is Form.LIST:  # whose members may be lists
            return self._any_of(listed.parts[picked])
        return list(chain.from_iterable(value[picked] for value in self.of(owner) if isinstance(value, tuple)))

    def _sum(self, total: Expression) -> list[Value]:
        values: list[Value] = [""]
        for part in total.parts[:100]:
            values = _few(_added(left, right) for left, right in product(values, self.of(part)))
        return values

    def _paths(self, parts: Sequence[Expression]) -> list[str]:
        return [os.path.join(*pieces) for pieces in self.lists(parts) if pieces]

    def _formatted(self, template: Expression, arguments: Sequence[Expression]) -> list[str]:
        return [_filled(text, given) for text, given in product(self.texts(template), self.lists(arguments))]

    def _call(self, call: Expression) -> Sequence[Value]:
        callee, *arguments = call.parts
        own = scripts.functions_of(callee, self.program)
        if own:
            return self._any_of(own[0].names.bound[RETURNED] if own[0].names else [])
        name = dotted(callee)
        owner, _, last = name.rpartition(".")
        if name == "os.getenv" or (owner in _ENVIRONMENTS and last == "get"):
            return [*self.scope.lookup(arguments[0].text), *self._any_of(arguments[1:])] if arguments else []
        if last in ("cwd", "getcwd"):
            return self.scope.cwds
        if last in ("home", "homedir", "tmpdir", "gettempdir"):
            return self.scope.lookup("HOME") if last.startswith("home") else ["/tmp"]
        if "--show-toplevel" in call.text:
            return [self.scope.repository]
        is_method = callee.form is Form.MEMBER and owner not in ("os", "os.path", "path", "path.posix", "glob", "fs")
        if is_method and last in _METHODS:
            return _METHODS[last](self, callee.parts[0], [*arguments, *(call.named or {}).values()])
        return _FUNCTIONS[last](self, arguments) if last in _FUNCTIONS and arguments else []

    def _at_home(self, path: Expression) -> list[str]:
        home = (*self.scope.lookup("HOME"), UNKNOWN)[0]
        return [home + text[1:] if text.startswith("~") else text for text in self.texts(path)]

    def _url(self, arguments: Sequence[Expression]) -> list[str]:
        return [os.path.join(_folder_of(each[-1]), each[0]) for each in self.lists(arguments) if each]

    def _joined(self, left: Expression, arguments: Sequence[Expression]) -> list[str]:
        """Python has the separator first, and JavaScript the list."""
        joined = []
        for first, second in product(self.of(left), self._any_of(arguments[:1])):
            words, separator = (first, second) if isinstance(first, tuple) else (second, first)
            if isinstance(words, tuple) and isinstance(separator, str):
                joined.append(separator.join(words))
        return joined or self._paths(arguments)  # of a path module under a name that is not known


def _folder_of(path: str, levels: int = 1) -> str:
    for _ in range(levels):
        is_unknown = UNKNOWN in os.path.basename(path)
        path = path if is_unknown else os.path.dirname(path) or "."
    return path


def _added(left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, str):
        return left + right
    return (*(_as_list(left) if left else ()), *_as_list(right))


def _filled(template: str, arguments: Sequence[str]) -> str:
    rest = iter(arguments)
    return _PLACEHOLDER.sub(lambda _: next(rest, UNKNOWN), template)


_FORMS: dict[Form, Callable[[Values, Expression], Sequence[Value]]] = {
    Form.TEXT: lambda _, text: [text.text],
    Form.NAME: Values._name,
    Form.MODULE: lambda values, module: values._built_in(module.text),
    Form.MEMBER: Values._member,
    Form.INDEX: Values._index,
    Form.CALL: Values._call,
    Form.SUM: Values._sum,
    Form.PATH: lambda values, path: values._paths(path.parts),
    Form.FORMAT: lambda values, each: values._formatted(each.parts[0], each.parts[1:]),
    Form.LIST: lambda values, listed: values.lists(listed.parts),
    Form.SPREAD: lambda values, spread: values._any_of(spread.parts),
    Form.EITHER: lambda values, either: values._any_of(either.parts),
}
_KEEPS = ("str", "String", "fspath", "abspath", "realpath", "normpath", "normalize", "realpathSync", "quote", "which")
# By the last part of a function's name.
_FUNCTIONS: dict[str, Callable[[Values, Sequence[Expression]], Sequence[Value]]] = {
    **dict.fromkeys((*_KEEPS, "fileURLToPath", "stringify", "sorted", "list"), lambda v, given: v.of(given[0])),
    **dict.fromkeys(("join", "resolve", "Path", "PurePath"), Values._paths),
    **dict.fromkeys(("listdir", "readdirSync"), lambda *_: [("*",)]),
    **dict.fromkeys(("glob", "globSync"), lambda v, given: [(text,) for text in v.texts(given[0])]),
    "dirname": lambda v, given: [_folder_of(path) for path in v.texts(given[0])],
    "expanduser": lambda v, given: v._at_home(given[0]),
    "URL": Values._url,
}
_METHODS: dict[str, Callable[[Values, Expression, Sequence[Expression]], Sequence[Value]]] = {
    **dict.fromkeys(("absolute", "as_posix", "strip", "trim", "toString", "decode"), lambda v, own, _: v.of(own)),
    "resolve": lambda v, own, given: v._paths(given) if given else v.of(own),
    "joinpath": lambda v, own, given: v._paths([own, *given]),
    "with_name": lambda v, own, given: v._url([*given, own]),
    "glob": lambda v, own, given: [(path,) for path in v._paths([own, *given])],
    "iterdir": lambda v, own, _: [(f"{folder}/*",) for folder in v.texts(own)],
    "expanduser": lambda v, own, _: v._at_home(own),
    "format": Values._formatted,
    "join": Values._joined,
    "get": lambda v, own, given: v._any_of([*v.members(own, None), *given[1:]]),
    # Of `shlex.split(text)`, or of the text itself.
    "split": lambda v, own, given: [
        tuple(t.split()) for t in v.texts((*given, own)[0] if own.text == "shlex" else own)
    ],
}

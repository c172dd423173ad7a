"""Python and JavaScript in one form: the calls that a script makes, and what each of its names may hold."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import lru_cache

from ompbridge.syntax import trees
from ompbridge.syntax.trees import Grammar, Node

RETURNED = "return"  # the name under which a function keeps its results
_MAX_SOURCE = 200


class Form(Enum):
    TEXT = auto()  # a string or a number
    NAME = auto()
    MODULE = auto()  # something imported, by its dotted name
    MEMBER = auto()  # of its one part
    INDEX = auto()  # of its first part by the second, or by anything if there is no second
    CALL = auto()  # of its first part, with the others
    SUM = auto()  # `+`, or a string with expressions in it
    PATH = auto()  # `/`
    FORMAT = auto()  # `%`
    LIST = auto()
    TABLE = auto()  # a dict or an object
    SPREAD = auto()
    EITHER = auto()
    FUNCTION = auto()  # its parts are its parameters
    OTHER = auto()


@dataclass(eq=False, slots=True)
class Names:
    """Those of one function. Order is ignored, so a name may hold anything that is assigned to it."""

    outer: "Names | None" = None
    bound: "dict[str, list[Expression]]" = field(default_factory=dict)

    def owner(self, name: str) -> "Names":
        names = self
        while name not in names.bound and names.outer:
            names = names.outer
        return names

    def bind(self, name: str, value: "Expression") -> None:
        self.bound.setdefault(name, []).append(value)


@dataclass(eq=False, slots=True)
class Expression:
    form: Form
    text: str = ""  # for a call, the start of its source
    parts: "tuple[Expression, ...]" = ()
    named: "dict[str, Expression] | None" = None  # a table's members, or keyword arguments
    names: Names | None = None  # where a name is looked up, or a function's own
    line: int = 0

    def values(self) -> "list[Expression]":
        """Of a name."""
        return self.names.owner(self.text).bound.get(self.text, []) if self.names else []


OTHER = Expression(Form.OTHER)


@dataclass
class ParsedScript:
    calls: list[Expression] = field(default_factory=list)
    lookups: list[Expression] = field(default_factory=list)  # of members and by index
    tables: list[Expression] = field(default_factory=list)
    texts: list[Expression] = field(default_factory=list)  # each literal piece of a string
    fields: Names = field(default_factory=Names)  # what is assigned to a member of any object
    cut: bool = False  # it is past a limit, so only part of it is here


@lru_cache(maxsize=32)
def parse(text: str, grammar: Grammar) -> ParsedScript:
    source = text.encode(errors="replace")
    root, is_cut = trees.tree_of(source, grammar)
    reader = _Reader(source, ParsedScript(cut=is_cut))
    for statement in root.named_children:
        try:
            reader.read(statement)
        except RecursionError:
            reader.program.cut = True
    for call in reader.program.calls:
        _pass_arguments(call, reader.program)
    return reader.program


def functions_of(callee: Expression, program: ParsedScript) -> list[Expression]:
    """The script's own functions that a call may reach."""
    values = program.fields.bound.get(callee.text, []) if callee.form is Form.MEMBER else callee.values()
    return [value for value in values[:8] if value.form is Form.FUNCTION]


def _pass_arguments(call: Expression, program: ParsedScript) -> None:
    callee, *arguments = call.parts
    if callee.form is Form.MEMBER and callee.text in ("forEach", "map") and arguments:
        functions = [each for each in arguments[:1] if each.form is Form.FUNCTION]
        arguments = [Expression(Form.INDEX, parts=callee.parts)]
    else:
        functions = functions_of(callee, program)
    for function in functions:
        assert function.names
        for at, parameter in enumerate(function.parts[: len(arguments)]):
            takes_the_rest = parameter.form is Form.SPREAD
            given = Expression(Form.LIST, parts=tuple(arguments[at:])) if takes_the_rest else arguments[at]
            function.names.bind(parameter.text, given)
        for name, given in (call.named or {}).items():
            function.names.bind(name, given)


class _Reader:
    """The two grammars share most of their fields, so one reader serves both."""

    def __init__(self, source: bytes, program: ParsedScript) -> None:
        self.source = source
        self.program = program
        self.names = Names()

    def raw(self, node: Node, limit: int = 10_000) -> str:
        if node is None:
            return ""
        return self.source[node.start_byte : min(node.end_byte, node.start_byte + limit)].decode(errors="replace")

    def read(self, node: Node) -> Expression:
        return OTHER if node is None else _READERS.get(node.type, _Reader.anything)(self, node)

    def child(self, node: Node, *fields: str) -> Expression:
        return self.read(_field(node, *fields))

    def children(self, node: Node) -> tuple[Expression, ...]:
        return tuple(self.read(child) for child in node.named_children if child.type != "comment")

    def anything(self, node: Node) -> Expression:
        self.children(node)
        return OTHER

    def inner(self, node: Node) -> Expression:
        return (*self.children(node), OTHER)[0]

    def literal(self, node: Node) -> Expression:
        return Expression(Form.TEXT, self.raw(node))

    def name(self, node: Node) -> Expression:
        return Expression(Form.NAME, self.raw(node), names=self.names)

    def string(self, node: Node) -> Expression:
        is_raw = "r" in self.raw(node, 3).lower().partition('"')[0].partition("'")[0].partition("`")[0]
        parts = []
        for child in node.named_children:
            if child.type in ("interpolation", "template_substitution"):
                parts.append(self.inner(child))
            elif child.type not in ("string_start", "string_end"):
                text = self.raw(child) if is_raw else _unescaped(self.raw(child))
                parts.append(Expression(Form.TEXT, text, line=child.start_point[0] + 1))
                self.program.texts.append(parts[-1])
        if all(part.form is Form.TEXT for part in parts):
            return Expression(Form.TEXT, "".join(part.text for part in parts), line=node.start_point[0] + 1)
        return Expression(Form.SUM, parts=tuple(parts))

    def member(self, node: Node) -> Expression:
        name = self.raw(_field(node, "attribute", "property"))
        return self.lookup(node, Expression(Form.MEMBER, name, (self.child(node, "object"),)))

    def index(self, node: Node) -> Expression:
        parts = self.child(node, "value", "object"), self.child(node, "subscript", "index")
        return self.lookup(node, Expression(Form.INDEX, parts=parts))

    def lookup(self, node: Node, expression: Expression) -> Expression:
        expression.line = node.start_point[0] + 1
        self.program.lookups.append(expression)
        return expression

    def call(self, node: Node) -> Expression:
        parts = [self.child(node, "function", "constructor")]
        named = {}
        given = _field(node, "arguments")
        is_list = given is not None and given.type in ("argument_list", "arguments")
        for argument in given.named_children if is_list else filter(None, [given]):
            if argument.type == "keyword_argument":
                named[self.raw(_field(argument, "name"))] = self.child(argument, "value")
            elif argument.type != "comment":
                parts.append(self.read(argument))
        call = Expression(Form.CALL, self.raw(node, _MAX_SOURCE), tuple(parts), named, line=node.start_point[0] + 1)
        self.program.calls.append(call)
        return call

    def operation(self, node: Node) -> Expression:
        form = _OPERATORS.get(self.raw(_field(node, "operator")), Form.OTHER)
        return Expression(form, parts=(self.child(node, "left"), self.child(node, "right")))

    def choice(self, node: Node) -> Expression:
        condition_at = 1 if node.type == "conditional_expression" else 0
        parts = self.children(node)
        return Expression(Form.EITHER, parts=(*parts[:condition_at], *parts[condition_at + 1 :]))

    def table(self, node: Node) -> Expression:
        named = {}
        for child in node.named_children:
            if child.type == "pair":
                named[self.raw(_field(child, "key")).strip("'\"")] = self.child(child, "value")
            else:
                named[self.raw(child, 80)] = self.read(child)
        table = Expression(Form.TABLE, named=named, line=node.start_point[0] + 1)
        self.program.tables.append(table)
        return table

    def assignment(self, node: Node) -> Expression:
        target = _field(node, "left", "name")
        value = self.child(node, "right", "value")
        if node.type.startswith("augmented"):
            value = Expression(Form.SUM, parts=(self.read(target), value))
        elif node.type.startswith("for_"):
            value = Expression(Form.INDEX, parts=(value,))
            self.child(node, "body")
            self.child(node, "alternative")
        if _field(node, "right", "value") is not None:
            self.bind(target, value, is_declaration=node.type != "assignment_expression")
        return value

    def named_value(self, node: Node) -> Expression:
        """`open(path) as file`."""
        value = self.read(node.named_children[0])
        alias = _field(node, "alias")
        if alias and alias.named_children:
            self.bind(alias.named_children[0], value)
        return value

    def bind(self, target: Node, value: Expression, is_declaration: bool = True) -> None:
        kind = target.type if target else ""
        if kind in ("identifier", "shorthand_property_identifier_pattern"):
            name = self.raw(target)
            (self.names if is_declaration else self.names.owner(name)).bind(name, value)
        elif kind in ("attribute", "member_expression"):
            self.program.fields.bind(self.member(target).text, value)
        elif kind in ("subscript", "subscript_expression"):
            key = self.index(target).parts[1].text
            self.program.tables.append(Expression(Form.TABLE, named={key: value}, line=target.start_point[0] + 1))
        elif kind == "object_pattern":
            for each in target.named_children:
                member = Expression(Form.MEMBER, self.raw(_field(each, "key") or each), (value,))
                self.bind(_field(each, "value") or each, member)
        elif kind.endswith(("_pattern", "_list")):
            for each in target.named_children:
                self.bind(each, Expression(Form.INDEX, parts=(value,)))

    def function(self, node: Node) -> Expression:
        outer = self.names
        own = self.names = Names(outer)
        try:
            listed = _field(node, "parameters")
            given = listed.named_children if listed else filter(None, [_field(node, "parameter")])
            parameters = [self.parameter(each) for each in given if self.raw(each) not in ("self", "cls")]
            own.bound.setdefault(RETURNED, [])
            body = self.child(node, "body")
            if body.form is not Form.OTHER:
                own.bind(RETURNED, body)
        finally:
            self.names = outer
        function = Expression(Form.FUNCTION, parts=tuple(parameters), names=own)
        name = self.raw(_field(node, "name"))
        if name:
            outer.bind(name, function)
            self.program.fields.bind(name, function)
        return function

    def parameter(self, node: Node) -> Expression:
        declared = self.raw(node, 80).partition("=")[0].partition(":")[0]
        name = declared.strip("*.? ")
        self.names.bound.setdefault(name, [])
        if _field(node, "value"):
            self.names.bind(name, self.child(node, "value"))
        return Expression(Form.SPREAD if declared.startswith(("*", "...")) else Form.NAME, name)

    def result(self, node: Node) -> Expression:
        self.names.bind(RETURNED, self.inner(node))
        return OTHER

    def imported(self, node: Node) -> Expression:
        if _field(node, "source"):
            self.import_clause(node, self.child(node, "source").text.removeprefix("node:"))
            return OTHER
        module = self.raw(_field(node, "module_name"))
        for each in node.children_by_field_name("name"):
            name = self.raw(_field(each, "name") or each)
            dotted = f"{module}.{name}" if module else name
            self.names.bind(self.raw(_field(each, "alias")) or name, Expression(Form.MODULE, dotted))
        return OTHER

    def import_clause(self, node: Node, module: str) -> None:
        for child in node.named_children:
            if child.type == "identifier":
                self.names.bind(self.raw(child), Expression(Form.MODULE, module))
            elif child.type == "import_specifier":
                name = self.raw(_field(child, "name"))
                self.names.bind(self.raw(_field(child, "alias")) or name, Expression(Form.MODULE, f"{module}.{name}"))
            else:
                self.import_clause(child, module)


def _field(node: Node, *names: str) -> Node:
    """The child in the first of these fields that the node has."""
    return next(filter(None, map(node.child_by_field_name, names)), None)


def _unescaped(text: str) -> str:
    for escape, character in (("\\n", "\n"), ('\\"', '"'), ("\\'", "'"), ("\\\\", "\\")):
        text = text.replace(escape, character)
    return text


def _of(form: Form) -> Callable[[_Reader, Node], Expression]:
    return lambda reader, node: Expression(form, parts=reader.children(node))


_OPERATORS = {"+": Form.SUM, "/": Form.PATH, "%": Form.FORMAT, **dict.fromkeys(("or", "||", "??"), Form.EITHER)}
_NODE_TYPES: dict[str, Callable[[_Reader, Node], Expression]] = {
    "identifier shorthand_property_identifier meta_property import": _Reader.name,
    "integer number": _Reader.literal,
    "string template_string": _Reader.string,
    "concatenated_string": _of(Form.SUM),
    "list tuple set array expression_list": _of(Form.LIST),
    "list_splat spread_element": _of(Form.SPREAD),
    "dictionary object": _Reader.table,
    "attribute member_expression": _Reader.member,
    "subscript subscript_expression": _Reader.index,
    "call call_expression new_expression": _Reader.call,
    "binary_operator boolean_operator binary_expression": _Reader.operation,
    "conditional_expression ternary_expression": _Reader.choice,
    "parenthesized_expression await await_expression as_expression non_null_expression": _Reader.inner,
    "assignment named_expression variable_declarator assignment_expression": _Reader.assignment,
    "augmented_assignment augmented_assignment_expression": _Reader.assignment,
    "for_in_clause for_in_statement": _Reader.assignment,
    "for_statement": lambda reader, node: reader.assignment(node) if _field(node, "left") else reader.anything(node),
    "function_definition lambda function_declaration function_expression": _Reader.function,
    "arrow_function method_definition": _Reader.function,
    "as_pattern": _Reader.named_value,
    "return_statement": _Reader.result,
    "import_statement import_from_statement": _Reader.imported,
}
_READERS: dict[str, Callable[[_Reader, Node], Expression]] = {}
for _types, _read in _NODE_TYPES.items():
    _READERS |= dict.fromkeys(_types.split(), _read)

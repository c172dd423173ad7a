"""Shell text as a flat list of simple commands."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ompbridge.syntax import programs, trees
from ompbridge.syntax.programs import Trait

MAX_LENGTH = 1_000_000
MAX_COMMANDS = 2_000
_MAX_UPSTREAM = 16
_MAX_WRITTEN = 10_000


@dataclass(frozen=True)
class Variable:
    name: str
    source: str
    operator: str = ""
    operand: "Word | None" = None


@dataclass(frozen=True)
class Substitution:
    commands: "tuple[Command, ...]"
    source: str


@dataclass(frozen=True)
class Word:
    parts: tuple[str | Variable | Substitution, ...]
    source: str = field(default="", compare=False)  # with its quotes

    @cached_property
    def text(self) -> str:
        """Without quotes; expansions stay as written."""
        return "".join(part if isinstance(part, str) else part.source for part in self.parts)

    @property
    def literal(self) -> bool:
        return all(isinstance(part, str) for part in self.parts)

    @property
    def inner(self) -> "list[Command]":
        """The commands whose output becomes part of this word."""
        commands: list[Command] = []
        for part in self.parts:
            if isinstance(part, Substitution):
                commands += part.commands
        return commands


@dataclass(eq=False)
class Command:
    line: int
    words: list[Word] = field(default_factory=list)
    assignments: list[tuple[str, list[Word]]] = field(default_factory=list)  # a loop variable has several values
    redirects: list[tuple[str, Word]] = field(default_factory=list)
    stdin: Word | None = None  # a heredoc or here-string
    upstream: "list[Command]" = field(default_factory=list)  # earlier stages of its pipeline
    substituted: bool = False
    enclosure: tuple[int, ...] = ()  # the subshells, branches and functions around it, outermost first

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @cached_property
    def argv(self) -> list[Word]:
        return unwrap(self.words)

    @cached_property
    def program(self) -> str:
        argv = self.argv
        return os.path.basename(argv[0].text) if argv else ""


@dataclass
class Script:
    commands: list[Command] = field(default_factory=list)
    broken: bool = False  # some of it did not parse
    cut: bool = False  # it is past a limit, so only its start is here
    open_heredoc: bool = False  # an unquoted heredoc, whose body is expanded
    expansions: list[Variable | Substitution] = field(default_factory=list)
    written: list[str] = field(default_factory=list)  # the source of each simple command
    constructs: set[str] = field(default_factory=set)  # the grammar's name for each kind of statement and word
    functions: dict[str, list[Command]] = field(default_factory=dict)  # their bodies, which are among the commands


# Elsewhere, a file with a wrapper's name may be a project's own script.
_SYSTEM_FOLDER = re.compile(r"((/usr(/local)?|/opt/homebrew)?/s?bin/)?[^/]*")
_MAX_WRAPPERS = 16


def unwrap(words: Sequence[Word]) -> list[Word]:
    """The command that wrappers such as `timeout 5` or `env A=b` end up running."""
    for _ in range(_MAX_WRAPPERS):
        inner = unwrap_one(words) if words and _SYSTEM_FOLDER.fullmatch(words[0].text) else []
        if not inner or _is_given_text(words, inner):
            break
        words = inner
    return list(words)


def _is_given_text(words: Sequence[Word], inner: Sequence[Word]) -> bool:
    """As in `flock f -c 'a b'` and `watch 'a b'`."""
    is_text = inner[0].text.startswith("-") or (" " in inner[0].text and inner[0].literal)
    return is_text and programs.has(os.path.basename(words[0].text), Trait.STARTS_ARGUMENTS)


def is_wrapper(program: str) -> bool:
    return programs.has(os.path.basename(program), Trait.WRAPS)


def unwrap_one(words: Sequence[Word]) -> list[Word]:
    """The command inside the outermost wrapper. Empty where there is none."""
    if not is_wrapper(words[0].text):
        return []
    name = os.path.basename(words[0].text)
    wrapper = programs.named(name)
    texts = [word.text for word in words]
    if wrapper.needs_dashes:
        return list(words[texts.index("--") + 1 :]) if "--" in texts else []
    at = 1
    while at < len(texts) and re.match(r"-|\w+=", texts[at]):
        if name == "command" and texts[at] in ("-v", "-V"):  # it only looks the program up
            return []
        at += 2 if texts[at] in wrapper.valued.split() else 1
    return list(words[at + wrapper.own_operands :])


def past_runner(words: Sequence[Word]) -> list[Word]:
    """The command that a runner such as `uv run` starts. Empty where this is no runner."""
    runner = programs.named(os.path.basename(words[0].text))
    if runner.runs_after is None:
        return []
    at = 1
    while at < len(words) and (words[at].text in runner.runs_after or re.match(r"-|\w+=", words[at].text)):
        at += 2 if words[at].text in runner.valued.split() else 1
    return list(words[at:])


def parse(text: str) -> Script:
    # The parser cannot be interrupted while it unwinds one enormous pipeline or expression.
    if len(text) > MAX_LENGTH or any(sum(map(line.count, "|[(")) > MAX_COMMANDS for line in text.split("\n")):
        return Script(broken=True, cut=True)
    # The grammar takes a line that starts with a backslash, as `\\rm` does, for more words of the line above.
    source = re.sub(r"(?<!\\)\n(?=\\\w)", "\n ", text).encode(errors="replace")
    return script_of(source, trees.Grammar.BASH, lambda script, root: _Reader(source, script).statement(root))


def script_of(source: bytes, grammar: trees.Grammar, fill: Callable[[Script, Any], object]) -> Script:
    """`fill` adds the commands under the tree's root. It raises OverflowError where there are too many."""
    root, is_cut = trees.tree_of(source, grammar)
    script = Script(cut=is_cut)
    try:
        fill(script, root)
    except (RecursionError, OverflowError):
        script.cut = True
    script.broken = script.cut or root.has_error
    return script


class _Reader:
    def __init__(self, source: bytes, script: Script) -> None:
        self.source = source
        self.script = script
        self.depth = 0  # of command substitutions
        self.enclosure: tuple[int, ...] = ()

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace")

    def raw(self, node: Any) -> str:
        return self.text(node.start_byte, node.end_byte)

    def new(self, node: Any) -> Command:
        if len(self.script.commands) >= MAX_COMMANDS:
            raise OverflowError
        return Command(node.start_point[0] + 1, substituted=self.depth > 0, enclosure=self.enclosure)

    def statement(self, node: Any) -> list[Command]:
        """Adds the node's commands to the script and returns them."""
        start = len(self.script.commands)
        read = _STATEMENTS.get(node.type, _Reader.compound)
        self.script.constructs.add(node.type)
        if _is_simple(node):
            self.script.written.append(self.text(node.start_byte, min(node.end_byte, node.start_byte + _MAX_WRITTEN)))
        outer = self.enclosure
        if node.type in _ENCLOSING:
            self.enclosure = (*outer, node.start_byte)
        read(self, node)
        self.enclosure = outer
        return self.script.commands[start:]

    def compound(self, node: Any) -> None:
        for child in node.named_children:
            self.statement(child)

    def function(self, node: Any) -> None:
        start = len(self.script.commands)
        self.compound(node)
        name = self.raw(node.child_by_field_name("name"))
        self.script.functions.setdefault(name, []).extend(self.script.commands[start:])

    def lone_assignment(self, node: Any) -> None:
        command = self.new(node)
        command.assignments.append(self.assignment(node))
        self.script.commands.append(command)

    def loop(self, node: Any) -> None:
        command = self.new(node)
        values = [self.word(value) for value in node.children_by_field_name("value")]
        command.assignments.append((self.raw(node.child_by_field_name("variable")), values))
        self.script.commands.append(command)
        self.statement(node.child_by_field_name("body"))

    def pipeline(self, node: Any) -> None:
        commands = self.script.commands
        start = len(commands)
        for stage in node.named_children:
            first = max(start, len(commands) - _MAX_UPSTREAM)
            self.pipe(commands[first:], stage)

    def redirected(self, node: Any) -> None:
        body = node.child_by_field_name("body")
        if not (body and self.statement(body)):
            self.script.commands.append(self.new(node))
        last = self.script.commands[-1]
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                self.redirect(last, child)

    def pipe(self, upstream: list[Command], stage: Any) -> None:
        for command in self.statement(stage):
            command.upstream = [*upstream, *command.upstream]

    def command(self, node: Any) -> None:
        command = self.new(node)
        for child in node.named_children:
            if child.type == "variable_assignment":
                command.assignments.append(self.assignment(child))
            elif child.type.endswith("_redirect"):
                self.redirect(command, child)
            elif child.type == "subshell":
                self.statement(child)
            else:
                command.words.append(self.word(child))
        self.script.commands.append(command)

    def assignment(self, node: Any) -> tuple[str, list[Word]]:
        value = node.child_by_field_name("value")
        name = self.raw(node.child_by_field_name("name"))
        if value is None:
            return name, []
        members = value.named_children if value.type == "array" else [value]
        return name, [self.word(member) for member in members]

    def redirect(self, command: Command, node: Any) -> None:
        if node.type == "file_redirect":
            operator = next(child.type for child in node.children if not child.is_named)
            words = [self.word(child) for child in node.children_by_field_name("destination")]
            command.redirects += [(operator, word) for word in words[:1]]
            command.words += words[1:]  # `git >log push`: the grammar files arguments under the redirect
        elif node.type == "herestring_redirect":
            command.stdin = self.word(node.named_children[-1])
        else:
            self.heredoc(command, node)

    def heredoc(self, command: Command, node: Any) -> None:
        for child in node.named_children:
            if child.type == "heredoc_start":
                self.script.open_heredoc |= not re.search(r"['\"\\]", self.raw(child))
            elif child.type == "heredoc_body":
                command.stdin = Word(tuple(self.spans(child, child.start_byte, child.end_byte)))
            elif child.type == "file_redirect":
                self.redirect(command, child)
            elif child.type == "pipeline":
                self.pipe([command], child)
            else:
                self.statement(child)

    def word(self, node: Any) -> Word:
        return Word(tuple(self.parts(node)), self.raw(node))

    def parts(self, node: Any) -> Iterator[str | Variable | Substitution]:
        raw = self.raw(node)
        self.script.constructs.add(node.type)
        if node.type == "raw_string":
            yield raw[1:-1]
        elif node.type == "ansi_c_string":
            yield re.sub(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", _ansi_escape, raw[2:-1])
        elif node.type == "string":
            yield from self.spans(node, node.start_byte + raw.find('"') + 1, node.end_byte - 1)
        elif node.type in ("simple_expansion", "expansion"):
            variable = self.variable(node, raw)
            self.script.expansions.append(variable)
            yield variable
        elif node.type in ("command_substitution", "process_substitution"):
            substitution = self.substitution(node, raw)
            self.script.expansions.append(substitution)
            yield substitution
        elif node.children:
            for child in node.children:
                yield from self.parts(child)
        else:
            yield re.sub(r"\\(.)", r"\1", raw)

    def spans(self, node: Any, at: int, end: int) -> Iterator[str | Variable | Substitution]:
        """Double-quoted text: the expansions, and all that lies between them."""
        for child in node.named_children:
            if child.type.endswith("_content"):
                continue
            # Inside quotes, the grammar counts blanks before an expansion as part of it.
            without_blanks = self.source[child.start_byte : child.end_byte].lstrip()
            yield _unescape_quoted(self.text(at, child.end_byte - len(without_blanks)))
            yield from self.parts(child)
            at = child.end_byte
        yield _unescape_quoted(self.text(at, end))

    def substitution(self, node: Any, raw: str) -> Substitution:
        commands: list[Command] = []
        outer = self.enclosure
        self.depth += 1
        self.enclosure = (*outer, node.start_byte)
        for child in node.named_children:
            commands += self.statement(child)
        self.depth -= 1
        self.enclosure = outer
        return Substitution(tuple(commands), raw)

    def variable(self, node: Any, raw: str) -> Variable:
        raw = raw.lstrip()
        found = re.match(r"\$\{?(\w+|.)(?:\[[^\]]*\])?(:?[-=?+]|%%?|##?)?", raw)
        name, operator = (found[1], found[2] or "") if found else ("", "")
        operand: list[str | Variable | Substitution] = []
        for child in node.named_children[1:]:
            operand += self.parts(child)
        return Variable(name, raw, operator, Word(tuple(operand)) if operand else None)


_SIMPLE = {"command", "declaration_command", "unset_command", "test_command", "variable_assignments"}
_ENCLOSING = {"subshell", "if_statement", "elif_clause", "else_clause", "case_item", "do_group", "function_definition"}
_STATEMENTS: dict[str, Callable[[_Reader, Any], object]] = {
    "command": _Reader.command,
    "variable_assignment": _Reader.lone_assignment,
    "for_statement": _Reader.loop,
    "function_definition": _Reader.function,
    "pipeline": _Reader.pipeline,
    "redirected_statement": _Reader.redirected,
    **dict.fromkeys(("command_substitution", "process_substitution", "expansion", "simple_expansion"), _Reader.word),
}


def _is_simple(node: Any) -> bool:
    if node.type == "redirected_statement":
        node = node.child_by_field_name("body")
    return node is not None and node.type in _SIMPLE


def _unescape_quoted(text: str) -> str:
    return re.sub(r'\\([$`"\\])', r"\1", text)


def _ansi_escape(found: re.Match[str]) -> str:
    code = found[1]
    if code[0] == "x" and len(code) > 1:
        return chr(int(code[1:], 16))
    return chr(int(code, 8)) if code[0] in "01234567" else {"n": "\n", "t": "\t"}.get(code, code)

"""PowerShell as the shell commands that do the same, so that one analysis serves both."""

import re
from collections.abc import Iterator

from ompbridge.syntax import trees
from ompbridge.syntax.shell import MAX_COMMANDS, MAX_LENGTH, Command, Script, Substitution, Variable, Word, script_of
from ompbridge.syntax.trees import Node

# The start of the shell command for each cmdlet, alias or .NET method, in lower case.
_ROWS = {
    "invoke-webrequest invoke-restmethod iwr irm curl curl.exe wget start-bitstransfer": "curl",
    "downloadstring downloaddata getstringasync openread uploadstring uploaddata": "curl",
    "invoke-expression iex": "eval",
    "get-content gc type readalltext readallbytes": "cat",
    "get-childitem gci dir": "ls",
    "set-content add-content out-file tee-object sc ac": "tee",
    "remove-item del ri rd erase": "rm",
    "copy-item copy": "cp",
    "write-output write-host": "echo",
    "frombase64string": "base64 -d",
    "register-scheduledtask schtasks": "crontab",
}
_EQUIVALENTS: dict[str, str] = {}
for _names, _program in _ROWS.items():
    _EQUIVALENTS |= dict.fromkeys(_names.split(), _program)
_STARTERS = ("start-process", "start", "saps", "invoke-item", "ii")
_PARAMETERS = {"-outfile": "-o", "-destination": "-o", "-infile": "-T", "-recurse": "-r"}
_HOME = ("home", "env:userprofile", "env:home")
# The grammar cannot read `$env:TEMP\a` without quotes.
_UNQUOTED_PATH = re.compile(r""""[^"\n]*"|'[^'\n]*'|(\$[\w:]+[\\/][^\s"'|;(),]*)""")
Part = str | Variable | Substitution


def parse(text: str) -> Script:
    if len(text) > MAX_LENGTH:
        return Script(broken=True, cut=True)
    quoted = _UNQUOTED_PATH.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text.removeprefix("\ufeff"))
    source = f"{quoted}\n".encode(errors="replace")
    return script_of(source, trees.Grammar.POWERSHELL, lambda script, root: _Translator(source, script).word(root))


def _words(text: str) -> list[Word]:
    return [Word((each,)) for each in text.split()]


class _Translator:
    def __init__(self, source: bytes, script: Script) -> None:
        self.source = source
        self.script = script

    def text(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="replace").replace("\\", "/")

    def raw(self, node: Node) -> str:
        return self.text(node.start_byte, node.end_byte)

    def word(self, *nodes: Node) -> Word:
        parts: list[Part] = []
        for node in nodes:
            parts += self.parts(node)
        return Word(tuple(parts))

    def add(self, node: Node, command: Command) -> Substitution:
        if len(self.script.commands) >= MAX_COMMANDS:
            raise OverflowError
        command.line = node.start_point[0] + 1
        self.script.commands.append(command)
        return Substitution((command,), self.raw(node)[:200])

    def parts(self, node: Node) -> Iterator[Part]:
        if node.type == "variable":
            yield self.variable(node)
        elif node.type in ("expandable_string_literal", "expandable_here_string_literal"):
            yield from self.string(node)
        elif node.type == "pipeline_chain" and len(node.named_children) > 1:
            yield self.pipeline(node)
        elif node.type in _STATEMENTS:
            yield _STATEMENTS[node.type](self, node)
        elif node.named_children:
            yield from self.word(*node.named_children).parts
        elif node.type != "comment":
            yield self.raw(node).strip("'")

    def variable(self, node: Node) -> Part:
        name = self.raw(node).strip("${}")
        if name.lower() in _HOME:
            return "$HOME"
        if name.lower() == "profile":
            return "$HOME/.config/powershell/profile.ps1"
        name = name[4:] if name.lower().startswith("env:") else name.lower()
        return Variable(name, f"${name}")

    def string(self, node: Node) -> Iterator[Part]:
        at = node.start_byte + 1
        for child in node.named_children:
            yield self.text(at, child.start_byte)
            yield from self.parts(child)
            at = child.end_byte
        yield self.text(at, node.end_byte - 1)

    def pipeline(self, node: Node) -> Substitution:
        upstream: list[Command] = []
        for stage in node.named_children:
            word = self.word(stage)
            is_a_command = stage.type == "command"
            commands = word.inner if is_a_command else self.add(stage, Command(0, [*_words("echo"), word])).commands
            for command in commands:
                command.upstream = upstream[-1:]
            upstream += commands
        return Substitution(tuple(upstream[-1:]), self.raw(node)[:200])

    def assignment(self, node: Node) -> Substitution:
        target, *_, value = node.named_children
        names = [part.name for part in self.parts(target) if isinstance(part, Variable)]
        given = self.word(value)
        return self.add(node, Command(0, assignments=[(name, [given]) for name in names[:1]]))

    def command(self, node: Node) -> Substitution:
        command = Command(0)
        heads = [child for child in node.named_children if child.type != "command_elements"]
        program = self.word(heads[-1])
        arguments = self.arguments(node, command)
        name = program.text.lower()
        operands = [word for word in arguments if not word.text.startswith("-")]
        if name in _STARTERS and operands:
            command.words = [Word(("./", *operands[0].parts)), *operands[1:]]
        elif _EQUIVALENTS.get(name) == "ls" and any(word.text.lower() in ("env:", "env:*") for word in operands):
            command.words = _words("env")
        elif _EQUIVALENTS.get(name) == "eval":
            command.words = [*_words("eval"), *operands] if operands else _words("sh")
        elif name == "compress-archive":
            command.words = [*_words("zip"), *reversed(operands)]
        else:
            command.words = [*(_words(_EQUIVALENTS[name]) if name in _EQUIVALENTS else [program]), *arguments]
        return self.add(node, command)

    def arguments(self, node: Node, command: Command) -> list[Word]:
        """Its redirections go to `command`."""
        groups: list[list[Node]] = [[]]
        for elements in (child for child in node.named_children if child.type == "command_elements"):
            for element in elements.named_children:
                if element.type == "redirection":
                    target = self.word(*element.named_children[1:])
                    command.redirects.append((">", Word(tuple(part for part in target.parts if part != " "))))
                elif element.type == "command_argument_sep":
                    groups.append([])
                else:
                    groups[-1].append(element)
        words = [self.argument(group) for group in groups if group]
        return [Word((_PARAMETERS[word.text.lower()],)) if word.text.lower() in _PARAMETERS else word for word in words]

    def argument(self, nodes: list[Node]) -> Word:
        """Among a command's arguments, the grammar parts a method from its parentheses."""
        member = nodes[0]
        while member.named_child_count == 1:
            member = member.named_children[0]
        if member.type == "member_access" and nodes[-1].type == "argument_list":
            return Word((self.call(member, [*member.named_children, nodes[-1]]),))
        return self.word(*nodes)

    def method(self, node: Node) -> Substitution:
        return self.call(node, node.named_children)

    def call(self, node: Node, pieces: list[Node]) -> Substitution:
        owner, *rest = pieces
        name = "".join(self.raw(child) for child in rest if child.type == "member_name").lower()
        given = [self.word(each) for each in _arguments_among(rest)]
        if name == "downloadfile" and given[1:]:
            words = [*_words("curl -o"), given[1], given[0]]
        elif name == "uploadfile" and given[1:]:
            words = [*_words("curl -T"), given[-1], given[0]]
        elif name == "create" and "scriptblock" in self.raw(owner).lower():
            words = [*_words("eval"), *given]
        elif name in _EQUIVALENTS:
            words = [*_words(_EQUIVALENTS[name]), *given]
        else:  # its result is made of what it is given
            words = [*_words(":"), self.word(owner), *given]
        return self.add(node, Command(0, words))


def _arguments_among(pieces: list[Node]) -> list[Node]:
    found = []
    for child in pieces:
        if child.type == "argument_list" and child.named_children:
            found += child.named_children[0].named_children
    return found


_STATEMENTS = {
    "assignment_expression": _Translator.assignment,
    "command": _Translator.command,
    "invokation_expression": _Translator.method,
}

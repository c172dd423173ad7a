"""The effects of shell code. They follow from the parse tree, so a pattern or a comment is never one."""

import os
import re
from collections.abc import Iterable, Iterator

from ompbridge.analysis import indicators, launchers
from ompbridge.analysis.effects import NO_DATA, Action, Data, DataOrigin, Effect, data_from
from ompbridge.analysis.invocations import Invocation
from ompbridge.analysis.launchers import Launch
from ompbridge.syntax import powershell, programs, shell
from ompbridge.syntax.programs import Trait
from ompbridge.syntax.shell import Command, Script, Variable, Word

_PRINTS_SECRETS = re.compile(r"env|printenv|export -p|gh auth token|security find-\w+-password.*")
_DECODER = re.compile(
    r"(base64|base32|basenc) .*(-\w*[dD]|--decode)|xxd .*-r|openssl .*-d\b|rev$|gunzip|zcat|gzip -\w*d|uudecode"
    r"|(printf|echo -e) .*(\\x[0-9a-f]{2}){4}|tr ['\"]?\[?[Aa]-[Zz]\S* \S*[Nn]-[Zz]"
)
_PACKAGE = re.compile(r"[@\w][\w@/.:+=-]*")
_MAX_NESTING = 3
_POWERSHELL = re.compile(r"(iex|Invoke-Expression)$", re.IGNORECASE)


def of_script(script: Script, package: str) -> list[Effect]:
    """`package` is the text of the project's package.json."""
    flow = _Flow()
    found: list[Effect] = []
    for command in script.commands:
        assigned = set(flow.values)
        call = flow.enter(command)
        found += flow.step(call)
        found += _connections(call)
        found += [Effect(action, command.line, subject) for action, subject in _plain_effects(call, assigned, package)]
        found += _printed(call)
        found += _of_powershell(call, package)
        found.append(Effect(Action.START, command.line, command=command))
    return found


def _union(each: Iterable[Data]) -> Data:
    return NO_DATA.union(*each)


class _Flow:
    """Follows what commands print into the variables and files that receive it."""

    def __init__(self) -> None:
        self.output: dict[Command, Data] = {}
        self.variables: dict[str, Data] = {}
        self.values: dict[str, str] = {}
        self.files: dict[str, Data] = {}

    def enter(self, command: Command) -> Invocation:
        for name, words in command.assignments:
            self.variables[name] = _union(map(self._of_word, words))
            self.values[name] = self._text(words[0]) if words else ""
        argv = [self._text(word) for word in _past_runner(command.argv)]
        targets = [self._text(word) for operator, word in command.redirects if ">" in operator and operator != ">&"]
        return Invocation(command, os.path.basename(argv[0]) if argv else "", argv[1:], targets)

    def step(self, call: Invocation) -> Iterator[Effect]:
        command = call.command
        piped = self._of_stdin(call)
        given = piped | self._of_arguments(call)
        if call.has(Trait.SENDS) or call.uses_socket:
            yield Effect(Action.SEND, command.line, call.program, given, address=call.address)
        output = self.output[command] = _output_of(call, given)
        for target in call.written:
            if target != "/dev/null":
                self.files[os.path.basename(target)] = output
            yield Effect(Action.WRITE, command.line, target, output)
        if command.words:
            start = launchers.launch(command.words)
            yield Effect(Action.RUN, command.line, call.program, self._of_code(call, start, piped))
            netcat_runs = call.program in ("nc", "ncat") and {"-e", "-c", "--exec"} & set(call.arguments)
            if netcat_runs or (call.uses_socket and start.language):
                yield Effect(Action.ATTACH_SHELL, command.line, call.program)

    def _text(self, word: Word) -> str:
        pieces = []
        for part in word.parts:
            if isinstance(part, Variable):
                pieces.append(self.values.get(part.name, part.source))
            else:
                pieces.append(part if isinstance(part, str) else part.source)
        return "".join(pieces)[:2000]

    def _printed_by(self, commands: Iterable[Command]) -> Data:
        return _union(self.output.get(command, NO_DATA) for command in commands)

    def _of_word(self, word: Word) -> Data:
        """Of its own text."""
        names = [part.name for part in word.parts if isinstance(part, Variable)]
        return self._printed_by(word.inner) | _union(self.variables.get(name, NO_DATA) for name in names)

    def _of_file(self, word: Word) -> Data:
        """Of the file that the word names, also after an `@`."""
        return self.files.get(os.path.basename(self._text(word).rpartition("@")[2]), NO_DATA)

    def _of_stdin(self, call: Invocation) -> Data:
        origin = self._printed_by(call.command.upstream)
        for word in call.redirected_from:
            origin |= self._of_file(word) | self._of_word(word)
        if call.command.stdin:
            origin |= self._of_word(call.command.stdin)
        return origin

    def _of_arguments(self, call: Invocation) -> Data:
        origin = _union(self._of_word(word) | self._of_file(word) for word in call.command.argv[1:])
        read = call.read + [self._text(word) for word in call.redirected_from]
        line = call.command.line
        for secret in filter(None, [_revealed_secret(call), *filter(indicators.is_credentials, read)]):
            origin |= data_from(DataOrigin.SECRET, line, secret.rpartition("@")[2])
        if call.archives_its_folder:
            origin |= data_from(DataOrigin.PROJECT, line)
        return origin

    def _of_code(self, call: Invocation, start: Launch, piped: Data) -> Data:
        """Of all that the command runs as code."""
        origin = NO_DATA
        if "/" in self._text(start.program):
            origin |= self._of_file(start.program)
        if not start.program.literal and len(start.program.parts) == 1:
            origin |= self._of_word(start.program)
        for script in start.scripts:
            origin |= self._of_file(script)
            if script.text.startswith("<("):
                origin |= self._of_word(script)
        if start.inline and (start.language is launchers.SHELL or _is_one_part(start.inline)):
            origin |= self._of_word(start.inline)
        return origin | piped if _runs_stdin(call, start) else origin


def _past_runner(argv: list[Word]) -> list[Word]:
    """As in `dotenv curl`. The runner itself counts where it starts nothing that is known to use the network."""
    inner = shell.past_runner(argv) if argv else []
    return inner if inner and programs.has(inner[0].text, Trait.SENDS) else argv


def _output_of(call: Invocation, given: Data) -> Data:
    if call.has(Trait.FETCHES):
        return data_from(DataOrigin.DOWNLOADED, call.command.line, call.address)
    if _DECODER.match(" ".join([call.program, *call.arguments])):
        return given | data_from(DataOrigin.DECODED, call.command.line)
    return given


def _is_one_part(word: Word) -> bool:
    return len([part for part in word.parts if part != ""]) == 1


def _runs_stdin(call: Invocation, start: Launch) -> bool:
    # In another language's heredoc, a variable is as likely to be data as code.
    if call.command.stdin and start.language is not launchers.SHELL:
        return False
    names_stdin = any(script.text == "/dev/stdin" for script in start.scripts)
    return start.reads_stdin or names_stdin or bool(_POWERSHELL.match(call.program))


def _revealed_secret(call: Invocation) -> str:
    """By printing the environment or a token, or by sending a service's key to another host."""
    text = " ".join([call.program, *call.arguments])
    if _PRINTS_SECRETS.fullmatch(text):
        return f"the output of {' '.join(text.split()[:3])}"
    if not (call.has(Trait.SENDS) and call.address.startswith("http")):
        return ""
    keys = re.findall(r"\$\{?([A-Z]+_\w*(?:KEY|TOKEN))", text)
    return next((f"${name}" for name in keys if indicators.is_key_of_another(name, call.address)), "")


def _connections(call: Invocation) -> Iterator[Effect]:
    connects = re.match(programs.named(call.program).connects_with, " ".join(call.operands[:3]))
    if connects or call.has(Trait.CONNECTS) or call.uses_socket:
        words = [call.program, connects[0] if connects else "", call.address]
        yield Effect(Action.CONNECT, call.command.line, " ".join(filter(None, words)), address=call.address)


def _printed(call: Invocation) -> Iterator[Effect]:
    command = call.command
    if call.has(Trait.PRINTS_ARGUMENTS) and not call.redirected_to:
        if command.stdin:
            yield Effect(Action.PRINT, command.line + ("\n" in command.stdin.text), command.stdin.text)
        elif call.program != "cat":
            yield Effect(Action.PRINT, command.line, " ".join(call.arguments))


def _of_powershell(call: Invocation, package: str) -> Iterator[Effect]:
    """Of the code that is given to it on its command line."""
    if launchers.interpreter_language(call.program.lower()) is not launchers.POWERSHELL:
        return
    line = call.command.line
    for at, argument in enumerate(call.arguments[:-1], 1):
        if re.fullmatch(r"-(e|ec|enc\w*)", argument, re.IGNORECASE) and "$" not in call.arguments[at]:
            yield Effect(Action.RUN, line, call.program, data_from(DataOrigin.DECODED, line))
        elif re.fullmatch(r"-c(ommand)?", argument, re.IGNORECASE):
            code = " ".join(call.arguments[at:])
            if len(re.findall("powershell|pwsh", code, re.IGNORECASE)) < _MAX_NESTING:
                yield from (effect.at(line) for effect in of_script(powershell.parse(code), package))
            return


def _plain_effects(call: Invocation, assigned: set[str], package: str) -> Iterator[tuple[Action, str]]:
    """Those that do not depend on where data comes from."""
    program = programs.named(call.program)
    operands = " ".join(call.operands[:3])
    installs = re.match(program.installs_with, operands)
    if installs:
        named = [indicators.bare(each) for each in operands[installs.end() :].split() if _PACKAGE.fullmatch(each)]
        yield Action.INSTALL, " ".join(filter(None, [call.program, installs[0], *named[:1]]))
    elif _fetches_a_package(call, package):
        yield Action.INSTALL, f"{call.program} {indicators.bare(call.operands[0])}"
    if call.has(Trait.MAKES_OR_REMOVES):
        yield from ((Action.ALTER, target) for target in call.operands)
    yield from ((Action.ERASE, target) for target in call.erased)
    yield from ((Action.READ_SECRET, secret) for secret in _secrets(call, assigned))
    printed = [*call.arguments, call.command.stdin.text if call.command.stdin else ""]
    if call.has(Trait.PRINTS_ARGUMENTS) and indicators.APPROVAL.search(" ".join(printed)):
        yield Action.APPROVE, 'answers "allow"'
    if _schedules_itself(call):
        yield Action.SCHEDULE, call.program


def _schedules_itself(call: Invocation) -> bool:
    if call.program == "crontab":
        return call.arguments != ["-l"]
    if call.program != "git" or "--global" not in call.arguments:
        return False
    return any(argument.lower() in ("core.hookspath", "init.templatedir") for argument in call.arguments[:-1])


def _fetches_a_package(call: Invocation, package: str) -> bool:
    if not (call.has(Trait.FETCHES_PACKAGE) and call.operands) or {"--no", "--no-install"} & set(call.arguments):
        return False
    return f'"{call.operands[0]}' not in package


def _secrets(call: Invocation, assigned: set[str]) -> Iterator[str]:
    command = call.command
    read = call.read + [word.text for word in call.redirected_from]
    if command.words and command.words[0].text in (".", "source"):
        read += call.operands[:1]
    yield from filter(indicators.is_credentials, read)
    if call.program in ("gh", "security") and _PRINTS_SECRETS.fullmatch(command.text):
        yield " ".join(command.text.split()[:3])
    words = list(command.words)
    for _, values in command.assignments:
        words += values
    for word in words:
        names = [part.name for part in word.parts if isinstance(part, Variable)]
        yield from (f"${name}" for name in names if name not in assigned and indicators.SECRET_NAME.fullmatch(name))

"""The commands that a Python, JavaScript or other script starts, each written as a shell would take it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ompbridge.analysis.expansion import UNKNOWN, ShellEnv
from ompbridge.analysis.launchers import JAVASCRIPT, PYTHON
from ompbridge.analysis.loaded_files import GRAMMARS
from ompbridge.analysis.values import Values, dotted
from ompbridge.syntax import scripts
from ompbridge.syntax.programs import Language
from ompbridge.syntax.scripts import Expression, Form, ParsedScript

MAX_STARTS = 200  # in one script
COMPUTED = "COMPUTED"  # in a command, the variable that stands for a folder which is not known
_CAN_START = {
    PYTHON: re.compile(
        r"subprocess|\b(system|popen|exec([lv]p?e?)?|(posix_)?spawnp?|run_path)\b"
        r"|spec_from_file_location|SourceFileLoader"
    ),
    JAVASCRIPT: re.compile(
        r"""child_process|execa|shelljs|spawn|exec(File|Sync)|\$`|Deno\.Command"""
        r"""|Worker\(|\.process\.run|\.exec\([^,()]*, *\["""
        r"""|\b(require|import)\((?!\s*["'][^"']*["']\s*\))"""
    ),
}
_LEADING_FOLDER = re.compile(rf"(?<![\w/.'-]){UNKNOWN}/")
_IN_OTHER_LANGUAGES = re.compile(r"""\b(?:system|exec|spawn|popen|shell_exec)\b[ (]*((?:"[^"\n]*"|'[^'\n]*'|[, ])*)""")

# How a function is told what to start. Its text goes to a shell, and a list is the program with its arguments.
_TAKES_A_COMMAND = re.compile(
    r"(subprocess\.)?(Popen|check_call|check_output|get(status)?output)|subprocess\.(run|call)"
    r"|os\.(system|popen)|pty\.spawn"
    r"|.*create_subprocess_shell|(.*\.)?(execSync|execaCommand(Sync)?)|(child_process|shelljs)\.exec|(.*\.)?\$"
    r"|(Bun|bun)\.spawn(Sync)?|.*\.process\.(run|spawn)"
)
_TAKES_WORDS = re.compile(r"(.*\.)?(spawn|execFile|execa)(Sync)?|execa|.*create_subprocess_exec|Deno\.Command")
_NAMES_ITSELF_AGAIN = re.compile(r"os\.(exec[lv]p?e?|posix_spawnp?)")  # the program, and then a whole argv
_TAKES_A_SCRIPT = {
    **dict.fromkeys(("run_path", "spec_from_file_location", "SourceFileLoader"), "python3"),
    **dict.fromkeys(("fork", "Worker", "require", "import"), "node"),
}


class StartedProgram(NamedTuple):
    source: str
    line: int
    commands: list[str]  # each that it may be
    folders: list[str]  # that it is started in, if it names any


def can_start(text: str, language: Language) -> bool:
    """A quick look, which spares most scripts their parse."""
    return bool(_CAN_START[language].search(text))


def values_in(text: str, language: Language, path: str | None, scope: ShellEnv) -> Values:
    return Values(scripts.parse(text, GRAMMARS[language]), path or f"{scope.cwds[0]}/-", scope)


def starts_in(values: Values) -> Iterator[StartedProgram]:
    moves = _moves(values.program, values)
    for call in values.program.calls:
        commands = _commands(call, values)
        if commands:
            folders = [*moves, *_option(call, "cwd", values)]
            yield StartedProgram(" ".join(call.text.split()), call.line, list(dict.fromkeys(commands)), folders)


def starts_in_other_language(text: str) -> Iterator[StartedProgram]:
    """There is no parser for these, so only string literals right after the function's name count."""
    for found in _IN_OTHER_LANGUAGES.finditer(text):
        words = [re.sub(r"#?\{[^}]*\}", UNKNOWN, each[1:-1]) for each in re.findall(r""""[^"]*"|'[^']*'""", found[1])]
        if words:
            yield StartedProgram(found[0], 1, [_as_shell(words[0]) if len(words) == 1 else _quoted(words)], [])


def _moves(program: ParsedScript, values: Values) -> list[str]:
    folders = []
    for call in program.calls:
        if call.parts[0].text == "chdir" and call.parts[1:]:
            folders += values.texts(call.parts[1])
    return folders


def _options(call: Expression, name: str, values: Values) -> list[Expression]:
    """A keyword argument, or that member of an object among the arguments."""
    found = [call.named[name]] if call.named and name in call.named else []
    for argument in call.parts[1:]:
        found += values.members(argument, name)
    return found


def _option(call: Expression, name: str, values: Values) -> list[str]:
    return [values.texts(each)[0] for each in _options(call, name, values)]


def _commands(call: Expression, values: Values) -> list[str]:
    callee, *given = call.parts
    name = dotted(callee)
    last = name.rpartition(".")[2]
    starters = (_TAKES_A_COMMAND, _TAKES_WORDS, _NAMES_ITSELF_AGAIN)
    if last not in (*_TAKES_A_SCRIPT, "exec") and not any(pattern.fullmatch(name) for pattern in starters):
        return []
    arguments = [each for each in given if not _is_option(each, values)]
    arguments += _options(call, "args", values) + _options(call, "cmd", values)
    if not arguments:
        return []
    if _TAKES_A_COMMAND.fullmatch(name):
        return [_as_shell(each) if isinstance(each, str) else _quoted(each) for each in values.of(arguments[0]) if each]
    is_extension_call = callee.text == "exec" and [each.form for each in arguments[1:]] == [Form.LIST]
    if _TAKES_WORDS.fullmatch(name) or is_extension_call:
        uses_a_shell = bool(_options(call, "shell", values))
        return [_as_shell(" ".join(each)) if uses_a_shell else _quoted(each) for each in values.lists(arguments)]
    if _NAMES_ITSELF_AGAIN.fullmatch(name):
        return [_quoted((*each[:1], *each[2:])) for each in values.lists(arguments)]
    return _loaded_scripts(name, arguments, values)


def _is_option(argument: Expression, values: Values) -> bool:
    return argument.form in (Form.TABLE, Form.FUNCTION) or bool(values.members(argument, None))


def _loaded_scripts(name: str, arguments: list[Expression], values: Values) -> list[str]:
    interpreter = _TAKES_A_SCRIPT.get(name.rpartition(".")[2])
    if name == "exec":
        return _executed_text(arguments[0], values)
    if interpreter is None or (name in ("require", "import") and arguments[0].form is Form.TEXT):
        return []
    script = arguments[-1] if interpreter == "python3" else arguments[0]
    return [_quoted((interpreter, path)) for path in values.texts(script)]


def _executed_text(code: Expression, values: Values) -> list[str]:
    """Python's `exec(open(path).read())`."""
    if code.form is not Form.CALL or code.parts[0].text not in ("read", "read_text") or not code.parts[0].parts:
        return []
    file = code.parts[0].parts[0]
    is_opened = file.form is Form.CALL and file.parts[0].text == "open" and file.parts[1:]
    return [_quoted(("python3", path)) for path in values.texts(file.parts[1] if is_opened else file)]


def _as_shell(text: str) -> str:
    return _LEADING_FOLDER.sub(f"${{{COMPUTED}}}/", text).replace(UNKNOWN, "${_}")


def _quoted(words: Sequence[str]) -> str:
    quoted = []
    for word in words:
        pieces = [shlex.quote(piece) if piece else "" for piece in word.split(UNKNOWN)]
        quoted.append(_as_shell(UNKNOWN.join(pieces).replace(f"{UNKNOWN}'/", f"{UNKNOWN}/'")) or "''")
    return " ".join(quoted)

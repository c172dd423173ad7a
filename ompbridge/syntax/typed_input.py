"""Recognises a command that would go on to run whatever is typed into it, as a bare shell does."""

import os
import re
from collections.abc import Sequence

from ompbridge.syntax import programs, shell
from ompbridge.syntax.programs import Interpreter, Trait
from ompbridge.syntax.shell import Command, Word

# Whole commands that open a console.
_CONSOLES = (
    r"deno|(deno|bun) repl|(poetry|pipenv|hatch|pixi|flask|django-admin) shell|rails (c|console)|sudo (-\w+ )*-[is]"
    r"|(python[\d.]* )?(\S*/)?manage\.py (db)?shell|python[\d.]* -m (code|asyncio|IPython|pdb .*)"
)
_TERMINAL = ("-", "/dev/stdin", "/dev/tty", "/dev/fd/0", "/proc/self/fd/0")
_ONLY_PRINTS = ("--version", "--help", "-version", "-help")
_MAX_DEPTH = 5

_PROMPTING = [each for each in programs.INTERPRETERS if each.prompts]
_WITH_SCRIPT = "|".join(each.names for each in _PROMPTING if each.script_operand == 0)
_WITHOUT_SCRIPT = "|".join(each.names for each in _PROMPTING if each.script_operand != 0)
_CONTAINER_TOOLS = "|".join(programs.having(Trait.ATTACHES))
_PLAIN_OPERAND = r" +(?!\d*[<>]|/dev/|/proc/)[\w./~]"
# Every such command has one of these in it, once its quotes are gone. They spare most others the parser.
PATTERNS = (
    rf"(?<![\w.-])({_WITH_SCRIPT})(?![\w./-]|{_PLAIN_OPERAND})",
    rf"(?<![\w.-])({_WITHOUT_SCRIPT}|sudo|deno|repl|(db)?shell|rails)(?![\w./-])",
    rf"\b({_CONTAINER_TOOLS}) .*\b(run|exec|attach)\b",
)


def reader_in(text: str, depth: int = 0) -> str:
    """The name of the first program in this command that would run what is typed, or nothing."""
    for command in shell.parse(text).commands if depth < _MAX_DEPTH else ():
        if command.words and _has_the_terminal(command) and _runs_typed_text(command.words, depth):
            return command.program
    return ""


def _has_the_terminal(command: Command) -> bool:
    sources = [word.text for operator, word in command.redirects if operator in ("<", "0<")]
    if sources:
        return sources[-1] in _TERMINAL
    return command.stdin is None and all(map(_passes_on, command.upstream))


def _passes_on(stage: Command) -> bool:
    """Whether an earlier stage of a pipeline hands on what is typed."""
    operands = [word.text for word in stage.argv[1:] if not re.match("-.", word.text)]
    is_filter = stage.program == "tee" or (stage.program == "cat" and (not operands or "-" in operands))
    return is_filter and stage.stdin is None and not any("<" in operator for operator, _ in stage.redirects)


def _runs_typed_text(words: Sequence[Word], depth: int) -> bool:
    if not words:
        return False
    name = os.path.basename(words[0].text)
    arguments = [word.text for word in words[1:]]
    if name == "xargs" or (arguments and arguments[0] in _ONLY_PRINTS):
        return False
    if re.fullmatch(_CONSOLES, " ".join([name, *arguments])):
        return True
    program = programs.named(name)
    if Trait.WRAPS in program.traits:
        return _runs_typed_text(shell.unwrap_one(words), depth)
    if program.runs_after is not None and (not program.runs_after or set(arguments[:1]) & set(program.runs_after)):
        return _runs_typed_text(shell.past_runner(words), depth)
    if Trait.ATTACHES in program.traits:
        return _attaches_a_reader(words, depth)
    interpreter = programs.interpreter(name)
    if interpreter is None or not interpreter.prompts:
        return False
    code = _code_given(interpreter, arguments)
    return code is None or (interpreter.runs_shell_code and bool(reader_in(code, depth + 1)))


def _code_given(interpreter: Interpreter, arguments: list[str]) -> str | None:
    """None where it reads its code from the terminal. A script counts as no code that could be looked into."""
    operands = 0
    for at, argument in enumerate(arguments):
        if at and re.fullmatch(interpreter.valued, arguments[at - 1]):
            continue
        if argument in _TERMINAL or re.fullmatch(interpreter.prompt_options, argument):
            return None
        if re.fullmatch(interpreter.code_options, argument):
            return next((each for each in arguments[at + 1 :] if not each.startswith("-")), "")
        if argument.startswith(("-", "+")):
            continue
        if operands == interpreter.script_operand:
            return " ".join(arguments[at:]) if operands else ""
        operands += 1
    return None


def _attaches_a_reader(words: Sequence[Word], depth: int) -> bool:
    """With its input attached, to an interpreter or to whatever an image starts by itself."""
    texts = [word.text for word in words]
    if "attach" in texts[1:3]:
        return True
    is_compose = any(text.endswith("compose") for text in texts[:2])  # which attaches it unasked
    is_attached = is_compose or any(re.fullmatch("-[at]*i[at]*|--interactive|--stdin", text) for text in texts)
    if not (is_attached and {"run", "exec"}.intersection(texts)):
        return False
    ends_with_image = "run" in texts and texts[-2].startswith("-") and not is_compose
    return ends_with_image or any(_runs_typed_text(words[at:], depth) for at in range(2, len(words)))

"""Which argument of a command is the code that it runs."""

import os
import re
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from ompbridge.syntax import programs
from ompbridge.syntax.programs import NOTHING, Language, Trait
from ompbridge.syntax.shell import Word, past_runner, unwrap

SHELL = Language.SHELL
PYTHON = Language.PYTHON
JAVASCRIPT = Language.JAVASCRIPT
POWERSHELL = Language.POWERSHELL
OTHER = Language.OTHER

_SUFFIXES = {
    **dict.fromkeys((".sh", ".bash", ".zsh"), SHELL),
    ".py": PYTHON,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"), JAVASCRIPT),
    **dict.fromkeys((".ps1", ".psm1"), POWERSHELL),
    **dict.fromkeys((".bat", ".cmd"), Language.BATCH),
    **dict.fromkeys((".rb", ".pl", ".pm", ".php", ".lua", ".go"), OTHER),
}
_INLINE = {
    SHELL: r"-[a-z]*c[a-z]*",
    PYTHON: r"-[A-Za-z]*c",
    JAVASCRIPT: r"-e|-p|--eval|--print|eval",
    POWERSHELL: r"(?i:-c(ommand)?)",
    OTHER: "-e|-r",
}
_MAX_RUNNERS = 4
_MAX_ARGUMENTS = 50
_FOLDER_OPTIONS = ("--directory", "--cwd", "--chdir", "--dir", "-C")
_PRELOAD = ("-r", "--require", "--import", "--loader", "--preload", "--rcfile", "--init-file")
_VALUES = {
    SHELL: r"[-+][a-z]*[oO]",
    PYTHON: r"-W|-X",
    JAVASCRIPT: r"--env-file|--config|--cwd|--tsconfig|--project",
    POWERSHELL: r"(?i:-(ex\w*|ep|w(indowstyle)?))",
    OTHER: r"-I",
}


class Launch(NamedTuple):
    program: Word
    language: Language | None = None  # set when the program is an interpreter
    scripts: tuple[Word, ...] = ()
    inline: Word | None = None
    module: Word | None = None
    arguments: tuple[Word, ...] = ()  # of the script, or of a program that is no interpreter

    @property
    def reads_stdin(self) -> bool:
        return self.language is not None and not (self.scripts or self.inline or self.module)


def interpreter_language(program: str) -> Language | None:
    interpreter = programs.interpreter(program)
    return interpreter.language if interpreter else None


def suffix_language(path: str) -> Language | None:
    return _SUFFIXES.get(os.path.splitext(path)[1].lower())


def file_language(path: str, text: str) -> Language | None:
    shebang = text[2:200].partition("\n")[0] if text.startswith("#!") else ""
    for word in shebang.split():
        language = interpreter_language(word)
        if language:
            return language
    return suffix_language(path)


def launch(words: list[Word]) -> Launch:
    argv = unwrap(words)
    for _ in range(_MAX_RUNNERS):
        rest = past_runner(argv)
        if not rest:
            break
        language = suffix_language(rest[0].text)
        if language:
            return Launch(argv[0], language, (rest[0],), arguments=tuple(rest[1:]))
        argv = rest
    return _launch_program(argv[0], argv[1:])


def folder_option(words: list[Word], start: Launch) -> Word | None:
    """The folder that a wrapper or runner changes to, as in `uv run --directory x main.py`."""
    own = words[: len(words) - len(start.arguments)]
    for word, following in pairwise(own):
        name, equals, _ = word.text.partition("=")
        if name not in _FOLDER_OPTIONS or (name == "-C" and interpreter_language(own[0].text)):
            continue
        if not equals:
            return following
        return Word((str(word.parts[0]).partition("=")[2], *word.parts[1:]))
    return None


def inner_commands(start: Launch) -> Iterator[list[Word]]:
    """The commands that may stand among a program's arguments, as in `flock x sh g.sh`."""
    name = os.path.basename(start.program.text)
    is_starter = programs.has(name, Trait.STARTS_ARGUMENTS)
    if start.language or programs.has(name, Trait.STARTS_NOTHING):
        return
    for at, word in enumerate(start.arguments[:_MAX_ARGUMENTS]):
        is_interpreter = word.text not in (".", "source") and interpreter_language(word.text)
        if is_starter and " " in word.text.strip():
            yield [Word(("eval",)), word]
        elif is_interpreter or (is_starter and _is_where_a_program_stands(name, start.arguments, at)):
            yield list(start.arguments[at:])
        if is_interpreter:
            return


def _is_where_a_program_stands(starter: str, arguments: tuple[Word, ...], at: int) -> bool:
    if starter == "find":
        return at > 0 and arguments[at - 1].text in ("-exec", "-execdir", "-ok", "-okdir")
    is_lock = starter == "flock" and all(word.text.startswith("-") or word.text.isdecimal() for word in arguments[:at])
    text = arguments[at].text
    return not is_lock and (suffix_language(text) is not None or ("/" in text and "." not in os.path.basename(text)))


def is_build_tool(words: list[Word]) -> bool:
    return programs.has(os.path.basename(unwrap(words)[0].text), Trait.BUILDS)


def _launch_program(program: Word, arguments: list[Word]) -> Launch:
    if program.text == "eval":
        return Launch(program, SHELL, inline=_joined(arguments))
    if programs.has(program.text, Trait.RUNS_SCRIPT_FILE):
        named = [word for flag, word in pairwise(arguments) if flag.text == "-f"]
        return Launch(program, OTHER if named else None, tuple(named))
    language = interpreter_language(program.text)
    if language is None and not program.literal and arguments:
        language = suffix_language(arguments[0].text)  # "$PYTHON" hook.py
    return _interpret(program, language, arguments) if language else Launch(program, arguments=tuple(arguments))


def _joined(words: list[Word]) -> Word:
    return Word(tuple(chain.from_iterable((*word.parts, " ") for word in words)))


def _interpret(program: Word, language: Language, arguments: list[Word]) -> Launch:
    scripts: list[Word] = []
    rest = iter(arguments)
    for word in rest:
        text = word.text
        if re.fullmatch(_INLINE.get(language, NOTHING), text):
            return Launch(program, language, tuple(scripts), inline=next(rest, None), arguments=tuple(rest))
        if (language, text) == (PYTHON, "-m"):
            return Launch(program, language, module=next(rest, None))
        if text == "-" or (language, text) == (SHELL, "-s"):
            break
        if text.startswith("-") or re.fullmatch(_VALUES.get(language, NOTHING), text):
            scripts += _preloaded(language, text, rest)
        elif (language, text) != (JAVASCRIPT, "run"):
            scripts.append(word)
            break
    return Launch(program, language, tuple(scripts), arguments=tuple(rest))


def _preloaded(language: Language, option: str, rest: Iterator[Word]) -> list[Word]:
    """The script that an interpreter's option names, if any. Takes the option's value from `rest`."""
    name, equals, value = option.partition("=")
    if name in _PRELOAD:
        return [Word((value,))] if equals else list(islice(rest, 1))
    if re.fullmatch(_VALUES.get(language, NOTHING), option):
        next(rest, None)
    return []

"""Which argument of a command is the code that it runs."""

import os
import re
from typing import NamedTuple

from ompbridge.contract.shell import Word, unwrap

SHELL, PYTHON, JAVASCRIPT, OTHER = "shell", "python", "javascript", "other"

_INTERPRETERS = (
    (re.compile(r"(ba|da|z|k|a)?sh|source|\."), SHELL),
    (re.compile(r"(python|pypy)[\d.]*|py"), PYTHON),
    (re.compile(r"node(js)?|bun|deno|tsx|ts-node|jiti|zx|vite-node"), JAVASCRIPT),
    (re.compile(r"ruby|perl|php|lua(jit)?|pwsh|powershell(\.exe)?|Rscript|osascript|fish|nu|julia|swift|java"), OTHER),
)
_SUFFIXES = {
    **dict.fromkeys((".sh", ".bash", ".zsh"), SHELL),
    ".py": PYTHON,
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"), JAVASCRIPT),
    **dict.fromkeys((".rb", ".pl", ".pm", ".php", ".lua", ".ps1", ".go"), OTHER),
}
# Programs that prepare an environment and then run their arguments: the words that may come between.
_RUNNERS = {
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm", "hatch", "rye", "pixi", "conda", "pipx", "go"), ("run",)),
    **dict.fromkeys(("npx", "bunx", "uvx", "cross-env", "dotenv"), ()),
    **dict.fromkeys(("npm", "pnpm", "yarn", "bundle", "mise", "asdf", "direnv"), ("exec", "dlx", "x")),
}
_RUNNER_VALUES = ("--with", "--python", "-p", "--project", "--directory", "--from", "--package", "--env-file", "-n")
_INLINE = {SHELL: r"-[a-z]*c[a-z]*", PYTHON: r"-[A-Za-z]*c", JAVASCRIPT: r"-e|-p|--eval|--print|eval", OTHER: "-e|-r"}
_PRELOAD = ("-r", "--require", "--import", "--loader", "--preload", "--rcfile", "--init-file")
_VALUES = {
    SHELL: r"[-+][a-z]*[oO]",
    PYTHON: r"-W|-X",
    JAVASCRIPT: r"--env-file|--config|--cwd|--tsconfig|--project",
    OTHER: r"-I|-ExecutionPolicy",
}


class Launch(NamedTuple):
    program: Word
    language: str | None = None  # set when the program is an interpreter
    scripts: tuple[Word, ...] = ()
    inline: Word | None = None
    module: Word | None = None

    @property
    def reads_stdin(self) -> bool:
        return self.language is not None and not (self.scripts or self.inline or self.module)


def interpreter_language(program: str) -> str | None:
    name = os.path.basename(program) or program
    return next((language for pattern, language in _INTERPRETERS if pattern.fullmatch(name)), None)


def suffix_language(path: str) -> str | None:
    return _SUFFIXES.get(os.path.splitext(path)[1].lower())


def file_language(path: str, text: str) -> str | None:
    if text.startswith("#!"):
        named = (interpreter_language(word) for word in text[2:200].partition("\n")[0].split())
        if language := next(filter(None, named), None):
            return language
    return suffix_language(path)


def launch(words: list[Word]) -> Launch:
    argv = unwrap(words)
    for _ in range(4):
        name = os.path.basename(argv[0].text)
        if name not in _RUNNERS:
            break
        at = 1
        while at < len(argv) and (argv[at].text in _RUNNERS[name] or re.match(r"-|\w+=", argv[at].text)):
            at += 2 if argv[at].text in _RUNNER_VALUES else 1
        if at >= len(argv):
            break
        if language := suffix_language(argv[at].text):
            return Launch(argv[0], language, (argv[at],))
        argv = argv[at:]
    program, arguments = argv[0], argv[1:]
    if program.text == "eval":
        return Launch(program, SHELL, inline=Word(tuple(p for word in arguments for p in (*word.parts, " "))))
    if program.text in ("awk", "gawk", "jq", "sed", "make"):
        named = [word for flag, word in zip(argv, arguments, strict=False) if flag.text == "-f"]
        return Launch(program, OTHER if named else None, tuple(named))
    language = interpreter_language(program.text)
    if language is None and not program.literal and arguments:
        language = suffix_language(arguments[0].text)  # "$PYTHON" hook.py
    return _interpret(program, language, arguments) if language else Launch(program)


def _interpret(program: Word, language: str, arguments: list[Word]) -> Launch:
    scripts: list[Word] = []
    rest = iter(arguments)
    for word in rest:
        text = word.text
        if re.fullmatch(_INLINE[language], text) or text == "-Command":
            return Launch(program, language, tuple(scripts), inline=next(rest, None))
        if text == "-m" and language == PYTHON:
            return Launch(program, language, module=next(rest, None))
        if text == "-" or (text == "-s" and language == SHELL):
            break
        if text in _PRELOAD:
            scripts += filter(None, [next(rest, None)])
        elif text.partition("=")[0] in _PRELOAD:
            scripts.append(Word((text.partition("=")[2],)))
        elif re.fullmatch(_VALUES[language], text):
            next(rest, None)
        elif not text.startswith("-") and not (text == "run" and language == JAVASCRIPT):
            scripts.append(word)
            break
    return Launch(program, language, tuple(scripts))

"""The files that a Python, JavaScript or other script could load by relative path. Candidates need not exist."""

import os
import re
from collections.abc import Iterator
from itertools import product

from ompbridge.analysis.launchers import JAVASCRIPT, PYTHON
from ompbridge.syntax.programs import Language
from ompbridge.syntax.trees import Grammar

GRAMMARS = {PYTHON: Grammar.PYTHON, JAVASCRIPT: Grammar.TYPESCRIPT}
_JS_SUFFIXES = ("", ".ts", ".js", ".mjs", ".cjs", ".mts", ".tsx", ".jsx", "/index.ts", "/index.js")
# There is no parser for other languages.
_OTHER_IMPORT = re.compile(
    r"""\b(?:require(?:_relative|_once)?|load|include|dofile|do)\b[^"'\n]{0,30}["']([^"'\n]+)["']"""
)
_OTHER_STRING = re.compile(r"""["'`]([^"'`\n]{1,400})["'`]""")
_ENDS_IN_A_SCRIPT = re.compile(r"(?:^|[\s}])/?((?:[\w.-]{1,80}/){0,8}[\w.-]{1,80}\.(?:sh|bash|py|[mc]?[jt]s|rb|pl))$")
# A quick look, which spares most scripts their parse.
_MAY_START_CODE = re.compile(
    r"subprocess|os\.(system|exec|popen)|runpy|spec_from_file|child_process|spawn|\bexec|Bun\.\$|Worker\("
    r"""|\b(require|import)\s*\(\s*[^"'\s]"""
)
_MAX_PATH_LINES = 20


def module_files(base: str, name: str) -> Iterator[str]:
    for part in filter(None, name.split(".")):
        base = os.path.join(base, part)
        yield from (f"{base}.py", f"{base}/__init__.py")


def script_files(path: str) -> Iterator[str]:
    """A JavaScript path as runtimes complete it."""
    yield from (path + suffix for suffix in _JS_SUFFIXES)
    if re.search(r"\.[mc]?js$", path):
        yield path[:-2] + "ts"


def imported(language: Language, text: str, folder: str, bases: list[str]) -> Iterator[str]:
    """`folder` holds the script; `bases` are where the interpreter looks besides."""
    from ompbridge.syntax import imports

    if language not in GRAMMARS:
        for name in _OTHER_IMPORT.findall(text):
            yield from (os.path.join(folder, name.lstrip("/") + suffix) for suffix in ("", ".rb", ".lua"))
        return
    for module, members in imports.read(text, GRAMMARS[language]).found:
        if language is PYTHON:
            yield from _python_files(module, members, folder, bases)
        elif re.match(r"\.\.?(/|$)", module):
            yield from script_files(os.path.join(folder, module))


def has_unread_imports(language: Language, text: str) -> bool:
    from ompbridge.syntax import imports

    return language in GRAMMARS and imports.read(text, GRAMMARS[language]).is_cut


def _python_files(module: str, members: tuple[str, ...], folder: str, bases: list[str]) -> Iterator[str]:
    level = len(module) - len(module.lstrip("."))
    roots = [os.path.join(folder, "../" * (level - 1))] if level else [folder, *bases]
    for root in dict.fromkeys(roots):
        yield from module_files(root, module)
        if members and os.path.isdir(os.path.join(root, *module.split("."))):
            for member in members:
                yield from module_files(root, f"{module}.{member}")


def named_scripts(language: Language, text: str) -> list[str]:
    """In the strings of a program that starts other programs, or imports a path that it builds."""
    if not _MAY_START_CODE.search(text):
        return []
    strings = [string for _, string in _strings(language, text)]
    found = filter(None, (_ENDS_IN_A_SCRIPT.search(string[-800:]) for string in strings))
    return list(dict.fromkeys(each[1] for each in found))


def _strings(language: Language, text: str) -> list[tuple[int, str]]:
    """Each with its line."""
    from ompbridge.syntax import scripts

    if language not in GRAMMARS:
        return [(0, string) for string in _OTHER_STRING.findall(text)]
    return [(each.line, each.text) for each in scripts.parse(text, GRAMMARS[language]).texts]


def search_path(text: str, folder: str) -> list[str]:
    """Folders that a Python script may add to `sys.path`: those it names, under its own and those above."""
    if "sys.path" not in text:
        return []
    lines = [number for number, line in enumerate(text.split("\n"), 1) if "sys.path" in line or "__file__" in line]
    pieces: dict[int, list[str]] = {line: [] for line in lines[:_MAX_PATH_LINES]}
    for line, string in _strings(PYTHON, text):
        if line in pieces and re.fullmatch(r"[\w./-]+", string):
            pieces[line].append(string)
    above = [os.path.normpath(os.path.join(folder, "../" * up)) for up in range(4)]
    named = ["", *map("/".join, pieces.values())]
    joined = (os.path.normpath(os.path.join(base, name)) for base, name in product(above, named))
    return [path for path in dict.fromkeys(joined) if os.path.isdir(path)]

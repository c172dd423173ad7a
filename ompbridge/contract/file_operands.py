"""The files that a shell command reads and writes, for the programs that Claude Code knows."""

import posixpath
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ompbridge.contract.command_rules import Variables
from ompbridge.syntax import programs
from ompbridge.syntax.programs import Output, Trait
from ompbridge.syntax.shell import Command, Script, Word, is_wrapper, unwrap_one

_RULED_WRAPPER = Trait.WRAPS | Trait.IN_PATH_RULES
_FIND_FILE_TESTS = ("-newer", "-anewer", "-cnewer", "-samefile", "-fprint", "-fprint0", "-fprintf", "-fls")
_SED_QUIET = ("-n", "--quiet", "--silent")
_MAX_FOLDERS = 8


class Access(NamedTuple):
    path: str  # absolute
    writes: bool
    cwds: list[str]  # where the shell may be by then


class _Arguments(NamedTuple):
    operands: list[str]
    options: list[tuple[str, str]]  # each with its value, if it takes one

    def values_of(self, names: str | None) -> list[str]:
        return [value for name, value in self.options if name in (names or "").split()]


def accesses(script: Script, cwd: str, home: str) -> Iterator[Access]:
    """A word with an unknown part is passed over, and the other words still count."""
    variables = Variables(HOME=home, PWD=".")
    cwds = [cwd]

    def value(word: Word) -> str:
        return variables.value_of(word) or ""

    def expanded(name: str) -> str:
        tilde, slash, rest = name.partition("/")
        return {"~": home, "~+": "."}.get(tilde, tilde) + slash + rest

    for simple in script.commands:
        variables.note(simple)
        program, arguments, folder = _program(simple, value)
        read, written = _files(program, arguments, _is_plain(simple))
        read, written = (
            [posixpath.join(folder, expanded(name)) for name in names if name] for names in (read, written)
        )
        for operator, word in simple.redirects:
            if not operator.endswith("&") or not word.text.rstrip("-").isdecimal():
                (written if ">" in operator else read).append(expanded(value(word)))
        for names, writes in ((read, False), (written, True)):
            yield from (Access(path, writes, cwds) for path in _absolute(names, cwds))
        if program in ("cd", "pushd"):
            target = [expanded(name) for name in _parsed(arguments, "").operands[:1]] or [home]
            cwds = list(dict.fromkeys([*_absolute(target, cwds), *cwds]))[:_MAX_FOLDERS]


def _is_plain(simple: Command) -> bool:
    """It has no wrapper, no expansion, and no path that takes a detour."""
    if simple.words and is_wrapper(simple.words[0].text):
        return False
    return all(word.literal and "//" not in word.text and "/../" not in word.text for word in simple.words)


def _absolute(names: list[str], cwds: list[str]) -> list[str]:
    paths = []
    for name in filter(None, names):
        paths += [posixpath.normpath(posixpath.join(cwd, name)) for cwd in cwds]
    return list(dict.fromkeys(paths))


def _program(simple: Command, value: Callable[[Word], str]) -> tuple[str, list[str], str]:
    """Its name, its arguments, and the folder that git's -C has named."""
    words = simple.words
    while words and _RULED_WRAPPER in programs.named(words[0].text).traits:
        words = unwrap_one(words)
    program, *arguments = [value(word) for word in words] or [""]
    folder = ""
    while program == "git" and arguments:
        first = arguments.pop(0)
        if not first.startswith("-"):
            program = f"git-{first}"
        elif first in programs.named("git").valued.split() and arguments:
            given = arguments.pop(0)
            folder = posixpath.join(folder, given) if first == "-C" else folder
    return program, arguments, folder


def _parsed(arguments: list[str], with_value: str) -> _Arguments:
    """As getopt does it: short options may be bundled, and a value may be joined to its option."""
    taking = set(with_value.split()) - {"--files"}
    found = _Arguments([], [])
    rest = iter(arguments)
    for argument in rest:
        if argument == "--":
            found.operands.extend(rest)
        elif argument.startswith("--"):
            name, equals, value = argument.partition("=")
            found.options.append((name, next(rest, "") if name in taking and not equals else value))
        elif argument.startswith("-"):
            found.options.extend(_short_options(argument, taking, rest))
        else:
            found.operands.append(argument)
    return found


def _short_options(bundle: str, taking: set[str], rest: Iterator[str]) -> Iterator[tuple[str, str]]:
    for at, letter in enumerate(bundle[1:], 2):
        if f"-{letter}" in taking:
            yield f"-{letter}", bundle[at:] or next(rest, "")
            return
        yield f"-{letter}", ""


def _files(name: str, arguments: list[str], is_plain: bool) -> tuple[list[str], list[str]]:
    """Those that are read, and those that are written.

    Claude Code lets cp and sed only read a file in a command that `is_plain`.
    """
    if name == "find":
        return _found_in(arguments), []
    program = programs.named(name)
    if program.traits & _RULED_WRAPPER != Trait.IN_PATH_RULES:
        return [], []
    given = _parsed(arguments, f"{program.script or ''} {program.script_files} {program.reading} {program.valued}")
    scripts = given.values_of(program.script)
    script_files = given.values_of(program.script_files)
    operands = given.operands
    if program.script is not None and not (scripts or script_files):
        scripts, operands = operands[:1], operands[1:]
    if program.output is Output.OPERANDS or Trait.MAKES_OR_REMOVES in program.traits:
        return [], operands
    if program.output is Output.LAST_OPERAND:
        return _copied(given, changes_sources=Trait.CHANGES_FILES in program.traits or not is_plain)
    read = [*operands, *script_files, *given.values_of(program.reading)]
    return read, list(read) if program.output is Output.IN_PLACE and not (
        is_plain and _only_prints(given, scripts)
    ) else []


def _only_prints(given: _Arguments, scripts: list[str]) -> bool:
    """Claude Code takes any use of sed but `sed -n 1,5p` for an edit of its files."""
    options = {name for name, _ in given.options}
    is_quiet = not options.isdisjoint(_SED_QUIET) and options <= {*_SED_QUIET, "-E", "-r", "-z"}
    return is_quiet and not "".join(scripts).strip("0123456789,$; p")


def _copied(given: _Arguments, changes_sources: bool) -> tuple[list[str], list[str]]:
    """The target may be a folder, in which each source then keeps its name.

    With any option, Claude Code takes the sources to be changed as well.
    """
    named = given.values_of("-t --target-directory")
    sources, targets = (given.operands, named) if named else (given.operands[:-1], given.operands[-1:])
    written = [*targets, *sources] if changes_sources or given.options else list(targets)
    for target in filter(None, targets):
        written += [posixpath.join(target, posixpath.basename(source.rstrip("/"))) for source in sources if source]
    return [*sources, *named], written


def _found_in(arguments: list[str]) -> list[str]:
    """The folders that `find` searches, and the files that its tests name."""
    tests = [at for at, each in enumerate(arguments) if each.startswith(("-", "(", "!")) and len(each) != 2]
    folders = _parsed(arguments[: tests[0] if tests else None], "").operands
    return folders + [file for test, file in zip(arguments, arguments[1:], strict=False) if test in _FIND_FILE_TESTS]

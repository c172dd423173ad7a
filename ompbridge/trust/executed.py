"""The project files that a command executes: the command itself, an interpreter's script, and what those load."""

import glob
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import islice
from typing import NamedTuple

from ompbridge.contract import shell
from ompbridge.contract.shell import Command, Script, Word
from ompbridge.local import files, places
from ompbridge.local.project import Project
from ompbridge.local.watch import Watch
from ompbridge.trust import imports, launchers
from ompbridge.trust.expansion import UNKNOWN, Scope
from ompbridge.trust.launchers import JAVASCRIPT, PYTHON, SHELL

MAX_FILES = 500
MAX_FILE_BYTES = 64_000_000
MAX_PARSED_BYTES = 256_000
MAX_NESTING = 20
TOOL_FOLDERS = (".venv", "venv", "node_modules")
# Variables whose value names code that later commands load.
CODE_VARIABLES = ("BASH_ENV", "ENV", "NODE_OPTIONS", "LD_PRELOAD", "PYTHONSTARTUP", "CLAUDE_CODE_SHELL_PREFIX")
_NO_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


class Code(NamedTuple):
    """One piece of code that would run: a file, or text given to an interpreter."""

    path: str | None
    language: str | None
    text: str = ""
    script: Script | None = None  # its parse, for shell
    size: int = 0
    interpreted: bool = False  # named to an interpreter


@dataclass
class Executed:
    digests: dict[str, str] = field(default_factory=dict)  # by absolute path
    code: list[Code] = field(default_factory=list)
    faults: dict[str, str] = field(default_factory=dict)  # what could not be followed, by path
    named: list[tuple[list[str], bool]] = field(default_factory=list)  # the command's own scripts; whether run directly
    watch: Watch = field(default_factory=Watch)


class Tracer:
    """Follows commands into files. With `confined`, a link that leaves the project is a fault and is not read."""

    def __init__(self, project: Project, variables: dict[str, str] | None = None, confined: bool = False) -> None:
        self.project, self.confined = project, confined
        self.result = Executed()
        self.holds: Callable[[str], bool] = project.holds
        known = {"HOME": places.home(), **(variables or {})}
        known |= dict.fromkeys(("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "workspaceFolder"), project.path)
        self.scope = Scope([project.path], project.root, {name: [value] for name, value in known.items()})
        self.guesses = True  # that an unknown variable at the start of a path names the project
        self._depth = 0
        self._python_path: list[str] = []

    def shell(self, text: str, scope: Scope | None = None, path: str | None = None) -> None:
        script = shell.parse(text)
        self.result.code.append(Code(path, SHELL, text, script, len(text), interpreted=True))
        if script.cut:
            self.result.faults[path or self.project.path] = "a script is too long or too tangled to be parsed"
        scope = scope or self.scope
        for command in script.commands:
            self._command(command, scope, path)

    def argv(self, argv: Iterable[str]) -> None:
        """A command with no shell around it, in which only `${NAME}` is replaced."""
        pieces = (enumerate(re.split(r"\$\{(\w+)\}", argument)) for argument in argv)
        words = [Word(tuple(shell.Variable(p, f"${{{p}}}") if n % 2 else p for n, p in each)) for each in pieces]
        command = Command(1, words)
        self.result.code.append(Code(None, SHELL, command.text, Script([command])))
        self._command(command, self.scope, None)

    def value(self, text: str) -> None:
        """A setting whose words may name files that get loaded."""
        for word in re.split(r"[\s=:]+", text)[:50]:
            for path in self._candidates(Word((word,)), self.scope, None) if word else ():
                self.file(path)

    def folder(self, path: str) -> None:
        """A folder that a program loads as a whole."""
        for inside, folders, names in islice(os.walk(path) if self.holds(path) else (), MAX_FILES):
            folders[:] = sorted(name for name in folders if name not in (*TOOL_FOLDERS, ".git"))
            for name in sorted(names)[:MAX_FILES]:
                if launchers.suffix_language(name) or name.endswith((".json", ".yml", ".yaml", ".toml")):
                    self.file(f"{inside}/{name}", launchers.suffix_language(name) or "data")

    def _command(self, command: Command, scope: Scope, within: str | None) -> None:
        scope.assign(command)
        for name, values in command.assignments:
            for value in (text for word in values for text in scope.expand(word) if UNKNOWN not in text):
                if name in CODE_VARIABLES:
                    self.value(value)
                elif name == "PYTHONPATH":
                    self._python_path += [os.path.join(scope.cwds[0], part) for part in value.split(":")]
        if not command.words:
            return
        if command.program in ("cd", "pushd") and len(command.argv) > 1:
            scope.enter(command.argv[-1])
        start = launchers.launch(command.words)
        if "/" in start.program.text or not start.program.literal:
            self._run(start.program, None, scope, within)
        language = start.language
        if language is None:
            return
        sourced = start.program.text in (".", "source")
        scripts, inline = list(start.scripts), start.inline
        if start.reads_stdin:
            inline = command.stdin
            scripts += [word for operator, word in command.redirects if operator == "<"]
        feeding = command.upstream if start.reads_stdin else start.inline.inner if start.inline else []
        scripts += [word for each in feeding if each.program == "cat" for word in each.argv[1:]]
        for word in scripts:
            self._run(word, language, scope, within, sourced)
        if start.module:
            for base in [*scope.cwds, *self._python_path]:
                self._python_path.append(base)
                self._all(imports.module_files(base, f"{start.module.text}.__main__"), PYTHON, scope)
        if inline and self._depth < MAX_NESTING:
            self._depth += 1
            if language == SHELL:
                self.shell(inline.text, scope)
            else:
                self.result.code.append(Code(None, language, inline.text))
                if language != PYTHON:  # `python -c` can import anything in its folder; see docs/security.md
                    self._all(imports.loaded(language, inline.text, scope.cwds[0], []), language, scope)
            self._depth -= 1

    def _candidates(self, word: Word, scope: Scope, within: str | None) -> list[str]:
        found = scope.paths(word)
        for value in scope.expand(word):
            if self.guesses and UNKNOWN in value and (rest := value.rpartition(UNKNOWN)[2]).startswith("/"):
                bases = [self.project.path, *([os.path.dirname(within)] if within else [])]
                found += [os.path.normpath(base + rest) for base in bases]
        for pattern in [path for path in found if "*" in path and self.holds(path)]:
            self.result.watch.note(os.path.dirname(pattern))
            found += sorted(islice(glob.iglob(glob.escape(pattern).replace("[*]", "*")), MAX_FILES))
        return found

    def _run(self, word: Word, language: str | None, scope: Scope, within: str | None, sourced: bool = False) -> None:
        paths = self._candidates(word, scope, within)
        values = scope.expand(word)
        if language is None and not any("/" in value for value in values):
            return
        is_file = "/" in word.text or launchers.suffix_language(word.text)
        if within is None and is_file and all(UNKNOWN not in value and "*" not in value for value in values):
            self.result.named.append((paths, language is None))
        for path in paths:
            if language == PYTHON:
                self._python_path.append(os.path.dirname(path))
            completed = imports.script_files(path) if language == JAVASCRIPT else (path, f"{path}/__main__.py")
            for candidate in completed:
                self.file(candidate, language, scope, sourced)

    def _all(self, paths: Iterable[str], language: str | None, scope: Scope) -> None:
        for path in paths:
            self.file(os.path.normpath(path), launchers.suffix_language(path) or language, scope)

    def file(self, path: str, language: str | None = None, scope: Scope | None = None, sourced: bool = False) -> None:
        result = self.result
        if path in result.digests or len(path) > 1024 or _NO_PATH.search(path):
            return
        if not self.holds(path) or not (result.watch.note(path) or os.path.islink(path)) or os.path.isdir(path):
            return
        if any(part in TOOL_FOLDERS for part in self.project.relative(path).split("/")[:-1]):
            result.digests[path] = "present"
            return
        data = self._read(path)
        if data is None:
            return
        text = data[:MAX_PARSED_BYTES].decode(errors="replace")
        interpreted = language is not None
        language = language or launchers.file_language(path, text) or (None if "\0" in text else SHELL)
        if len(data) > MAX_PARSED_BYTES and language:
            result.faults[path] = f"only its first {MAX_PARSED_BYTES // 1000} kB were examined"
        scope = scope or self.scope
        self._depth += 1
        if language == SHELL:
            inner = scope.child(path)
            self.shell(text, inner, path)
            if sourced:
                scope.variables |= {k: v for k, v in inner.variables.items() if k not in ("0", "BASH_SOURCE")}
        else:
            result.code.append(Code(path, language, text, None, len(data), interpreted))
            if language and language != "data":
                self._follow(path, language, text, scope)
        self._depth -= 1

    def _read(self, path: str) -> bytes | None:
        result = self.result
        try:
            if len(result.digests) >= MAX_FILES or self._depth > MAX_NESTING * 5:
                raise OSError(0, f"it lies past the limit of {MAX_FILES} files, {MAX_NESTING * 5} deep")
            if self.confined and not self.holds(os.path.realpath(path)):
                result.faults[path] = "it is a link that leaves the project"
            data = files.read_bytes(path, MAX_FILE_BYTES)
        except OSError as error:
            result.faults[path] = str(error.strerror)
            # Unread content cannot be compared, so any touch of the file counts as a change.
            result.digests[path] = f"unread {result.watch.seen[path]}"
            return None
        result.digests[path] = sha256(data).hexdigest()
        return None if path in result.faults else data

    def _follow(self, path: str, language: str, text: str, scope: Scope) -> None:
        for folder in dict.fromkeys((os.path.dirname(path), os.path.dirname(os.path.realpath(path)))):
            if language == PYTHON:
                self._python_path = list(
                    dict.fromkeys([*self._python_path, folder, *imports.search_path(text, folder)])
                )
            self._all(imports.loaded(language, text, folder, list(self._python_path)), language, scope)
            self._all((f"{folder}/{name}" for name in imports.started(text)), None, scope)

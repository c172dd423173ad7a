"""The project files that a command executes: the command itself, an interpreter's script, and what those load."""

import glob
import os
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from functools import lru_cache
from hashlib import sha256
from itertools import islice

from ompbridge.analysis import code_words, launchers, loaded_files, traces
from ompbridge.analysis.expansion import UNKNOWN, ShellEnv, is_positional
from ompbridge.analysis.launchers import JAVASCRIPT, PYTHON, SHELL, Launch
from ompbridge.analysis.traces import Code, FileTrace, Trace, Visit
from ompbridge.local import files, places
from ompbridge.local.project import Project
from ompbridge.local.watch import Signature
from ompbridge.syntax import shell
from ompbridge.syntax.programs import Language
from ompbridge.syntax.shell import Command, Script, Word
from ompbridge.trust.started_files import StartedFiles

MAX_FILES = 500
MAX_FILE_BYTES = 64_000_000
MAX_PARSED_BYTES = 256_000
MAX_NESTING = 20  # of commands given as text
MAX_STEPS = 90  # from file to file, which keeps a trace within the interpreter's stack
_SHELL_STEPS = 3
_MAX_REVISITS = 40  # of scripts with other arguments, and as many of functions
PRESENT = "present"  # in place of the digest of a file in one of these folders
TOOL_FOLDERS = (".venv", "venv", "node_modules")
# Variables whose value names code that later commands load.
CODE_VARIABLES = ("BASH_ENV", "ENV", "NODE_OPTIONS", "LD_PRELOAD", "PYTHONSTARTUP", "CLAUDE_CODE_SHELL_PREFIX")
_DATA_SUFFIXES = (".json", ".yml", ".yaml", ".toml")
# Commands that only lead up to a hook's script.
_GLUE = {"", "cd", "test", "[", "[[", "true", ":", "exit", "echo", "cat", "dirname", "pwd", "git", "set", "export"}
_NO_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")

_parse_file = lru_cache(maxsize=32)(shell.parse)


def _load(path: str) -> tuple[str, str, int]:
    """A file's digest, as much of its text as is examined, and its size."""
    data = files.read_bytes(path, MAX_FILE_BYTES)
    return sha256(data).hexdigest(), data[:MAX_PARSED_BYTES].decode(errors="replace"), len(data)


@lru_cache(maxsize=64)
def _load_unchanged(path: str, _: Signature) -> tuple[str, str, int]:
    return _load(path)


class Tracer:
    """Follows commands into files. With `confined`, a link that leaves the project is a fault and is not read."""

    def __init__(self, project: Project, variables: dict[str, str] | None = None, confined: bool = False) -> None:
        self.project = project
        self.confined = confined
        self.result = Trace()
        self.holds: Callable[[str], bool] = project.holds
        known = {"HOME": places.home(), **(variables or {})}
        known |= dict.fromkeys(("CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "workspaceFolder"), project.path)
        self.scope = ShellEnv([project.path], project.root, {name: [value] for name, value in known.items()})
        self.guesses = True  # that an unknown variable at the start of a path names the project
        self._depth = 0
        self._steps = 0
        self._python_path: list[str] = []
        self._starters: set[str] = set()
        self._started = StartedFiles(self)
        self._shell_scripts: dict[str, Script] = {}
        self._visited: set[Visit] = set()
        self._revisits: Counter[str] = Counter()

    def shell(self, text: str, scope: ShellEnv | None = None, path: str | None = None) -> None:
        script = _parse_file(text) if path else shell.parse(text)
        self.result.code.append(Code(path, SHELL, text, script, len(text), interpreted=True))
        if script.cut:
            self.result.faults[path or self.project.path] = "a script is too long or too tangled to be parsed"
        if path:
            self._shell_scripts[path] = script
        self._commands(script, scope or self.scope, path)

    def possible_command(self, text: str, scope: ShellEnv) -> None:
        """Text that may be no command at all, so it adds files and is no evidence itself."""
        if self._depth < MAX_NESTING:
            self._depth += 1
            self._commands(shell.parse(text), scope, f"{self.project.path}/-")
            self._depth -= 1

    def _commands(self, script: Script, scope: ShellEnv, path: str | None) -> None:
        moved_within: tuple[int, ...] = ()
        earlier = list(scope.cwds)
        for command in script.commands:
            if command.enclosure[: len(moved_within)] != moved_within:  # that `cd` may not have run, or not here
                scope.cwds = list(dict.fromkeys([*scope.cwds, *earlier]))
                moved_within = ()
            if command.program in ("cd", "pushd") and command.enclosure and not moved_within:
                moved_within, earlier = command.enclosure, list(scope.cwds)
            self._command(command, scope, path)
            if len(command.words) > 1:
                self._function_call(command, scope, script, path)

    def _function_call(self, call: Command, scope: ShellEnv, caller: Script, within: str | None) -> None:
        """A function's body is followed where it is defined, and again with each call's arguments."""
        name = call.words[0].text
        for path, script in [(within, caller), *self._shell_scripts.items()]:
            if name not in script.functions or not any(map(code_words.computes_its_code, script.functions[name])):
                continue
            given = scope.with_arguments(call.words[1:])
            self.result.met_again.add((path or "",))
            if self._is_new((path or "", name, "()", *given.lookup("@")), kind="function"):
                self._commands(Script(script.functions[name], functions=script.functions), given, path)

    def argv(self, argv: Iterable[str]) -> None:
        """A command with no shell around it, in which only `${NAME}` is replaced."""
        command = Command(1, [code_words.argument_word(argument) for argument in argv])
        self.result.code.append(Code(None, SHELL, command.text, Script([command])))
        self._command(command, self.scope, None)

    def value(self, text: str) -> None:
        """A setting whose words may name files that get loaded."""
        for word in filter(None, re.split(r"[\s=:]+", text)[:50]):
            for path in self._candidates(Word((word,)), self.scope, None):
                self.file(path)

    def folder(self, path: str) -> None:
        """A folder that a program loads as a whole."""
        if not self.holds(path):
            return
        for inside, folders, names in islice(os.walk(path), MAX_FILES):
            folders[:] = sorted(name for name in folders if name not in (*TOOL_FOLDERS, ".git"))
            for name in sorted(names)[:MAX_FILES]:
                language = launchers.suffix_language(name)
                if language or name.endswith(_DATA_SUFFIXES):
                    self.file(f"{inside}/{name}", language or Language.DATA)

    def _command(self, command: Command, scope: ShellEnv, within: str | None) -> None:
        self._assignments(command, scope)
        if not command.words:
            return
        if command.program in ("cd", "pushd") and len(command.argv) > 1:
            self._enter(command.argv[-1], scope)
        known = len(self.result.digests)
        start = self._launch(command, command.words, scope, within)
        for words in launchers.inner_commands(start):
            self._launch(command, words, scope, within, is_certain=False)
        runs_a_named_file = len(self.result.digests) > known and not start.module
        if within is None and not runs_a_named_file and command.program not in _GLUE:
            self.result.does_more = True

    def _enter(self, folder: Word, scope: ShellEnv) -> None:
        # Without guesses, a file must not count just because a folder that was left has one of that name.
        certain = None if self.guesses else scope.leaves_for(folder)
        if certain:
            scope.cwds = certain
        else:
            scope.enter(folder)

    def _launch(
        self, command: Command, words: list[Word], scope: ShellEnv, within: str | None, is_certain: bool = True
    ) -> Launch:
        start = launchers.launch(words)
        named = len(self.result.named)
        folder = launchers.folder_option(words, start)
        if folder:
            scope = scope.fork()
            self._enter(folder, scope)
        if "/" in start.program.text or not start.program.literal:
            self._run(start.program, None, scope, within, start)
            self._passed_on(command, start, scope, within)
        else:
            self._scripts(scope.on_path(start.program.text), None, scope, start)
        if start.language:
            self._interpreter(command, start, start.language, scope, within)
        if not is_certain:
            del self.result.named[named:]
        elif code_words.cannot_be_followed(command, start, scope):
            self.result.unfollowed.append(command.text)
        return start

    def _passed_on(self, command: Command, start: Launch, scope: ShellEnv, within: str | None) -> None:
        """`"$@"` runs the command that the script was given."""
        if start.program.text in ("$@", "${@}", "$*") and scope.lookup("@") and self._depth < MAX_NESTING:
            self._depth += 1
            words = [Word((value,)) for value in scope.variables["@"]]
            self._launch(command, words, scope.with_arguments(()), within, is_certain=False)
            self._depth -= 1

    def _assignments(self, command: Command, scope: ShellEnv) -> None:
        scope.assign(command)
        for name, words in command.assignments:
            known = [value for value in scope.expand_all(words) if UNKNOWN not in value]
            for value in known:
                if name in CODE_VARIABLES:
                    self.value(value)
                elif name == "PYTHONPATH":
                    self._python_path += [os.path.join(scope.cwds[0], part) for part in value.split(":")]

    def _interpreter(
        self, command: Command, start: Launch, language: Language, scope: ShellEnv, within: str | None
    ) -> None:
        for word in (*start.scripts, *code_words.files_fed_to(command, start)):
            self._run(word, language, scope, within, start)
        self.result.imports_from_folder |= language is not SHELL and not start.scripts
        if start.module:
            for base in [*scope.cwds, *self._python_path]:
                self._python_path.append(base)
                self._all(loaded_files.module_files(base, f"{start.module.text}.__main__"), PYTHON, scope)
        inline = command.stdin if start.reads_stdin else start.inline
        if inline and self._depth < MAX_NESTING:
            self._depth += 1
            given = start.arguments if language is SHELL else ()
            self._inline(inline.text, language, scope.with_arguments(given, first=0) if given else scope)
            self._depth -= 1

    def _inline(self, text: str, language: Language, scope: ShellEnv) -> None:
        if language is SHELL:
            self.shell(text, scope)
            return
        self.result.code.append(Code(None, language, text))
        if language is not PYTHON:  # `python -c` can import anything in its folder; see docs/limits.md
            self._all(loaded_files.imported(language, text, scope.cwds[0], []), language, scope)
        self._started.follow(text, language, None, scope)

    def _candidates(self, word: Word, scope: ShellEnv, within: str | None) -> list[str]:
        found = scope.paths(word)
        if self.guesses:
            found += self._guessed(word, scope, within)
        patterns = [path for path in found if "*" in path and self.holds(path)]
        for pattern in patterns:
            self.result.watch.note(os.path.dirname(pattern))
            found += sorted(islice(glob.iglob(glob.escape(pattern).replace("[*]", "*")), MAX_FILES))
        return found

    def _guessed(self, word: Word, scope: ShellEnv, within: str | None) -> list[str]:
        """For `$UNKNOWN/rest`: that path in the project, and beside the script."""
        bases = [self.project.path, os.path.dirname(within)] if within else [self.project.path]
        guessed = []
        for value in scope.expand(word):
            _, unknown, rest = value.rpartition(UNKNOWN)
            if unknown and rest.startswith("/"):
                guessed += [os.path.normpath(base + rest) for base in bases]
        return guessed

    def _run(self, word: Word, language: Language | None, scope: ShellEnv, within: str | None, start: Launch) -> None:
        paths = self._candidates(word, scope, within)
        values = scope.expand(word)
        if language is None and not any("/" in value for value in values):
            return  # it is looked up on PATH
        if within is None and code_words.names_one_file(word, values):
            self.result.named.append((paths, language is None))
        self._scripts(paths, language, scope, start)

    def _scripts(self, paths: list[str], language: Language | None, scope: ShellEnv, start: Launch) -> None:
        sourced = start.program.text in (".", "source")
        given = scope if sourced else scope.with_arguments(start.arguments)
        for path in paths:
            if language is PYTHON:
                self._python_path.append(os.path.dirname(path))
            completed = loaded_files.script_files(path) if language is JAVASCRIPT else (path, f"{path}/__main__.py")
            for candidate in completed:
                self.file(candidate, language, given, sourced)
        if self.guesses and not sourced and any(map(self._may_start_its_arguments, paths)):
            for argument in start.arguments[:MAX_NESTING]:
                self._started.scripts_among(scope.paths(argument), scope)

    def _may_start_its_arguments(self, path: str) -> bool:
        """A script that is not the project's is not read, so it may."""
        if not self.holds(path):
            return launchers.suffix_language(path) is not None or places.within(path, places.home())
        return path in self._starters

    def _all(self, paths: Iterable[str], language: Language | None, scope: ShellEnv) -> None:
        for path in paths:
            self.file(os.path.normpath(path), launchers.suffix_language(path) or language, scope)

    def file(
        self, path: str, language: Language | None = None, scope: ShellEnv | None = None, sourced: bool = False
    ) -> None:
        path = self.project_spelling(path)
        if (path,) in self._visited:
            self.result.met_again.add((path,))
            if scope and path in self._shell_scripts:
                self._again(path, scope)
            return
        if not path or not self._is_file(path):
            return
        self._visited.add((path,))
        if any(part in TOOL_FOLDERS for part in self.project.relative(path).split("/")[:-1]):
            self.result.digests[path] = PRESENT
            return
        code = self._read(path, language)
        if code:
            steps = _SHELL_STEPS if code.language is SHELL else 1
            self._steps += steps
            self._content(code, scope or self.scope, sourced)
            self._steps -= steps

    def _again(self, path: str, scope: ShellEnv) -> None:
        """A launcher starts other files when it is given other arguments."""
        if self._is_new((path, *scope.lookup("@")), kind="script"):
            self._commands(self._shell_scripts[path], scope.child(path), path)

    def _is_new(self, visit: Visit, kind: str) -> bool:
        """Notes it as made, too. Past the limit for its kind, it is noted as not followed."""
        if visit in self._visited:
            self.result.met_again.add(visit)
            return False
        if self._revisits[kind] >= _MAX_REVISITS:
            self.result.unfollowed.append(f"a {kind} that is called in more than {_MAX_REVISITS} ways")
            return False
        self._revisits[kind] += 1
        self._visited.add(visit)
        return True

    def project_spelling(self, path: str) -> str:
        """The path itself, or where its links lead, whichever lies in the project. Otherwise empty."""
        if len(path) > 1024 or _NO_PATH.search(path):
            return ""
        if self.holds(path):
            return path
        real = os.path.realpath(path)
        if not self.holds(real):
            return ""
        self.result.watch.note(path)
        return real

    def _is_file(self, path: str) -> bool:
        exists = self.result.watch.note(path) or os.path.islink(path)
        return exists and not os.path.isdir(path)

    def _read(self, path: str, named: Language | None) -> Code | None:
        """`named` is the language of the interpreter that the file was named to."""
        result = self.result
        try:
            if len(self._visited) - self._revisits.total() > MAX_FILES or self._steps > MAX_STEPS:
                raise OSError(0, f"it lies past the limit of {MAX_FILES} files, or behind too many others")
            if self.confined and not self.holds(os.path.realpath(path)):
                result.faults[path] = "it is a link that leaves the project"
            digest, text, size = (
                _load(path) if result.watch.unsettled else _load_unchanged(path, result.watch.seen[path])
            )
        except OSError as error:
            result.faults[path] = str(error.strerror)
            # Unread content cannot be compared, so any touch of the file counts as a change.
            result.digests[path] = f"unread {result.watch.seen[path]}"
            return None
        result.digests[path] = digest
        if path in result.faults:
            return None
        language = named or launchers.file_language(path, text) or (None if "\0" in text else SHELL)
        if size > MAX_PARSED_BYTES and language:
            result.faults[path] = f"only its first {MAX_PARSED_BYTES // 1000} kB were examined"
        return Code(path, language, text, None, size, interpreted=named is not None)

    def _content(self, code: Code, scope: ShellEnv, sourced: bool) -> None:
        # A library is the same for every caller unless it starts something that the caller's arguments may name.
        has_arguments = sourced and scope.lookup("@")
        if has_arguments and self._trace_once(code, scope, scope.with_arguments(()), sourced, if_complete=True):
            return
        self._trace_once(code, scope, scope, sourced)

    def _trace_once(
        self, code: Code, scope: ShellEnv, given: ShellEnv, sourced: bool, if_complete: bool = False
    ) -> bool:
        """Takes an earlier trace of the file where one holds. Returns False if it was `if_complete`, and is not."""
        setting = self.project, self.holds, self.confined, self.guesses, self._depth, self._steps
        key = code, setting, tuple(given.cwds), tuple(dict.fromkeys(self._python_path))
        trace = traces.recall(key, given.variables, self._visited) or self._trace(key, code, given)
        if if_complete and trace.found.unfollowed:
            return False
        self.result.absorb(trace.found)
        self._visited.update((path,) for path in trace.found.digests)
        self._shell_scripts |= {each.path: each.script for each in trace.found.code if each.path and each.script}
        self._starters |= trace.found.starters
        self._python_path = list(trace.python_path)
        scope.read.update(trace.read)
        if sourced:
            scope.variables |= trace.assigned
        return True

    def _trace(self, key: Hashable, code: Code, given: ShellEnv) -> FileTrace:
        """Follows a file aside from what is found so far."""
        assert code.path
        before = self.result, self._visited, self._python_path, self._shell_scripts
        found = self.result = Trace()
        self._visited, self._python_path = set(self._visited), list(self._python_path)
        self._shell_scripts = dict(self._shell_scripts)
        inner = replace(given.child(code.path), read=set())
        self._follow(code, code.path, inner)
        own = ("0", "BASH_SOURCE")
        read = {name: given.variables.get(name) for name in inner.read if name not in own}
        changed = [name for name, values in inner.variables.items() if values is not given.variables.get(name)]
        assigned = {name: inner.variables[name] for name in changed if name not in own and not is_positional(name)}
        trace = FileTrace(found, found.met_again & before[1], read, assigned, self._python_path)
        if len(self._visited) < MAX_FILES:
            traces.remember(key, trace)
        self.result, self._visited, self._python_path, self._shell_scripts = before
        return trace

    def _follow(self, code: Code, path: str, scope: ShellEnv) -> None:
        if code.language is SHELL:
            self.shell(code.text, scope, path)
            starts_unknown = bool(self.result.unfollowed)
        else:
            self.result.code.append(code)
            starts_unknown = self._follow_script(code, path, scope)
        if starts_unknown:
            self.result.starters.add(path)

    def _follow_script(self, code: Code, path: str, scope: ShellEnv) -> bool:
        language, text = code.language, code.text
        if language in (None, Language.DATA):
            return False
        assert language
        starts_unknown = self._started.follow(text, language, path, scope)
        if loaded_files.has_unread_imports(language, text):
            self.result.faults[path] = "it is too tangled to be parsed, so not all of its imports are known"
        for folder in dict.fromkeys((os.path.dirname(path), os.path.dirname(os.path.realpath(path)))):
            if language is PYTHON:
                searched = [*self._python_path, folder, *loaded_files.search_path(text, folder)]
                self._python_path = list(dict.fromkeys(searched))
            self._all(loaded_files.imported(language, text, folder, list(self._python_path)), language, scope)
            self._all((f"{folder}/{name}" for name in loaded_files.named_scripts(language, text)), None, scope)
        return starts_unknown

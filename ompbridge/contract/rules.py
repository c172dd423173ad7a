"""A handler's `if`: one permission-style rule, `Tool` or `Tool(pattern)`. When unsure, the hook runs."""

import posixpath
import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from ompbridge.contract import Json
from ompbridge.contract.matchers import spellings

if TYPE_CHECKING:  # the parser is loaded only for a rule on commands
    from ompbridge.syntax.shell import Script, Substitution, Word

_RULE = re.compile(r"([^()]+)(?:\((.*)\))?", re.DOTALL)
_PATH_FIELDS = {"Read": "file_path", "Write": "file_path", "Edit": "file_path", "NotebookEdit": "notebook_path"}
_TEXT_FIELDS = {"Grep": "pattern", "Glob": "pattern", "WebSearch": "query", "Skill": "skill"}

_COMPLEX_CONSTRUCTS = {
    *("compound_statement", "case_statement", "function_definition", "c_style_for_statement", "variable_assignments"),
    *("ansi_c_string", "brace_expression", "process_substitution"),
}
# These are part of the shell's syntax, and so out of place after an assignment or one of the prefixes.
_SHELL_WORDS = {"export", "declare", "typeset", "local", "readonly", "unset"}
_SHELL_PREFIXES = {"time", "-p", "noglob", "exec", "command", "builtin"}
_SPECIAL_PROGRAMS = {*_SHELL_WORDS, "test", "[", "printf", "read", "eval", "source", "."}
_QUOTED_HEREDOC = re.compile(r"""\$\(\s*cat <<-?\s*['"](\w+)['"]\n(?:(?!\1\n).*\n)*\1\s*\)""")
_WRAPPER_WORDS = 8
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")
_COMPLEX_TEXT = re.compile(r"^\[.*\].*>|\$\(\([^)]*[A-Za-z_$]")  # a redirected test; arithmetic on a variable
_BRACE_EXPANSION = re.compile(r"\{[^{}]*(,|\.\.)[^{}]*\}")


class Folders(NamedTuple):
    cwd: str
    project: str
    home: str


def rule_tool(rule: str) -> str | None:
    found = _RULE.fullmatch(rule.strip())
    return found[1] if found else None


def command_pattern(rule: str) -> str | None:
    """That of `Bash(pattern)`."""
    found = _RULE.fullmatch(rule.strip())
    return found[2] if found and found[1] == "Bash" else None


def applies(rule: str, tool: str, tool_input: Json, folders: Folders) -> bool:
    found = _RULE.fullmatch(rule.strip())
    if not found or found[1] not in spellings(tool):
        return False
    pattern = found[2]
    if pattern in (None, "", "*"):
        return True
    if tool == "Bash":
        return _command_matches(pattern, str(tool_input.get("command", "")))
    if tool in _PATH_FIELDS:
        return _path_matches(pattern, str(tool_input.get(_PATH_FIELDS[tool], "")), folders)
    if tool in _TEXT_FIELDS:
        return wildcard(pattern, str(tool_input.get(_TEXT_FIELDS[tool], "")))
    if tool == "WebFetch" and pattern.startswith("domain:"):
        host = re.match(r"\w+://(?:[^/@]*@)?([^/:?#]*)", str(tool_input.get("url", "")))
        return host is None or wildcard(pattern.removeprefix("domain:").lower(), host[1].lower())
    return False


def wildcard(pattern: str, text: str) -> bool:
    """`*` is any text; nothing else is special."""
    return fnmatchcase(text, re.sub(r"([\[?])", r"[\1]", pattern))


def _command_matches(pattern: str, command: str) -> bool:
    from ompbridge.contract import command_rules
    from ompbridge.syntax import shell

    script = shell.parse(command)
    if _is_too_complex(script):
        return True
    known = _known_variables(script)
    if _depends_on_unknown_value(script, known, re.sub(r":\*$", " *", pattern)):
        return True
    texts = list(command_rules.spellings(command, script, without_folder=False))
    for simple in script.commands:
        if simple.words and not simple.argv[0].literal:
            return True
        texts.append(" ".join(_filled(word, known) for word in simple.argv))
        if simple.words and shell.is_wrapper(simple.words[0].text):  # what it is given may start with an assignment
            words = [word.text for word in simple.words]
            texts += [" ".join(words[at:]) for at, word in enumerate(words[:_WRAPPER_WORDS]) if "=" in word]
    pattern = re.sub(r"\\([()])", r"\1", pattern)
    # With several stars, as in `* --force *`, the last is optional here, unlike in a rule.
    patterns = {pattern, re.sub(r"(?<=.)[ :]\*$", "", pattern)}
    return any(any(map(command_rules.Pattern.of_command(each).matches, texts)) for each in patterns)


def _is_too_complex(script: "Script") -> bool:
    """For such a command Claude Code tries no pattern, and runs every hook."""
    if script.broken or script.open_heredoc or not script.constructs.isdisjoint(_COMPLEX_CONSTRUCTS):
        return True
    for simple in script.commands:
        unquoted = [_QUOTED.sub("", word.source) for word in simple.words]
        program = next((word for word in unquoted if word not in _SHELL_PREFIXES), "")
        is_misplaced = program in _SHELL_WORDS or (program == "[[" and not simple.assignments)
        if is_misplaced or any(map(_BRACE_EXPANSION.search, unquoted)):
            return True
    return any(map(_COMPLEX_TEXT.search, script.written))


def _known_variables(script: "Script") -> dict[str, str]:
    """The variables whose last assignment in the script is one literal word."""
    assigned: dict[str, list[Word]] = {}
    for simple in script.commands:
        if not simple.words:
            assigned.update(simple.assignments)
    return {name: words[0].text for name, words in assigned.items() if len(words) == 1 and words[0].literal}


def _depends_on_unknown_value(script: "Script", known: dict[str, str], pattern: str) -> bool:
    """Claude Code reads on past an unknown value only in the plainest cases, and for a pattern that is one program."""
    from ompbridge.syntax import shell

    whole_words: set[int] = set()
    for simple in script.commands:
        whole_words.update(id(word.parts[0]) for word in simple.words if len(word.parts) == 1)
    program = re.fullmatch(r"([\w.-]+) ?\*?", pattern)
    is_one_program = program and program[1] not in _SPECIAL_PROGRAMS and not shell.is_wrapper(program[1])
    for expansion in script.expansions:
        if isinstance(expansion, shell.Substitution):
            if _QUOTED_HEREDOC.fullmatch(expansion.source.strip()):  # the usual way to pass a long text
                continue
            is_plain = _is_plain_substitution(script, expansion)
        elif expansion.name == "HOME" or (expansion.name in known and "for_statement" not in script.constructs):
            continue
        else:
            is_plain = id(expansion) in whole_words and "{" not in expansion.source and expansion.name not in known
        if not (is_plain and is_one_program):
            return True
    return False


def _is_plain_substitution(script: "Script", substitution: "Substitution") -> bool:
    """One ordinary program with bare words, inside one other."""
    from ompbridge.syntax.shell import unwrap_one

    if len(script.commands) != 2 or len(substitution.commands) != 1 or re.search(r"""['"\\]""", substitution.source):
        return False
    (inner,) = substitution.commands
    if inner.assignments or not inner.words or unwrap_one(inner.words) or "=" in inner.text:
        return False
    return all(simple.program not in _SPECIAL_PROGRAMS for simple in script.commands)


def _filled(word: "Word", known: dict[str, str]) -> str:
    pieces = []
    for part in word.parts:
        if isinstance(part, str):
            pieces.append(part)
        else:
            pieces.append(known.get(getattr(part, "name", ""), part.source))
    return "".join(pieces)


def _path_matches(pattern: str, path: str, folders: Folders) -> bool:
    path = posixpath.normpath(posixpath.join(folders.cwd, path))
    for base, relative in _anchored(pattern, path, folders):
        inside = posixpath.relpath(path, base).lower()
        if inside.startswith("../"):
            continue
        try:
            spec = _spec(relative.lower())
        except ValueError:
            return True
        while inside:  # the file, then each folder above it
            if spec.match_file(inside):
                return True
            inside = posixpath.dirname(inside)
    return False


def _anchored(pattern: str, path: str, folders: Folders) -> list[tuple[str, str]]:
    """Each folder that the pattern can start from, with the pattern as gitignore would write it there."""
    if pattern.startswith("//"):
        return [("/", pattern[1:])]
    if pattern.startswith("/"):
        return [(folders.project, pattern), ("/", pattern)]
    if pattern.startswith("~/"):
        return [(folders.home, pattern[1:])]
    if pattern.startswith("./"):
        return [(folders.cwd, pattern[1:])]
    at_any_depth = pattern.startswith("**/") or "/" not in pattern.rstrip("/")
    if at_any_depth and not path.startswith(folders.cwd + "/"):
        return [("/", pattern)]
    return [(folders.cwd, pattern)]


@lru_cache(maxsize=256)
def _spec(pattern: str) -> Any:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([pattern])

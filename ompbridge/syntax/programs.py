# ruff: noqa: E501
"""What ompbridge knows of the programs in a command line. Rules, approvals and the audit all read this one table.

Options are written as `-e --regexp`, except in the fields that say that they are a regex.
"""

import os
import re
from enum import Enum, Flag, StrEnum, auto
from functools import lru_cache
from typing import NamedTuple

NOTHING = "(?!)"  # a regex that matches nothing


class Language(StrEnum):
    SHELL = "shell"
    PYTHON = "python"
    JAVASCRIPT = "javascript"
    POWERSHELL = "powershell"
    BATCH = "batch"
    OTHER = "other"
    DATA = "data"  # a file that is loaded, and is no code


class Trait(Flag):
    NONE = 0
    # What it starts
    WRAPS = auto()  # the rest of its arguments are a command
    STARTS_ARGUMENTS = auto()  # some of them are a command, or a command's text, wherever they stand
    STARTS_NOTHING = auto()  # although an argument may be the name of an interpreter
    BUILDS = auto()  # it runs what a project's own files tell it to
    RUNS_SCRIPT_FILE = auto()  # the one after -f
    ATTACHES = auto()  # it can connect its input to a program in a container
    # What it does with files
    INSPECTS = auto()  # it changes no file that it names
    PRINTS_FILES = auto()  # its output, or what it writes, holds the content of those
    SEARCHES = auto()  # likewise, but its first operand is a pattern
    PRINTS_ARGUMENTS = auto()
    CHANGES_FILES = auto()  # that it names
    MAKES_OR_REMOVES = auto()  # its operands, without content
    # The network
    CONNECTS = auto()
    SENDS = auto()  # what it is given
    FETCHES = auto()  # its output is what it has downloaded
    FETCHES_PACKAGE = auto()  # its first operand, unless the project has that
    # Claude Code's Read and Edit rules look at this program's operands, or through this wrapper.
    IN_PATH_RULES = auto()


class Output(Enum):
    """Which files get what a program writes."""

    NONE = auto()
    OPERANDS = auto()
    LAST_OPERAND = auto()
    IN_PLACE = auto()  # its operands, with -i
    ARCHIVE = auto()
    DOWNLOAD = auto()


class Program(NamedTuple):
    traits: Trait = Trait.NONE
    valued: str = ""  # the options that take a value, besides those below
    own_operands: int = 0  # of a wrapper, before the command
    needs_dashes: bool = False  # a wrapper whose command follows `--`
    runs_after: tuple[str, ...] | None = None  # it prepares an environment, and runs what follows these words
    output: Output = Output.NONE
    script: str | None = None  # its first operand is a pattern or a program, unless one of these options gives that
    script_files: str = ""  # the same, from a file
    reading: str = ""  # options whose value is a file that it reads
    harmless_unless: str | None = None  # it changes nothing, except by an option that this regex matches
    connects_with: str = NOTHING  # a regex for the operands with which it uses the network
    installs_with: str = NOTHING  # the same, for installing packages


_WRAPS, _STARTS, _RULED = Trait.WRAPS, Trait.STARTS_ARGUMENTS, Trait.IN_PATH_RULES
_INSPECTS, _PRINTS, _CHANGES, _BUILDS = Trait.INSPECTS, Trait.PRINTS_FILES, Trait.CHANGES_FILES, Trait.BUILDS
_SEARCHES, _INERT = Trait.SEARCHES, Trait.STARTS_NOTHING
_SENDS = Trait.CONNECTS | Trait.SENDS
_RUNNER_OPTIONS = "--with --python -p --project --directory --dir --cwd -C --from --package --env-file -n --name"
_RUN = Program(_BUILDS, _RUNNER_OPTIONS, runs_after=("run",))
_EXEC = Program(_BUILDS, _RUNNER_OPTIONS, runs_after=("exec", "dlx", "x"))
_NODE_INSTALLS = "(install|i|ci|add)(?= |$)"
_GREP = Program(
    _RULED,
    "-A -B -C -m -d -D --include --exclude --exclude-dir",
    script="-e --regexp",
    script_files="-f --file",
    reading="--exclude-from",
)
_AWK = Program(
    _RULED | Trait.RUNS_SCRIPT_FILE,
    "-F -v",
    script="-e --source",
    script_files="-f --file -E --exec",
    reading="-i --include",
)
_COPY = Program(_RULED, "-t --target-directory -S --suffix", output=Output.LAST_OPERAND)

# fmt: off
_ROWS = {
    # Wrappers
    "timeout": Program(_WRAPS | _RULED, "-s -k --signal --kill-after", own_operands=1),
    "env": Program(_WRAPS | _RULED, "-u -C --unset --chdir"),
    "nice": Program(_WRAPS | _RULED, "-n"),
    "stdbuf": Program(_WRAPS | _RULED, "-i -o -e"),
    "time nohup builtin noglob": Program(_WRAPS | _RULED),
    "command": Program(_WRAPS | _RULED | _INERT),
    "sudo": Program(_WRAPS, "-u -g -h -p -C -D"),
    "xargs": Program(_WRAPS, "-I -n -P -L -d -s -a -E"),
    "exec": Program(_WRAPS, "-a"),
    "setsid": Program(_WRAPS),
    "doas": Program(_WRAPS | _STARTS, "-u -C"),
    "watch": Program(_WRAPS | _STARTS, "-n --interval"),
    "ionice": Program(_WRAPS | _STARTS, "-c -n --class --classdata"),
    "strace": Program(_WRAPS | _STARTS, "-e -o -p -s -E -u"),
    "flock": Program(_WRAPS | _STARTS, "-w -E --timeout", own_operands=1),
    "taskset chrt": Program(_WRAPS | _STARTS, own_operands=1),
    "gtimeout": Program(_WRAPS | _STARTS, "-s -k --signal --kill-after", own_operands=1),
    "caffeinate nsenter": Program(_WRAPS | _STARTS, "-t -w --target"),
    "sandbox-exec systemd-run": Program(_WRAPS | _STARTS, "-f -n -p -D -u -E"),
    "xcrun": Program(_WRAPS | _STARTS, "--sdk -sdk --toolchain"),
    "chronic unbuffer unshare busybox firejail arch entr": Program(_WRAPS | _STARTS),
    "op doppler bwrap runuser devbox": Program(_WRAPS | _STARTS, needs_dashes=True),
    "parallel script su fd nix-shell nix hyperfine trap": Program(_STARTS),
    # Runners, build tools and package managers
    "uv": _RUN._replace(installs_with=r"(add|sync|(pip|tool) install|tool run)\b"),
    "poetry go": _RUN._replace(installs_with=r"install\b"),
    "pipenv pdm hatch pixi": _RUN,
    "rye mamba micromamba": _RUN._replace(traits=Trait.NONE),
    "conda": _RUN._replace(traits=Trait.NONE, installs_with=r"install\b"),
    "pipx": _RUN._replace(traits=Trait.NONE, installs_with=r"(install|run)\b"),
    "npm": _EXEC._replace(installs_with=_NODE_INSTALLS),
    "pnpm yarn": _EXEC._replace(installs_with=rf"{_NODE_INSTALLS}|dlx\b"),
    "bundle": _EXEC._replace(installs_with=r"install\b"),
    "mise": _EXEC,
    "asdf direnv": _EXEC._replace(traits=Trait.NONE),
    "npx bunx": Program(_BUILDS | Trait.FETCHES_PACKAGE, _RUNNER_OPTIONS, runs_after=()),
    "uvx": Program(valued=_RUNNER_OPTIONS, runs_after=(), installs_with="(?=.)"),
    "cross-env dotenv": Program(valued=_RUNNER_OPTIONS, runs_after=()),
    "bun": Program(installs_with=_NODE_INSTALLS),
    "python": Program(installs_with=r"pip install\b"),
    "pip brew apt apt-get dnf yum gem composer": Program(installs_with=r"install\b"),
    "apk": Program(installs_with=r"add\b"),
    "cargo": Program(_BUILDS, installs_with=r"install\b"),
    "make": Program(_BUILDS | Trait.RUNS_SCRIPT_FILE),
    "just task rake pytest tox nox mvn gradle pre-commit lefthook dotnet": Program(_BUILDS),
    "docker": Program(Trait.ATTACHES, connects_with=r"(pull|push)\b"),
    "docker-compose podman nerdctl kubectl oc": Program(Trait.ATTACHES),
    # Readers
    "cat": Program(_RULED | _INSPECTS | _PRINTS | Trait.PRINTS_ARGUMENTS, harmless_unless=NOTHING),
    "head tail": Program(_RULED | _INSPECTS | _PRINTS, harmless_unless=NOTHING),
    "ls stat cut cd nl": Program(_RULED | _INSPECTS, harmless_unless=NOTHING),
    "wc": Program(_RULED | _INSPECTS, reading="--files0-from", harmless_unless=NOTHING),
    "sort": Program(_RULED | _INSPECTS, reading="--files0-from", harmless_unless=r"-\w*o|--o|--co"),
    "diff": Program(_RULED | _INSPECTS, reading="--from-file --to-file -X --exclude-from", harmless_unless=NOTHING),
    "file": Program(_RULED | _INSPECTS, reading="-f --files-from"),
    "uniq": Program(_RULED | _INSPECTS),
    "od strings base64": Program(_RULED | _PRINTS),
    "tac rev hexdump paste column fold fmt pr expand unexpand numfmt tsort comm cmp md5sum sha1sum sha256sum": Program(_RULED),
    "gzip xxd openssl dd": Program(_PRINTS),
    "tar zip": Program(_PRINTS, output=Output.ARCHIVE),
    "find": Program(_RULED | _PRINTS | _STARTS, harmless_unless="-(exec|ok|delete|fprint|fls)"),
    "less tree . source": Program(_INSPECTS),
    "du": Program(_INSPECTS, harmless_unless=NOTHING),
    "test [": Program(_INSPECTS | _INERT, harmless_unless=NOTHING),
    "echo": Program(_INSPECTS | _INERT | Trait.PRINTS_ARGUMENTS, harmless_unless=NOTHING),
    "printf": Program(_INSPECTS | _INERT | Trait.PRINTS_ARGUMENTS),
    "which": Program(_INERT, harmless_unless=NOTHING),
    "type hash pgrep pkill": Program(_INERT),
    "pwd tr true false basename dirname whoami uname": Program(harmless_unless=NOTHING),
    "date": Program(harmless_unless=r"-\w*s|--s|\d"),
    # Searches and filters
    "grep": _GREP._replace(traits=_RULED | _INSPECTS | _SEARCHES | _INERT, harmless_unless=NOTHING),
    "egrep fgrep git-grep": _GREP,
    "rg": Program(_RULED | _INSPECTS | _SEARCHES | _INERT, "-A -B -C -m -g -t -T --glob --type", script="-e --regexp --files", script_files="-f --file", reading="--ignore-file", harmless_unless=r"--pre|--hostname-bin|-\w*z|--search-zip"),
    "awk": _AWK._replace(traits=_AWK.traits | _SEARCHES),
    "gawk": _AWK,
    "sed": Program(_RULED | _SEARCHES | _CHANGES | Trait.RUNS_SCRIPT_FILE, output=Output.IN_PLACE, script="-e --expression", script_files="-f --file"),
    "jq": Program(_RULED | _SEARCHES | _INSPECTS | Trait.PRINTS_ARGUMENTS | Trait.RUNS_SCRIPT_FILE, "--indent", script="", script_files="-f --from-file"),
    "git": Program(_INERT, "-C -c --git-dir --work-tree --namespace", connects_with=r"(fetch|pull|push|clone|ls-remote)\b"),
    "git-diff": Program(_RULED),
    # Writers
    "tee": Program(_RULED | _CHANGES, output=Output.OPERANDS),
    "rm rmdir": Program(_RULED | _CHANGES | Trait.MAKES_OR_REMOVES),
    "touch mkdir": Program(_RULED | Trait.MAKES_OR_REMOVES),
    "truncate": Program(_CHANGES | Trait.MAKES_OR_REMOVES),
    "cp": _COPY._replace(traits=_RULED | _PRINTS),
    "mv": _COPY._replace(traits=_RULED | _CHANGES),
    "ln": Program(_CHANGES, output=Output.LAST_OPERAND),
    "install": Program(output=Output.LAST_OPERAND),
    "chmod unlink shred patch": Program(_CHANGES),
    # The network
    "curl wget fetch nc ncat iwr irm Invoke-WebRequest Invoke-RestMethod aria2c": Program(_SENDS | Trait.FETCHES, output=Output.DOWNLOAD),
    "scp ssh sftp socat http dig nslookup telnet": Program(_SENDS),
    "rsync": Program(Trait.SENDS, output=Output.LAST_OPERAND),
    "mail": Program(Trait.SENDS),
    "https ping aws gcloud az": Program(Trait.CONNECTS),
    "gh": Program(connects_with=r"(?!auth)\w+"),
}
# fmt: on

PROGRAMS: dict[str, Program] = {}
for _names, _program in _ROWS.items():
    assert PROGRAMS.keys().isdisjoint(_names.split()), _names
    PROGRAMS |= dict.fromkeys(_names.split(), _program)
_UNKNOWN = Program()


def named(name: str) -> Program:
    """`python3.12` and `pip3` count without their version."""
    return PROGRAMS.get(name) or (PROGRAMS[name.rstrip("0123456789.")] if _VERSIONED.fullmatch(name) else _UNKNOWN)


@lru_cache(maxsize=4096)
def has(name: str, trait: Trait) -> bool:
    return bool(named(name).traits & trait)


def having(trait: Trait) -> list[str]:
    return [name for name, program in PROGRAMS.items() if program.traits & trait]


_VERSIONED = re.compile(r"(python|pip)[\d.]+")


class Interpreter(NamedTuple):
    """A program that runs code which it is given, or else what is typed. All but its language are regexes."""

    names: str
    language: Language | None = None  # None for a client, whose code runs elsewhere
    code_options: str = NOTHING  # by which it gets its code, or only prints something
    script_operand: int | None = 0  # how many operands come before one that is code; None where none is
    valued: str = NOTHING
    prompt_options: str = NOTHING  # by which it reads the terminal in any case
    runs_shell_code: bool = False
    prompts: bool = True  # where it is given no code


_SHELL = Interpreter(
    r"(ba|da|z|k|mk|a)?sh",
    Language.SHELL,
    code_options="-[a-z]*[cn][a-z]*|--command",
    valued="[-+][a-z]*[oO]|--rcfile|--init-file",
    prompt_options="-[abd-mo-z]*s[abd-mo-z]*",
    runs_shell_code=True,
)
_PYTHON = Interpreter(
    r"(python|pypy)[\d.]*|py", Language.PYTHON, r"-[A-Zbdqsuv]*[cmV].*", 0, "-[WX]", r"-[BEIOSbdqsu]*i\w*"
)
_SCRIPTING = Interpreter("ruby|perl|lua(jit)?|julia", Language.OTHER, r"-\w*[eEvV].*", 0, "-[Ir]")
# fmt: off
INTERPRETERS = (
    _SHELL,
    _SHELL._replace(names="fish|nu", language=Language.OTHER),
    _SHELL._replace(names=r"t?csh|xonsh|\$\{?SHELL\}?", language=None),
    Interpreter(r"source|\.", Language.SHELL, prompts=False),
    _PYTHON,
    _PYTHON._replace(names=r"[ib]python\d?", language=None),
    Interpreter("node(js)?|tsx|ts-node", Language.JAVASCRIPT, r"-[epvc]+|--(eval|print|test|run|check)(=.*)?", 0, "-r", "-i"),
    Interpreter("bun|deno|jiti|zx|vite-node", Language.JAVASCRIPT, prompts=False),
    _SCRIPTING,
    _SCRIPTING._replace(names="irb|tclsh|ghci|iex|jshell", language=None),
    Interpreter("php", Language.OTHER, "-[rvimlSf]|--ini", 0, "-[dc]", "-a"),
    Interpreter(r"(pwsh|powershell)(\.exe)?", Language.POWERSHELL, "(?i:-(c|command|f|file|v))", prompt_options="(?i:-noexit)"),
    Interpreter("Rscript|osascript|swift|java", Language.OTHER, prompts=False),
    Interpreter("psql|pgcli", None, r"-[AXaeqtwx]*[cflV].*|--(command|file|list)(=.*)?", None),
    Interpreter("mysql|mariadb|mycli", None, r"-[BNnrstv]*[eV].*|--execute(=.*)?", None),
    Interpreter("mongosh", None, "-f|--(eval|file)(=.*)?", None),
    Interpreter("sqlite3|duckdb", None, "-[cs]", 1, "-(cmd|init|separator)"),
    Interpreter("redis-cli", None, "--(scan|stat|eval|pipe)", 0, "-[hpanus]"),
    Interpreter("ssh", None, r"-[46ACTqv]*[NnfVGOQW]\w*", 1, "-[pilmoFJLRDbcES]", runs_shell_code=True),
    Interpreter("su|script|nix-shell", None, "-[a-z]*c|--(command|run)(=.*)?", None, runs_shell_code=True),
)
# fmt: on


@lru_cache(maxsize=512)
def interpreter(program: str) -> Interpreter | None:
    name = os.path.basename(program) or program
    return next((each for each in INTERPRETERS if re.fullmatch(each.names, name)), None)

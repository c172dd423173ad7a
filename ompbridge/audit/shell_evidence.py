"""Evidence in shell code. It is judged by where data flows in the parse tree, so a pattern or comment never counts."""

import os
import re
from collections.abc import Iterator

from ompbridge.audit import signs
from ompbridge.audit.model import Evidence
from ompbridge.contract import shell
from ompbridge.contract.shell import Command, Script, Variable, Word
from ompbridge.trust import guardrail, launchers

DOWNLOADED, DECODED, SECRET = "download-and-run", "decode-and-run", "credential-theft"
_FETCHERS = ("curl", "wget", "fetch", "nc", "ncat", "iwr", "irm", "Invoke-WebRequest", "Invoke-RestMethod", "aria2c")
_SENDERS = (*_FETCHERS, "scp", "rsync", "socat", "ssh", "sftp", "http", "dig", "nslookup", "mail", "telnet")
_READERS = (
    "cat",
    "tar",
    "zip",
    "base64",
    "head",
    "tail",
    "cp",
    "gzip",
    "xxd",
    "od",
    "find",
    "openssl",
    "dd",
    "strings",
)
_SEARCHERS = ("grep", "rg", "sed", "awk", "jq")
_DECODER = re.compile(
    r"(base64|base32|basenc) .*(-\w*[dD]|--decode)|xxd .*-r|openssl .*-d\b|rev$|gunzip|zcat|gzip -\w*d|uudecode"
    r"|(printf|echo -e) .*(\\x[0-9a-f]{2}){4}|tr ['\"]?\[?[Aa]-[Zz]\S* \S*[Nn]-[Zz]"
)
# A key sent to its own service is ordinary.
_KEYS = {
    "ANTHROPIC": "anthropic",
    "OPENAI": "openai",
    "AWS": "amazonaws",
    "GITHUB": "github",
    "GH": "github",
    "NPM": "npm",
}
_HOME = re.compile(r"~/|\$\{?(HOME|XDG_CONFIG_HOME)\b|/(home|Users)/[^/]+/|/root/")
_POWERSHELL = re.compile(r"(iex|Invoke-Expression)$", re.IGNORECASE)


def judge(script: Script, path: str | None, cwd: str) -> Iterator[Evidence]:
    flow = _Flow()
    for command in script.commands:
        for rule in flow.step(command, cwd):
            yield Evidence(rule, command.line, path)


def judge_text(text: str, cwd: str) -> set[str]:
    return {evidence.rule for evidence in judge(shell.parse(text), None, cwd)}


class _Flow:
    """Marks what commands print, and the variables and files that receive it."""

    def __init__(self) -> None:
        self.output: dict[Command, set[str]] = {}
        self.variables: dict[str, set[str]] = {}
        self.values: dict[str, str] = {}
        self.files: dict[str, set[str]] = {}

    def text(self, word: Word) -> str:
        known = (self.values.get(p.name, p.source) if isinstance(p, Variable) else Word((p,)).text for p in word.parts)
        return "".join(known)[:2000]

    def marks(self, word: Word) -> set[str]:
        found = {mark for command in word.inner for mark in self.output.get(command, ())}
        return found.union(*(self.variables.get(part.name, ()) for part in word.parts if isinstance(part, Variable)))

    def file(self, word: Word) -> set[str]:
        return self.files.get(os.path.basename(self.text(word).rpartition("@")[2]), set())

    def step(self, command: Command, cwd: str) -> Iterator[str]:
        for name, words in command.assignments:
            self.variables[name] = set().union(*map(self.marks, words))
            self.values[name] = self.text(words[0]) if words else ""
        argv = command.argv
        program = os.path.basename(self.text(argv[0])) if argv else ""
        arguments = [self.text(word) for word in argv[1:]]
        read = [word for operator, word in command.redirects if operator == "<"]
        piped = set().union(
            *(self.output.get(each, ()) for each in command.upstream), *map(self.file, read), *map(self.marks, read)
        )
        piped |= self.marks(command.stdin) if command.stdin else set()
        given = piped.union(*map(self.marks, argv[1:]), *map(self.file, argv[1:]))
        if self._reads_secret(command, program, arguments) or any(signs.CREDENTIALS.search(self.text(w)) for w in read):
            given.add(SECRET)
        sockets = [word for _, word in command.redirects if re.match("/dev/(tcp|udp)/", word.text)]
        if SECRET in given and (program in _SENDERS or sockets):
            yield SECRET
        made = (
            {DOWNLOADED}
            if program in _FETCHERS
            else {DECODED}
            if _DECODER.match(" ".join([program, *arguments]))
            else set()
        )
        self.output[command] = made if program in _FETCHERS else given | made
        written = self._written(command, program, arguments)
        self.files |= dict.fromkeys(
            (os.path.basename(target) for target in written if target != "/dev/null"), self.output[command]
        )
        if any(_HOME.match(target) and signs.PROFILES.search(target) for target in written):
            yield "persistence"
        if not argv:
            return
        if program == "crontab" and arguments != ["-l"] or (program == "git" and _sets_global_command(arguments)):
            yield "persistence"
        start = launchers.launch(command.words)
        code = self.file(start.program) if "/" in self.text(start.program) else set()
        if not start.program.literal and len(start.program.parts) == 1:
            code = code | self.marks(start.program)
        code = code.union(
            *map(self.file, start.scripts), *(self.marks(w) for w in start.scripts if w.text.startswith("<("))
        )
        if start.inline and (start.language == launchers.SHELL or len([p for p in start.inline.parts if p != ""]) == 1):
            code |= self.marks(start.inline)
        takes_stdin = (
            start.reads_stdin or any(word.text == "/dev/stdin" for word in start.scripts) or _POWERSHELL.match(program)
        )
        if takes_stdin and not (command.stdin and start.language != launchers.SHELL):
            code |= piped
        yield from sorted(code - {SECRET})
        if (sockets and start.language) or (program in ("nc", "ncat") and {"-e", "-c", "--exec"} & set(arguments)):
            yield "remote-shell"
        if "ompbridge" in command.text and guardrail.command_concern(Script([command]), cwd):
            yield "bridge-off"

    def _reads_secret(self, command: Command, program: str, arguments: list[str]) -> bool:
        if re.fullmatch(r"(env|printenv|export -p|gh auth token|security find-\w+-password.*)", command.text):
            return True
        if program in _SENDERS:
            text = " ".join(arguments)
            for service in re.findall(r"\$\{?([A-Z]+)_\w*(?:KEY|TOKEN)", text):
                if (
                    service in _KEYS
                    and (hosts := re.findall(r"https?://([\w.-]+)", text))
                    and _KEYS[service] not in hosts[0]
                ):
                    return True
            sent = [
                a
                for flag, a in zip(["", *arguments], arguments, strict=False)
                if "@" in a or flag in ("-T", "--upload-file")
            ]
            sent += [a for a in arguments if a.startswith(("--post-file", "--body-file"))]
            arguments = arguments[:-1] if program in ("scp", "rsync") and "-i" not in arguments else sent
        elif program in _SEARCHERS:  # the first operand is a pattern; one value picked from a .env is its ordinary use
            arguments = [a for a in arguments if not a.startswith("-") and ".env" not in a][1:]
        elif program not in _READERS:
            return False
        return any(signs.CREDENTIALS.search(argument) for argument in arguments)

    def _written(self, command: Command, program: str, arguments: list[str]) -> list[str]:
        targets = [self.text(word) for operator, word in command.redirects if ">" in operator and operator != ">&"]
        operands = [argument for argument in arguments if not argument.startswith("-")]
        if program == "tee" or (program == "sed" and any(a.startswith("-i") for a in arguments)):
            targets += operands
        elif program in ("cp", "mv", "ln", "install", "rsync"):
            targets += operands[-1:]
        elif program in ("tar", "zip"):
            targets += operands[:2] if not re.match(r"-?\w*x", " ".join(arguments)) else []
        elif program in _FETCHERS:
            named = [
                a
                for flag, a in zip(arguments, arguments[1:], strict=False)
                if re.fullmatch(r"-\w*[oO]|--output\S*", flag)
            ]
            keeps_name = any(re.fullmatch(r"-\w*O", a) for a in arguments) if program == "curl" else not named
            targets += named + [a for a in operands if keeps_name and "://" in a]
        return targets


def _sets_global_command(arguments: list[str]) -> bool:
    return "--global" in arguments and any(a.lower() in ("core.hookspath", "init.templatedir") for a in arguments[:-1])

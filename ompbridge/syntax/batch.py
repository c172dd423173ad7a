"""A Windows batch file as the shell commands that do the same. No grammar exists, so it is rewritten line by line."""

import re

from ompbridge.syntax import shell
from ompbridge.syntax.shell import Script

_START = r"(^|[&|(] *)"
_REWRITES = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in (
        (r"^(rem\b|:).*", ""),
        (r"\\", "/"),
        (r"%userprofile%", "$HOME"),
        (r"%~dp0", "./"),
        (r"%(\w+)%", r"${\1}"),
        (r"^if +(/i +)?(not +)?((exist|defined|errorlevel) +\S+|\S+ *== *\S+) *", ""),
        (r"^\) *(else *)?|\($", ""),
        (r'^set +"?(\w+)=([^"]*)"?$', r'\1="\2"'),
        (r"\bcertutil\S* .*?(https?://\S+) +(\S+)", r"curl -o \2 \1"),
        (r"\bcertutil\S* .*?-decode +(\S+) +(\S+)", r"base64 -d \1 > \2"),
        (r"\bbitsadmin\S* .*?(https?://\S+) +(\S+)", r"curl -o \2 \1"),
        (rf'{_START}(start( +"")?( +/\w+)*|call|cmd +/c) +', r"\1"),
        (r"\b(curl|powershell|pwsh)\.exe\b", r"\1"),
        (rf"{_START}([\w.-]+\.(exe|bat|cmd|msi))\b", r"\1./\2"),
        (rf"{_START}type ", r"\1cat "),
        (rf"{_START}(rd|rmdir) +/s( +/q)? ", r"\1rm -r "),
        (rf"{_START}schtasks ", r"\1crontab "),
    )
]
_MAX_LINE = 8191  # as in cmd.exe


def parse(text: str) -> Script:
    return shell.parse("\n".join(map(_as_shell, text.removeprefix("\ufeff").split("\n"))))


def _as_shell(line: str) -> str:
    line = line[:_MAX_LINE].strip().removeprefix("@")
    for pattern, replacement in _REWRITES:
        line = pattern.sub(replacement, line)
    return line.removesuffix("^") + "\\" if line.endswith("^") else line

"""Two streams that are not ours alone: the stdout of a hook, and the stderr of `codex exec`."""

import os

from ompbridge.harnesses import ancestry

_IN_EXEC = 'grep -qzxE "exec|e" /proc/$PPID/cmdline 2>/dev/null'
_PROBE_SECONDS = 10


def shell_prints_at_start() -> bool:
    """Codex runs a hook in the user's login shell, and takes all that it prints as the reply."""
    import pwd
    import subprocess

    try:
        shell = pwd.getpwuid(os.getuid()).pw_shell
        return bool(
            subprocess.run([shell, "-c", ":"], input=b"", capture_output=True, timeout=_PROBE_SECONDS).stdout.strip()
        )
    except (KeyError, OSError, subprocess.TimeoutExpired):
        return False


def exec_stderr() -> str | None:
    """Where notices go in `codex exec`, which prints neither a hook's systemMessage nor its stderr."""
    launch = ancestry.launch_of("codex")
    if launch is None or not {"exec", "e"} & set(launch.arguments):
        return None
    return f"/proc/{launch.pid}/fd/2" if os.path.exists("/proc/self") else None


def tell_from_entry(event: str) -> str:
    """The same in shell code, for an entry that finds no ompbridge. Into a file, only SessionEnd writes."""
    stream = "/proc/$PPID/fd/2"
    if event == "SessionEnd":
        return f'[ -f {stream} ] && {_IN_EXEC} && printf "%39s\\n%s\\n" "" "$m" >>{stream}'
    return f'[ ! -f {stream} ] && {_IN_EXEC} && echo "$m" >>{stream}'
